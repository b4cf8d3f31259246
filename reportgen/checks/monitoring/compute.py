"""Compare production with the release, period by period. With no production table, compare test with train."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low
from typing import Self

from reportgen.checks.monitoring import COMPARES, WATCHABLE, MonitoringOptions, report
from reportgen.checks.monitoring.drift import Drift
from reportgen.checks.monitoring.figures import PeriodFigures, measure_widening
from reportgen.checks.monitoring.plan import SERIOUS, USUAL_PERIOD_ROWS, judge_plan, propose, serious_move
from reportgen.core.check import Check
from reportgen.core.fairness import DEFAULT_LIMITS, Definition, definitions_for, standard_of
from reportgen.core.limits import clearly_broken, excess, picks, resolve
from reportgen.core.metrics import RATE_METRICS
from reportgen.core.result import Alert, Bound, CheckResult, Measurement
from reportgen.data import Inputs, Timeline, periods
from reportgen.errors import InputError, NotAssessed
from reportgen.results import Key
from reportgen.spec import Limit
from reportgen.stats.estimates import exact

WORSE_THAN_KNOWN = 0.05
NEED_NO_OUTCOME = ("selection_rate", "positive_rate", "mean_prediction", "impact_ratio")


def run(result: CheckResult, inputs: Inputs, options: MonitoringOptions) -> None:
    if not (inputs.production or inputs.train or options.plan or inputs.spec.model):
        raise NotAssessed(report.NOTHING_TO_COMPARE)
    standards, unit = Standards.of(inputs), options.period if isinstance(options.period, str) else "month"
    release = _at_release(result.check, inputs, options, standards)
    result.method = report.METHOD if inputs.production or inputs.train else ""
    if inputs.production:
        timeline = periods.divide(inputs.production, inputs.spec.data.time, options)
        _in_production(result, inputs, options, timeline, standards, release)
    else:
        result.cannot_assess("production", report.NOT_IN_USE, holds_release=False)
        if inputs.train:
            drift = Drift(result, inputs, periods.undivided(inputs.test), inputs.train, options.asked_for)
            drift.of_inputs()
            drift.of_groups(periods.by_period(inputs, drift.timeline.dataset, scores=False))
            report.before_release(result, inputs, drift.timeline)
    if options.plan:
        result.add("plan_items", exact(len(options.plan), len(options.plan)), dataset=None)
        report.declared_plan(result, inputs, options.plan, timeline.unit if inputs.production else unit)
    else:
        rows = _period_rows(result, options)
        report.proposed_plan(result, rows, *propose(result, inputs, release.result.measurements, rows))


def _at_release(check: Check, inputs: Inputs, options: MonitoringOptions, standards: Standards) -> PeriodFigures:
    """The test table's figures, to compare with. Other checks publish them, so they stay in a result apart."""
    limits = [*((m, each) for m, own in options.limits.items() for each in own), *((i.metric, i) for i in options.plan)]
    by_group = {metric for metric, limit in limits if limit.attribute or limit.group or metric in COMPARES}
    asked = {*options.asked_for, *standards.overall}, by_group | standards.group_metrics
    figures = PeriodFigures(CheckResult(check), inputs, Timeline(inputs.test), *asked, inputs.labels_are_selective)
    scored = inputs.cells(inputs.test)
    whole = periods.undivided(inputs.test).dataset
    figures.measure(scored if figures.needs_scores else periods.by_period(inputs, whole, scores=False), scored)
    return figures


def _period_rows(result: CheckResult, options: MonitoringOptions) -> int:
    sizes = [m.estimate.n for m in result.measurements if m.key.metric == "people" and m.key.period and not m.group]
    if isinstance(options.period, int):
        return options.period
    return round(float(f"{median_low(sizes):.2g}")) if sizes else USUAL_PERIOD_ROWS


