"""CatBoost's files, and the categories that its models know."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import listing
from reportgen.io.models.base import NUMBER, Expectations, Expected, refusal, require
from reportgen.text.values import as_text

_NEVER_SEEN = "\x1fno such category\x1f"
_BLANKS = ("", " ", "nan", "<NA>")
_MOST_VALUES = 300
_TRIAL_ROWS = 8


def read_catboost(path: Path, file_format: str) -> Any:
    return require("catboost").CatBoost().load_model(str(path), format=file_format)


def as_wrapper(model: Any) -> Any:
    """The classifier or regressor class, whose `predict` applies the link function and the saved threshold."""
    catboost = require("catboost")
    if type(model) is not catboost.CatBoost or not model.is_fitted():
        return model
    for convert in (catboost.to_classifier, catboost.to_regressor):
        try:
            return convert(model.copy())
        except catboost.CatBoostError:  # The loss belongs to another task.
            continue
    return model


def catboost_names(model: Any) -> tuple[str, ...] | None:
    names = tuple(model.feature_names_)
    return None if all(name in ("", str(position)) for position, name in enumerate(names)) else names


def catboost_expects(model: Any, rows: pd.DataFrame | None) -> Expectations:
    categorical, prose = model.get_cat_feature_indices(), model.get_text_feature_indices()
    others = {*model.get_embedding_feature_indices()}
    expectations = {position: NUMBER for position in range(len(model.feature_names_)) if position not in others}
    expectations |= dict.fromkeys([*categorical, *prose], Expected("text", complete=False, markers_are_blank=False))
    if rows is None or prose or others:
        return expectations
    picked = rows.iloc[np.linspace(0, len(rows) - 1, _TRIAL_ROWS).astype(int)]
    trial = np.empty(picked.shape, dtype=object)
    for position in range(picked.shape[1]):
        values = picked.iloc[:, position].astype(object)
        is_text = position in categorical
        trial[:, position] = values.map(as_text) if is_text else pd.to_numeric(values, errors="coerce").astype(float)
    for position in categorical:
        expectations[position] = _known_spellings(model, trial, position, rows.iloc[:, position])
    return expectations


def _known_spellings(model: Any, trial: np.ndarray[Any, Any], position: int, column: pd.Series) -> Expected:
    """CatBoost keeps only hashes of categories, so ask it which spellings it treats unlike one it never saw."""
    values = [
        value if isinstance(value, str) else as_text(value) for value in column.value_counts().index[:_MOST_VALUES]
    ]
    known = _recognised(model, trial, position, [*values, *_BLANKS])
    others = {value: _other_spellings(value) for value in values if value not in known}
    found = _recognised(model, trial, position, [text for spellings in others.values() for text in spellings])
    for value, spellings in others.items():
        # Where the table has both spellings, training may have too, and this one may be on no tree's split.
        known += [value] if {*spellings} & {*values} else [text for text in spellings if text in found][:1]
    # A model may split a two-valued column on its blanks alone.
    knows_none = {*known} <= {*_BLANKS} and len(values) > (2 if known else 1)
    if knows_none and _matters(model, position):
        raise refusal(
            f"The values of column {str(column.name)!r} are unknown to the model. The table has {listing(values, 6)}. "
            "Recode the column as it was in training."
        )
    # Knowing a blank and not "NA" shows that the marker was read as blank in training.
    markers = any(text in known for text in _BLANKS)
    return Expected("text", tuple(dict.fromkeys(known)), complete=False, markers_are_blank=markers)


def _matters(model: Any, position: int) -> bool:
    try:
        return bool(model.get_feature_importance(type="PredictionValuesChange")[position] > 0)
    except require("catboost").CatBoostError:  # The model was saved without its leaves' weights.
        return False


def _other_spellings(value: str) -> list[str]:
    own, value = value, value.strip()
    cases = dict.fromkeys([value, value.lower(), value.upper(), value.title(), value.capitalize()])
    numbers = [f"{value}.0", *(value.zfill(width) for width in range(len(value) + 1, 7))] if value.isdecimal() else []
    spaced = [spelling for text in cases for spelling in (text, f" {text}", f"{text} ")]
    return [spelling for spelling in (*spaced, *numbers) if spelling != own]


def _recognised(model: Any, trial: np.ndarray[Any, Any], position: int, spellings: Sequence[str]) -> list[str]:
    rows = np.tile(trial, (len(spellings) + 1, 1))
    rows[:, position] = np.repeat(np.array([_NEVER_SEEN, *spellings], dtype=object), len(trial))
    leaves = model.calc_leaf_indexes(rows).reshape(len(spellings) + 1, -1)
    return [text for text, differs in zip(spellings, (leaves[1:] != leaves[0]).any(axis=1), strict=True) if differs]
