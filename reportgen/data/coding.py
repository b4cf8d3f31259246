"""Turn a column into small whole numbers: a code for each value however it is spelt, or the band of each number."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, N
from reportgen.stats.weights import Floats, Ints
from reportgen.text.values import as_text, match_key

BLANK = -1

_LARGEST_KEY = 2**62
_TAILS = (1e-4, 1e-3, 1e-2)

BINS = 10


def encode(values: pd.Series, codes: Mapping[str, int], *, blank: int = BLANK, other: int = BLANK) -> Ints:
    """`codes` is by `match_key`."""
    positions, distinct = pd.factorize(values)
    keys = [match_key(value) for value in distinct]
    lookup = np.array([*(codes.get(key, other) if key else blank for key in keys), blank], np.int64)
    return np.asarray(lookup[positions])


def spellings(datasets: Iterable[Dataset], column: str) -> dict[str, Counter[str]]:
    """For each value, by `match_key`, the rows that spell it each way. Blanks are left out."""
    found: dict[str, Counter[str]] = {}
    for dataset in datasets:
        if dataset.has(column):
            counts = dataset.distinct(column).dropna(subset=[column])
            for value, rows in zip(counts[column], counts[N], strict=True):
                if key := match_key(value):
                    found.setdefault(key, Counter())[as_text(value)] += int(rows)
    return found


def usual(spelt: Counter[str]) -> str:
    return min(spelt, key=lambda text: (-spelt[text], not text.istitle(), text))


def in_order(names: Iterable[str]) -> list[str]:
    """Numbers by size, then text by alphabet."""

    def place(name: str) -> tuple[float, str]:
        number = pd.to_numeric(name, errors="coerce")
        return np.inf if pd.isna(number) else float(number), name.casefold()

    return sorted(names, key=place)


def values_of(datasets: Iterable[Dataset], column: str | None) -> list[str]:
    """A column's distinct values in their usual spelling."""
    return in_order(map(usual, spellings(datasets, column).values())) if column else []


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


def band_of(numbers: Floats, edges: Sequence[float] | Floats) -> Ints:
    """How many of the edges each number has reached. Blanks have a band of their own, after the others."""
    # For so few edges, comparing with each is quicker than a search.
    blanks = np.isnan(numbers) * np.int16(len(edges) + 1)
    return np.asarray(sum((numbers >= edge for edge in edges), blanks), np.int64)


def banded(number: nw.Expr, edges: Sequence[float], values: Sequence[float] = (), dtype: Any = nw.Int16) -> nw.Expr:
    """`band_of` on any engine, or the one of `values` that stands for each band. A blank stays blank."""
    found = _choose(number, edges, lambda band: nw.lit(values[band] if values else band, dtype))
    return nw.when(~number.is_null()).then(found)


def _choose(number: nw.Expr, edges: Sequence[float], leaf: Callable[[int], nw.Expr], first: int = 0) -> nw.Expr:
    """`leaf(i)` where the number has reached `i` of the edges, by binary search. A blank reaches none."""
    if not len(edges):
        return leaf(first)
    middle = len(edges) // 2
    above, below = (
        _choose(number, edges[middle + 1 :], leaf, first + middle + 1),
        _choose(number, edges[:middle], leaf, first),
    )
    return nw.when(number >= float(edges[middle])).then(above).otherwise(below)


@dataclass(frozen=True)
class Bins:
    """Knots at quantiles, with each gap between them divided evenly. A knot starts a bin."""

    knots: Floats
    parts: int

    @classmethod
    def fit(cls, sample: Floats, edges: Sequence[float], knots: int, parts: int) -> "Bins":
        """No bin straddles one of `edges`, so decisions stay exact."""
        levels = np.r_[np.linspace(0, 1, knots), _TAILS, 1 - np.array(_TAILS)]
        known = sample[~np.isnan(sample)]
        return cls(np.unique(np.r_[np.quantile(known, levels, method="lower") if len(known) else [0.0], edges]), parts)

    def index(self, number: nw.Expr) -> nw.Expr:
        def leaf(reached: int) -> nw.Expr:
            start = nw.lit(reached * self.parts, nw.Int32)
            if reached in (0, len(self.knots)) or self.parts == 1:
                return start
            low, high = float(self.knots[reached - 1]), float(self.knots[reached])
            part = ((number - low) / (high - low) * self.parts).floor().clip(0, self.parts - 1)
            return part.cast(nw.Int32) + start

        return _choose(number, list(self.knots), leaf)

    def middles(self, index: pd.Series) -> Floats:
        """Beyond the outer knots, which are a sample's extremes, a score counts as lying at them."""
        reached, part = np.divmod(index.to_numpy(np.int64), self.parts)
        low, high = np.r_[self.knots[0], self.knots][reached], np.r_[self.knots, np.inf][reached]
        width = np.where(np.isinf(high), 0, high - low)
        return np.asarray(np.minimum(low + (part + 0.5) / self.parts * width, np.nextafter(high, -np.inf)))


def quantile_edges(values: Floats, weights: Floats, bins: int = BINS) -> Floats:
    """Bins of about equal weight. Edges lie midway between values, so a tiny shift moves nobody across one."""
    known = np.isfinite(values) & (weights > 0)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not len(distinct):
        return distinct
    shares = np.bincount(codes, weights[known]) / weights[known].sum()
    steps = np.diff(distinct) if len(distinct) > 1 else np.array([abs(distinct[0]) / 10 or 1.0])
    between = np.r_[distinct[0] - steps[0] / 2, distinct[:-1] + np.diff(distinct) / 2, distinct[-1] + steps[-1] / 2]
    after = np.searchsorted(np.cumsum(shares), np.arange(1, bins) / bins - 1e-9) + 1
    # A common value gets a bin to itself, so that moving off it shows even at either end of the range.
    common = np.flatnonzero(shares >= 1 / bins)
    return np.asarray(between[np.unique(np.r_[after, common, common + 1])])
