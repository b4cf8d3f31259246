"""LightGBM's boosters, and the categories that they record."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from reportgen.io.models.base import NUMBER, Adapter, Expectations, Expected, Output, refusal, require
from reportgen.io.models.parameters import shown
from reportgen.io.models.preparation import means_blank
from reportgen.text.values import match_key

_MOST_OPTIONS = 5000
_PROBABILITIES = {"binary", "cross_entropy", "multiclass", "multiclassova"}
_REGRESSIONS = {"regression", "regression_l1", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie"}
# A file lists every setting, chosen or not. These are the ones that shape the model, with LightGBM's defaults.
_DEFAULTS = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "max_depth": -1,
    "min_data_in_leaf": 20,
    "max_bin": 255,
    "bagging_fraction": 1,
    "feature_fraction": 1,
    "lambda_l1": 0,
    "lambda_l2": 0,
    "min_gain_to_split": 0,
    "scale_pos_weight": 1,
    "is_unbalance": 0,
    "linear_tree": 0,
    "early_stopping_round": 0,
}


def open_lightgbm(data: bytes) -> Adapter:
    text = data.decode().replace("\r\n", "\n")
    # LightGBM ends the whole process on trees that are cut short, instead of raising.
    sizes = re.search(r"^tree_sizes=(.*)\n\n", text, re.MULTILINE)
    length = sum(map(int, sizes[1].split())) if sizes else 0
    if not sizes or not text[sizes.end() + length :].startswith("end of trees"):
        raise ValueError("its trees are cut short or have been edited")
    return adapt_lightgbm(require("lightgbm").Booster(model_str=text))


def _field(text: str, pattern: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def lightgbm_names(booster: Any) -> tuple[str, ...] | None:
    names = tuple(booster.feature_name())
    return None if all(name == f"Column_{position}" for position, name in enumerate(names)) else names


def adapt_lightgbm(booster: Any) -> Adapter:
    text = booster.model_to_string(num_iteration=1)
    objective = _field(text, r"^objective=(\w+)") or "custom"
    class_count = booster.num_model_per_iteration()
    output: Output = "probability" if objective in _PROBABILITIES else "margin" if class_count > 1 else "number"
    settings = {name: float(_field(text, rf"^\[{name}: (.+)\]") or default) for name, default in _DEFAULTS.items()}
    changed = {name: value for name, value in settings.items() if value != _DEFAULTS[name]}
    rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    return Adapter(
        kind="LightGBM booster",
        library=f"LightGBM {require('lightgbm').__version__}",
        estimator=booster,
        output=output,
        score=booster.predict,
        classes=None if output == "number" else tuple(range(max(class_count, 2))),
        is_regressor=objective in _REGRESSIONS,
        names=lightgbm_names(booster),
        width=booster.num_feature(),
        expects=lambda rows: lightgbm_expects(booster, rows),
        parameters=shown({"objective": objective, "rounds": rounds, **changed}),
    )


def lightgbm_expects(booster: Any, rows: pd.DataFrame | None) -> Expectations:
    """LightGBM keeps the categories of each category column in order, but not which columns those were."""
    expectations = dict.fromkeys(range(booster.num_feature()), NUMBER)
    lists = booster.pandas_categorical
    if not lists:
        return expectations
    text = booster.model_to_string(num_iteration=1)
    declared = {int(item) for item in _field(text, r"^\[categorical_feature: ([\d,]+)\]").split(",") if item}
    declared |= {
        place for place, info in enumerate(_field(text, r"^feature_infos=(.*)").split()) if info[0] not in "[n"
    }
    positions = _category_columns(lists, sorted(declared), rows)
    if positions is None:
        return {}
    return expectations | {at: Expected("category", tuple(known)) for at, known in zip(positions, lists, strict=True)}


def _category_columns(lists: list[list[Any]], declared: list[int], rows: pd.DataFrame | None) -> Sequence[int] | None:
    # Usually they are the features that it split as categories. But an ordered category is split as a number, and a
    # column of integers can be declared categorical, so the table's values have the last word.
    usual = declared if len(declared) == len(lists) else None
    if rows is None:
        return usual
    columns = [
        {match_key(value) for value in rows.iloc[:, at].unique()[:500] if not means_blank(value)}
        for at in range(rows.shape[1])
    ]
    known = [{match_key(value) for value in categories} for categories in lists]
    fits = [[at for at, values in enumerate(columns) if 2 * len(values & keys) > len(values)] for keys in known]
    if usual and all(at in fit for at, fit in zip(usual, fits, strict=True)):
        return usual
    typed = {at for at, dtype in enumerate(rows.dtypes) if dtype.kind == "O"}
    fits = [sorted({*fit, *(at for at in declared if not columns[at])}) for fit in fits]
    options = {
        choice: (len(typed & {*choice}), len({*declared} & {*choice}))
        for choice in islice(_rising(fits), _MOST_OPTIONS)
    }
    top = max(options.values(), default=None)
    best = [choice for choice, merit in options.items() if merit == top]
    if len(best) == 1 and len(options) < _MOST_OPTIONS:
        return best[0]
    if usual and not best:
        return usual  # The check on unknown values will name the column at fault.
    raise refusal(
        f"The model was fitted on {len(lists)} category columns, and the table's values do not show which they were. "
        "Give the table as Parquet or a data frame, with those columns as categories."
    )


def _rising(fits: Sequence[Sequence[int]], after: int = -1) -> Iterator[tuple[int, ...]]:
    """Each way to take one position from every list, from left to right."""
    if not fits:
        yield ()
    elif all(fits):
        for position in fits[0]:
            if position > after:
                yield from ((position, *rest) for rest in _rising(fits[1:], position))
