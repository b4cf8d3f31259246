"""Decisions and errors, for everyone and by group, over a whole table and in each period."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks import outcomes
from reportgen.checks.base import Reading, Sheet
from reportgen.checks.fairness import phrases
from reportgen.checks.fairness.comparison import Benchmarking, impact_ratios
from reportgen.checks.monitoring.metrics import COMPARES, METRICS
from reportgen.checks.monitoring.periods import PERIOD, Timeline
from reportgen.stats.estimates import Estimate, exact, gap, mean, moments, rate, ratio, undefined
from reportgen.wording import capital, figure, in_sentence, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally

MOST_GROUP_PERIODS = 1_200
_BY_GROUP = ("people", "selection_rate", "mean_prediction", "label_coverage", "accuracy", "rmse")
_BY_GROUP_IF_BINARY = ("positive_rate", "tpr", "fpr", "precision")
_FOR_EVERYONE = ("positive_rate", "recall", "precision", "base_rate", "mean_outcome", "mae", "bias")


def reference_group(attribute: Attribute, groups: Sequence[Group]) -> Group | None:
    named = [group for group in groups if group.is_named]
    return max(named, key=lambda group: (group.name == attribute.reference, group.rows), default=None)


@dataclass
class Figures:
    sheet: Sheet
    inputs: Inputs
    timeline: Timeline
    rule: Benchmarking
    asked_for: set[str]
    """Metrics beyond the usual ones, for everyone."""
    asked_by_group: set[str]
    is_selective: bool
    references: dict[str, str] = field(default_factory=dict)
    """Each attribute's reference group. Give those of the release, to keep them."""

    @property
    def needs_scores(self) -> bool:
        """Whether any figure by group does."""
        by_group = {COMPARES.get(name, name) for name in self.asked_by_group}
        return self.inputs.task.kind == "regression" or bool(by_group & outcomes.SCORE_METRICS.keys())

    def measure(self, people: Tally, scored: Tally) -> None:
        """`people` need have no scores, and `scored` no groups."""
        usual = {*_BY_GROUP, *(_BY_GROUP_IF_BINARY if self.inputs.task.kind == "binary" else ())}
        by_group = usual | {COMPARES.get(name, name) for name in self.asked_by_group}
        overall = {*usual, *by_group, *_FOR_EVERYONE, *self.asked_for} - outcomes.SCORE_METRICS.keys()
        for period, part in self._periods(people):
            self._measure(part, overall, period, None)
        for period, part in self._periods(scored):
            self._add(self._if_known(outcomes.score_figures(part, self.inputs), part), period, None)
        periods = list(self._periods(people))
        for attribute in (each for each in self.inputs.attributes if each.name in people.groups):
            groups = [group for group, _ in people.split(attribute)]
            reference = self._reference(attribute, groups)
            is_too_large = len(groups) * len(self.timeline.names) > MOST_GROUP_PERIODS
            if is_too_large:
                message = (
                    f"{quoted(attribute.name)} has {len(groups)} groups, too many to follow in each period, so they "
                    "were compared over the whole table only. Choose a longer `period`."
                )
                key = {"dataset": "production", "attribute": attribute.name}
                self.sheet.cannot_assess("periods", message, holds_release=False, **key)
            for period, part in periods[:1] if is_too_large else periods:
                found = (self._measure(own, by_group, period, g) for g, own in part.split(attribute))
                self._compare([reading for readings in found for reading in readings], reference)

    def _reference(self, attribute: Attribute, groups: Sequence[Group]) -> str | None:
        is_present = any(group.name == self.references.get(attribute.name) for group in groups)
        if not is_present and (chosen := reference_group(attribute, groups)):
            self.references[attribute.name] = chosen.name
        return self.references.get(attribute.name)

    def _periods(self, people: Tally) -> Iterator[tuple[str | None, Tally]]:
        yield None, people
        for code, name in enumerate(self.timeline.names):
            if len(cells := np.flatnonzero(people.groups[PERIOD] == code)):
                yield name, people[cells]

    def _measure(self, people: Tally, wanted: set[str], period: str | None, group: Group | None) -> list[Reading]:
        self.sheet.count(people, self.inputs.task, dataset=self.timeline.dataset.name, period=period, group=group)
        return self._add((each for each in self._candidates(people, wanted) if each[0] in wanted), period, group)

    def _candidates(self, people: Tally, wanted: set[str]) -> outcomes.Figures:
        inputs, task = self.inputs, self.inputs.task
        yield "people", None, exact(people.mass.people, people.mass.people)
        yield from outcomes.decision_figures(people, task, task.cut)
        if people.label is None:
            return
        yield "label_coverage", None, rate(~np.isnan(people.label), people.mass)
        known = people.labelled
        assert known.label is not None
        if task.kind == "regression":
            yield "mean_outcome", None, mean(known.label, known.mass)
        elif "base_rate" in wanted:
            for label, code in outcomes.classes_of(task):
                yield "base_rate", label, rate(known.label == code, known.mass)
        errors = list(outcomes.error_figures(known, inputs, task.cut))
        if wanted & outcomes.SCORE_METRICS.keys():
            errors += outcomes.score_figures(known, inputs)
        errors += [("recall", label, estimate) for metric, label, estimate in errors if metric == "tpr"]
        yield from self._if_known(errors, people)

    def _if_known(self, errors: Iterable[tuple[str, str | None, Estimate]], people: Tally) -> outcomes.Figures:
        is_unknown = people.label is None or np.isnan(people.label).all()
        for metric, label, estimate in errors:
            if is_unknown:
                estimate = undefined("no outcome is known yet")
            yield metric, label, undefined(outcomes.SELECTIVE) if self.is_selective else estimate

    def _add(self, figures: outcomes.Figures, period: str | None, group: Group | None) -> list[Reading]:
        return [
            self.sheet.add(
                metric,
                estimate,
                dataset=self.timeline.dataset.name,
                period=period,
                group=group,
                label=label,
                says="" if group or label else self._says(metric, estimate, period),
                # A limit on accuracy means everyone's. Each group's in each period is too uncertain to judge unasked.
                aside=group is not None and metric not in self.asked_by_group,
            )
            for metric, label, estimate in figures
        ]

    def _says(self, metric: str, estimate: Estimate, period: str | None) -> str:
        value, when = figure(estimate.value or 0, METRICS[metric].unit), capital(self.timeline.when(period))
        if metric == "selection_rate":
            return f"{when}, {value} of people were {self.inputs.task.cut.selected}"
        return f"{when}, the {in_sentence(METRICS[metric].title)} was {value}"

    def _compare(self, readings: list[Reading], reference: str | None) -> None:
        task = self.inputs.task
        rates = [reading for reading in readings if reading.key.metric == "selection_rate"]
        best, ratios = impact_ratios(rates, self.rule)
        for own, estimate in zip(rates, ratios, strict=True):
            says = phrases.times_as_often(own, best or own, figure(estimate.value or 0, "ratio"), task.cut)
            self._derive("impact_ratio", estimate, own, best or own, says)
        theirs = {(r.key.metric, r.key.label): r for r in readings if r.key.group == reference}
        for metric in sorted(self.asked_by_group & COMPARES.keys()):
            for own in (r for r in readings if r.key.metric == COMPARES[metric] and r.key.group != reference):
                if other := theirs.get((own.key.metric, own.key.label)):
                    compare, word = (ratio, "ratio") if metric.endswith("ratio") else (gap, "gap")
                    estimate = compare(own.estimate, other.estimate)
                    if metric == "standardised_bias_gap":
                        estimate = estimate.scaled(1 / self._spread) if self._spread else undefined("nothing varies")
                    size = figure(estimate.value or 0, METRICS[metric].unit)
                    says = f"{phrases.side_by_side(own, other, task, task.cut)}, a {word} of {size}"
                    self._derive(metric, estimate, own, other, says)

    @cached_property
    def _spread(self) -> float:
        known = self.inputs.tally(self.inputs.test).labelled
        return math.sqrt(moments(known.label, known.mass)[1]) if known.label is not None and len(known) else 0.0

    def _derive(self, metric: str, estimate: Estimate, own: Reading, other: Reading, says: str) -> None:
        key = own.key
        self.sheet.add(
            metric,
            estimate,
            dataset=key.dataset,
            period=key.period,
            group=own.group,
            label=key.label,
            says=f"{says} {self.timeline.when(key.period)}",
            needs=(own, other),
        )
