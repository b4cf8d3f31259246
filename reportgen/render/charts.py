"""Draw a chart from its stored numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.colors import to_rgb

from reportgen.render.canvas import Canvas, text_width, wrap
from reportgen.render.scales import Scale
from reportgen.render.theme import ACCENT, INK, MARKS, MUTED, RULE, SERIES
from reportgen.results import Chart, Panel, Point, Results
from reportgen.wording import figure

WIDTH = 482.0
_LINE, _GUTTER, _MOST_HEIGHT, _PLOT_HEIGHT = 9.5, 16.0, 520.0, 112.0
_LIMIT = "#b3261e"
_SHAPES = "os^Dv<>p"
_DASHES = ("-", (0, (5, 1.5)), (0, (1.5, 1.2)), (0, (5, 1.5, 1.5, 1.5)))
# Marker, colour and whether hollow.
_STATUS = {"fail": ("s", _LIMIT, False), "concern": ("^", "#9a5b00", False), "inconclusive": ("D", "#9a5b00", True)}


@dataclass(frozen=True)
class _Row:
    name: str
    lines: list[str]
    height: float


def draw(chart: Chart, results: Results, salt: str) -> list[str]:
    """One SVG, or several where the rows would not fit on a page."""
    drawing = _Drawing(chart, results)
    style = chart.panels[0].style
    canvases = [drawing.lines()] if style == "lines" else drawing.heatmaps() if style == "heatmap" else drawing.rows()
    return [canvas.svg(f"{salt}-{index}") for index, canvas in enumerate(canvases)]


def _pages(names: Sequence[str], least_height: float) -> tuple[float, list[list[_Row]]]:
    """The width of the column of names, and the rows that fit on each page."""
    width = min(max(map(text_width, names)), 150.0)
    pages: list[list[_Row]] = [[]]
    for name in names:
        lines = wrap(name, width)
        row = _Row(name, lines, max(least_height, len(lines) * _LINE + 3))
        if sum(each.height for each in pages[-1]) + row.height > _MOST_HEIGHT:
            pages.append([])
        pages[-1].append(row)
    return width + 10, pages


def _name_rows(canvas: Canvas, rows: Sequence[_Row], right: float, top: float) -> dict[str, float]:
    middles = {}
    for row in rows:
        middles[row.name] = middle = top + row.height / 2
        for index, line in enumerate(row.lines):
            canvas.text(right, middle + (index - (len(row.lines) - 1) / 2) * _LINE, line, align="right")
        top += row.height
    return middles


class _Drawing:
    def __init__(self, chart: Chart, results: Results) -> None:
        self.panels, self.results = chart.panels, results
        names = dict.fromkeys(series.name for panel in self.panels for series in panel.series)
        self.styles = {name: index % len(SERIES) for index, name in enumerate(names)}

    def _status(self, point: Point) -> str | None:
        finding = self.results.finding_by_id.get(point.measure or "")
        return finding.status if finding and finding.status in _STATUS and point.y is not None else None

    def _limits(self, panel: Panel) -> set[float]:
        findings = (self.results.finding_by_id.get(p.measure or "") for series in panel.series for p in series.points)
        return {end for finding in findings if finding for end in (finding.min, finding.max) if end is not None}

    def _values(self, panel: Panel) -> list[float]:
        """What the scale must cover. A very wide interval runs off the edge instead of squeezing the rest."""
        points = [point for series in panel.series for point in series.points if point.y is not None]
        core = [*(point.y or 0 for point in points), *(guide.value for guide in panel.guides), *self._limits(panel)]
        core += [0.0] if panel.style in ("bars", "stacked") else []
        if panel.style == "stacked":
            ends: dict[object, float] = defaultdict(float)
            for point in points:
                ends[point.x, (point.y or 0) > 0] += point.y or 0
            core += ends.values()
        reach = 1.5 * (max(core) - min(core)) or float("inf")
        bounds = [end for point in points for end in (point.low, point.high) if end is not None]
        return [*core, *(min(max(end, min(core) - reach), max(core) + reach) for end in bounds)]

    def _key(self) -> list[tuple[float, int, str, str]]:
        """Each entry's x, line, kind and name."""
        entries = [("series", name) for name in self.styles if name and len(self.styles) > 1]
        seen = {self._status(point) for panel in self.panels for series in panel.series for point in series.points}
        entries += [("status", status) for status in _STATUS if status in seen]
        entries += [("limit", "Limit")] if any(map(self._limits, self.panels)) else []
        entries += [("guide", g) for g in dict.fromkeys(g.label for panel in self.panels for g in panel.guides) if g]
        placed, x, line = [], 0.0, 0
        for kind, name in entries:
            width = text_width(name[:60]) + 30
            x, line = (0.0, line + 1) if x + width > WIDTH else (x, line)
            placed.append((x, line, kind, name))
            x += width
        return placed

    def _canvas(self, height: float) -> Canvas:
        """A canvas of this height, with the key below."""
        key = self._key()
        canvas = Canvas(WIDTH, height + (12 * (key[-1][1] + 1) + 2 if key else 0))
        for x, line, kind, name in key:
            y = height + 7 + 12 * line
            if kind == "status":
                canvas.markers([(x + 8, y)], _STATUS[name][0], _STATUS[name][1], hollow=_STATUS[name][2])
            elif kind != "series":
                canvas.segments(
                    [(x + 1, y, x + 14, y)],
                    _LIMIT if kind == "limit" else MUTED,
                    0.9,
                    linestyle=_DASHES[kind == "limit"],
                )
            elif self.panels[0].style in ("bars", "stacked"):
                canvas.box(x + 4, y - 3.5, 9, 7, SERIES[self.styles[name]])
            else:
                style = self.styles[name]
                if self.panels[0].style == "lines":
                    canvas.line([x, x + 15], [y, y], SERIES[style], 1.3, linestyle=_DASHES[style % 4])
                canvas.markers([(x + 8, y)], _SHAPES[style], SERIES[style], size=3.5)
            canvas.text(x + 18, y, MARKS[name].word if kind == "status" else name[:60], colour=MUTED)
        return canvas

    def _dots(self, canvas: Canvas, placed: Sequence[tuple[Point, float, float]], style: int, size: float) -> None:
        plain = [(x, y) for point, x, y in placed if not self._status(point)]
        canvas.markers(plain, _SHAPES[style], SERIES[style], size=size)
        for status, (shape, colour, hollow) in _STATUS.items():
            canvas.markers(
                [(x, y) for point, x, y in placed if self._status(point) == status], shape, colour, hollow=hollow
            )

    def _titles(self, width: float) -> list[list[str]]:
        return [
            wrap(panel.title + (" (points)" if panel.unit == "points" and panel.title else ""), width, 2)
            for panel in self.panels
        ]

    def rows(self) -> Iterator[Canvas]:
        names = list(dict.fromkeys(str(p.x) for panel in self.panels for series in panel.series for p in series.points))
        abreast = max(1 if panel.style == "stacked" else len(panel.series) for panel in self.panels)
        left, pages = _pages(names, max(14.0, 6.5 * abreast + 4))
        width = (WIDTH - left - 8 - _GUTTER * (len(self.panels) - 1)) / len(self.panels)
        titles = self._titles(width + _GUTTER / 2)
        top = max(len(lines) if any(lines) else 0 for lines in titles) * _LINE + 5
        for rows in pages:
            bottom = top + sum(row.height for row in rows)
            canvas = self._canvas(bottom + 14 + 10 * any(panel.value_label for panel in self.panels))
            middles = _name_rows(canvas, rows, left - 8, top)
            for index, (panel, title) in enumerate(zip(self.panels, titles, strict=True)):
                start = left + index * (width + _GUTTER)
                for number, line in enumerate(title):
                    canvas.text(start, 5 + number * _LINE, line, bold=True)
                scale = Scale.covering(self._values(panel), start, start + width, panel.unit, 4 if width < 200 else 7)
                self._value_axis(canvas, panel, scale, top, bottom)
                self._row_marks(canvas, panel, scale, middles)
            yield canvas

    def _value_axis(self, canvas: Canvas, panel: Panel, scale: Scale, top: float, bottom: float) -> None:
        canvas.segments([(scale(t), top, scale(t), bottom) for t in scale.ticks], RULE, 0.5)
        canvas.segments([(scale.start, bottom, scale.end, bottom)], MUTED, 0.5)
        canvas.segments([(scale(g.value), top, scale(g.value), bottom) for g in panel.guides], MUTED, 0.8)
        canvas.segments(
            [(scale(v), top, scale(v), bottom) for v in sorted(self._limits(panel))], _LIMIT, 0.9, linestyle=_DASHES[1]
        )
        for tick in scale.ticks:
            canvas.text(scale(tick), bottom + 7, scale.label(tick), align="center", colour=MUTED)
        if panel.value_label:
            canvas.text((scale.start + scale.end) / 2, bottom + 18, panel.value_label, align="center", colour=MUTED)

    def _row_marks(self, canvas: Canvas, panel: Panel, scale: Scale, middles: dict[str, float]) -> None:
        stacked: dict[object, float] = defaultdict(float)
        abreast = 1 if panel.style == "stacked" else len(panel.series)
        for index, series in enumerate(panel.series):
            style, shift = self.styles[series.name], (index - (abreast - 1) / 2) * 6.5 * (abreast > 1)
            rows = [(point, middles[str(point.x)] + shift) for point in series.points if str(point.x) in middles]
            placed = [(point, scale(point.y), y) for point, y in rows if point.y is not None]
            for point, y in rows if abreast == 1 else ():
                if point.y is None and (measure := self.results.measure_by_id.get(point.measure or "")):
                    canvas.text(scale.start + 3, y, "withheld" if measure.withheld else "undefined", colour=MUTED)
            for point, _, y in placed if panel.style != "dots" else ():
                side = (point.x, (point.y or 0) > 0)
                base = stacked[side] if panel.style == "stacked" else 0.0
                stacked[side] = end = base + (point.y or 0)
                thickness = 8 if abreast == 1 else 5.5
                canvas.box(scale(base), y - thickness / 2, scale(end) - scale(base), thickness, SERIES[style])
            if panel.style != "stacked":
                bars = [
                    (scale(p.low), y, scale.end if p.high is None else scale(p.high), y)
                    for p, _, y in placed
                    if p.low is not None
                ]
                canvas.segments(bars, SERIES[style] if panel.style == "dots" else "#8fa0b3", 1.1)
            self._dots(canvas, [each for each in placed if panel.style == "dots" or self._status(each[0])], style, 4.6)

    def lines(self) -> Canvas:
        across = min(len(self.panels), 2 if len(self.panels) == 4 else 3)
        width = WIDTH / across
        top = 6 + _LINE * (any(p.title for p in self.panels) + any(p.value_label for p in self.panels))
        height = top + _PLOT_HEIGHT + 17 + 11 * any(panel.x_label for panel in self.panels)
        canvas = self._canvas(height * -(-len(self.panels) // across))
        for index, panel in enumerate(self.panels):
            left, above = index % across * width, index // across * height
            if panel.title:
                canvas.text(left, above + 5, wrap(panel.title, width - 12, 1)[0], bold=True)
            if panel.value_label:
                canvas.text(left, above + top - 10, panel.value_label, colour=MUTED)
            self._plot(canvas, panel, left + 29, left + width - 14, above + top, above + top + _PLOT_HEIGHT)
        return canvas

    def _plot(self, canvas: Canvas, panel: Panel, left: float, right: float, top: float, bottom: float) -> None:
        xs = list(dict.fromkeys(point.x for series in panel.series for point in series.points))
        values, numbers = self._values(panel), [x for x in xs if not isinstance(x, str)]
        if panel.diagonal:
            values = numbers = [*values, *numbers]
        y = Scale.covering(values, bottom, top, panel.unit)
        place: dict[float | str, float]
        if numbers:
            x = Scale.covering(numbers, left, right, panel.x_unit, 4 if right - left < 200 else 8)
            place = {value: x(value) for value in xs if not isinstance(value, str)}
            ticks = [(x(tick), x.label(tick)) for tick in x.ticks]
        else:
            place = {value: left + (index + 0.5) * (right - left) / len(xs) for index, value in enumerate(xs)}
            every = int((max(text_width(str(value)) for value in xs) + 5) * len(xs) // (right - left)) + 1
            ticks = [(place[value], str(value)) for value in xs[::every]]
        canvas.segments([(left, y(tick), right, y(tick)) for tick in y.ticks], RULE, 0.5)
        canvas.segments(
            [(left, bottom, right, bottom), *((at, bottom, at, bottom + 2.5) for at, _ in ticks)], MUTED, 0.5
        )
        guides = [(left, y(guide.value), right, y(guide.value)) for guide in panel.guides]
        canvas.segments([*guides, *([(left, bottom, right, top)] if panel.diagonal else [])], MUTED, 0.6)
        canvas.segments(
            [(left, y(v), right, y(v)) for v in sorted(self._limits(panel))], _LIMIT, 0.9, linestyle=_DASHES[1]
        )
        for tick in y.ticks:
            canvas.text(left - 4, y(tick), y.label(tick), align="right", colour=MUTED)
        for at, label in ticks:
            canvas.text(at, bottom + 8, label, align="center", colour=MUTED)
        if panel.x_label:
            canvas.text(
                (left + right) / 2,
                bottom + 19,
                wrap(panel.x_label, right - left + 20, 1)[0],
                align="center",
                colour=MUTED,
            )
        for series in panel.series:
            style, points = self.styles[series.name], series.points
            heights = [float("nan") if point.y is None else y(point.y) for point in points]
            canvas.line([place[point.x] for point in points], heights, SERIES[style], 1.3, linestyle=_DASHES[style % 4])
            bars = [
                (place[p.x], y(p.low), place[p.x], top if p.high is None else y(p.high))
                for p in points
                if p.low is not None
            ]
            canvas.segments(bars, SERIES[style], 0.7, alpha=0.55)
            marked = [(p, place[p.x], y(p.y)) for p in points if p.y is not None and (p.measure or len(points) <= 12)]
            self._dots(canvas, marked, style, 2.8)

    def heatmaps(self) -> Iterator[Canvas]:
        panel = self.panels[0]
        columns = list(dict.fromkeys(str(point.x) for series in panel.series for point in series.points))
        left, pages = _pages([series.name for series in panel.series], 13.0)
        width = min((WIDTH - left - 14) / len(columns), 70.0)
        darkest = max([abs(value) for value in self._values(panel)] + [1e-12])
        every = int((max(map(text_width, columns)) + 4) // width) + 1
        self.styles = {}
        for rows in pages:
            height = 14 + sum(row.height for row in rows)
            canvas = self._canvas(height + 14)
            middles, heights = _name_rows(canvas, rows, left - 8, 14), {row.name: row.height for row in rows}
            for index, name in list(enumerate(columns))[::every]:
                canvas.text(left + (index + 0.5) * width, 6, name, align="center", colour=MUTED)
            for series in (series for series in panel.series if series.name in middles):
                for point in (point for point in series.points if point.y is not None):
                    x, y, depth = (
                        left + columns.index(str(point.x)) * width,
                        middles[series.name],
                        abs(point.y or 0) / darkest,
                    )
                    colour = [0.96 + depth * 0.6 * (part - 0.96) for part in to_rgb(ACCENT)]
                    canvas.box(x + 0.5, y - heights[series.name] / 2 + 0.5, width - 1, heights[series.name] - 1, colour)
                    if self._status(point):
                        self._dots(canvas, [(point, x + width / 2, y)], 0, 0)
            canvas.text(
                left,
                height + 8,
                f"{panel.value_label or 'Scale'}: palest is 0, darkest is {figure(darkest, panel.unit)}.",
                colour=INK,
            )
            yield canvas
