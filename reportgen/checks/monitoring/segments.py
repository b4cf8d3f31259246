"""Find the people whose decisions are far worse in use than at release, though they are no protected group."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from reportgen.checks.monitoring import report
from reportgen.core.fairness import GAP, STARK_GAP
from reportgen.core.limits import SCREEN_SHARES
from reportgen.core.result import Alert, CheckResult
from reportgen.data.groups import Cells, Segment
from reportgen.data.inputs import Inputs
from reportgen.data.strata import SCORE_BAND, Divided, sampled_test
from reportgen.stats.estimates import Estimate, differ, gap, rate, z_for
from reportgen.stats.weights import Ints

Matched = tuple[Ints, Ints, list[tuple[Segment, int, int]]]
"""Each person's segment in use and at release, and the segments that both have, with their two codes."""


def _matched(inputs: Inputs, columns: Mapping[str, Divided], done: Collection[str]) -> Iterator[Matched]:
    was, earlier = inputs.shared(sampled_test)
    for name, (codes, segments) in columns.items():
        if name == inputs.spec.data.time or (
            name not in earlier and not inputs.datasets["production"].has(name) and not segments[0].made_from
        ):
            # A month or an hour has no like in the test table, so it is compared with the whole of that.
            if name not in (*done, SCORE_BAND):
                yield codes, np.zeros(len(was), np.int64), [(each, at, 0) for at, each in enumerate(segments)]
        elif name in earlier and name != SCORE_BAND:
            old = {each: at for at, each in enumerate(earlier[name][1])}
            yield codes, earlier[name][0], [(each, at, old[each]) for at, each in enumerate(segments) if each in old]


def left_behind(
    result: CheckResult, inputs: Inputs, sample: tuple[Cells, Mapping[str, Divided]], done: Collection[str]
) -> None:
    """As when one channel's data stop arriving. Each of several unfavourable decisions is followed too."""
    (now, columns), (was, _), task = sample, inputs.shared(sampled_test), inputs.task
    if now.decision is None or was.decision is None or not task.cut.favourable:
        return
    others = [code for code in range(len(task.decisions)) if code not in task.cut.favourable]
    followed: dict[str | None, list[int]] = {None: others}
    followed |= {task.decisions[code]: [code] for code in others if len(others) > 1}
    matches, found = list(_matched(inputs, columns, done)), []
    among = (1 + sum(len(segments) for *_, segments in matches)) * len(followed) * SCREEN_SHARES
    for name, codes in followed.items():
        hit, old_hit = np.isin(now.decision, codes), np.isin(was.decision, codes)
        whole = rate(hit, now.weights), rate(old_hit, was.weights)
        line = max(gap(*whole).value or 0, 0) + STARK_GAP
        candidates: list[tuple[Segment | None, tuple[Estimate, Estimate], float]] = [(None, whole, GAP)] if name else []
        for new, old, segments in matches:
            size = 1 + max((max(pair) for _, *pair in segments), default=0)
            shares, old_shares = (
                np.bincount(c, h, size) / np.maximum(np.bincount(c, minlength=size), 1)
                for c, h in ((new, hit), (old, old_hit))
            )
            candidates += (
                (
                    segment,
                    (
                        rate(hit[new == at], now.weights[new == at]),
                        rate(old_hit[old == then], was.weights[old == then]),
                    ),
                    line,
                )
                for segment, at, then in segments
                if shares[at] - old_shares[then] > line
            )
        for segment, sides, most in candidates:
            change = gap(*sides).resting_on(sides[1].n)
            is_clear = change.beyond(None, most - STARK_GAP if segment else 0, z_for(among)) > 0 and differ(
                *sides, z_for(among)
            )
            if is_clear and (change.value or 0) > most and min(each.people for each in sides) >= inputs.min_people:
                found.append((change, name, segment, sides, most))
    for change, name, segment, sides, most in sorted(
        found, key=lambda each: (each[2] is not None, -each[0].interval()[0])
    )[:1]:
        says, advice = report.segment_moved(segment, name, task.cut)
        shift = result.add(
            "segment_shift",
            change,
            dataset="production",
            segment=segment,
            label=name,
            says=says,
            aside=True,
            is_screened=True,
        )
        result.raise_if(Alert(shift, None, most, advice, sides, among=among))
