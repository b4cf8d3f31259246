"""A Parquet file, or a folder of them with or without Hive partitions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reportgen.errors import listing
from reportgen.io.engines import ROW, ROWS_PER_FILE, Lazy, derive, lazily
from reportgen.io.hashing import file_hash, listing_hash
from reportgen.io.tables.base import Limits, RawTable, check_case, check_width, distinct_names, refusal
from reportgen.spec import TableOptions

Source = Path | bytes

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Beside the data of each of these stands a log that says which files are still part of the table.
_LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie"}


def read_parquet(source: Source, options: TableOptions, limits: Limits) -> RawTable:
    inside = _parts(source) if isinstance(source, Path) and source.is_dir() else []
    files: Sequence[Source] = inside or [source]
    try:
        schemas, sizes = zip(*(_footer(file, source) for file in files), strict=True)
        header = _stored(schemas[0].names)
        check_width(len(header))
        names = distinct_names(header, number=options.number_duplicates)
        for file, schema in zip(files, schemas, strict=True):
            _check_alike(_stored(schema.names), header, file, source)
        if not (rows := sum(sizes)):
            raise refusal("it has no records.")
        partitions = _partitions(source, inside, names)
        if isinstance(source, Path) and (rows > limits.rows or rows * len(names) > limits.cells):
            check_case(header)
            return RawTable(_scanned([Path(str(file)) for file in files], schemas[0], names), partitions=partitions)
        parts = [_read(file, index if partitions else None) for index, file in enumerate(files)]
        table = pa.concat_tables(parts, promote_options="permissive")
    except (pa.ArrowException, OSError) as error:
        raise refusal(f"it cannot be read as Parquet ({error}).", "format") from None
    return RawTable(lazily(table.rename_columns([*names, *table.column_names[len(names) :]])), partitions=partitions)


def with_partitions(frame: Lazy, partitions: Lazy) -> Lazy:
    """`partitions` has a row for each file."""
    file, kinds = (nw.col(ROW) // ROWS_PER_FILE).cast(nw.Int64), partitions.collect_schema()
    values = partitions.collect().to_dict(as_series=False)
    return frame.with_columns(
        file.replace_strict(dict(enumerate(each)), default=each[0], return_dtype=kinds[name]).alias(name)
        for name, each in values.items()
    )


def content_hash(path: Path) -> str:
    if not path.is_dir():
        return file_hash(path)
    return listing_hash(path, (part.relative_to(path).as_posix() for part in _parts(path)))


def _parts(folder: Path) -> list[Path]:
    for kind, log in _LOGS.items():
        is_inside = any(next(home.glob(log), None) for home in folder.resolve().parents)
        if is_inside or next(folder.rglob(log), None):
            raise refusal(
                f"its files belong to a table in {kind} format, and may include deleted rows. Export the table as "
                "plain Parquet, or name it in `table` for Spark to read.",
                "path",
            )
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    # Writers leave markers such as _SUCCESS, and checksums, beside the data.
    parts = [name for name in names if not any(part[0] in "._" and "=" not in part for part in name.split("/"))]
    if not parts:
        raise refusal("the folder holds no Parquet files.", "path")
    return [folder / name for name in parts]


def _stored(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith("__index_level_")]


def _check_alike(names: Iterable[str], first: Iterable[str], file: Source, folder: Source) -> None:
    if odd := sorted(set(names) ^ set(first)):
        name = os.path.relpath(str(file), str(folder))
        raise refusal(f"{name} differs from the first file in the columns {listing(odd)}.", "path")


def _opened(file: Source) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(file) if isinstance(file, bytes) else file)


def _footer(file: Source, source: Source) -> tuple[pa.Schema, int]:
    try:
        with _opened(file) as opened:
            return opened.schema_arrow, opened.metadata.num_rows
    except pa.ArrowInvalid:
        if file is source:
            raise
        name = os.path.relpath(str(file), str(source))
        raise refusal(f"{name} is not Parquet. A folder must hold Parquet files only.", "path") from None


def _read(file: Source, index: int | None) -> pa.Table:
    with _opened(file) as opened:
        table = opened.read()
    table = table.select([at for at, name in enumerate(table.column_names) if _stored([name])])
    return table if index is None else table.append_column(ROW, [index * ROWS_PER_FILE + np.arange(table.num_rows)])


def _partitions(source: Source, files: Sequence[Path], stored: Sequence[str]) -> pa.Table | None:
    """Only the folders inside the one named are partitions, and a column that the files hold is not one."""
    if isinstance(source, bytes) or not files:
        return None
    found = []
    for file in files:
        pairs = (part.split("=", 1) for part in file.relative_to(source).parent.parts if "=" in part)
        values = {unquote(name): "" if value == _HIVE_NULL else unquote(value) for name, value in pairs}
        found.append({name: value for name, value in values.items() if name not in stored})
        _check_alike(found[-1], found[0], file, source)
    return pa.Table.from_pylist(found) if found[0] else None


def _scanned(files: Sequence[Path], schema: pa.Schema, names: Sequence[str]) -> Lazy:
    from reportgen.io.engines import duck

    frame = duck.scan_parquet(files).select(*names, ROW)
    # DuckDB would show each time in UTC, whatever zone it was written in.
    zones = {field.name: field.type.tz for field in schema if getattr(field.type, "tz", None) not in (None, "UTC")}
    return derive(frame, list(zones), partial(_local_times, zones)) if zones else frame


def _local_times(zones: Mapping[str, str], part: pa.Table) -> pa.Table:
    return pa.table(
        {name: pc.local_timestamp(part[name].cast(pa.timestamp("us", zone))) for name, zone in zones.items()}
    )
