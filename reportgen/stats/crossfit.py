"""Guess something about each row from rows other than itself."""

from collections.abc import Callable

import numpy as np

from reportgen.stats.weights import Bools, Floats, Ints


def out_of_fold(folds: Ints, predict: Callable[[Bools, Bools], Floats]) -> Floats:
    """`predict` is given the rows to learn from and the rows of one fold, and answers for the second."""
    answers = {fold: predict(folds != fold, folds == fold) for fold in np.flatnonzero(np.bincount(folds))}
    found = np.empty((len(folds), *answers[folds[0]].shape[1:]))
    for fold, answer in answers.items():
        found[folds == fold] = answer
    return found


def level_means(
    levels: Ints, target: Floats | Bools, weights: Floats | Bools, prior: Floats | float, rows: float
) -> Floats:
    """For each row, the mean of its level, as if `rows` more had the `prior`. A weight of 0 leaves a row out."""
    totals, sizes = (np.bincount(levels, each)[levels] for each in (weights * target, weights))
    return np.asarray((totals + rows * prior) / (sizes + rows))
