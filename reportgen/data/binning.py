"""Cut a number into bands, in memory or on any engine. A band includes its lower edge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.stats.estimates import Floats, Ints

_TAILS = (1e-4, 1e-3, 1e-2)

BINS = 10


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
