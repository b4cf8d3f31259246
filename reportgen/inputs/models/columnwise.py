"""Split a pipeline into the steps that treat each column on its own, and the model that follows them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.models.pipelines import is_a, steps_of

_ONE_FOR_ONE = frozenset(
    {
        *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"),
        *("PowerTransformer", "QuantileTransformer", "Binarizer", "OrdinalEncoder"),
    }
)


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
