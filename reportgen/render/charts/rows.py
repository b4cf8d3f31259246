"""Dots, bars and stacked bars: a row for each name, and panels side by side."""

from collections import defaultdict
from collections.abc import Iterator

from reportgen.render.canvas import Canvas, Spot
from reportgen.render.charts.parts import LIMIT_DASHES, LINE, WIDTH, Drawing, name_rows, paged_rows, points_of
from reportgen.render.measuring import wrap
from reportgen.render.scales import Scale
from reportgen.render.theme import MUTED, RED, RULE
from reportgen.results import Panel, Point

_GUTTER, _ABREAST = 21.0, 7.0


def _abreast(panel: Panel) -> int:
    """How many marks share a row. Series that never meet in one, such as kinds of column, need no room each."""
    names = [point.x for point in points_of(panel)]
    return 1 if panel.style == "stacked" or len(set(names)) == len(names) else len(panel.series)


def rows(drawing: Drawing) -> Iterator[Canvas]:
    panels = drawing.panels
    names = list(dict.fromkeys(str(point.x) for panel in panels for point in points_of(panel)))
    left, pages = paged_rows(names, max(14.0, _ABREAST * max(map(_abreast, panels)) + 5))
    width = (WIDTH - left - 12 - _GUTTER * (len(panels) - 1)) / len(panels)
    titles = [wrap(p.title + " (points)" * (p.unit == "points"), width + 10, 3) if p.title else [] for p in panels]
    labels = [wrap(panel.value_label, width + 10, 2) if panel.value_label else [] for panel in panels]
    top = max(map(len, titles)) * LINE + 4
    for page in pages:
        bottom = top + sum(row.height for row in page)
        canvas = drawing.canvas(bottom + 14 + LINE * max(map(len, labels)))
        middles = name_rows(canvas, page, left - 8, top)
        for index, panel in enumerate(panels):
            start = left + index * (width + _GUTTER)
            for number, line in enumerate(titles[index]):
                canvas.text(start, 5 + number * LINE, line, bold=True)
            for number, line in enumerate(labels[index]):
                canvas.text(start + width / 2, bottom + 18 + number * LINE, line, align="center", colour=MUTED)
            scale = Scale.labelled(drawing.values(panel), start, start + width, panel.unit)
            canvas.lines([((scale(tick), top), (scale(tick), bottom)) for tick in scale.ticks], RULE, 0.5)
            canvas.lines([((scale.start, bottom), (scale.end, bottom))], MUTED, 0.5)
            canvas.lines([((scale(g.value), top), (scale(g.value), bottom)) for g in panel.guides], MUTED, 0.8)
            canvas.lines([((scale(v), top), (scale(v), bottom)) for v in drawing.limits(panel)], RED, 0.9, LIMIT_DASHES)
            for tick in scale.ticks:
                canvas.text(scale(tick), bottom + 7, scale.label(tick), align="center", colour=MUTED)
            _marks(drawing, canvas, panel, scale, middles)
        yield canvas


def _marks(drawing: Drawing, canvas: Canvas, panel: Panel, scale: Scale, middles: dict[str, float]) -> None:
    stacked: dict[object, float] = defaultdict(float)
    abreast = _abreast(panel)
    shown = {str(point.x) for point in points_of(panel) if point.y is not None}
    for name, why in {str(p.x): drawing.absence(p) for p in points_of(panel) if str(p.x) not in shown}.items():
        if name in middles:
            canvas.text(scale.start + 3, middles[name], why, colour=MUTED)
    for index, series in enumerate(panel.series):
        shift = (index - (abreast - 1) / 2) * _ABREAST * (abreast > 1)
        here = [(point, middles[str(point.x)] + shift) for point in series.points if str(point.x) in middles]
        placed = [(point, scale(point.y), y) for point, y in here if point.y is not None]
        if not placed:
            continue
        pen, thickness = drawing.pens[series.name], 8 if abreast == 1 else 6
        for point, _, y in placed if panel.style != "dots" else ():
            side = (point.x, (point.y or 0) > 0)
            base = stacked[side] if panel.style == "stacked" else 0.0
            stacked[side] = end = base + (point.y or 0)
            canvas.box(scale(base), y - thickness / 2, scale(end) - scale(base), thickness, pen.colour)
        if panel.style != "stacked":
            intervals = [line for point, _, y in placed for line in _interval(point, y, scale)]
            canvas.lines(intervals, pen.colour if panel.style == "dots" else "#8fa0b3", 1.1)
        drawing.dots(canvas, placed, pen if panel.style == "dots" else None)


def _interval(point: Point, y: float, scale: Scale) -> Iterator[tuple[Spot, ...]]:
    """An arrowhead marks an end that lies beyond the scale."""
    if point.low is None:
        return
    high = float("inf") if point.high is None else point.high
    yield (scale(point.low), y), (scale(high), y)
    for end, back in ((point.low, 3), (high, -3)):
        if not scale.low - 1e-9 <= end <= scale.high + 1e-9:
            yield (scale(end) + back, y - 2.2), (scale(end), y), (scale(end) + back, y + 2.2)
