"""Ask the model about rows put together from the values of a pool of rows."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.inputs.gathering import on_picks
from reportgen.inputs.predictor import Prediction, Predictor
from reportgen.stats.mass import Floats, Ints

_TRIAL_ROWS = 128


class Probe:
    """Row `i` of `picks` is a person whose feature `j` has the value that pool row `picks[i, j]` has.

    Perturbing by picks keeps every column's type and real values. To try a new value, add a row to the pool.
    """

    def __init__(self, predictor: Predictor, pool: pd.DataFrame) -> None:
        self.predictor = predictor
        self.features = predictor.features
        self.pool = pool[list(self.features)].reset_index(drop=True)

    def unchanged(self, rows: Ints) -> Ints:
        """The picks that give these pool rows as they are."""
        return np.repeat(rows[:, None], len(self.features), axis=1)

    def frame(self, picks: Ints) -> pd.DataFrame:
        parts = [
            pd.DataFrame(np.take_along_axis(block, picks.T[places], axis=1).T, columns=names, copy=False)
            for places, names, block in self._numbers
        ]
        taken = {name for part in parts for name in part.columns.tolist()}
        others = {
            name: self.pool[name].take(picks[:, j]).reset_index(drop=True)
            for j, name in enumerate(self.features)
            if name not in taken
        }
        parts += [pd.DataFrame(others, copy=False)] if others else []
        return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)[self.pool.columns]

    def predict(self, picks: Ints, *, decide: bool = True) -> Prediction:
        if self._shortcut is None:
            return self.predictor.predict(self.frame(picks), decide=decide)
        return self._shortcut.predict(self._numbered(picks), decide=decide)

    def benefit(self, picks: Ints) -> Floats:
        return self.predictor.benefit_of(self.predict(picks, decide=False))

    @cached_property
    def _numbers(self) -> list[tuple[list[int], pd.Index, NDArray[Any]]]:
        """The plain columns of each type as one block, since pandas spends longer on a column than on its values."""
        places = defaultdict(list)
        for place, dtype in enumerate(self.pool.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                places[dtype].append(place)
        return [(at, self.pool.columns[at], self.pool.iloc[:, at].to_numpy().T.copy()) for at in places.values()]

    def _numbered(self, picks: Ints) -> pd.DataFrame:
        return pd.DataFrame(picks, columns=self.pool.columns, copy=False)

    @cached_property
    def _shortcut(self) -> Predictor | None:
        """A predictor that skips the pipeline's encoding, once it has given the pipeline's own answers."""
        raw = self.predictor.raw
        trial = np.random.default_rng(0).integers(len(self.pool), size=(_TRIAL_ROWS, len(self.features)))
        try:
            if (model := on_picks(raw.model, self.pool)) is None:
                return None
            quick = replace(raw, model=model)
            scores, labels = quick(self._numbered(trial), decide=True)
            true_scores, true_labels = raw(self.frame(trial), decide=True)
            if scores is not None and true_scores is not None and not np.allclose(scores, true_scores, 1e-9, 1e-12):
                return None
        except Exception:  # Frames work for every model, and report its faults properly.
            return None
        return (
            replace(self.predictor, raw=quick) if np.array_equal(np.asarray(labels), np.asarray(true_labels)) else None
        )
