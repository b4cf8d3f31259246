"""Encode a pool of rows once, and put perturbed rows together from its encoded columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.inputs.models import Model
from reportgen.inputs.models.adapter import library_of
from reportgen.inputs.models.columnwise import Split, split
from reportgen.inputs.models.from_sklearn import adapt_estimator
from reportgen.inputs.models.outputs import as_labels, as_scores
from reportgen.inputs.models.pipelines import is_a
from reportgen.inputs.models.quiet import quiet
from reportgen.stats.mass import Ints
from reportgen.values import as_text

_BATCH_CELLS, _BATCH_ROWS = 9_000_000, 16_000
_CACHE_CELLS = 30_000


class _Dense:
    def __init__(self, encoded: Any, parts: Split) -> None:
        self._names = encoded.columns if isinstance(encoded, pd.DataFrame) else None
        # These work in single precision whatever they are given, and half the bytes move twice as fast.
        is_single = library_of(parts.rest) == "xgboost" or is_a(parts.rest, "BaseForest", "BaseDecisionTree")
        matrix = np.ascontiguousarray(encoded, np.float32 if is_single else None)
        if matrix.dtype.kind not in "biuf" or (self._names is not None and any(t.kind == "O" for t in encoded.dtypes)):
            raise TypeError("the steps leave text or categories")
        self.width, self._matrix, self._origins = matrix.shape[1], matrix, np.array(parts.origins)

    def __call__(self, picks: Ints) -> Any:
        rows = np.empty((len(picks), self.width), self._matrix.dtype)
        step, across = max(_CACHE_CELLS // self.width, 1), np.arange(self.width)
        for start in range(0, len(picks), step):
            cells = (picks[start : start + step] * self.width).take(self._origins, axis=1)
            cells += across
            # Under the default mode, numpy would fill a buffer first.
            self._matrix.take(cells, out=rows[start : start + step], mode="wrap")
        return rows if self._names is None else pd.DataFrame(rows, columns=self._names, copy=False)


class _Sparse:
    """Stays sparse, because XGBoost reads an absent entry as missing rather than as zero."""

    def __init__(self, encoded: Any, parts: Split) -> None:
        cells = encoded.tocoo()
        if not cells.data.all():
            raise TypeError("a stored zero would be lost")
        self.width = max(parts.origins) + 1
        self._pool = encoded.shape[0]
        # A row for each feature of each pool row, so that a person is a sum of rows.
        rows = np.array(parts.origins)[cells.col] * self._pool + cells.row
        self._pieces = sparse.csr_matrix((cells.data, (rows, cells.col)), (self.width * self._pool, encoded.shape[1]))

    def __call__(self, picks: Ints) -> Any:
        chosen = (picks[:, : self.width] + np.arange(self.width) * self._pool).ravel()
        pieces = self._pieces[chosen]
        joined = (pieces.data, pieces.indices, pieces.indptr[:: self.width].copy())
        return sparse.csr_matrix(joined, (len(picks), pieces.shape[1])).sorted_indices()


def on_picks(model: Model, pool: pd.DataFrame) -> Model | None:
    """The same model, taking a frame of pool row numbers in place of values. None if it encodes nothing first."""
    parts = split(model.estimator, len(model.features))
    if not parts.steps:
        return None
    with quiet:
        encoded = parts.encode(model.prepare(pool))
        rest = adapt_estimator(parts.rest)
    gather = (_Sparse if sparse.issparse(encoded) else _Dense)(encoded, parts)
    step = min(max(_BATCH_CELLS // gather.width, 1_000), _BATCH_ROWS)

    def calling(call: Any, shape: Callable[[Any, int], Any]) -> Callable[[pd.DataFrame], Any]:
        def run(frame: pd.DataFrame) -> Any:
            batches = np.split(frame.to_numpy(), range(step, len(frame), step))
            with quiet:
                return np.concatenate([shape(call(gather(picks)), len(picks)) for picks in batches])

        return run

    names = dict(zip(map(as_text, rest.classes or ()), model.classes or (), strict=True))
    scores = calling(rest.score, partial(as_scores, output=model.output, classes=model.classes))
    labels = calling(parts.rest.predict, partial(as_labels, names=names))
    return replace(model, score=scores if model.score else None, decide=labels if model.decide else None)
