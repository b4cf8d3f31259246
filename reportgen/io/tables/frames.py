"""Tables that store their types: a data frame from Python or Spark, and any stored type as a plain one."""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.io.engines import Lazy, derive, is_large, lazily, names_in, to_pandas
from reportgen.io.tables.base import RawTable, check_case, check_width, distinct_names, name_key, refusal
from reportgen.io.tables.numeric import LARGEST_EXACT_FLOAT
from reportgen.spec import TableOptions


def read_spark(name: str | None, value: Any) -> tuple[RawTable, str]:
    try:
        from pyspark.errors import PySparkException

        from reportgen.io.engines import spark
    except ImportError:
        raise refusal("reading it needs Spark. Run: pip install pyspark", "table") from None
    try:
        native = spark.table(name) if name else value
        check_width(len(native.columns))
        check_case(distinct_names(native.columns, number=False))
        frame = spark.numbered(native)
        sha256 = spark.content_hash(frame)
    except PySparkException as error:
        raise refusal(f"Spark could not read it: {str(error).splitlines()[0]}", "table") from None
    return plain(RawTable(frame)), sha256


def read_frame(value: object, options: TableOptions, expected: Collection[str]) -> tuple[RawTable, str]:
    if isinstance(value, pd.DataFrame):
        frame = _own_copy(value, expected)
        frame.columns = distinct_names(list(frame), number=options.number_duplicates)
        nested = _make_plain(frame)
    elif isinstance(other := nw.from_native(value, eager_only=True, pass_through=True), nw.DataFrame):
        check_width(len(distinct_names(other.columns, number=False)))
        table = plain(RawTable(lazily(other.to_arrow())))
        frame, nested = to_pandas(table.frame.to_native()), table.nested
    else:
        raise refusal(f"expected a path or a pandas, Polars or Arrow table, but got {type(value).__name__}.")
    if not len(frame):
        raise refusal("it has no records.")
    return RawTable(lazily(frame), nested=nested), _content_hash(frame)


def _make_plain(frame: pd.DataFrame) -> tuple[str, ...]:
    """pandas holds decimals, lists and records as Python objects. Gives the columns that became JSON."""
    nested = []
    for name, kind in frame.dtypes.items():
        if kind.kind != "O" or isinstance(kind, pd.CategoricalDtype | pd.StringDtype):
            continue
        cells = frame[name].astype(object)
        held = pd.api.types.infer_dtype(cells)
        if held == "decimal":
            table = plain(RawTable(lazily(pa.table({name: pa.array(cells, from_pandas=True)}))))
            frame[name] = to_pandas(table.frame.to_native())[name]
        elif held.startswith("mixed") and any(isinstance(cell, list | dict | set | np.ndarray) for cell in cells):
            frame[name] = cells.map(as_json, na_action="ignore")
            nested.append(name)
    return tuple(nested)


def _own_copy(value: pd.DataFrame, expected: Collection[str]) -> pd.DataFrame:
    """The same dtypes and values, in a frame that is ours to change. An index that the spec names becomes a column."""
    check_width(value.shape[1])
    if value.columns.nlevels > 1:
        raise refusal("its columns have several levels. Give each column one name.")
    frame = value.reset_index(drop=True)
    frame.columns = [str(name) for name in value.columns]
    lacking = set(map(name_key, expected)) - set(map(name_key, frame.columns))
    for level, name in enumerate(value.index.names):
        if name is not None and name_key(str(name)) in lacking:
            frame[str(name)] = value.index.get_level_values(level)
    return frame


def _content_hash(frame: pd.DataFrame) -> str:
    """Covers names, dtypes, values and their order."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        hashes = pd.util.hash_pandas_object(column, index=False)
        digest.update(repr((name, str(column.dtype))).encode() + hashes.to_numpy().tobytes())
    return digest.hexdigest()


def plain(table: RawTable) -> RawTable:
    """For any engine but pandas."""
    frame, schema, changes, whole = table.frame, table.frame.collect_schema(), {}, []
    for name in names_in(frame):
        kind, column = schema[name], nw.col(name)
        if isinstance(kind, nw.Decimal) and kind.scale:
            # By way of text, because a direct cast can miss the nearest float.
            changes[name] = column.cast(nw.String).cast(nw.Float64)
        elif kind.is_decimal() or kind.is_integer():
            whole.append(name)
        elif kind == nw.Date:
            changes[name] = column.cast(nw.Datetime)
        elif kind.is_float() and is_large(frame):
            changes[name] = column.fill_nan(None)
        elif not is_large(frame) and pa.types.is_null(frame.to_native().schema.field(name).type):
            changes[name] = column.cast(nw.Float64)
    changes |= _whole_numbers(frame, whole)
    frame = frame.with_columns(**changes) if changes else frame
    nested = tuple(name for name in names_in(frame) if schema[name].is_nested())
    return replace(table, frame=derive(frame, nested, _as_json) if nested else frame, nested=nested)


def _whole_numbers(frame: Lazy, names: Collection[str]) -> dict[str, nw.Expr]:
    """As in pandas, blanks make them floats. Those too long for that become text."""
    schema, blanks = frame.collect_schema(), _totals(frame, {name: nw.col(name).null_count() for name in names})
    changing = [name for name in names if blanks[name] or schema[name].is_decimal()]
    lows, highs = (_totals(frame, {name: getattr(nw.col(name), end)() for name in changing}) for end in ("min", "max"))
    changes = {}
    for name in changing:
        kind, most = (nw.Float64, LARGEST_EXACT_FLOAT) if blanks[name] else (nw.Int64, 2**63 - 1)
        fits = max(abs(lows[name] or 0), abs(highs[name] or 0)) <= most
        changes[name] = nw.col(name).cast(kind if fits else nw.String)
    return changes


def _totals(frame: Lazy, aggregates: dict[str, nw.Expr]) -> dict[str, int]:
    return frame.select(**aggregates).collect().rows(named=True)[0] if aggregates else {}


def _as_json(part: pa.Table) -> pa.Table:
    columns = [
        pa.array([cell_text(cell) or None for cell in column.to_pylist()], pa.string()) for column in part.columns
    ]
    return pa.table(columns, names=part.column_names)


def as_json(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set) else str(value)


def cell_text(cell: object) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list | dict):
        return as_json(cell)
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def text_column(cells: Sequence[object], options: TableOptions) -> tuple[pa.Array, bool]:
    """The column as text, and whether all its numbers were stored as numbers rather than typed as text."""
    stored = not any(isinstance(cell, str) and re.search(r"\d", cell) for cell in cells)
    if not stored and options.decimal_mark == ",":
        cells = [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in cells]
    return pa.array([cell_text(cell) for cell in cells], pa.string()), stored
