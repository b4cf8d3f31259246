"""One attribute's groups, measured and compared with each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.analysis.groups import (
    Benchmarking,
    Contrast,
    against_reference,
    chance_of_gap,
    impact_ratios,
    mean_across,
    range_across,
    reference_group,
    variance_across,
    variances_of,
)
from reportgen.analysis.outcomes import SELECTIVE, decision_figures, error_figures, score_figures
from reportgen.core.metrics import DECISION_METRICS, SUMMARISED, WITH_GAP
from reportgen.core.phrases import compared
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.groups import Attribute, Cells, Group, with_small_groups
from reportgen.data.inputs import Inputs
from reportgen.data.task import Cut
from reportgen.stats.estimates import exact, gap, rate, undefined

MERGED = "small groups merged"


@dataclass
class GroupRow:
    """One group's measurements, by metric and class."""

    group: Group
    effective: float
    measurements: dict[tuple[str, str | None], Measurement] = field(default_factory=dict)

    def get(self, metric: str, label: str | None = None) -> Measurement | None:
        return self.measurements.get((metric, label))


@dataclass
class Comparison:
    attribute: str
    cut: Cut
    rows: list[GroupRow]
    reference: GroupRow | None = None
    benchmark: GroupRow | None = None
    summary: dict[str, Measurement] = field(default_factory=dict)
    merged: Comparison | None = None
    """The same, with groups too small to show joined to the next smallest, whose own figures would give theirs back."""

    @property
    def shown(self) -> Comparison:
        return self.merged or self

    @property
    def is_intersection(self) -> bool:
        return len(self.rows[0].group.parts) > 1


