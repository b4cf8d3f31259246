"""Share out each person's score among the model's inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from reportgen.analysis.perturbation import MOST_CELLS, Background, Probe
from reportgen.io.models.base import Model, library_of, require
from reportgen.io.models.pipelines import is_a, split
from reportgen.io.models.quiet import quiet
from reportgen.stats.weights import Bools, Floats, Ints

_BATCH_CELLS = 2_000_000
_LINKS = (("score", np.positive), ("log-odds", expit), ("logarithm", np.exp))

_LINEAR = ("sklearn.linear_model", "sklearn.svm", "sklearn.discriminant_analysis")

# Beside the strongest reason, anything weaker than this is not one.
_SLIGHT = 0.1


@dataclass(frozen=True)
class Shapley:
    values: Floats
    """A row per person and a column per feature. Above zero raises the explained output."""
    base: float
    """With a person's values, it adds up to their output on `scale`."""
    scale: str
    walks: int = 0
    """The random orders behind each person's values. 0 where they are exact."""


def shapley(background: Background, cases: pd.DataFrame, random: np.random.Generator, walks: int) -> Shapley:
    """Exact where the model allows. Otherwise from `walks` random orders each, or fewer for a very wide model."""
    return exact_shapley(background, cases) or sampled_shapley(background, cases, random, walks)


def exact_shapley(background: Background, cases: pd.DataFrame) -> Shapley | None:
    """Accepted only if the values add up to what the model itself returns for these people."""
    try:
        raw = contributions(background.predictor.model, cases, background.probe.pool, background.people.weights.w)
    except Exception:  # The libraries refuse some of their own models, such as trees with linear leaves.
        return None
    if raw is None:
        return None
    outputs = background.outputs_of(cases)
    tolerance = 1e-5 * float(np.abs(background.outputs).max())
    for scale, link in _LINKS:
        for sign in (1, -1):
            with np.errstate(over="ignore"):
                if np.allclose(link(sign * raw.sum(axis=1)), outputs, rtol=1e-4, atol=tolerance):
                    return Shapley(sign * raw[:, :-1], sign * float(raw[0, -1]), scale)
    return None


