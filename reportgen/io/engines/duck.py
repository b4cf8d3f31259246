"""Embedded DuckDB, for large files. No path, name or value is ever written into SQL."""

import glob
import itertools
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import duckdb
import narwhals as nw
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.io.engines import ROW, ROWS_PER_FILE, Change, Lazy, lazily
from reportgen.io.scratch import temporary_folder

MEMORY_LIMIT = "900MB"
_BATCH_ROWS, _BATCH_CELLS = 200_000, 5_000_000
_serial = itertools.count()


@cache
def _scratch() -> Path:
    """For spills and scored copies."""
    return temporary_folder()


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"memory_limit": MEMORY_LIMIT, "temp_directory": str(_scratch()), "autoinstall_known_extensions": False}
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def _new_file() -> Path:
    return _scratch() / f"{next(_serial)}.parquet"


def scan_parquet(files: Sequence[Path], *, numbered: bool = True) -> Lazy:
    variable = f"files_{next(_serial)}"
    _connection().execute(f"SET VARIABLE {variable} = ?", [[glob.escape(str(file)) for file in files]])
    number = f", file_index::BIGINT * {ROWS_PER_FILE} + file_row_number AS {ROW}" if numbered else ""
    source = f"read_parquet(getvariable('{variable}'), union_by_name = true, hive_partitioning = false)"
    return lazily(_connection().sql(f"SELECT *{number} FROM {source}"))


def stored(parts: Iterable[pa.Table]) -> Lazy:
    """One or more parts of a table, in their order."""
    file, rest = _new_file(), iter(parts)
    first = next(rest)
    with pq.ParquetWriter(file, first.schema, write_statistics=False) as writer:
        for part in itertools.chain([first], rest):
            if part.num_rows:
                writer.write_table(part, _BATCH_ROWS)
    return scan_parquet([file], numbered=ROW not in first.column_names)


def kept(frame: Lazy) -> Lazy:
    file = _new_file()
    frame.to_native().write_parquet(str(file))
    return scan_parquet([file], numbered=False)


def from_arrow(table: pa.Table, like: Lazy) -> Lazy:
    return lazily(_connection().from_arrow(table))


def fingerprints(frame: Lazy, columns: Sequence[str], beside: Sequence[str]) -> Lazy:
    names = {f"c{index}": nw.col(name) for index, name in enumerate(columns)}
    hashed = duckdb.FunctionExpression("hash", *map(duckdb.ColumnExpression, names))
    kept = map(duckdb.ColumnExpression, beside)
    return lazily(frame.select(*beside, **names).to_native().select(*kept, hashed.alias("fingerprint")))


def mapped(frame: Lazy, change: Change, schema: pa.Schema) -> Lazy:
    batches = frame.to_native().to_arrow_reader(min(_BATCH_ROWS, _BATCH_CELLS // len(frame.collect_schema())))
    changed = (change(pa.table(batch)).cast(schema) for batch in batches if batch.num_rows)
    return stored(itertools.chain([schema.empty_table()], changed))
