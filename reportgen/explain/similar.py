"""The people most like one person, in the ways that matter to the model."""

import numpy as np
import pandas as pd

from reportgen.inputs.study import Study
from reportgen.stats.mass import Floats, Ints

_TRIAL_ROWS = 500


def _relevance(study: Study) -> Floats:
    """How far the output moves on average when each input is swapped for someone else's."""
    rows = np.arange(min(len(study), _TRIAL_ROWS))
    moved = []
    for column in range(len(study.features)):
        picks = study.probe.unchanged(rows)
        picks[:, column] = np.roll(rows, 1)
        moved.append(np.abs(study.outputs_at(study.probe, picks) - study.outputs[rows]).mean())
    return np.array(moved)


def most_similar(study: Study, row: pd.DataFrame, people: int, *, is_among_them: bool) -> Ints:
    """By Gower's distance, with numbers a whole step apart at two standard deviations. Empty in a small table."""
    if len(study) < 2 * people:
        return np.arange(0)
    distances, differences = np.zeros(len(study)), np.zeros(len(study))
    for feature, weight in zip(study.features, _relevance(study), strict=True):
        own = row[feature.name]
        if feature.is_number:
            number = float(own.to_numpy(float, na_value=np.nan)[0])
            apart = np.minimum(np.abs(feature.numbers - number) / (2 * feature.spread), 1)
            apart = np.where(np.isnan(apart), np.isnan(feature.numbers) != np.isnan(number), apart)
        else:
            apart = 1.0 * (feature.codes != feature.bands(own)[0])
        distances += weight * apart
        differences += apart
    nearest = np.lexsort((differences, distances))
    return nearest[int(is_among_them and differences[nearest[0]] == 0) :][:people]
