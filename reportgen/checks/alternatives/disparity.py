"""The gap that an alternative should narrow and the accuracy that it may cost, and how they change between two ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reportgen.analysis.groups import Benchmarking, lowest_ratio, reference_group, widest_gap
from reportgen.analysis.outcomes import CURVE_STEPS, curve_steps
from reportgen.core.fairness import FOUR_FIFTHS, GAP, Definition, definitions_for, standard_of
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Attribute, Cells, Inputs, Task
from reportgen.stats import estimates
from reportgen.stats.estimates import Bounds, Estimate
from reportgen.stats.ranking import Ranking
from reportgen.stats.weights import Bools, Floats, Ints, Weights
from reportgen.text.words import figure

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
_NEAR_STEPS = 4
_FAR_STRIDE = 4


def rate_of(name: str, cells: Weights) -> Estimate:
    hits, among = _CELL_RATES[name]
    return estimates.rate(np.isin(among, hits), cells[among])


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
        return estimates.undefined("one of the two figures is undefined")
    kin = np.arange(len(cells.w)) // 4  # Those of one group and merit.
    totals = cells.by(kin, kin[-1] + 1)[kin]
    unit = np.divide(totals.w2, totals.w, out=np.zeros(len(kin)), where=totals.w > 0)
    mean, variance = cells.w + _PRIOR_PEOPLE * unit, cells.w2 + _PRIOR_PEOPLE * unit**2
    scale = np.divide(variance, mean, out=np.zeros(len(kin)), where=mean > 0)
    shape = np.divide(mean, scale, out=np.zeros(len(kin)), where=mean > 0)
    low, high = np.nanquantile(change(rng.gamma(shape, scale, (_DRAWS, len(kin)))), [0.025, 0.975])
    below, above = (float(max(reach, (high - low) / 2)) for reach in (value - low, high - value))

    def bounds(z: float) -> Bounds:
        stretch = estimates.widened_z(z, tried) / estimates.z_for()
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
        large = [
            g for g in groups if g.people >= inputs.min_people and (rule.admits(g) or g.name == attribute.reference)
        ]
        if len(large) < 2:
            return None
        reference, others = (
            reference_group(large, attribute),
            sum(group.people for group in groups if group not in large),
        )
        large.sort(key=lambda group: (group is not reference, -group.people))
        places = np.full(len(attribute.groups), len(large))
        if 0 < others < inputs.min_people:  # Left out, they could be worked out from the whole.
            places[:] = np.argmin([group.people for group in large])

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
            [estimates.gap(other, kind[0]) for kind in rates for other in kind[1:]],
            [e.n for kind in rates for e in kind],
        )
        if any(each.value is None for each in gaps):
            return estimates.undefined("a group has nobody to take the rate over")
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


@dataclass(frozen=True)
class Way:
    """The figures of one way of deciding."""

    name: str | None
    """None for the audited one."""
    selected: Bools
    selection: Measurement
    accuracy: Measurement
    gap: Measurement
    bad_rate: Measurement
    gap_change: Measurement | None = None
    accuracy_change: Measurement | None = None
    widens: list[Measurement] = field(default_factory=list)
    """The changes in other attributes' gaps that are clearly for the worse."""


