"""The settings that a model card may show: those that were chosen, and that can hold nothing private."""

import inspect
import re
from collections.abc import Mapping
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

_HIDDEN = "set (not shown)"

# These say how training ran on one machine, not what the model is.
_INCIDENTAL = re.compile(
    r"verbos|silent|n_jobs|thread|^copy|memory|logging|_dir$|_file|callbacks|cache_size|device|force_int_remainder"
)
_PRIVATE = re.compile(
    r"secret|token|passw|key|credential|auth|account|categories|_values?$|^missing$|label|class_names"
)
# Free text can be a path or a category, so it is shown only for settings whose values are a library's own words.
_WORDED = frozenset(
    {
        *("objective", "booster", "boosting", "boosting_type", "tree_method", "grow_policy", "loss_function"),
        *("eval_metric", "metric", "scoring", "bootstrap_type", "auto_class_weights", "importance_type", "penalty"),
    }
)
_WORD = re.compile(r"[\w:=.;+-]{1,60}")


def shown(settings: Mapping[str, Any], owner: object = None) -> dict[str, str]:
    """Settings as text, in order of name."""
    return {name: _spelt(name, settings[name], owner) for name in sorted(settings) if not _INCIDENTAL.search(name)}


def chosen(estimator: Any) -> dict[str, str]:
    """The settings of one estimator that differ from its defaults, leaving out the estimators inside it."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults: dict[str, Any] = {}
    for base in reversed(type(estimator).__mro__[:-1]):
        if "__init__" in vars(base):
            defaults |= {p.name: p.default for p in inspect.signature(attrgetter("__init__")(base)).parameters.values()}
    try:
        settings = estimator.get_params(deep=False)
    except AttributeError:  # A user's class that does not keep its arguments.
        return {}
    changed = {
        name: value
        for name, value in settings.items()
        if not _is_default(value, defaults.get(name)) and not _holds_estimators(value)
    }
    return shown(changed, estimator)


def _is_default(value: object, default: object) -> bool:
    if isinstance(value, Real) and isinstance(default, Real):
        return bool(value == default or (value != value and default != default))
    return value is default or (isinstance(value, str | tuple) and repr(value) == repr(default))


def _holds_estimators(value: object) -> bool:
    return any(map(_holds_estimators, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def _spelt(name: str, value: object, owner: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        rules = getattr(owner, "_parameter_constraints", {}).get(name, ())
        is_option = any(value in getattr(rule, "options", ()) for rule in rules)
        return value if is_option or (name in _WORDED and _WORD.fullmatch(value)) else _HIDDEN
    if _PRIVATE.search(name.casefold()):
        return _HIDDEN
    if value is None or isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, list | tuple) and len(value) <= 8 and all(isinstance(item, int | float) for item in value):
        return ", ".join(f"{item:.7g}" for item in value) if name != "drop" else _HIDDEN
    return _HIDDEN
