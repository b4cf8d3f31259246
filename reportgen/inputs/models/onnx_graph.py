"""Read from an ONNX graph what its signature leaves out: class labels and categories."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.inputs.models.adapter import require

_KEEP_VALUES = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}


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
