from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from reportgen.analysis.groups import Benchmarking
from reportgen.analysis.outcomes import SELECTIVE
from reportgen.core.fairness import Definition, definitions_for
from reportgen.core.limits import clearly_broken
from reportgen.core.metrics import GROUP_METRICS
from reportgen.core.phrases import declared
from reportgen.core.result import Bound, CheckResult, Measurement, sentence
from reportgen.data import Cut, Group, Inputs
from reportgen.data.strata import few_valued
from reportgen.results import (
    Block,
    Chart,
    Figure,
    Guide,
    Heading,
    Panel,
    Sentence,
    Series,
    Statement,
    Statements,
    Table,
)
from reportgen.stats.estimates import Estimate, clearances, gap, rate
from reportgen.text.words import capital, in_sentence, percent, quoted, series

NO_OUTPUT = "There is no model output to compare. Add `model`."
STARK = "That is a stark gap under {}, on which no limit was set."
MISCALIBRATED = "For this group the score does not mean what it says."
ALL_PERMITTED = "Every protected attribute is declared to be permitted, so no difference was judged. Name another."
TOO_MANY = "“{}” has {:,} groups, over the limit of {}, so they were not compared."
TOO_FEW = (
    "“{}” has fewer than two named groups of {} or more people, so there is nothing to compare. Add data, or merge "
    "values with `bins` or `recode`."
)
UNSEEN = (
    "By “{}”, enough people to judge are in groups under `min_people` ({}), so nothing is known of how they fare. "
    "Lower it, or merge groups."
)
ABSENT = "The test table has nobody with {}, or gives them no weight, so they were not compared. Add such people to it."
NO_FAVOURABLE = "Selection rates need to know which decision is good for the person. Set `data.favourable`."
NO_CUT_OFF = (
    "The score has no cut-off, so there are no decisions to compare. Set `model.threshold` or `model.decision`."
)
ONE_SIDED = (
    "Everyone in the test table is on the same side of the decision, so equal rates show nothing. "
    "Check `model.threshold` or `model.decision`."
)
CUT_ELSEWHERE = (
    "Equal opportunity is about the favourable decision, but error rates divide the decisions elsewhere. "
    "Make `model.positive_decisions` the favourable decisions, or all the others."
)
NO_OUTCOMES = "Error rates by group need true outcomes. Set `data.target`."
SELECTIVE_OUTCOMES = f"Error rates cannot be compared between groups: {SELECTIVE}."
UNMEASURED = "{} could not be measured from these inputs. Give the model's score, or choose another."

_SELECTION = ("people", "selected", "selection_rate", "impact_ratio", "adverse_ratio", "impact_p_value", "shortfall")
_RATES = ("tpr", "fpr", "precision", "accuracy", "roc_auc", "calibration_error")
_AMOUNTS = ("people", "mean_prediction", "standardised_mean_difference", "scoring_rate", "bias", "rmse")
_BARE = ("people", "selected", "impact_p_value", "shortfall")

_LARGE = 100
_GENERAL = (
    "Outcomes differ between groups here. So an imperfect model cannot give every group the same error rates, the same "
    "precision and the same selection rate at once. Someone has to choose which matters most for this decision."
)

_METHOD = (
    "Rates have Wilson intervals, on Kish’s effective sample size where there are weights. Ratios and gaps have MOVER "
    "intervals. Gaps are a group’s figure minus the reference group’s. The impact ratio divides by the "
    "highest selection "
    "rate among named groups with at least {rule.people} people and {rule.share:.0%} of the data. Its p-value is from "
    "Fisher’s exact test (the normal test above 100,000 people) and is not adjusted for the number of groups. People "
    "without a known outcome count in selection rates. The default limits, 0.8 on ratios and 10 points on gaps, are "
    "screening conventions and not legal tests. So are the lines for a rate’s rarer side: 1.5 times as often under the "
    "chosen definition, and twice under another. A screen raises a concern if its estimate is beyond the line and the "
    "two groups differ beyond chance, allowing for every screen in the pack."
)


