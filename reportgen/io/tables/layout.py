"""Which rows of a sheet or text file are the header, and which are not records."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_high

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import listing
from reportgen.io.engines import ROW, Lazy, count_rows, is_large, lazily
from reportgen.io.tables.base import Step, check_case, check_width, distinct_names, name_key, refusal
from reportgen.io.tables.numeric import USUAL_MARKERS
from reportgen.spec import TableOptions

SAMPLE_ROWS = 100

Row = Sequence[str]
Store = Callable[[Iterable[pa.Table]], Lazy]
"""Holds the parts of a table, in memory or for an engine to scan."""

_FIGURE = re.compile(r"[-+$€£]?\d[\d.,' ]*(e[-+]?\d+)?[%€]?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub)?total(s|e|es)?|totaal|sum|summe|gesamt|合计|合計)\W*(\(.*\))?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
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


def find_heading(rows: Sequence[Row], options: TableOptions, expected: Collection[str]) -> Header:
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
        return Header(list(options.columns), start + has_header, steps)
    if not options.header and _may_be_a_record(first, rows[start + 1 :], [*expected, *options.rename], not start):
        raise refusal(
            f"its first row ({listing(first, 5)}) looks like a record, not a header. Name the columns with `columns`, "
            "point to the header with `skip_rows`, or set `header: true` if these are the names.",
            "columns",
        )
    return Header(first, start + 1, steps)


def _may_be_a_record(first: Row, below: Sequence[Row], expected: Collection[str], is_top: bool) -> bool:
    """Headers reach the pack, so a row is one only if something shows that it is."""
    records = [row for row in below if filled(row) != filled(first)]
    columns = [{cell.strip() for row in records for cell in row[at : at + 1]} for at in range(len(first))]
    recurring = [cell for cell, column in zip(first, columns, strict=True) if cell and cell in column]
    if set(map(name_key, expected)) & {name_key(cell) for cell in first if cell not in recurring}:
        return False
    if figures := [cell for cell in first if _FIGURE.fullmatch(cell)]:
        return not (is_top and len(figures) > 2 and figures == [str(position) for position in range(len(figures))])
    heads_figures = any(
        cell.lower() not in ("", *USUAL_MARKERS)
        and cell not in recurring
        and 2 * len(list(filter(_FIGURE.fullmatch, column))) > len(column)
        for cell, column in zip(first, columns, strict=True)
    )
    return bool(records) and not heads_figures and bool(expected or 2 * len(recurring) >= len(first))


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


def in_memory(parts: Iterable[pa.Table]) -> Lazy:
    return lazily(pa.concat_tables(parts))


@dataclass
class _Sieve:
    """Passes on the rows that may be records, and remembers what is needed to judge the last of them."""

    names: Sequence[str]
    footer: int
    blank: int = 0
    repeats: int = 0
    rows: int = 0
    """Those that passed, and those of the footer."""
    gap: int | None = None
    """How many rows stand above the last blank one that has a row below it."""
    last: Row = ()
    used: set[int] = field(default_factory=set)
    """A column with neither name nor content is a margin, or the trace of a trailing delimiter."""

    def __call__(self, blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
        held, latest_gap = list[pa.Table](), None
        for cells in blocks:
            self.used.update([at for at, column in enumerate(cells.columns) if self._is_used(column, at)])
            rule = "-+|={3,}" if cells.num_columns > 2 else "-{3,}|={3,}"
            blank = _rows_where(cells, [rf"^[\s\pZ]*({rule})?[\s\pZ]*$"] * cells.num_columns)
            gaps = [self.rows + at - count for count, at in enumerate(_positions(blank))]
            cells = self._without_header(cells.filter(pc.invert(blank)) if gaps else cells)
            self.blank, self.rows = self.blank + len(gaps), self.rows + cells.num_rows
            gaps = gaps if latest_gap is None else [latest_gap, *gaps]
            self.gap, latest_gap = max((at for at in gaps if at < self.rows), default=self.gap), max(gaps, default=None)
            self.last = [column[-1].as_py() for column in cells.columns] if cells.num_rows else self.last
            cells = pa.concat_tables([*held, cells])
            records = max(cells.num_rows - self.footer, 0)
            held = [cells.slice(records)]
            yield cells.slice(0, records)
        if self.rows <= self.footer:
            raise refusal("it has no records.")

    def _is_used(self, cells: pa.ChunkedArray, at: int) -> bool:
        if at in self.used or any(self.names[at : at + 1]):
            return True
        return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).as_py())

    def _without_header(self, cells: pa.Table) -> pa.Table:
        if len(self.names) < 2:
            return cells
        repeated = _rows_where(cells, [rf"^\x{{feff}}?\s*\Q{name}\E\s*$" for name in map(_quotable, self.names)])
        self.repeats += (count := len(_positions(repeated)))
        return cells.filter(pc.invert(repeated)) if count else cells


def tidy(
    blocks: Iterable[pa.Table], names: Sequence[str], options: TableOptions, store: Store = in_memory
) -> tuple[Lazy, list[int], list[Step]]:
    """The records under their columns' names, the columns' positions, and a step for each kind of row removed.

    The columns of `blocks` are named by position.
    """
    sieve = _Sieve(names, options.skip_footer or 0)
    cells, last = store(sieve(blocks)), sieve.last
    steps = [Step("Removed blank rows", sieve.blank)] if sieve.blank else []
    if options.skip_footer:
        steps.append(Step("Skipped the last rows, as the spec asks", options.skip_footer))
    elif options.skip_footer is None and sieve.rows > 1:
        is_label = next(nw.col(str(at)) == cell for at, cell in enumerate(last) if cell.strip())
        # `Total` may be an ordinary category, as in a column of insurance losses.
        if is_totals(last) and count_rows(cells.filter(is_label)) == 1:
            cells = cells.filter(~is_label)
            steps.append(Step("Removed a row of totals at the end", 1))
        elif _is_note(last) and (len(last) > 2 or (sieve.gap is not None and sieve.rows - sieve.gap <= 3)):
            raise refusal(
                f"its last row ({listing(last[:1])}) looks like a note. Set `skip_footer` to the number of such rows, "
                "or to 0 if it is a record.",
                "skip_footer",
            )
    if sieve.repeats:
        steps.append(Step("Removed repeats of the header", sieve.repeats))
    kept = sorted(sieve.used)
    if options.columns and kept[-1] >= len(names):
        raise refusal(f"`columns` has {len(names)} names, but column {kept[-1] + 1} has values.", "columns")
    given = ["".join(names[at : at + 1]) or f"Unnamed: {at}" for at in kept]
    header = distinct_names(given, number=options.number_duplicates)
    named = [nw.col(str(at)).alias(name) for at, name in zip(kept, header, strict=True)]
    if is_large(cells):
        check_case(header)
        named.append(nw.col(ROW))
    return cells.select(named), kept, steps


def _positions(flags: pa.ChunkedArray) -> list[int]:
    return list(pc.indices_nonzero(flags.combine_chunks()).to_pylist())


def _is_note(row: Row) -> bool:
    return len(row) > 1 and extent(row) == 1 and len(row[0].split()) > 1


def _quotable(name: str) -> str:
    return name.replace(r"\E", r"\E\\E\Q")


def _rows_where(cells: pa.Table, patterns: Sequence[str]) -> pa.ChunkedArray:
    """Rows in which each cell matches its column's pattern. The first column nearly always settles it."""
    matches = None
    for column, pattern in zip(cells.columns, patterns, strict=False):
        here = pc.match_substring_regex(column, pattern)
        matches = here if matches is None else pc.and_(matches, here)
        if not pc.any(matches).as_py():
            break
    return matches
