"""A column reduced to which rows are alike and in what order, so that no result depends on its units or labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.mass import Bools, Floats, Ints

FEW_VALUES = 16


def by_first_appearance(codes: Ints) -> Ints:
    _, first, positions = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[positions])


def mid_ranks(codes: Ints) -> Floats:
    """The share of rows below each row, with ties counting half. Negative codes are blanks, and give NaN."""
    sizes = np.bincount(codes[codes >= 0])
    return np.asarray(np.r_[(np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1), np.nan][codes])


def pooled(codes: Ints, least: int, most: int) -> Ints:
    """Keep the `most` commonest levels that have `least` rows, numbered by size, and make one level of the rest."""
    sizes = np.bincount(codes)
    kept = min(int((sizes >= least).sum()), most)
    return np.asarray(np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), kept)[codes])


@dataclass(frozen=True, eq=False)
class Coded:
    codes: Ints
    """Equal where the values are equal, numbered by first appearance. A blank is a value."""
    ranks: Floats | None = None
    """From `mid_ranks`, for numbers and dates."""

    @cached_property
    def _has_many_numbers(self) -> bool:
        """A number with few values may be a category's code, so it is treated as a category."""
        return self.ranks is not None and int(self.codes.max()) >= FEW_VALUES

    @cached_property
    def _usual(self) -> Bools:
        """The rows with the value that most rows have, such as 0 or a blank, if there is one."""
        sizes = np.bincount(self.codes)
        return np.asarray((sizes > len(self.codes) / 2)[self.codes])

    @cached_property
    def is_continuous(self) -> bool:
        return self._has_many_numbers and not self._usual.any()

    @cached_property
    def known(self) -> Bools:
        assert self.ranks is not None
        return ~np.isnan(self.ranks)

    def levels(self, bins: int, least: int, most: int) -> Ints:
        """Rank bins, with one more for blanks, or else the `pooled` categories."""
        if self.ranks is None or not self._has_many_numbers:
            return pooled(self.codes, least, most)
        if self.is_continuous:
            return np.nan_to_num(self.ranks * bins, nan=bins).astype(np.int64)
        # The usual value would fill most bins, so it takes one and the other values share the rest.
        rest = mid_ranks(np.where(self._usual | ~self.known, -1, np.unique(self.ranks, return_inverse=True)[1]))
        parts = max(bins // 2, 1)
        return np.where(self._usual, 0, 1 + np.nan_to_num(rest * parts, nan=parts).astype(np.int64))
