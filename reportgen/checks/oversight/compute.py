"""What reviewers changed and what came of contests: for everyone, by group and by reviewer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.analysis.groups import against_reference, reference_group
from reportgen.checks.oversight import COMPARED, OversightOptions, report
from reportgen.checks.oversight.report import HARDLY_EVER, Rates, watching
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Cells, Dataset, Group, Inputs, Task
from reportgen.data.coding import BLANK, encode, in_order
from reportgen.data.dataset import check_numbers
from reportgen.data.periods import evenness, mature, with_maturity
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.stats.estimates import Estimate, exact, rate, undefined
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import as_text, match_key

SHARE_OF_COLLEAGUES = 0.2
STARK_GAP = 0.1
MOSTLY_UPHELD = 0.5
UNEVEN_OUTCOMES = 0.5
# Keys of `Cells.groups`, where these codes go so that they follow the cells through every split.
FINAL, CONTESTED, UPHELD, REVIEWER = (f"__rg_{name}" for name in ("final", "contested", "upheld", "reviewer"))
_STRANGE = -2
MOST_REVIEWERS = 500
OTHERS = "Other reviewers"
_YES_OR_NO = {"1": 1, "yes": 1, "y": 1, "0": 0, "no": 0, "n": 0}


def run(result: CheckResult, inputs: Inputs, options: OversightOptions) -> None:
    if inputs.production is None:
        raise NotAssessed(report.NO_PRODUCTION)
    if not (options.final_decision or options.contested):
        raise NotAssessed(report.NOTHING_RECORDED)
    people, names = read_cases(inputs, inputs.production, options)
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
        figures = [each for each in figures if not (is_reviewer and each[0] == "review_rate")]
        figures += [] if is_reviewer else self._contests(people)
        add, speaks = partial(self.result.add, dataset="production", group=group), is_reviewer or not group
        return {metric: add(metric, estimate, says=report.says(metric, group) * speaks) for metric, estimate in figures}

    def _reviews(self, people: Cells) -> Iterator[tuple[str, Estimate]]:
        if FINAL not in people.groups or people.decision is None:
            return
        final, decision, cut = people.groups[FINAL], people.decision, self.task.cut
        yield "review_rate", rate(final != BLANK, people.weights)
        reviewed = (final != BLANK) & ~np.isin(decision, self.referrals)

        def among(cases: Bools, hit: Bools) -> Estimate:
            return rate(hit, people.weights.where(reviewed & cases), report.NONE_REVIEWED)

        yield "override_rate", among(reviewed, final != decision)
        if cut.favourable:
            was_good, is_good = cut.is_favourable(decision), cut.is_favourable(final)
            yield "relief_rate", among(~was_good, is_good)
            yield "reversal_rate", among(was_good, ~is_good)
        if people.label is not None:
            known, wrong = ~np.isnan(people.label), self.task.predicted(decision) != self.task.actual(people.label)
            for metric, cases in (("followed_when_wrong", wrong), ("followed_when_right", ~wrong)):
                followed = among(known & cases, final == decision)
                yield metric, undefined(report.DEPENDS_ON_REVIEW) if self.is_selective else followed

    def _contests(self, people: Cells) -> Iterator[tuple[str, Estimate]]:
        if CONTESTED not in people.groups:
            return
        contested, cut, weights = people.groups[CONTESTED] == 1, self.task.cut, people.weights
        yield "contests", exact(weights[contested].people, weights.people)
        if cut.favourable and people.decision is not None:
            final = people.groups.get(FINAL, people.decision)
            # A contest that succeeded may have been written back as a favourable final decision.
            weights = weights.where(contested | ~cut.is_favourable(np.where(final == BLANK, people.decision, final)))
        yield "contest_rate", rate(contested, weights, report.NONE_REFUSED)
        if UPHELD in people.groups:
            decided = people.weights.where(contested & (people.groups[UPHELD] != BLANK))
            yield "upheld_rate", rate(people.groups[UPHELD] == 1, decided, report.NONE_DECIDED)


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


def _compare(result: CheckResult, groups: Sequence[Rates], reference: Rates) -> None:
    for pair in ((rates[name], reference[name]) for name in COMPARED for rates in groups if name in rates):
        for metric, estimate, own, _ in against_reference(*pair):
            found = result.add(
                metric, estimate, dataset="production", group=own.group, says=report.changed_for(*pair), needs=pair
            )
            result.alert(found, report.UNEVEN, -STARK_GAP, STARK_GAP)


def _error_rate(overall: Rates) -> float:
    """How often the reviewed decisions proved wrong. Where that is not known, they may all have been."""
    wrong, right = (
        overall[m].estimate.n if m in overall else 0 for m in ("followed_when_wrong", "followed_when_right")
    )
    return wrong / (wrong + right) if wrong + right else 1.0


def _alerts(result: CheckResult, overall: Rates, reviewers: Sequence[Rates]) -> None:
    if upheld := overall.get("upheld_rate"):
        result.alert(upheld, report.MOSTLY_UPHELD, max=MOSTLY_UPHELD)
    if not (everyone := overall.get("override_rate")):
        return
    # A model that is hardly ever wrong should hardly ever be overridden.
    floor = min(HARDLY_EVER, _error_rate(overall) / 10)
    result.alert(everyone, report.RUBBER_STAMP, min=floor)
    rates: list[Measurement] = [row["override_rate"] for row in reviewers if row["override_rate"].value is not None]
    changed, cases = sum((m.value or 0) * m.estimate.n for m in rates), sum(m.estimate.n for m in rates)
    for own in (
        measurement for measurement in rates if measurement.key.group != OTHERS and measurement.estimate.n < cases
    ):
        colleagues = (changed - (own.value or 0) * own.estimate.n) / (cases - own.estimate.n)
        result.alert(own, report.RUBBER_STAMP, min=max(floor, SHARE_OF_COLLEAGUES * colleagues))


def _refuse(message: str, option: str) -> InputError:
    return InputError(message, key=("checks", "oversight", option))


def _coded(values: pd.Series, codes: Mapping[str, int], allowed: Sequence[str], option: str) -> Ints:

    coded = encode(values, codes, blank=BLANK, other=_STRANGE)
    if (coded == _STRANGE).any():
        message = (
            f"This column holds {listing(values[coded == _STRANGE].unique(), 5)}, but it may hold only "
            f"{listing(allowed)} or a blank. Use the production table's `recode` option."
        )
        raise _refuse(message, option)
    return coded


def _final(values: pd.Series, inputs: Inputs) -> Ints:
    task = inputs.task
    if task.kind != "regression":
        return _coded(values, task.decision_codes, task.decisions, "final_decision")
    assert task.rule
    amounts = values.to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(amounts), BLANK, task.rule.apply(amounts))


def read_cases(inputs: Inputs, production: Dataset, options: OversightOptions) -> tuple[Cells, list[str]]:
    """The cases, and what to call each reviewer code."""

    named = {option: getattr(options, option) for option in ("final_decision", "reviewer", "contested", "upheld")}
    columns = {option: column for option, column in named.items() if column}
    for option, column in columns.items():
        if not production.has(column):
            raise _refuse(
                f"The production table has no column {column!r}. Add it, or a `data.join` that has it.", option
            )
    if options.final_decision and inputs.task.kind == "regression":
        check_numbers(production, options.final_decision, ("checks", "oversight", "final_decision"), blanks=True)
    production = with_maturity(production, inputs.spec.data.time, watching(inputs))
    people = mature(inputs, production, {column: nw.col(column) for column in columns.values()}, scores=False)
    frame, codes, names = people.frame, dict(people.groups), list[str]()
    if options.final_decision and people.decision is not None:
        codes[FINAL] = _final(frame[options.final_decision], inputs)
    for key, option in ((CONTESTED, "contested"), (UPHELD, "upheld")):
        if option in columns:
            codes[key] = _coded(frame[columns[option]], _YES_OR_NO, ("yes", "no", "1", "0"), option)
    if options.reviewer and FINAL in codes:
        reviews = people.weights.heads * (codes[FINAL] != BLANK)
        codes[REVIEWER], names = _reviewers(frame[options.reviewer], reviews, inputs.min_people, options.name_reviewers)
    return replace(people, groups=codes), names


def _reviewers(values: pd.Series, reviews: Floats, least: int, by_name: bool) -> tuple[Ints, list[str]]:
    """Numbered from the busiest, so that whoever holds the table can tell who is who and a reader cannot.

    Those who are named come in the order of their names.
    """

    loads, spelt = Counter[str](), dict[str, str]()
    for value, load in values.to_frame("who").assign(load=reviews).groupby("who", observed=True)["load"].sum().items():
        if key := match_key(value):
            loads[key] += int(load + 1e-6)
            spelt.setdefault(key, as_text(value))
    loads.pop(match_key(OTHERS), None)
    busiest = sorted((key for key in loads if loads[key] >= least), key=lambda key: (-loads[key], key))[:MOST_REVIEWERS]
    if by_name:
        busiest = [match_key(name) for name in in_order(spelt[key] for key in busiest)]
    names = [spelt[key] if by_name else f"Reviewer {code + 1}" for code, key in enumerate(busiest)]
    codes = encode(values, {key: code for code, key in enumerate(busiest)}, blank=len(names), other=len(names))
    return codes, [*names, OTHERS]


def by_reviewer(people: Cells, names: Sequence[str]) -> list[tuple[Group, Cells]]:

    if REVIEWER not in people.groups:
        return []
    reviewed = people[people.groups[FINAL] != BLANK]
    everyone = reviewed.weights.people
    return [
        (Group((("reviewer", names[code]),), names[code], own.weights.people, own.weights.people / everyone), own)
        for code, own in reviewed.parts(reviewed.groups[REVIEWER])
    ]
