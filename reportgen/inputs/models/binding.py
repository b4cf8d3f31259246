"""Match an adapter to a table, try it on real rows, and hand back the one `Model` interface."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError, Problem
from reportgen.inputs.models.adapter import Adapter, in_brief, missing_module, refusal
from reportgen.inputs.models.base import Model, ModelFacts
from reportgen.inputs.models.features import match_inputs
from reportgen.inputs.models.outputs import as_labels, as_scores, name_classes, orient_margins, settle_output
from reportgen.inputs.models.preparation import Preparation
from reportgen.inputs.models.quiet import quiet
from reportgen.spec.model import ModelOptions
from reportgen.values import as_text

_TRIAL_ROWS = 256


@contextmanager
def reported(options: ModelOptions, failure: str) -> Iterator[None]:
    """Run a model's code quietly, and report what goes wrong in it at the spec key that named the model."""
    source = ("model", "path") if options.path else ("model", "call") if options.call else ("model",)
    try:
        with quiet:
            yield
    except (Exception, SystemExit) as error:
        problems = _explained(error, failure).problems
        raise InputError(
            *(Problem(p.message, source) if p.key == ("model", "path") else p for p in problems)
        ) from error


def _explained(error: BaseException, failure: str) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return missing_module(error.name or "")
    if type(error).__name__ == "NotFittedError":
        return refusal("The model, or a step in it, has not been fitted. Give the model as it is after `fit`.")
    hint = " If it needs a column that has another role, such as a protected one, list all its inputs under "
    return refusal(f"{failure} ({in_brief(error)})." + (f"{hint}`model.features`." if type(error) is KeyError else ""))


def bind(adapter: Adapter, options: ModelOptions, table: pd.DataFrame, not_inputs: Collection[str]) -> Model:
    if table.empty:
        raise refusal("The table has no rows to give the model.")
    inputs, input_notes = match_inputs(adapter, list(table.columns), options.features, not_inputs)
    prepare = Preparation(adapter, inputs, table, options.categories or {})
    trial = table.iloc[np.linspace(0, len(table) - 1, min(len(table), _TRIAL_ROWS)).astype(int)]
    failure = "The model failed on the table's rows"
    if adapter.output is None and adapter.score is not None:
        with reported(options, failure):
            adapter = settle_output(adapter, adapter.score(prepare(trial)), len(trial))
            adapter = orient_margins(adapter, prepare(trial), len(trial))
    output = adapter.output or "label"
    classes, class_notes = name_classes(adapter, options.classes)
    own_classes = range(len(classes or ())) if adapter.classes is None else adapter.classes
    names = dict(zip(map(as_text, own_classes), classes or (), strict=True))
    if adapter.classes is None:  # Labels that the spec already spells are not codes.
        names |= {label: label for label in classes or ()}

    def calling(call: Callable[[Any], Any], shape: Callable[[Any, int], NDArray[Any]]) -> Callable[[pd.DataFrame], Any]:
        def run(frame: pd.DataFrame) -> NDArray[Any]:
            if not len(frame):  # Most libraries refuse an empty table.
                return run(trial.head(2))[:0]
            with reported(options, failure):
                return shape(call(prepare(frame)), len(frame))

        run(trial)
        return run

    score = decide = None
    if adapter.score is not None:
        score = calling(adapter.score, lambda result, rows: as_scores(result, rows, output, classes))
    if adapter.decide is not None:
        decide = calling(adapter.decide, lambda result, rows: as_labels(result, rows, names))
    notes = (*adapter.notes, *input_notes, *prepare.notes, *class_notes)
    return Model(
        features=tuple(item.column for item in inputs),
        classes=classes,
        output=output,
        score=score,
        decide=decide,
        facts=ModelFacts(adapter.kind, adapter.library, adapter.file, adapter.sha256, adapter.parameters, notes),
        is_regressor=adapter.is_regressor,
        estimator=adapter.estimator,
        prepare=prepare,
        categorical=frozenset(prepare.categorical),
    )
