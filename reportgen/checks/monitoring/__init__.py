"""Since release, have the people, the decisions or the model's accuracy changed, and is anyone watching?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low
from typing import TYPE_CHECKING

from reportgen.checks import outcomes
from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.checks.monitoring import alerts, answer, labels, section, tallies
from reportgen.checks.monitoring.drift import EDGE_ROWS, Drift
from reportgen.checks.monitoring.figures import Figures
from reportgen.checks.monitoring.metrics import COMPARES, METRICS
from reportgen.checks.monitoring.options import MonitoringOptions
from reportgen.checks.monitoring.periods import Timeline, divide, spoken, undivided
from reportgen.checks.monitoring.plan import declared, judge_plan
from reportgen.checks.monitoring.proposal import USUAL_PERIOD_ROWS, proposed
from reportgen.checks.monitoring.trends import measure_widening
from reportgen.errors import InputError, Problem
from reportgen.wording import count, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.tally import Tally


def run(inputs: Inputs, options: MonitoringOptions) -> Sheet:
    if not (inputs.production or inputs.train or options.plan or inputs.spec.model):
        raise NotAssessed("There is nothing to compare the test data with. Add `data.production`.")
    sheet, standards = Sheet("monitoring", METRICS, method=_METHOD), alerts.Standards.of(inputs)
    release = _at_release(inputs, options, standards)
    unit: str = options.period if isinstance(options.period, str) else "month"
    if inputs.production:
        timeline = divide(inputs.production, inputs.spec.data.time, options)
        _in_production(sheet, inputs, options, timeline, standards, release)
        unit = timeline.unit
    else:
        _before_release(sheet, inputs, options)
    if options.plan:
        sheet.sections.append(declared(sheet, inputs, options.plan, unit))
    else:
        sheet.sections.append(proposed(sheet, inputs, release.sheet.readings, _period_rows(sheet, options)))
    if inputs.production or inputs.train:
        return sheet
    return replace(sheet, sections=[replace(sheet.sections[0], id="monitoring")], method="")


def _at_release(inputs: Inputs, options: MonitoringOptions, standards: alerts.Standards) -> Figures:
    """The test table's figures, to compare with. Other checks publish them, so they stay on a sheet apart."""
    narrowed = [
        *((m, each) for m, limits in options.limits.items() for each in limits),
        *((i.metric, i) for i in options.plan),
    ]
    by_group = {metric for metric, limit in narrowed if limit.attribute or limit.group or metric in COMPARES}
    figures = Figures(
        Sheet("monitoring", METRICS),
        inputs,
        Timeline(inputs.test),
        standards.fairness.benchmarking,
        {*options.asked_for, *standards.overall},
        by_group | standards.group_metrics,
        inputs.labels_are_selective,
    )
    scored = inputs.tally(inputs.test)
    figures.measure(
        scored if figures.needs_scores else tallies.by_period(inputs, undivided(inputs.test).dataset, scores=False),
        scored,
    )
    return figures


def _period_rows(sheet: Sheet, options: MonitoringOptions) -> int:
    sizes = [r.estimate.n for r in sheet.readings if r.key.metric == "people" and r.key.period and not r.group]
    if isinstance(options.period, int):
        return options.period
    return round(float(f"{median_low(sizes):.2g}")) if sizes else USUAL_PERIOD_ROWS


def _before_release(sheet: Sheet, inputs: Inputs, options: MonitoringOptions) -> None:
    message = "Nothing was measured on the model in use. Add `data.production`."
    sheet.cannot_assess("production", message, holds_release=False)
    if inputs.train:
        drift = Drift(sheet, inputs, undivided(inputs.test), inputs.train, options.asked_for)
        drift.of_inputs()
        drift.of_groups(tallies.by_period(inputs, drift.timeline.dataset, scores=False))
        sheet.sections.append(section.before_release(drift, answer.before_release(drift)))


