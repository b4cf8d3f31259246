"""Find the period, segment or reviewer in which oversight lapses, though the figure for everyone does not show it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.divisions import Division, Scope
from reportgen.checks.oversight import MOSTLY, report
from reportgen.checks.oversight.cases import counted_by, gains, improvements
from reportgen.checks.oversight.report import HARDLY_EVER, Rates
from reportgen.core.fairness import GAP, RARE_IF_NOT, STARK_GAP
from reportgen.core.limits import SCREEN_SHARES, Ends, clearly_broken
from reportgen.core.phrases import placed
from reportgen.core.result import Alert, CheckResult
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.periods import Timeline
from reportgen.stats.estimates import Estimate, differ, exact, gap, mean, rate, z_for
from reportgen.stats.weights import Bools, Floats

REVIEWERS = "reviewer"
_FEWEST = 30
_CHANGES = ("review_shift", "review_gain")


def _line(metric: str, usual: float, scope: Scope, timeline: Timeline) -> Ends | None:
    """`usual` is everyone's figure. Cases differ by segment, so only time or a reviewer can explain too few changes."""
    is_period, is_reviewer = scope.segment is None, scope.segment and scope.segment.column == REVIEWERS
    is_recent = scope.period in timeline.names[-3:]
    return {
        "review_shift": (min(usual, 0) - STARK_GAP, None),
        "review_gain": (min(usual, 0) - GAP, None),
        "upheld_rate": (usual / 10, MOSTLY if usual <= MOSTLY else None),
        "open_rate": (None, MOSTLY) if usual <= MOSTLY and not is_recent else None,
        "review_rate": (usual / 10, None) if is_period else None,
        "override_rate": (min(usual / 10, HARDLY_EVER), None) if is_period else None,
        "relief_rate": (usual / 5, None) if is_reviewer else None,
        "reversal_rate": (None, max(usual * RARE_IF_NOT, usual + GAP)) if is_reviewer else None,
    }[metric]


@dataclass
class Lapses:
    result: CheckResult
    inputs: Inputs
    timeline: Timeline
    referrals: Sequence[int]
    exposes: Callable[[Cells], bool]

    def search(self, divisions: Sequence[Division], overall: Rates) -> None:
        """Only the clearest of each kind is told."""
        known = {metric: each for metric, each in overall.items() if metric in report.LAPSES and each.value is not None}
        known |= {each.key.metric: each for name in _CHANGES for each in self.result.find(name)}
        among = sum(len(each.scopes) for each in divisions) * len(known) * SCREEN_SHARES
        told = {f"{REVIEWERS}={each.measurement.key.group}" for each in clearly_broken(self.result.alerts)}
        for metric, usual in known.items():
            found = [
                each
                for division in divisions
                if metric != "review_gain" or not division.is_coarse
                for each in self._beyond(metric, usual.estimate, division, among)
            ]
            found = [each for each in found if getattr(each[3].scopes[each[4]].segment, "name", None) not in told]
            if clearest := max(found, key=lambda each: each[0], default=None):
                self._raise(metric, usual.estimate, *clearest[1:], among)

    def _terms(self, metric: str, people: Cells) -> tuple[Floats, Bools]:
        if metric in _CHANGES:
            is_own = ~np.isin(np.asarray(people.decision), self.referrals)
            if metric == "review_shift":
                return gains(self.inputs.task.cut, people), is_own
            is_own &= ~np.isnan(np.asarray(people.label))
            return improvements(self.inputs.task, people, is_own), is_own
        hit, cases = counted_by(metric, self.inputs.task.cut, people, self.referrals)
        return hit.astype(float), cases

    def _beyond(
        self, metric: str, usual: Estimate, division: Division, among: int
    ) -> Iterator[tuple[tuple[bool, float], Estimate, Ends, Division, int]]:
        (values, cases), weights = self._terms(metric, division.people), division.people.weights
        totals, sizes = (
            np.bincount(division.codes, weights.w * cases * each, len(division.scopes)) for each in (values, 1)
        )
        for at in np.flatnonzero(sizes).tolist():
            ends = _line(metric, usual.value or 0, division.scopes[at], self.timeline)
            if ends and exact(totals[at] / sizes[at], 0).beyond(*ends) > 0:
                inside = cases & (division.codes == at)
                own = (
                    mean(values[inside], weights[inside])
                    if metric in _CHANGES
                    else rate(values[inside] > 0, weights[inside])
                )
                if own.n >= max(_FEWEST, self.inputs.min_people) and differ(own, usual, z_for(among)):
                    # A whole period or segment says more than a corner of it.
                    yield (None in division.scopes[at], gap(own, usual).beyond(0, 0)), own, ends, division, at

    def _raise(
        self, metric: str, usual: Estimate, own: Estimate, ends: Ends, division: Division, at: int, among: int
    ) -> None:
        (period, segment), people, inside = division.scopes[at], division.people, division.codes == at
        rest = people.weights[self._terms(metric, people)[1] & ~inside].people
        is_secret = (
            division.is_secret
            or 0 < rest < self.inputs.min_people
            or any(self.exposes(people[each]) for each in (inside, ~inside))
        )
        says, gist, advice = report.lapse(metric, self.inputs.task.cut, is_low=(own.value or 0) < (usual.value or 0))
        when = self.timeline.when(period) * bool(period)
        found = self.result.add(
            metric if metric in _CHANGES else "part_rate",
            own,
            dataset="production",
            period=period,
            segment=segment,
            variant=None if metric in _CHANGES else metric,
            says=placed(says, segment, when),
            gist=placed(gist, segment, when),
            aside=True,
            is_secret=is_secret,
            is_screened=True,
        )
        self.result.raise_if(Alert(found, ends[0], ends[1], advice, (own, usual), among=among))
