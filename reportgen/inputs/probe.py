"""Ask the model about rows put together from the values of a pool of rows."""

import numpy as np
import pandas as pd

from reportgen.inputs.predictor import Prediction, Predictor
from reportgen.stats.mass import Floats, Ints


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
        columns = {
            name: self.pool[name].take(picks[:, j]).reset_index(drop=True) for j, name in enumerate(self.features)
        }
        return pd.DataFrame(columns, copy=False)

    def predict(self, picks: Ints, *, decide: bool = True) -> Prediction:
        return self.predictor.predict(self.frame(picks), decide=decide)

    def benefit(self, picks: Ints) -> Floats:
        return self.predictor.benefit_of(self.predict(picks, decide=False))
