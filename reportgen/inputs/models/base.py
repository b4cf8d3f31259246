"""The one interface behind which every kind of model sits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.inputs.written import WrittenAs
from reportgen.results import InputsBasis


@dataclass(frozen=True)
class ModelFacts:
    """What the model card reads from the model. It reaches the pack: no path, address, secret or data value."""

    kind: str
    """Such as "XGBClassifier in a scikit-learn pipeline"."""
    library: str
    """Name and version."""
    file: str | None = None
    sha256: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    """The settings that were chosen, rather than every default."""
    notes: tuple[str, ...] = ()
    """Plain sentences for the model card, such as a difference of library version."""
    inputs_basis: InputsBasis = "measured"
    runs_own_code: bool = False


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
    facts: ModelFacts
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
