"""Compare production with the release, period by period. With no production table, compare test with train."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from statistics import median_low

import narwhals as nw

from reportgen.analysis.divisions import in_bands
from reportgen.analysis.failures import failures, failures_at_release, record_failures
from reportgen.analysis.gaps import GapRecorder
from reportgen.analysis.screened import figures_for
from reportgen.analysis.screening import Gap, Screener
from reportgen.analysis.standards import Standards
from reportgen.checks.monitoring import WATCHABLE, MonitoringOptions, plan_report, report
from reportgen.checks.monitoring.drift import Drift
from reportgen.checks.monitoring.figures import PeriodFigures, measure_widening
from reportgen.checks.monitoring.plan import USUAL_PERIOD_ROWS, judge_plan, propose
from reportgen.checks.monitoring.release import (
    NEED_NO_OUTCOME,
    ReleaseComparison,
    SettledOutcomes,
    drop_echoes,
)
from reportgen.checks.monitoring.segments import left_behind
from reportgen.core.check import Check
from reportgen.core.metrics import COMPARES, RATE_METRICS
from reportgen.core.result import CheckResult
from reportgen.data import Inputs, Timeline, periods
from reportgen.data.groups import Cells
from reportgen.data.strata import few_valued, sampled_production
from reportgen.errors import InputError, NotAssessed
from reportgen.stats.estimates import exact
from reportgen.text.deferrals import denies, puts_off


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
            drift = Drift(result, inputs, periods.undivided(inputs.test), inputs.train, options)
            drift.of_inputs()
            drift.of_groups(periods.by_period(inputs, drift.timeline.dataset, scores=False))
            report.before_release(result, inputs, drift.timeline)
    if options.plan:
        result.add("plan_items", exact(len(options.plan), len(options.plan)), dataset=None)
        for item in (each for each in options.plan if any(puts_off(t) or denies(t) for t in (each.owner, each.action))):
            result.cannot_assess("plan_items", plan_report.unowned(item), variant=item.metric)
        plan_report.declared_plan(result, inputs, options.plan, timeline.unit if inputs.production else unit)
    else:
        rows = _period_rows(result, options)
        plan_report.proposed_plan(result, rows, *propose(result, inputs, release.result.measurements, rows))


def _at_release(check: Check, inputs: Inputs, options: MonitoringOptions, standards: Standards) -> PeriodFigures:
    """The test table's figures, to compare with. Other checks publish them, so they stay in a result apart."""
    limits = [*((m, each) for m, own in options.limits.items() for each in own), *((i.metric, i) for i in options.plan)]
    by_group = {metric for metric, limit in limits if limit.attribute or limit.group or metric in COMPARES}
    asked = (
        {*options.asked_for, *standards.overall} & WATCHABLE.keys(),
        (by_group | standards.group_metrics) & WATCHABLE.keys(),
    )
    figures = PeriodFigures(CheckResult(check), inputs, Timeline(inputs.test), *asked, inputs.labels_are_selective)
    figures.measure(inputs.cells(inputs.test))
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
    needs_scores = inputs.task.kind == "regression" or timeline.dataset.has(inputs.spec.data.target)
    people, least = periods.by_period(inputs, timeline.dataset, scores=needs_scores), inputs.min_people
    drift = Drift(result, inputs, timeline, reference, options)
    drift.of_inputs()
    drift.of_output(people)
    drift.of_groups(people)

    coverage = 1.0 if inputs.task.kind == "multiclass" else periods.evenness(people, people.decision)
    is_selective = inputs.labels_are_selective or coverage < periods.NEXT_TO_NONE
    figures = replace(release, result=result, timeline=timeline, is_selective=is_selective)
    figures.measure(people)

    arriving = [] if options.maturity_days is not None else periods.still_arriving(people, timeline)
    final = set[str | None](timeline.names) - set(arriving) | (set() if arriving else {None})
    trust = SettledOutcomes(final, coverage >= periods.NEARLY_ALL and not is_selective)
    settled = final if trust.is_even else set()
    comparison = ReleaseComparison(result, inputs, timeline, release.result.measurements)
    comparison.hold_to(standards, trust)
    judged = [COMPARES.get(metric) for metric in (standards.definition.metrics if standards.definition else ())]
    rates = {name: [each for each in timeline.names if each in settled] for name in judged if name in RATE_METRICS}
    measure_widening(result, timeline, figures.references, {"selection_rate": timeline.names, **rates}, least)
    unmeasured = judge_plan(result, options.plan, least)
    gaps = _gaps(result, inputs, options, timeline, people, trust)
    gaps += _in_early_outcomes(comparison, options, people, {gap.subject for gap in gaps})
    GapRecorder(result, inputs, "production", timeline.when).record(gaps, options.limits)
    drop_echoes(result, least)

    omit = partial(result.cannot_assess, dataset="production")
    _unheard(result)
    for metric, message in report.unwatched(inputs, options, people, is_selective):
        omit(metric, message, holds_release=False)
    for item in unmeasured:
        omit(item.metric, plan_report.unmeasured(item), holds_release=True, **item.selectors)
    caveats = " ".join(report.caveats(options, timeline, arriving, coverage))
    report.in_production(result, inputs, timeline, reference.name, settled, caveats)


