"""Follow a table's columns through a scikit-learn model, to learn what each held in training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.models.adapter import NUMBER, Expectations, Expected, library_of
from reportgen.inputs.models.from_catboost import catboost_expects
from reportgen.inputs.models.from_lightgbm import lightgbm_expects
from reportgen.inputs.models.from_xgboost import xgboost_expects

Origins = Sequence[int | None]
"""For each column that reaches a step, the input that it still equals, if any."""

_TAKE_NUMBERS = (
    *("sklearn.linear_model", "sklearn.svm", "sklearn.tree", "sklearn.neighbors", "sklearn.neural_network"),
    *("sklearn.naive_bayes", "sklearn.discriminant_analysis", "sklearn.decomposition", "sklearn.ensemble._forest"),
    *("sklearn.ensemble._gb", "sklearn.ensemble._hist", "sklearn.preprocessing._data", "sklearn.preprocessing._poly"),
    *("sklearn.preprocessing._discretization", "sklearn.impute._knn", "sklearn.impute._iterative"),
)


def is_a(step: object, *names: str) -> bool:
    """`isinstance` for scikit-learn's classes, without importing the modules of models that are not in use."""
    return any(base.__name__ in names and base.__module__.startswith("sklearn.") for base in type(step).__mro__)


def steps_of(pipeline: Any) -> list[Any]:
    """Those that act at prediction, which imbalanced-learn's samplers do not."""
    steps = [step for _, step in pipeline.steps if step is not None and not isinstance(step, str)]
    return [step for step in steps if not hasattr(step, "fit_resample")]


def wrapped(step: Any) -> list[Any]:
    """The fitted models to which this one hands its whole input."""
    if is_a(step, "BaseSearchCV"):
        return [step.best_estimator_] if hasattr(step, "best_estimator_") else []
    if is_a(step, "BaseThresholdClassifier", "FrozenEstimator", "SelfTrainingClassifier"):
        return [getattr(step, "estimator_", step.estimator) if not is_a(step, "FrozenEstimator") else step.estimator]
    if is_a(step, "CalibratedClassifierCV"):
        return [fold.estimator for fold in getattr(step, "calibrated_classifiers_", ())]
    if is_a(step, "TransformedTargetRegressor"):
        return [step.regressor_] if hasattr(step, "regressor_") else []
    if is_a(step, "_BaseVoting", "_BaseStacking", "OneVsRestClassifier", "OneVsOneClassifier"):
        return list(getattr(step, "estimators_", ()))
    return []


def every_step(model: Any) -> Iterator[Any]:
    yield model
    if is_a(model, "Pipeline"):
        inner = steps_of(model)
    elif is_a(model, "ColumnTransformer"):
        inner = [step for name, step, _ in model.transformers_ if not isinstance(step, str) and name != "remainder"]
    else:
        inner = wrapped(model)[:1] if is_a(model, "CalibratedClassifierCV", "OneVsRestClassifier") else wrapped(model)
    for step in inner:
        yield from every_step(step)


def first_step(model: Any) -> Any:
    inner = steps_of(model) if is_a(model, "Pipeline") else wrapped(model)
    return first_step(inner[0]) if inner else model


def discarded(model: Any) -> frozenset[str]:
    """Columns that were in the training frame but that no transformer selects."""
    while not is_a(model, "ColumnTransformer"):
        inner = steps_of(model)[:1] if is_a(model, "Pipeline") else wrapped(model)
        if len(inner) != 1:
            return frozenset()
        model = inner[0]
    if model.remainder != "drop" or not hasattr(model, "feature_names_in_"):
        return frozenset()
    selectors = [columns for _, _, columns in model.transformers if not callable(columns)]
    # Selection by position needs every column in its place.
    if not all(isinstance(name, str) for columns in selectors for name in np.ravel(np.array(columns, dtype=object))):
        return frozenset()
    return frozenset(model.feature_names_in_[model._transformer_to_input_indices["remainder"]])


def trace(model: Any, width: int, rows: pd.DataFrame) -> Expectations:
    tracer = _Tracer()
    tracer.follow(model, range(width), rows if rows.shape[1] == width else None)
    return tracer.found


