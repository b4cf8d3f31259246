"""What the table readers share: their results, their limits and their error."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, Problem
from reportgen.inputs.engines import Lazy
from reportgen.inputs.written import WrittenAs

MAX_COLUMNS = 5_000
MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Limits:
    """Past these a table stays on disk, for DuckDB to scan."""

    rows: float = 1_500_000
    cells: float = 50_000_000
    text_bytes: float = 200_000_000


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
    written_as: Mapping[str, WrittenAs] = field(default_factory=dict)
    """The columns that a model may have been trained to get in another form than the one that they have here."""
    is_text: bool = False
    """Whether its types were read from text."""


@dataclass(frozen=True)
class RawTable:
    """A table as its format's reader gives it, before any step that all formats share."""

    frame: Lazy
    steps: tuple[Step, ...] = ()
    is_text: bool = False
    """Whether every column is text that has no type yet. An empty cell is then an empty string."""
    point_is_usual: bool = True
    """Whether 1.234 is a fraction unless something says otherwise. Not so between semicolons."""
    stored_numbers: frozenset[int] = frozenset()
    """The positions of columns of text that the file stored as numbers, to which no decimal mark applies."""
    nested: tuple[str, ...] = ()
    """The columns of lists or records, which are held as JSON."""
    partitions: pa.Table | None = None
    """For a folder of Parquet files, the text that its subfolders' names give each file."""


def refusal(message: str, *key: str | int) -> InputError:
    """An error about one option. `read_table` adds the table's name and its place in the spec."""
    return InputError(Problem(message, key))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise refusal(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save only those in use.")


def check_size(size: int, *key: str) -> None:
    if size > MAX_BYTES:
        raise refusal(f"it holds more than the limit of {MAX_BYTES / 1e6:,g} MB. Use local Parquet files.", *key)
