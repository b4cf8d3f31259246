"""ONNX models, run by ONNX Runtime."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.io.models.base import NUMBER, Adapter, Expectations, Expected, refusal, require

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}

_KEEP_VALUES = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}


def open_onnx(data: bytes, weights_in: Path | None = None) -> Adapter:
    runtime, onnx = require("onnxruntime"), require("onnx")
    runtime.disable_telemetry_events()
    model = onnx.load_model_from_string(data)
    graph = model.graph
    if weights_in:  # The library refuses a place outside this folder, and links.
        onnx.load_external_data_for_model(model, str(weights_in))
    if has_outside_weights(model):
        raise refusal("This ONNX model keeps its weights in other files, which its hash would miss. Save it as one.")
    classes = class_labels(graph)
    drop_zipmap(graph)
    settings = runtime.SessionOptions()
    settings.log_severity_level = 4
    # Other providers can send rows to a remote endpoint.
    session = runtime.InferenceSession(model.SerializeToString(), settings, providers=["CPUExecutionProvider"])
    runner = _Runner(session)

    scores = [out.name for out in session.get_outputs() if out.type in ("tensor(float)", "tensor(double)")]
    labels = [out.name for out in session.get_outputs() if re.match(r"tensor\((u?int|string|bool)", out.type)]
    labels = [name for name in labels if name != "class_labels"]
    scores = [name for name in scores if "prob" in name.casefold()] or scores
    if len(scores) > 1 or len(labels) > 1 or not (scores or labels):
        names = ", ".join(repr(out.name) for out in session.get_outputs())
        raise refusal(f"The ONNX model's outputs ({names}) are not one score and one label. Pick them with `call:`.")
    operators = [node.op_type for node in graph.node if node.op_type.endswith(("Classifier", "Regressor"))]
    known = categories(graph, runner.positions)
    producer = f"{model.producer_name} {model.producer_version}".strip()
    return Adapter(
        kind=f"ONNX model ({operators[-1]})" if operators else "ONNX model",
        library=f"ONNX Runtime {runtime.__version__}",
        estimator=session,
        output=None if scores else "label",
        score=(lambda inputs: runner.run(scores[0], inputs)) if scores else None,
        decide=(lambda inputs: runner.run(labels[0], inputs)) if labels else None,
        classes=classes,
        is_regressor=not labels and _is_regression(graph),
        names=runner.names,
        width=runner.width,
        expects=lambda rows: runner.expects(known),
        notes=(f"It was converted to ONNX by {producer}.",) if re.fullmatch(r"[\w .+-]{1,60}", producer) else (),
    )


def _is_regression(graph: Any) -> bool:
    """Converters also build classifiers from a regressor and a squashing function."""
    operators = {node.op_type for node in graph.node}
    return any(name.endswith("Regressor") for name in operators) and not operators & {"Sigmoid", "Softmax"}


def adapt_onnx_object(model: Any) -> Adapter:
    """A model proto, or a session, which keeps the bytes or the path that it was made from."""
    if hasattr(model, "SerializeToString"):
        data = model.SerializeToString()
    else:
        data = model._model_bytes or Path(model._model_path).read_bytes()
    return replace(open_onnx(data), sha256=hashlib.sha256(data).hexdigest())


class _Runner:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._inputs = session.get_inputs()
        if any(not item.type.startswith("tensor(") or len(item.shape) > 2 for item in self._inputs):
            raise refusal("This ONNX model does not take rows of a table. Prepare its input in a function for `call:`.")
        widths = [item.shape[1] if len(item.shape) == 2 else 1 for item in self._inputs]
        if len(widths) > 1 and not all(isinstance(width, int) for width in widths):
            raise refusal("This ONNX model does not say how many columns each of its inputs takes. Use `call:`.")
        self.width = sum(widths) if all(isinstance(width, int) for width in widths) else None
        # A lone input is named for the whole table (`X`, `input`), even when that is one column.
        is_named = len(widths) > 1 and all(width == 1 for width in widths)
        self.names = tuple(item.name for item in self._inputs) if is_named else None
        self.positions: dict[str, list[int]] = {}
        for place, item in enumerate(self._inputs if self.width else ()):
            self.positions[item.name] = list(range(sum(widths[:place]), sum(widths[: place + 1])))
        batch = self._inputs[0].shape[0] if self._inputs[0].shape else None
        self._batch = batch if isinstance(batch, int) and batch > 0 else None

    def expects(self, known: dict[int, tuple[Any, ...]]) -> Expectations:
        expectations = {}
        for item in self._inputs:
            for position in self.positions.get(item.name, ()):
                values = known.get(position, ())
                if item.type == "tensor(string)":
                    expectations[position] = Expected("text", values, len(values) > 1, markers_are_blank=bool(values))
                else:
                    is_coded = len(values) > 1 and not isinstance(values[0], str)
                    expectations[position] = Expected("value", values) if is_coded else NUMBER
        return expectations

    def run(self, output: str, inputs: Any) -> Any:
        feed = {item.name: self._tensor(item, inputs) for item in self._inputs}
        if self._batch is None:
            return self._session.run([output], feed)[0]
        # A graph exported with a fixed batch size takes exactly that many rows, so the last batch repeats its last.
        batches = (np.arange(start, start + self._batch) for start in range(0, len(inputs), self._batch))
        feeds = ({name: rows.take(at, axis=0, mode="clip") for name, rows in feed.items()} for at in batches)
        return np.concatenate([self._session.run([output], part)[0] for part in feeds])[: len(inputs)]

    def _tensor(self, item: Any, inputs: Any) -> Any:
        places = self.positions.get(item.name, slice(None))
        values = inputs.iloc[:, places].to_numpy() if isinstance(inputs, pd.DataFrame) else inputs[:, places]
        element = item.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype(_DTYPES.get(element, element))
        if dtype.kind in "iub" and values.dtype.kind not in "iub" and (values.astype(float) % 1 != 0).any():
            raise refusal(f"The ONNX input {item.name!r} takes whole numbers, but got blanks or fractions.")
        tensor = np.ascontiguousarray(values, dtype=dtype)
        return tensor if len(item.shape) == 2 else tensor[:, 0]


def _plain(values: Any) -> tuple[Any, ...]:
    return tuple(value.decode() if isinstance(value, bytes) else value for value in values)


def _listed(node: Any, *prefixes: str) -> tuple[Any, ...]:
    """The first list among the node's attributes whose name starts with one of these."""
    lists = (item.strings or item.ints or item.floats for item in node.attribute if item.name.startswith(prefixes))
    return _plain(next((values for values in lists if values), ()))


