"""Embedded DuckDB, for large files. No path, name or value is ever written into SQL."""

import glob
import itertools
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import duckdb
import narwhals as nw
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.inputs.engines import ROW, Batches, Lazy, lazily

MEMORY_LIMIT = "900MB"
_BATCH_ROWS = 200_000
_serial = itertools.count()


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """For spills and scored copies. Only its owner can read it, and it goes when the process ends."""
    return tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"memory_limit": MEMORY_LIMIT, "temp_directory": _scratch().name, "autoinstall_known_extensions": False}
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def _new_file() -> Path:
    return Path(_scratch().name) / f"{next(_serial)}.parquet"


def scan_parquet(files: Sequence[Path], *, numbered: bool = True, partitioned: bool = False) -> Lazy:
    variable = f"files_{next(_serial)}"
    _connection().execute(f"SET VARIABLE {variable} = ?", [[glob.escape(str(file)) for file in files]])
    number = f", file_index::BIGINT * 4294967296 + file_row_number AS {ROW}" if numbered else ""
    source = f"read_parquet(getvariable('{variable}'), union_by_name = true, hive_partitioning = {partitioned})"
    return lazily(_connection().sql(f"SELECT *{number} FROM {source}"))


def scan_text(file: Path, delimiter: str, names: Sequence[str], skip: int) -> Lazy:
    """Every field as text. A line with too many or too few fields is an error."""
    columns = dict.fromkeys(names, "VARCHAR")
    relation = _connection().read_csv(
        glob.escape(str(file)),
        sep=delimiter,
        header=False,
        skiprows=skip,
        columns=columns,
        auto_detect=False,
        quotechar='"',
        escapechar='"',
    )
    return lazily(relation)


def kept(frame: Lazy) -> Lazy:
    file = _new_file()
    frame.to_native().write_parquet(str(file))
    return scan_parquet([file], numbered=ROW not in frame.collect_schema())


def from_arrow(table: pa.Table, like: Lazy) -> Lazy:
    return lazily(_connection().from_arrow(table))


def fingerprints(frame: Lazy, columns: Sequence[str]) -> Lazy:
    names = {f"c{index}": nw.col(name) for index, name in enumerate(columns)}
    hashed = duckdb.FunctionExpression("hash", *map(duckdb.ColumnExpression, names))
    return lazily(frame.select(**names).to_native().select(hashed.alias("fingerprint")))


def extend(frame: Lazy, add: Callable[[Batches], Batches], added: pa.Schema) -> Lazy:
    file, reader = _new_file(), pa.RecordBatchReader.from_stream(frame.to_native().to_arrow_reader(_BATCH_ROWS))
    with pq.ParquetWriter(file, pa.schema([*reader.schema, *added])) as writer:
        for batch in add(iter(reader)):
            writer.write_batch(batch)
    return scan_parquet([file], numbered=False)
