"""MLflow's generic Python models."""

from typing import Any

import pandas as pd

from reportgen.inputs.models.adapter import NUMBER, Adapter, refusal, require

_DTYPES = {"double": "float64", "float": "float32", "long": "int64", "integer": "int32", "boolean": "bool"}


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