def _screens(inputs: Inputs) -> Iterator[Block | str]:
    columns = list(few_valued(inputs, inputs.test))
    yield Heading("What else was searched")
    within = f"Groups were also compared within each value of {series(map(inputs.called, columns), most=6)}. "
    yield (
        f"{within * bool(columns)}Decisions were compared within bands of every other column. Each rate was also "
        "compared on its rarer side, since 99% against 99.7% approved is "
        "over three times as many refused. A gap that is large and beyond chance is among the findings above."
    )
    reasons = ((a.name, a.options.permitted) for a in inputs.attributes if a.options.permitted)
    if permitted := tuple(
        Statement(f"Why differences by {name} are permitted", "declared", why) for name, why in reasons
    ):
        yield Statements(permitted)
        yield "Those differences are shown and not judged. Other attributes are also compared within each such group."


def write(
    result: CheckResult,
    inputs: Inputs,
    comparisons: Sequence[Comparison],
    chosen: Definition | None,
    rationale: str | None,
) -> None:
    singles = [c for c in comparisons if not c.is_intersection and c.cut.variant is None]
    definitions, key = definitions_for(inputs.task), "checks.fairness"
    judged, choice = chosen or definitions["demographic_parity"], f"{chosen.title}. {chosen.asks}" if chosen else None
    statements = (
        declared("Definition", choice, "Which definition of fairness is judged?", f"{key}.definition"),
        declared("Why this one", rationale, "Why does it fit this decision?", f"{key}.rationale"),
    )
    blocks: list[Block | str] = [Statements(statements), _overview(inputs, singles, definitions, chosen)]
    blocks += _why_not_all(inputs, singles)
    for comparison in (each for each in comparisons if not each.is_intersection):
        blocks += _attribute(inputs, comparison.shown, judged, is_merged=comparison.merged is not None)
    if pairs := [c for c in comparisons if c.is_intersection]:
        text = (
            f"People were also compared by {series(dict.fromkeys(quoted(c.attribute) for c in pairs))}, since a gap "
            "can hide within a group. The tables are in the annex. These groups are often small: a clear failure "
            "or a gap beyond chance counts against the release, and an unsettled one is only listed."
        )
        blocks += [Heading("Two attributes at once"), text]
        blocks += [table for comparison in pairs for table in _intersection(inputs, comparison, judged)]
    blocks += _screens(inputs)
    singles = [each for each in singles if each.attribute not in result.permitted]
    worst, under = _clearest(_compared(inputs, singles, judged)), in_sentence(judged.title)
    result.method = _METHOD.format(rule=Benchmarking.of(inputs.spec))
    result.section(
        f"Does the model treat people differently by {series((a.name for a in inputs.attributes), 'or')}?",
        [sentence(f"{worst.said()}. That is the clearest difference under {under}.", worst)]
        if worst and worst.says
        else [],
        blocks,
        cannot_show="Why groups differ, or whether a difference is justified or lawful. Outcomes are taken as "
        "recorded, so any bias in them is not seen, and nor are groups that the data do not record.",
        next_step="For each limit broken, look for the inputs that cause the gap and for a model or cut-off that "
        "narrows it, or record why it is accepted. For an inconclusive one, test on more people.",
    )


def _clearest(measurements: Sequence[Measurement]) -> Measurement | None:
    """The one whose interval lies furthest from parity, if any is clear of it. Half and double are equally far."""

    def from_parity(each: Measurement) -> Bound:
        distance = (
            each.estimate.map(lambda r: r - 1 if r < 1 else 1 - 1 / r) if each.metric.unit == "ratio" else each.estimate
        )
        return Bound(replace(each, estimate=distance), 0, 0)

    by_id = {each.id: each for each in measurements}
    return next((by_id[each.measurement.id] for each in clearly_broken(map(from_parity, measurements))), None)