def _gaps(
    result: CheckResult,
    inputs: Inputs,
    options: MonitoringOptions,
    timeline: Timeline,
    people: Cells,
    trust: SettledOutcomes,
) -> list[Gap]:
    """Groups against each other, as at release. Outcomes that are still arriving do so for all groups alike."""

    def cells_by(by: Mapping[str, nw.Expr], scores: bool) -> Cells:
        return periods.by_period(inputs, timeline.dataset, by, scores=scores) if by else people

    production = inputs.datasets["production"]
    figures = figures_for(inputs, people, inputs.voice("production"), is_selective=not trust.is_even)
    columns, sample = few_valued(inputs, production), inputs.shared(sampled_production)
    if trust.is_even and None in trust.final and not options.maturity_days:
        known = {each.segment.name for each in inputs.shared(failures_at_release)}
        record_failures(
            result, inputs, [each for each in failures(inputs, sample) if each.segment.name not in known], "production"
        )
    # A longer period could hide a bad month.
    dated = [str(inputs.spec.data.time)] if timeline.unit in ("day", "week", "month") else []
    left_behind(result, inputs, sample, dated)
    more = list(in_bands(inputs, production, sample, [*columns, *dated]))
    gaps = Screener(inputs, production, columns, cells_by, figures, timeline.names, options.limits, more).gaps()
    return [gap for gap in gaps if gap.scope.period is None or trust.covers(gap.figure.metric, gap.scope.period)]


def _in_early_outcomes(
    release: ReleaseComparison, options: MonitoringOptions, mature: Cells, known: Collection[object]
) -> list[Gap]:
    """Outcomes that are not yet final are not typical, but should show no collapse and no gap between groups."""
    inputs, production = release.inputs, release.inputs.datasets["production"]
    people = inputs.cells(production) if options.maturity_days else mature
    if (early := people.labelled.weights.rows - mature.labelled.weights.rows) <= 0:
        return []
    is_selective = inputs.labels_are_selective or periods.evenness(people, people.decision) < periods.NEARLY_ALL
    if not is_selective:
        release.hold_early_outcomes(people, early)
    figures = figures_for(inputs, people, inputs.voice("production"), is_selective=is_selective)
    figures = [each for each in figures if not each.metric.startswith(NEED_NO_OUTCOME)]
    gaps = Screener(inputs, production, {}, lambda by, scores: people, figures, limits=options.limits).gaps()
    return [replace(gap, division=replace(gap.division, is_secret=True)) for gap in gaps if gap.subject not in known]


def _unheard(result: CheckResult) -> None:
    """Nothing can be said of the errors about a group whose outcomes are hardly ever known."""
    for everyone in result.find("label_coverage", period=None, group=None):
        for own in (each for each in result.find("label_coverage", period=None) if each.group):
            result.alert(own, report.UNHEARD, min=periods.NEXT_TO_NONE * (everyone.value or 0))
