"""Give whatever a model returns the shapes and labels of the `Model` interface."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import listing
from reportgen.io.models.base import Adapter, Output, refusal
from reportgen.text.values import as_text, match_key

_ROUNDING = 1e-4


def _one_per_row(result: Any, rows: int) -> NDArray[Any]:
    if isinstance(result, pd.Series | pd.DataFrame):
        # The model got rows numbered from 0, so a function that sorts or groups them can be put back in order.
        if result.index.dtype.kind == "i" and result.index.sort_values().equals(pd.RangeIndex(rows)):
            result = result.sort_index()
        result = result.infer_objects()
    values = np.asarray(result)
    if values.ndim not in (1, 2) or len(values) != rows:
        found = f"an array of shape {values.shape}" if values.ndim else f"one {type(result).__name__}"
        raise refusal(f"The model returned {found} for {rows:,} rows. It must return one result for each row.")
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def settle_output(adapter: Adapter, result: Any, rows: int) -> Adapter:
    """Read from a trial's result what a function or a graph does not declare."""
    values = _one_per_row(result, rows)
    if values.ndim == 1 and len(adapter.classes or ()) == 2:  # The second class's score alone.
        return replace(adapter, output="probability" if _in_unit_range(_as_floats(values)) else "margin")
    if values.ndim == 1:
        if pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float", "decimal"):
            return replace(adapter, output="number")
        return replace(adapter, output="label", score=None, decide=adapter.score)
    if adapter.is_regressor:
        return replace(adapter, output="number")
    scores = _as_floats(values)
    settled = replace(adapter, output="probability" if _sum_to_one(scores) and _in_unit_range(scores) else "margin")
    if not isinstance(result, pd.DataFrame) or adapter.score is None:
        return settled
    call, order = adapter.score, list(result.columns)
    return replace(settled, classes=tuple(order), score=lambda inputs: call(inputs)[order])


def orient_margins(adapter: Adapter, inputs: Any, rows: int) -> Adapter:
    """Hold a graph's margins to its own labels. ONNX Runtime gives a two-class SVC's in the opposite order."""
    score, decide = adapter.score, adapter.decide
    if adapter.output != "margin" or score is None or decide is None or adapter.classes is None:
        return adapter
    classes = [as_text(label) for label in adapter.classes]
    top = np.array(classes, dtype=object)[as_scores(score(inputs), rows, "margin", classes).argmax(axis=1)]
    agreement = np.mean(top == as_labels(decide(inputs), rows, dict(zip(classes, classes, strict=True))))
    if len(classes) == 2 and agreement < 0.01:
        return replace(adapter, score=lambda given: as_scores(score(given), len(given), "margin", classes)[:, ::-1])
    if agreement < 0.5:
        raise refusal("The model's scores contradict its own labels, so their order is unclear. Read them in `call:`.")
    return adapter


def check_one_target(adapter: Adapter, scores: NDArray[np.float64], inputs: Any) -> None:
    """A multi-label model's chances, one for each label, would pass for the chances of one label's classes."""
    if scores.ndim == 1 or not _in_unit_range(scores) or _sum_to_one(scores):
        return
    has_labels = hasattr(adapter.estimator, "classes_") and hasattr(adapter.estimator, "predict")
    if np.shape(adapter.estimator.predict(inputs))[1:] > (1,) if has_labels else scores.shape[1] == 2:
        raise refusal("The model predicts several targets. A pack is about one: pick it with `call:`.")


def _sum_to_one(scores: NDArray[np.float64]) -> bool:
    return bool(np.allclose(scores.sum(axis=1), 1, atol=0.005 * scores.shape[1]))  # Some round to two places.


def _in_unit_range(scores: NDArray[np.float64]) -> bool:
    return bool(scores.min() >= -_ROUNDING and scores.max() <= 1 + _ROUNDING)


def _as_floats(values: NDArray[Any]) -> NDArray[np.float64]:
    try:
        scores = values.astype(np.float64)
    except (TypeError, ValueError):
        raise refusal("The model's scores are not all numbers. Return labels, a score, or a score per class.") from None
    if not np.isfinite(scores).all():
        raise refusal("The model returned a blank or infinite score for some rows. Every row needs a score.")
    return scores


def as_scores(result: Any, rows: int, output: Output, classes: Sequence[str] | None) -> NDArray[np.float64]:
    scores = _as_floats(_one_per_row(result, rows))
    if output == "number":
        if scores.ndim > 1:
            raise refusal(f"The model predicts {scores.shape[1]} targets. A pack is about one: pick it with `call:`.")
        return scores
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores if output == "probability" else -scores, scores])
    if classes is not None and scores.shape[1] != len(classes):
        raise refusal(
            f"The model gives {scores.shape[1]} scores a row, for {len(classes)} classes ({listing(classes)})."
        )
    if output == "margin":
        return scores
    if not _in_unit_range(scores):
        raise refusal("The model's probabilities are not all between 0 and 1.")
    return np.clip(scores, 0, 1, out=scores)


def as_labels(result: Any, rows: int, names: dict[str, str]) -> NDArray[Any]:
    """Decisions as text. `names` turns the model's own spelling of a class into the spec's."""
    values = _one_per_row(result, rows)
    if values.ndim > 1:
        raise refusal(f"The model predicts {values.shape[1]} targets. A pack is about one: pick it with `call:`.")
    codes, distinct = pd.factorize(values)
    if (codes < 0).any():
        raise refusal("The model returned a blank decision for some rows. Every row needs one.")
    by_key = {match_key(own): name for own, name in names.items()}
    labels = [names.get(text) or by_key.get(match_key(text), text) for text in map(as_text, distinct)]
    return np.asarray(np.array(labels, dtype=object)[codes])


def name_classes(adapter: Adapter, given: Sequence[str] | None) -> tuple[tuple[str, ...] | None, list[str]]:
    """The labels of the score columns, and a note if the spec renamed them."""
    own = None if adapter.classes is None else tuple(as_text(label) for label in adapter.classes)
    if given is None:
        return own, []
    if adapter.is_regressor:
        raise refusal("The model is a regressor, so it has no classes. Remove `model.classes`.", "classes")
    keys = [match_key(label) for label in given]
    if len(keys) < 2 or len(set(keys)) < len(keys):
        raise refusal("`model.classes` must list two or more labels, each once.", "classes")
    if own is None:
        return tuple(given), []
    if len(own) != len(given):
        raise refusal(f"The model has {len(own)} classes ({listing(own)}), but this lists {len(given)}.", "classes")
    own_keys = [match_key(label) for label in own]
    if own_keys == keys:
        return tuple(given), []
    are_codes = own_keys == [str(code) for code in range(len(own))]
    if not are_codes and any(key in own_keys and key != mine for key, mine in zip(keys, own_keys, strict=True)):
        message = f"The model's own order is {listing(own)}, so this list would swap its classes. Follow that order."
        raise refusal(message, "classes")
    return tuple(given), ["The labels of the model's classes come from the spec, in the order of its outputs."]