def _compared(inputs: Inputs, comparisons: Sequence[Comparison], definition: Definition) -> list[Measurement]:
    return [
        measurement
        for comparison in comparisons
        for row in comparison.shown.rows
        for (metric, label), measurement in row.measurements.items()
        if definition.covers(metric, label)
        and measurement.estimate.bounds
        and measurement.estimate.n >= inputs.min_people
    ]


def _overview(
    inputs: Inputs, singles: Sequence[Comparison], definitions: dict[str, Definition], chosen: Definition | None
) -> Table:
    rows: list[tuple[str | Figure, ...]] = []
    for name, definition in definitions.items():
        if name in ("predictive_equality", "accuracy_parity") and definition != chosen:
            continue
        title = definition.title + (" (judged)" if definition == chosen else "")
        compared = _compared(inputs, singles, definition)
        if worst := _clearest(compared):
            where = f"{worst.key.attribute}: {worst.key.group}" + (
                f", class {worst.key.label}" if worst.key.label else ""
            )
            rows.append((title, definition.asks, where, worst.metric.title, worst.cell))
        else:
            rows.append((title, definition.asks, "None is clear" if compared else "Not assessed", "–", "–"))
    columns = ("Definition", "What it asks", "Clearest difference", "Measured by", "Figure")
    return Table("Each definition at a glance", columns, tuple(rows), widths=(2, 3.2, 2, 1.9, 3.1))


def _table(
    title: str,
    comparison: Comparison,
    metrics: Sequence[str],
    label: str | None = None,
    *,
    note: str = "",
    in_annex: bool = False,
) -> Iterator[Table]:
    """A row per group, with only the columns that have something to show."""
    rows = comparison.rows
    present = [m for m in metrics if any((r := row.get(m, label)) and r.value is not None for row in rows)]
    if set(present) <= {"people"}:
        return

    def cell(measurement: Measurement | None) -> str | Figure:
        if measurement is None:
            return "–"
        if measurement.metric.worse == "size" and len(set(measurement.needs)) == 1:
            return "reference"
        return measurement.bare if measurement.key.metric in _BARE else measurement.cell

    body = tuple((row.group.name, *(cell(row.get(metric, label)) for metric in present)) for row in rows)
    # A gap with its status is long, so its interval goes beneath it, as it does in any crowded table.
    is_roomy = len(present) < 5 and all(GROUP_METRICS[metric].unit != "points" for metric in present)
    widths = (
        2.2 if is_roomy or len(present) > 3 else 2.9,
        *(0.95 if m in _BARE else 2.3 if is_roomy else 1.7 for m in present),
    )
    yield Table(title, ("Group", *(GROUP_METRICS[m].title for m in present)), body, note, widths, in_annex)


def _chart(title: str, comparison: Comparison, metrics: Sequence[str], labels: Sequence[str | None]) -> Iterator[Chart]:
    panels = []
    for metric in metrics:
        lines = []
        for label in dict.fromkeys((None, *labels)):
            found = [(row.group.name, r) for row in comparison.rows if (r := row.get(metric, label))]
            if any(measurement.value is not None for _, measurement in found):
                lines.append(Series(label or "", tuple(measurement.point(name) for name, measurement in found)))
        unit = GROUP_METRICS[metric].unit
        guides = (Guide(1),) if unit == "ratio" else (Guide(0),) if GROUP_METRICS[metric].worse == "size" else ()
        if lines:
            panels.append(Panel("dots", tuple(lines), GROUP_METRICS[metric].title, unit, guides=guides))
    if panels:
        reference = f" Gaps are against {quoted(comparison.reference.group.name)}." if comparison.reference else ""
        has_gaps = any(panel.unit == "points" for panel in panels[:3])
        caption = "Dots are estimates and bars are their intervals." + (reference if has_gaps else "")
        yield Chart(title, caption, tuple(panels[:3]))