class _Tracer:
    def __init__(self) -> None:
        self.found: Expectations = {}

    def follow(self, step: Any, origins: Origins, rows: pd.DataFrame | None) -> Origins:
        """Record what `step` expects, and return the origins of its output. `rows` is its input, where known."""
        if isinstance(step, str):
            return origins if step == "passthrough" else []
        if all(origin is None for origin in origins):
            return []
        if is_a(step, "Pipeline"):
            for inner in steps_of(step):
                if _is_custom(inner) and rows is not None:
                    origins, rows = _through_custom(inner, origins, rows)
                else:
                    origins, rows = self.follow(inner, origins, rows), None
            return origins
        if is_a(step, "ColumnTransformer"):
            return self._follow_columns(step, origins, rows)
        if is_a(step, "FunctionTransformer"):
            return origins if step.func is None else []
        if is_a(step, "SimpleImputer"):
            return self._follow_imputer(step, origins)
        if is_a(step, "FeatureUnion"):
            branches = [branch for _, branch in step.transformer_list]
        elif is_a(step, "BaseHistGradientBoosting") and getattr(step, "_preprocessor", None) is not None:
            branches = [step._preprocessor]
        else:
            branches = wrapped(step)
        for branch in branches:
            self.follow(branch, origins, rows)
        if not branches:
            self._record(_own_expectations(step, len(origins), rows), origins)
        return []

    def _follow_columns(self, step: Any, origins: Origins, rows: pd.DataFrame | None) -> Origins:
        if len(origins) != step.n_features_in_:
            return []
        result: list[int | None] = []
        for name, inner, _ in step.transformers_:
            places = step._transformer_to_input_indices[name]
            passed = self.follow(inner, [origins[at] for at in places], None if rows is None else rows.iloc[:, places])
            width = step.output_indices_[name].stop - step.output_indices_[name].start
            result += passed if len(passed) == width else [None] * width
        return result

    def _follow_imputer(self, step: Any, origins: Origins) -> Origins:
        if step.statistics_.dtype.kind != "O":
            self._record(dict.fromkeys(range(len(origins)), NUMBER), origins)
        elif step.missing_values is None or isinstance(step.missing_values, str):
            # The encoder after it never saw this marker, though the model knows it.
            self._record(dict.fromkeys(range(len(origins)), Expected("value", (step.missing_values,), False)), origins)
        # It drops a column that was wholly blank in training.
        kept = ~pd.isna(step.statistics_) | step.keep_empty_features
        indicators = len(step.indicator_.features_) if step.add_indicator else 0
        return [origin for origin, keep in zip(origins, kept, strict=False) if keep] + [None] * indicators

    def _record(self, expectations: Expectations, origins: Origins) -> None:
        for place, origin in enumerate(origins):
            if origin is None or (new := expectations.get(place)) is None:
                continue
            old = self.found.get(origin, NUMBER)
            if old.form == "number" or (new.form == "category" and old.form != "category"):
                self.found[origin] = new
            elif old.form == new.form == "value":  # Folds and branches may each have seen other categories.
                categories = tuple(dict.fromkeys([*old.categories, *new.categories]))
                self.found[origin] = replace(old, categories=categories, complete=old.complete or new.complete)


def _own_expectations(step: Any, width: int, rows: pd.DataFrame | None) -> Expectations:
    if is_a(step, "_BaseEncoder"):
        # Categories listed by hand may leave out most values on purpose.
        complete = isinstance(step.categories, str) or step.get_params().get("handle_unknown") == "error"
        return {at: Expected("value", tuple(known.tolist()), complete) for at, known in enumerate(step.categories_)}
    match library_of(step):
        case "xgboost":
            return xgboost_expects(step.get_booster(), rows)
        case "lightgbm":
            return lightgbm_expects(step.booster_, rows)
        case "catboost":
            return catboost_expects(step, rows)
    return dict.fromkeys(range(width), NUMBER) if type(step).__module__.startswith(_TAKE_NUMBERS) else {}


def _is_custom(step: Any) -> bool:
    if is_a(step, "FunctionTransformer"):
        return step.func is not None
    is_known = type(step).__module__.startswith("sklearn.") or library_of(step) in ("xgboost", "lightgbm", "catboost")
    return (
        hasattr(step, "transform") and not is_known and not is_a(step, "_BaseEncoder", "ColumnTransformer", "Pipeline")
    )


def _through_custom(step: Any, origins: Origins, rows: pd.DataFrame) -> tuple[Origins, pd.DataFrame | None]:
    """Code cannot be read, so run it and see which columns come out as they went in."""
    rows = rows.head(5000)
    try:
        result = step.transform(rows.copy())
    except Exception:  # The trial call of the whole model reports it.
        return [], None
    if not isinstance(result, pd.DataFrame) or not result.columns.is_unique:
        return [], None
    before = dict(zip(rows.columns, origins, strict=False))
    same = [name in before and result[name].astype(object).equals(rows[name].astype(object)) for name in result]
    return [before[name] if kept else None for name, kept in zip(result, same, strict=True)], result
