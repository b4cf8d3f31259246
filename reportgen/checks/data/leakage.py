"""Columns that give away the outcome by themselves."""

import numpy as np

from reportgen.analysis.scoring import scorer_for
from reportgen.data.features import Coded
from reportgen.data.groups import Cells
from reportgen.data.task import Task
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.estimates import Estimate, Floats

SUSPICIOUS = 0.85
LEAKAGE_FOLDS = 5
LEAKAGE_BINS = 32
_RARE = 5


def predictive_power(column: Coded, people: Cells, task: Task) -> Estimate:
    """R², or the Gini coefficient, of the column's levels. Blanks are one, since merely having a value can leak."""
    actual, weights = np.asarray(people.label), people.weights.w
    levels, folds = column.levels(LEAKAGE_BINS, _RARE, len(actual)), np.arange(len(actual)) % LEAKAGE_FOLDS

    def guess(target: Floats) -> Floats:
        prior, rows = float(np.average(target, weights=weights)), 0.1 * weights.mean()
        return out_of_fold(folds, lambda fit, held: level_means(levels, target, weights * fit, prior, rows)[held])

    scorer = scorer_for(task, people, by_score=True)
    if task.kind == "multiclass":
        power = scorer.estimate(np.column_stack([guess(1.0 * (actual == code)) for _, code in task.each_class]))
    else:
        power = scorer.estimate(guess(actual))
    return power if task.kind == "regression" else power.map(lambda auc: max(2 * auc - 1, 0))
