"""Find the trace that one column leaves in the others, and take it out without leaving their real values.

A basis divides the rows into bins of the column. A trace is any difference between an input's distribution within a
bin and its pooled distribution. Removing it gives each row a donor: the row whose value of that input it takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.data.features import Coded
from reportgen.stats.estimates import Floats, Ints, Weights

# The chance that a column which leaves no trace is linked to any input at all.
FALSE_LINK = 0.001
_LEAST_PER_LEVEL = 5
_MOST_LEVELS = 500


def _table(basis: Ints, levels: Ints, weights: Floats) -> Floats:
    height, width = int(basis.max()) + 1, int(levels.max()) + 1
    return np.asarray(np.bincount(basis * width + levels, weights, height * width), float).reshape(height, width)


def chi_square(counts: Floats) -> tuple[float, int]:
    """A test statistic for independence, and its degrees of freedom.

    Pearson's statistic overshoots when one row falls in a rare cell, and the likelihood ratio when many cells are
    thin, so this is the smaller of the two.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    pearson = ((counts - expected) ** 2 / expected).sum()
    likelihood = 2 * scipy.special.xlogy(counts, counts / expected).sum()
    return max(float(min(pearson, likelihood)), 0.0), (counts.shape[0] - 1) * (counts.shape[1] - 1)


@dataclass(frozen=True)
class _Lineup:
    """Rows in order of value, with their running weight."""

    rows: Ints
    running: Floats

    def at(self, weight: Floats) -> Ints:
        return self.rows[np.minimum(np.searchsorted(self.running, weight, side="right"), len(self.rows) - 1)]


class Traces:
    def __init__(self, columns: Sequence[Coded], weights: Weights, random: np.random.Generator) -> None:
        self.columns, self.weights, self.random = columns, weights, random
        self.bins = int(np.clip(weights.effective // 100, 3, 10))
        self._levels = [column.levels(self.bins, _LEAST_PER_LEVEL, _MOST_LEVELS) for column in columns]
        self._lineups = [self._line_up(column, levels) for column, levels in zip(columns, self._levels, strict=True)]
        self._everyone = _Lineup(np.arange(len(weights.w)), np.cumsum(weights.w))

    def _line_up(self, column: Coded, levels: Ints) -> _Lineup:
        # Each column breaks its ties in its own random order, or the same people would move in all of them.
        shuffled = self.random.permutation(len(levels))
        keys = column.ranks if column.ranks is not None and column.is_continuous else levels
        rows = shuffled[np.argsort(keys[shuffled], kind="stable")]
        return _Lineup(rows, np.cumsum(self.weights.w[rows]))

    def anyone(self, size: int) -> Ints:
        """Rows drawn at random, by weight."""
        return self._everyone.at(self.random.random(size) * self.weights.weight)

    def typical(self, index: int) -> int:
        """A row that holds the column's median or, for a category, its commonest value."""
        column, weights = self.columns[index], self.weights.w
        if column.ranks is None or not column.known.any():
            return int(np.argmax(column.codes == np.bincount(column.codes, weights).argmax()))
        rows = np.argsort(column.ranks, kind="stable")
        return int(rows[np.searchsorted(np.cumsum(weights[rows]), weights[column.known].sum() / 2)])

    def linked(self, basis: Ints, own: int | None) -> dict[int, float]:
        """The inputs that bear the basis's trace beyond doubt, each with the strength of the link."""
        bins = self.weights.by(basis, int(basis.max()) + 1)
        # Each bin counts for its own effective size, since weights often differ by group.
        weights = self.weights.w * (bins.w / np.where(bins.w2 > 0, bins.w2, 1))[basis]
        others = [index for index in range(len(self.columns)) if index != own]
        found = {}
        for index in others:
            statistic, freedom = chi_square(_table(basis, self._levels[index], weights))
            if freedom and scipy.special.chdtrc(freedom, statistic) < FALSE_LINK / len(others):
                found[index] = statistic - freedom
        return found

    def unseen(self, basis: Ints) -> float:
        """About the largest share of an input's variance that the basis could explain and still go unlinked."""
        freedom = max(int(np.count_nonzero(np.bincount(basis))) - 1, 1) * (self.bins - 1)
        critical = scipy.special.chdtri(freedom, FALSE_LINK / len(self.columns))
        return float(critical - freedom) / self.weights.effective

    def donors(self, index: int, basis: Ints, rows: Ints) -> Ints:
        """For these rows, donors that give the input its pooled distribution within every bin."""
        column, lineup = self.columns[index], self._lineups[index]
        if not column.is_continuous:
            return self._reassign(self._levels[index], lineup, basis, rows)
        known = column.known
        donors = rows if known.all() else self._reassign((~known).astype(np.int64), lineup, basis, rows)
        matched = lineup.at(self._pooled_places(column, lineup, basis)[rows])
        return np.where(known[rows] & known[donors], matched, donors)

    def _pooled_places(self, column: Coded, lineup: _Lineup, basis: Ints) -> Floats:
        """Each row's quantile within its bin, as a running weight in the whole lineup."""
        in_order = lineup.rows[: column.known.sum()]
        rows = in_order[np.argsort(basis[in_order].astype(np.int16), kind="stable")]
        weights, bins = self.weights.w[rows], basis[rows]
        sizes = np.bincount(bins, weights)
        quantiles = (np.cumsum(weights) - weights / 2 - (np.cumsum(sizes) - sizes)[bins]) / sizes[bins]
        places = np.zeros(len(basis))
        places[rows] = quantiles * sizes.sum()
        return places

    def _reassign(self, levels: Ints, lineup: _Lineup, basis: Ints, rows: Ints) -> Ints:
        """Move as few rows as possible: only a level's surplus in a bin, and only to the levels that the bin lacks."""
        table = _table(basis, levels, self.weights.w)
        sizes = table.sum(axis=0)
        excess = table - np.outer(table.sum(axis=1), sizes) / sizes.sum()
        # Drawn for every row, so that later draws do not depend on how many moved.
        leave, where, whose = self.random.random((3, len(rows)))
        cells = basis[rows], levels[rows]
        moves = leave * table[cells] < excess[cells] - 1e-9 * table[cells]
        room = np.cumsum(np.maximum(-excess, 0), axis=1)[basis[rows[moves]]]
        target = (room <= where[moves, None] * room[:, -1:]).sum(axis=1)
        donors = rows.copy()
        donors[moves] = lineup.at(np.cumsum(sizes)[target] - whose[moves] * sizes[target])
        return donors
