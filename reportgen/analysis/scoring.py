"""How good a model's predictions are, by whichever measure suits the task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.background import Background
from reportgen.data.predictor import Prediction
from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.paired import Influence, of_auc, of_mean, of_ratio


@dataclass(frozen=True)
class Scorer:
    name: str
    read: Callable[[Prediction], Floats]
    """The part of a prediction that is judged."""
    judge: Callable[[Floats], Influence]
    fewest: int | None = None


def scorer_for(background: Background, rows: Ints) -> Scorer | None:
    """None where the outcomes of these people cannot tell a good model from a bad one."""
    task, people = background.predictor.task, background.people[rows]
    actual, weights = people.label, people.weights.w
    if actual is None or len(np.unique(actual)) < 2:
        return None
    if task.kind == "regression":
        variation = (actual - np.average(actual, weights=weights)) ** 2
        return Scorer("R²", _scores, lambda s: of_ratio(-((actual - s) ** 2), variation, weights))
    classes, sizes = np.unique(actual.astype(np.int64), return_counts=True)
    if background.probe.before.score is None:
        return Scorer("accuracy", _classes, lambda given: of_mean(1.0 * (given == actual), weights))
    if task.kind == "binary":
        return Scorer("ROC AUC", _scores, lambda s: of_auc(s, actual == 1, weights), int(sizes.min()))
    # A class of a handful of people would swamp the average with noise.
    classes = classes[sizes >= min(background.least, sizes.max())]

    def mean_auc(scores: Floats) -> Influence:
        values, terms = zip(*(of_auc(scores[:, c], actual == c, weights) for c in classes), strict=True)
        return float(np.mean(values)), np.mean(terms, axis=0)

    return Scorer("mean ROC AUC", _scores, mean_auc, int(sizes.sum() - sizes.max()))


def _scores(prediction: Prediction) -> Floats:
    return np.asarray(prediction.score)


def _classes(prediction: Prediction) -> Floats:
    return np.asarray(prediction.decision, float)
