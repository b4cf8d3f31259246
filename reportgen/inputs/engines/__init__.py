"""The little that differs between the engines that hold a table too large for pandas. The rest is Narwhals."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, Protocol

import narwhals as nw
import pandas as pd
import pyarrow as pa

Lazy = nw.LazyFrame[Any]
Frame = nw.DataFrame[Any] | Lazy
Batches = Iterator[pa.RecordBatch]

# Columns that the build adds start with this, so they cannot be mistaken for the user's.
OWN = "__rg_"
ROW = f"{OWN}number"
"""In a lazy table, a whole number that differs for each row and is the same on every run."""


class Engine(Protocol):
    def from_arrow(self, table: pa.Table, like: Lazy) -> Lazy: ...

    def fingerprints(self, frame: Lazy, columns: Sequence[str]) -> Lazy: ...

    def kept(self, frame: Lazy) -> Lazy:
        """The same rows, worked out once and quick to scan again."""

    def extend(self, frame: Lazy, add: Callable[[Batches], Batches], added: pa.Schema) -> Lazy:
        """Pass the rows through a function that appends columns, once, and keep the result."""


def lazily(native: Any) -> Lazy:
    frame: Lazy = nw.from_native(native).lazy()
    return frame


def engine_of(frame: Lazy) -> Engine:
    engine: Engine = import_module(f"{__name__}.{'duck' if frame.implementation.is_duckdb() else 'spark'}")
    return engine


def fingerprints(frame: Lazy, columns: Sequence[str]) -> Lazy:
    """One column, `fingerprint`, with a 64-bit hash of each row's values."""
    if not frame.implementation.is_pandas():
        return engine_of(frame).fingerprints(frame, columns)
    hashes = pd.util.hash_pandas_object(frame.to_native()[list(columns)], index=False)
    return lazily(hashes.to_frame("fingerprint"))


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
