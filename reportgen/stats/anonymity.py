"""Classes of people who look alike, and how varied a sensitive value is within each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.stats.mass import Floats, Ints

_LARGEST_KEY = 2**62


def _dense(keys: Ints) -> Ints:
    """Number the distinct keys from 0, in their order. Marking them off is much quicker than sorting, where it fits."""
    if keys.max() > 8 * len(keys):
        return np.asarray(np.unique(keys, return_inverse=True)[1], np.int64)
    is_used = np.zeros(keys.max() + 1, bool)
    is_used[keys] = True
    return np.asarray((np.cumsum(is_used) - 1)[keys], np.int64)


def combine(columns: Iterable[Ints]) -> Ints:
    """Number the distinct combinations of some columns of codes, in order of the first column, then the second."""
    keys, *others = columns
    for codes in others:
        size = int(codes.max()) + 1
        if (int(keys.max()) + 1) * size > _LARGEST_KEY:
            keys = _dense(keys)
        keys = keys * size + codes
    return _dense(keys)


def one_of_each(codes: Ints) -> Ints:
    """For each code from 0 up, a position that holds it."""
    positions = np.empty(codes.max() + 1, np.int64)
    positions[codes] = np.arange(len(codes))
    return positions


def surprise(counts: Floats) -> Floats:
    """The bits that it takes to name each value, given how many people have it."""
    return np.asarray(np.log2(counts.sum() / counts))


@dataclass(frozen=True)
class Mix:
    """The rows that have each sensitive value in each class, in order of class and then of value."""

    classes: Ints
    values: Ints
    rows: Floats

    @classmethod
    def of(cls, classes: Ints, values: Ints, rows: Floats) -> "Mix":
        pairs = combine([classes, values])
        each = one_of_each(pairs)
        return cls(classes[each], values[each], np.asarray(np.bincount(pairs, rows), float))

    @property
    def distinct(self) -> Ints:
        return np.bincount(self.classes)

    @property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.classes, prepend=-1))

    @property
    def _shares(self) -> Floats:
        return np.asarray(self.rows / np.bincount(self.classes, self.rows)[self.classes])

    @property
    def top_share(self) -> Floats:
        return np.maximum.reduceat(self._shares, self._starts)

    def distance(self, *, ordered: bool) -> Floats:
        """Each class's earth mover's distance from the whole table (Li, Li and Venkatasubramanian, 2007)."""
        overall = np.bincount(self.values, self.rows) / self.rows.sum()
        size = len(overall)
        if not ordered or size < 3:
            return np.asarray(np.bincount(self.classes, np.maximum(self._shares - overall[self.values], 0)), float)
        # A class's distribution function is flat between its own values, so each stretch is summed in closed form.
        curve, starts = np.cumsum(overall), self._starts
        area = np.r_[0, np.cumsum(curve)]
        running = np.cumsum(self.rows)
        level = (running - (running - self.rows)[starts][self.classes]) / np.add.reduceat(self.rows, starts)[
            self.classes
        ]
        begin, end = self.values, np.r_[self.values[1:], size]
        end[starts[1:] - 1] = size
        cross = np.clip(np.searchsorted(curve, level), begin, end)
        stretches = level * (2 * cross - begin - end) + area[begin] + area[end] - 2 * area[cross]
        return np.asarray((np.bincount(self.classes, stretches) + area[self.values[starts]]) / (size - 1))
