"""The gap that an alternative should narrow, and the accuracy that it may cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.deciding import fairness_options
from reportgen.checks.fairness.definitions import FOUR_FIFTHS, GAP, Definition, definitions_for
from reportgen.stats import tradeoff
from reportgen.stats.estimates import Estimate
from reportgen.stats.tradeoff import CELLS, UNKNOWN

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Bools, Floats, Ints

# The rate behind each of the definitions' gaps, where the positive outcome is the favourable one and where it is not.
_RATES = {
    "tpr_gap": ("merited", "unmerited"),
    "tnr_gap": ("unmerited", "merited"),
    "fpr_gap": ("unmerited", "merited"),
    "precision_gap": ("right_if_selected", "right_if_refused"),
    "accuracy_gap": ("accuracy", "accuracy"),
}


def merit_of(people: Tally, inputs: Inputs) -> Ints:
    """Whether each true outcome is one that the favourable decision is meant for."""
    task, labels = inputs.task, people.label
    if labels is None or inputs.labels_are_selective:
        return np.full(len(people), UNKNOWN)
    if task.kind == "binary":
        merited = labels == int(bool(task.cut.favours_positive))
    else:
        merited = task.cut.is_favourable(task.rule.apply(labels) if task.rule else np.nan_to_num(labels).astype(int))
    return np.where(np.isnan(labels), UNKNOWN, merited)


def definition_for(inputs: Inputs) -> Definition:
    """The chosen definition, or demographic parity where that one cannot be measured from decisions."""
    definitions = definitions_for(inputs.task)
    chosen = definitions.get(fairness_options(inputs).definition or "")
    has_outcomes = (merit_of(inputs.tally(inputs.test), inputs) != UNKNOWN).any()
    return chosen if chosen and has_outcomes and {*chosen.metrics} <= {*_RATES} else definitions["demographic_parity"]


@dataclass(frozen=True)
class Yardstick:
    inputs: Inputs
    attribute: Attribute
    rates: tuple[str, ...]
    """The error rates whose gaps count. With none, the impact ratio does."""
    places: Ints
    """By group code: 0 for the reference, then the other groups compared, then `size` for everyone else."""
    size: int
    note: str
    """Which groups are not compared as they stand."""

    @classmethod
    def of(cls, inputs: Inputs, attribute: Attribute, definition: Definition) -> Yardstick | None:
        rule, task = fairness_options(inputs).benchmarking, inputs.task
        groups = [group for group, _ in inputs.tally(inputs.test).split(attribute)]
        large = [g for g in groups if g.rows >= inputs.min_people and (rule.admits(g) or g.name == attribute.reference)]
        if len(large) < 2:
            return None
        large.sort(key=lambda group: (group.name != attribute.reference, -group.rows))
        others, note = sum(group.rows for group in groups if group not in large), ""
        places = np.full(len(attribute.groups), len(large))
        if 0 < others < inputs.min_people:  # Left out, they could be worked out from the whole.
            places[:] = np.argmin([group.rows for group in large])
            note = "A few people in very small groups are counted with the smallest of the others."
        elif others:
            note = "Small and unknown groups are left out of the gap."
        places[[attribute.groups.index(group.name) for group in large]] = np.arange(len(large))
        side = int(task.kind == "binary" and not task.cut.favours_positive)
        rates = tuple(_RATES[metric][side] for metric in definition.metrics if metric in _RATES)
        return cls(inputs, attribute, rates, places, len(large), note)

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
        sign = -self.better if worse else self.better
        return -np.inf if estimate.value is None else min(sign * end for end in estimate.interval())

    def _groups(self, people: Tally) -> Ints:
        return self.places[people.groups[self.attribute.name]]

    def gap(self, people: Tally, selected: Bools) -> Estimate:
        codes = self._groups(people) * CELLS + merit_of(people, self.inputs) * 2 + selected
        cells = people.mass.by(codes, (self.size + 1) * CELLS)
        parts = [cells[place * CELLS : (place + 1) * CELLS] for place in range(self.size)]
        if not self.rates:
            return tradeoff.lowest_ratio([tradeoff.rate_of("selection", part) for part in parts if part.weight])
        return tradeoff.widest_gap([[tradeoff.rate_of(name, part) for part in parts] for name in self.rates])

    def overall(self, name: str, people: Tally, selected: Bools) -> Estimate:
        return tradeoff.rate_of(name, people.mass.by(merit_of(people, self.inputs) * 2 + selected, CELLS))

    def _gap_of(self, weights: Floats) -> Floats:
        compared = weights[..., : self.size, :]
        if not self.rates:
            rates = tradeoff.shares("selection", compared)
            return np.asarray(rates.min(axis=-1) / rates.max(axis=-1))
        kinds = np.array([tradeoff.shares(name, compared) for name in self.rates])
        return np.asarray(np.abs(kinds - kinds[..., :1]).max(axis=(0, -1)))

    def gap_change(self, people: Tally, before: Bools, after: Bools, tried: int) -> Estimate:
        sides = merit_of(people, self.inputs), before.astype(int), after.astype(int)
        cells = tradeoff.paired_cells(self._groups(people), *sides, people.mass, self.size + 1)
        return tradeoff.paired_change(self._gap_of, cells, tried, self.inputs.random("alternatives/gap"))

    def accuracy_change(self, people: Tally, before: Bools, after: Bools, tried: int) -> Estimate:
        merit = merit_of(people, self.inputs)
        known = people.mass.where(merit != UNKNOWN)
        cells = tradeoff.paired_cells(np.zeros_like(merit), merit, before.astype(int), after.astype(int), known, 1)
        rng = self.inputs.random("alternatives/accuracy")
        return tradeoff.paired_change(
            lambda weights: tradeoff.shares("accuracy", weights[..., 0, :]), cells, tried, rng
        )

    def fewest_between(self, people: Tally, selected: Bools, shown: Sequence[Bools]) -> int:
        """The smallest set of people whose outcomes a difference from any of `shown` would give back, or 0."""
        known, groups = merit_of(people, self.inputs) != UNKNOWN, self._groups(people)
        counts = []
        for other in shown:
            differing = people.mass.n * (selected != other)
            counts += [differing.sum(), differing[known].sum()]
            if self.rates:
                counts += list(np.bincount(groups[known], differing[known], self.size)[: self.size])
        return int(min((each for each in counts if each), default=0))
