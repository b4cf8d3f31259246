"""Read a table that a spec names, through the same stages whatever its format, size or engine."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import narwhals as nw
import pandas as pd

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.io.engines import ROW, Lazy, is_large, lazily, names_in, to_pandas, with_nan_for_none
from reportgen.io.tables import sources, transforms
from reportgen.io.tables.base import Limits, LoadedTable, RawTable, Step, spellings
from reportgen.io.tables.column_types import TextColumn, type_columns
from reportgen.io.tables.dates import read_dates
from reportgen.io.tables.formats import read_raw
from reportgen.io.written import WrittenAs, written
from reportgen.spec.tables import TableOptions

__all__ = ["LoadedTable", "Step", "open_table", "read_table"]

LIMITS = Limits()


@dataclass(frozen=True)
class _Uses:
    """What the rest of the spec will do with the table."""

    expected: Collection[str]
    dates: Collection[str]
    ids: Collection[str] = ()
    has_model: bool = False
    numbers: Collection[str] | None = None


def read_table(
    options: TableOptions, folder: Path, key: SpecKey, *, expected: Collection[str] = (), dates: Collection[str] = ()
) -> LoadedTable:
    """As `open_table`, for a table that is needed in memory."""
    if options.table:
        raise InputError(Problem("A Spark table cannot be used here. Give a file.", (*key, "table")))
    with _blaming(options, key):
        return _read(options, folder, _Uses({*expected, *dates}, dates), Limits(math.inf, math.inf, math.inf))


def open_table(
    options: TableOptions,
    folder: Path,
    key: SpecKey,
    *,
    expected: Collection[str] = (),
    dates: Collection[str] = (),
    ids: Collection[str] = (),
    has_model: bool = False,
    numbers: Collection[str] | None = None,
) -> LoadedTable:
    """Read, clean and filter one table. A large one is left to the engine that can hold it.

    `key` is the table's place in the spec. Headers that match a name in `expected` apart from case and spacing take
    that spelling. Columns in `dates` are parsed as dates, and `ids` are never read as numbers. With `has_model`, cells
    that tidying changes are also kept as they were written. With `numbers`, nothing is inferred from the cells: those
    columns are numbers, the others are text, and the encoding and decimal mark are the usual ones unless stated.
    """
    with _blaming(options, key):
        return _read(options, folder, _Uses({*expected, *dates}, dates, ids, has_model, numbers), LIMITS)


@contextmanager
def _blaming(options: TableOptions, key: SpecKey) -> Iterator[None]:
    """Puts the table's name and place in front of any problem."""
    name = sources.public_name(options)
    try:
        yield
    except InputError as error:
        label = ".".join(map(str, key)) if options.frame else name
        raise InputError(*(Problem(f"{label}: {p.message}", (*key, *p.key)) for p in error.problems)) from None
    except OSError as error:
        raise InputError(Problem(f"{name}: it cannot be read ({error.strerror}).", (*key, "path"))) from None


