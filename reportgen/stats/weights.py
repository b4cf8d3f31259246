"""Who is behind some cells of a table: their rows, their weights and, where rows repeat, which person each is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
UNFOLLOWED = -1
"""In a very large table only a sample of people is told apart. This stands for the others."""
_ENOUGH_FOLLOWED = 50
# Over the number of people, this is Student's correction and the bias of a clustered variance, to first order.
_FEW_PEOPLE = 3.5


@dataclass(frozen=True)
class Clusters:
    """Parts of cells, each of which holds the rows of one person."""

    person: Ints
    w: Floats
    w2: Floats
    heads: Floats
    """The part's rows, as a share of all that person's."""
    cell: Ints | None = None
    """None while each cell is one part."""

    @property
    def cells(self) -> Ints:
        return np.arange(len(self.w)) if self.cell is None else self.cell

    def _parts(self, index: Any, cell: Ints | None) -> Clusters:
        return Clusters(self.person[index], self.w[index], self.w2[index], self.heads[index], cell)

    def taken(self, index: Any, size: int) -> Clusters:
        chosen = np.atleast_1d(np.arange(size)[index])
        if self.cell is None:
            return self._parts(chosen, None)
        places = np.full(size, -1)
        places[chosen] = np.arange(len(chosen))
        kept = np.flatnonzero(places[self.cell] >= 0)
        return self._parts(kept, places[self.cell[kept]])

    def where(self, keep: Bools) -> Clusters:
        kept = np.flatnonzero(keep[self.cells])
        return self._parts(kept, self.cells[kept])

    def beside(self, other: Clusters, offset: int) -> Clusters:
        mine, theirs = ((each.person, each.w, each.w2, each.heads) for each in (self, other))
        person, w, w2, heads = (np.concatenate(pair) for pair in zip(mine, theirs, strict=True))
        return Clusters(person, w, w2, heads, np.r_[self.cells, other.cells + offset])

    @cached_property
    def _followed(self) -> tuple[Clusters, Ints, Floats]:
        """The parts whose person is known, those people numbered from 0, and each one's weight."""
        kept = np.flatnonzero(self.person != UNFOLLOWED)
        own = self._parts(kept, self.cells[kept])
        is_here = np.zeros(own.person.max(initial=0) + 1, bool)
        is_here[own.person] = True
        numbers = (np.cumsum(is_here) - 1)[own.person]
        return own, numbers, np.asarray(np.bincount(numbers, own.w), float)

    @property
    def _is_sample(self) -> bool:
        return len(self._followed[1]) < len(self.w)

    @property
    def _is_blind(self) -> bool:
        return self._is_sample and len(self._followed[2]) < _ENOUGH_FOLLOWED

    @property
    def people(self) -> int:
        """Beyond those followed, `heads` adds up to a floor, which is exact for a set that holds whole people."""
        own, _, weights = self._followed
        if self._is_blind:
            return max(len(weights), int(self.heads.sum() + 1e-6), 1)
        return round(self.heads.sum() * len(weights) / own.heads.sum()) if self._is_sample else len(weights)

    def worst_effect(self, rows: float) -> float:
        """The design effect if all the rows of a person were alike."""
        own, _, weights = self._followed
        if self._is_blind:
            return 2 * rows / self.people
        return max(float(weights @ weights / own.w2.sum()), 1.0) if own.w2.any() else 1.0

    def design_effect(self, deviations: Floats, rows: float) -> float:
        """How many times the variance of a weighted sum is what it would be if every row were another person."""
        (own, numbers, weights), worst = self._followed, self.worst_effect(rows)
        values = deviations[own.cells]
        apart = float(own.w2 @ values**2)
        if self._is_blind or worst < 1 + 1e-9 or apart < 1e-18 * own.w2.sum() * (values**2).max() or not apart:
            return worst
        squares = np.bincount(numbers, own.w * values) ** 2
        measured = max(float(squares.sum()) / apart, 1.0)
        # The variance rests on those who carry it. Where they are few, it leans towards the worst case.
        carriers = float(squares.sum() ** 2 / (squares @ squares)) if squares.any() else len(weights)
        leaning = float(measured * (max(worst, measured) / measured) ** (1 / (1 + carriers)))
        people = float(weights.sum() ** 2 / (weights @ weights))
        return leaning * (1 + _FEW_PEOPLE * (1 - 1 / worst) / people)


