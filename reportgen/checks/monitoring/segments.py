"""Find the segment whose people are selected far less often in use than they were at release."""

from collections.abc import Collection, Mapping

import numpy as np

from reportgen.checks.monitoring import report
from reportgen.core.fairness import STARK_GAP
from reportgen.core.limits import SCREEN_SHARES
from reportgen.core.result import Alert, CheckResult
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.strata import SCORE_BAND, Divided, sampled_test
from reportgen.stats.estimates import gap, rate, z_for


def segments_left_behind(
    result: CheckResult, inputs: Inputs, sample: tuple[Cells, Mapping[str, Divided]], done: Collection[str]
) -> None:
    """Those of a segment need be no protected group to be harmed, as when one channel's data stop arriving."""
    (now, columns), (was, earlier), cut = sample, inputs.shared(sampled_test), inputs.task.cut
    if now.decision is None or was.decision is None or not cut.favourable:
        return
    is_selected, was_selected = cut.is_favourable(now.decision), cut.is_favourable(was.decision)
    everyone = min(gap(rate(is_selected, now.weights), rate(was_selected, was.weights)).value or 0, 0)
    among, found = sum(len(segments) for _, segments in columns.values()) * SCREEN_SHARES, []
    time = inputs.spec.data.time
    for name in (
        each for each in columns if each != SCORE_BAND and (each not in done if each == time else each in earlier)
    ):
        # A month has no like in the test table, so it is compared with the whole of that.
        codes, segments = columns[name]
        old_codes, old = (np.zeros(len(was), np.int64), segments[:1]) if name == time else earlier[name]
        shares, old_shares = (
            np.bincount(c, hit, len(s)) / np.maximum(np.bincount(c, minlength=len(s)), 1)
            for c, hit, s in ((codes, is_selected, segments), (old_codes, was_selected, old))
        )
        for at, then in (
            (at, 0 if name == time else old.index(s)) for at, s in enumerate(segments) if s in old or name == time
        ):
            if shares[at] - old_shares[then] < everyone - STARK_GAP:
                sides = (
                    rate(is_selected[codes == at], now.weights[codes == at]),
                    rate(was_selected[old_codes == then], was.weights[old_codes == then]),
                )
                if min(each.people for each in sides) >= inputs.min_people:
                    found.append((gap(*sides).resting_on(sides[1].n), segments[at], sides))
    found = [each for each in found if each[0].beyond(everyone, None, z_for(among)) > 0]
    for change, segment, sides in sorted(found, key=lambda each: each[0].interval()[1])[:1]:
        says = report.segment_moved(segment, cut)
        shift = result.add(
            "segment_shift", change, dataset="production", segment=segment, says=says, aside=True, is_screened=True
        )
        result.raise_if(Alert(shift, everyone - STARK_GAP, None, report.ONE_SEGMENT, sides, among=among))
