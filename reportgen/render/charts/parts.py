"""What every style of chart shares: its series' looks, statuses, limits, the key and the names of rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

from reportgen.render.canvas import Canvas
from reportgen.render.theme import AMBER, MARKS, MUTED, RED, SERIES, fit, text_width, wrap
from reportgen.results import Panel, Point, Results, Unit

T = TypeVar("T")

WIDTH, LINE = 482.0, 9.5
LIMIT_DASHES = (5.0, 1.5)
# Rows that are too tall for one picture are cut into parts that go two to a page.
_MOST_WHOLE, _MOST_PART = 400.0, 230.0
_SHAPES = "os^Dv<>p"
_DASHES = ((), (5.0, 1.5), (1.5, 1.2), (5.0, 1.5, 1.5, 1.5))
# Marker, colour and whether hollow.
_STATUS = {"fail": ("s", RED, False), "concern": ("^", AMBER, False), "inconclusive": ("D", AMBER, True)}

_OVERHANG = 10.0


class Pen(NamedTuple):
    colour: str
    shape: str
    dashes: tuple[float, ...]


@dataclass(frozen=True)
class NamedRow:
    name: str
    lines: list[str]
    height: float


def evenly(items: Sequence[T], most: int) -> Iterator[Sequence[T]]:
    """The fewest runs of at most this many, about equal in length."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return (items[start : start + size] for start in range(0, len(items), size))


def tint(colour: str, strength: float) -> str:
    return to_hex([1 + strength * (part - 1) for part in to_rgb(colour)])  # type: ignore[arg-type]


def points_of(panel: Panel) -> list[Point]:
    return [point for series in panel.series for point in series.points]


def paged_rows(names: Sequence[str], least_height: float) -> tuple[float, list[Sequence[NamedRow]]]:
    """The width of the column of names, and the rows of each picture."""
    width = min(max(map(text_width, names)), 170.0)
    wrapped = [(name, wrap(name, width)) for name in names]
    rows = [NamedRow(name, lines, max(least_height, len(lines) * LINE + 3)) for name, lines in wrapped]
    most, room = len(rows), _MOST_WHOLE if sum(row.height for row in rows) <= _MOST_WHOLE else _MOST_PART
    while most > 1 and any(sum(row.height for row in run) > room for run in evenly(rows, most)):
        most -= 1
    return width + 10, list(evenly(rows, most))


def name_rows(canvas: Canvas, rows: Sequence[NamedRow], right: float, top: float) -> dict[str, float]:
    """Write the names, and give the middle of each row."""
    middles = {}
    for row in rows:
        middles[row.name] = middle = top + row.height / 2
        for index, line in enumerate(row.lines):
            canvas.text(right, middle + (index - (len(row.lines) - 1) / 2) * LINE, line, align="right")
        top += row.height
    return middles


