"""What a table's cells and a chart's description say, in any kind of document."""

import re
from dataclasses import dataclass

from markupsafe import Markup

from reportgen.render.text import from_markdown, with_keys
from reportgen.render.theme import MARKS
from reportgen.results import Chart, Figure, Results, Statement, Statements, Table
from reportgen.text.words import figure, in_sentence, interval, series


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    status: str | None = None
    is_absent: bool = False

    @property
    def shown(self) -> str:
        """The text after its status, if it has one."""
        return f"{MARKS[self.status]}: {self.text}" if self.status else self.text


def cell(content: str | Figure, results: Results) -> Cell:
    if isinstance(content, str):
        return Cell(content)
    measure, finding = results.measure_by_id[content.measure], results.finding_by_id.get(content.measure)
    metric, status = results.metric_of(measure), finding.status if finding else None
    if measure.value is None or metric is None:
        shown = None if status == "not_assessed" else status
        return Cell("withheld" if measure.withheld else "undefined", status=shown, is_absent=True)
    ends = (finding.min, finding.max) if finding else ()
    spread = ""
    if content.interval and measure.low is not None:
        spread = interval(measure.low, measure.high, metric.unit, against=ends)
    return Cell(figure(measure.value, metric.unit, against=ends), spread, status)


@dataclass(frozen=True)
class Column:
    name: str
    share: float
    """Of the table's width, in per cent."""
    is_numeric: bool
    is_split: bool
    """Whether it is wide enough to set intervals beside their figures instead of beneath."""
    follows_numbers: bool
    """Text that is set left would run into figures that are set right."""


def columns(table: Table) -> list[Column]:
    widths = table.widths or (1.7, *[1.0] * (len(table.columns) - 1))
    found: list[Column] = []
    for index, (name, width) in enumerate(zip(table.columns, widths, strict=True)):
        contents = [row[index] for row in table.rows]
        figures = [content for content in contents if isinstance(content, Figure)]
        texts = [content for content in contents if isinstance(content, str)]
        has_number = bool(figures) or any(re.fullmatch(r"[−+]?[\d,.]+%?", text) for text in texts)
        is_numeric = index > 0 and has_number and all(len(text) < 16 for text in texts)
        share = round(100 * width / sum(widths), 2)
        is_split = is_numeric and share >= 26 and any(each.interval for each in figures)
        follows_numbers = not is_numeric and index > 0 and found[-1].is_numeric and not found[-1].is_split
        found.append(Column(name, share, is_numeric, is_split, follows_numbers))
    return found


def is_short(block: Table | Statements) -> bool:
    """Whether it is better moved whole to the next page than broken."""
    if isinstance(block, Statements):
        return len(block.items) <= 4 and sum(len(item.text) for item in block.items) < 700
    return len(block.rows) <= 7 and sum(len(c) for row in block.rows for c in row if isinstance(c, str)) < 700


def table_note(table: Table, results: Results) -> str:
    """The table's own note, then why any figure is absent."""
    measures = [results.measure_by_id[c.measure] for row in table.rows for c in row if isinstance(c, Figure)]
    notes = [table.note] if table.note else []
    if any(measure.withheld for measure in measures):
        notes.append(f"Withheld figures rest on, or would reveal, fewer than {results.subject.min_people} people.")
    if reasons := dict.fromkeys(in_sentence(m.note).rstrip(".") for m in measures if m.note and not m.withheld):
        notes.append(f"Undefined: {'; '.join(reasons)}.")
    return " ".join(notes)


def statement_markup(item: Statement) -> Markup:
    return from_markdown(item.text) if item.basis == "declared" and not item.is_plain else with_keys(item.text)


def alt_text(chart: Chart) -> str:
    """The chart's extremes in words, for a reader who cannot see it."""
    parts = [f"{chart.title}."]
    for panel in chart.panels:
        points = [(p.y, p.x, line.name) for line in panel.series for p in line.points if p.y is not None]
        if not points:
            continue
        ends = []
        for value, x, name in dict.fromkeys(pick(points, key=lambda point: point[0]) for pick in (min, max)):
            place = x if isinstance(x, str) else f"{panel.x_label.lower()} {figure(x, panel.x_unit)}".strip()
            where = series(filter(None, (name, place)))
            ends.append(f"{figure(value, panel.unit)} ({where})")
        parts.append(f"{panel.title or panel.value_label or 'Values'}: {' to '.join(ends)}.")
    return " ".join(parts)
