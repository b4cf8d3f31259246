"""Choose the adapter for a model that is already a Python object."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reportgen.errors import listing
from reportgen.inputs.models.adapter import Adapter, library_of, refusal
from reportgen.inputs.models.from_catboost import as_wrapper
from reportgen.inputs.models.from_lightgbm import adapt_lightgbm
from reportgen.inputs.models.from_onnx import adapt_onnx_object
from reportgen.inputs.models.from_pyfunc import adapt_pyfunc
from reportgen.inputs.models.from_sklearn import adapt_estimator
from reportgen.inputs.models.from_xgboost import adapt_xgboost
from reportgen.inputs.models.pipelines import is_a


def adapt(model: Any) -> Adapter:
    if isinstance(model, type):
        raise refusal(f"{model.__name__} is a class. Give a fitted model or a function.")
    library = library_of(model)
    if library == "xgboost" and hasattr(model, "inplace_predict"):
        return adapt_xgboost(model)
    if library == "lightgbm" and hasattr(model, "model_to_string"):
        return adapt_lightgbm(model)
    if library == "catboost":
        return adapt_estimator(as_wrapper(model))
    if library == "onnxruntime" or (hasattr(model, "graph") and hasattr(model, "opset_import")):
        return adapt_onnx_object(model)
    if library == "mlflow" and hasattr(model, "metadata"):
        return adapt_pyfunc(model)
    if hasattr(model, "predict"):
        return adapt_estimator(model)
    if callable(model):
        return _adapt_function(model)
    if is_a(model, "BaseSearchCV"):
        raise refusal(f"This {type(model).__name__} kept no model. Fit it with `refit=True`.")
    hint = f" Its keys are {listing(model)}: save the model alone." if isinstance(model, Mapping) else ""
    raise refusal(f"This is a {type(model).__name__}, not a model: it has no `predict` and cannot be called.{hint}")


def _adapt_function(function: Any) -> Adapter:
    name = getattr(function, "__name__", type(function).__name__)
    kind = f"Python function {name}" if name.isidentifier() else "Python function"
    owner = getattr(function, "__self__", None)
    if hasattr(owner, "predict") and name in ("predict_proba", "decision_function", "predict"):
        # A fitted model's method: the model still knows its inputs and classes.
        adapter = adapt(owner)
        if adapter.classes is not None and name == "predict" and hasattr(owner, "classes_"):
            return replace(adapter, output="label", score=None, decide=function)
        if name == "decision_function" and adapter.output == "probability":
            return replace(adapter, output="margin", score=function)
        return adapter
    return Adapter(kind, f"Python {platform.python_version()}", estimator=None, output=None, score=function)
