"""Guess who is in a group from other columns, always on rows that the guess was not fitted to.

Each column is replaced by the group's rate at its level. A ridge regression combines those, and the pairs of columns
that clearly explain what is left add their cells. It is close to boosted trees on tables, in a small part of the time.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.data.features import Coded
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.estimates import Bools, Floats, Ints

FOLDS = 3
_PRIOR_ROWS = 3.0
_RIDGE = 0.01
_COARSE = 4
_MOST_PAIRED = 20
_PAIRS = 3
# Chi-square on the 16 cells of a pair. Chance gives it for fewer than one pair in a million.
_CLEAR_PAIR = 60.0


class Recovery:
    def __init__(self, columns: Sequence[Coded], weights: Floats) -> None:
        self.weights = weights / weights.mean()
        bins = max(round(0.7 * len(weights) ** (1 / 3)), 4)
        levels = np.column_stack([column.levels(bins, 2, len(weights)) for column in columns])
        widths = levels.max(axis=0) + 1
        self._cells, self._size = levels + np.cumsum(widths) - widths, int(widths.sum())
        coarse = np.column_stack([column.levels(_COARSE, 2, _COARSE - 1) for column in columns])
        self._coarse = np.minimum(coarse, _COARSE - 1)

    def guesses(self, is_member: Bools) -> tuple[Floats, Floats]:
        """Each row's score from all the columns together, and from each column alone."""
        # Folds take turns within the members and within the rest, so that all have the same rate.
        folds = np.where(is_member, np.cumsum(is_member), np.cumsum(~is_member)) % FOLDS
        # Rounded, so that the last bits of a sum cannot break a tie.
        found = out_of_fold(folds, partial(self._guess, is_member)).round(9)
        return found[:, 0], found[:, 1:]

    def _guess(self, is_member: Bools, fit: Bools, held: Bools) -> Floats:
        weights = self.weights[fit]
        target = is_member[fit] - np.average(is_member[fit], weights=weights)
        known, alone = self._rates(fit, held, target)
        scaled = known * np.sqrt(weights)[:, None]
        penalty = _RIDGE * float(weights @ target**2) * np.eye(known.shape[1])
        links = (weights * target) @ known
        slopes = np.linalg.solve(scaled.T @ scaled + penalty, links)
        paired = self._coarse[:, np.argsort(-links, kind="stable")[:_MOST_PAIRED]]
        return np.column_stack([alone @ slopes + self._from_pairs(paired, fit, target - known @ slopes)[held], alone])

    def _rates(self, fit: Bools, held: Bools, target: Floats) -> tuple[Floats, Floats]:
        """A fitted row's rates leave that row out, or a column of identifiers would look perfect."""
        cells, weights = self._cells[fit], self.weights[fit]
        own = weights * target
        sums, sizes = (np.bincount(cells.ravel(), np.repeat(v, cells.shape[1]), self._size) for v in (own, weights))
        padded = sizes + _PRIOR_ROWS
        return (sums[cells] - own[:, None]) / (padded[cells] - weights[:, None]), (sums / padded)[self._cells[held]]

    def _from_pairs(self, coarse: Ints, fit: Bools, left: Floats) -> Floats:
        weights, width = self.weights[fit], coarse.shape[1]
        flags = np.eye(_COARSE)[coarse[fit]].reshape(len(left), -1)
        sums, noise = ((flags.T * v) @ flags for v in (weights * left, (weights * left) ** 2))
        evidence = sums**2 / (noise + np.mean(left**2) + 1e-12)
        strength = np.triu(evidence.reshape(width, _COARSE, width, _COARSE).sum(axis=(1, 3)), 1).round(6)
        target, added = np.zeros(len(fit)), np.zeros(len(fit))
        target[fit] = left
        for place in np.argsort(-strength, axis=None, kind="stable")[:_PAIRS]:
            first, second = divmod(int(place), width)
            if strength[first, second] > _CLEAR_PAIR:
                cells = coarse[:, first] * _COARSE + coarse[:, second]
                added += level_means(cells, target - added, self.weights * fit, 0, _PRIOR_ROWS)
        return added
