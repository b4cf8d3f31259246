from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from reportgen.analysis.outcomes import SELECTIVE
from reportgen.checks.monitoring import DRIFT, METRICS, MonitoringOptions
from reportgen.checks.monitoring.bands import EDGE_ROWS
from reportgen.checks.monitoring.plan import drift_alert
from reportgen.checks.monitoring.statistics import MUCH_DRIFT, SOME_DRIFT
from reportgen.core.fairness import FOUR_FIFTHS
from reportgen.core.limits import clear, clearly_broken, excess, family
from reportgen.core.phrases import LOOK_INTO_IT, calibrated, wording
from reportgen.core.result import VALUE, Bound, CheckResult, Measurement, sentence
from reportgen.data import Cells, Inputs, Timeline
from reportgen.data.dataset import SCORE
from reportgen.data.groups import Group, Segment
from reportgen.data.periods import NEARLY_ALL, NEXT_TO_NONE
from reportgen.data.task import Cut
from reportgen.results import Block, Chart, Guide, Panel, Point, Sentence, Series, Table
from reportgen.stats.estimates import Estimate
from reportgen.text.words import (
    UNDATED,
    capital,
    count,
    figure,
    in_sentence,
    limit_text,
    long_date,
    percent,
    quoted,
    series,
    spoken,
)

_MOST_NAMED = 3
NOTHING_TO_COMPARE = "There is nothing to compare the test data with. Add `data.production`."
NOT_IN_USE = "Nothing was measured on the model in use. Add `data.production`."
TOO_MANY_GROUPS = (
    "“{}” has {} groups, too many to follow in each period, so they were compared over the whole table only. Choose a "
    "longer `period`."
)
NO_OUTCOME_YET = "no outcome is known yet"
NOT_IN_TABLE, OTHER_TYPE = "not in the {} table", "text in the {} table but numbers in the other"
A_DATE, FREE_TEXT = "dates always move", "too many different values"
AT_RELEASE, EARLIER = f"at release it was {VALUE}", "in the {} data it was " + VALUE
EARLY, WITH_EARLY = "with early outcomes", "counting the outcomes that are not yet final"
UNHEARD = "That is far less than for others, so the model’s errors about them go unseen."
OTHER_AMOUNTS = "without the usual value"
RARE_VALUE = "Check whether it is a code for an error, and how the model reads it."
NEW_CATEGORY = "The model never learnt what such a category means."
MORE_BLANKS = "That is clearly more than in the {} data. Check how it is collected."
OTHER_PEOPLE = "What was measured at release may not hold for these people."
BADLY_SPLIT = "Check how the tables were split."
WIDENING = "The gap is widening, by more than chance explains."

METHOD = (
    "A shift is measured by the population stability index (PSI). Numbers are cut into about ten bands on at most "
    f"{EDGE_ROWS:,} sampled reference rows, and blanks and special codes have their own band; every row is then "
    "counted. Where rare categories hold many people, a random half sorts them into bands by how they grew, and the "
    "other half is counted. The interval of the PSI allows for the noise in both tables. An alert needs a change that "
    "is both large and beyond chance, allowing for all the periods, inputs and groups watched, so a large table raises "
    "none for a trivial change. A gap’s widening is read from a weighted straight line through its periods."
)

_MOST_ROWS = 10
_MOST_LINES = 4
_MOST_GROUPS_LISTED = 30
_HEADLINES = ("roc_auc", "rmse", "accuracy")


def not_compared(inputs: Inputs, skipped: Mapping[str, Sequence[str]]) -> str:
    reasons = (f"{series(map(inputs.called, names), most=4)} ({why})" for why, names in skipped.items())
    return f"Drift was not measured for {'; '.join(reasons)}."


def drifting(inputs: Inputs, feature: str | None, attribute: str | None) -> str:
    if feature or attribute:
        return inputs.called(feature) if feature else f"the mix of people by {attribute}"
    has_scores = inputs.test.has(SCORE) and inputs.production and inputs.production.has(SCORE)
    return "the model’s score" if has_scores else "the decisions"