@dataclass(frozen=True)
class Weights:
    """Rows, their weights and their squared weights, for each of some cells."""

    n: Floats
    w: Floats
    w2: Floats
    clusters: Clusters | None = None
    """None where every row is another person."""

    @classmethod
    def of_rows(cls, weights: Floats) -> Weights:
        return cls(np.ones(len(weights)), weights, weights**2)

    @classmethod
    def equal(cls, rows: int) -> Weights:
        return cls.of_rows(np.ones(rows))

    def __getitem__(self, index: Any) -> Weights:
        clusters = self.clusters and self.clusters.taken(index, len(self.n))
        return Weights(self.n[index], self.w[index], self.w2[index], clusters)

    def __add__(self, other: Weights) -> Weights:
        """Cell by cell."""
        clusters = self.clusters and other.clusters and self.clusters.beside(other.clusters, 0)
        return Weights(self.n + other.n, self.w + other.w, self.w2 + other.w2, clusters)

    def then(self, other: Weights) -> Weights:
        """These cells, and after them the other's."""
        clusters = self.clusters and other.clusters and self.clusters.beside(other.clusters, len(self.n))
        return Weights(np.r_[self.n, other.n], np.r_[self.w, other.w], np.r_[self.w2, other.w2], clusters)

    def by(self, codes: NDArray[Any], size: int) -> Weights:
        """Add up the cells that share a code."""
        n, w, w2 = (np.bincount(codes, part, size).astype(float) for part in (self.n, self.w, self.w2))
        return Weights(n, w, w2, self.clusters and replace(self.clusters, cell=codes[self.clusters.cells]))

    def where(self, keep: Bools) -> Weights:
        """The same cells, with the others emptied."""
        return Weights(self.n * keep, self.w * keep, self.w2 * keep, self.clusters and self.clusters.where(keep))

    @property
    def rows(self) -> int:
        return round(float(self.n.sum()))

    @property
    def people(self) -> int:
        return self.clusters.people if self.clusters else self.rows

    @property
    def heads(self) -> Floats:
        """Numbers that add up, over any of the cells, to no more than the people in them."""
        if self.clusters is None:
            return self.n
        return np.asarray(np.bincount(self.clusters.cells, self.clusters.heads, len(self.n)), float)

    @property
    def weight(self) -> float:
        return float(self.w.sum())

    @property
    def _kish(self) -> float:
        weight = self.weight
        return weight**2 / float(self.w2.sum()) if weight else 0.0

    @property
    def effective(self) -> float:
        """Kish's effective sample size, with all the rows of a person taken to be alike."""
        return self._kish / self.worst_effect

    def design_effect(self, values: Floats | Bools) -> float:
        """What repeated people do to the variance of the mean of these values, one for each cell."""
        if self.clusters is None or not self.weight:
            return 1.0
        numbers = np.atleast_1d(np.asarray(values, float))
        centre = np.clip(numbers @ np.atleast_1d(self.w) / self.weight, numbers.min(), numbers.max())
        return self.clusters.design_effect(numbers - centre, self.rows)

    def effective_for(self, values: Floats | Bools) -> float:
        """The effective sample size of their mean, allowing for how alike each person's rows really are."""
        return self._kish / self.design_effect(values)

    @property
    def unweighted(self) -> Weights:
        """With every row counting once. Each cell must still be one part."""
        return Weights(self.n, self.n, self.n, self.clusters and replace(self.clusters, w=self.n, w2=self.n))

    @property
    def worst_effect(self) -> float:
        """The design effect if all the rows of a person were alike."""
        return self.clusters.worst_effect(self.rows) if self.clusters and self.rows else 1.0

    @property
    def per_person(self) -> Weights:
        """With each person counting once, however many rows they have. Each cell must still be one part."""
        if self.clusters is None:
            return self
        share = self.clusters.heads / self.n
        w, w2 = self.w * share, self.w2 * share**2
        return Weights(self.n, w, w2, replace(self.clusters, w=w, w2=w2))
