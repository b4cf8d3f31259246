"""What the checks that try other inputs, rules or models all need."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import NotAssessed
from reportgen.checks.fairness import FairnessOptions
from reportgen.errors import InputError, Problem, suggest
from reportgen.spec.naming import called
from reportgen.values import match_key
from reportgen.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute
    from reportgen.inputs.predictor import Predictor
    from reportgen.stats.mass import Floats, Ints


def decisions_of(predictor: Predictor, frame: pd.DataFrame) -> Ints:
    """The model's own decisions, which a column of recorded ones may differ from."""
    task, decisions = predictor.task, predictor.predict(frame).decision
    if decisions is None or (task.rule is None and task.decisions != task.classes):
        raise NotAssessed("The spec does not say how a new score becomes a decision. Set `model.threshold`.")
    return decisions


def fairness_options(inputs: Inputs) -> FairnessOptions:
    options = inputs.spec.checks.get("fairness")
    return options if isinstance(options, FairnessOptions) else FairnessOptions()


def attributes_named(inputs: Inputs, typed: str | None, check: str) -> list[Attribute]:
    """The attribute that a check's `attribute` option names, or all of them."""
    found = [each for each in inputs.attributes if typed is None or match_key(each.name) == match_key(typed)]
    if typed is not None and not found:
        message = f"{typed!r} is not a protected attribute. {suggest(typed, list(inputs.spec.protected))}"
        raise InputError(Problem(message, ("checks", check, "attribute")))
    return found


def input_name(inputs: Inputs, column: object) -> str:
    """What a reader calls a column, for a sentence."""
    return quoted(called(inputs.spec, column))


def amounts(column: pd.Series) -> Floats | None:
    """A column's numbers, with NaN for blanks, if it holds numbers."""
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "iuf" else None
