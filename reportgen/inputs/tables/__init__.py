"""Read a table that a spec names."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import narwhals as nw
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.inputs.tables import large, memory, sources, transforms
from reportgen.inputs.tables.base import LoadedTable, Step, TextTable, refusal
from reportgen.inputs.tables.column_types import type_columns
from reportgen.inputs.tables.dates import parse_dates
from reportgen.inputs.tables.formats import read_file, refuse_idle_options
from reportgen.inputs.tables.names import distinct_names
from reportgen.spec.tables import TableOptions

__all__ = ["LoadedTable", "Step", "open_table", "read_table"]

Typed = tuple[pd.DataFrame, list[Step]]


def read_table(
    options: TableOptions, folder: Path, key: SpecKey, *, expected: Collection[str] = (), dates: Collection[str] = ()
) -> LoadedTable:
    """Read, clean and filter one table.

    `key` is the table's place in the spec. Headers that match a name in `expected` apart from case and spacing take
    that spelling. Columns in `dates` are parsed as dates.
    """
    if options.table:
        raise InputError(Problem("A Spark table cannot be used here. Give a file.", (*key, "table")))
    with _blaming(options, key) as name:
        frame, sha256, steps = _read(options, folder, {*expected, *dates}, dates)
    return LoadedTable(frame, name, sha256, tuple(steps))


def open_table(
    options: TableOptions, folder: Path, key: SpecKey, *, expected: Collection[str] = (), dates: Collection[str] = ()
) -> LoadedTable:
    """As `read_table`, except that a large table is left to the engine that can hold it."""
    with _blaming(options, key) as name:
        scanned = large.scan(options, folder, {*expected, *dates}, dates)
    if scanned is None:
        return read_table(options, folder, key, expected=expected, dates=dates)
    frame, sha256, steps = scanned
    return LoadedTable(frame.to_native(), name, sha256, tuple(steps))


@contextmanager
def _blaming(options: TableOptions, key: SpecKey) -> Iterator[str]:
    """Gives the table's name, and puts it and the table's place in front of any problem."""
    name = sources.public_name(options)
    try:
        yield name
    except InputError as error:
        label = ".".join(map(str, key)) if options.frame else name
        raise InputError(*(Problem(f"{label}: {p.message}", (*key, *p.key)) for p in error.problems)) from None
    except OSError as error:
        raise InputError(Problem(f"{name}: it cannot be read ({error.strerror}).", (*key, "path"))) from None


def _read(
    options: TableOptions, folder: Path, expected: Collection[str], dates: Collection[str]
) -> tuple[pd.DataFrame, str, list[Step]]:
    table: TextTable | pd.DataFrame
    if options.frame:
        refuse_idle_options(options, "frame")
        table, untyped = memory.own_copy(options.frame.value, expected), list[str]()
        sha256 = memory.content_hash(table)
    else:
        table, untyped, sha256 = read_file(options, folder, expected)
    if not len(table.cells if isinstance(table, TextTable) else table):
        raise refusal("it has no records.")
    if isinstance(table, TextTable):
        frame, steps = _from_text(table, options, dates)
    else:
        frame, steps = _from_typed(table, untyped, options, dates)

    categories = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    frame = _apply(frame, options, steps, transforms.blank_markers, transforms.cast)
    types = transforms.types_by_column(list(frame), options)
    for name in transforms.date_columns(list(frame), options, dates):
        frame[name], remarks = parse_dates(frame[name], options.date_format)
        steps += remarks
    frame = _apply(frame, options, steps, transforms.recode, transforms.add_bands)
    # Categories are fixed before rows go, so that the parts of a split table share them.
    for name in dict.fromkeys([*categories, *types]):
        if types.get(name, "category") == "category" and frame[name].dtype.kind != "M":
            frame[name] = frame[name].astype("category")
    frame = _apply(frame, options, steps, transforms.filter_rows)

    if isinstance(table, TextTable):
        frame = _with_nan_for_none(frame)

    frame = _apply(frame, options, steps, lambda lazy, _: transforms.respell(lazy, expected))
    frame.index = pd.RangeIndex(len(frame))
    return frame, sha256, steps


def _with_nan_for_none(frame: pd.DataFrame) -> pd.DataFrame:
    """As `read_csv` has it. scikit-learn's imputers do not take None for a blank."""
    frame = frame.copy(deep=False)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = pd.Series(frame[name].to_numpy(na_value=float("nan"), copy=True), frame.index, dtype=object)
    return frame


def _apply(frame: pd.DataFrame, options: TableOptions, steps: list[Step], *stages: transforms.Stage) -> pd.DataFrame:
    """Run declared steps on a frame, adding them to `steps`."""
    lazy = nw.from_native(frame).lazy()
    for stage in stages:
        lazy, taken = stage(lazy, options)
        steps += taken
    return lazy.to_native()


def _typed(table: TextTable, names: list[str], options: TableOptions, dates: Collection[str]) -> Typed:
    """Type some or all of the columns in `names`."""
    types = transforms.types_by_column(names, options)
    types.update(dict.fromkeys(transforms.date_columns(names, options, dates), "date"))
    return type_columns(table, types, transforms.markers_by_column(names, options), options)


def _from_text(table: TextTable, options: TableOptions, dates: Collection[str]) -> Typed:
    cells = table.cells.rename_columns(distinct_names(table.cells.column_names, number=options.number_duplicates))
    renamed, renames = transforms.rename(nw.from_native(cells).lazy(), options)
    cells = renamed.to_native()
    frame, remarks = _typed(replace(table, cells=cells), cells.column_names, options, dates)
    return frame, [*table.steps, *renames, *remarks]


def _from_typed(frame: pd.DataFrame, untyped: list[str], options: TableOptions, dates: Collection[str]) -> Typed:
    """Stored types stand, except where the spec wants numbers or booleans from text."""
    steps: list[Step] = []
    frame.columns = distinct_names(list(frame), number=options.number_duplicates)
    was_untyped = frame.columns.isin(untyped)
    frame = _apply(frame, options, steps, transforms.rename)
    unread = list(frame.columns[was_untyped])
    for name, kind in transforms.types_by_column(list(frame), options).items():
        if kind in ("number", "integer", "boolean") and frame[name].dtype.kind in "OU":
            unread.append(name)
    if unread:
        texts = {name: pa.array(frame[name].astype("string").fillna(""), pa.string()) for name in unread}
        typed, remarks = _typed(TextTable(pa.table(texts)), list(frame), options, dates)
        for name in typed:
            frame[name] = typed[name]
        steps += remarks
    return frame, steps
