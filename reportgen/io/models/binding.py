"""Match an adapter to a table, try it on real rows, and hand back the one `Model` interface."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError, Problem
from reportgen.io.engines import OWN
from reportgen.io.models import outputs
from reportgen.io.models.base import Adapter, Model, in_brief, missing_module, refusal
from reportgen.io.models.boosters import booster_of, tells_zero_from_absent
from reportgen.io.models.preparation import Preparation
from reportgen.io.models.quiet import quiet
from reportgen.io.models.reading import Forms, Input, WrittenRows, choose, match_inputs, stated_readings, with_written
from reportgen.io.models.steadiness import differs, outputs_of, seeded
from reportgen.io.written import WrittenAs
from reportgen.results import InputsBasis, ModelRecord
from reportgen.spec import ModelOptions
from reportgen.text.values import as_text
from reportgen.text.words import quoted, series

_TRIAL_ROWS = 256

Call = Callable[[pd.DataFrame], Any]

_MATCHING_ROWS = 2_000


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
            adapter = outputs.settle_output(adapter, adapter.score(prepare(trial)), len(trial))
            adapter = outputs.orient_margins(adapter, prepare(trial), len(trial))
    output = adapter.output or "label"
    classes, class_notes = outputs.name_classes(adapter, options.classes)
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
        score = calling(scorer, lambda result, rows: outputs.as_scores(result, rows, output, classes))
        outputs.check_one_target(adapter, score(trial), prepare(trial))
    if own_decide is not None and not start:
        decide = calling(
            lambda frame: own_decide(prepare(frame)), lambda result, rows: outputs.as_labels(result, rows, names)
        )
    features = tuple(dict.fromkeys([*(item.column for item in inputs), *([start] if start else [])]))
    notes = (*adapter.notes, *prepare.notes, *class_notes, *_how_given(options, written_as))
    return Model(
        features=features,
        classes=classes,
        output=output,
        score=score,
        decide=decide,
        facts=ModelRecord(
            kind=adapter.kind,
            library=adapter.library,
            file=adapter.file,
            sha256=adapter.sha256,
            features=features,
            parameters=dict(adapter.parameters),
            notes=notes,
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


def matched(
    adapter: Adapter,
    options: ModelOptions,
    table: pd.DataFrame,
    not_inputs: Collection[str],
    written: Sequence[WrittenRows],
) -> Model:
    if table.empty:
        raise refusal("The table has no rows to give the model.")
    columns = [name for name in table if not name.startswith(OWN)]
    inputs, notes = match_inputs(adapter, columns, options.features, not_inputs)
    forms = _readings(adapter, options, inputs, written)
    table = with_written(table, forms)
    basis: InputsBasis = "measured" if adapter.names is not None else "declared" if options.features else "assumed"
    if basis == "assumed" and adapter.width is None:
        inputs, basis = _needed(adapter, options, inputs, table, forms)
    used = {item.column for item in inputs}
    model = bind(adapter, options, inputs, table, {name: form for name, form in forms.items() if name in used})
    return replace(model, facts=replace(model.facts, notes=(*model.facts.notes, *notes), inputs_basis=basis))


def _readings(
    adapter: Adapter, options: ModelOptions, inputs: Sequence[Input], written: Sequence[WrittenRows]
) -> Forms:
    """The inputs to give as they were written. Each is settled on the first table in which that makes a difference."""
    features = [item.column for item in inputs]
    stated, forms, seen = stated_readings(options, features), dict[str, WrittenAs](), set[str]()
    for table in (each for each in written if set(features) <= set(each.rows)):
        new = {name: table.forms[name] for name in features if name in table.forms and name not in seen}
        forms |= {name: form for name, form in new.items() if form == "nested" or stated.get(name)}
        unsettled = [name for name in new if name not in forms and name not in stated]
        forms |= choose(partial(bind, adapter, options, inputs), table, forms, unsettled, options.recorded)
        seen |= new.keys()
    return forms


def _needed(
    adapter: Adapter,
    options: ModelOptions,
    inputs: list[Input],
    table: pd.DataFrame,
    forms: Forms,
) -> tuple[list[Input], InputsBasis]:
    """For a model that takes a frame and names none of its columns, those that it cannot do without."""
    rows = evenly_spaced(table, _MATCHING_ROWS)

    def given_only(columns: Sequence[str], given: pd.DataFrame = rows) -> np.ndarray:
        chosen = [Input(position, name, name) for position, name in enumerate(columns)]
        model = bind(adapter, options, chosen, given.head(20), forms)
        with seeded(0):
            return outputs_of(model, given)

    def changes(columns: Sequence[str], given: pd.DataFrame = rows) -> bool | None:
        """None if the model fails."""
        try:
            return bool(differs(usual, given_only(columns, given)).any())
        except InputError:
            return None

    needed = [item.column for item in inputs]
    usual = given_only(needed)
    if changes(needed) is not False:  # It is random, so no difference can be put down to a column.
        return inputs, "assumed"
    for name in list(needed):
        if len(needed) > 1 and changes(fewer := [other for other in needed if other != name]) is False:
            needed = fewer
    # It may ask for a column only to drop it.
    order = np.random.default_rng(0).permutation(len(rows))
    all_count = all(changes(needed, rows.assign(**{name: rows[name].array.take(order)})) for name in needed)
    return [Input(position, name, name) for position, name in enumerate(needed)], "measured" if all_count else "assumed"
