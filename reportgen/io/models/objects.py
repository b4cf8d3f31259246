"""Choose the adapter for a model that is already a Python object."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.errors import listing
from reportgen.io.models.base import NUMBER, Adapter, library_of, refusal, require
from reportgen.io.models.from_catboost import as_wrapper
from reportgen.io.models.from_lightgbm import adapt_lightgbm
from reportgen.io.models.from_onnx import adapt_onnx_object
from reportgen.io.models.from_sklearn import adapt_estimator
from reportgen.io.models.from_xgboost import adapt_xgboost
from reportgen.io.models.pipelines import is_a

_DTYPES = {"double": "float64", "float": "float32", "long": "int64", "integer": "int32", "boolean": "bool"}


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


def adapt_pyfunc(model: Any) -> Adapter:
    schema = model.metadata.get_input_schema()
    is_table = schema is not None and schema.has_input_names() and not schema.is_tensor_spec()
    types = {str(column.name): getattr(column.type, "name", "") for column in schema.inputs} if is_table else {}
    tensor = schema.inputs[0] if schema is not None and schema.is_tensor_spec() else None

    def predict(inputs: Any) -> Any:
        # MLflow refuses even a lossless change of type, such as whole numbers where it recorded floats.
        if tensor is not None:
            return model.predict(inputs.astype(tensor.type))
        return model.predict(
            pd.DataFrame({name: _as(inputs[name], types[name]) for name in types}) if types else inputs
        )

    if tensor is not None and (len(schema.inputs) > 1 or len(tensor.shape) != 2):
        raise refusal("This MLflow model does not take rows of a table. Prepare its input in a function for `call:`.")
    return Adapter(
        kind="MLflow Python model",
        library=f"MLflow {require('mlflow').__version__}",
        estimator=None,
        output=None,
        score=predict,
        names=tuple(types) or None,
        width=None if tensor is None else tensor.shape[1],
        expects=lambda rows: {at: NUMBER for at, kind in enumerate(types.values()) if kind in _DTYPES},
    )


def _as(values: pd.Series, kind: str) -> pd.Series:
    if kind == "string":
        return values.astype(str).astype(object).where(values.notna(), None)
    if kind not in _DTYPES or (kind not in ("double", "float") and values.isna().any()):
        return values
    cast = values.astype(_DTYPES[kind])
    return cast if kind in ("double", "float") or (cast == values).all() else values
