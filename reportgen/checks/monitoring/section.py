"""What the monitoring check says and shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, Sheet, sentence
from reportgen.checks.fairness.definitions import FOUR_FIFTHS
from reportgen.checks.monitoring.drift import SOME_DRIFT, Drift
from reportgen.checks.monitoring.periods import UNDATED, Timeline
from reportgen.results import Block, Chart, Guide, Panel, Point, Section, Sentence, Series, Table
from reportgen.stats.estimates import z_for
from reportgen.wording import capital, count, in_sentence, quoted, series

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


def _drift_answer(drift: Drift) -> Iterator[Sentence]:
    timeline, level = drift.timeline, drift.alert_level
    if not (readings := _known(_find(drift.sheet, "drift"), drift.inputs.min_people)):
        yield Sentence("No input could be compared.")
        return
    z, moved = z_for(len(readings)), dict[str, list[Reading]]()
    for reading in sorted(readings, key=lambda reading: -(reading.value or 0)):
        if reading.estimate.interval(z)[0] > level:
            moved.setdefault(quoted(str(reading.key.feature)), []).append(reading)
    compared = count(len({reading.key.feature for reading in readings}), "input")
    if not moved:
        top = max(readings, key=lambda reading: reading.value or 0)
        where = quoted(str(top.key.feature)) + (f" in {timeline.when(top.key.period)}" if top.key.period else "")
        text = f"Of {compared}, none has a drift (PSI) clearly above {level}; the largest is {top.text}, for {where}."
        yield sentence(text + " That figure is too uncertain to rely on." * ((top.value or 0) > level), top)
        return
    yield Sentence(f"Of {compared}, {len(moved):,} clearly drifted: {series(moved, most=4)}.")
    name, worst = next(iter(moved.items()))
    if periods := [reading.key.period for reading in worst if reading.key.period]:
        first = min(periods, key=timeline.names.index)
        span = f"{len(periods)} of the {count(len(timeline.names), timeline.unit)}"
        yield Sentence(f"{'It' if len(moved) == 1 else name} did so in {span}, first in {timeline.when(first)}.")


def _drift_chart(drift: Drift) -> Iterator[Chart]:
    timeline, least = drift.timeline, drift.inputs.min_people

    def prominence(name: str) -> tuple[float, float]:
        known = _known(drift.rows[name], least)
        return max(((r.estimate.interval()[0], r.value or 0) for r in known), default=(0, 0))

    names = sorted(drift.rows, key=prominence, reverse=True)[: _MOST_ROWS if timeline.names else 6]
    rest = f" These are the {len(names)} of {len(drift.rows):,} that moved most." * (len(names) < len(drift.rows))
    caption = f"By convention, a PSI under 0.1 is little and one over 0.25 is a lot.{rest}"
    if names and timeline.names:
        rows = (Series(name, tuple(r.point(str(r.key.period)) for r in drift.rows[name][1:])) for name in names)
        yield Chart(f"Drift in each {timeline.unit}", caption, (Panel("heatmap", tuple(rows), value_label="PSI"),))
    elif names:
        points = tuple(drift.rows[name][0].point(name) for name in names)
        title = f"Drift from the {drift.reference.name} data to the {timeline.dataset.name} data"
        yield Chart(
            title, caption, (Panel("dots", (Series("", points),), value_label="PSI", guides=(Guide(SOME_DRIFT),)),)
        )


def before_release(drift: Drift) -> Section:
    return Section(
        id="monitoring",
        chapter="monitoring",
        check="monitoring",
        title="Drift",
        question="Do the people tested resemble those that the model learnt from?",
        answer=(
            Sentence("With no production data, the test data were compared with the training data."),
            *_drift_answer(drift),
        ),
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


def _group_answer(sheet: Sheet, least: int) -> Iterator[Sentence]:
    if rates := _find(sheet, "selection_rate"):
        yield from _against_release(sheet, rates, "The", least)
    ratios = _known([r for r in _find(sheet, "impact_ratio", by_group=True) if not r.key.period], least)
    if compared := [reading for reading in ratios if reading.estimate.bounds]:
        lowest = min(compared, key=lambda reading: reading.estimate.interval()[1])
        doubt = ", which may be chance" * (lowest.estimate.interval(z_for(len(compared)))[1] >= 1)
        yield sentence(f"{lowest.says.removesuffix(' in the production data')}{doubt}.", lowest)
    trends = [each for each in sheet.screens if each.reading.key.metric == "gap_widening"]
    clearest = max((each.reading for each in trends), key=lambda trend: trend.estimate.interval()[0], default=None)
    if clearest and clearest.estimate.interval()[0] > 0:
        yield sentence(f"{clearest.says}.", clearest)
    elif clearest:
        yield Sentence("No gap between groups is clearly widening.")


def _outcome_answer(sheet: Sheet, least: int) -> Iterator[Sentence]:
    coverage = _find(sheet, "label_coverage")
    if not coverage or not coverage[0].value:
        yield Sentence("No outcome is known yet, so accuracy in use was not measured.")
        return
    yield sentence(f"The outcome is known for {coverage[0].text} of people.", coverage[0])
    for metric in _HEADLINES:
        readings = _find(sheet, metric)
        if readings and readings[0].value is not None:
            yield from _against_release(sheet, readings, "Among them the", least)
            return


def _against_release(sheet: Sheet, readings: Sequence[Reading], opening: str, least: int) -> Iterator[Sentence]:
    whole, *periods = readings
    text, cites = f"{opening} {in_sentence(whole.metric.title)} is {whole.text}", [whole]
    for tested in _known(_find(sheet, f"{whole.key.metric}_at_release"), least):
        text, cites = f"{text}, against {tested.text} at release", [*cites, tested]
    yield sentence(f"{text}.", *cites)
    if len(dated := _known([reading for reading in periods if reading.key.period != UNDATED], least)) > 1:
        pick, word = (min, "lowest") if whole.metric.worse == "lower" else (max, "highest")
        worst = pick(dated, key=lambda reading: reading.value or 0)
        if worst.text != whole.text:
            yield sentence(f"Its {word} was {worst.text}, in {worst.key.period}.", worst, *cites)


def in_production(drift: Drift, caveats: Sequence[str]) -> Section:
    sheet, inputs, timeline = drift.sheet, drift.inputs, drift.timeline
    dated = timeline.names[: len(timeline.times)]
    span = (
        f" in {count(len(dated), timeline.unit)}, {' to '.join(dict.fromkeys((dated[0], dated[-1])))}" if dated else ""
    )
    blocks: list[Block] = [*_drift_chart(drift)]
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
        answer=(
            Sentence(f"The production data hold {count(timeline.dataset.rows, 'decision')}{span}."),
            *_drift_answer(drift),
            *_group_answer(sheet, inputs.min_people),
            *_outcome_answer(sheet, inputs.min_people),
        ),
        blocks=tuple(blocks),
        cannot_show=(
            "Why anything moved, or whether drift did harm. Each input is looked at alone, and in a small period only "
            "a large change shows."
        ),
        next_step=(
            "Trace each alert to its cause, in the data feed or in the world, before deciding whether to retrain."
        ),
    )
