"""Compare production with the release, period by period. With no production table, compare test with train."""

from dataclasses import replace
from functools import partial
from statistics import median_low

from reportgen.checks.monitoring import report
from reportgen.checks.monitoring.alerts import Standards, drop_echoes, raise_alerts
from reportgen.checks.monitoring.drift import Drift
from reportgen.checks.monitoring.figures import PeriodFigures, measure_widening
from reportgen.checks.monitoring.options import COMPARES, MonitoringOptions
from reportgen.checks.monitoring.plan import SERIOUS, USUAL_PERIOD_ROWS, judge_plan, propose
from reportgen.core.check import Check
from reportgen.core.metrics import RATE_METRICS
from reportgen.core.result import CheckResult
from reportgen.data.inputs import Inputs
from reportgen.data.periods import (
    NEARLY_ALL,
    NEXT_TO_NONE,
    Timeline,
    by_period,
    divide,
    evenness,
    still_arriving,
    undivided,
    ungrouped,
)
from reportgen.errors import InputError, NotAssessed, Problem
from reportgen.stats.estimates import exact


def run(result: CheckResult, inputs: Inputs, options: MonitoringOptions) -> None:
    if not (inputs.production or inputs.train or options.plan or inputs.spec.model):
        raise NotAssessed(report.NOTHING_TO_COMPARE)
    standards, unit = Standards.of(inputs), options.period if isinstance(options.period, str) else "month"
    release = _at_release(result.check, inputs, options, standards)
    result.method = report.METHOD if inputs.production or inputs.train else ""
    if inputs.production:
        timeline = divide(inputs.production, inputs.spec.data.time, options)
        _in_production(result, inputs, options, timeline, standards, release)
    else:
        result.cannot_assess("production", report.NOT_IN_USE, holds_release=False)
        if inputs.train:
            drift = Drift(result, inputs, undivided(inputs.test), inputs.train, options.asked_for)
            drift.of_inputs()
            drift.of_groups(by_period(inputs, drift.timeline.dataset, scores=False))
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
    figures.measure(
        scored if figures.needs_scores else by_period(inputs, undivided(inputs.test).dataset, scores=False), scored
    )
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
        raise InputError(Problem(message, ("checks", "monitoring", "reference")))
    people, least = by_period(inputs, timeline.dataset, scores=release.needs_scores), inputs.min_people
    drift = Drift(result, inputs, timeline, reference, options.asked_for)
    drift.of_inputs()
    drift.of_output(people)
    drift.of_groups(people)

    coverage = 1.0 if inputs.task.kind == "multiclass" else evenness(people, people.decision)
    is_selective = inputs.labels_are_selective or coverage < NEXT_TO_NONE
    figures = replace(release, result=result, timeline=timeline, is_selective=is_selective)
    has_scores = release.needs_scores or people.label is None
    figures.measure(
        people, people if has_scores else by_period(inputs, ungrouped(inputs, timeline.dataset), scores=True)
    )

    arriving = [] if options.maturity_days is not None else still_arriving(people, timeline)
    settled = set[str | None](timeline.names) - set(arriving) | (set() if arriving else {None})
    settled = settled if coverage >= NEARLY_ALL else set()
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
