"""One attribute's groups, measured and compared with each other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks import outcomes
from reportgen.checks.base import Reading, Sheet
from reportgen.checks.fairness import phrases
from reportgen.checks.fairness.metrics import METRICS, SUMMARISED, WITH_GAP, WITH_RATIO
from reportgen.stats import disparity
from reportgen.stats.estimates import Estimate, exact, gap, moments, rate, ratio, undefined
from reportgen.wording import count, figure

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Cut

MERGED = "small groups merged"


@dataclass(frozen=True)
class Benchmarking:
    """Which groups are large enough to be the one that impact ratios divide by."""

    people: int
    share: float

    def admits(self, group: Group) -> bool:
        return group.is_named and group.rows >= self.people and group.share >= self.share

    @property
    def none_qualifies(self) -> str:
        return f"no named group has {count(self.people)} and {self.share:.0%} of the data, to be compared with"


@dataclass
class Row:
    """One group's readings, by metric and class."""

    group: Group
    effective: float
    readings: dict[tuple[str, str | None], Reading] = field(default_factory=dict)

    def get(self, metric: str, label: str | None = None) -> Reading | None:
        return self.readings.get((metric, label))

    def keep(self, reading: Reading) -> None:
        self.readings[reading.key.metric, reading.key.label] = reading


@dataclass
class Comparison:
    attribute: str
    cut: Cut
    rows: list[Row]
    reference: Row | None = None
    benchmark: Row | None = None
    summary: dict[str, Reading] = field(default_factory=dict)
    merged: Comparison | None = None
    """The same, with groups too small to show joined to the next smallest, whose own figures would give theirs back."""

    @property
    def shown(self) -> Comparison:
        return self.merged or self

    @property
    def is_intersection(self) -> bool:
        return len(self.rows[0].group.parts) > 1


def impact_ratios(rates: Sequence[Reading], rule: Benchmarking) -> tuple[Reading | None, list[Estimate]]:
    """The selection rate that the others are divided by, and each group's ratio."""
    eligible = [r for r in rates if r.group and rule.admits(r.group) and r.value is not None]
    if not eligible:
        return None, [undefined(rule.none_qualifies, r.estimate.n) for r in rates]
    best = max(eligible, key=lambda r: (r.value, r.estimate.n))
    if not best.value:
        return best, [
            undefined("nobody in the groups large enough to compare with was selected", r.estimate.n) for r in rates
        ]
    return best, [_itself(r, 1.0) if r is best else ratio(r.estimate, best.estimate) for r in rates]


def _itself(reading: Reading, value: float) -> Estimate:
    """A group compared with itself."""
    if reading.value is None or (value and not reading.value):
        return undefined(reading.estimate.why or "its own rate is zero", reading.estimate.n)
    return exact(value, reading.estimate.n)


