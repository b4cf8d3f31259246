"""What a booster's file leaves out: an offset that its margin started from, and whether zeros were left unstored."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import special

from reportgen.io.models.base import library_of, require
from reportgen.io.models.pipelines import is_a, steps_of
from reportgen.stats.weights import Floats

Link = Literal["logit", "log", "identity"]

# The objectives that fit a mean, in the three libraries' spellings.
_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", "binary", "cross_entropy", "Logloss", "CrossEntropy"), "logit"),
    **dict.fromkeys(
        ("count:poisson", "reg:gamma", "reg:tweedie", "poisson", "gamma", "tweedie", "Poisson", "Tweedie"), "log"
    ),
    **dict.fromkeys(("reg:squarederror", "regression", "RMSE"), "identity"),
}


@dataclass(frozen=True)
class Booster:
    link: Link
    margin: Callable[[Any], Any]
    """From the model's inputs, as it stands when an offset takes the place of its own starting point."""
    may_have_offset: bool
    """False where it shows that it had none, or where weights or too few rounds would explain a poor fit."""
    training_mean: float | None = None

    def scores(self, margins: Any) -> Floats:
        inverse = {"logit": special.expit, "log": np.exp, "identity": np.asarray}[self.link]
        return np.asarray(inverse(np.asarray(margins, float)))


def booster_of(estimator: Any) -> Booster | None:
    """For a booster with one output, alone or at the end of a pipeline."""
    if is_a(estimator, "Pipeline"):
        *before, last = steps_of(estimator)
        inner = booster_of(last)

        def margin(inputs: Any) -> Any:
            for step in before:
                inputs = step.transform(inputs)
            return inner and inner.margin(inputs)

        return inner and replace(inner, margin=margin)
    reader = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}.get(library_of(estimator))
    return reader(estimator) if reader else None


def tells_zero_from_absent(estimator: Any) -> bool:
    """XGBoost reads an entry that a sparse matrix lacks as blank. In a pipeline, the steps before it settle that."""
    return library_of(estimator) == "xgboost" and getattr(estimator, "missing", np.nan) != 0


def _xgboost(model: Any) -> Booster | None:
    is_wrapper = hasattr(model, "get_booster")
    booster = model.get_booster() if is_wrapper else model
    learner = json.loads(booster.save_config())["learner"]
    objective, own = learner["objective"], learner["learner_model_param"]
    if objective["name"] not in _LINKS or "," in own["base_score"]:
        return None

    def margin(inputs: Any) -> Any:
        zeros = np.zeros(inputs.shape[0])
        if is_wrapper:
            return model.predict(inputs, output_margin=True, base_margin=zeros)
        return model.predict(
            require("xgboost").DMatrix(inputs, base_margin=zeros, enable_categorical=True), output_margin=True
        )

    is_weighted = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)) != 1
    mean = float(own["base_score"].strip("[]")) if own.get("boost_from_average") == "1" else None
    is_unfinished = mean is None and booster.num_boosted_rounds() < 50
    return Booster(_LINKS[objective["name"]], margin, not (is_weighted or is_unfinished), mean)


def _lightgbm(model: Any) -> Booster | None:
    text = getattr(model, "booster_", model).model_to_string(num_iteration=1)
    objective = re.search(r"^objective=(\w+)(?: sigmoid:1)?$", text, re.MULTILINE)
    if not objective or objective[1] not in _LINKS:
        return None
    # With no offset it starts from the mean outcome, which it adds to its first tree whole.
    had_none = re.search(r"^shrinkage=1$", text, re.MULTILINE) and "[learning_rate: 1]" not in text
    is_weighted = "[is_unbalance: 1]" in text or "[scale_pos_weight: 1]" not in text
    return Booster(
        _LINKS[objective[1]], lambda inputs: model.predict(inputs, raw_score=True), not (had_none or is_weighted)
    )


def _catboost(model: Any) -> Booster | None:
    settings = model.get_all_params()
    if (link := _LINKS.get(str(settings.get("loss_function")).partition(":")[0])) is None:
        return None
    had_none = bool(np.any(model.get_scale_and_bias()[1]))
    is_weighted = bool(settings.get("class_weights") or settings.get("scale_pos_weight", 1) != 1)
    is_unfinished = model.tree_count_ * settings.get("learning_rate", 1) < 3
    margin = partial(model.predict, prediction_type="RawFormulaVal")
    return Booster(link, margin, not (had_none or is_weighted or is_unfinished))
