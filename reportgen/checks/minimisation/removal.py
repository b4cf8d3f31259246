"""Find inputs that could all go together at no measurable cost.

Two copies of one fact can each go alone but not both, so the claim is always tested on the whole set. Some rows put
the inputs in order; others test how far down that order the cuts can go.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.stats.estimates import Estimate, mean, moments, normal, rate, weighted_sum, z_for
from reportgen.stats.mass import Ints
from reportgen.stats.paired import auc_difference, rate_difference

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.predictor import Prediction, Predictor
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task

FEWEST = 100
_ORDERING_CALLS = 28_000

# The model's output for each of some sets of inputs, given by position, when that set is taken away.
Without = Callable[["Tally", Sequence[Sequence[int]]], list["Prediction"]]


@dataclass(frozen=True)
class Removal:
    names: list[str]
    cost: Estimate
    """Of removing them all or, if there are none, of removing the least useful input."""
    scale: str
    is_unsettled: bool
    """Whether the next input stays only because the rows are too few to tell."""


def _allowing_for_one(cost: Estimate) -> Estimate:
    """That an input moved none of these people does not rule out its moving one of the next as many."""
    unseen = normal(0, 0.5 / (cost.fewest or cost.n), cost.n)
    return replace(weighted_sum([(1, cost), (1, unseen)], cost.n), fewest=cost.fewest)


def _decided(found: Prediction) -> Ints | None:
    if found.decision is None and found.score is not None and found.score.ndim == 2:
        return np.asarray(found.score.argmax(axis=1))
    return found.decision


def _cost(people: Tally, before: Prediction, after: Prediction, task: Task) -> tuple[str, Estimate]:
    """Where there are no outcomes, the model's own answers take their place."""
    label, mass, was, now = people.label, people.mass, _decided(before), _decided(after)
    if before.score is not None and after.score is not None:
        if task.kind == "binary" and label is not None:
            return "ROC AUC", _allowing_for_one(auc_difference(before.score, after.score, np.asarray(label == 1), mass))
        if task.kind == "regression" or was is None:
            truth, scale = (before.score, "R² against its present scores") if label is None else (label, "R²")
            worse = (after.score - truth) ** 2 - (before.score - truth) ** 2
            return scale, _allowing_for_one(mean(worse / (moments(truth, mass)[1] or 1), mass))
    assert was is not None and now is not None
    if label is None:
        return "agreement with its present decisions", rate(was != now, mass)
    was_right, is_right = ((task.cut.is_positive(d) if task.kind == "binary" else d) == label for d in (was, now))
    return "accuracy", rate_difference(was_right, is_right, mass)


def by_shuffling(predictor: Predictor, pool: Tally) -> Without:
    """Each person is given the next person's values, which says as little about them as no value would."""
    from reportgen.inputs.predictor import Prediction
    from reportgen.inputs.probe import Probe

    probe = Probe(predictor, pool.source)

    def without(people: Tally, sets: Sequence[Sequence[int]]) -> list[Prediction]:
        picks = np.tile(probe.unchanged(people.positions), (len(sets), 1, 1))
        for each, columns in zip(picks, sets, strict=True):
            each[:, list(columns)] = np.roll(people.positions, 1)[:, None]
        found = probe.predict(picks.reshape(-1, len(probe.features)))
        parts: list[Any] = [
            [None] * len(sets) if a is None else np.split(a, len(sets)) for a in (found.score, found.decision)
        ]
        return list(map(Prediction, *parts))

    return without


def by_refitting(inputs: Inputs, rows: int) -> Without:
    """A copy is fitted with the inputs held at one value, so that the others can take over their work."""
    from reportgen.inputs.refitting import CannotRefit, Refitter

    refitter, features = Refitter.of(inputs), inputs.features
    train = inputs.sample(inputs.train, rows).labelled if inputs.train else None
    if train is None or train.label is None or len(train) < FEWEST:
        raise CannotRefit(f"It needs `data.train`, with the outcomes of at least {FEWEST} rows.")
    frame, label = train.frame[list(features)], train.label
    weights = train.mass.w if inputs.spec.data.weight and refitter.takes_weights else None
    fixed = {name: frame[name].notna().to_numpy().argmax() for name in features}

    def predict(people: Tally, columns: Sequence[int]) -> Prediction:
        known, asked = (
            table.assign(
                **{features[j]: frame[features[j]].take([fixed[features[j]]] * len(table)).array for j in columns}
            )
            for table in (frame, people.frame)
        )
        return refitter.fit(known, label, weights=weights).predict(asked)

    return lambda people, sets: [predict(people, columns) for columns in sets]


def search(inputs: Inputs, people: Tally, without: Without, tolerance: float, *, refits: bool) -> Removal:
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
    return Removal([inputs.features[j] for j in order[:going]], cost, scale, is_unsettled)


def sample(inputs: Inputs, rows: int) -> Tally:
    people = inputs.sample(inputs.test, rows)
    return people.labelled if len(people.labelled) >= FEWEST else replace(people, label=None)
