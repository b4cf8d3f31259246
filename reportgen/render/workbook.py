"""The pack's tables, findings and measures as an Excel workbook."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import xlsxwriter

from reportgen.render import cells
from reportgen.render.exports import MEASURE_COLUMNS, measure_rows
from reportgen.render.outline import CAVEAT, Outline, masthead
from reportgen.render.theme import MARKS, Look
from reportgen.results import Figure, Results, Table

_FORMATS = {
    "share": "0.0%",
    "points": "+0.0%;-0.0%;0.0%",
    "ratio": "0.00#",
    "number": "0.000",
    "amount": "#,##0.0##",
    "count": "#,##0",
    "p": "0.0000",
}
# No leading zeros and at most 15 digits, so that a code is not taken for a number.
_TYPED_NUMBER = re.compile(r"[−+]?(?:0|[1-9]\d{0,2}(?:,\d{3}){0,3})(\.\d{1,6})?(%?)")
_MOST_ROWS = 1_048_576


class Number(NamedTuple):
    value: float
    format: str


Value = str | float | Number | None


def workbook(results: Results) -> bytes:
    out, look, outline = io.BytesIO(), Look.of(results), Outline(results, "pack")
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        created = datetime.fromisoformat(results.created).astimezone(UTC).replace(tzinfo=None)
        book.set_properties({"title": look.running_head, "author": "reportgen", "created": created})
        writer = _Writer(book, look)
        facts: list[list[Value]] = [[name, text or "Missing"] for name, text in masthead(results).items()]
        facts += [["Verdict", f"{MARKS[results.verdict].word}. {results.summary.sentence}"], ["Record", look.footer]]
        index = writer.sheet("Contents", results.title, CAVEAT, [["About this pack", ""], *facts])
        tables = [
            (outline.numbers[section.id], block.title or section.title, block)
            for chapter in outline.chapters
            for section in chapter.sections
            for block in section.blocks
            if isinstance(block, Table) and not block.is_form
        ]
        sheets = [("Findings", "Every finding", "", _findings(results))]
        sheets += [("Measures", "Every measure", "", [MEASURE_COLUMNS, *measure_rows(results)][: _MOST_ROWS - 3])]
        for number, (section, title, table) in enumerate(tables, 1):
            name = f"{number} {' '.join(re.findall(r'[A-Za-z0-9]+', title))}"[:31].strip()
            sheets.append(
                (name, f"Section {section}: {title}", cells.table_note(table, results), _rows(table, results))
            )
        for row, (name, title, note, rows) in enumerate(sheets, len(facts) + 5):
            writer.sheet(name, title, note, rows).autofilter(3, 0, 2 + len(rows), len(rows[0]) - 1)
            index.write_url(row, 0, f"internal:'{name}'!A1", string=name)
            index.write_string(row, 1, title)
        index.set_column(0, 0, 34)
    return out.getvalue()


class _Writer:
    def __init__(self, book: Any, look: Look) -> None:
        self.book, self.look = book, look
        self.formats: dict[object, Any] = {}

    def format(self, **style: Any) -> Any:
        if (key := tuple(style.items())) not in self.formats:
            self.formats[key] = self.book.add_format({"valign": "top", **style})
        return self.formats[key]

    def sheet(self, name: str, title: str, note: str, rows: Sequence[Sequence[Value]]) -> Any:
        """Text is only ever written as a string, so nothing typed becomes a formula or a link."""
        sheet = self.book.add_worksheet(name)
        sheet.write_string(0, 0, title, self.format(bold=True, font_size=13, font_color=self.look.heading))
        sheet.write_string(1, 0, " · ".join(filter(None, (self.look.confidentiality, note))), self.format(italic=True))
        head, text = self.format(bold=True, bottom=1, text_wrap=True), self.format(text_wrap=True, quote_prefix=True)
        for number, row in enumerate(rows, 3):
            for column, value in enumerate(row):
                if isinstance(value, str):
                    sheet.write_string(number, column, value, head if number == 3 else text)
                elif isinstance(value, Number):
                    sheet.write_number(number, column, value.value, self.format(num_format=value.format))
                elif value is not None:
                    sheet.write_number(number, column, value, self.format())
        for column, values in enumerate(zip(*rows, strict=True)):
            longest = max((len(value) for value in values[1:] if isinstance(value, str)), default=0)
            sheet.set_column(column, column, min(max(longest + 2, 14), 80))
        sheet.freeze_panes(4, 0)
        return sheet


def _findings(results: Results) -> Sequence[Sequence[Value]]:
    rows: list[Sequence[Value]] = [
        ("Id", "Status", "Holds the release", "Value", "Low", "High", "People", "Least", "Most", "Message")
    ]
    for finding in results.findings:
        measure = results.measure_by_id.get(finding.id)
        figures = (measure.value, measure.low, measure.high, measure.n) if measure else (None,) * 4
        holds = "accepted" if finding.is_excused else "yes" if finding.holds_release else "no"
        rows.append(
            (finding.id, MARKS[finding.status].word, holds, *figures, finding.min, finding.max, finding.message)
        )
    return rows


def _rows(table: Table, results: Results) -> Sequence[Sequence[Value]]:
    """A column of figures becomes its values, then the ends of their intervals, their n and their statuses."""
    columns: list[Sequence[Value]] = []
    for index, column in enumerate(cells.columns(table)):
        parts = [list(_parts(row[index], results, column.is_numeric)) for row in table.rows]
        for place, suffix in enumerate(("", ": low", ": high", ": n", ": status")):
            values = [own[place] if place < len(own) else None for own in parts]
            if not suffix or any(value is not None for value in values):
                columns.append([column.name + suffix, *values])
    return list(zip(*columns, strict=True))


def _parts(content: str | Figure, results: Results, is_numeric: bool) -> Iterator[Value]:
    if isinstance(content, str):
        yield _typed(content) if is_numeric else content
        return
    measure, cell = results.measure_by_id[content.measure], cells.cell(content, results)
    metric = results.metric_of(measure)
    shape = _FORMATS[metric.unit] if metric else "General"
    yield cell.text if measure.value is None else Number(measure.value, shape)
    yield from (None if end is None else Number(end, shape) for end in (measure.low, measure.high))
    yield measure.n if measure.low is not None else None
    yield MARKS[cell.status].word if cell.status else None


def _typed(text: str) -> Value:
    """A count or share that a check wrote out, as a number again."""
    if not (match := _TYPED_NUMBER.fullmatch(text)):
        return text
    value = float(text.replace("−", "-").replace(",", "").removesuffix("%"))
    return Number(value / 100 if match[2] else value, "#,##0" + re.sub(r"\d", "0", match[1] or "") + match[2])
