"""Match an adapter to a table, try it on real rows, and hand back the one `Model` interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError, Problem
from reportgen.inputs.models.adapter import Adapter, in_brief, missing_module, refusal
from reportgen.inputs.models.base import Model, ModelFacts
from reportgen.inputs.models.boosters import booster_of, tells_zero_from_absent
from reportgen.inputs.models.features import Input
from reportgen.inputs.models.outputs import (
    as_labels,
    as_scores,
    check_one_target,
    name_classes,
    orient_margins,
    settle_output,
)
from reportgen.inputs.models.preparation import Preparation
from reportgen.inputs.models.quiet import quiet
from reportgen.inputs.written import WrittenAs
from reportgen.spec.model import ModelOptions
from reportgen.values import as_text
from reportgen.wording import quoted, series

_TRIAL_ROWS = 256

Call = Callable[[pd.DataFrame], Any]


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


def evenly_spaced(table: pd.DataFrame, most: int) -> pd.DataFrame:
    return table.iloc[np.linspace(0, len(table) - 1, min(len(table), most)).astype(int)]


def bind(
    adapter: Adapter,
    options: ModelOptions,
    inputs: Sequence[Input],
    table: pd.DataFrame,
    written_as: Mapping[str, WrittenAs],
) -> Model:
    if options.sparse and not tells_zero_from_absent(adapter.estimator):
        raise refusal("This applies only to an XGBoost model with no steps before it. Remove it.", "sparse")
    prepare = Preparation(adapter, inputs, table, options, written_as)
    trial = evenly_spaced(table, _TRIAL_ROWS)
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

    def calling(call: Call, shape: Callable[[Any, int], NDArray[Any]]) -> Call:
        def run(frame: pd.DataFrame) -> NDArray[Any]:
            if not len(frame):  # Most libraries refuse an empty table.
                return run(trial.head(2))[:0]
            with reported(options, failure):
                return shape(call(frame), len(frame))

        run(trial)
        return run

    score = decide = None
    own_score, own_decide, start = adapter.score, adapter.decide, options.margin_column
    if own_score is not None:
        scorer = _from_offset(adapter, options, prepare) if start else lambda frame: own_score(prepare(frame))
        score = calling(scorer, lambda result, rows: as_scores(result, rows, output, classes))
        check_one_target(adapter, score(trial), prepare(trial))
    if own_decide is not None and not start:
        decide = calling(lambda frame: own_decide(prepare(frame)), lambda result, rows: as_labels(result, rows, names))
    features = tuple(dict.fromkeys([*(item.column for item in inputs), *([start] if start else [])]))
    notes = (*adapter.notes, *prepare.notes, *class_notes, *_how_given(options, written_as))
    return Model(
        features=features,
        classes=classes,
        output=output,
        score=score,
        decide=decide,
        facts=ModelFacts(
            adapter.kind,
            adapter.library,
            adapter.file,
            adapter.sha256,
            adapter.parameters,
            notes,
            runs_own_code=adapter.runs_own_code,
        ),
        is_regressor=adapter.is_regressor,
        # The library's own object knows nothing of the offset, so it must not stand in for the model.
        estimator=None if start else adapter.estimator,
        prepare=prepare,
        categories=prepare.categories,
        written_as=written_as,
    )


def _from_offset(adapter: Adapter, options: ModelOptions, prepare: Preparation) -> Call:
    key, column = ("offset", options.offset) if options.offset else ("exposure", options.exposure)
    if (booster := booster_of(adapter.estimator)) is None:
        raise refusal(
            "This applies to an XGBoost, LightGBM or CatBoost model with one output and a logistic, log or "
            "squared-error objective. For any other model, add the offset in a function for `call:`.",
            key,
        )

    def score(frame: pd.DataFrame) -> Any:
        values = pd.to_numeric(frame[column], errors="coerce").to_numpy(float, na_value=np.nan)
        offsets = values if options.offset else np.log(values)
        if not np.isfinite(offsets).all():
            raise refusal(f"{column!r} must be a {'' if options.offset else 'positive '}number in every row.", key)
        return booster.scores(booster.margin(prepare(frame)) + offsets)

    return score


def _how_given(options: ModelOptions, written_as: Mapping[str, WrittenAs]) -> Iterator[str]:
    if untidied := [name for name, form in written_as.items() if form != "nested"]:
        yield f"It was given {series(map(quoted, untidied))} untidied, as pandas reads them from the file."
    if start := options.margin_column:
        yield f"Its margin starts from {'' if options.offset else 'the logarithm of '}{quoted(start)}."
    if options.sparse:
        yield "It was given each zero as a blank, as from a sparse matrix."
