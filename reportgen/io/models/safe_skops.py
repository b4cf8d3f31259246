"""Open a skops file, without trust where it holds only plain data, each kind in its usual place.

A type that is harmless where scikit-learn puts it need not be anywhere else: a scorer calls whichever method it names.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from io import BytesIO
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from reportgen.errors import InputError
from reportgen.io.models.base import needs_trust, require
from reportgen.io.models.pipelines import is_a

_TREE = "sklearn.tree._tree.Tree"
_PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
_CHECK_ARRAY = "sklearn.utils.validation.check_array"
_RESPONSES = {"predict", "predict_proba", "predict_log_proba", "decision_function"}

_SCORERS = [f"sklearn.metrics._scorer.{name}" for name in ("_Scorer", "_CurveScorer", "_PassthroughScorer")]
_METRICS = [f"sklearn.metrics._classification.{name}_score" for name in ("accuracy", "balanced_accuracy", "f1")]
_REQUESTS = [f"sklearn.utils._metadata_requests.{name}" for name in ("MetadataRequest", "MethodMetadataRequest")]


class _Use(NamedTuple):
    loader: str
    """How skops may rebuild it. Another loader would call it."""
    attributes: tuple[str, ...] | None
    """Those that may hold it, or None for any."""


# Beyond skops' own defaults.
_USES = {
    # Arrays of nodes. skops leaves them out because their indices are unchecked, so `_check_trees` checks them.
    _TREE: _Use("TreeNode", ("tree_",)),
    _PREDICTOR: _Use("ObjectNode", ("_predictors",)),
    # Records that cannot be called: a column type, the columns passed through, and routing requests.
    "numpy.dtype": _Use("DTypeNode", None),
    "sklearn.compose._column_transformer._RemainderColsList": _Use("ObjectNode", ("transformers_", "_remainder")),
    **dict.fromkeys(_REQUESTS, _Use("ObjectNode", None)),
    "sklearn.calibration._CalibratedClassifier": _Use("ObjectNode", ("calibrated_classifiers_",)),
    "sklearn.calibration._SigmoidCalibration": _Use("ObjectNode", ("calibrators",)),
    # Histogram boosting with categories keeps its input check as `partial(check_array, ...)`.
    "functools.partial": _Use("PartialNode", ("func",)),
    _CHECK_ARRAY: _Use("FunctionNode", ()),
    # How a search or a tuned threshold was scored. Prediction never reads these attributes.
    **{
        f"sklearn.model_selection._split.{name}": _Use("ObjectNode", ("cv", "_checked_cv_orig"))
        for name in ("KFold", "StratifiedKFold")
    },
    **dict.fromkeys(
        [*_SCORERS, "sklearn.model_selection._classification_threshold._CurveScorer"],
        _Use("ObjectNode", ("scoring", "scorer_", "_scorer", "_curve_scorer", "owner")),
    ),
    **dict.fromkeys([*_METRICS, "sklearn.metrics._ranking.roc_auc_score"], _Use("FunctionNode", ("_score_func",))),
}


def read_skops(data: bytes, trust: bool) -> Any:
    skops = require("skops.io")
    types = skops.get_untrusted_types(data=data)
    if not trust:
        schema = json.loads(zipfile.ZipFile(BytesIO(data)).read("schema.json"))
        if others := [*(name for name in types if name not in _USES), *_called_on_opening(schema)]:
            raise _unsafe(", ".join(repr(name[:120]) for name in others[:12]))
    model = skops.loads(data, trusted=types)
    if not trust:
        # The rebuilt objects are checked, since the file can give one object several places under other names.
        _check_places(model, "", set())
    _check_trees(model, 0, set())
    return model


def _unsafe(what: str) -> InputError:
    return needs_trust(f"This skops file uses {what}, so opening it could run code.")


def _called_on_opening(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        name = f"{node.get('__module__')}.{node.get('__class__')}"
        if name in _USES and node.get("__loader__", _USES[name].loader) not in (_USES[name].loader, "CachedNode"):
            yield name
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _called_on_opening(item)


def _name(value: Any) -> str:
    kind = value if isinstance(value, FunctionType | type) else type(value)
    return "numpy.dtype" if isinstance(value, np.dtype) else f"{kind.__module__}.{kind.__name__}"


def _check_places(value: Any, attribute: str, seen: set[tuple[int, str]]) -> None:
    """`attribute` is the one that holds the value, or the list or mapping that it is in."""
    if value is None or isinstance(value, str | int | float) or (id(value), attribute) in seen:
        return
    seen.add((id(value), attribute))
    name = _name(value)
    if (use := _USES.get(name)) and use.attributes is not None and attribute not in use.attributes:
        raise _unsafe(f"{name!r} in an unusual place")
    if isinstance(value, partial):
        settings = (item for each in value.keywords.values() for item in (each if isinstance(each, list) else [each]))
        is_plain = all(each is None or isinstance(each, str | int | float | type) for each in settings)
        if _name(value.func) != _CHECK_ARRAY or value.args or vars(value) or not is_plain:
            raise _unsafe(f"a stored call of {_name(value.func)!r}")
    elif isinstance(value, Mapping):
        if any(str(key).endswith("__memory") or key == "memory" for key in value):
            raise _unsafe("a search over cache folders")
        for item in (*value.keys(), *value.values(), getattr(value, "default_factory", None)):
            _check_places(item, attribute, seen)
    elif isinstance(value, np.ndarray | list | tuple | set):
        holds_objects = not isinstance(value, np.ndarray) or value.dtype.hasobject
        for item in (
            (np.asarray(value).ravel().tolist() if isinstance(value, np.ndarray) else value) if holds_objects else ()
        ):
            _check_places(item, attribute, seen)
    elif not isinstance(value, FunctionType | type):
        _check_settings(getattr(value, "__dict__", {}))
        for field, item in getattr(value, "__dict__", {}).items():
            _check_places(item, field, seen)


def _check_settings(settings: dict[str, Any]) -> None:
    """skops trusts every estimator, but a few settings make one open files."""
    if "memory" in settings:  # joblib unpickles what it finds in a cache folder.
        settings["memory"] = None
    if str(settings.get("input", "content")) != "content":
        raise _unsafe("a vectoriser that opens the files which a column names")
    methods = settings.get("_response_method", "predict")
    if not {*map(str, methods if isinstance(methods, list | tuple) else [methods])} <= _RESPONSES:
        raise _unsafe("a scorer that calls another method than prediction")


def _check_trees(value: Any, width: int, seen: set[tuple[int, int]]) -> None:
    """`width` is the number of columns that the nearest enclosing estimator accepts."""
    if isinstance(value, str | int | float | type) or (id(value), width) in seen:
        return
    seen.add((id(value), width))
    name = f"{type(value).__module__}.{type(value).__name__}"
    if name == _TREE:
        if not 0 < value.node_count <= value.capacity:
            raise ValueError("a tree has the wrong number of nodes")
        _check_nodes(value.children_left != -1, value.children_left, value.children_right, value.feature, width)
    elif name == _PREDICTOR:
        nodes = value.nodes
        _check_nodes(nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], width)
        if (nodes["bitset_idx"][nodes["is_categorical"] != 0] >= len(value.raw_left_cat_bitsets)).any():
            raise ValueError("a tree refers to categories that it does not have")
    elif isinstance(value, np.ndarray):
        for item in value.flat if value.dtype == object else ():
            _check_trees(item, width, seen)
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_trees(item, width, seen)
    elif hasattr(value, "__dict__"):
        width = vars(value).get("n_features_in_", width)
        if is_a(value, "BaseGradientBoosting"):  # It reads its trees directly, past their own check of the width.
            for stage in np.ravel(getattr(value, "estimators_", ())):
                _check_trees(stage.tree_, width, seen)
        _check_trees(vars(value), width, seen)


def _check_nodes(splits: Any, left: Any, right: Any, feature: Any, width: int) -> None:
    # Children come after their parent, which also rules out loops.
    parents = np.flatnonzero(splits)
    in_order = all(((side[parents] > parents) & (side[parents] < len(splits))).all() for side in (left, right))
    if not len(splits) or not in_order or ((feature[parents] < 0) | (feature[parents] >= width)).any():
        raise ValueError("a tree refers to nodes or columns that it does not have")