class Drawing:
    """Panels of one kind that share a picture."""

    def __init__(self, panels: Sequence[Panel], results: Results) -> None:
        self.panels, self.results = panels, results
        # Past eight series the colours repeat, each time with another marker and dash.
        names = dict.fromkeys(series.name for panel in panels for series in panel.series if series.points)
        turns = {name: index + index // len(SERIES) for index, name in enumerate(names)}
        self.pens = {
            name: Pen(
                SERIES[index % len(SERIES)], _SHAPES[turns[name] % len(_SHAPES)], _DASHES[turns[name] % len(_DASHES)]
            )
            for index, name in enumerate(names)
        }

    def status(self, point: Point) -> str | None:
        finding = self.results.finding_by_id.get(point.measure or "")
        return finding.status if finding and finding.status in _STATUS and point.y is not None else None

    def absence(self, point: Point) -> str:
        measure = self.results.measure_by_id.get(point.measure or "")
        return "" if point.y is not None or not measure else "withheld" if measure.withheld else "undefined"

    def limits(self, panel: Panel) -> list[float]:
        findings = filter(None, (self.results.finding_by_id.get(point.measure or "") for point in points_of(panel)))
        return sorted({end for finding in findings for end in (finding.min, finding.max) if end is not None})

    def values(self, panel: Panel) -> list[float]:
        """What the scale must cover. A very wide interval runs off the edge instead of squeezing the rest."""
        points = [point for point in points_of(panel) if point.y is not None]
        core = [*(point.y or 0 for point in points), *(guide.value for guide in panel.guides), *self.limits(panel)]
        core += [0.0] if panel.style in ("bars", "stacked") or not core else []
        if panel.style == "stacked":
            ends: dict[object, float] = defaultdict(float)
            for point in points:
                ends[point.x, (point.y or 0) > 0] += point.y or 0
            return [*core, *ends.values()]
        least, most = min(core), max(core)
        bounds = [end for point in points for end in (point.low, point.high) if end is not None]
        # Where every interval is wide, the width is the message, and cutting it would make noise look like a gap.
        spans = sorted(p.high - p.low for p in points if p.low is not None and p.high is not None)
        reach = 1.5 * max(most - least, spans[(len(spans) - 1) // 2] if spans else 0) or float("inf")
        return [*core, *(min(max(end, least - reach), most + reach) for end in bounds)]

    def _entries(self) -> Iterator[tuple[str, str]]:
        if self.panels[0].style != "heatmap":
            yield from (("series", name) for name in self.pens if name and len(self.pens) > 1)
        seen = {self.status(point) for panel in self.panels for point in points_of(panel)}
        yield from (("status", status) for status in _STATUS if status in seen)
        if self.panels[0].style != "heatmap":
            yield from [("limit", "Limit")] if any(map(self.limits, self.panels)) else []
            labels = dict.fromkeys(guide.label for panel in self.panels for guide in panel.guides)
            yield from (("guide", label) for label in labels if label)

    def canvas(self, height: float) -> Canvas:
        """A canvas of this height, with the key below."""
        key, x, y = [], 0.0, height + 7
        for kind, name in self._entries():
            label = fit(MARKS[name].word if kind == "status" else name, WIDTH / 2 - 30)
            width = text_width(label) + 30
            x, y = (0.0, y + 12) if x + width > WIDTH else (x, y)
            key.append((x, y, kind, name, label))
            x += width
        canvas = Canvas(WIDTH, y + 7 if key else height)
        for x, y, kind, name, label in key:
            self._sample(canvas, x, y, kind, name)
            canvas.text(x + 18, y, label, colour=MUTED)
        return canvas

    def _sample(self, canvas: Canvas, x: float, y: float, kind: str, name: str) -> None:
        stroke = [((x, y), (x + 15, y))]
        if kind == "status":
            canvas.markers([(x + 8, y)], _STATUS[name][0], _STATUS[name][1], hollow=_STATUS[name][2])
        elif kind != "series":
            canvas.lines(stroke, RED if kind == "limit" else MUTED, 0.9, LIMIT_DASHES if kind == "limit" else ())
        else:
            pen = self.pens[name]
            style = next(panel.style for panel in self.panels if any(series.name == name for series in panel.series))
            if style in ("bars", "stacked"):
                canvas.box(x + 4, y - 3.5, 9, 7, pen.colour)
            else:
                canvas.lines(stroke if style == "lines" else (), pen.colour, 1.3, pen.dashes)
                canvas.markers([(x + 8, y)], pen.shape, pen.colour, size=3.5)

    def dots(
        self, canvas: Canvas, placed: Sequence[tuple[Point, float, float]], pen: Pen | None, size: float = 4.6
    ) -> None:
        """A point with a finding takes its status's marker. Without a pen, the others take none."""
        if pen:
            canvas.markers(
                [(x, y) for point, x, y in placed if not self.status(point)], pen.shape, pen.colour, size=size
            )
        for status, (shape, colour, hollow) in _STATUS.items():
            canvas.markers([(x, y) for p, x, y in placed if self.status(p) == status], shape, colour, hollow=hollow)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...]
    unit: Unit

    @classmethod
    def covering(cls, values: Iterable[float], start: float, end: float, unit: Unit, ticks: int = 4) -> "Scale":
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        if high - low < 1e-9 * max(abs(high), 1e-3):
            low, high = low - (abs(low) or 0.1) / 10 * (low != 0), high + (abs(high) or 1) / 10
        marks = [
            float(t)
            for t in MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=unit == "count").tick_values(low, high)
        ]
        margin = (high - low) * 0.04
        low, high = max(low - margin, min(marks[0], low)), min(high + margin, max(marks[-1], high))
        slack = (high - low) * 1e-9
        return cls(low, high, start, end, tuple(t for t in marks if low - slack <= t <= high + slack) or (low,), unit)

    @classmethod
    def labelled(cls, values: Sequence[float], start: float, end: float, unit: Unit) -> "Scale":
        """A scale across the page, with as many ticks as leave room between their labels."""
        for ticks in (7, 4, 3, 2) if end - start >= 200 else (4, 3, 2):
            scale = cls.covering(values, start, end, unit, ticks)
            widest = max(text_width(scale.label(tick)) for tick in scale.ticks)
            # A long label at either end would reach the next panel.
            inset = max(0.0, widest / 2 - _OVERHANG)
            scale = replace(scale, start=start + inset, end=end - inset)
            if len(scale.ticks) == 1 or widest + 5 <= scale(scale.ticks[1]) - scale(scale.ticks[0]):
                return scale
        return replace(scale, ticks=scale.ticks[::2])

    def __call__(self, value: float) -> float:
        """Values beyond the scale are drawn at its edge."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def label(self, tick: float) -> str:
        is_zero = abs(tick) <= (self.high - self.low) * 1e-9
        value = 0.0 if is_zero else tick * (100 if self.unit in ("share", "points") else 1)
        size, suffix = next(
            ((s, name) for s, name in ((1e9, "bn"), (1e6, "m"), (1e3, "k")) if abs(self.high - self.low) >= 5 * s),
            (1, ""),
        )
        text = f"{value / size:{'+' if self.unit == 'points' and value else ''}.10g}{suffix if value else ''}"
        return text.replace("-", "−") + ("%" if self.unit == "share" else "")
