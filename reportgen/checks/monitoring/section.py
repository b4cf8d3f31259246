"""What the monitoring check says and shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, Sheet
from reportgen.checks.deciding import input_name
from reportgen.checks.fairness.definitions import FOUR_FIFTHS
from reportgen.checks.monitoring.drift import SOME_DRIFT, Drift
from reportgen.checks.monitoring.periods import UNDATED, Timeline, spoken
from reportgen.results import Block, Chart, Figure, Guide, Panel, Point, Section, Sentence, Series, Table, row
from reportgen.wording import capital, count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_MOST_ROWS = 10
_MOST_LINES = 4
_MOST_GROUPS_LISTED = 30
_HEADLINES = ("roc_auc", "rmse", "accuracy")


def _find(sheet: Sheet, metric: str, *, by_group: bool = False) -> list[Reading]:
    return [r for r in sheet.readings if r.key.metric == metric and bool(r.group) == by_group and not r.key.label]


def _known(readings: Sequence[Reading], least: int) -> list[Reading]:
    return [r for r in readings if r.value is not None and min(r.estimate.n, r.estimate.fewest or least) >= least]


def _drift_chart(drift: Drift) -> Iterator[Chart]:
    timeline, least = drift.timeline, drift.inputs.min_people

    def prominence(name: str) -> tuple[float, float]:
        known = _known(drift.rows[name], least)
        return max(((r.estimate.interval()[0], r.value or 0) for r in known), default=(0, 0))

    names = sorted(drift.rows, key=prominence, reverse=True)[: _MOST_ROWS if timeline.names else 6]
    rest = f" These are the {len(names)} of {len(drift.rows):,} that moved most." * (len(names) < len(drift.rows))
    caption = f"Drift is the size of a shift (PSI). By convention, under 0.1 is little and over 0.25 is a lot.{rest}"
    shown = {name: input_name(drift.inputs, name)[1:-1] for name in names}
    if names and timeline.names:
        rows = (Series(shown[name], tuple(r.point(str(r.key.period)) for r in drift.rows[name][1:])) for name in names)
        yield Chart(f"Drift in each {timeline.unit}", caption, (Panel("heatmap", tuple(rows), value_label="Drift"),))
    elif names:
        points = tuple(drift.rows[name][0].point(shown[name]) for name in names)
        title = f"Drift from the {drift.reference.name} data to the {timeline.dataset.name} data"
        yield Chart(
            title, caption, (Panel("dots", (Series("", points),), value_label="Drift", guides=(Guide(SOME_DRIFT),)),)
        )


def before_release(drift: Drift, answer: Iterable[Sentence]) -> Section:
    return Section(
        id="monitoring",
        chapter="monitoring",
        check="monitoring",
        title="Drift",
        question="Do the people tested resemble those that the model learnt from?",
        answer=tuple(answer),
        blocks=tuple(_drift_chart(drift)),
        cannot_show="Anything about the model in use.",
        next_step="Once the model is live, add its decisions as `data.production`.",
    )


def _line(name: str, readings: Sequence[Reading], timeline: Timeline) -> Series:
    by_period = {reading.key.period: reading for reading in readings}
    periods = timeline.names[: len(timeline.times)]
    return Series(name, tuple(by_period[p].point(p) if p in by_period else Point(p) for p in periods))


def _trend_panels(sheet: Sheet, inputs: Inputs, timeline: Timeline) -> Iterator[Panel]:
    def overall(*metrics: str) -> Iterator[Panel]:
        if readings := next((found for m in metrics if _known(found := _find(sheet, m), inputs.min_people)), None):
            metric = readings[0].metric
            yield Panel("lines", (_line("Everyone", readings, timeline),), metric.title, metric.unit)

    yield from overall("selection_rate", "mean_prediction", "positive_rate")
    ratios = _find(sheet, "impact_ratio", by_group=True)
    if by_period := _known([reading for reading in ratios if reading.key.period], inputs.min_people):
        screens = [each for each in sheet.screens if each.reading.key.metric == "gap_widening"]
        wider = [each.reading for each in screens if each.reading.estimate.interval()[0] > (each.max or 0)]
        attribute = (wider or [min(by_period, key=lambda reading: reading.estimate.interval()[1])])[0].key.attribute
        own = [reading for reading in ratios if reading.key.attribute == attribute]
        wholes = sorted((r for r in own if not r.key.period), key=lambda reading: reading.estimate.interval()[1])
        groups = [str(reading.key.group) for reading in _known(wholes, inputs.min_people)[:_MOST_LINES]]
        lines = tuple(_line(group, [r for r in own if r.key.group == group], timeline) for group in groups)
        yield Panel(
            "lines", lines, f"Impact ratio by {attribute}", "ratio", guides=(Guide(FOUR_FIFTHS, "Four-fifths"),)
        )
    yield from overall(*_HEADLINES)


def _group_table(sheet: Sheet, *, in_annex: bool) -> Iterator[Table]:
    wholes = [r for r in sheet.readings if r.group and not (r.key.period or r.key.label or r.key.variant)]
    cells = {(r.key.attribute, r.key.group, r.key.metric): r for r in wholes}
    wanted = ("people", "selection_rate", "impact_ratio", "gap_widening", "label_coverage", "accuracy", "rmse")
    titles = {m: r.metric.title for m in wanted for r in wholes if r.key.metric == m and r.value is not None}
    groups = list(dict.fromkeys(key[:2] for key in cells))
    rows = tuple(
        (f"{a}: {g}", *(cells[a, g, metric].cell if (a, g, metric) in cells else "–" for metric in titles))
        for a, g in groups[:_MOST_GROUPS_LISTED]
    )
    if rows:
        note = "measures.csv has every group and period."
        yield Table("Groups in the production data", ("Group", *titles.values()), rows, note, in_annex=in_annex)


def _worst(periods: Sequence[Reading], usual: Reading) -> Reading | None:
    def badness(reading: Reading) -> float:
        change = (reading.value or 0) - (usual.value or 0)
        return {"selection_rate": abs(change), "rmse": change}.get(reading.key.metric, -change)

    return max(periods, key=badness, default=None)


def _lowest_ratio(sheet: Sheet, least: int) -> list[Reading]:
    """The impact ratios of the group that is most surely behind: over the whole table, then in each period."""
    ratios = _find(sheet, "impact_ratio", by_group=True)
    wholes = _known([reading for reading in ratios if reading.estimate.bounds and not reading.key.period], least)
    lowest = min(wholes, key=lambda reading: reading.estimate.interval()[1], default=None)
    return [r for r in ratios if lowest and replace(r.key, period=None) == lowest.key]


def _overview(drift: Drift) -> Iterator[Table]:
    sheet, timeline, least = drift.sheet, drift.timeline, drift.inputs.min_people
    dated, rows = timeline.names[: len(timeline.times)], []
    found = {
        metric: _find(sheet, metric) for metric in ("selection_rate", "impact_ratio", *_HEADLINES, "label_coverage")
    }
    found["impact_ratio"] = _lowest_ratio(sheet, least)
    for metric, readings in found.items():
        if not readings or readings[0].value is None:
            continue
        whole, tested = readings[0], _find(sheet, f"{metric}_at_release")
        cells: list[str | Figure] = [tested[0].cell if tested else "–", whole.cell]
        if len(dated) > 1:
            worst = _worst(_known([r for r in readings[1:] if r.key.period != UNDATED], least), (tested or readings)[0])
            cells += [worst.cell, spoken(str(worst.key.period))] if worst and metric != "label_coverage" else ["–", "–"]
        rows.append(row(whole.metric.title + (f" for {whole.group.who}" if whole.group else ""), *cells))
    ends = " to ".join(map(spoken, dict.fromkeys((*dated[:1], *dated[-1:]))))
    note = f"The production data hold {count(timeline.dataset.rows, 'decision')}"
    note += f" in {count(len(dated), timeline.unit)}, {ends}." if dated else "."
    if len(dated) > 1 and _find(sheet, "selection_rate"):
        note += " The worst selection rate is the one furthest from that at release."
    if rows:
        columns = ("", "At release", "In use", f"Worst {timeline.unit}", "When")[: len(rows[0])]
        yield Table("At release and in use", columns, tuple(rows), note)


def in_production(drift: Drift, answer: Iterable[Sentence], caveats: Sequence[str]) -> Section:
    sheet, inputs, timeline = drift.sheet, drift.inputs, drift.timeline
    dated = timeline.names[: len(timeline.times)]
    blocks: list[Block] = [*_overview(drift), *_drift_chart(drift)]
    if len(dated) > 1 and (panels := tuple(_trend_panels(sheet, inputs, timeline))):
        caption = "Upright lines are intervals. A missing point is not yet known, or withheld."
        blocks.append(Chart(f"{capital(timeline.unit)} by {timeline.unit}", caption, panels))
    blocks += [*_group_table(sheet, in_annex=len(dated) > 1), *([Sentence(" ".join(caveats))] if caveats else [])]
    return Section(
        id="monitoring",
        chapter="monitoring",
        check="monitoring",
        title="The model in use",
        question="Since release, have the people, the decisions or the model’s accuracy changed?",
        answer=tuple(answer),
        blocks=tuple(blocks),
        cannot_show=(
            "Why anything moved, or whether drift did harm. Each input is looked at alone, and in a small period only "
            "a large change shows."
        ),
        next_step=(
            "Trace each alert to its cause, in the data feed or in the world, before deciding whether to retrain."
        ),
    )
