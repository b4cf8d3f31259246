"""The fairness chapter."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.checks import outcomes
from reportgen.checks.base import Reading, sentence
from reportgen.checks.fairness.comparison import Comparison
from reportgen.checks.fairness.definitions import Definition
from reportgen.checks.fairness.metrics import METRICS
from reportgen.checks.fairness.tradeoff import why_not_all
from reportgen.results import (
    Block,
    Chart,
    Figure,
    Guide,
    Heading,
    Panel,
    Section,
    Sentence,
    Series,
    Statement,
    Statements,
    Table,
)
from reportgen.stats.estimates import z_for
from reportgen.wording import capital, in_sentence, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_SELECTION = ("people", "selected", "selection_rate", "impact_ratio", "impact_p_value", "shortfall")
_RATES = ("tpr", "fpr", "precision", "accuracy", "roc_auc", "calibration_error")
_AMOUNTS = ("people", "mean_prediction", "standardised_mean_difference", "scoring_rate", "bias", "rmse")
_BARE = ("people", "selected", "impact_p_value", "shortfall")


def fairness_section(
    inputs: Inputs,
    comparisons: Sequence[Comparison],
    definitions: dict[str, Definition],
    chosen: Definition | None,
    rationale: str | None,
) -> Section:
    singles = [c for c in comparisons if not c.is_intersection and c.cut.variant is None]
    judged = chosen or definitions["demographic_parity"]
    blocks: list[Block] = [_choice(chosen, rationale), _overview(inputs, singles, definitions, chosen)]
    blocks += why_not_all(inputs, singles)
    for comparison in comparisons:
        if not comparison.is_intersection:
            blocks += _attribute(inputs, comparison.shown, judged, is_merged=comparison.merged is not None)
    if pairs := [c for c in comparisons if c.is_intersection]:
        names = series(dict.fromkeys(quoted(c.attribute) for c in pairs))
        text = (
            f"People were also compared by {names}, since a gap can hide within a group. The tables are in the annex. "
            "These groups are often small: a clear failure counts against the release, and an unsettled one "
            "is only listed."
        )
        blocks += [Heading("Two attributes at once"), Sentence(text)]
        blocks += [table for comparison in pairs for table in _intersection(inputs, comparison, judged)]
    worst = _clearest(_compared(inputs, singles, judged))
    return Section(
        id="fairness",
        chapter="fairness",
        check="fairness",
        title="Fairness between groups",
        question=f"Does the model treat people differently by {series((a.name for a in inputs.attributes), 'or')}?",
        answer=(sentence(f"{worst.says}. That is the clearest difference under {in_sentence(judged.title)}.", worst),)
        if worst and worst.says
        else (),
        blocks=tuple(blocks),
        cannot_show="Why groups differ, or whether a difference is justified or lawful. Outcomes are "
        "taken as recorded, "
        "so any bias in them is not seen, and nor are groups that the data do not record.",
        next_step="For each limit broken, look for the inputs that cause the gap and for a model or "
        "cut-off that narrows "
        "it, or record why it is accepted. For an inconclusive one, test on more people.",
    )


def _choice(chosen: Definition | None, rationale: str | None) -> Statements:
    key = "checks.fairness"
    return Statements(
        (
            Statement("Definition", "declared", f"{chosen.title}. {chosen.asks}")
            if chosen
            else Statement("Definition", "missing", "Which definition of fairness is judged?", f"{key}.definition"),
            Statement("Why this one", "declared", rationale)
            if rationale
            else Statement("Why this one", "missing", "Why does it fit this decision?", f"{key}.rationale"),
        )
    )


def _clearest(readings: Sequence[Reading]) -> Reading | None:
    """The reading whose interval lies furthest from parity, if any is clear of it."""
    compared = Counter((r.key.metric, r.key.attribute, r.key.label) for r in readings)

    def distance(reading: Reading) -> float:
        key = reading.key
        low, high = reading.estimate.interval(z_for(compared[key.metric, key.attribute, key.label]))
        return max(1 - high, 1 - 1 / max(low, 1)) if reading.metric.unit == "ratio" else max(low, -high)

    return max((reading for reading in readings if distance(reading) > 0), key=distance, default=None)


def _compared(inputs: Inputs, comparisons: Sequence[Comparison], definition: Definition) -> list[Reading]:
    return [
        reading
        for comparison in comparisons
        for row in comparison.shown.rows
        for (metric, label), reading in row.readings.items()
        if definition.covers(metric, label) and reading.estimate.bounds and reading.estimate.n >= inputs.min_people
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

    def cell(reading: Reading | None) -> str | Figure:
        if reading is None:
            return "–"
        if (
            reading.needs
            and reading.needs[0] is reading.needs[-1]
            and reading.key.metric.endswith(("_gap", "_difference"))
        ):
            return "reference"
        return reading.bare if reading.key.metric in _BARE else reading.cell

    body = tuple((row.group.name, *(cell(row.get(metric, label)) for metric in present)) for row in rows)
    # A gap with its status is long, so its interval goes beneath it, as it does in any crowded table.
    is_roomy = len(present) < 5 and all(METRICS[metric].unit != "points" for metric in present)
    widths = (
        2.2 if is_roomy or len(present) > 3 else 2.9,
        *(0.95 if m in _BARE else 2.3 if is_roomy else 1.7 for m in present),
    )
    yield Table(title, ("Group", *(METRICS[m].title for m in present)), body, note, widths, in_annex)


def _chart(title: str, comparison: Comparison, metrics: Sequence[str], labels: Sequence[str | None]) -> Iterator[Chart]:
    panels = []
    for metric in metrics:
        lines = []
        for label in dict.fromkeys((None, *labels)):
            found = [(row.group.name, r) for row in comparison.rows if (r := row.get(metric, label))]
            if any(reading.value is not None for _, reading in found):
                lines.append(Series(label or "", tuple(reading.point(name) for name, reading in found)))
        unit = METRICS[metric].unit
        guides = (Guide(1),) if unit == "ratio" else (Guide(0),) if METRICS[metric].worse == "size" else ()
        if lines:
            panels.append(Panel("dots", tuple(lines), METRICS[metric].title, unit, guides=guides))
    if panels:
        reference = f" Gaps are against {quoted(comparison.reference.group.name)}." if comparison.reference else ""
        has_gaps = any(panel.unit == "points" for panel in panels[:3])
        caption = "Dots are estimates and bars are their intervals." + (reference if has_gaps else "")
        yield Chart(title, caption, tuple(panels[:3]))


def _attribute(inputs: Inputs, comparison: Comparison, judged: Definition, *, is_merged: bool) -> Iterator[Block]:
    task, name, variant = inputs.task, comparison.attribute, comparison.cut.variant
    by = f"by {name}" + (f", counting {quoted(variant)} as selected" if variant else "")
    labels = [label for label, _ in outcomes.classes_of(task)]
    compared = (
        ("rmse_ratio", "standardised_bias_gap")
        if task.kind == "regression"
        else ("tpr_gap", "fpr_gap", "precision_gap")
    )
    gaps = list(dict.fromkeys((*(m for m in judged.metrics if m not in ("impact_ratio", *_RATES)), *compared)))
    if variant is None:
        yield Heading(f"By {name}")
        if is_merged:
            yield Sentence(
                f"Some groups have under {inputs.min_people} people. They are shown together with the next smallest, "
                "whose own figures would give theirs away. Limits were judged on each group alone."
            )
        drawn = dict.fromkeys(
            (
                *judged.metrics,
                "impact_ratio",
                *(m for m in compared if "tnr_gap" not in judged.metrics or m != "fpr_gap"),
            )
        )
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
    known = [reading for reading in found if reading and reading.value is not None]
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
    large = [row for row in comparison.rows if row.group.rows >= inputs.min_people]
    shown = Comparison(comparison.attribute, comparison.cut, large)
    metrics = (
        ["people", "selection_rate", "impact_ratio"]
        if "impact_ratio" in judged.metrics
        else ["people", *judged.metrics]
    )
    noun, other = (
        ("Impact ratios", comparison.benchmark) if "impact_ratio" in metrics else ("Gaps", comparison.reference)
    )
    notes = [f"{noun} are against {quoted(other.group.name)}."] if other else []
    if len(large) < len(comparison.rows):
        notes.append(f"Groups of under {inputs.min_people} people are not listed.")
    for label in dict.fromkeys((None, *(label for label, _ in outcomes.classes_of(inputs.task)))):
        title = capital(f"groups by {comparison.attribute}")
        title += (f", counting {quoted(variant)} as selected" if variant else "") + (
            f", class {quoted(label)}" if label else ""
        )
        yield from _table(title, shown, metrics, label, note=" ".join(notes), in_annex=True)
