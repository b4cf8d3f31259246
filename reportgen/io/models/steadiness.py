"""Whether a model gives a row the same result again, and whatever other rows are scored with it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError
from reportgen.io.models.base import Model

TRIAL_ROWS = 1_000
_ROUNDING = 1e-5  # Single precision adds up in another order in another batch.


@dataclass(frozen=True)
class Unsteadiness:
    kind: Literal["random", "batch"]
    changed: int
    tried: int

    @property
    def says(self) -> str:
        if self.kind == "random":
            return "The model is random: it gives the same person different results from one call to the next"
        return "The model depends on the batch: a person’s result changes with who else is scored in the same call"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """So that a build repeats even if the model draws from Python's or numpy's shared generator."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def outputs_of(model: Model, rows: pd.DataFrame) -> NDArray[Any]:
    """A row of scores for each row or, from a model that has none, its label."""
    call = model.score or model.decide
    assert call is not None
    return call(rows).reshape(len(rows), -1)


def differs(one: NDArray[Any], other: NDArray[Any], tolerance: float = 1e-9) -> NDArray[np.bool_]:
    """For each row. The tolerance is a share of the largest score."""
    if one.shape != other.shape:
        return np.ones(len(one), bool)
    if one.dtype.kind != "f" or other.dtype.kind != "f":
        return np.asarray((one != other).any(axis=1))
    return np.asarray((abs(one - other) > tolerance * max(abs(one).max(), abs(other).max())).any(axis=1))


def unsteadiness(model: Model, rows: pd.DataFrame) -> Unsteadiness | None:
    def results(at: NDArray[Any]) -> list[NDArray[Any]]:
        return [call(rows.iloc[at]).reshape(len(at), -1) for call in (model.score, model.decide) if call]

    def changed(at: NDArray[Any]) -> int:
        apart = [differs(old[at], new, _ROUNDING) for old, new in zip(first, results(at), strict=True)]
        return int(np.any(apart, axis=0).sum())

    everyone = np.arange(len(rows))
    first = results(everyone)
    if count := changed(everyone):
        return Unsteadiness("random", count, len(rows))
    # The two ends of the scores, each alone and in another order, are as unlike the whole as a batch can be.
    order = np.argsort(first[0][:, -1], kind="stable")[::-1]
    try:
        count = sum(map(changed, np.array_split(order, min(2, len(order)))))
    except InputError:
        count = len(rows)
    return Unsteadiness("batch", count, len(rows)) if count else None
