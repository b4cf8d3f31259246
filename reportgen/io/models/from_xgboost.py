"""XGBoost's boosters, and the categories that they record."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from reportgen.io.models.base import NUMBER, Adapter, Expectations, Expected, Output, require
from reportgen.io.models.parameters import shown
from reportgen.text.values import match_key

BINARY_OUTPUTS: dict[str, Output] = {
    "binary:logistic": "probability",
    "binary:logitraw": "margin",
    "binary:hinge": "label",
}


def open_xgboost(data: bytes) -> Adapter:
    booster = require("xgboost").Booster()
    booster.load_model(bytearray(data))
    return adapt_xgboost(booster)


def adapt_xgboost(booster: Any) -> Adapter:
    xgboost = require("xgboost")
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    class_count = int(learner["learner_model_param"]["num_class"])
    is_linear = learner["gradient_booster"]["name"] == "gblinear"
    saved_as = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")

    # The file keeps the rounds grown after the best one. XGBoost's scikit-learn classes leave them out; so do we.
    rounds = grown = booster.num_boosted_rounds()
    if (best := booster.attr("best_iteration")) is not None and not is_linear:
        rounds = min(int(best) + 1, grown)

    def predict(inputs: Any, margin: bool = False) -> Any:
        if is_linear:
            return booster.predict(xgboost.DMatrix(inputs), output_margin=margin)
        return booster.inplace_predict(
            inputs, iteration_range=(0, rounds), predict_type="margin" if margin else "value"
        )

    def softmax(inputs: Any) -> Any:
        margins = predict(inputs, margin=True).astype(float)
        weights = np.exp(margins - margins.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    output: Output = "probability" if class_count > 1 else BINARY_OUTPUTS.get(objective, "number")
    if objective == "reg:logistic" and saved_as == "classifier":
        output = "probability"
    stopped = f"Training stopped early. Scores use the best {rounds} of the {grown} rounds in the model."
    return Adapter(
        kind="XGBoost booster",
        library=f"XGBoost {xgboost.__version__}",
        estimator=booster[:rounds] if rounds < grown else booster,
        output=output,
        score=None if output == "label" else softmax if objective == "multi:softmax" else predict,
        decide=predict if output == "label" else None,
        classes=None if output == "number" else tuple(range(max(class_count, 2))),
        is_regressor=output == "number" and objective != "reg:logistic" and objective.startswith(("reg:", "count:")),
        names=tuple(booster.feature_names) if booster.feature_names else None,
        width=booster.num_features(),
        expects=lambda rows: xgboost_expects(booster, rows),
        parameters=shown({"objective": objective, "rounds": rounds}),
        notes=(stopped,) if rounds < grown else (),
    )


def xgboost_expects(booster: Any, rows: pd.DataFrame | None) -> Expectations:
    expectations = dict.fromkeys(range(booster.num_features()), NUMBER)
    categorical = [position for position, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    if not categorical:
        return expectations
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    recorded = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")  # Since XGBoost 3.1.
    for position in categorical:
        if recorded:
            seen = [] if rows is None else rows.iloc[:, position].dropna().unique().tolist()
            expectations[position] = Expected("category", _decode(recorded[position], seen))
        elif booster.feature_names:  # Without names it was fitted on an array, which held the codes themselves.
            expectations[position] = Expected("category")
    return expectations


def _decode(record: dict[str, Any], seen: Sequence[Any]) -> tuple[Any, ...]:
    """One column's categories in code order, or none if they cannot be told."""
    if "offsets" not in record:
        return tuple(record["values"])
    data = bytes(value & 0xFF for value in record["values"])
    spans = list(pairwise(record["offsets"]))
    by_bytes = tuple(data[start:end].decode(errors="replace") for start, end in spans)
    keys = {match_key(value) for value in seen}
    if data.isascii():
        return by_bytes
    # XGBoost 3.2 counts characters where it means bytes, which shifts the names and loses the end of the last ones.
    text = data.decode(errors="ignore")
    by_characters = [text[start:end] for start, end in spans if end <= len(text)]
    for start, end in spans[len(by_characters) :]:
        fits = [
            value
            for value in map(str, seen)
            if len(value) == end - start and value.startswith(text[start:end]) and value not in by_characters
        ]
        by_characters.append(fits[0] if len(fits) == 1 else "")
    if keys <= {match_key(value) for value in by_bytes}:
        return by_bytes
    return tuple(by_characters) if all(by_characters) else ()
