"""Models with scikit-learn's methods, which include the wrapper classes of XGBoost, LightGBM and CatBoost."""

import sys
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from reportgen.io.models import parameters
from reportgen.io.models.base import Adapter, Output, library_of, refusal, unfitted
from reportgen.io.models.from_catboost import catboost_names
from reportgen.io.models.from_lightgbm import lightgbm_names
from reportgen.io.models.from_xgboost import BINARY_OUTPUTS
from reportgen.io.models.pipelines import discarded, every_step, first_step, is_a, steps_of, trace, wrapped

_LIBRARIES = {"xgboost": "XGBoost", "lightgbm": "LightGBM", "catboost": "CatBoost", "sklearn": "scikit-learn"}

# Their `predict` is the class with the top score, and the first such class on a tie. Any other model is asked.
_DECIDE_BY_TOP_SCORE = frozenset(
    {
        *("LogisticRegression", "LogisticRegressionCV", "LinearSVC", "RidgeClassifier", "RidgeClassifierCV"),
        *("Perceptron", "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis", "MLPClassifier"),
        *("DecisionTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier", "BaggingClassifier"),
        *("HistGradientBoostingClassifier", "CalibratedClassifierCV", "GaussianNB", "BernoulliNB", "MultinomialNB"),
        *("XGBClassifier", "XGBRFClassifier", "LGBMClassifier", "CatBoostClassifier"),
    }
)
_OUTLIERS = "It detects outliers: its score is higher for usual cases, and under 0 for those that it flags."


def adapt_estimator(model: Any) -> Adapter:
    layers = _layers(model)
    core = layers[-1]
    _check_fitted(core)
    classes = _classes(model, core)
    output, score = _scorer(model, core, classes)
    asks = output == "label" or (output != "number" and not _decides_by_top_score(layers))
    names, width = _inputs(first_step(model))
    steps = list(every_step(model))
    homes = {library_of(step) for step in steps}
    versions = [f"{title} {sys.modules[name].__version__}" for name, title in _LIBRARIES.items() if name in homes]
    is_regressor = classes is None and _says_regressor(core)
    return Adapter(
        kind=_kind(layers),
        library=", ".join(versions) or "Python code",
        estimator=model,
        output=output if classes is not None or is_regressor else None,
        score=score,
        decide=model.predict if asks else None,
        classes=classes,
        is_regressor=is_regressor,
        names=names,
        width=width,
        unused=discarded(model),
        expects=lambda rows: trace(model, width or rows.shape[1], rows),
        parameters=_parameters(steps, core),
        notes=(_OUTLIERS,) if _detects_outliers(model, core) else (),
    )


def _layers(model: Any) -> list[Any]:
    """From the outermost wrapper to the estimator that gives the scores."""
    if is_a(model, "Pipeline"):
        inner = steps_of(model)[-1:]
    elif is_a(model, "BaseSearchCV", "BaseThresholdClassifier", "FrozenEstimator", "TransformedTargetRegressor"):
        inner = wrapped(model)
    else:
        inner = []
    return [model, *(_layers(inner[0]) if inner else ())]


