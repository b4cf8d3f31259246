"""Share out each person's score among the model's inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from reportgen.inputs.models.contributions import contributions
from reportgen.inputs.probe import Probe
from reportgen.inputs.study import MOST_CELLS, Study
from reportgen.stats.mass import Floats, Ints

_BATCH_CELLS = 2_000_000
_LINKS = (("score", np.positive), ("log-odds", expit), ("logarithm", np.exp))


@dataclass(frozen=True)
class Shapley:
    values: Floats
    """A row per person and a column per feature. Above zero raises the study's output."""
    base: float
    """With a person's values, it adds up to their output on `scale`."""
    scale: str
    walks: int = 0
    """The random orders behind each person's values. 0 where they are exact."""

    @property
    def method(self) -> str:
        if self.walks:
            return f"estimated from {self.walks:,} random orders of the inputs for each person, scaled to add up"
        scale = "in the score’s own units" if self.scale == "score" else f"on the {self.scale} scale"
        return f"exact, {scale}, with the values of the columns that encode one input added together"


def shapley(study: Study, cases: pd.DataFrame, random: np.random.Generator, walks: int) -> Shapley:
    """Exact where the model allows. Otherwise from `walks` random orders each, or fewer for a very wide model."""
    return exact_shapley(study, cases) or sampled_shapley(study, cases, random, walks)


def exact_shapley(study: Study, cases: pd.DataFrame) -> Shapley | None:
    """Accepted only if the values add up to what the model itself returns for these people."""
    try:
        raw = contributions(study.predictor.model, cases, study.probe.pool, study.people.mass.w)
    except Exception:  # The libraries refuse some of their own models, such as trees with linear leaves.
        return None
    if raw is None:
        return None
    outputs = study.outputs_of(cases)
    tolerance = 1e-5 * float(np.abs(study.outputs).max())
    for scale, link in _LINKS:
        for sign in (1, -1):
            with np.errstate(over="ignore"):
                if np.allclose(link(sign * raw.sum(axis=1)), outputs, rtol=1e-4, atol=tolerance):
                    return Shapley(sign * raw[:, :-1], sign * float(raw[0, -1]), scale)
    return None


def sampled_shapley(study: Study, cases: pd.DataFrame, random: np.random.Generator, walks: int) -> Shapley:
    """Each walk turns someone else into the person, one input at a time, and credits each input with its step."""
    people, width = len(cases), len(study.features)
    pairs = max(min(walks, MOST_CELLS // (people * width**2)) // 2, 2)
    # The others are spread evenly from low scores to high, and every order is also walked backwards.
    shares = (np.arange(2 * pairs) + random.random((people, 1))) / (2 * pairs)
    others = study.at_shares(shares, np.argsort(study.outputs, kind="stable"))
    forwards = random.random((people, pairs, width)).argsort(axis=2)
    turns = np.stack([forwards, width - 1 - forwards], axis=2).reshape(-1, width)

    used, starts = np.unique(others.ravel(), return_inverse=True)
    pool = pd.concat([cases[list(study.probe.features)], study.probe.pool.take(used)], ignore_index=True)
    probe = Probe(study.predictor, pool)
    codes = np.column_stack([pd.factorize(pool[name], use_na_sentinel=False)[0] for name in probe.features])
    known = np.concatenate([study.outputs_of(cases), study.outputs[used]])
    starts, ends = starts + people, np.arange(people).repeat(2 * pairs)
    size = max(_BATCH_CELLS // width**2, 1)
    batches = (slice(at, at + size) for at in range(0, len(ends), size))
    steps = np.concatenate([_walk(study, probe, codes, known, starts[b], ends[b], turns[b]) for b in batches])
    steps = steps.reshape(people, 2 * pairs, width)

    base = float(np.average(study.outputs, weights=study.people.mass.w))
    values, doubt = steps.mean(axis=1), steps.var(axis=1)
    # What sampling left over goes to the values that are least certain, and so never to an unused input.
    doubt = np.where(doubt.sum(axis=1, keepdims=True) > 1e-12 * (values**2).max(), doubt, np.abs(values))
    doubt[~doubt.any(axis=1)] = 1
    left = known[:people] - base - values.sum(axis=1)
    return Shapley(values + left[:, None] * doubt / doubt.sum(axis=1, keepdims=True), base, "score", 2 * pairs)


def _walk(study: Study, probe: Probe, codes: Ints, known: Floats, starts: Ints, ends: Ints, turns: Ints) -> Floats:
    """Each input's step on each walk. `turns` says when each input's turn comes."""
    width = turns.shape[1]
    moves = np.take_along_axis(codes[starts] != codes[ends], turns.argsort(axis=1), axis=1)
    # The model is not asked where nothing moves, nor after the last move, which arrives at the person.
    has_arrived = moves.cumsum(axis=1) == moves.sum(axis=1, keepdims=True)
    walk, turn = np.nonzero(moves & ~has_arrived)
    picks = np.where(turns[walk] <= turn[:, None], ends[walk, None], starts[walk, None])
    path = np.column_stack([known[starts], np.where(has_arrived, known[ends, None], 0.0)])
    path[walk, turn + 1] = study.outputs_at(probe, picks)
    latest = np.maximum.accumulate(
        np.column_stack([np.zeros(len(moves), int), moves * np.arange(1, width + 1)]), axis=1
    )
    return np.take_along_axis(np.diff(np.take_along_axis(path, latest, axis=1), axis=1), turns, axis=1)