def drifted(what: str, when: str, against: str, index: Estimate, upward: float) -> str:
    """How far, by the conventions of the PSI. Noise alone gives a small table a high one."""
    how = "differed from" if abs(upward) < 0.1 else f"ran {'higher' if upward > 0 else 'lower'} than in"
    size = "a large" if (least := index.interval()[0]) > MUCH_DRIFT else "a clear"
    if (index.value or 0) <= SOME_DRIFT:
        how, size = "stayed close to", "a small"
    elif least <= SOME_DRIFT:
        how, size = "may have differed from", "an uncertain"
    return f"{capital(when)}, {what} {how} the {against} data: {size} shift, measured at {VALUE}"


def had(metric: str, name: str, when: str) -> str:
    what = "a blank" if metric == "missing_share" else "a new category in"
    return f"{capital(when)}, {VALUE} of people had {what} {name}"


def had_value(name: str, value: str, when: str) -> str:
    return f"{capital(when)}, {name} was {quoted(value)} for {VALUE} of people"


def other_amounts(name: str) -> str:
    return f"{name}, leaving out its usual value,"


def figure_was(inputs: Inputs, metric: str, label: str | None, group: Group | None, when: str) -> str:
    task, who = inputs.task, group.who if group else "people"
    if metric == "label_coverage":
        return f"{capital(when)}, the outcome is known for {VALUE} of {who}"
    if metric == "observed_ratio":
        return f"{capital(when)}, {calibrated(inputs, label, f'among {who}' if group else '')}"
    if words := wording(metric, label, task, task.cut, inputs.voice("production")) if inputs.production else None:
        return ", ".join(filter(None, (capital(when), words.among, f"{VALUE} of {who} {words.hit}")))
    about = (f" for {quoted(label)}" if label else "") + (f" among {who}" if group else "")
    return f"{capital(when)}, the {in_sentence(METRICS[metric].title)}{about} was {VALUE}"


def moved(metric: str, *, is_compared: bool) -> str:
    if not is_compared:
        return "That is far from what a working model gives."
    return f"That is clearly {'different from' if metric == 'selection_rate' else 'worse than'} the test data."


def segment_moved(segment: Segment | None, decision: str | None, cut: Cut) -> tuple[str, str]:
    """What it says, and its advice."""
    what, where = f"given {quoted(decision)}" if decision else cut.refused, f"{segment.words}, " if segment else ""
    advice = f"That is far more than for everyone. {LOOK_INTO_IT}" if segment else "That is large, and beyond chance."
    return f"Since release, {where}the share of people {what} changed by {VALUE}", advice


def rarer_side(inputs: Inputs, now: Measurement, then: Measurement, when: str, *, is_rest: bool) -> tuple[str, str]:
    """The sentence for a rate's ratio to its value at release, and its gist."""
    task, who = inputs.task, now.group.who if now.group else "people"
    words = wording(now.key.metric, now.key.label, task, task.cut, inputs.voice("production"))
    assert words
    ours, theirs = (1 - (each.value or 0) if is_rest else each.value or 0 for each in (now, then))
    opening = ", ".join(filter(None, (capital(when), words.among, f"{who} {words.miss if is_rest else words.hit}")))
    gist = f"{opening} {'more' if ours > theirs else 'less'} often than at release"
    times = f"{VALUE} times as often as" if theirs else "more often than"
    return f"{opening} {times} at release ({percent(ours)} against {percent(theirs)})", gist


def widened(periods: Sequence[str], own: Measurement, other: Measurement, points: float | None) -> str:
    """With no `points`, it is the gist."""
    change = "changed" if points is None else f"changed by {VALUE}"
    change = f"widened by {figure(points, 'points').lstrip('+')}" if points and points > 0 else change
    return f"From {spoken(periods[0])} to {spoken(periods[-1])}, the gap {_between(own, other)} {change}"


def _between(own: Measurement, other: Measurement) -> str:
    return f"in {in_sentence(own.metric.title)} between {own.who} and {other.who}"


def beyond_threshold(bound: Bound) -> str:
    limit = limit_text(bound.min, bound.max, bound.measurement.metric.unit)
    return f"That is beyond the threshold used at release ({limit})."