class GroupComparer:
    def __init__(self, result: CheckResult, inputs: Inputs) -> None:
        self.result, self.inputs, self.rule = result, inputs, Benchmarking.of(inputs.spec)
        self.everyone = inputs.cells(inputs.test)
        self.variances = variances_of(self.everyone, inputs.task)
        result.count(self.everyone, inputs.task)

    def compare(self, attributes: Sequence[Attribute], split: list[tuple[Group, Cells]], cut: Cut) -> Comparison:
        rows = [self._measure(group, people, cut) for group, people in split]
        comparison = Comparison(split[0][0].attribute, cut, rows)
        if len(attributes) == 1 and (merging := self._to_merge(rows)):
            comparison.merged = self._merged(attributes[0], rows, merging, cut)
            self._relate(comparison.merged, attributes, ", ".join(filter(None, (cut.variant, MERGED))))
        self._relate(comparison, attributes, cut.variant)
        if len(attributes) == 1:
            self._summarise(comparison)
        return comparison

    def _measure(self, group: Group, people: Cells, cut: Cut, *, aside: bool = False) -> GroupRow:
        inputs, row = self.inputs, GroupRow(group, people.weights.effective)
        figures = [*decision_figures(people, inputs.task, cut), *error_figures(people, inputs, cut)]
        if cut.variant is None:
            self.result.count(people, inputs.task, group=group)
            figures += [("people", None, exact(group.rows, group.rows)), *score_figures(people, inputs)]
        if people.decision is not None and cut.favourable:
            figures.append(
                ("selected", None, exact(people.weights[cut.is_favourable(people.decision)].people, group.rows))
            )
        if inputs.task.median is not None and people.score is not None:
            scores = people.score if people.binned is None else people.binned
            figures.append(("scoring_rate", None, rate(scores > inputs.task.median, people.weights)))
        for metric, label, estimate in figures:
            if inputs.labels_are_selective and metric not in ("people", "selected", "scoring_rate", "mean_prediction"):
                estimate = estimate if metric in DECISION_METRICS else undefined(SELECTIVE)
            found = self.result.add(metric, estimate, group=group, label=label, variant=cut.variant, aside=aside)
            row.measurements[metric, label] = found
        return row

    def _to_merge(self, rows: list[GroupRow]) -> list[GroupRow]:
        least = self.inputs.min_people
        by_size = sorted(rows, key=lambda row: row.group.rows)
        small = [row for row in by_size if row.group.rows < least]
        needs_cover = len(small) == 1 or 0 < sum(row.group.rows for row in small) < least
        return by_size[: len(small) + 1] if needs_cover and len(rows) >= len(small) + 2 else []

    def _merged(self, attribute: Attribute, rows: list[GroupRow], merging: list[GroupRow], cut: Cut) -> Comparison:
        main, members = merging[-1].group, tuple(row.group for row in merging)
        group = replace(
            main,
            parts=((attribute.name, f"{main.name} + small groups"),),
            who=with_small_groups(main.who),
            rows=sum(member.rows for member in members),
            share=sum(member.share for member in members),
            members=members,
        )
        codes = [attribute.groups.index(member.name) for member in members]
        joined = self._measure(
            group, self.everyone[np.isin(self.everyone.groups[attribute.name], codes)], cut, aside=True
        )
        kept = [joined if row.group is main else row for row in rows if row.group is main or row.group not in members]
        return Comparison(attribute.name, cut, [replace(row, measurements=dict(row.measurements)) for row in kept])

    def _relate(self, comparison: Comparison, attributes: Sequence[Attribute], variant: str | None) -> None:
        """Add each group's gaps and ratios against the reference, and its impact ratio."""
        reference = reference_group((row.group for row in comparison.rows), *attributes)
        comparison.reference = base = next((row for row in comparison.rows if row.group is reference), None)
        for row in comparison.rows:
            for (metric, label), own in list(row.measurements.items()):
                if metric in WITH_GAP and base and (other := base.get(metric, label)):
                    for contrast in against_reference(own, other, self.variances):
                        self._add(comparison, row, contrast, variant)
        self._impact(comparison, variant)

    def _add(self, comparison: Comparison, row: GroupRow, contrast: Contrast, variant: str | None) -> None:
        metric, estimate, own, other = contrast
        is_itself, is_impact, label = own is other, metric == "impact_ratio", own.key.label
        twins = [twin for twin in comparison.shown.rows if row.group in (twin.group, *twin.group.members[-1:])]
        has_words = estimate.value is not None and metric not in ("impact_p_value", "shortfall")
        measurement = self.result.add(
            metric,
            estimate,
            group=row.group,
            label=label,
            variant=variant,
            says=compared(metric, own, other, self.inputs.task, comparison.cut) if has_words else "",
            aside=variant != comparison.cut.variant or (is_itself and not is_impact),
            needs=(own,) if is_impact and estimate.value is None else (own, other),
            stand_in=twins[0].get(metric, label) if comparison.merged and twins else None,
        )
        row.measurements[metric, label] = measurement

    def _impact(self, comparison: Comparison, variant: str | None) -> None:
        rates = {own: row for row in comparison.rows if (own := row.get("selection_rate"))}
        best, ratios = impact_ratios(list(rates), self.rule)
        comparison.benchmark = top = rates[best] if best else None
        for row, ratio in zip(rates.values(), ratios, strict=True):
            own, other, people = ratio.own, ratio.other, ratio.own.estimate.n
            self._add(comparison, row, ratio, variant)
            if top and own is not other and ratio.estimate.value is not None:
                chance = chance_of_gap(own.value or 0.0, row.effective, other.value or 0.0, top.effective)
                behind = gap(other.estimate, own.estimate).map(lambda points: max(points, 0)).scaled(people)
                self._add(
                    comparison, row, Contrast("impact_p_value", exact(chance, row.group.rows), own, other), variant
                )
                self._add(comparison, row, Contrast("shortfall", replace(behind, n=people), own, other), variant)

    def _summarise(self, comparison: Comparison) -> None:
        """The spread of each main rate over the named groups in which it rests on enough people."""
        for name in SUMMARISED:
            found = [measurement for row in comparison.rows if row.group.is_named and (measurement := row.get(name))]
            rates = [m for m in found if m.value is not None and m.estimate.n >= self.inputs.min_people]
            across = {"mean": mean_across, "variance": variance_across, "range": range_across}
            for suffix, summarise in across.items() if found else ():
                comparison.summary[f"{name}_{suffix}"] = self.result.add(
                    f"{name}_{suffix}",
                    summarise([measurement.estimate for measurement in rates]),
                    attribute=comparison.attribute,
                    variant=comparison.cut.variant,
                    needs=rates,
                )
