"""The little that differs between the engines that hold a table too large for pandas. The rest is Narwhals."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Protocol

import narwhals as nw
import pandas as pd
import pyarrow as pa

Lazy = nw.LazyFrame[Any]
Frame = nw.DataFrame[Any] | Lazy
Change = Callable[[pa.Table], pa.Table]
"""Applied to a table a part at a time, and on Spark by the executors. Its result has the same types for each part."""

# Columns that the build adds start with this, so they cannot be mistaken for the user's.
OWN = "__rg_"
ROW = f"{OWN}number"
"""In a lazy table, a whole number that rises with the rows' order and is the same on every run."""
ROWS_PER_FILE = 2**32
"""What ROW rises by from one Parquet file to the next."""


class Engine(Protocol):
    def from_arrow(self, table: pa.Table, like: Lazy) -> Lazy: ...

    def fingerprints(self, frame: Lazy, columns: Sequence[str], beside: Sequence[str]) -> Lazy: ...

    def kept(self, frame: Lazy) -> Lazy:
        """The same rows, worked out once and quick to scan again."""

    def mapped(self, frame: Lazy, change: Change, schema: pa.Schema) -> Lazy:
        """Pass the rows through a function, once, and keep the result."""


def lazily(native: Any) -> Lazy:
    frame: Lazy = nw.from_native(native).lazy()
    return frame


def engine_of(frame: Lazy) -> Engine:
    engine: Engine = import_module(f"{__name__}.{'duck' if frame.implementation.is_duckdb() else 'spark'}")
    return engine


def is_large(frame: Lazy) -> bool:
    return not (frame.implementation.is_pandas() or frame.implementation.is_pyarrow())


def names_in(frame: Frame) -> list[str]:
    """The user's columns."""
    return [name for name in frame.collect_schema() if not name.startswith(OWN)]


def to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(date_as_object=False, ignore_metadata=True)


def with_nan_for_none(frame: pd.DataFrame) -> pd.DataFrame:
    """As `read_csv` has it. scikit-learn's imputers do not take None for a blank."""
    frame = frame.copy(deep=False)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = pd.Series(frame[name].to_numpy(na_value=float("nan"), copy=True), frame.index, dtype=object)
    return frame


def _as_arrow(frame: Lazy, columns: Sequence[str]) -> pa.Table:
    """Of a table in memory. A pandas column may hold objects of several kinds, so those become text."""
    native = frame.to_native()
    if isinstance(native, pa.Table):
        return native.select(columns)
    return pa.table({n: native[n].astype("string") if native[n].dtype.kind == "O" else native[n] for n in columns})


def _put(columns: Sequence[str], change: Change, table: pa.Table) -> pa.Table:
    made = change(table.select(columns))
    return pa.table(dict(zip([*table.column_names, *made.column_names], [*table.columns, *made.columns], strict=True)))


def derive(frame: Lazy, columns: Sequence[str], change: Change) -> Lazy:
    """With the columns that `change` makes from these. They take the place of any that have their names."""
    if is_large(frame):
        return _mapped(frame, partial(_put, columns, change))
    if frame.implementation.is_pyarrow():
        return lazily(_put(columns, change, frame.to_native()))
    whole = frame.to_native().copy(deep=False)
    for name, values in to_pandas(change(_as_arrow(frame, columns))).items():
        whole[name] = values.set_axis(whole.index)
    return lazily(whole)


def summarise(frame: Lazy, columns: Sequence[str], summary: Change) -> pa.Table:
    """The summaries of these columns in each part of a table, one under another."""
    if not is_large(frame):
        return summary(_as_arrow(frame, columns))
    return _mapped(frame.select(*columns, ROW), summary).collect().to_arrow()


def _mapped(frame: Lazy, change: Change) -> Lazy:
    return engine_of(frame).mapped(frame, change, change(frame.head(100).collect().to_arrow()).schema)


def fingerprints(frame: Lazy, columns: Sequence[str], beside: str | None = None) -> Lazy:
    """A column `fingerprint`, with a 64-bit hash of each row's values, and the column to keep `beside` it."""
    kept = [beside] if beside else []
    if not frame.implementation.is_pandas():
        return engine_of(frame).fingerprints(frame, columns, kept)
    table = frame.to_native()
    return lazily(table[kept].assign(fingerprint=pd.util.hash_pandas_object(table[list(columns)], index=False)))


def as_number(frame: Frame, column: str) -> nw.Expr:
    """A duration is its whole seconds. Narwhals cannot ask Spark for them, but Spark's cast gives them."""
    number = nw.col(column)
    if frame.collect_schema()[column] == nw.Duration:
        number = number.cast(nw.Int64) if frame.implementation.is_spark_like() else number.dt.total_seconds()
    return number.cast(nw.Float64)


def count_rows(frame: Frame) -> int:
    return int(frame.lazy().select(nw.len()).collect().item())


def is_lazy(frame: Frame) -> bool:
    return isinstance(frame, nw.LazyFrame)


def together(first: Frame, second: Frame) -> tuple[Lazy, Lazy]:
    """Two tables on one engine: the larger engine of the two."""

    def size(frame: Frame) -> int:
        return 0 if not is_lazy(frame) else 1 if frame.implementation.is_duckdb() else 2

    def moved(frame: Frame, like: Frame) -> Lazy:
        if size(frame) >= size(like):
            return frame.lazy()
        return engine_of(like.lazy()).from_arrow(frame.lazy().collect().to_arrow(), like.lazy())

    return moved(first, second), moved(second, first)