def unwatched(
    inputs: Inputs, options: MonitoringOptions, people: Cells, is_selective: bool
) -> Iterator[tuple[str, str]]:
    if options.maturity_days and people.label is not None:
        days = count(options.maturity_days, "day")
        day = f" on {long_date(options.as_of)}" if options.as_of else ""
        yield "maturity", f"Outcomes of decisions under {days} old{day} are not final, and are left out of the figures."
    if people.decision is None and people.score is None:
        yield "decisions", "The production table has no model output, so only its inputs were watched."
    if absent := series(quoted(each.name) for each in inputs.attributes if each.name not in people.groups):
        yield "groups", f"The production table lacks {absent}, so those groups were not watched. Add `data.join`."
    if is_selective and people.label is not None:
        yield "error_rates", f"Accuracy in use cannot be measured: {SELECTIVE}."


def before_release(result: CheckResult, inputs: Inputs, timeline: Timeline) -> None:
    found = _alerted(result, inputs)
    answer = [
        "With no production data, the test data were compared with the training data.",
        _inputs(result, inputs, timeline, found),
    ]
    if mixes := [str(each.key.attribute) for each in found if each.key.metric == "mix_drift"]:
        answer.append(f"The mix of people by {series(mixes)} clearly differs.")
    result.section(
        "Do the people tested resemble those that the model learnt from?",
        answer,
        _drift_chart(result, inputs, timeline, "train"),
        cannot_show="Anything about the model in use.",
        next_step="Once the model is live, add its decisions as `data.production`.",
        title="Drift",
    )


def in_production(
    result: CheckResult,
    inputs: Inputs,
    timeline: Timeline,
    reference: str,
    settled: Collection[str | None],
    caveats: str,
) -> None:
    """`settled` holds the periods whose error rates could raise an alert."""
    has_periods = len(timeline.times) > 1
    blocks: list[Block] = [*_overview(result, inputs, timeline), *_drift_chart(result, inputs, timeline, reference)]
    if has_periods and (panels := tuple(_trend_panels(result, inputs, timeline))):
        caption = "Upright lines are intervals. A missing point is not yet known, or withheld."
        blocks.append(Chart(f"{capital(timeline.unit)} by {timeline.unit}", caption, panels))
    result.section(
        "Since release, have the people, the decisions or the model’s accuracy changed?",
        _answer(result, inputs, timeline, settled),
        (*blocks, *_group_table(result, in_annex=has_periods), *filter(None, [caveats])),
        cannot_show="Why anything moved, or whether drift did harm. Each input is looked at alone, and in a small "
        "period only a large change shows.",
        next_step="Trace each alert to its cause, in the data feed or in the world, before deciding whether to "
        "retrain.",
        title="The model in use",
    )


def caveats(options: MonitoringOptions, timeline: Timeline, arriving: list[str], evenness: float) -> Iterator[str]:
    if not timeline.names:
        yield "The rows have no dates, so they are one period, in which a bad spell could hide. Set `data.time`."
    if options.maturity_days:
        yield f"An outcome counts only once its decision is {count(options.maturity_days, 'day')} old."
    if arriving:
        yield (
            f"Outcomes for {series(map(spoken, arriving), most=3)} seem to be still arriving, and early ones are "
            "seldom typical, so their error rates raise no alert unasked. Set `checks.monitoring.maturity_days` to "
            "say when they are final."
        )
    if NEXT_TO_NONE <= evenness < NEARLY_ALL:
        yield "Outcomes are known more often after one decision than another, so error rates raise no alert unasked."


def _alerted(result: CheckResult, inputs: Inputs) -> list[Measurement]:
    """Family by family, in the order in which they were measured."""
    broken = {bound.measurement for bound in clearly_broken(result.alerts, inputs.min_people)}
    broken |= {
        each.measurement for each in result.limits if each.measurement.is_about(inputs.min_people) and excess(each) > 0
    }
    bounds = [*result.alerts, *result.limits]
    families = list(dict.fromkeys(family(each.measurement.key) for each in bounds))
    found = dict.fromkeys(each.measurement for each in bounds if each.measurement in broken)
    return sorted(found, key=lambda each: families.index(family(each.key)))


