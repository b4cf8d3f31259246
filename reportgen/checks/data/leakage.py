"""Columns that give away the outcome by themselves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.task import Task
from reportgen.stats import ranking
from reportgen.stats.errors import average, r2
from reportgen.stats.estimates import Estimate, Floats, Ints, Weights, undefined

SUSPICIOUS = 0.85
LEAKAGE_FOLDS = 5
LEAKAGE_BINS = 32
_RARE = 5


def levels_of(values: pd.Series) -> Ints:
    """Blanks are one level and rare values another, since merely having a value can be the leak."""
    codes, distinct = pd.factorize(values, sort=pd.api.types.is_numeric_dtype(values) or values.dtype.kind == "M")
    if values.dtype.kind in "iufM" and len(distinct) > LEAKAGE_BINS:
        edges = np.unique(np.quantile(codes[codes >= 0], np.linspace(0, 1, LEAKAGE_BINS, endpoint=False)))
        return np.asarray(np.searchsorted(edges, codes, side="right"))
    levels = codes + 2
    return np.where((np.bincount(levels)[levels] < _RARE) & (codes >= 0), 0, levels)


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


def predictive_power(levels: Ints, actual: Floats, weights: Weights, task: Task) -> Estimate:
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
