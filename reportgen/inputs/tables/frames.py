"""A data frame handed over in Python, or a table that Spark holds."""

import hashlib
from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.inputs.engines import lazily, to_pandas
from reportgen.inputs.tables.base import RawTable, check_width, refusal
from reportgen.inputs.tables.cells import as_json
from reportgen.inputs.tables.names import check_case, distinct_names, name_key
from reportgen.inputs.tables.stored_types import plain
from reportgen.spec.tables import TableOptions


def read_spark(name: str | None, value: Any) -> tuple[RawTable, str]:
    try:
        from pyspark.errors import PySparkException

        from reportgen.inputs.engines import spark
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
