"""The one interface behind which every kind of model sits, and what a library's model says of itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError
from reportgen.io.written import WrittenAs
from reportgen.results import ModelRecord

Output = Literal["probability", "margin", "number", "label"]

_PACKAGE_OF_MODULE = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "mlflow": "mlflow-skinny"}
_KNOWN_PACKAGES = {"xgboost", "lightgbm", "catboost", "onnx", "onnxruntime", "cloudpickle", "dill", "lz4", "skops"}


@dataclass(frozen=True)
class Model:
    features: tuple[str, ...]
    """The table's columns that the model receives, in its order."""
    classes: tuple[str, ...] | None
    """Labels as text, in the order of the score columns. None for a regressor, or a model that does not say."""
    output: Literal["probability", "margin", "number", "label"]
    """`number` is a regressor's value or a bare score. `label` means that there is no score, only `decide`."""
    score: Callable[[pd.DataFrame], NDArray[np.float64]] | None
    """One column per class for `probability` and `margin` (a binary margin m gives -m, m); flat for `number`."""
    decide: Callable[[pd.DataFrame], NDArray[Any]] | None
    """The model's own labels, given only where they may differ from the class with the top score."""
    facts: ModelRecord
    """What the model card reads. It reaches the pack: no path, address, secret or data value."""
    is_regressor: bool = False
    """True only where the model itself says so."""
    estimator: Any = None
    """The library's own object, for exact Shapley values and for refitting a copy."""
    prepare: Callable[[pd.DataFrame], Any] = lambda frame: frame
    """Turns rows of the table into what `estimator` takes. `score` and `decide` already apply it."""
    categories: Mapping[str, frozenset[Any]] = field(default_factory=dict)
    """For each feature that it is known to read as categories, even if stored as numbers, those that it records."""
    written_as: Mapping[str, WrittenAs] = field(default_factory=dict)
    """The features that it must be given as they were written in the file. `prepare` does the rest."""

    @property
    def categorical(self) -> frozenset[str]:
        return frozenset(self.categories)


@dataclass(frozen=True)
class Expected:
    """What one input held in training."""

    form: Literal["number", "value", "text", "category"]
    """`value` is for an encoder, `text` allows only strings, and `category` is a pandas dtype whose order matters."""
    categories: tuple[Any, ...] = ()
    complete: bool = True
    """False where the model may know more categories than it tells."""
    markers_are_blank: bool = True
    """Whether text such as `NA`, if it is none of the categories, was blank in training."""


NUMBER = Expected("number")
Expectations = dict[int, Expected]


@dataclass(frozen=True)
class Adapter:
    kind: str
    library: str
    estimator: Any
    output: Output | None
    """None where only a trial call can tell."""
    score: Callable[[Any], Any] | None
    decide: Callable[[Any], Any] | None = None
    classes: tuple[Any, ...] | None = None
    is_regressor: bool = False
    names: tuple[str, ...] | None = None
    width: int | None = None
    """The number of inputs. A model that has a width and no names is given an array."""
    takes_array: bool = False
    """Whether it is given an array despite having names, because they came from elsewhere."""
    unused: frozenset[str] = frozenset()
    """Names that the model was fitted with but provably drops."""
    expects: Callable[[pd.DataFrame], Expectations] = lambda rows: {}
    """By input position. It gets the table's rows under the model's names, for what the model leaves unsaid."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    file: str | None = None
    sha256: str | None = None
    runs_own_code: bool = False
    """Whether it runs code, or may load files, that its hash does not cover."""


def refusal(message: str, key: str = "path") -> InputError:
    return InputError(message, key=("model", key))


def needs_trust(reason: str) -> InputError:
    return refusal(f"{reason} If you trust where it came from, add `--trust` (in Python, `trust=True`).")


def missing_module(module: str) -> InputError:
    name = module.partition(".")[0]
    if name in _KNOWN_PACKAGES or name in _PACKAGE_OF_MODULE:
        package = _PACKAGE_OF_MODULE.get(name, name)
        return refusal(f"This model needs {module}, which is not installed. Run `pip install {package}`.")
    # An unknown name may be the team's own code, and a package of that name on PyPI would be a stranger's.
    return refusal(
        f"This model needs the module {module!r}, which cannot be found. "
        "Install the version that it was made with, or put the code in the spec's folder."
    )


def require(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_module(module) from error


def library_of(value: object) -> str:
    """The library whose model this is, looking through a user's subclass and without importing any."""
    homes = [base.__module__.partition(".")[0] for base in type(value).__mro__]
    known = ("xgboost", "lightgbm", "catboost", "onnxruntime", "onnx", "mlflow", "sklearn")
    return next((name for name in known if name in homes), homes[0])


def in_brief(error: BaseException) -> str:
    text = " ".join(str(error).partition("Stack trace:")[0].split())
    return f"{type(error).__name__}: {text[:400]}".rstrip(".: ")


def unfitted(model: object) -> InputError:
    return refusal(f"This {type(model).__name__} has not been fitted. Give the model as it is after `fit`.")
