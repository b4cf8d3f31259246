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
from reportgen.analysis.scoring import Accuracy, RSquared, scorer_for
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.predictor import Prediction, Predictor
from reportgen.data.task import Task
from reportgen.stats.estimates import Estimate, normal, rate, weighted_sum, z_for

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


def _cost(people: Cells, before: Prediction, after: Prediction, task: Task) -> tuple[str, Estimate]:
    """Where there are no outcomes, the model's own answers take their place."""
    if people.label is not None:
        scorer = scorer_for(task, people, by_score=before.has_one_score)
    elif before.has_one_score and (task.kind == "regression" or before.decision is None):
        scorer = RSquared("R² against its present scores", np.asarray(before.score), people.weights)
    else:
        return "agreement with its present decisions", rate(before.decided != after.decided, people.weights)
    cost = scorer.fall(scorer.read(before), scorer.read(after))
    return scorer.name, cost if isinstance(scorer, Accuracy) else _allowing_for_one(cost)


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