@dataclass
class WayComparer:
    result: CheckResult
    disparity: Disparity
    people: Cells
    shown: list[Bools] = field(default_factory=list)
    """Who is selected under each way that the pack shows, the audited one first."""

    def __post_init__(self) -> None:
        self.shown[:0] = [
            cut.is_favourable(np.asarray(self.people.decision)) for cut in self.disparity.inputs.task.cuts
        ]

    def fewest_between(self, selected: Bools) -> int:
        return self.disparity.fewest_between(self.people, selected, self.shown)

    def audited(self) -> Way:
        return self.measure(None, self.shown[0])

    def measure(self, name: str | None, selected: Bools, tried: int = 1) -> Way:
        """`tried` widens the changes' intervals, for a way that may be picked out by these very figures."""
        disparity, people, fewest = self.disparity, self.people, self.fewest_between(selected)
        record, earlier = partial(self.result.add, variant=name, aside=name is not None), list[Measurement]()

        def add(metric: str, estimate: Estimate, attribute: str | None = None) -> Measurement:
            # A chart places one figure by another, so each goes with those before it.
            earlier.append(record(metric, estimate.resting_on(fewest), attribute=attribute, needs=earlier))
            return earlier[-1]

        selection = add("selection_rate", disparity.overall("selection", people, selected))
        accuracy = add("decision_accuracy", disparity.overall("accuracy", people, selected))
        gap = add(disparity.metric, disparity.gap(people, selected), disparity.attribute.name)
        bad = disparity.overall("wrong_if_selected", people, selected)
        bad_rate = record("bad_rate", bad, needs=[selection, accuracy])
        if name is None:
            return Way(None, selected, selection, accuracy, gap, bad_rate)
        change = disparity.gap_change(people, self.shown[0], selected, tried)
        gap_change = add(f"{disparity.metric}_change", change, disparity.attribute.name)
        accuracy_change = add("accuracy_change", disparity.accuracy_change(people, self.shown[0], selected, tried))
        if not 0 < fewest < disparity.inputs.min_people:
            self.shown.append(selected)
        return Way(name, selected, selection, accuracy, gap, bad_rate, gap_change, accuracy_change)

    def look_elsewhere(self, way: Way, others: Sequence[Disparity], tried: int) -> None:
        """Narrowing one attribute's gap can widen another's."""
        for disparity in others:
            change = disparity.gap_change(self.people, self.shown[0], way.selected, tried * len(others))
            change = change.resting_on(disparity.fewest_between(self.people, way.selected, self.shown[:1]))
            change = change.resting_on(disparity.gap(self.people, way.selected).fewest or 0)
            measurement = self.result.add(
                f"{disparity.metric}_change",
                change,
                attribute=disparity.attribute.name,
                variant=way.name,
                aside=True,
                needs=(way.selection,),
            )
            if disparity.certain(change, worse=True) > 0:
                way.widens.append(measurement)


@dataclass(frozen=True, eq=False)
class CutOff:
    task: Task
    edge: float

    @property
    def shown(self) -> str:
        return figure(float(self.task.orient(np.array(self.edge))), "amount")

    @property
    def name(self) -> str:
        return f"cut-off {self.shown}"

    def selects(self, people: Cells) -> Bools:
        above = _scores(people, self.task) >= self.edge
        return above if self.task.kind == "multiclass" or self.task.cut.favours_positive else ~above


def _scores(people: Cells, task: Task) -> Floats:
    scores = np.asarray(people.score)
    return task.benefit(scores) if task.kind == "multiclass" else scores


def _edges(inputs: Inputs, people: Cells) -> Floats:
    """The steps of the performance curves. Any other edge would single out the few people between it and one."""
    known = people.labelled if len(people.labelled) else people
    order = Ranking.of(_scores(known, inputs.task), np.zeros(len(known), bool), known.weights)
    return order.scores[np.flatnonzero(np.diff(curve_steps(order, inputs, CURVE_STEPS))) + 1]


def sweep(comparer: WayComparer) -> dict[CutOff, Way]:
    """Every step near the audited decisions and fewer further off, each far enough from those already shown."""
    inputs, people, audited = comparer.disparity.inputs, comparer.people, comparer.shown[0]
    if people.score is None:
        return {}
    cutoffs = [CutOff(inputs.task, float(edge)) for edge in _edges(inputs, people)]
    distance = [people.weights.n[each.selects(people) != audited].sum() for each in cutoffs]
    away = np.abs(np.arange(len(cutoffs)) - (np.argmin(distance) if cutoffs else 0))
    wanted = [i for i in np.argsort(away, kind="stable") if away[i] <= _NEAR_STEPS or away[i] % _FAR_STRIDE == 0]
    ways: dict[CutOff, Way] = {}
    for index in wanted:
        cutoff = cutoffs[index]
        selected = cutoff.selects(people)
        is_new = distance[index] and cutoff.name not in {way.name for way in ways.values()}
        if is_new and not 0 < comparer.fewest_between(selected) < inputs.min_people:
            ways[cutoff] = comparer.measure(cutoff.name, selected, tried=len(wanted))
    return ways