def sampled_shapley(background: Background, cases: pd.DataFrame, random: np.random.Generator, walks: int) -> Shapley:
    """Each walk turns someone else into the person, one input at a time, and credits each input with its step."""
    people, width = len(cases), len(background.features)
    pairs = max(min(walks, MOST_CELLS // (people * width**2)) // 2, 2)
    # The others are spread evenly from low scores to high, and every order is also walked backwards.
    shares = (np.arange(2 * pairs) + random.random((people, 1))) / (2 * pairs)
    others = background.at_shares(shares, np.argsort(background.outputs, kind="stable"))
    forwards = random.random((people, pairs, width)).argsort(axis=2)
    turns = np.stack([forwards, width - 1 - forwards], axis=2).reshape(-1, width)

    used, starts = np.unique(others.ravel(), return_inverse=True)
    pool = pd.concat([cases[list(background.probe.features)], background.probe.pool.take(used)], ignore_index=True)
    probe = Probe(background.predictor, pool)
    codes = np.column_stack([pd.factorize(pool[name], use_na_sentinel=False)[0] for name in probe.features])
    known = np.concatenate([background.outputs_of(cases), background.outputs[used]])
    starts, ends = starts + people, np.arange(people).repeat(2 * pairs)
    size = max(_BATCH_CELLS // width**2, 1)
    batches = (slice(at, at + size) for at in range(0, len(ends), size))
    steps = np.concatenate([_walk(background, probe, codes, known, starts[b], ends[b], turns[b]) for b in batches])
    steps = steps.reshape(people, 2 * pairs, width)

    base = background.mean
    values, doubt = steps.mean(axis=1), steps.var(axis=1)
    # What sampling left over goes to the values that are least certain, and so never to an unused input.
    doubt = np.where(doubt.sum(axis=1, keepdims=True) > 1e-12 * (values**2).max(), doubt, np.abs(values))
    doubt[~doubt.any(axis=1)] = 1
    left = known[:people] - base - values.sum(axis=1)
    return Shapley(values + left[:, None] * doubt / doubt.sum(axis=1, keepdims=True), base, "score", 2 * pairs)


def _walk(
    background: Background, probe: Probe, codes: Ints, known: Floats, starts: Ints, ends: Ints, turns: Ints
) -> Floats:
    """Each input's step on each walk. `turns` says when each input's turn comes."""
    width = turns.shape[1]
    moves = np.take_along_axis(codes[starts] != codes[ends], turns.argsort(axis=1), axis=1)
    # The model is not asked where nothing moves, nor after the last move, which arrives at the person.
    has_arrived = moves.cumsum(axis=1) == moves.sum(axis=1, keepdims=True)
    walk, turn = np.nonzero(moves & ~has_arrived)
    picks = np.where(turns[walk] <= turn[:, None], ends[walk, None], starts[walk, None])
    path = np.column_stack([known[starts], np.where(has_arrived, known[ends, None], 0.0)])
    path[walk, turn + 1] = background.outputs_at(probe, picks)
    latest = np.maximum.accumulate(
        np.column_stack([np.zeros(len(moves), int), moves * np.arange(1, width + 1)]), axis=1
    )
    return np.take_along_axis(np.diff(np.take_along_axis(path, latest, axis=1), axis=1), turns, axis=1)


def contributions(
    model: Model, rows: pd.DataFrame, background: pd.DataFrame, weights: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """A column per feature and then the base value, on the model's raw scale. None where there is no exact way.

    A feature's value is the sum over the columns that encode it. The caller checks that they add up to the score.
    """
    if len(model.classes or ()) > 2:  # The routines explain each class's margin, and none of those is its chance.
        return None
    parts = split(model.estimator, len(model.features))
    core = parts.rest.estimator_ if is_a(parts.rest, "BaseThresholdClassifier") else parts.rest
    routine = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}.get(library_of(core))
    if routine is None and not (type(core).__module__.startswith(_LINEAR) and hasattr(core, "coef_")):
        return None
    owners = [*parts.origins, len(model.features)]
    into_features = sparse.csr_matrix((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    with quiet:
        encoded = parts.encode(model.prepare(rows))
        if routine:
            return _dense(routine(core, encoded) @ into_features)
        slopes = sparse.diags(_dense(core.coef_).ravel()) @ into_features[:-1]
        usual = np.average(_terms(parts.encode(model.prepare(background)), slopes), axis=0, weights=weights)
        values = _terms(encoded, slopes) - usual
    values[:, -1] = usual.sum() + np.sum(core.intercept_)
    return values


def _dense(matrix: Any) -> NDArray[np.float64]:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, float)


def _terms(encoded: Any, slopes: Any) -> NDArray[np.float64]:
    return _dense((encoded if sparse.issparse(encoded) else _dense(encoded)) @ slopes)


def _xgboost(model: Any, rows: Any) -> Any:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    best = booster.attr("best_iteration")
    matrix = require("xgboost").DMatrix(rows, missing=getattr(model, "missing", np.nan), enable_categorical=True)
    rounds = (0, 0 if best is None else min(int(best) + 1, booster.num_boosted_rounds()))
    return booster.predict(matrix, pred_contribs=True, iteration_range=rounds, validate_features=False)


def _lightgbm(model: Any, rows: Any) -> Any:
    return model.predict(rows, pred_contrib=True)


def _catboost(model: Any, rows: Any) -> Any:
    pool = require("catboost").Pool(rows, cat_features=model.get_cat_feature_indices())
    return model.get_feature_importance(pool, type="ShapValues")


def leading(values: Floats, most: int) -> Bools:
    """Marks each row's strongest values."""
    sizes = np.abs(values)
    places = np.argsort(-sizes, axis=-1, kind="stable").argsort(axis=-1)
    return np.asarray((places < most) & (sizes > _SLIGHT * sizes.max(axis=-1, keepdims=True)))


def kept(first: Floats, second: Floats, most: int) -> Floats:
    """For each row, the share of the first's leading reasons that lead in the second too, and in the same direction."""
    before, after = leading(first, most), leading(second, most)
    same = (before & after & (first * second > 0)).sum(axis=-1)
    return np.where(before.any(axis=-1), same / np.maximum(before.sum(axis=-1), 1), ~after.any(axis=-1))
