"""Decisions and errors, for everyone and by group, over a whole table and in each period, and gaps that widen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

import numpy as np

from reportgen.analysis import outcomes
from reportgen.analysis.groups import (
    Benchmarking,
    adverse_ratios,
    against_reference,
    impact_ratios,
    reference_group,
    variances_of,
)
from reportgen.analysis.outcomes import Figures
from reportgen.checks.monitoring import report
from reportgen.checks.monitoring.statistics import FEWEST_PERIODS, widening
from reportgen.core.metrics import COMPARES
from reportgen.core.phrases import compared, gist_of, wording
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Attribute, Cells, Group, Inputs, Timeline
from reportgen.data.periods import PERIOD
from reportgen.stats.estimates import Estimate, exact, rate, undefined
from reportgen.stats.weights import Floats

MOST_GROUP_PERIODS = 1_200
_BY_GROUP = (
    "people",
    "selection_rate",
    "mean_prediction",
    "label_coverage",
    "accuracy",
    "rmse",
    "roc_auc",
    "observed_ratio",
)
_BY_GROUP_IF_BINARY = ("positive_rate", "tpr", "fpr", "precision")
_FOR_EVERYONE = (
    "positive_rate",
    "recall",
    "precision",
    "base_rate",
    "mean_outcome",
    "mae",
    "bias",
    "calibration_error",
)

WIDER = 0.02
_FEWEST_PEOPLE = 20


@dataclass
class PeriodFigures:
    result: CheckResult
    inputs: Inputs
    timeline: Timeline
    asked_for: set[str]
    """Metrics beyond the usual ones, for everyone."""
    asked_by_group: set[str]
    is_selective: bool
    references: dict[str, str] = field(default_factory=dict)
    """Each attribute's reference group. Give those of the release, to keep them."""

    def measure(self, people: Cells) -> None:
        usual = {*_BY_GROUP, *(_BY_GROUP_IF_BINARY if self.inputs.task.kind == "binary" else ())}
        by_group = usual | {COMPARES.get(name, name) for name in self.asked_by_group}
        overall = {*usual, *by_group, *_FOR_EVERYONE, *self.asked_for}
        periods = list(self._periods(people))
        for period, part in periods:
            self._measure(part, overall, period, None)
        for attribute in self.inputs.attributes_in(people):
            groups = [group for group, _ in people.split(attribute)]
            reference = self._reference(attribute, groups)
            is_too_large = len(groups) * len(self.timeline.names) > MOST_GROUP_PERIODS
            if is_too_large:
                omit = partial(
                    self.result.cannot_assess, dataset="production", attribute=attribute.name, holds_release=False
                )
                omit("periods", report.TOO_MANY_GROUPS.format(attribute.name, len(groups)))
            for period, part in periods[:1] if is_too_large else periods:
                found = (self._measure(own, by_group, period, g) for g, own in part.split(attribute))
                self._compare([measurement for measurements in found for measurement in measurements], reference)

    def _reference(self, attribute: Attribute, groups: Sequence[Group]) -> str | None:
        is_present = any(group.name == self.references.get(attribute.name) for group in groups)
        if not is_present and (chosen := reference_group(groups, attribute)):
            self.references[attribute.name] = chosen.name
        return self.references.get(attribute.name)

    def _periods(self, people: Cells) -> Iterator[tuple[str | None, Cells]]:
        yield None, people
        for code, name in enumerate(self.timeline.names):
            if len(cells := np.flatnonzero(people.groups[PERIOD] == code)):
                yield name, people[cells]

    def _measure(self, people: Cells, wanted: set[str], period: str | None, group: Group | None) -> list[Measurement]:
        self.result.count(people, self.inputs.task, dataset=self.timeline.dataset.name, period=period, group=group)
        return self._add((each for each in self._candidates(people, wanted) if each[0] in wanted), period, group)

    def _candidates(self, people: Cells, wanted: set[str]) -> Figures:
        inputs, task = self.inputs, self.inputs.task
        yield "people", None, exact(people.weights.people, people.weights.people)
        yield from outcomes.decision_figures(people, task, task.cut)
        if people.label is None:
            return
        yield "label_coverage", None, rate(~np.isnan(people.label), people.weights)
        yield from outcomes.outcome_figures(known := people.labelled, task)
        errors = list(outcomes.error_figures(known, inputs, task.cut))
        for label, order in outcomes.rankings(known, task):
            # The first is the AUC. The second takes longer, and groups seldom need it.
            errors += islice(outcomes.ranking_figures(label, order, inputs), 1 + ("calibration_error" in wanted))
        errors += [("recall", label, estimate) for metric, label, estimate in errors if metric == "tpr"]
        yield from self._if_known(errors, people)
        yield from outcomes.calibration_figures(known, inputs) if len(known) else ()

    def _if_known(self, errors: Iterable[tuple[str, str | None, Estimate]], people: Cells) -> Figures:
        is_unknown = people.label is None or np.isnan(people.label).all()
        for metric, label, estimate in errors:
            if is_unknown:
                estimate = undefined(report.NO_OUTCOME_YET)
            yield metric, label, undefined(outcomes.SELECTIVE) if self.is_selective else estimate

    def _add(self, figures: Figures, period: str | None, group: Group | None) -> list[Measurement]:
        return [
            self.result.add(
                metric,
                estimate,
                dataset=self.timeline.dataset.name,
                period=period,
                group=group,
                label=label,
                says=report.figure_was(self.inputs, metric, label, group, self.timeline.when(period)),
                # A limit on accuracy means everyone's. Each group's in each period is too uncertain to judge unasked.
                aside=group is not None and metric not in self.asked_by_group,
            )
            for metric, label, estimate in figures
        ]

    def _compare(self, measurements: list[Measurement], reference: str | None) -> None:
        task, voice = self.inputs.task, self.inputs.voice(self.timeline.dataset.name)
        theirs = {(m.key.metric, m.key.label): m for m in measurements if m.key.group == reference}
        rates = [m for m in measurements if m.key.metric == "selection_rate"]
        _, ratios = impact_ratios(rates, Benchmarking.of(self.inputs.spec).among([m.group for m in rates if m.group]))
        ratios += adverse_ratios(ratios) if "adverse_ratio" in self.asked_by_group else ()
        others = (
            (own, theirs.get((own.key.metric, own.key.label))) for own in measurements if own.key.group != reference
        )
        found = (each for own, other in others if other for each in against_reference(own, other, self._variances))
        asked = sorted((each for each in found if each.metric in self.asked_by_group), key=lambda each: each.metric)
        for metric, estimate, own, other in (*ratios, *asked):
            key, when = own.key, self.timeline.when(own.key.period)
            says = f"{compared(metric, own, other, task, task.cut, voice)} {when}" if estimate.value is not None else ""
            gist = f"{gist_of(own, other, wording(key.metric, key.label, task, task.cut, voice))} {when}"
            add = partial(self.result.add, dataset=key.dataset, period=key.period, group=own.group, label=key.label)
            add(metric, estimate, says=says, gist=gist, needs=(own, other))

    @cached_property
    def _variances(self) -> dict[str, float]:
        return variances_of(self.inputs.cells(self.inputs.test), self.inputs.task)