class Comparer:
    def __init__(self, sheet: Sheet, inputs: Inputs, rule: Benchmarking) -> None:
        self.sheet, self.inputs, self.rule = sheet, inputs, rule
        self.everyone = people = inputs.tally(inputs.test)
        sheet.count(people, inputs.task)
        self.spreads = {}
        if inputs.task.kind == "regression" and people.score is not None:
            self.spreads["mean_prediction"] = "standardised_mean_difference", moments(people.score, people.mass)[1]
            known = people.labelled
            if known.label is not None and len(known):
                self.spreads["bias"] = "standardised_bias_gap", moments(known.label, known.mass)[1]

    def compare(self, attributes: Sequence[Attribute], split: list[tuple[Group, Tally]], cut: Cut) -> Comparison:
        rows = [self._measure(group, people, cut) for group, people in split]
        comparison = Comparison(split[0][0].attribute, cut, rows)
        if len(attributes) == 1 and (merging := self._to_merge(rows)):
            comparison.merged = self._merged(attributes[0], rows, merging, cut)
            self._relate(comparison.merged, attributes, ", ".join(filter(None, (cut.variant, MERGED))))
        self._relate(comparison, attributes, cut.variant)
        if len(attributes) == 1:
            self._summarise(comparison)
        return comparison

    def _measure(self, group: Group, people: Tally, cut: Cut, *, aside: bool = False) -> Row:
        inputs, row = self.inputs, Row(group, people.mass.effective)
        figures = [*outcomes.decision_figures(people, inputs.task, cut), *outcomes.error_figures(people, inputs, cut)]
        if cut.variant is None:
            self.sheet.count(people, inputs.task, group=group)
            figures += [("people", None, exact(group.rows, group.rows)), *outcomes.score_figures(people, inputs)]
        if people.decision is not None and cut.favourable:
            figures.append(
                ("selected", None, exact(people.mass[cut.is_favourable(people.decision)].people, group.rows))
            )
        if inputs.task.median is not None and people.score is not None:
            scores = people.score if people.binned is None else people.binned
            figures.append(("scoring_rate", None, rate(scores > inputs.task.median, people.mass)))
        for metric, label, estimate in figures:
            if inputs.labels_are_selective and metric not in ("people", "selected", "scoring_rate", "mean_prediction"):
                estimate = estimate if metric in outcomes.DECISION_METRICS else undefined(outcomes.SELECTIVE)
            row.keep(self.sheet.add(metric, estimate, group=group, label=label, variant=cut.variant, aside=aside))
        return row

    def _to_merge(self, rows: list[Row]) -> list[Row]:
        least = self.inputs.min_people
        by_size = sorted(rows, key=lambda row: row.group.rows)
        small = [row for row in by_size if row.group.rows < least]
        needs_cover = len(small) == 1 or 0 < sum(row.group.rows for row in small) < least
        return by_size[: len(small) + 1] if needs_cover and len(rows) >= len(small) + 2 else []

    def _merged(self, attribute: Attribute, rows: list[Row], merging: list[Row], cut: Cut) -> Comparison:
        main, members = merging[-1].group, tuple(row.group for row in merging)
        group = replace(
            main,
            parts=((attribute.name, f"{main.name} + small groups"),),
            who=f"{main.who} (counted with groups too small to show)",
            rows=sum(member.rows for member in members),
            share=sum(member.share for member in members),
            members=members,
        )
        codes = [attribute.groups.index(member.name) for member in members]
        joined = self._measure(
            group, self.everyone[np.isin(self.everyone.groups[attribute.name], codes)], cut, aside=True
        )
        kept = [joined if row.group is main else row for row in rows if row.group is main or row.group not in members]
        return Comparison(attribute.name, cut, [replace(row, readings=dict(row.readings)) for row in kept])

    def _relate(self, comparison: Comparison, attributes: Sequence[Attribute], variant: str | None) -> None:
        """Add each group's gaps and ratios against the reference, and its impact ratio."""
        chosen = {a.name: a.reference for a in attributes if a.reference}
        named = [row for row in comparison.rows if row.group.is_named]

        def standing(row: Row) -> tuple[bool, int]:
            parts = dict((row.group.members[-1] if row.group.members else row.group).parts)
            return chosen.items() <= parts.items(), row.group.rows

        comparison.reference = max(named, key=standing, default=None)
        for row in comparison.rows:
            for (metric, label), own in list(row.readings.items()):
                other = comparison.reference.get(metric, label) if comparison.reference else None
                if other and metric in WITH_GAP:
                    self._against_reference(comparison, row, own, other, variant)
        self._impact(comparison, variant)

    def _add(
        self,
        comparison: Comparison,
        row: Row,
        metric: str,
        estimate: Estimate,
        pair: Sequence[Reading],
        says: str,
        variant: str | None,
    ) -> None:
        own, label = pair[0], pair[0].key.label
        twins = [twin for twin in comparison.shown.rows if row.group in (twin.group, *twin.group.members[-1:])]
        row.keep(
            self.sheet.add(
                metric,
                estimate,
                group=row.group,
                label=label,
                variant=variant,
                says=says,
                aside=variant != comparison.cut.variant
                or (own is pair[-1] and len(pair) > 1 and metric != "impact_ratio"),
                needs=pair,
                stand_in=twins[0].get(metric, label) if comparison.merged and twins else None,
            )
        )

    def _against_reference(
        self, comparison: Comparison, row: Row, own: Reading, other: Reading, variant: str | None
    ) -> None:
        name = own.key.metric
        difference = _itself(own, 0.0) if own is other else gap(own.estimate, other.estimate)
        derived = {f"{name}_gap": ("a gap", difference)}
        if name in WITH_RATIO:
            derived[f"{name}_ratio"] = (
                "a ratio",
                _itself(own, 1.0) if own is other else ratio(own.estimate, other.estimate),
            )
        if name in self.spreads:
            metric, variance = self.spreads[name]
            scaled = difference.scaled(1 / math.sqrt(variance)) if variance else undefined("nothing varies")
            derived[metric] = "a standardised gap", scaled
        both = phrases.side_by_side(own, other, self.inputs.task, comparison.cut)
        for metric, (word, estimate) in derived.items():
            says = "" if estimate.value is None else f"{both}, {word} of {figure(estimate.value, METRICS[metric].unit)}"
            self._add(comparison, row, metric, estimate, (own, other), says, variant)

    def _impact(self, comparison: Comparison, variant: str | None) -> None:
        rates = [reading for row in comparison.rows if (reading := row.get("selection_rate"))]
        best, ratios = impact_ratios(rates, self.rule)
        comparison.benchmark = top = next(
            (row for row in comparison.rows if best and row.get("selection_rate") is best), None
        )
        for row, own, estimate in zip(comparison.rows, rates, ratios, strict=False):
            if best is None or top is None or estimate.value is None:
                self._add(comparison, row, "impact_ratio", estimate, (own,), "", variant)
                continue
            says = phrases.times_as_often(own, best, figure(estimate.value, "ratio"), comparison.cut)
            self._add(comparison, row, "impact_ratio", estimate, (own, best), says, variant)
            if own is not best and own.value is not None and best.value is not None:
                chance = disparity.chance_of_gap(own.value, row.effective, best.value, top.effective)
                self._add(comparison, row, "impact_p_value", exact(chance, row.group.rows), (own, best), "", variant)
                self._add(comparison, row, "shortfall", _shortfall(own, best), (own, best), "", variant)

    def _summarise(self, comparison: Comparison) -> None:
        """The spread of each main rate over the named groups in which it rests on enough people."""
        for name in SUMMARISED:
            found = [reading for row in comparison.rows if row.group.is_named and (reading := row.get(name))]
            rates = [r for r in found if r.value is not None and r.estimate.n >= self.inputs.min_people]
            across = {
                "mean": disparity.mean_across,
                "variance": disparity.variance_across,
                "range": disparity.range_across,
            }
            for suffix, summarise in across.items() if found else ():
                comparison.summary[f"{name}_{suffix}"] = self.sheet.add(
                    f"{name}_{suffix}",
                    summarise([reading.estimate for reading in rates]),
                    attribute=comparison.attribute,
                    variant=comparison.cut.variant,
                    needs=rates,
                )


def _shortfall(own: Reading, best: Reading) -> Estimate:
    people = own.estimate.n
    return replace(gap(best.estimate, own.estimate).map(lambda behind: max(behind, 0) * people), n=people)