def _in_production(
    sheet: Sheet,
    inputs: Inputs,
    options: MonitoringOptions,
    timeline: Timeline,
    standards: alerts.Standards,
    release: Figures,
) -> None:
    reference = inputs.datasets.get(options.reference)
    if reference is None:
        message = "There is no training table to compare with. Add `data.train`, or remove this key."
        raise InputError(Problem(message, ("checks", "monitoring", "reference")))
    people = tallies.by_period(inputs, timeline.dataset, scores=release.needs_scores)
    drift = Drift(sheet, inputs, timeline, reference, options.asked_for)
    drift.of_inputs()
    drift.of_output(people)
    drift.of_groups(people)

    evenness = 1.0 if inputs.task.kind == "multiclass" else labels.evenness(people, people.decision)
    is_selective = inputs.labels_are_selective or evenness < labels.NEXT_TO_NONE
    figures = replace(release, sheet=sheet, timeline=timeline, is_selective=is_selective)
    has_scores = release.needs_scores or people.label is None
    figures.measure(
        people,
        people if has_scores else tallies.by_period(inputs, tallies.ungrouped(inputs, timeline.dataset), scores=True),
    )

    arriving = [] if options.maturity_days is not None else labels.still_arriving(people, timeline)
    settled = set[str | None](timeline.names) - set(arriving) | (set() if arriving else {None})
    settled = settled if evenness >= labels.NEARLY_ALL else set()
    alerts.screen(sheet, standards, release.sheet.readings, settled)
    judged = [COMPARES.get(metric) for metric in (standards.definition.metrics if standards.definition else ())]
    rates = {
        rate: [name for name in timeline.names if name in settled] for rate in judged if rate in outcomes.RATE_METRICS
    }
    measure_widening(
        sheet, timeline, figures.references, {"selection_rate": timeline.names, **rates}, inputs.min_people
    )

    for tested in (
        r for r in release.sheet.readings if r.key.metric in alerts.SERIOUS and not (r.group or r.key.label)
    ):
        sheet.add(f"{tested.key.metric}_at_release", tested.estimate, aside=True)
    caveats = list(_caveats(options, timeline, arriving, evenness))
    _note_gaps(sheet, inputs, people, is_selective)
    alerts.drop_echoes(sheet, inputs.min_people)
    sheet.sections.append(section.in_production(drift, answer.in_production(drift, settled), caveats))
    judge_plan(sheet, options.plan, inputs.min_people)


def _caveats(options: MonitoringOptions, timeline: Timeline, arriving: list[str], evenness: float) -> Iterator[str]:
    if not timeline.names:
        yield "The rows have no dates, so they are one period, in which a bad spell could hide. Set `data.time`."
    if options.maturity_days:
        yield f"An outcome counts only once its decision is {count(options.maturity_days, 'day')} old."
    if arriving:
        yield (
            f"Outcomes for {series(map(spoken, arriving), most=3)} seem to be still arriving, and early ones are "
            "seldom typical, so "
            "their error rates raise no alert unasked. Set `checks.monitoring.maturity_days` to say when "
            "they are final."
        )
    if labels.NEXT_TO_NONE <= evenness < labels.NEARLY_ALL:
        yield "Outcomes are known more often after one decision than another, so error rates raise no alert unasked."


def _note_gaps(sheet: Sheet, inputs: Inputs, people: Tally, is_selective: bool) -> None:
    missing = {}
    if people.decision is None and people.score is None:
        missing["decisions"] = "The production table has no model output, so only its inputs were watched."
    if absent := [quoted(attribute.name) for attribute in inputs.attributes if attribute.name not in people.groups]:
        missing["groups"] = (
            f"The production table lacks {series(absent)}, so those groups were not watched. Add `data.join`."
        )
    if is_selective and people.label is not None:
        missing["error_rates"] = f"Accuracy in use cannot be measured: {outcomes.SELECTIVE}."
    for metric, message in missing.items():
        sheet.cannot_assess(metric, message, holds_release=False, dataset="production")


_METHOD = (
    "A shift is measured by the population stability index (PSI). Numbers are cut into about ten bands on at most "
    f"{EDGE_ROWS:,} sampled reference rows, rare categories share a band, and blanks have their own; every row is then "
    "counted. The interval of the PSI allows for the noise in both tables. An alert needs a change that is both large "
    "and beyond doubt, with intervals widened for the periods, inputs and groups watched, so a large table raises none "
    "for a trivial change. A gap’s widening is read from a weighted straight line through its periods."
)

CHECK = Check("monitoring", "Monitoring", MonitoringOptions, METRICS, run)
