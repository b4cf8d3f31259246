"""Open a skops file, without trust where every type in it is plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.inputs.models.adapter import needs_trust, require
from reportgen.inputs.models.pipelines import is_a

_TREE = "sklearn.tree._tree.Tree"
_PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"

# Beyond skops' own defaults. None can import, open or run anything that is not itself in the file and audited.
_ALLOWED = frozenset(
    {
        # Arrays of nodes. skops leaves them out because their indices are unchecked, so `_check_trees` checks them.
        *(_TREE, _PREDICTOR),
        # Records of a column type, of the columns passed through, and of a calibration curve.
        "numpy.dtype",
        "sklearn.compose._column_transformer._RemainderColsList",
        *("sklearn.calibration._CalibratedClassifier", "sklearn.calibration._SigmoidCalibration"),
        # Histogram boosting with categories keeps its input check as `partial(check_array, ...)`.
        *("functools.partial", "sklearn.utils.validation.check_array"),
        # How a search or a tuned threshold was scored. Prediction never calls them.
        *(f"sklearn.model_selection._split.{name}" for name in ("KFold", "StratifiedKFold")),
        *(f"sklearn.metrics._scorer.{name}" for name in ("_Scorer", "_CurveScorer", "_PassthroughScorer")),
        *(f"sklearn.utils._metadata_requests.{name}" for name in ("MetadataRequest", "MethodMetadataRequest")),
        *(f"sklearn.metrics._classification.{name}_score" for name in ("accuracy", "balanced_accuracy", "f1")),
        "sklearn.model_selection._classification_threshold._CurveScorer",
        "sklearn.metrics._ranking.roc_auc_score",
    }
)


def read_skops(data: bytes, trust: bool) -> Any:
    skops = require("skops.io")
    types = skops.get_untrusted_types(data=data)
    if not trust and (others := [name for name in types if name not in _ALLOWED]):
        named = ", ".join(repr(name[:120]) for name in others[:12])
        raise needs_trust(f"This skops file uses {named}, so opening it could run code.")
    model = skops.loads(data, trusted=types)
    _check_trees(model, 0, set())
    return model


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