def _read(options: TableOptions, folder: Path, uses: _Uses, limits: Limits) -> LoadedTable:
    infers = uses.numbers is None
    table, sha256 = read_raw(options, folder, uses.expected, limits, None if infers else "utf-8")
    options = options if infers else options.model_copy(update={"decimal": options.decimal_mark or "."})
    steps = list(table.steps)

    def apply(frame: Lazy, *stages: transforms.Stage) -> Lazy:
        for stage in stages:
            frame, taken = stage(frame, options)
            steps.extend(taken)
        return frame

    frame = _with_partitions(table, options, uses)
    renamed = dict(zip(names_in(frame), transforms.new_names(names_in(frame), options), strict=True))
    frame = apply(frame, transforms.rename)
    written_as: dict[str, WrittenAs] = {renamed[name]: "nested" for name in table.nested}
    if columns := _text_columns(frame, options, uses, are_all=table.is_text):
        frame, taken, forms = type_columns(replace(table, frame=frame), columns, options)
        steps += taken
        written_as |= forms
    if frame.implementation.is_pyarrow():
        frame = lazily(to_pandas(frame.drop(ROW, strict=False).to_native()))

    categories = [name for name, kind in frame.collect_schema().items() if kind in (nw.Categorical, nw.Enum)]
    frame = apply(frame, transforms.blank_markers, transforms.cast)
    for name in spellings(names_in(frame), uses.ids).values():
        frame = transforms.ids_as_text(frame, name)
    for name in transforms.date_columns(names_in(frame), options, uses.dates):
        frame, taken = read_dates(frame, name, options.date_format)
        steps += taken
    frame = apply(frame, transforms.recode, transforms.add_bands)
    # Categories are fixed before rows go, so that the parts of a split table share them.
    frame = apply(frame if is_large(frame) else _with_categories(frame, categories, options), transforms.filter_rows)

    # Headers take the spelling that the spec uses.
    respelt = {old: str(new) for new, old in spellings(names_in(frame), uses.expected).items() if old != new}
    steps += [Step(f"Matched the header {old!r} to {new!r}") for old, new in respelt.items()]
    schema = frame.collect_schema()
    kept = {written(old): written(new) for old, new in respelt.items() if written(old) in schema}
    native = frame.rename(respelt | kept).to_native()
    if not is_large(frame):
        native = with_nan_for_none(native) if table.is_text else native
        native.index = pd.RangeIndex(len(native))
    written_as = {respelt.get(name, name): form for name, form in written_as.items()}
    return LoadedTable(native, sources.public_name(options), sha256, tuple(steps), written_as, table.is_text)


def _text_columns(frame: Lazy, options: TableOptions, uses: _Uses, *, are_all: bool) -> list[TextColumn]:
    """Stored types stand, except where the spec wants numbers or booleans from text."""
    names, schema = names_in(frame), frame.collect_schema()
    types, markers = transforms.types_by_column(names, options), transforms.markers_by_column(names, options)
    if not are_all:
        wanted = [name for name, kind in types.items() if kind in ("number", "integer", "boolean")]
        names = [name for name in wanted if schema[name] in (nw.String, nw.Object, nw.Categorical, nw.Enum)]
    dates, ids = spellings(names, uses.dates).values(), spellings(names, uses.ids).values()
    # Where the spec says what a column's values are, that is what the model gets.
    declared = {name for name, kind in types.items() if kind not in ("text", "category")}
    declared |= {*spellings(names, [*options.recode, *options.bands]).values()}
    if uses.numbers is not None:
        numbers = spellings(names, uses.numbers).values()
        unstated = [name for name in names if types.get(name, "category") == "category" and name not in ids]
        types |= {name: "number" if name in numbers else "text" for name in unstated}
    return [
        TextColumn(
            name,
            "date" if name in dates else types.get(name),
            markers.get(name, ()),
            is_id=name in ids,
            may_reach_model=uses.has_model and name not in declared,
        )
        for name in names
    ]


def _with_partitions(table: RawTable, options: TableOptions, uses: _Uses) -> Lazy:
    """Their values are typed once for each file, not for each row."""
    if table.partitions is None:
        return table.frame
    from reportgen.io.tables.parquet import with_partitions

    own = table.partitions.column_names
    header = lazily(pd.DataFrame(columns=transforms.new_names([*names_in(table.frame), *own], options)))
    columns = _text_columns(header, options, replace(uses, has_model=False), are_all=True)[-len(own) :]
    columns = [replace(column, name=name) for column, name in zip(columns, own, strict=True)]
    return with_partitions(table.frame, type_columns(RawTable(lazily(table.partitions)), columns, options)[0])


def _with_categories(frame: Lazy, stored: list[str], options: TableOptions) -> Lazy:
    native, types = frame.to_native(), transforms.types_by_column(names_in(frame), options)
    names = [name for name in [*stored, *types] if types.get(name, "category") == "category"]
    names += [written(name) for name in names if written(name) in native]
    changes = {name: "category" for name in names if native[name].dtype.kind != "M"}
    return lazily(native.astype(changes)) if changes else frame