def _inputs(result: CheckResult, inputs: Inputs, timeline: Timeline, found: Sequence[Measurement]) -> str:
    compared = _known(result.find("drift"), inputs.min_people)
    among = count(len({each.key.feature for each in compared}), "input")
    moved = sorted((m for m in found if m.key.feature), key=lambda m: (m.key.metric != "drift", -(m.value or 0)))
    if names := series(dict.fromkeys(inputs.called(each.key.feature) for each in moved), most=_MOST_NAMED):
        periods = {each.key.period for each in moved} - {UNDATED}
        since = next((f", first {timeline.when(name)}" for name in timeline.names if name in periods), "")
        return f"Of {among}, {names} clearly shifted{since}."
    is_open = any(m.estimate.interval()[1] > drift_alert(inputs) for m in compared if m.key.period is None)
    doubt = ", but the people are too few to rule it out" * is_open
    return f"Of {among}, none clearly shifted far{doubt}." if compared else "No input could be compared."


def _answer(
    result: CheckResult, inputs: Inputs, timeline: Timeline, settled: Collection[str | None]
) -> Iterator[Sentence | str]:
    def what(each: Measurement) -> str:
        words = {"score_drift": "model’s output", "mix_drift": "mix of people", "observed_ratio": "calibration"}.get(
            each.key.metric
        )
        if each.group:
            return f"the differences by {each.key.attribute}"
        metric = METRICS[each.key.variant] if each.key.metric == "change_ratio" and each.key.variant else each.metric
        return f"the {words or in_sentence(metric.title)}"

    found, trends = _alerted(result, inputs), result.find("gap_widening")
    wider = {*clear(trends, max=0), *found}.intersection(trends)
    yield "Yes." if found or wider else "No large change was found."
    yield _inputs(result, inputs, timeline, found)
    if others := [m for m in found if not m.key.feature and m not in wider]:
        yield f"There was a clear change in {series(dict.fromkeys(map(what, others)), most=4)}."
    if clearest := max(filter(wider.__contains__, trends), key=lambda each: each.estimate.interval()[0], default=None):
        own, other = clearest.needs[0], clearest.needs[-1]
        yield sentence(f"The gap {_between(own, other)} is widening.", clearest, own, other)
    errors = (each for metric in _HEADLINES for each in result.find(metric, group=None))
    if not any(m.value is not None and m.key.period in settled and m.estimate.n >= inputs.min_people for m in errors):
        yield "The outcomes known so far cannot show whether accuracy has changed."


def _upper_end(measurement: Measurement) -> float:
    return measurement.estimate.interval()[1]


def _known(measurements: Iterable[Measurement], least: int) -> list[Measurement]:
    return [each for each in measurements if each.is_about(least)]


def _drift_chart(result: CheckResult, inputs: Inputs, timeline: Timeline, reference: str) -> Iterator[Chart]:
    rows: dict[str, list[Measurement]] = defaultdict(list)
    for each in (each for metric in DRIFT for each in result.find(metric)):
        feature, attribute = each.key.feature, each.key.attribute
        other = f"(mix by {attribute})" if attribute else f"({drifting(inputs, None, None)})"
        rows[inputs.spec.called(feature) if feature else other].append(each)

    def prominence(name: str) -> tuple[float, float]:
        known = _known(rows[name], inputs.min_people)
        return max(((m.estimate.interval()[0], m.value or 0) for m in known), default=(0, 0))

    names = sorted(rows, key=prominence, reverse=True)[: _MOST_ROWS if timeline.names else 6]
    rest = f" These are the {len(names)} of {len(rows):,} that moved most." * (len(names) < len(rows))
    caption = f"Drift is the size of a shift (PSI). By convention, under 0.1 is little and over 0.25 is a lot.{rest}"
    if names and timeline.names:
        lines = tuple(Series(name, tuple(m.point(str(m.key.period)) for m in rows[name][1:])) for name in names)
        yield Chart(f"Drift in each {timeline.unit}", caption, (Panel("heatmap", lines, value_label="Drift"),))
    elif names:
        line = Series("", tuple(rows[name][0].point(name) for name in names))
        panel = Panel("dots", (line,), value_label="Drift", guides=(Guide(SOME_DRIFT),))
        yield Chart(f"Drift from the {reference} data to the {timeline.dataset.name} data", caption, (panel,))


def _line(name: str, measurements: Sequence[Measurement], timeline: Timeline) -> Series:
    by_period = {measurement.key.period: measurement for measurement in measurements}
    periods = timeline.names[: len(timeline.times)]
    return Series(name, tuple(by_period[p].point(p) if p in by_period else Point(p) for p in periods))


