"""The values that one of the model's inputs takes among some people, and which of them may be shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.coding import band_of, combine, quantile_edges
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import as_text

FEW_VALUES = 16


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    values: pd.Series
    weights: Floats
    is_category: bool
    least: int
    """A value that fewer people share is rounded, or not shown."""

    @cached_property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "iuf" and not self.is_category and bool(np.isfinite(self._floats).any())

    @cached_property
    def _floats(self) -> Floats:
        return np.asarray(self.values.to_numpy(float, na_value=np.nan))

    @cached_property
    def numbers(self) -> Floats:
        """NaN where blank or infinite."""
        return np.where(np.isfinite(self._floats), self._floats, np.nan)

    @cached_property
    def codes(self) -> Ints:
        """Equal where the values are, blanks included."""
        return np.asarray(pd.factorize(self.values, use_na_sentinel=False)[0], np.int64)

    @cached_property
    def _known(self) -> Floats:
        return np.sort(self.numbers[~np.isnan(self.numbers)])

    @cached_property
    def spread(self) -> float:
        return float(self._known.std()) or 1.0

    @cached_property
    def _firsts(self) -> Ints:
        return np.unique(self.codes, return_index=True)[1]

    def common(self, most: int) -> list[Any]:
        """The values that enough people share, the most frequent first."""
        sizes = np.bincount(self.codes)
        order = np.argsort(-sizes, kind="stable")[:most]
        return list(self.values.take(self._firsts[order[sizes[order] >= self.least]]))

    def is_common(self, value: Any) -> bool:
        return int((self.values.isna() if pd.isna(value) else self.values == value).sum()) >= self.least

    def rounded(self, numbers: Floats) -> Floats:
        """To two digits, or as many as it takes to tell values apart in a narrow range, and whole if the column is."""
        known = self._known
        width = float(known[-1 - len(known) // 20] - known[len(known) // 20]) or float(known[-1] - known[0]) or 1.0
        places = np.floor(np.log10(np.clip(np.abs(numbers), width / 100, width))) - 1
        places = np.maximum(places, 0) if (known == known.round()).all() else places
        steps = 10.0**places
        near = np.round(numbers / steps) * steps
        # Rounding must not leave the column's range, beyond which a model may fail, as a logarithm does at zero.
        near += steps * ((near < known[0]).astype(int) - (near > known[-1])) * (known[0] < known[-1])
        return np.array([round(float(number), -int(place)) for number, place in zip(near, places, strict=True)])

    def grid(self, points: int) -> list[Any]:
        """Values that may be shown: the common ones, or for a number with many, round ones from low to high."""
        if not self.is_number:
            return self.common(points)
        distinct, sizes = np.unique(self._known, return_counts=True)
        if len(distinct) <= points and sizes[sizes < self.least].sum() <= max(self.least, sizes.sum() / 10):
            return list(distinct[sizes >= self.least])
        # The ends are left out, since each is one person's value.
        distinct, sizes = np.unique(self._known[self.least - 1 : len(self._known) - self.least + 1], return_counts=True)
        if not len(distinct):
            return []
        # A value that most people have, such as zero, counts for one point and leaves the others to the rest.
        running = np.cumsum(np.minimum(sizes, max((sizes.sum() - sizes.max()) / points, 1)))
        chosen = distinct[np.searchsorted(running, np.linspace(0, 0.995, points) * running[-1])]
        return list(np.unique(self._showable(chosen)))

    def _showable(self, numbers: Floats) -> Floats:
        sharing = np.searchsorted(self._known, numbers, side="right") - np.searchsorted(self._known, numbers)
        return np.where(sharing >= self.least, numbers, self.rounded(numbers))

    def typical(self, rows: Ints) -> Any:
        """Among these people, the middle number or the most frequent value."""
        if self.is_number and len(known := rows[~np.isnan(self.numbers[rows])]) >= max(len(rows) / 2, 1):
            known = known[np.argsort(self.numbers[known], kind="stable")]
            running = np.cumsum(self.weights[known])
            return self._showable(self.numbers[known[[np.searchsorted(running, running[-1] / 2)]]])[0]
        return self.values.iloc[self._firsts[np.bincount(self.codes[rows], self.weights[rows]).argmax()]]

    def bands(self, values: pd.Series | None = None) -> Ints:
        """The quarter of a number or the code of a category, for these values or the people's own. -1 if unseen."""
        if not self.is_number:
            if values is None:
                return self.codes
            both = pd.concat([self.values.take(self._firsts).astype(object), values.astype(object)])
            codes = pd.factorize(both, use_na_sentinel=False)[0][len(self._firsts) :]
            return np.where(codes < len(self._firsts), codes, -1)
        numbers = self.numbers if values is None else values.to_numpy(float, na_value=np.nan)
        distinct = np.unique(self._known)
        edges = quantile_edges(self.numbers, self.weights, 4) if len(distinct) > 4 else distinct
        return band_of(numbers, edges[(distinct[0] < edges) & (edges <= distinct[-1])])


def with_values(pool: pd.DataFrame, new: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """The pool with further rows, whose columns start with the new values and keep their types."""
    extra = max(map(len, new.values()), default=0)
    columns = {}
    for name, column in pool.items():
        values = pd.Series(list(new.get(str(name), ())), dtype=column.dtype)
        filler = column.take(np.zeros(extra - len(values), int))
        columns[name] = pd.concat([part for part in (column, values, filler) if len(part)], ignore_index=True)
    return pd.DataFrame(columns)


def spelt(value: Any, *, is_number: bool) -> str:
    """A value as it reads in a sentence."""
    if pd.isna(value) or not as_text(value):
        return "not given"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not is_number:
        return as_text(value)
    # Four digits stay together, so that a year reads as one.
    size = abs(float(value))
    return ("−" if value < 0 else "") + (f"{size:,.12g}" if size >= 10_000 else f"{size:.7g}")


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


def code(values: pd.Series, *, is_category: bool = False) -> Coded:
    if is_category or values.dtype.kind not in "iufmM":
        return Coded(np.asarray(pd.factorize(values, use_na_sentinel=False)[0], np.int64))
    in_order = np.asarray(pd.factorize(values, sort=True)[0], np.int64)
    return Coded(by_first_appearance(in_order), mid_ranks(in_order))


def amounts(column: pd.Series) -> Floats | None:
    """A column's numbers, with NaN for blanks, if it holds numbers."""
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "iuf" else None


def few_levels(cells: pd.Series | Floats, most: int) -> Ints:
    """At most `most` codes, all in use: bands of a number, or the commonest values and then all the rest."""
    return combine([code(pd.Series(cells)).levels(most - 1, 1, most - 1)])