def _check_fitted(core: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if library_of(core) == "catboost":
        if not core.is_fitted():
            raise unfitted(core)
    elif type(core).__module__.partition(".")[0] in _LIBRARIES:  # A user's class may have nothing to fit.
        try:
            check_is_fitted(core)
        except NotFittedError:
            raise unfitted(core) from None


def _says_regressor(core: Any) -> bool:
    bases = {base.__name__ for base in type(core).__mro__}
    return bool(bases & {"RegressorMixin", "CatBoostRegressor"}) or getattr(core, "_estimator_type", "") == "regressor"


def _classes(model: Any, core: Any) -> tuple[Any, ...] | None:
    labels = getattr(model, "classes_", None)
    labels = getattr(core, "classes_", None) if labels is None else labels
    if (labels is None or not len(labels)) and type(core).__name__ == "CatBoostClassifier":
        return (0, 1)  # Fitted on probabilities, with the CrossEntropy loss.
    if labels is None or not len(labels):
        return None
    if np.ndim(labels[0]) or getattr(core, "multilabel_", False):
        raise refusal("The model predicts several targets. A pack is about one: pick it with `call:`.")
    if len(labels) < 2:
        raise refusal("The model was fitted on one class only, so it gives everyone the same decision.")
    return tuple(labels)


def _detects_outliers(model: Any, core: Any) -> bool:
    return is_a(core, "OutlierMixin") and hasattr(model, "decision_function")


def _scorer(model: Any, core: Any, classes: tuple[Any, ...] | None) -> tuple[Output, Callable[[Any], Any] | None]:
    if classes is None:
        if hasattr(model, "predict_proba"):
            return "probability", model.predict_proba
        return "number", model.decision_function if _detects_outliers(model, core) else model.predict
    # With these objectives, the boosters' `predict_proba` returns something other than probabilities.
    objective = getattr(core, "objective", None)
    if library_of(core) == "xgboost" and BINARY_OUTPUTS.get(str(objective)) == "label":
        return "label", None
    if library_of(core) == "xgboost" and BINARY_OUTPUTS.get(str(objective)) == "margin":
        return "margin", lambda inputs: model.predict_proba(inputs)[:, 1]
    if library_of(core) == "lightgbm" and callable(objective):
        return "margin", model.predict_proba
    if hasattr(model, "predict_proba"):
        return "probability", model.predict_proba
    if not hasattr(model, "decision_function"):
        return "label", None
    if getattr(core, "decision_function_shape", None) == "ovo":  # A column per pair of classes, not per class.
        model = deepcopy(model)
        _layers(model)[-1].decision_function_shape = "ovr"
    return "margin", model.decision_function


def _decides_by_top_score(layers: list[Any]) -> bool:
    core = layers[-1]
    if any(type(layer).__module__.partition(".")[0] not in _LIBRARIES or "predict" in vars(layer) for layer in layers):
        return False
    if any(is_a(layer, "BaseThresholdClassifier") for layer in layers):
        return False
    if type(core).__name__ == "CatBoostClassifier":
        return len(core.classes_) > 2 or bool(core.get_probability_threshold() == 0.5)
    return type(core).__name__ in _DECIDE_BY_TOP_SCORE and getattr(core, "objective", None) != "binary:logitraw"


def _inputs(first: Any) -> tuple[tuple[str, ...] | None, int | None]:
    if library_of(first) == "catboost":
        return catboost_names(first), len(first.feature_names_)
    if library_of(first) == "lightgbm":
        return lightgbm_names(first.booster_), first.booster_.num_feature()
    names = getattr(first, "feature_names_in_", None)
    if names is not None:
        return tuple(str(name) for name in names), len(names)
    return None, getattr(first, "n_features_in_", None)


def _kind(layers: list[Any]) -> str:
    kind = type(layers[-1]).__name__
    if any(is_a(layer, "Pipeline") for layer in layers[:-1]):
        kind += " in a scikit-learn pipeline"
    for layer in reversed(layers[:-1]):
        if is_a(layer, "BaseSearchCV"):
            kind += f", chosen by {type(layer).__name__}"
        elif is_a(layer, "BaseThresholdClassifier"):
            kind += f", with its cut-off set by {type(layer).__name__}"
    return kind


def _parameters(steps: list[Any], core: Any) -> dict[str, str]:
    """The main estimator's settings under their own names, then each other step's under the name of its class."""
    found: dict[str, str] = {}
    seen: list[str] = []
    for step in [core, *(step for step in steps if step is not core)]:
        chosen = parameters.shown(step.get_params()) if library_of(step) == "catboost" else parameters.chosen(step)
        if is_a(step, "TunedThresholdClassifierCV"):
            chosen |= parameters.shown({"best_threshold": step.best_threshold_})
        name = type(step).__name__
        seen.append(name)
        prefix = "" if step is core else f"{name}." if seen.count(name) == 1 else f"{name} {seen.count(name)}."
        found |= {prefix + setting: value for setting, value in chosen.items()}
    return found