def _in_production(
    result: CheckResult,
    inputs: Inputs,
    options: MonitoringOptions,
    timeline: Timeline,
    standards: Standards,
    release: PeriodFigures,
) -> None:
    if (reference := inputs.datasets.get(options.reference)) is None:
        message = "There is no training table to compare with. Add `data.train`, or remove this key."
        raise InputError(message, key=("checks", "monitoring", "reference"))
    people, least = periods.by_period(inputs, timeline.dataset, scores=release.needs_scores), inputs.min_people
    drift = Drift(result, inputs, timeline, reference, options.asked_for)
    drift.of_inputs()
    drift.of_output(people)
    drift.of_groups(people)

    coverage = 1.0 if inputs.task.kind == "multiclass" else periods.evenness(people, people.decision)
    is_selective = inputs.labels_are_selective or coverage < periods.NEXT_TO_NONE
    figures = replace(release, result=result, timeline=timeline, is_selective=is_selective)
    has_scores = release.needs_scores or people.label is None
    figures.measure(
        people,
        people if has_scores else periods.by_period(inputs, periods.ungrouped(inputs, timeline.dataset), scores=True),
    )

    arriving = [] if options.maturity_days is not None else periods.still_arriving(people, timeline)
    settled = set[str | None](timeline.names) - set(arriving) | (set() if arriving else {None})
    settled = settled if coverage >= periods.NEARLY_ALL else set()
    raise_alerts(result, standards, release.result.measurements, settled)
    judged = [COMPARES.get(metric) for metric in (standards.definition.metrics if standards.definition else ())]
    rates = {name: [each for each in timeline.names if each in settled] for name in judged if name in RATE_METRICS}
    measure_widening(result, timeline, figures.references, {"selection_rate": timeline.names, **rates}, least)
    for tested in (m for m in release.result.measurements if m.key.metric in SERIOUS and not (m.group or m.key.label)):
        result.add(f"{tested.key.metric}_at_release", tested.estimate, aside=True)

    omit = partial(result.cannot_assess, dataset="production")
    for metric, message in report.unwatched(inputs, people, is_selective):
        omit(metric, message, holds_release=False)
    drop_echoes(result, least)
    caveats = " ".join(report.caveats(options, timeline, arriving, coverage))
    report.in_production(result, inputs, timeline, reference.name, settled, caveats)
    for item in judge_plan(result, options.plan, least):
        omit(item.metric, report.unmeasured(item), holds_release=True, **item.selectors)


@dataclass(frozen=True)
class Standards:
    """What the release itself was held to."""

    definition: Definition | None
    overall: Mapping[str, Sequence[Limit]]
    by_group: Mapping[str, Sequence[Limit]]

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        fairness = standard_of(inputs.spec)
        overall, by_group = (
            {metric: limits for metric, limits in options.limits.items() if metric in WATCHABLE} if options else {}
            for options in (inputs.spec.checks.get("performance"), fairness)
        )
        return cls(definitions_for(inputs.task).get(fairness.definition or ""), overall, by_group)

    @property
    def group_metrics(self) -> set[str]:
        return {"impact_ratio", *self.by_group, *(self.definition.metrics if self.definition else ())}

    def bound(self, measurement: Measurement) -> Bound | None:
        key, default = _release_key(measurement.key), Bound(measurement)
        is_defined = key.metric == "impact_ratio" or (self.definition and self.definition.covers(key.metric, key.label))
        if measurement.group and is_defined:
            default = Bound(measurement, *DEFAULT_LIMITS[key.metric])
        limits = (self.by_group if measurement.group else self.overall).get(key.metric, ())
        bound = resolve(default, [limit for limit in limits if picks(limit, key)])
        return None if (bound.min, bound.max) == (None, None) else bound


def _release_key(key: Key) -> Key:
    return replace(key, dataset="test", period=None)


def _against_limit(bound: Bound, released: Measurement | None) -> Alert:
    """A limit that was already broken at release is reported there. Here it counts once it is clearly worse."""
    measurement, low, high = bound.measurement, bound.min, bound.max
    advice = report.beyond_threshold(bound)
    if released and released.value is not None:
        lowest, highest = released.estimate.interval()
        step = WORSE_THAN_KNOWN * (abs(released.value) if measurement.metric.unit in ("amount", "count") else 1)
        if low is not None and released.value < low:
            low = lowest - step
        if high is not None and released.value > high:
            high = highest + step
    return Alert(measurement, low, high, advice)


def raise_alerts(
    result: CheckResult, standards: Standards, release: Sequence[Measurement], settled: Collection[str | None]
) -> None:
    """`settled` holds the periods whose known outcomes can stand for everyone's, and None if the whole table's can."""
    at_release = {measurement.key: measurement for measurement in release}
    for measurement in (m for m in result.measurements if m.value is not None and m.key.feature is None):
        key = measurement.key
        if not key.metric.startswith(NEED_NO_OUTCOME) and key.period not in settled:
            continue
        released = at_release.get(_release_key(key))
        alerts = [_against_limit(bound, released)] if (bound := standards.bound(measurement)) else []
        is_headline = key.metric in SERIOUS and not measurement.group
        if is_headline and released and released.value is not None:
            advice = report.DIFFERENT if key.metric == "selection_rate" else report.WORSE
            alerts.append(Alert(measurement, *serious_move(released, *released.estimate.interval()), advice))
        if alerts:
            result.alerts.append(max(alerts, key=excess))


def drop_echoes(result: CheckResult, least: int) -> None:
    """The whole table is watched for a lasting change that no period is large enough to prove, and for no other."""
    keys = (bound.measurement.key for bound in clearly_broken(result.alerts, least))
    shown = {replace(key, period=None) for key in keys if key.period}
    result.alerts[:] = [each for each in result.alerts if each.measurement.key not in shown]
