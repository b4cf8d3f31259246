"""A Parquet file, or a folder of them with or without Hive partitions."""

import hashlib
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reportgen.errors import listing
from reportgen.inputs.tables.base import check_width, refusal
from reportgen.inputs.tables.cells import cell_text
from reportgen.inputs.tables.numeric import LARGEST_EXACT_FLOAT

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(source: Path | bytes) -> tuple[pa.Table, list[str]]:
    """The table, and the names of its partition columns, which are still text."""
    try:
        if isinstance(source, bytes) or source.is_file():
            return _read_file(source), []
        return _read_folder(source)
    except (pa.ArrowException, OSError) as error:
        raise refusal(f"it cannot be read as Parquet ({error}).", "format") from None


def survey(path: Path) -> tuple[list[Path], int, int]:
    """The files, with their rows and columns, from their footers. Any fault is left for `read_parquet` to word."""
    files = _parts(path) if path.is_dir() else [path]
    try:
        footers = [pq.read_metadata(file) for file in files]
    except (pa.ArrowException, OSError):
        return files, 0, 0
    if any(set(footer.schema.names) != set(footers[0].schema.names) for footer in footers):
        return files, 0, 0
    return files, sum(footer.num_rows for footer in footers), footers[0].num_columns


def content_hash(path: Path) -> str:
    """For a folder, the hash of its `sha256sum` listing, so that a changed partition name changes it too."""
    if path.is_dir():
        lines = (f"{content_hash(part)}  {part.relative_to(path).as_posix()}\n" for part in _parts(path))
        return hashlib.sha256("".join(lines).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parts(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists():
        raise refusal("it is a Delta table, whose files include deleted rows. Export it as plain Parquet.", "path")
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    # Writers leave markers such as _SUCCESS, and checksums, beside the data.
    parts = [name for name in names if not any(part[0] in "._" and "=" not in part for part in name.split("/"))]
    if not parts:
        raise refusal("the folder holds no Parquet files.", "path")
    return [folder / name for name in parts]


def _read_file(source: Path | bytes) -> pa.Table:
    with pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source) as file:
        check_width(len(file.schema_arrow))
        table = file.read()
    return table.select([at for at, name in enumerate(table.column_names) if not name.startswith("__index_level_")])


def _read_folder(folder: Path) -> tuple[pa.Table, list[str]]:
    tables: list[pa.Table] = []
    partitions: dict[str, None] = {}
    for path in _parts(folder):
        relative = path.relative_to(folder)
        try:
            table = _read_file(path)
        except pa.ArrowInvalid:
            raise refusal(f"{relative} is not Parquet. A folder must hold Parquet files only.", "path") from None
        for name, equals, value in (part.partition("=") for part in relative.parent.parts):
            if equals and unquote(name) not in table.column_names:
                text = "" if value == _HIVE_NULL else unquote(value)
                table = table.append_column(unquote(name), pa.repeat(text, table.num_rows))
                partitions[unquote(name)] = None
        if tables and (odd := set(tables[0].column_names) ^ set(table.column_names)):
            raise refusal(f"{relative} differs from the first file in the columns {listing(sorted(odd))}.", "path")
        tables.append(table)
    return pa.concat_tables(tables, promote_options="permissive"), list(partitions)


def to_frame(table: pa.Table) -> pd.DataFrame:
    """With the dtypes that models accept: no nullable, decimal or nested ones."""
    plain = pa.table([_plain(column) for column in table.columns], names=table.column_names)
    return plain.to_pandas(date_as_object=False)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_decimal(kind):
        # By way of text, because Arrow's direct cast can miss the nearest float.
        text = column.cast(pa.string())
        if kind.scale:
            return text.cast(pa.float64())
        try:
            column = text.cast(pa.int64())
        except pa.ArrowInvalid:
            return text
    if pa.types.is_integer(column.type) and column.null_count:
        bounds = pc.min_max(column).as_py().values()
        return column.cast(pa.string()) if any(abs(bound or 0) > LARGEST_EXACT_FLOAT for bound in bounds) else column
    if pa.types.is_nested(kind):
        return pa.chunked_array([[cell_text(cell) or None for cell in column.to_pylist()]], pa.string())
    return column.cast(pa.float64()) if pa.types.is_null(kind) else column
