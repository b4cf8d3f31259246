"""Columns that give away the outcome by themselves."""

from dataclasses import replace

import numpy as np

from reportgen.data.features import Coded
from reportgen.data.task import Task
from reportgen.stats import ranking
from reportgen.stats.errors import average, r2
from reportgen.stats.estimates import Estimate, Floats, Ints, Weights, undefined

SUSPICIOUS = 0.85
LEAKAGE_FOLDS = 5
LEAKAGE_BINS = 32
_RARE = 5


def _out_of_fold(levels: Ints, target: Floats, weights: Weights) -> Floats:
    """Each row's outcome, guessed from the other folds' rows of the same level."""
    folds, size = np.arange(len(levels)) % LEAKAGE_FOLDS, int(levels.max()) + 1
    cells = folds * size + levels
    totals, w = (
        np.bincount(cells, w, LEAKAGE_FOLDS * size).reshape(LEAKAGE_FOLDS, size)
        for w in (weights.w * target, weights.w)
    )
    prior = 0.1 * weights.w.mean()
    guess = (totals.sum(0) - totals + prior * np.average(target, weights=weights.w)) / (w.sum(0) - w + prior)
    return np.asarray(guess[folds, levels])


def predictive_power(column: Coded, actual: Floats, weights: Weights, task: Task) -> Estimate:
    """Blanks count as a value, since merely having one can be the leak."""
    levels = column.levels(LEAKAGE_BINS, _RARE, len(actual))
    if task.kind == "regression":
        return r2(actual, _out_of_fold(levels, actual, weights), weights)
    classes = [actual == code for _, code in task.each_class]
    aucs = [
        ranking.roc_auc(ranking.Ranking.of(_out_of_fold(levels, 1.0 * hit, weights), hit, weights)) for hit in classes
    ]
    if not (defined := [auc for auc in aucs if auc.value is not None]):
        return undefined(ranking.ONE_CLASS)
    gini = average(defined, weights.people, are_separate=False).map(lambda auc: max(2 * auc - 1, 0))
    return replace(gini, fewest=max(auc.fewest or 0 for auc in defined))
