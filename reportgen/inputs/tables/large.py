"""Tables that stay where they are: large files, which DuckDB scans, and Spark's tables and frames."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import narwhals as nw

from reportgen.inputs.engines import Lazy
from reportgen.inputs.tables import sources, transforms
from reportgen.inputs.tables.base import Step, check_width, refusal
from reportgen.inputs.tables.formats import format_of, refuse_idle_options
from reportgen.spec.tables import TableOptions

LARGE_ROWS = 1_500_000
LARGE_CELLS = 50_000_000
LARGE_TEXT_BYTES = 200_000_000


def scan(
    options: TableOptions, folder: Path, expected: Collection[str], dates: Collection[str]
) -> tuple[Lazy, str, list[Step]] | None:
    """The table, its SHA-256 and the steps taken; or None for one that is better read into memory."""
    opened = _from_spark(options) or _from_file(options, folder, expected)
    if opened is None:
        return None
    frame, sha256, steps = opened
    check_width(len(frame.collect_schema()) - 1)
    frame = _plain(frame)
    for stage in (transforms.rename, transforms.blank_markers, transforms.cast):
        frame, taken = stage(frame, options)
        steps += taken
    frame = _with_dates(frame, options, dates)
    for stage in (transforms.recode, transforms.add_bands, transforms.filter_rows):
        frame, taken = stage(frame, options)
        steps += taken
    frame, taken = transforms.respell(frame, expected)
    return frame, sha256, steps + taken


def _from_spark(options: TableOptions) -> tuple[Lazy, str, list[Step]] | None:
    value: Any = options.frame.value if options.frame else None
    if not options.table and not type(value).__module__.startswith("pyspark.sql"):
        return None
    refuse_idle_options(options, "frame")
    try:
        from pyspark.errors import PySparkException

        from reportgen.inputs.engines import spark
    except ImportError:
        raise refusal("reading it needs Spark. Run: pip install pyspark", "table") from None
    try:
        frame = spark.numbered(spark.table(options.table) if options.table else value)
        return frame, spark.content_hash(frame), []
    except PySparkException as error:
        raise refusal(f"Spark could not read it: {str(error).splitlines()[0]}", "table") from None


def _from_file(options: TableOptions, folder: Path, expected: Collection[str]) -> tuple[Lazy, str, list[Step]] | None:
    if options.path is None or options.member:
        return None
    path = sources.locate(options, folder)
    kind = format_of(path, options)
    if kind == "csv" and path.stat().st_size > LARGE_TEXT_BYTES:
        from reportgen.inputs.tables.large_text import scan_large_text

        return scan_large_text(path, options, expected)
    if kind != "parquet":
        return None
    from reportgen.inputs.tables import parquet

    files, rows, columns = parquet.survey(path)
    if rows <= LARGE_ROWS and rows * columns <= LARGE_CELLS:
        return None
    from reportgen.inputs.engines import duck

    refuse_idle_options(options, "parquet")
    frame = duck.scan_parquet(files, partitioned=path.is_dir())
    index = [name for name in frame.collect_schema() if name.startswith("__index_level_")]
    return frame.drop(*index) if index else frame, sources.check_pin(parquet.content_hash(path), options), []


def _plain(frame: Lazy) -> Lazy:
    """The types that the same table has in memory, with NaN as null."""
    changes = {}
    for name, dtype in frame.collect_schema().items():
        if dtype.is_decimal() or dtype.is_nested():
            changes[name] = nw.col(name).cast(nw.Float64 if dtype.is_decimal() else nw.String)
        elif dtype == nw.Date:
            changes[name] = nw.col(name).cast(nw.Datetime)
        elif dtype.is_float():
            changes[name] = nw.col(name).fill_nan(None)
    return frame.with_columns(**changes) if changes else frame


def _with_dates(frame: Lazy, options: TableOptions, dates: Collection[str]) -> Lazy:
    schema = frame.collect_schema()
    for name in transforms.date_columns(schema.names(), options, dates):
        if schema[name].is_temporal():
            continue
        if schema[name] != nw.String or "%" not in (options.date_format or "%"):
            raise refusal(f"in a table this large, {name!r} must hold dates, or text that spells them.", "date_format")
        text = nw.col(name)
        frame = frame.with_columns(
            text.str.to_datetime(options.date_format) if options.date_format else text.cast(nw.Datetime)
        )
        try:
            frame.select(nw.col(name).null_count()).collect()
        except Exception as error:
            # Each engine has its own class of error.
            hint = 'Set `date_format`, such as "%d/%m/%Y".'
            raise refusal(
                f"{name!r} does not read as dates ({str(error).splitlines()[0]}). {hint}", "date_format"
            ) from None
    return frame
