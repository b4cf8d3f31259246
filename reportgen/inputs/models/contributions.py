"""Exact Shapley values, from the boosters' own routines or the closed form of a linear model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from reportgen.inputs.models.adapter import library_of, require
from reportgen.inputs.models.base import Model
from reportgen.inputs.models.columnwise import split
from reportgen.inputs.models.pipelines import is_a
from reportgen.inputs.models.quiet import quiet

_LINEAR = ("sklearn.linear_model", "sklearn.svm", "sklearn.discriminant_analysis")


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
