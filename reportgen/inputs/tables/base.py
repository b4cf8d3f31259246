"""What the table readers share: their results, their limits and their error."""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, Problem

MAX_COLUMNS = 5_000
MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Step:
    """One line of the data record. It reaches the pack, so it quotes the spec and never a value from the data."""

    action: str
    rows_removed: int = 0
    fewest: int | None = None
    """Where it quotes a column's values from the spec: the rows that have the rarest of them."""
    discreetly: str = ""
    """The action without those values."""


@dataclass(frozen=True)
class LoadedTable:
    frame: pd.DataFrame
    """From `open_table`, it may be a DuckDB or Spark frame instead."""
    name: str
    """The file's name without its folder."""
    sha256: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class TextTable:
    """Named columns of text, before any has a type. An empty cell is an empty string."""

    cells: pa.Table
    steps: tuple[Step, ...] = ()
    point_is_usual: bool = True
    """Whether 1.234 is a fraction unless something says otherwise. Not so between semicolons."""
    stored_numbers: frozenset[int] = frozenset()
    """The positions of columns that the file stored as numbers, to which no decimal mark applies."""
    delimiter: str = ""
    lines_above: int = 0
    """For delimited text, the lines before the first record."""

    def renamed(self, names: list[str]) -> "TextTable":
        return replace(self, cells=self.cells.rename_columns(names))


def refusal(message: str, *key: str | int) -> InputError:
    """An error about one option. `read_table` adds the table's name and its place in the spec."""
    return InputError(Problem(message, key))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise refusal(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save only those in use.")


def check_size(size: int, *key: str) -> None:
    if size > MAX_BYTES:
        raise refusal(f"it holds more than the limit of {MAX_BYTES / 1e6:,g} MB. Use local Parquet files.", *key)
