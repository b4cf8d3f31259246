"""Do human reviewers really check the model, do they treat groups alike, and what comes of contests?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Check, NotAssessed, Reading, Screen, Sheet
from reportgen.checks.monitoring import labels
from reportgen.checks.monitoring.figures import reference_group
from reportgen.checks.oversight.cases import BLANK, CONTESTED, FINAL, OTHERS, UPHELD, by_reviewer, read_cases, watching
from reportgen.checks.oversight.options import COMPARED, METRICS, OversightOptions
from reportgen.checks.oversight.section import Row, oversight_section
from reportgen.stats.estimates import Estimate, exact, gap, rate, undefined
from reportgen.wording import count, figure, percent, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task
    from reportgen.stats.mass import Bools, Floats, Ints

HARDLY_EVER = 0.01
SHARE_OF_COLLEAGUES = 0.2
STARK_GAP = 0.1
MOSTLY_UPHELD = 0.5
UNEVEN_OUTCOMES = 0.5
_SELECTIVE = "whether an outcome is known depends on the final decision"


@dataclass(frozen=True)
class _Measurer:
    sheet: Sheet
    task: Task
    referrals: Sequence[int]
    """Decisions that only hand the case to a person. Settling one is no override."""
    is_selective: bool

    def measure(self, people: Tally, group: Group | None = None, *, is_reviewer: bool = False) -> Row:
        figures = [("people", exact(people.mass.people, people.mass.people)), *self._reviews(people)]
        figures = [each for each in figures if not (is_reviewer and each[0] == "review_rate")]
        figures += [] if is_reviewer else self._contests(people)
        who, row = f" by {group.who}" if group else "", Row()
        for metric, estimate in figures:
            share = percent(estimate.value or 0)
            says = {
                "override_rate": f"Of the decisions reviewed{who}, {share} were changed",
                "upheld_rate": f"Of the contests decided, {share} were upheld",
            }.get(metric, "")
            row[metric] = self.sheet.add(
                metric, estimate, dataset="production", group=group, says=says if is_reviewer or not group else ""
            )
        return row

    def is_wrong(self, decision: Ints, label: Floats) -> Bools:
        task = self.task
        if task.kind == "regression" and task.rule:
            return np.asarray(task.rule.apply(label) != decision)
        return np.asarray(label != (task.cut.is_positive(decision) if task.kind == "binary" else decision))

    def _reviews(self, people: Tally) -> Iterator[tuple[str, Estimate]]:
        if FINAL not in people.groups or people.decision is None:
            return
        final, decision, cut = people.groups[FINAL], people.decision, self.task.cut
        yield "review_rate", rate(final != BLANK, people.mass)
        reviewed = (final != BLANK) & ~np.isin(decision, self.referrals)

        def among(cases: Bools, hit: Bools) -> Estimate:
            return rate(hit, people.mass.where(reviewed & cases), "no such decision was reviewed")

        yield "override_rate", among(reviewed, final != decision)
        if cut.favourable:
            was_good, is_good = cut.is_favourable(decision), cut.is_favourable(final)
            yield "relief_rate", among(~was_good, is_good)
            yield "reversal_rate", among(was_good, ~is_good)
        if people.label is not None:
            known, wrong = ~np.isnan(people.label), self.is_wrong(decision, people.label)
            for metric, cases in (("followed_when_wrong", wrong), ("followed_when_right", ~wrong)):
                yield (
                    metric,
                    undefined(_SELECTIVE) if self.is_selective else among(known & cases, final == decision),
                )

    def _contests(self, people: Tally) -> Iterator[tuple[str, Estimate]]:
        if CONTESTED not in people.groups:
            return
        contested, cut, mass = people.groups[CONTESTED] == 1, self.task.cut, people.mass
        yield "contests", exact(mass[contested].people, mass.people)
        if cut.favourable and people.decision is not None:
            final = people.groups.get(FINAL, people.decision)
            # A contest that succeeded may have been written back as a favourable final decision.
            mass = mass.where(contested | ~cut.is_favourable(np.where(final == BLANK, people.decision, final)))
        yield "contest_rate", rate(contested, mass, "nobody here had an unfavourable decision")
        if UPHELD in people.groups:
            decided = people.mass.where(contested & (people.groups[UPHELD] != BLANK))
            yield "upheld_rate", rate(people.groups[UPHELD] == 1, decided, "no contest has been decided")


def run(inputs: Inputs, options: OversightOptions) -> Sheet:
    if inputs.production is None:
        raise NotAssessed("It needs the decisions made in use. Add `data.production`.")
    if not (options.final_decision or options.contested):
        raise NotAssessed("No review or contest is recorded. Set `checks.oversight.final_decision` or `contested`.")
    people, names = read_cases(inputs, inputs.production, options)
    sheet = Sheet("oversight", METRICS, method=_METHOD)
    if days := watching(inputs).maturity_days:
        sheet.method += f" An outcome counts only once its decision is {count(days, 'day')} old."
    if options.final_decision and FINAL not in people.groups:
        message = "The production table has no decisions of the model. Set `model.threshold` or `model.decision`."
        if not options.contested:
            raise NotAssessed(message)
        sheet.cannot_assess("override_rate", message, holds_release=False, dataset="production")
    measurer = _Measurer(sheet, inputs.task, _referrals(people, inputs.task), _is_selective(people, inputs))
    overall = measurer.measure(people)
    groups: list[Row] = []
    for attribute in (each for each in inputs.attributes if each.name in people.groups):
        rows = {group: measurer.measure(own, group) for group, own in people.split(attribute)}
        if reference := reference_group(attribute, list(rows)):
            _compare(sheet, [row for group, row in rows.items() if group != reference], rows[reference])
        groups += rows.values()
    reviewers = [measurer.measure(own, group, is_reviewer=True) for group, own in by_reviewer(people, names)]
    _screen(sheet, overall, reviewers)
    referrals = series((quoted(inputs.task.decisions[code]) for code in measurer.referrals), "or")
    sheet.sections.append(oversight_section(inputs, options, overall, groups, reviewers, referrals))
    return sheet


def _referrals(people: Tally, task: Task) -> list[int]:
    """Among three or more decisions on a yes-or-no question, those with which no review ends."""
    if task.kind != "binary" or FINAL not in people.groups:
        return []
    final = set(people.groups[FINAL].tolist()) - {BLANK}
    return [code for code in range(len(task.decisions)) if code not in final] if len(final) > 1 else []


def _is_selective(people: Tally, inputs: Inputs) -> bool:
    """If only the finally approved have outcomes, every refusal known to be wrong is one that was caught."""
    if FINAL not in people.groups or inputs.task.kind == "multiclass":
        return inputs.spec.data.labelled == "favourable_only"
    reviewed = people[people.groups[FINAL] != BLANK]
    is_uneven = len(reviewed) > 0 and labels.evenness(reviewed, reviewed.groups[FINAL]) < UNEVEN_OUTCOMES
    return is_uneven or inputs.spec.data.labelled == "favourable_only"


def _compare(sheet: Sheet, rows: Sequence[Row], reference: Row) -> None:
    for metric, side in COMPARED.items():
        for row in (row for row in rows if metric in row):
            own, other = row[metric], reference[metric]
            assert own.group and other.group
            estimate = gap(own.estimate, other.estimate)
            says = (
                f"Where the model’s decision was {'un' * (side == 'for')}favourable, reviewers changed it "
                f"for {own.text} "
                f"of {own.group.who} and {other.text} of {other.group.who}, a gap of "
                f"{figure(estimate.value or 0, 'points')}"
            )
            reading = row[f"{metric}_gap"] = sheet.add(
                f"{metric}_gap", estimate, dataset="production", group=own.group, says=says, needs=(own, other)
            )
            advice = "Review may be adding a difference between groups, or correcting one. Find out which."
            sheet.screens.append(Screen(reading, -STARK_GAP, STARK_GAP, advice))


def _error_rate(overall: Row) -> float:
    """How often the reviewed decisions proved wrong. Where that is not known, they may all have been."""
    wrong, right = (
        overall[m].estimate.n if m in overall else 0 for m in ("followed_when_wrong", "followed_when_right")
    )
    return wrong / (wrong + right) if wrong + right else 1.0


def _screen(sheet: Sheet, overall: Row, reviewers: Sequence[Row]) -> None:
    if upheld := overall.get("upheld_rate"):
        advice = "Most contested decisions did not stand, and those who did not contest may have been wronged too."
        sheet.screens.append(Screen(upheld, max=MOSTLY_UPHELD, advice=advice))
    if not (everyone := overall.get("override_rate")):
        return
    # A model that is hardly ever wrong should hardly ever be overridden.
    floor = min(HARDLY_EVER, _error_rate(overall) / 10)
    advice = "Review that hardly ever changes anything may be a rubber stamp."
    sheet.screens.append(Screen(everyone, min=floor, advice=advice))
    rates: list[Reading] = [row["override_rate"] for row in reviewers if row["override_rate"].value is not None]
    changed, cases = sum((r.value or 0) * r.estimate.n for r in rates), sum(r.estimate.n for r in rates)
    for own in (reading for reading in rates if reading.key.group != OTHERS and reading.estimate.n < cases):
        colleagues = (changed - (own.value or 0) * own.estimate.n) / (cases - own.estimate.n)
        sheet.screens.append(Screen(own, min=max(floor, SHARE_OF_COLLEAGUES * colleagues), advice=advice))


_METHOD = (
    "An override is a final decision that differs from the model’s; for an amount, one on the other side "
    "of the cut-off. "
    "The model is wrong where the known outcome contradicts its decision. Rates have Wilson intervals. A reviewer is a "
    f"concern if, beyond doubt, they change under {HARDLY_EVER:.0%} of decisions (less for a model that is "
    "seldom wrong), "
    "or under a fifth as many as their colleagues."
)

CHECK = Check("oversight", "Human oversight", OversightOptions, METRICS, run)
