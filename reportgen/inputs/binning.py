"""Quantile bins for a large table's scores, so that its sums stay small. Equal-width bins would ruin a skewed score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.inputs.dataset import OWN, SCORE, W2, Dataset, N, W
from reportgen.stats.mass import Floats

MIDDLE = f"{OWN}middle"
_TAILS = (1e-4, 1e-3, 1e-2)
_BIN, _ERROR_BIN = f"{OWN}score_bin", f"{OWN}error_bin"


def choose(number: nw.Expr, edges: Sequence[float], leaf: Callable[[int], nw.Expr], first: int = 0) -> nw.Expr:
    """`leaf(i)` where the number has reached `i` of the edges, by binary search. A blank reaches none."""
    if not len(edges):
        return leaf(first)
    middle = len(edges) // 2
    above, below = (
        choose(number, edges[middle + 1 :], leaf, first + middle + 1),
        choose(number, edges[:middle], leaf, first),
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

        return choose(number, list(self.knots), leaf)

    def middles(self, index: pd.Series) -> Floats:
        """Beyond the outer knots, which are a sample's extremes, a score counts as lying at them."""
        reached, part = np.divmod(index.to_numpy(np.int64), self.parts)
        low, high = np.r_[self.knots[0], self.knots][reached], np.r_[self.knots, np.inf][reached]
        width = np.where(np.isinf(high), 0, high - low)
        return np.asarray(np.minimum(low + (part + 0.5) / self.parts * width, np.nextafter(high, -np.inf)))


def binned_sums(dataset: Dataset, keys: dict[str, nw.Expr], bins: Bins) -> pd.DataFrame:
    others = {name: key for name, key in keys.items() if name != SCORE}
    frame = dataset.sums({**others, _BIN: bins.index(nw.col(SCORE))})
    return frame.assign(**dict.fromkeys((SCORE, MIDDLE), bins.middles(frame[_BIN])))


def moment_sums(dataset: Dataset, keys: dict[str, nw.Expr], target: str, scores: Bins, errors: Bins) -> pd.DataFrame:
    """Regression sums by bin of prediction and of error, as points with each cell's exact first and second moments.

    MIDDLE keeps each point's bin, from which its decision is read.
    """
    score = nw.col(SCORE)
    error = score - nw.col(target).cast(nw.Float64)
    others = {name: key for name, key in keys.items() if name not in (SCORE, target)}
    centre = float(np.median(scores.knots))
    shifted = score - centre
    terms = {"s": shifted, "ss": shifted * shifted, "e": error, "ee": error * error, "se": shifted * error}
    by = {**others, _BIN: scores.index(score), _ERROR_BIN: nw.when(~error.is_null()).then(errors.index(error))}
    cells = dataset.sums(by, {f"{OWN}{name}": term for name, term in terms.items()})
    cells = cells[cells[W] > 0].reset_index(drop=True)
    s, ss, e, ee, se = (cells[f"{OWN}{name}"].to_numpy(float) / cells[W].to_numpy() for name in terms)
    spread_s, spread_e = np.sqrt(np.maximum(ss - s * s, 0)), np.sqrt(np.maximum(ee - e * e, 0))
    both = spread_s * spread_e
    correlation = np.clip(np.divide(se - s * e, both, out=np.zeros(len(cells)), where=both > 0), -1, 1)
    is_known, corners = cells[_ERROR_BIN].notna().to_numpy(), []
    for sign_s, sign_e in ((1, 1), (-1, -1), (1, -1), (-1, 1)):
        share, prediction = (1 + sign_s * sign_e * correlation) / 4, centre + s + sign_s * spread_s
        values = {SCORE: prediction, target: np.where(is_known, prediction - e - sign_e * spread_e, np.nan)}
        corners.append(cells[[*others, _BIN]].assign(**values, **{name: cells[name] * share for name in (N, W, W2)}))
    frame = pd.concat(corners, ignore_index=True)
    return frame.assign(**{MIDDLE: scores.middles(frame[_BIN])})
