"""Which rows of a sheet or text file are the header, and which are not records."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import listing
from reportgen.inputs.tables.base import Step, check_width, refusal
from reportgen.inputs.tables.names import name_key
from reportgen.spec.tables import TableOptions

SAMPLE_ROWS = 100

Row = Sequence[str]

_FIGURE = re.compile(r"[-+$€£]?\d[\d.,' ]*(e[-+]?\d+)?[%€]?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub)?total(s|e|es)?|totaal|sum|summe|gesamt|合计|合計)\W*(\(.*\))?", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    names: list[str]
    rows: int
    """How many rows the titles and the header take up."""
    steps: list[Step]


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((count for count in range(len(row), 0, -1) if row[count - 1].strip()), 0)


def is_totals(row: Row) -> bool:
    cells = filled(row)
    figures = all(_FIGURE.fullmatch(cell) or cell == "-" for cell in cells[1:])
    return bool(cells and _TOTAL.fullmatch(cells[0]) and figures)


def find_heading(rows: Sequence[Row], options: TableOptions, expected: Collection[str]) -> Heading:
    """Name the columns from the first rows, from which `skip_rows` has been taken already."""
    if not any(filled(row) for row in rows):
        raise refusal("it has no rows" + (" after `skip_rows`." if options.skip_rows else "."))
    start = _first_table_row(rows, options)
    first = [cell.strip() for cell in rows[start][: extent(rows[start])]]
    check_width(len(options.columns or first))
    steps = [Step("Skipped title and blank rows above the table", start)] if start else []
    if options.columns:
        repeats_names = [name_key(cell) for cell in first] == [name_key(name) for name in options.columns]
        has_header = repeats_names if options.header is None else options.header
        steps.append(Step("Named the columns as the spec lists them"))
        return Heading(list(options.columns), start + has_header, steps)
    figures = [cell for cell in first if _FIGURE.fullmatch(cell)]
    numbered = len(figures) > 2 and figures == [str(position) for position in range(len(figures))] and not start
    known = {name_key(name) for name in [*expected, *options.rename]}.intersection(map(name_key, first))
    if figures and not (options.header or known or numbered):
        raise refusal(
            f"its first row ({listing(first, 5)}) looks like a record, not a header. Name the columns with `columns`, "
            "point to the header with `skip_rows`, or set `header: true` if these are the names.",
            "columns",
        )
    return Heading(first, start + 1, steps)


def _first_table_row(rows: Sequence[Row], options: TableOptions) -> int:
    """A title is a row above the header that fills only a small part of the table's width."""
    used = [position for position, row in enumerate(rows) if filled(row)]
    if options.skip_rows is not None:
        return used[0]
    if options.columns and not options.header:
        # Without a header, a sparse first row may be a record; only a line with no delimiter cannot be.
        return next((at for at in used if len(rows[at]) > 1 or len(options.columns) == 1), used[0])
    margin = min(next(at for at, cell in enumerate(rows[position]) if cell.strip()) for position in used)
    width = median_high([extent(rows[position]) for position in used[-SAMPLE_ROWS // 2 :]]) - margin
    for position in used:
        row, count = rows[position], len(filled(rows[position]))
        spans = extent(row) - margin >= width and count >= width / 2
        # A header one name short, as R writes it, must not pass for a title and cost a record.
        one_short = 1 < count == len(row) == width - 1 and position + 1 in used
        if (spans or one_short or count > max(2, width / 2)) and not (row[0].startswith("#") and len(row) < width):
            return position
    return used[0]


def tidy(cells: pa.Table, names: Sequence[str], options: TableOptions) -> tuple[pa.Table, list[Step]]:
    """Name the columns, and remove the rows that are not records, with a step for each kind."""
    kept, steps = _column_names(cells, names, options), []
    rule = "-+|={3,}" if cells.num_columns > 2 else "-{3,}|={3,}"
    blank = _rows_where(cells, [rf"^[\s\pZ]*({rule})?[\s\pZ]*$"] * cells.num_columns)
    gaps = pc.indices_nonzero(blank.combine_chunks()).to_pylist()
    if gaps:
        cells = cells.filter(pc.invert(blank))
        steps.append(Step("Removed blank rows", len(gaps)))
    if options.skip_footer:
        removed = min(options.skip_footer, cells.num_rows)
        cells = cells.slice(0, cells.num_rows - removed)
        steps.append(Step("Skipped the last rows, as the spec asks", removed))
    elif options.skip_footer is None and cells.num_rows > 1:
        last = [column[-1].as_py() for column in cells.columns]
        if is_totals(last) and _label_occurs_once(cells, last):
            cells = cells.slice(0, cells.num_rows - 1)
            steps.append(Step("Removed a row of totals at the end", 1))
        elif _is_note(last) and (len(last) > 2 or _set_apart(gaps, len(blank))):
            raise refusal(
                f"its last row ({listing(last[:1])}) looks like a note. Set `skip_footer` to the number of such rows, "
                "or to 0 if it is a record.",
                "skip_footer",
            )
    if len(names) > 1:
        repeated = _rows_where(cells, [rf"^\x{{feff}}?\s*\Q{name}\E\s*$" for name in map(_quotable, names)])
        if count := pc.sum(repeated).as_py():
            cells = cells.filter(pc.invert(repeated))
            steps.append(Step("Removed repeats of the header", count))
    return cells.select(list(kept)).rename_columns(list(kept.values())), steps


def _is_note(row: Row) -> bool:
    return len(row) > 1 and extent(row) == 1 and len(row[0].split()) > 1


def _quotable(name: str) -> str:
    return name.replace(r"\E", r"\E\\E\Q")


def _set_apart(gaps: list[int], rows: int) -> bool:
    """Whether a blank row stands just above the last few records."""
    blank = set(gaps)
    last = next(position for position in range(rows - 1, -1, -1) if position not in blank)
    return any(position in blank for position in range(last - 3, last))


def _label_occurs_once(cells: pa.Table, last: Row) -> bool:
    """`Total` may be an ordinary category, as in a column of insurance losses."""
    position = next(position for position, cell in enumerate(last) if cell.strip())
    return bool(pc.sum(pc.equal(cells.column(position), last[position])).as_py() == 1)


def _rows_where(cells: pa.Table, patterns: Sequence[str]) -> pa.ChunkedArray:
    """Rows in which each cell matches its column's pattern. The first column nearly always settles it."""
    matches = None
    for column, pattern in zip(cells.columns, patterns, strict=False):
        here = pc.match_substring_regex(column, pattern)
        matches = here if matches is None else pc.and_(matches, here)
        if not pc.any(matches).as_py():
            break
    return matches


def is_column(cells: pa.Array, names: Sequence[str], position: int) -> bool:
    """One with neither name nor content is a margin, or the trace of a trailing delimiter."""
    return any(names[position : position + 1]) or bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).as_py())


def _column_names(cells: pa.Table, names: Sequence[str], options: TableOptions) -> dict[int, str]:
    kept = [position for position, column in enumerate(cells.columns) if is_column(column, names, position)]
    if options.columns and kept and kept[-1] >= len(names):
        raise refusal(f"`columns` has {len(names)} names, but column {kept[-1] + 1} has values.", "columns")
    return {position: "".join(names[position : position + 1]) or f"Unnamed: {position}" for position in kept}