def _trend_panels(result: CheckResult, inputs: Inputs, timeline: Timeline) -> Iterator[Panel]:
    def overall(*metrics: str) -> Iterator[Panel]:
        found = (result.find(metric, group=None, label=None) for metric in metrics)
        if measurements := next((each for each in found if _known(each, inputs.min_people)), None):
            metric = measurements[0].metric
            yield Panel("lines", (_line("Everyone", measurements, timeline),), metric.title, metric.unit)

    yield from overall("selection_rate", "mean_prediction", "positive_rate")
    ratios = result.find("impact_ratio")
    if by_period := _known([measurement for measurement in ratios if measurement.key.period], inputs.min_people):
        alerts = [each for each in result.alerts if each.measurement.key.metric == "gap_widening"]
        wider = [each.measurement for each in alerts if each.measurement.estimate.interval()[0] > (each.max or 0)]
        attribute = (wider or [min(by_period, key=_upper_end)])[0].key.attribute
        own = [measurement for measurement in ratios if measurement.key.attribute == attribute]
        wholes = sorted((r for r in own if not r.key.period), key=_upper_end)
        groups = [str(measurement.key.group) for measurement in _known(wholes, inputs.min_people)[:_MOST_LINES]]
        lines = tuple(_line(group, [r for r in own if r.key.group == group], timeline) for group in groups)
        yield Panel(
            "lines", lines, f"Impact ratio by {attribute}", "ratio", guides=(Guide(FOUR_FIFTHS, "Four-fifths"),)
        )
    yield from overall(*_HEADLINES)


def _group_table(result: CheckResult, *, in_annex: bool) -> Iterator[Table]:
    wholes = [r for r in result.measurements if r.group and not (r.key.period or r.key.label or r.key.variant)]
    wholes = [r for r in wholes if not r.is_screened]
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


def _worst(periods: Sequence[Measurement], usual: Measurement) -> Measurement | None:
    def badness(measurement: Measurement) -> float:
        change = (measurement.value or 0) - (usual.value or 0)
        return {"selection_rate": abs(change), "rmse": change}.get(measurement.key.metric, -change)

    return max(periods, key=badness, default=None)


def _lowest_ratio(result: CheckResult, least: int) -> list[Measurement]:
    """The impact ratios of the group that is most surely behind: over the whole table, then in each period."""
    ratios = result.find("impact_ratio")
    wholes = _known((each for each in ratios if each.estimate.bounds and not each.key.period), least)
    lowest = min(wholes, key=_upper_end, default=None)
    return [m for m in ratios if lowest and replace(m.key, period=None) == lowest.key]


def _overview(result: CheckResult, inputs: Inputs, timeline: Timeline) -> Iterator[Table]:
    least, dated, rows = inputs.min_people, timeline.names[: len(timeline.times)], []
    metrics = ("selection_rate", "impact_ratio", *_HEADLINES, "label_coverage")
    found = {metric: result.find(metric, group=None, label=None) for metric in metrics}
    found["impact_ratio"] = _lowest_ratio(result, least)
    for metric, measurements in found.items():
        if not measurements or measurements[0].value is None:
            continue
        whole, tested = measurements[0], result.find(f"{metric}_at_release", group=None, label=None)
        cells: list[Any] = [tested[0].cell if tested else "–", whole.cell]
        if len(dated) > 1:
            periods = _known((each for each in measurements[1:] if each.key.period != UNDATED), least)
            worst = _worst(periods, (tested or measurements)[0])
            cells += [worst.cell, spoken(str(worst.key.period))] if worst and metric != "label_coverage" else ["–", "–"]
        rows.append((whole.metric.title + (f" for {whole.group.who}" if whole.group else ""), *cells))
    ends = " to ".join(map(spoken, dict.fromkeys((*dated[:1], *dated[-1:]))))
    note = f"The production data hold {count(timeline.dataset.rows, 'decision')}"
    note += f" in {count(len(dated), timeline.unit)}, {ends}." if dated else "."
    if len(dated) > 1 and result.find("selection_rate", group=None, label=None):
        note += " The worst selection rate is the one furthest from that at release."
    if rows:
        columns = ("", "At release", "In use", f"Worst {timeline.unit}", "When")[: len(rows[0])]
        yield Table("At release and in use", columns, tuple(rows), note)
