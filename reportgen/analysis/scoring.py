"""How good a model's output is, by whichever measure suits the task, and how much worse another output is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data import Cells, Prediction, Task
from reportgen.stats.errors import average, r2
from reportgen.stats.estimates import Estimate, moments, normal, rate
from reportgen.stats.paired import Influence, auc_difference, of_auc, of_mean, of_ratio, rate_difference, standard_error
from reportgen.stats.ranking import Ranking, roc_auc
from reportgen.stats.weights import Floats, Weights


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    name: str
    actual: Floats
    weights: Weights

    @property
    def fewest(self) -> int | None:
        return None

    def read(self, prediction: Prediction) -> Floats:
        """The output that is judged."""
        return np.asarray(prediction.score)

    @abstractmethod
    def estimate(self, output: Floats) -> Estimate: ...

    @abstractmethod
    def influence(self, output: Floats) -> Influence: ...

    def fall(self, before: Floats, after: Floats) -> Estimate:
        (was, old), (now, new), people = self.influence(before), self.influence(after), self.weights.people
        return replace(normal(was - now, standard_error(old - new), people, people - 1), fewest=self.fewest)


class RSquared(Scorer):
    def estimate(self, output: Floats) -> Estimate:
        return r2(self.actual, output, self.weights)

    def influence(self, output: Floats) -> Influence:
        variation = (self.actual - moments(self.actual, self.weights)[0]) ** 2
        return of_ratio(-((self.actual - output) ** 2), variation + (not variation.any()), self.weights.w)


@dataclass(frozen=True, eq=False)
class Accuracy(Scorer):
    task: Task

    def read(self, prediction: Prediction) -> Floats:
        return np.asarray(self.task.predicted(prediction.decided), float)

    def estimate(self, output: Floats) -> Estimate:
        return rate(output == self.actual, self.weights)

    def influence(self, output: Floats) -> Influence:
        return of_mean(1.0 * (output == self.actual), self.weights.w)

    def fall(self, before: Floats, after: Floats) -> Estimate:
        return rate_difference(before == self.actual, after == self.actual, self.weights)


class RocAuc(Scorer):
    @property
    def fewest(self) -> int:
        return int(min((self.actual == code).sum() for code in (0, 1)))

    def estimate(self, output: Floats) -> Estimate:
        return roc_auc(Ranking.of(output, self.actual == 1, self.weights))

    def influence(self, output: Floats) -> Influence:
        return of_auc(output, self.actual == 1, self.weights.w)

    def fall(self, before: Floats, after: Floats) -> Estimate:
        return auc_difference(before, after, self.actual == 1, self.weights)


@dataclass(frozen=True, eq=False)
class MeanRocAuc(Scorer):
    against_rest: dict[int, RocAuc]

    @property
    def fewest(self) -> int:
        return len(self.actual) - int(np.bincount(self.actual.astype(int)).max())

    def estimate(self, output: Floats) -> Estimate:
        aucs = [each.estimate(output[:, code]) for code, each in self.against_rest.items()]
        return replace(average(aucs, self.weights.people, are_separate=False), fewest=self.fewest)

    def influence(self, output: Floats) -> Influence:
        values, terms = zip(*(each.influence(output[:, code]) for code, each in self.against_rest.items()), strict=True)
        return float(np.mean(values)), np.mean(terms, axis=0)


def scorer_for(task: Task, people: Cells, *, by_score: bool, least: int = 1) -> Scorer:
    """For people whose outcomes are known. A class of fewer than `least` would swamp an average with noise."""
    actual, weights = np.asarray(people.label), people.weights
    if task.kind == "regression":
        return RSquared("R²", actual, weights)
    if not by_score:
        return Accuracy("accuracy", actual, weights, task)
    if task.kind == "binary":
        return RocAuc("ROC AUC", actual, weights)
    sizes = np.bincount(actual.astype(int))
    classes = np.flatnonzero(sizes >= min(least, sizes.max())).tolist()
    return MeanRocAuc(
        "mean ROC AUC", actual, weights, {c: RocAuc("ROC AUC", 1.0 * (actual == c), weights) for c in classes}
    )
