"""CSV, TSV and other delimited text, split into cells."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from statistics import mode
from typing import BinaryIO, TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from reportgen.io.tables import layout, sources
from reportgen.io.tables.base import MAX_BYTES, RawTable, Step, check_size, check_width, refusal
from reportgen.spec import TableOptions

_DELIMITERS = ",;\t|"
_SNIFFED_CHARACTERS = 8_000
_START_SIZE = 16_000_000


def read_delimited(
    content: BinaryIO, suffix: str, options: TableOptions, expected: Collection[str], store: layout.Store
) -> RawTable:
    """A block of lines at a time, whatever the file's size. `store` holds the cells."""
    with sources.decoded(content, options.encoding) as (stream, steps):
        return _read(stream, steps, suffix, options, expected, store)


def _block(stream: TextIO, size: int) -> str:
    """At least `size` characters, and up to the end of a line."""
    text = stream.read(size) + stream.readline(MAX_BYTES + 1)
    check_size(len(text), "path")
    if "\0" in text:
        raise refusal("it has a NUL byte, so this is not plain text. Set `format` or `encoding`.", "format")
    return sources.with_line_feeds(text)


def _read(
    stream: TextIO,
    steps: list[Step],
    suffix: str,
    options: TableOptions,
    expected: Collection[str],
    store: layout.Store,
) -> RawTable:
    text = _block(stream, _START_SIZE).removeprefix("\ufeff")
    delimiter, line = options.delimiter, 0
    if options.skip_rows:
        text, line = _after(text, options.skip_rows), options.skip_rows
        steps.append(Step("Skipped the first lines, as the spec asks", line))
    if stated := re.match(r"sep=([!-~\t])\W*?\n", text):
        text, line, delimiter = text[stated.end() :], line + 1, delimiter or stated[1]
        steps.append(Step("Skipped the line that names the delimiter", 1))
    delimiter = delimiter or _sniff(text, suffix, options.comment)
    check_width(text[: max(text.find("\n"), 0)].strip().count(delimiter) + 1)

    head = _Records(delimiter, options.comment, line)
    sample = [(row, head.line, head.comments) for row in islice(head.of(text), layout.SAMPLE_ROWS)]
    heading = layout.find_heading([row for row, _, _ in sample], options, expected)
    _, last_line, comments = sample[heading.rows - 1] if heading.rows else ([], line, 0)
    below = [row for row, _, _ in sample[heading.rows :] if layout.filled(row)]
    width = _width(below, heading.names, options)

    body = _Records(delimiter, options.comment, last_line)
    blocks = _split(_after(text, last_line - line), stream, body, width, options)
    cells, _, removals = layout.tidy(blocks, heading.names, options, store)
    if comments + body.comments:
        steps.append(Step(f"Skipped lines that start with {options.comment!r}", comments + body.comments))
    return RawTable(cells, (*steps, *heading.steps, *removals), is_text=True, point_is_usual=delimiter in ", ")


def _lines(text: str) -> Iterator[str]:
    """Lazily, and only at line feeds: `splitlines` also breaks at characters that a cell may hold."""
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _after(text: str, lines: int) -> str:
    return text[sum(map(len, islice(_lines(text), min(lines, len(text))))) :]


def _sniff(text: str, suffix: str, comment: str | None) -> str:
    lines = islice((line for line in _lines(text) if not (comment and line.startswith(comment))), layout.SAMPLE_ROWS)
    sample = "".join(lines)
    candidates = [character for character in _DELIMITERS if character in sample]
    if suffix not in (".csv", ".tsv") and not candidates and " " in sample:
        return " "
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    from clevercsv import Sniffer  # Slow to import, and most files offer no choice.

    whole_lines = sample[: sample.find("\n", _SNIFFED_CHARACTERS) + 1 or None][: 10 * _SNIFFED_CHARACTERS]
    dialect = Sniffer().sniff(whole_lines, delimiters=candidates)
    if dialect is None:
        raise refusal(f"its fields could be split at any of {candidates}. Set `delimiter`.", "delimiter")
    return str(dialect.delimiter or ",")


def _pads_quotes(text: str, delimiter: str) -> bool:
    """Whether spaces stand between a delimiter and an opening quote. Any other spaces belong to their cell."""
    mark = re.escape(delimiter)
    return '"' in text and bool(re.search(rf'{mark} +"[^"\n{mark}]', text))


