"""The cases that are explained: people with tiny changes, and made-up typical people."""

import numpy as np
import pandas as pd

from reportgen.inputs.feature_values import with_values
from reportgen.inputs.study import Study
from reportgen.stats.jitter import jittered
from reportgen.stats.mass import Ints

TINY = 0.05
_TYPICAL = {"Lowest fifth": (0.0, 0.2), "Middle fifth": (0.4, 0.6), "Highest fifth": (0.8, 1.0)}


def nudged(study: Study, people: int, random: np.random.Generator) -> Ints:
    """Picks that move each number to a real value close by. Categories and blanks have no tiny change."""
    picks = study.probe.unchanged(np.arange(people))
    for column, feature in enumerate(study.features):
        if feature.is_number:
            near = jittered(feature.numbers, TINY, random, people)
            moves = feature.codes[near] != feature.codes[:people]
            picks[moves, column] = near[moves]
    return picks


def typical(study: Study) -> tuple[list[str], pd.DataFrame]:
    """A made-up person for each of some bands of scores, from the band's middle or most frequent values."""
    order = np.argsort(study.outputs, kind="stable")
    bands = {name: order[round(low * len(order)) : round(high * len(order))] for name, (low, high) in _TYPICAL.items()}
    bands = {name: rows for name, rows in bands.items() if len(rows) >= max(study.least, 5)}
    values = {feature.name: [feature.typical(rows) for rows in bands.values()] for feature in study.features}
    return list(bands), with_values(study.probe.pool[:1], values)[1:].reset_index(drop=True)