def _attribute(inputs: Inputs, comparison: Comparison, judged: Definition, *, is_merged: bool) -> Iterator[Block]:
    task, name, variant = inputs.task, comparison.attribute, comparison.cut.variant
    by = f"by {name}" + (f", counting {quoted(variant)} as selected" if variant else "")
    labels = [label for label, _ in task.each_class]
    is_amount = task.kind == "regression"
    compared = ("rmse_ratio", "standardised_bias_gap") if is_amount else ("tpr_gap", "fpr_gap", "precision_gap")
    gaps = list(dict.fromkeys((*(m for m in judged.metrics if m not in ("impact_ratio", *_RATES)), *compared)))
    if variant is None:
        yield Heading(f"By {name}")
        if is_merged:
            yield Sentence(
                f"Some groups have under {inputs.min_people} people. They are shown together with the next smallest, "
                "whose own figures would give theirs away. Limits were judged on each group alone."
            )
        beside = (m for m in compared if "tnr_gap" not in judged.metrics or m != "fpr_gap")
        drawn = dict.fromkeys((*judged.metrics, "impact_ratio", *beside))
        yield from _chart(f"Differences {by}", comparison, list(drawn), labels)
    benchmark = comparison.benchmark
    note = f"Selected means {comparison.cut.selected}."
    note += f" Ratios and shortfalls are against {quoted(benchmark.group.name)}." if benchmark else ""
    yield from _table(f"Selection {by}", comparison, _SELECTION, note=note)
    against = f"Against {quoted(comparison.reference.group.name)}." if comparison.reference else ""
    if task.kind == "regression":
        yield from _table(f"Predictions and errors {by}", comparison, _AMOUNTS, note=against)
    elif task.kind == "multiclass":
        yield from _table(f"Accuracy {by}", comparison, ("people", "accuracy", "accuracy_gap"), note=against)
    for label in labels:
        of_class = f", class {quoted(label)}" if label else ""
        is_minor = label is not None or variant is not None
        if task.kind != "regression":
            rates = ("positive_rate", *_RATES) if label or not comparison.cut.favourable else _RATES
            about = f"Positive means {quoted(label or task.class_words[1])}."
            yield from _table(f"Errors {by}{of_class}", comparison, rates, label, note=about, in_annex=is_minor)
        in_annex = is_minor or judged.metrics == ("impact_ratio",)
        yield from _table(f"Gaps in errors {by}{of_class}", comparison, gaps, label, note=against, in_annex=in_annex)
    yield from _spread(comparison)


def _spread(comparison: Comparison) -> Iterator[Sentence]:
    found = [comparison.summary.get(f"{name}_{suffix}") for name in ("tpr", "fpr") for suffix in ("mean", "variance")]
    known = [measurement for measurement in found if measurement and measurement.value is not None]
    if len(known) == len(found) and comparison.cut.variant is None:
        tpr, fpr = (f"{mean.text} ({_scatter(variance.value or 0)})" for mean, variance in (known[:2], known[2:]))
        yield sentence(
            f"Across groups, the true positive rate averages {tpr} and the false positive rate {fpr}.", *known
        )


def _scatter(variance: float) -> str:
    size = f"{variance:.4f}" if variance >= 1e-4 else "under 0.0001"
    return f"standard deviation {100 * math.sqrt(variance):.1f} points, variance {size}"


