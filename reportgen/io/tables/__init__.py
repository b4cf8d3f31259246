"""Read a table that a spec names, through the same stages whatever its format, size or engine."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import narwhals as nw
import pandas as pd

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.io.engines import ROW, Lazy, is_large, lazily, names_in, to_pandas, with_nan_for_none
from reportgen.io.tables import layout, sources, transforms
from reportgen.io.tables.base import Limits, LoadedTable, RawTable, Step, check_size, refusal, spellings
from reportgen.io.tables.column_types import TextColumn, type_columns
from reportgen.io.tables.dates import read_dates
from reportgen.io.tables.delimited import read_delimited
from reportgen.io.tables.frames import plain, read_frame, read_spark
from reportgen.io.tables.json_lines import read_json_lines
from reportgen.io.written import WrittenAs, written
from reportgen.spec import TableOptions

LIMITS = Limits()
_FORMATS = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
}
_DESCRIPTIONS = {
    "csv": "delimited text",
    "excel": "a workbook",
    "jsonl": "JSON",
    "parquet": "Parquet",
    "frame": "a data frame",
}
_APPLIES_TO = {
    **dict.fromkeys(("comment", "skip_rows", "skip_footer", "columns", "header"), ("csv", "excel")),
    **dict.fromkeys(("sha256", "member", "format"), ("csv", "excel", "jsonl", "parquet")),
    "delimiter": ("csv",),
    "encoding": ("csv", "jsonl"),
    "sheet": ("excel",),
}


@dataclass(frozen=True)
class Uses:
    """What the rest of the spec will do with the table."""

    expected: Collection[str] = ()
    """Headers that match one of these apart from case and spacing take its spelling."""
    dates: Collection[str] = ()
    ids: Collection[str] = ()
    """They are never read as numbers."""
    has_model: bool = False
    """Whether cells that tidying changes must also be kept as they were written."""
    numbers: Collection[str] | None = None
    """With this, nothing is inferred from the cells: these columns are numbers and the others are text."""


def read_table(
    options: TableOptions, folder: Path, key: SpecKey, *, expected: Collection[str] = (), dates: Collection[str] = ()
) -> LoadedTable:
    """As `open_table`, for a table that is needed in memory."""
    if options.table:
        raise InputError("A Spark table cannot be used here. Give a file.", key=(*key, "table"))
    return open_table(options, folder, key, Uses({*expected, *dates}, dates), Limits(math.inf, math.inf, math.inf))


def open_table(
    options: TableOptions, folder: Path, key: SpecKey, uses: Uses, limits: Limits | None = None
) -> LoadedTable:
    """Read, clean and filter the table at `key` in the spec. A large one is left to the engine that can hold it."""
    name = sources.public_name(options)
    try:
        return _read(options, folder, uses, limits or LIMITS)
    except InputError as error:
        label = ".".join(map(str, key)) if options.frame else name
        raise InputError(*(Problem(f"{label}: {p.message}", (*key, *p.key)) for p in error.problems)) from None
    except OSError as error:
        raise InputError(f"{name}: it cannot be read ({error.strerror}).", key=(*key, "path")) from None


def _read(options: TableOptions, folder: Path, uses: Uses, limits: Limits) -> LoadedTable:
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


def _text_columns(frame: Lazy, options: TableOptions, uses: Uses, *, are_all: bool) -> list[TextColumn]:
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


def _with_partitions(table: RawTable, options: TableOptions, uses: Uses) -> Lazy:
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


def _refuse_idle_options(options: TableOptions, kind: str) -> None:
    """An option that did nothing would leave its author believing that it had."""
    for option, kinds in _APPLIES_TO.items():
        if kind not in kinds and getattr(options, option) is not None:
            raise refusal(f"`{option}` does not apply to {_DESCRIPTIONS[kind]}. Remove it.", option)


def read_raw(
    options: TableOptions, folder: Path, expected: Collection[str], limits: Limits, encoding: str | None
) -> tuple[RawTable, str]:
    """The table and its SHA-256. `encoding` stands in for detection."""
    if options.table or options.frame:
        _refuse_idle_options(options, "frame")
        value = options.frame.value if options.frame else None
        if options.table or type(value).__module__.startswith("pyspark.sql"):
            return read_spark(options.table, value)
        return read_frame(value, options, expected)
    if options.path is not None and not options.member:
        path = sources.locate(options, folder)
        suffix = sources.suffix_of(path.name)
        if path.is_dir() or (suffix != ".zip" and (options.format or _FORMATS.get(suffix)) == "parquet"):
            from reportgen.io.tables.parquet import content_hash

            sha256 = sources.check_pin(content_hash(path), options)
            return _parquet(path, options, limits), sha256

    content, name, sha256 = sources.open_content(options, folder)
    with content:
        suffix = sources.suffix_of(name)
        kind = options.format or _FORMATS.get(suffix, "csv")
        _refuse_idle_options(options, kind)
        if kind in ("csv", "jsonl"):
            options = options.model_copy(update={"encoding": options.encoding or encoding})
        if kind == "csv":
            return read_delimited(content, suffix, options, expected, _store(sources.size_of(content), limits)), sha256
        whole = sources.read_whole(content)
    if kind == "excel":
        from reportgen.io.tables.excel import read_excel

        return read_excel(whole, options, expected), sha256
    return read_json_lines(whole, options) if kind == "jsonl" else _parquet(whole, options, limits), sha256


def _store(size: int, limits: Limits) -> layout.Store:
    if size <= limits.text_bytes:
        check_size(size, "path")
        return layout.in_memory
    from reportgen.io.engines import duck

    return duck.stored


def _parquet(source: Path | bytes, options: TableOptions, limits: Limits) -> RawTable:
    from reportgen.io.tables.parquet import read_parquet

    _refuse_idle_options(options, "parquet")
    return plain(read_parquet(source, options, limits))
