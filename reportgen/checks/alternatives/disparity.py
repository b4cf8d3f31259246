"""The gap that an alternative should narrow and the accuracy that it may cost, and how they change between two ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.analysis.groups import Benchmarking, lowest_ratio, reference_group, widest_gap
from reportgen.core.fairness import FOUR_FIFTHS, GAP, Definition, definitions_for, standard_of
from reportgen.data.groups import Attribute, Cells
from reportgen.data.inputs import Inputs
from reportgen.stats.estimates import (
    Bools,
    Bounds,
    Estimate,
    Floats,
    Ints,
    Weights,
    gap,
    rate,
    undefined,
    widened_z,
    z_for,
)

UNMERITED, MERITED, UNKNOWN = range(3)
# A group has six cells: twice its people's merit, plus 1 if they were selected. A rate is some cells among others.
CELLS = 6
_CELL_RATES = {
    "selection": ([1, 3, 5], [0, 1, 2, 3, 4, 5]),
    "accuracy": ([0, 3], [0, 1, 2, 3]),
    "merited": ([3], [2, 3]),
    "unmerited": ([1], [0, 1]),
    "right_if_selected": ([3], [1, 3]),
    "wrong_if_selected": ([1], [1, 3]),
    "right_if_refused": ([0], [0, 2]),
}
_DRAWS = 1000
_PRIOR_PEOPLE = 0.5
Statistic = Callable[[Floats], Floats]
"""Takes weights shaped (..., group, cell)."""

# The rate behind each of the definitions' gaps, where the positive outcome is the favourable one and where it is not.
_RATES = {
    "tpr_gap": ("merited", "unmerited"),
    "tnr_gap": ("unmerited", "merited"),
    "fpr_gap": ("unmerited", "merited"),
    "precision_gap": ("right_if_selected", "right_if_refused"),
    "accuracy_gap": ("accuracy", "accuracy"),
}


def rate_of(name: str, cells: Weights) -> Estimate:
    hits, among = _CELL_RATES[name]
    return rate(np.isin(among, hits), cells[among])


def shares(name: str, weights: Floats) -> Floats:
    hits, among = _CELL_RATES[name]
    return np.asarray(weights[..., hits].sum(-1) / weights[..., among].sum(-1))


def paired_cells(groups: Ints, merit: Ints, before: Ints, after: Ints, weights: Weights, size: int) -> Weights:
    return weights.by(((groups * 3 + merit) * 2 + before) * 2 + after, size * CELLS * 2)


def paired_change(statistic: Statistic, cells: Weights, tried: int, rng: np.random.Generator) -> Estimate:
    """After minus before, with a Bayesian bootstrap on `paired_cells`, widened for the number of ways `tried`.

    A fraction of a person in each cell keeps the interval open where few decisions differ.
    """

    def change(weights: Floats) -> Floats:
        grid = weights.reshape(*weights.shape[:-1], -1, 3, 2, 2)
        before, after = (grid.sum(axis).reshape(*grid.shape[:-3], CELLS) for axis in (-1, -2))
        with np.errstate(invalid="ignore", divide="ignore"):
            return statistic(after) - statistic(before)

    value = float(change(cells.w))
    if not np.isfinite(value):
        return undefined("one of the two figures is undefined")
    kin = np.arange(len(cells.w)) // 4  # Those of one group and merit.
    totals = cells.by(kin, kin[-1] + 1)[kin]
    unit = np.divide(totals.w2, totals.w, out=np.zeros(len(kin)), where=totals.w > 0)
    mean, variance = cells.w + _PRIOR_PEOPLE * unit, cells.w2 + _PRIOR_PEOPLE * unit**2
    scale = np.divide(variance, mean, out=np.zeros(len(kin)), where=mean > 0)
    shape = np.divide(mean, scale, out=np.zeros(len(kin)), where=mean > 0)
    low, high = np.nanquantile(change(rng.gamma(shape, scale, (_DRAWS, len(kin)))), [0.025, 0.975])
    below, above = (float(max(reach, (high - low) / 2)) for reach in (value - low, high - value))

    def bounds(z: float) -> Bounds:
        stretch = widened_z(z, tried) / z_for()
        return max(value - below * stretch, -1.0), min(value + above * stretch, 1.0)

    return Estimate(value, cells.people, bounds)


def merit_of(people: Cells, inputs: Inputs) -> Ints:
    """Whether each true outcome is one that the favourable decision is meant for."""
    task, labels = inputs.task, people.label
    if labels is None or inputs.labels_are_selective:
        return np.full(len(people), UNKNOWN)
    if task.kind == "binary":
        merited = labels == int(bool(task.cut.favours_positive))
    else:
        merited = task.cut.is_favourable(np.nan_to_num(task.actual(labels)).astype(int))
    return np.where(np.isnan(labels), UNKNOWN, merited)


def definition_for(inputs: Inputs) -> Definition:
    """The chosen definition, or demographic parity where that one cannot be measured from decisions."""
    definitions = definitions_for(inputs.task)
    chosen = definitions.get(standard_of(inputs.spec).definition or "")
    has_outcomes = (merit_of(inputs.cells(inputs.test), inputs) != UNKNOWN).any()
    return chosen if chosen and has_outcomes and {*chosen.metrics} <= {*_RATES} else definitions["demographic_parity"]


@dataclass(frozen=True)
class Disparity:
    inputs: Inputs
    attribute: Attribute
    rates: tuple[str, ...]
    """The error rates whose gaps count. With none, the impact ratio does."""
    places: Ints
    """By group code: 0 for the reference, then the other groups compared, then `size` for everyone else."""
    size: int
    others: int
    """The people who are in no group that is compared. A few are counted with the smallest that is."""

    @classmethod
    def of(cls, inputs: Inputs, attribute: Attribute, definition: Definition) -> Disparity | None:
        rule, task = Benchmarking.of(inputs.spec), inputs.task
        groups = [group for group, _ in inputs.cells(inputs.test).split(attribute)]
        large = [g for g in groups if g.rows >= inputs.min_people and (rule.admits(g) or g.name == attribute.reference)]
        if len(large) < 2:
            return None
        reference, others = reference_group(large, attribute), sum(group.rows for group in groups if group not in large)
        large.sort(key=lambda group: (group is not reference, -group.rows))
        places = np.full(len(attribute.groups), len(large))
        if 0 < others < inputs.min_people:  # Left out, they could be worked out from the whole.
            places[:] = np.argmin([group.rows for group in large])

        places[[attribute.groups.index(group.name) for group in large]] = np.arange(len(large))
        side = int(task.kind == "binary" and not task.cut.favours_positive)
        rates = tuple(_RATES[metric][side] for metric in definition.metrics if metric in _RATES)
        return cls(inputs, attribute, rates, places, len(large), others)

    @property
    def metric(self) -> str:
        return "widest_gap" if self.rates else "lowest_impact_ratio"

    @property
    def better(self) -> int:
        """The sign of a change that narrows the gap."""
        return -1 if self.rates else 1

    def meets_usual_mark(self, gap: float | None) -> bool:
        return gap is not None and (gap <= GAP if self.rates else gap >= FOUR_FIFTHS)

    def certain(self, estimate: Estimate, *, worse: bool = False) -> float:
        """The end of an interval that is least in favour of narrowing (or of widening), signed so."""
        return estimate.beyond(None, 0) if (self.better > 0) != worse else estimate.beyond(0, None)

    def _groups(self, people: Cells) -> Ints:
        return self.places[people.groups[self.attribute.name]]

    def gap(self, people: Cells, selected: Bools) -> Estimate:
        codes = self._groups(people) * CELLS + merit_of(people, self.inputs) * 2 + selected
        cells = people.weights.by(codes, (self.size + 1) * CELLS)
        parts = [cells[place * CELLS : (place + 1) * CELLS] for place in range(self.size)]
        if not self.rates:
            return lowest_ratio([rate_of("selection", part) for part in parts if part.weight])
        rates = [[rate_of(name, part) for part in parts] for name in self.rates]
        gaps, sizes = (
            [gap(other, kind[0]) for kind in rates for other in kind[1:]],
            [e.n for kind in rates for e in kind],
        )
        if any(each.value is None for each in gaps):
            return undefined("a group has nobody to take the rate over")
        return replace(widest_gap(gaps, sum(sizes)), fewest=min(sizes))

    def overall(self, name: str, people: Cells, selected: Bools) -> Estimate:
        return rate_of(name, people.weights.by(merit_of(people, self.inputs) * 2 + selected, CELLS))

    def _gap_of(self, weights: Floats) -> Floats:
        compared = weights[..., : self.size, :]
        if not self.rates:
            rates = shares("selection", compared)
            return np.asarray(rates.min(axis=-1) / rates.max(axis=-1))
        kinds = np.array([shares(name, compared) for name in self.rates])
        return np.asarray(np.abs(kinds - kinds[..., :1]).max(axis=(0, -1)))

    def gap_change(self, people: Cells, before: Bools, after: Bools, tried: int) -> Estimate:
        sides = merit_of(people, self.inputs), before.astype(int), after.astype(int)
        cells = paired_cells(self._groups(people), *sides, people.weights, self.size + 1)
        return paired_change(self._gap_of, cells, tried, self.inputs.random("alternatives/gap"))

    def accuracy_change(self, people: Cells, before: Bools, after: Bools, tried: int) -> Estimate:
        merit = merit_of(people, self.inputs)
        known = people.weights.where(merit != UNKNOWN)
        cells = paired_cells(np.zeros_like(merit), merit, before.astype(int), after.astype(int), known, 1)
        rng = self.inputs.random("alternatives/accuracy")
        return paired_change(lambda weights: shares("accuracy", weights[..., 0, :]), cells, tried, rng)

    def fewest_between(self, people: Cells, selected: Bools, shown: Sequence[Bools]) -> int:
        """The smallest set of people whose outcomes a difference from any of `shown` would give back, or 0."""
        known, groups = merit_of(people, self.inputs) != UNKNOWN, self._groups(people)
        counts = []
        for other in shown:
            differing = people.weights.n * (selected != other)
            counts += [differing.sum(), differing[known].sum()]
            if self.rates:
                counts += list(np.bincount(groups[known], differing[known], self.size)[: self.size])
        return int(min((each for each in counts if each), default=0))
