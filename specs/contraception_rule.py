"""A rule of thumb that stands in for a model in contraception.yaml."""

import numpy as np
import pandas as pd


def predict(women: pd.DataFrame) -> np.ndarray:
    has_children = women["children"] > 0
    long_term = has_children & (women["education"] == 4) & (women["age"] > 30)
    short_term = has_children & (women["age"] < 36)
    return np.select([long_term, short_term], ["long-term", "short-term"], "none")