def _intersection(inputs: Inputs, comparison: Comparison, judged: Definition) -> Iterator[Table]:
    variant = comparison.cut.variant
    large = [row for row in comparison.rows if row.group.people >= inputs.min_people]
    shown = Comparison(comparison.attribute, comparison.cut, large)
    metrics = ["people", *(("selection_rate", "impact_ratio") if "impact_ratio" in judged.metrics else judged.metrics)]
    noun, other = (
        ("Impact ratios", comparison.benchmark) if "impact_ratio" in metrics else ("Gaps", comparison.reference)
    )
    notes = [f"{noun} are against {quoted(other.group.name)}."] if other else []
    if len(large) < len(comparison.rows):
        notes.append(f"Groups of under {inputs.min_people} people are not listed.")
    for label in dict.fromkeys((None, *(label for label, _ in inputs.task.each_class))):
        title = capital(f"groups by {comparison.attribute}")
        title += (f", counting {quoted(variant)} as selected" if variant else "") + (
            f", class {quoted(label)}" if label else ""
        )
        yield from _table(title, shown, metrics, label, note=" ".join(notes), in_annex=True)


class _Base(NamedTuple):
    who: str
    outcome: Estimate
    tpr: Measurement
    fpr: Measurement


def _large_groups(inputs: Inputs, comparison: Comparison) -> Iterator[_Base]:
    attribute = next(a for a in inputs.attributes if a.name == comparison.attribute)
    for (group, people), row in zip(inputs.cells(inputs.test).split(attribute), comparison.rows, strict=True):
        known, tpr, fpr = people.labelled, row.get("tpr"), row.get("fpr")
        if group.is_named and known.weights.people >= _LARGE and tpr and fpr and None not in (tpr.value, fpr.value):
            yield _Base(group.who, rate(np.asarray(known.label == 1), known.weights), tpr, fpr)


def _why_not_all(inputs: Inputs, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    pairs = [pair for comparison in comparisons for pair in combinations(_large_groups(inputs, comparison), 2)]
    if not pairs:
        return

    apart = clearances([gap(one.outcome, other.outcome) for one, other in pairs], 0, 0)
    yield Heading("Can the definitions all hold?")
    if max(apart) <= 0:
        yield Sentence(
            "The definitions conflict only when outcomes differ between groups. The larger groups here show no clear "
            "difference in outcomes, so the definitions need not conflict."
        )
        return
    first, second = sorted(pairs[apart.index(max(apart))], key=lambda base: -base.outcome.n)
    tpr, fpr = first.tpr.value or 0.0, first.fpr.value or 0.0
    outcomes = [base.outcome.value or 0.0 for base in (first, second)]
    flagged = [tpr * share + fpr * (1 - share) for share in outcomes]
    if not (0 < fpr < tpr):
        yield Sentence(_GENERAL)
        return
    precision = [tpr * share / total for share, total in zip(outcomes, flagged, strict=True)]
    yield sentence(
        f"Not here. People {inputs.task.outcome_words[1]} make up {percent(outcomes[0])} of {first.who} and "
        f"{percent(outcomes[1])} of {second.who}. Suppose both groups had the first one’s error rates, which would "
        f"meet equalised odds. Then {percent(flagged[0])} and {percent(flagged[1])} of them would be predicted "
        "positive, where demographic parity wants the same share; and those predictions would be right "
        f"{percent(precision[0])} and {percent(precision[1])} of the time, where predictive parity wants the same. "
        "Closing one gap opens another, so someone has to choose which matters most for this decision.",
        first.tpr,
        first.fpr,
        second.tpr,
        otherwise=_GENERAL,
    )


@dataclass
class GroupRow:
    """One group's measurements, by metric and class."""

    group: Group

    measurements: dict[tuple[str, str | None], Measurement] = field(default_factory=dict)

    def get(self, metric: str, label: str | None = None) -> Measurement | None:
        return self.measurements.get((metric, label))


@dataclass
class Comparison:
    attribute: str
    cut: Cut
    rows: list[GroupRow]
    reference: GroupRow | None = None
    benchmark: GroupRow | None = None
    summary: dict[str, Measurement] = field(default_factory=dict)
    merged: Comparison | None = None
    """The same, with groups too small to show joined to the next smallest, whose own figures would give theirs back."""

    @property
    def shown(self) -> Comparison:
        return self.merged or self

    @property
    def is_intersection(self) -> bool:
        return len(self.rows[0].group.parts) > 1
