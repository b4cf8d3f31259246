"""Hand a file to the reader for its format. Readers are imported when needed, to keep start-up short."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from reportgen.inputs.tables import sources
from reportgen.inputs.tables.base import TextTable, refusal
from reportgen.inputs.tables.delimited import read_delimited
from reportgen.inputs.tables.json_lines import read_json_lines
from reportgen.inputs.tables.names import distinct_names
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


def refuse_idle_options(options: TableOptions, kind: str) -> None:
    """An option that did nothing would leave its author believing that it had."""
    for option, kinds in _APPLIES_TO.items():
        if kind not in kinds and getattr(options, option) is not None:
            raise refusal(f"`{option}` does not apply to {_DESCRIPTIONS[kind]}. Remove it.", option)


def format_of(path: Path, options: TableOptions) -> str | None:
    """None for an archive, whose member decides."""
    suffix = sources.suffix_of(path.name)
    return "parquet" if path.is_dir() else None if suffix == ".zip" else options.format or _FORMATS.get(suffix, "csv")


def read_file(
    options: TableOptions, folder: Path, expected: Collection[str]
) -> tuple[TextTable | pd.DataFrame, list[str], str]:
    """The table, the columns of a typed table that are still text, and the file's SHA-256."""
    if options.path is not None and not options.member:
        path = sources.locate(options, folder)
        if format_of(path, options) == "parquet":
            from reportgen.inputs.tables.parquet import content_hash

            sha256 = sources.check_pin(content_hash(path), options)
            return *_parquet(path, options), sha256

    content, name, sha256 = sources.load_bytes(options, folder)
    suffix = sources.suffix_of(name)
    kind = options.format or _FORMATS.get(suffix, "csv")
    if kind == "parquet":
        return *_parquet(content, options), sha256
    refuse_idle_options(options, kind)
    if kind == "excel":
        from reportgen.inputs.tables.excel import read_excel

        return read_excel(content, options, expected), [], sha256
    if kind == "jsonl":
        return read_json_lines(content, options), [], sha256
    return read_delimited(content, suffix, options, expected), [], sha256


def _parquet(source: Path | bytes, options: TableOptions) -> tuple[pd.DataFrame, list[str]]:
    from reportgen.inputs.tables.parquet import read_parquet, to_frame

    refuse_idle_options(options, "parquet")
    table, partitions = read_parquet(source)
    return to_frame(
        table.rename_columns(distinct_names(table.column_names, number=options.number_duplicates))
    ), partitions
