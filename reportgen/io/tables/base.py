"""What the table readers share: their results, their limits, their error, and how column names are matched."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, listing, suggest
from reportgen.io.engines import OWN, Lazy
from reportgen.io.written import WrittenAs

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
    return InputError(message, key=key)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise refusal(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save only those in use.")


def check_size(size: int, *key: str) -> None:
    if size > MAX_BYTES:
        raise refusal(f"it holds more than the limit of {MAX_BYTES / 1e6:,g} MB. Use local Parquet files.", *key)


def name_key(name: str) -> str:
    """Equal for `Hours per week`, `hours_per_week` and `HoursPerWeek`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def distinct_names(names: Sequence[str], *, number: bool) -> list[str]:
    """Refuse repeated names, or number them as pandas does."""
    if reserved := [name for name in names if name.startswith(OWN)]:
        raise refusal(f"names that start with {OWN} are reserved. Rename {listing(reserved)}.")
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated and not number:
        raise refusal(
            f"more than one column is called {listing(repeated)}. "
            f"Set `number_duplicates: true` to read the second as '{repeated[0]}.1'.",
            "number_duplicates",
        )
    taken, result = set(names), dict[str, None]()
    for name in names:
        unused, count = name, 0
        while unused in result or (count and unused in taken):
            count += 1
            unused = f"{name}.{count}"
        result[unused] = None
    return list(result)


def check_case(names: Sequence[str]) -> None:
    """The engines for large tables would take one such column for the other."""
    alike = Counter(name.lower() for name in names)
    if clashes := [name for name in names if alike[name.lower()] > 1]:
        raise refusal(f"in a table this large, names must differ by more than case. Change {listing(clashes)}.")


def spellings(names: Sequence[str], wanted: Collection[str]) -> dict[str, str]:
    """The column for each wanted name that has one. An exact match wins, and is no candidate for another name."""
    candidates = defaultdict(list)
    exact = set(wanted).intersection(names)
    for name in names:
        if name not in exact:
            candidates[name_key(name)].append(name)
    found = {}
    for name in sorted(wanted):
        matches = [name] if name in exact else candidates[name_key(name)]
        if len(matches) > 1:
            raise refusal(f"{name!r} could mean any of {listing(matches)}. Settle it with `rename`.", "rename")
        if matches:
            found[name] = matches[0]
    return found


def find_column(names: Sequence[str], typed: str, *key: str) -> str:
    found = spellings(names, [typed])
    if not found:
        raise refusal(f"`{key[0]}` names {typed!r}, which is not a column. {suggest(typed, names)}", *key)
    return found[typed]
