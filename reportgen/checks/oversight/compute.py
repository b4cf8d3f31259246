"""What reviewers changed and what came of contests: for everyone, by group and by reviewer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.analysis.groups import against_reference, reference_group
from reportgen.analysis.screening import FEWEST_TOUCHED
from reportgen.checks.oversight import COMPARED, MOSTLY, OF_CONTESTS, OF_REFERRALS, OF_REVIEWS, OversightOptions, report
from reportgen.checks.oversight.cases import (
    CONTESTED,
    FINAL,
    OTHERS,
    UPHELD,
    as_decided,
    by_reviewer,
    counted_by,
    read_cases,
)
from reportgen.checks.oversight.groups import FinalDecisions, screen
from reportgen.checks.oversight.report import HARDLY_EVER, Rates, watching
from reportgen.core.fairness import GAP, RARE_IF_NOT, times_as_often
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Cells, Group, Inputs, Task
from reportgen.data.coding import BLANK
from reportgen.data.periods import NEARLY_ALL, divide, evenness
from reportgen.errors import NotAssessed
from reportgen.stats.errors import weighted_median
from reportgen.stats.estimates import Estimate, exact, rate, undefined, wilson
from reportgen.stats.weights import Bools

SHARE_OF_COLLEAGUES = 0.2

UNEVEN_OUTCOMES = 0.5


def run(result: CheckResult, inputs: Inputs, options: OversightOptions) -> None:
    if inputs.production is None:
        raise NotAssessed(report.NO_PRODUCTION)
    if not (options.final_decision or options.contested):
        raise NotAssessed(report.NOTHING_RECORDED)
    timeline = divide(inputs.production, inputs.spec.data.time, watching(inputs))
    people, names = read_cases(inputs, timeline.dataset, options)
    if options.final_decision and FINAL not in people.groups:
        if not options.contested:
            raise NotAssessed(report.NO_DECISIONS)
        result.cannot_assess("override_rate", report.NO_DECISIONS, holds_release=False, dataset="production")
    measurer = _Measurer(result, inputs.task, _referrals(people, inputs.task), _is_selective(people, inputs))
    overall, groups = measurer.measure(people), list[Rates]()
    for attribute in inputs.attributes_in(people):
        rows = {group: measurer.measure(own, group) for group, own in people.split(attribute)}
        if reference := reference_group(rows, attribute):
            _compare(result, [rates for group, rates in rows.items() if group != reference], rows[reference])
        groups += rows.values()
    reviewers = [measurer.measure(own, group, is_reviewer=True) for group, own in by_reviewer(people, names)]
    _alerts(result, overall, reviewers)
    final = FinalDecisions(
        result, inputs, people, has_outcomes=not inputs.labels_are_selective and _are_even(people, inputs)
    )
    if FINAL in people.groups:
        final.judge()
        final.weigh(overall, measurer.referrals)
    screen(final, timeline, options, overall, measurer.referrals, names)
    report.write(result, inputs, options, overall, groups, reviewers, measurer.referrals)


@dataclass(frozen=True)
class _Measurer:
    result: CheckResult
    task: Task
    referrals: Sequence[int]
    """Decisions that only hand the case to a person. Settling one is no override."""
    is_selective: bool

    def measure(self, people: Cells, group: Group | None = None, *, is_reviewer: bool = False) -> Rates:
        figures = [("people", exact(people.weights.people, people.weights.people)), *self._reviews(people)]
        figures = [
            each for each in figures if not (is_reviewer and each[0].endswith(("review_rate", "unsettled_rate")))
        ]
        figures += [] if is_reviewer else self._contests(people)
        add, speaks = partial(self.result.add, dataset="production", group=group), is_reviewer or not group
        return {metric: add(metric, estimate, says=report.says(metric, group) * speaks) for metric, estimate in figures}

    def _reviews(self, people: Cells) -> Iterator[tuple[str, Estimate]]:
        if FINAL not in people.groups or people.decision is None:
            return
        final, decision, cut = people.groups[FINAL], people.decision, self.task.cut
        reviewed = counted_by("override_rate", cut, people, self.referrals)[1]

        def among(cases: Bools, hit: Bools) -> Estimate:
            return rate(hit, people.weights.where(reviewed & cases), report.NONE_REVIEWED)

        directed = (*OF_REVIEWS, *(OF_REFERRALS if self.referrals else ())) if cut.favourable else ()
        for metric in ("review_rate", "override_rate", *directed):
            hit, cases = counted_by(metric, cut, people, self.referrals)
            yield metric, rate(hit, people.weights.where(cases), report.NONE_REVIEWED)
        if people.label is not None:
            known, wrong = ~np.isnan(people.label), self.task.predicted(decision) != self.task.actual(people.label)
            for metric, cases in (("followed_when_wrong", wrong), ("followed_when_right", ~wrong)):
                followed = among(known & cases, final == decision)
                yield metric, undefined(report.DEPENDS_ON_REVIEW) if self.is_selective else followed

    def _contests(self, people: Cells) -> Iterator[tuple[str, Estimate]]:
        if CONTESTED not in people.groups:
            return
        cut = self.task.cut
        contested, refused = counted_by("contest_rate", cut, people)
        yield "contests", exact(people.weights[contested].people, people.weights.people)
        yield "contest_rate", rate(contested, people.weights.where(refused), report.NONE_REFUSED)
        if UPHELD in people.groups:
            for metric in OF_CONTESTS:
                hit, among = counted_by(metric, cut, people)
                yield metric, rate(hit, people.weights.where(among), report.NONE_DECIDED)


def _referrals(people: Cells, task: Task) -> list[int]:
    """Among three or more decisions on a yes-or-no question, those with which no review ends."""
    if task.kind != "binary" or FINAL not in people.groups:
        return []
    final = set(people.groups[FINAL].tolist()) - {BLANK}
    return [code for code in range(len(task.decisions)) if code not in final] if len(final) > 1 else []


def _is_selective(people: Cells, inputs: Inputs) -> bool:
    """If only the finally approved have outcomes, every refusal known to be wrong is one that was caught."""
    if FINAL not in people.groups or inputs.task.kind == "multiclass":
        return inputs.spec.data.labelled == "favourable_only"
    reviewed = people[people.groups[FINAL] != BLANK]
    is_uneven = len(reviewed) > 0 and evenness(reviewed, reviewed.groups[FINAL]) < UNEVEN_OUTCOMES
    return is_uneven or inputs.spec.data.labelled == "favourable_only"


def _are_even(people: Cells, inputs: Inputs) -> bool:
    if FINAL not in people.groups or people.label is None or np.isnan(people.label).all():
        return False
    return inputs.task.kind == "multiclass" or evenness(people, as_decided(people).decision) >= NEARLY_ALL


def _compare(result: CheckResult, groups: Sequence[Rates], reference: Rates) -> None:
    for pair in ((rates[name], reference[name]) for name in COMPARED for rates in groups if name in rates):
        for metric, estimate, own, _ in against_reference(*pair):
            found = result.add(
                metric, estimate, dataset="production", group=own.group, says=report.changed_for(*pair), needs=pair
            )
            result.alert(found, report.UNEVEN, -GAP, GAP)


def _error_rate(overall: Rates) -> float:
    """How often the reviewed decisions proved wrong. Where that is not known, they may all have been."""
    wrong, right = (
        overall[m].estimate.n if m in overall else 0 for m in ("followed_when_wrong", "followed_when_right")
    )
    return wrong / (wrong + right) if wrong + right else 1.0


def _alerts(result: CheckResult, overall: Rates, reviewers: Sequence[Rates]) -> None:
    if upheld := overall.get("upheld_rate"):
        result.alert(upheld, report.MOSTLY_UPHELD, max=MOSTLY)
    for waiting in filter(None, map(overall.get, ("open_rate", "unsettled_rate"))):
        result.alert(waiting, report.UNANSWERED, max=MOSTLY)
    if not (everyone := overall.get("override_rate")):
        return
    # A model that is hardly ever wrong should hardly ever be overridden.
    floor = min(HARDLY_EVER, _error_rate(overall) / 10)
    result.alert(everyone, report.RUBBER_STAMP, min=floor)
    rates: list[Measurement] = [row["override_rate"] for row in reviewers if row["override_rate"].value is not None]
    changed, cases = sum((m.value or 0) * m.estimate.n for m in rates), sum(m.estimate.n for m in rates)
    size = sum(each.estimate.size or 0 for each in rates)
    # The middle reviewer's rate, so that one who is far out does not make the others look so.
    usual = weighted_median(*np.array([(m.value, m.estimate.n) for m in rates], float).T) if rates else 0.0
    for own in (
        measurement for measurement in rates if measurement.key.group != OTHERS and measurement.estimate.n < cases
    ):
        colleagues = (changed - (own.value or 0) * own.estimate.n) / (cases - own.estimate.n)
        if abs((own.value or 0) - colleagues) * own.estimate.n >= FEWEST_TOUCHED:
            others = wilson(colleagues, size - (own.estimate.size or 0), cases - own.estimate.n)
            low, high = times_as_often(usual, RARE_IF_NOT)
            result.alert(own, report.unlike_colleagues((own.value or 0) > colleagues), low, high, against=others)
        result.alert(own, report.RUBBER_STAMP, min=max(floor, SHARE_OF_COLLEAGUES * colleagues))
