"""Follow a table's columns through a scikit-learn model, to learn what each held in training."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.io.models.base import NUMBER, Expectations, Expected, library_of
from reportgen.io.models.from_catboost import catboost_expects
from reportgen.io.models.from_lightgbm import lightgbm_expects
from reportgen.io.models.from_xgboost import xgboost_expects

Origins = Sequence[int | None]
"""For each column that reaches a step, the input that it still equals, if any."""

_TAKE_NUMBERS = (
    *("sklearn.linear_model", "sklearn.svm", "sklearn.tree", "sklearn.neighbors", "sklearn.neural_network"),
    *("sklearn.naive_bayes", "sklearn.discriminant_analysis", "sklearn.decomposition", "sklearn.ensemble._forest"),
    *("sklearn.ensemble._gb", "sklearn.ensemble._hist", "sklearn.preprocessing._data", "sklearn.preprocessing._poly"),
    *("sklearn.preprocessing._discretization", "sklearn.impute._knn", "sklearn.impute._iterative"),
)

_ONE_FOR_ONE = frozenset(
    {
        *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"),
        *("PowerTransformer", "QuantileTransformer", "Binarizer", "OrdinalEncoder"),
    }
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


@dataclass(frozen=True)
class Split:
    steps: tuple[Any, ...]
    origins: tuple[int, ...]
    """For each column that leaves the steps, the one input that it is made from."""
    rest: Any

    def encode(self, prepared: Any) -> Any:
        for step in self.steps:
            prepared = step.transform(prepared)
        return prepared


def split(model: Any, width: int) -> Split:
    """With no such steps, `rest` is the model itself."""
    return _split(model, range(width))


def _split(model: Any, origins: Sequence[int]) -> Split:
    if _is_stock(model) and is_a(model, "BaseSearchCV"):
        return _split(model.best_estimator_, origins)
    if _is_stock(model) and is_a(model, "BaseThresholdClassifier") and hasattr(model, "estimator_"):
        inner, cut = _split(model.estimator_, origins), copy(model)
        cut.estimator_ = inner.rest
        return Split(inner.steps, inner.origins, cut)
    if not (_is_stock(model) and is_a(model, "Pipeline")):
        return Split((), tuple(origins), model)
    steps, taken = steps_of(model), 0
    while taken < len(steps) - 1 and (after := _follow(steps[taken], origins)) is not None:
        origins, taken = after, taken + 1
    if taken == len(steps) - 1:
        inner = _split(steps[-1], origins)
        return Split((*steps[:-1], *inner.steps), inner.origins, inner.rest)
    rest = copy(model)
    rest.steps = [(str(place), step) for place, step in enumerate(steps[taken:])]
    return Split(tuple(steps[:taken]), tuple(origins), rest)


def _is_stock(step: Any) -> bool:
    """A subclass, or a method set on the object, may do anything."""
    is_patched = {"transform", "predict", "predict_proba"} & set(getattr(step, "__dict__", ()))
    return type(step).__module__.startswith(("sklearn.", "imblearn.pipeline")) and not is_patched


def _follow(step: Any, origins: Sequence[int]) -> Sequence[int] | None:
    """The origins of a step's output, or None unless it is known to keep columns apart."""
    if isinstance(step, str):
        return origins if step == "passthrough" else ()
    if not _is_stock(step):
        return None
    if is_a(step, "Pipeline"):
        after: Sequence[int] | None = origins
        for inner in steps_of(step):
            after = None if after is None else _follow(inner, after)
        return after
    if is_a(step, "ColumnTransformer"):
        return _follow_columns(step, origins)
    places = _places(step, len(origins))
    return None if places is None else [origins[place] for place in places]


def _follow_columns(step: Any, origins: Sequence[int]) -> Sequence[int] | None:
    if len(origins) != step.n_features_in_:
        return None
    result: list[int] = []
    for name, inner, _ in step.transformers_:
        width = step.output_indices_[name].stop - step.output_indices_[name].start
        passed = _follow(inner, [origins[at] for at in step._transformer_to_input_indices[name]]) if width else ()
        if passed is None or len(passed) != width:
            return None
        result += passed
    return result


def _places(step: Any, width: int) -> Any:
    """For each output column of a single transformer, the place of its input."""
    name, every = type(step).__name__, np.arange(width)
    if getattr(step, "n_features_in_", width) != width:
        return None
    if name in _ONE_FOR_ONE:
        return every
    if is_a(step, "SelectorMixin"):
        return every[step.get_support()]
    match name:
        case "FunctionTransformer" if step.func is None or isinstance(step.func, np.ufunc):
            return every
        case "OneHotEncoder":
            return every.repeat(step._n_features_outs)
        case "TargetEncoder":
            return every.repeat(len(step.encodings_) // width)
        case "SplineTransformer":
            return every.repeat(step.n_features_out_ // width)
        case "KBinsDiscretizer":
            return every if step.encode == "ordinal" else every.repeat(step.n_bins_)
        case "SimpleImputer":
            kept = every[~pd.isna(step.statistics_) | step.keep_empty_features]
            return [*kept, *(step.indicator_.features_ if step.add_indicator else ())]
    return None