def _rate_variances(rates: list[Measurement]) -> Floats:
    """From the rate over all periods, so that a period whose rate is 0 by chance does not look exact."""
    sizes = np.array([rate.estimate.n for rate in rates])
    values = np.array([rate.value for rate in rates], float)
    usual = (sizes @ values + 1) / (sizes.sum() + 2)
    return np.asarray(usual * (1 - usual) / np.array([rate.estimate.size for rate in rates]))


def measure_widening(
    result: CheckResult,
    timeline: Timeline,
    references: Mapping[str, str],
    rates: Mapping[str, Collection[str]],
    least: int,
) -> None:
    """`rates` gives each rate to follow, with the periods in which it can be trusted."""
    times = dict(zip(timeline.names, timeline.times, strict=False))
    lines: dict[tuple[str, str | None, str, str | None], dict[str, Measurement]] = defaultdict(dict)
    wholes = {}
    followed = (m for m in result.measurements if m.key.metric in rates and m.key.attribute in references)
    for measurement in (m for m in followed if m.value is not None):
        key = measurement.key
        line = key.metric, key.label, str(key.attribute), key.group
        if key.period is None:
            wholes[line] = measurement
        elif (
            key.period in times
            and key.period in rates[key.metric]
            and measurement.estimate.n >= max(least, _FEWEST_PEOPLE)
        ):
            lines[line][key.period] = measurement
    tests = len({line[:3] for line in lines})
    for (metric, label, attribute, group), own in lines.items():
        other_line = metric, label, attribute, references[attribute]
        periods = [period for period in own if period in lines.get(other_line, ())]
        if group == references[attribute] or len(periods) < FEWEST_PERIODS:
            continue
        ours, theirs = ([line[period] for period in periods] for line in (own, lines[other_line]))
        gaps = np.array([(a.value or 0) - (b.value or 0) for a, b in zip(ours, theirs, strict=True)])
        variances, people = _rate_variances(ours) + _rate_variances(theirs), sum(each.estimate.n for each in ours)
        estimate = widening(np.array([times[period] for period in periods], float), gaps, variances, people, tests)
        whole, other = wholes[metric, label, attribute, group], wholes[other_line]
        measurement = result.add(
            "gap_widening",
            estimate,
            dataset=whole.key.dataset,
            group=whole.group,
            label=label,
            variant=None if metric == "selection_rate" else metric,
            says=report.widened(periods, whole, other, estimate.value or 0),
            gist=report.widened(periods, whole, other, None),
            needs=[*ours, *theirs],
        )
        # Where few are selected, fewer points are serious.
        result.alert(measurement, report.WIDENING, max=min(WIDER, max(whole.value or 0, other.value or 0) / 10))
