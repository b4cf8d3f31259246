"""Hand a file to the reader for its format. Readers are imported when needed, to keep start-up short."""

from collections.abc import Collection
from pathlib import Path

from reportgen.io.tables import layout, sources
from reportgen.io.tables.base import Limits, RawTable, check_size, refusal
from reportgen.io.tables.delimited import read_delimited
from reportgen.io.tables.frames import plain, read_frame, read_spark
from reportgen.io.tables.json_lines import read_json_lines
from reportgen.spec.tables import TableOptions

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
        options = (
            options.model_copy(update={"encoding": options.encoding or encoding})
            if kind in ("csv", "jsonl")
            else options
        )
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
