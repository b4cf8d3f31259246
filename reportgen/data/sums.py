"""Reduce a table to grouped sums: exactly where that fits in memory, and through bins where it would not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import Bins, banded
from reportgen.data.dataset import DECISION, GLIMPSE, HEADS, PERSON, SCORE, W2, Dataset, N, W
from reportgen.data.people import followed
from reportgen.data.task import Task
from reportgen.io.engines import OWN
from reportgen.spec import Spec
from reportgen.text.values import in_single_precision

EXACT_ROWS = 1_500_000
_FEW_VALUES = 2_000

MIDDLE, MEAN_SCORE = f"{OWN}middle", f"{OWN}mean_score"
_BIN, _ERROR_BIN = f"{OWN}score_bin", f"{OWN}error_bin"


def band_key(dataset: Dataset, name: str, edges: Sequence[float] | None) -> nw.Expr:
    """For a large table, a number stands in for its whole band, so that each band is one key."""
    if not (edges and dataset.is_lazy and dataset.is_numeric(name)):
        return nw.col(name)
    floors = [float(np.nextafter(edges[0], -np.inf)) - 1, *edges]
    stored = list(map(in_single_precision, edges)) if dataset.schema[name] == nw.Float32 else edges
    return banded(nw.col(name), stored, floors, nw.Float64)


def has_many_values(dataset: Dataset, *columns: str) -> bool:
    """Whether grouping by these columns would give too many sums to hold."""
    if not dataset.is_lazy or dataset.record.rows <= EXACT_ROWS or not columns:
        return False
    return len(dataset.sample(GLIMPSE, 0)[list(columns)].drop_duplicates()) > _FEW_VALUES


@dataclass(frozen=True, eq=False)
class Reducer:
    spec: Spec
    task: Task
    datasets: Sequence[Dataset]

    def decision_column(self, columns: Sequence[str]) -> str | None:
        given = self.spec.model.decision if self.spec.model else None
        return next((name for name in (given, DECISION) if name in columns), None)

    def is_binned(self, dataset: Dataset) -> bool:
        amounts = [name for name in dataset.schema if name.startswith(SCORE)]
        if self.task.kind == "regression" and dataset.has(self.spec.data.target):
            amounts.append(str(self.spec.data.target))
        return has_many_values(self._whole(dataset), *amounts)

    def _whole(self, dataset: Dataset) -> Dataset:
        """A check may add columns to a table; its sample is the same, and is drawn only once."""
        return next((each for each in self.datasets if each.record is dataset.record), dataset)

    def sums(self, dataset: Dataset, by: Mapping[str, nw.Expr], *, scores: bool) -> pd.DataFrame:
        dataset = dataset if scores else self._decided(dataset)
        target, decision = self.spec.data.target, self.decision_column(list(dataset.schema))
        score_columns = [name for name in dataset.schema if name.startswith(SCORE)] if scores or not decision else []
        keys = {
            name: band_key(dataset, name, how.bins) for name, how in self.spec.protected.items() if dataset.has(name)
        }
        keys |= {name: nw.col(name) for name in (target, decision, *score_columns) if name and dataset.has(name)}
        keys |= by
        keys |= {PERSON: followed(dataset, EXACT_ROWS)} if dataset.has(PERSON) else {}
        if not self.is_binned(dataset):
            return dataset.sums(keys or {f"{N}_all": nw.col(dataset.columns[0]).is_null()})
        if self.task.kind == "regression" and target and dataset.has(target):
            if not dataset.has(SCORE):
                return self._outcomes_only(dataset, keys, target)
            return moment_sums(dataset, keys, target, self._score_bins(16, 4), self._error_bins)
        if SCORE in keys:
            # Further keys multiply the sums, so the bins are then coarser.
            return binned_sums(dataset, keys, self._score_bins(32, 16 if by else 64))
        # Several classes' scores cannot be binned together, so only the decision that they give is kept.
        if score_columns and not decision:
            keys[DECISION] = _top_class(score_columns)
        return dataset.sums({name: key for name, key in keys.items() if name not in score_columns})

    def _outcomes_only(self, dataset: Dataset, keys: dict[str, nw.Expr], target: str) -> pd.DataFrame:
        blank = replace(dataset, frame=dataset.frame.with_columns(nw.lit(0.0, nw.Float64).alias(SCORE)))
        whole = Bins(np.zeros(1), 1)
        return moment_sums(blank, keys, target, whole, whole).drop(columns=[SCORE, MIDDLE])

    @cached_property
    def _glimpse(self) -> pd.DataFrame:
        """All tables share their bins, so that their scores can be compared."""
        wanted = [SCORE, self.spec.data.target] if self.task.kind == "regression" else [SCORE]
        parts = [each.sample(GLIMPSE, 0).filter(wanted) for each in self.datasets if each.has(SCORE)]
        return pd.concat(parts).astype(float)

    def _score_bins(self, knots: int, parts: int) -> Bins:
        rule = self.task.rule
        edges = [] if rule is None else rule.starts
        edges += [] if self.task.median is None else [np.nextafter(self.task.median, np.inf)]
        return Bins.fit(self._glimpse[SCORE].to_numpy(), edges, knots, parts)

    @cached_property
    def _error_bins(self) -> Bins:
        """Errors in a bin differ at most fourfold, so spreading them about their mean never changes their sign."""
        sizes = (self._glimpse[SCORE] - self._glimpse[self.spec.data.target]).abs()
        steps = float(np.nan_to_num(sizes[sizes > 0].median(), nan=1)) * 4.0 ** np.arange(-5, 10)
        return Bins(np.r_[-steps[::-1], 0, steps], 1)

    def _decided(self, dataset: Dataset) -> Dataset:
        """With the decision that each score gives, so that the score itself need not be summed over."""
        rule = self.task.rule
        if self.task.kind != "binary" or rule is None or not dataset.has(SCORE) or dataset.has(DECISION):
            return dataset
        decision = banded(nw.col(SCORE).cast(nw.Float64), rule.starts, rule.decisions)
        return replace(dataset, frame=dataset.frame.with_columns(decision.alias(DECISION)))


def _top_class(columns: Sequence[str]) -> nw.Expr:
    top = nw.max_horizontal(*columns)
    found = nw.lit(len(columns) - 1, nw.Int64)
    for code in reversed(range(len(columns) - 1)):
        found = nw.when(nw.col(f"{SCORE}{code}") == top).then(nw.lit(code, nw.Int64)).otherwise(found)
    return found


def binned_sums(dataset: Dataset, keys: dict[str, nw.Expr], bins: Bins) -> pd.DataFrame:
    others = {name: key for name, key in keys.items() if name != SCORE}
    frame = dataset.sums({**others, _BIN: bins.index(nw.col(SCORE))}, {MEAN_SCORE: nw.col(SCORE).cast(nw.Float64)})
    frame[MEAN_SCORE] /= frame[W]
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
        parts = {name: cells[name] * share for name in (N, W, W2, HEADS) if name in cells}
        corners.append(cells[[*others, _BIN]].assign(**values, **parts))
    frame = pd.concat(corners, ignore_index=True)
    return frame.assign(**{MIDDLE: scores.middles(frame[_BIN])})