def _constant(graph: Any, name: str) -> list[Any] | None:
    tensor = next((tensor for tensor in graph.initializer if tensor.name == name), None)
    return None if tensor is None else list(np.ravel(require("onnx").numpy_helper.to_array(tensor)).tolist())


def has_outside_weights(message: Any) -> bool:
    """In any part of a model, such as a constant or a branch, since ONNX Runtime would read the file that it names."""
    if message.DESCRIPTOR.name == "TensorProto":
        return bool(message.data_location == message.EXTERNAL)
    parts = (value for field, value in message.ListFields() if field.message_type)
    return any(
        has_outside_weights(each) for part in parts for each in ([part] if hasattr(part, "ListFields") else part)
    )


def class_labels(graph: Any) -> tuple[Any, ...] | None:
    """In the order of the score columns."""
    for node in reversed(graph.node):  # The last has the outermost model's labels.
        if labels := _listed(node, "classlabels"):
            return labels
        # Converters that spell out the arithmetic look the winner up in a constant.
        is_lookup = node.op_type in ("ArrayFeatureExtractor", "Gather") and _constant(graph, node.input[1]) is None
        if is_lookup and (table := _constant(graph, node.input[0])) and not isinstance(table[0], float):
            return _plain(table)
    return None


def drop_zipmap(graph: Any) -> None:
    """Output scores as one array. ZipMap builds a dictionary per row, which costs more than most models do."""
    onnx = require("onnx")
    outputs = {output.name: output for output in graph.output}
    renamed = {node.input[0]: node.output[0] for node in graph.node if node.op_type == "Identity"}
    for node in graph.node:
        name = node.output[0] if node.output[0] in outputs else renamed.get(node.output[0])
        if node.op_type == "ZipMap" and name in outputs:
            node.CopyFrom(onnx.helper.make_node("Identity", [node.input[0]], [node.output[0]]))
            outputs[name].CopyFrom(onnx.helper.make_empty_tensor_value_info(name))


def categories(graph: Any, positions: Mapping[str, list[int]]) -> dict[int, tuple[Any, ...]]:
    """What the encoders know of each input position. `positions` gives the columns of each graph input."""
    origins = dict(positions)
    found: dict[int, tuple[Any, ...]] = {}
    for node in graph.node:
        sources = [origins[name] for name in node.input if name in origins]
        if not sources:
            continue
        if node.op_type in _KEEP_VALUES or node.op_type == "Where":  # `Where` is how text is imputed.
            origins[node.output[0]] = sources[0]
        elif node.op_type == "Concat" and len(sources) == len(node.input):
            origins[node.output[0]] = [position for source in sources for position in source]
        elif node.op_type in ("Gather", "ArrayFeatureExtractor") and (picks := _constant(graph, node.input[1])):
            if max(picks) < len(sources[0]):
                origins[node.output[0]] = [sources[0][pick] for pick in picks]
        elif node.op_type in ("OneHotEncoder", "LabelEncoder") and len(sources[0]) == 1:
            position = sources[0][0]
            found[position] = tuple(dict.fromkeys([*found.get(position, ()), *_listed(node, "cats_", "keys_")]))
    return found