class _Records:
    """Splits text into records, and counts the lines and the comment lines passed."""

    def __init__(self, delimiter: str, comment: str | None, line: int) -> None:
        self.delimiter, self.comment = delimiter, comment
        self.line, self.comments = line, 0
        self._current: list[str] = []

    def _uncommented(self, text: str, more: Callable[[], str]) -> Iterator[str]:
        while text:
            for line in _lines(text):
                self.line += 1
                if self.comment and not self._current and line.startswith(self.comment):
                    self.comments += 1
                else:
                    self._current.append(line)
                    yield line.strip(" \n") + "\n" if self.delimiter == " " else line
            text = more() if self._current else ""

    def of(self, text: str, more: Callable[[], str] = str) -> Iterator[list[str]]:
        """`more` gives the next line, where the text ends inside a record."""
        skips_spaces = self.delimiter == " " or _pads_quotes(text, self.delimiter)

        def rows(lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
            return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=skips_spaces, strict=strict)

        try:
            for row in rows(self._uncommented(text, more), strict=False):
                if len(self._current) > 1:
                    # A stray quote swallows the records after it, so one that spans lines must be well formed.
                    list(rows(self._current, strict=True))
                self._current.clear()
                yield row
        except csv.Error as error:
            first = self.line - len(self._current) + 1
            raise refusal(f"the record on line {first:,} cannot be read ({error}). Is a quote left open?") from None


def _width(rows: list[list[str]], names: list[str], options: TableOptions) -> int:
    """Fields per record: one per name, and any empty ones that a delimiter at the end of each line adds."""
    usual = mode(map(len, rows)) if rows else len(names)
    used = mode(map(layout.extent, rows)) if rows else 0
    if options.columns and (usual < len(names) or used > len(names)):
        raise refusal(
            f"`columns` has {len(names)} names, but its rows have {usual} fields. Check it and `delimiter`.", "columns"
        )
    width = usual if usual > len(names) >= used else len(names)
    check_width(width)
    return width


def _split_regular(text: str, delimiter: str, width: int, comment: str | None) -> pa.Table | None:
    """The fast way, for text with one full record on each line. None for any other."""
    is_open = text.count('"', text.rfind("\n", 0, -1) + 1) % 2
    if delimiter == " " or (comment and comment in text) or is_open or _pads_quotes(text, delimiter):
        return None
    names = [str(position) for position in range(width)]
    try:
        cells = arrow_csv.read_csv(
            io.BytesIO(text.encode()),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return cells if cells.num_rows == text.count("\n") + (not text.endswith("\n")) else None


def _split(start: str, stream: TextIO, records: _Records, width: int, options: TableOptions) -> Iterator[pa.Table]:
    ragged: tuple[int, int] | None = None
    rows_after_ragged = 0
    while text := start or _block(stream, sources.BLOCK_SIZE):
        start, rows = "", list[list[str]]()
        if not ragged and (cells := _split_regular(text, records.delimiter, width, options.comment)) is not None:
            records.line += cells.num_rows
            yield cells
            continue
        for row in records.of(text, lambda: _block(stream, 0)):
            if not any(map(str.strip, row)):
                row = [""] * width
            elif ragged or len(row) != width:
                # Only a footer may be of another width, so the verdict waits for the rows that follow.
                ragged = ragged or (records.line, len(row))
                rows_after_ragged += 1
                totals = options.skip_footer is None and layout.is_totals(row) and len(row) < width
                if rows_after_ragged > (options.skip_footer or totals):
                    raise refusal(
                        f"line {ragged[0]:,} has {ragged[1]} fields where {width} are expected. Correct it, or if it "
                        "is not a record, set `comment`, `skip_rows` or `skip_footer`. If most lines are so, set "
                        "`delimiter`."
                    )
                row = [*layout.filled(row), *[""] * width][:width]
            rows.append(row)
            if len(rows) == 50_000:
                yield _as_table(rows, width)
                rows = []
        yield _as_table(rows, width)


def _as_table(rows: list[list[str]], width: int) -> pa.Table:
    return pa.table({str(at): pa.array([row[at] for row in rows], pa.string()) for at in range(width)})
