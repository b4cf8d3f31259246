"""A large delimited file. The ordinary reader settles its layout and types from its start; DuckDB reads the rest."""

from collections.abc import Collection
from pathlib import Path

import duckdb
import narwhals as nw
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.engines import Lazy, duck
from reportgen.inputs.tables import sources, transforms
from reportgen.inputs.tables.base import MAX_BYTES, Step, refusal
from reportgen.inputs.tables.column_types import USUAL_MARKERS, type_columns
from reportgen.inputs.tables.delimited import read_delimited
from reportgen.inputs.tables.names import distinct_names
from reportgen.inputs.tables.parquet import content_hash
from reportgen.spec.tables import TableOptions

_START_BYTES = 2_000_000


def scan_large_text(
    path: Path, options: TableOptions, expected: Collection[str]
) -> tuple[Lazy, str, list[Step]] | None:
    """None for a file that needs the ordinary reader's tidying and is small enough for it."""
    try:
        frame, steps = _scan(path, options, expected)
    except (duckdb.Error, InputError) as error:
        if path.stat().st_size <= MAX_BYTES:
            return None
        raise refusal(
            f"above {MAX_BYTES / 1e6:,g} MB, delimited text must be uncompressed UTF-8 with plain numbers "
            "and nothing but "
            f"records under its header ({str(error).splitlines()[0]}). Save it as Parquet.",
            "path",
        ) from None
    return frame, sources.check_pin(content_hash(path), options), steps


def _scan(path: Path, options: TableOptions, expected: Collection[str]) -> tuple[Lazy, list[Step]]:
    if options.skip_footer or options.comment or options.encoding or options.decimal_mark == ",":
        raise refusal("it has options for tidying")
    with path.open("rb") as file:
        start = file.read(_START_BYTES) + file.readline(_START_BYTES)
    table = read_delimited(start, sources.suffix_of(path.name), options.model_copy(update={"skip_footer": 0}), expected)
    names = distinct_names(table.cells.column_names, number=options.number_duplicates)
    known = transforms.new_names(names, options)
    types, markers = transforms.types_by_column(known, options), transforms.markers_by_column(known, options)
    typed, _ = type_columns(table.renamed(known), types, markers, options)
    text = duck.scan_text(path, table.delimiter, names, table.lines_above)
    columns = {name: _converted(name, typed[new], markers.get(new, ())) for name, new in zip(names, known, strict=True)}
    frame = duck.kept(text.select(**columns))
    # The two readers must agree on the rows that both have read, and no row may be blank, a header or a total.
    first = frame.head(len(typed)).select(*names).collect().to_pandas().set_axis(known, axis=1)
    if not _as_objects(first).equals(_as_objects(typed)):
        raise refusal("its first rows need tidying")
    leading = (
        nw.col(names[0]).cast(nw.String).str.to_lowercase().is_in([names[0].lower(), "total", "totals", "grand total"])
    )
    if len(frame.filter(nw.all_horizontal(nw.col(*names).is_null(), ignore_nulls=True) | leading).head(1).collect()):
        raise refusal("it has blank rows, totals or repeats of the header")
    return frame, list(table.steps)


def _as_objects(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def _converted(name: str, example: pd.Series, markers: Collection[str]) -> nw.Expr:
    is_number, is_truth = example.dtype.kind in "iuf", example.dtype.kind == "b"
    text = nw.col(name).str.strip_chars()
    blanks = ["", *(marker.strip().lower() for marker in markers), *(USUAL_MARKERS if is_number or is_truth else ())]
    value = nw.when(~text.str.to_lowercase().is_in(blanks)).then(text)
    if is_number:
        # Later rows may have fractions, which a cast to integers would round; only long ids need to stay whole.
        return value.cast(nw.Int64 if example.dtype.kind != "f" and example.abs().max() > 2**50 else nw.Float64)
    return value.cast(nw.Boolean) if is_truth else value
