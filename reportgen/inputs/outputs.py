"""Put the model's output beside each table's rows, once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, Problem, SpecKey, listing
from reportgen.inputs.dataset import DECISION, SCORE, Dataset, N
from reportgen.inputs.engines import derive, to_pandas, with_nan_for_none
from reportgen.inputs.predictor import RawOutput
from reportgen.spec.model import ModelOptions
from reportgen.values import match_key


def _refuse_blanks(dataset: Dataset, column: str, blanks: int, key: SpecKey) -> None:
    if blanks:
        message = (
            f"{column!r} is blank or infinite in {blanks:,} of the {dataset.name} table's {dataset.rows:,} rows. "
            "Fill them in, or leave them out with the table's row filter."
        )
        raise InputError(Problem(message, key))


def check_numbers(dataset: Dataset, column: str, key: SpecKey, *, blanks: bool = False) -> None:
    if not (dataset.is_numeric(column) or dataset.schema[column] == nw.Boolean):
        values = dataset.some_values(column)
        words = [value for value in values[:200] if not str(value).lstrip("-").replace(".", "", 1).isdigit()]
        message = (
            f"{column!r} in the {dataset.name} table must hold numbers, but it holds text such as "
            f"{listing((words or list(values))[:3])}. Use the table's `missing` or `types` option."
        )
        raise InputError(Problem(message, key))
    number = nw.col(column).cast(nw.Float64)
    unusable = (number.abs() == float("inf")).fill_null(False) | (number.is_null() & (not blanks))
    _refuse_blanks(dataset, column, int(dataset.totals(rows=unusable.cast(nw.Int64).sum())["rows"]), key)


def with_output(dataset: Dataset, options: ModelOptions, classes: Sequence[str], raw: RawOutput | None) -> Dataset:
    """A table that lacks the model's inputs or output columns is left as it is."""
    if options.decision and dataset.has(options.decision):
        counts = dataset.distinct(options.decision)
        is_blank = counts[options.decision].isna() | (counts[options.decision].astype(str).str.strip() == "")
        _refuse_blanks(dataset, options.decision, int(counts[N][is_blank].sum()), ("model", "decision"))
    if raw:
        return _scored(dataset, options, raw) if dataset.has(*raw.model.features) else dataset
    sources = {SCORE: options.score} if options.score else {}
    if options.scores:
        given = {match_key(name): column for name, column in options.scores.items()}
        if unscored := [name for name in classes if match_key(name) not in given]:
            raise InputError(Problem(f"No score column is given for {listing(unscored)}.", ("model", "scores")))
        sources = {f"{SCORE}{code}": given[match_key(name)] for code, name in enumerate(classes)}
    if not sources or not dataset.has(*sources.values()):
        return dataset
    for column in sources.values():
        check_numbers(dataset, column, ("model", "score" if options.score else "scores"))
    scores = {name: nw.col(column).cast(nw.Float64) for name, column in sources.items()}
    return replace(dataset, frame=dataset.frame.with_columns(**scores))


def _scored(dataset: Dataset, options: ModelOptions, raw: RawOutput) -> Dataset:
    has_rule = options.threshold is not None or bool(options.decisions)
    if has_rule and not raw.model.score:
        raise InputError(Problem("This model gives labels and no score, so it cannot take a cut-off.", ("model",)))
    add = partial(_output_columns, raw, not has_rule and options.positive_decisions is None)
    frame = dataset.frame
    if isinstance(frame, nw.DataFrame):
        return replace(dataset, frame=nw.from_native(frame.to_native().assign(**add(frame.to_native()))))
    return replace(dataset, frame=derive(frame, raw.model.features, partial(_for_part, add, dataset.is_text)))


def _output_columns(raw: RawOutput, decide: bool, rows: pd.DataFrame) -> dict[str, Any]:
    scores, own = raw(rows, decide=decide)
    columns: dict[str, Any] = {} if own is None else {DECISION: own}
    if scores is not None and scores.ndim == 2:
        columns |= {f"{SCORE}{code}": column for code, column in enumerate(scores.T)}
    elif scores is not None:
        columns[SCORE] = scores
    return columns


def _for_part(add: Callable[[pd.DataFrame], dict[str, Any]], is_text: bool, part: pa.Table) -> pa.Table:
    """On Spark, this runs on the executors."""
    return pa.table(add(with_nan_for_none(to_pandas(part)) if is_text else to_pandas(part)))
