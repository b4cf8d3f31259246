"""Find inputs that could all go together at no measurable cost.

Two copies of one fact can each go alone but not both, so the claim is always tested on the whole set. Some rows put
the inputs in order; others test how far down that order the cuts can go.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reportgen.analysis.perturbation import Change, Probe
from reportgen.analysis.refitting import Refitter, blinded
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.predictor import Prediction, Predictor
from reportgen.data.task import Task
from reportgen.stats.estimates import Estimate, Ints, mean, moments, normal, rate, weighted_sum, z_for
from reportgen.stats.paired import auc_difference, rate_difference

FEWEST = 100
_ORDERING_CALLS = 28_000

# The model's output for each of some sets of inputs, given by position, when that set is taken away.
Without = Callable[["Cells", Sequence[Sequence[int]]], list["Prediction"]]


@dataclass(frozen=True)
class Removal:
    names: list[str]
    cost: Estimate
    """Of removing them all or, if there are none, of removing the least useful input."""
    scale: str
    is_unsettled: bool
    """Whether the next input stays only because the rows are too few to tell."""
    ordered_on: int
    is_by_refitting: bool


def _allowing_for_one(cost: Estimate) -> Estimate:
    """That an input moved none of these people does not rule out its moving one of the next as many."""
    unseen = normal(0, 0.5 / (cost.fewest or cost.n), cost.n)
    return replace(weighted_sum([(1, cost), (1, unseen)], cost.n), fewest=cost.fewest)


def _decided(found: Prediction) -> Ints | None:
    if found.decision is None and found.score is not None and found.score.ndim == 2:
        return np.asarray(found.score.argmax(axis=1))
    return found.decision


def _cost(people: Cells, before: Prediction, after: Prediction, task: Task) -> tuple[str, Estimate]:
    """Where there are no outcomes, the model's own answers take their place."""
    label, weights, was, now = people.label, people.weights, _decided(before), _decided(after)
    if before.score is not None and after.score is not None:
        if task.kind == "binary" and label is not None:
            return "ROC AUC", _allowing_for_one(
                auc_difference(before.score, after.score, np.asarray(label == 1), weights)
            )
        if task.kind == "regression" or was is None:
            truth, scale = (before.score, "R² against its present scores") if label is None else (label, "R²")
            worse = (after.score - truth) ** 2 - (before.score - truth) ** 2
            return scale, _allowing_for_one(mean(worse / (moments(truth, weights)[1] or 1), weights))
    assert was is not None and now is not None
    if label is None:
        return "agreement with its present decisions", rate(was != now, weights)
    was_right, is_right = (task.predicted(d) == label for d in (was, now))
    return "accuracy", rate_difference(was_right, is_right, weights)


def by_shuffling(predictor: Predictor, pool: Cells) -> Without:
    """Each person is given the next person's values, which says as little about them as no value would."""
    probe = Probe(predictor, pool.source)

    def without(people: Cells, sets: Sequence[Sequence[int]]) -> list[Prediction]:
        rows = people.positions
        return list(probe.after(Change(rows, dict.fromkeys(columns, np.roll(rows, 1))) for columns in sets))

    return without


def by_refitting(inputs: Inputs, refitter: Refitter, train: Cells) -> Without:
    """A copy is fitted with the inputs held at one value, so that the others can take over their work."""
    frame, weights = train.frame[list(inputs.features)], refitter.weights_for(inputs, train)

    def predict(people: Cells, columns: Sequence[int]) -> Prediction:
        known, asked = (blinded(table, frame.columns[list(columns)], frame) for table in (frame, people.frame))
        return refitter.fit(known, np.asarray(train.label), weights=weights).predict(asked)

    return lambda people, sets: [predict(people, columns) for columns in sets]


def least_useful(inputs: Inputs, people: Cells, without: Without, tolerance: float, *, refits: bool) -> Removal:
    size, task = len(inputs.features), inputs.task
    ordering = len(people) // 3 if refits else min(len(people) // 3, max(_ORDERING_CALLS // size, FEWEST))
    first, rest = people[:ordering], people[ordering:]
    whole, *singles = without(first, [[], *([j] for j in range(size))])
    # The upper end of each cost favours inputs that surely do nothing over those that were lucky.
    order = np.argsort([_cost(first, whole, single, task)[1].interval()[1] for single in singles], kind="stable")
    (before,), z = without(rest, [[]]), z_for(math.ceil(math.log2(size + 1)))

    @cache
    def cost_of(going: int) -> tuple[str, Estimate]:
        return _cost(rest, before, without(rest, [order[:going].tolist()])[0], task)

    def is_costly(going: int) -> bool:
        return not cost_of(going)[1].interval(z)[1] <= tolerance

    going = bisect_left(range(1, size + 1), True, key=is_costly)
    scale, cost = cost_of(max(going, 1))
    is_unsettled = going < size and not (cost_of(going + 1)[1].value or 0) > tolerance
    return Removal([inputs.features[j] for j in order[:going]], cost, scale, is_unsettled, ordering, refits)
