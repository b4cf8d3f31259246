"""Draw a chart from its stored numbers."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from reportgen.render.canvas import Canvas, Spot
from reportgen.render.charts import parts
from reportgen.render.charts.parts import Drawing, Scale, evenly
from reportgen.render.theme import ACCENT, MUTED, RED, RULE, SERIES, fit, text_width, wrap
from reportgen.results import Chart, Panel, Point, Results
from reportgen.text.words import figure

_GUTTER, _ABREAST = 21.0, 7.0

_MOST_MARKED = 12


def draw(chart: Chart, results: Results) -> Iterator[Canvas]:
    """One picture, or several where the panels are of different kinds or would not fit on a page."""
    for (painter, most), alike in groupby(filter(_has_points, chart.panels), lambda panel: _STYLES[panel.style]):
        for panels in evenly(list(alike), most):
            yield from painter(Drawing(panels, results))


def _has_points(panel: Panel) -> bool:
    return any(series.points for series in panel.series)


def _abreast(panel: Panel) -> int:
    """How many marks share a row. Series that never meet in one, such as kinds of column, need no room each."""
    names = [point.x for point in parts.points_of(panel)]
    return 1 if panel.style == "stacked" or len(set(names)) == len(names) else len(panel.series)


def rows(drawing: Drawing) -> Iterator[Canvas]:
    panels = drawing.panels
    names = list(dict.fromkeys(str(point.x) for panel in panels for point in parts.points_of(panel)))
    left, pages = parts.paged_rows(names, max(14.0, _ABREAST * max(map(_abreast, panels)) + 5))
    width = (parts.WIDTH - left - 12 - _GUTTER * (len(panels) - 1)) / len(panels)
    titles = [wrap(p.title + " (points)" * (p.unit == "points"), width + 10, 3) if p.title else [] for p in panels]
    labels = [wrap(panel.value_label, width + 10, 2) if panel.value_label else [] for panel in panels]
    top = max(map(len, titles)) * parts.LINE + 4
    for page in pages:
        bottom = top + sum(row.height for row in page)
        canvas = drawing.canvas(bottom + 14 + parts.LINE * max(map(len, labels)))
        middles = parts.name_rows(canvas, page, left - 8, top)
        for index, panel in enumerate(panels):
            start = left + index * (width + _GUTTER)
            for number, line in enumerate(titles[index]):
                canvas.text(start, 5 + number * parts.LINE, line, bold=True)
            for number, line in enumerate(labels[index]):
                canvas.text(start + width / 2, bottom + 18 + number * parts.LINE, line, align="center", colour=MUTED)
            scale = Scale.labelled(drawing.values(panel), start, start + width, panel.unit)
            canvas.lines([((scale(tick), top), (scale(tick), bottom)) for tick in scale.ticks], RULE, 0.5)
            canvas.lines([((scale.start, bottom), (scale.end, bottom))], MUTED, 0.5)
            canvas.lines([((scale(g.value), top), (scale(g.value), bottom)) for g in panel.guides], MUTED, 0.8)
            canvas.lines(
                [((scale(v), top), (scale(v), bottom)) for v in drawing.limits(panel)], RED, 0.9, parts.LIMIT_DASHES
            )
            for tick in scale.ticks:
                canvas.text(scale(tick), bottom + 7, scale.label(tick), align="center", colour=MUTED)
            _marks(drawing, canvas, panel, scale, middles)
        yield canvas


def _marks(drawing: Drawing, canvas: Canvas, panel: Panel, scale: Scale, middles: dict[str, float]) -> None:
    stacked: dict[object, float] = defaultdict(float)
    abreast = _abreast(panel)
    shown = {str(point.x) for point in parts.points_of(panel) if point.y is not None}
    for name, why in {str(p.x): drawing.absence(p) for p in parts.points_of(panel) if str(p.x) not in shown}.items():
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


def lines(drawing: Drawing) -> Iterator[Canvas]:
    panels = drawing.panels
    across = min(len(panels), 2 if len(panels) == 4 else 3)
    width, plot = parts.WIDTH / across, 112.0 if len(panels) <= 3 else 86.0
    top = 8 + parts.LINE * (any(panel.title for panel in panels) + any(map(_value_label, panels)))
    height = top + plot + 18 + 11 * any(panel.x_label for panel in panels)
    canvas = drawing.canvas(height * math.ceil(len(panels) / across))
    for index, panel in enumerate(panels):
        left, above = index % across * width, index // across * height
        canvas.text(left, above + 5, fit(panel.title, width - 10), bold=True)
        canvas.text(left, above + top - 12, fit(_value_label(panel), width - 10), colour=MUTED)
        _plot(drawing, canvas, panel, left, left + width - 14, above + top, above + top + plot)
    yield canvas


def _value_label(panel: Panel) -> str:
    return panel.value_label or "Points" * (panel.unit == "points")


def _places(
    panel: Panel, left: float, right: float, also: list[float]
) -> tuple[dict[float | str, float], list[tuple[float, str]]]:
    """Where each x lies, and the ticks with their labels."""
    xs = list(dict.fromkeys(point.x for point in parts.points_of(panel)))
    numbers = [x for x in xs if not isinstance(x, str)]
    if len(numbers) == len(xs):
        scale = Scale.labelled([*numbers, *also], left, right, panel.x_unit)
        return {x: scale(x) for x in numbers}, [(scale(tick), scale.label(tick)) for tick in scale.ticks]
    step = (right - left) / len(xs)
    places = {x: left + (index + 0.5) * step for index, x in enumerate(xs)}
    # With few names, each is shown, cut short if need be. A long run is of periods, and some can be left out.
    names = [fit(str(x), step - 3 if len(xs) <= 5 and step > 40 else min(60.0, right - left)) for x in xs]
    every = math.ceil((max(map(text_width, names)) + 3) / step - 1e-6)
    ticks = list(zip(places.values(), names, strict=True))[::every]
    return places, [
        (at, name)
        for at, name in ticks
        if at + text_width(name) / 2 <= right + 13 and at - text_width(name) / 2 >= left - 27
    ]


def _plot(drawing: Drawing, canvas: Canvas, panel: Panel, edge: float, right: float, top: float, bottom: float) -> None:
    values = drawing.values(panel)
    if panel.diagonal:
        values += [point.x for point in parts.points_of(panel) if not isinstance(point.x, str)]
    y = Scale.covering(values, bottom, top, panel.unit, 5)
    left = edge + max(27.0, *(text_width(y.label(tick)) + 5 for tick in y.ticks))
    places, ticks = _places(panel, left, right, values if panel.diagonal else [])

    canvas.lines([((left, y(tick)), (right, y(tick))) for tick in y.ticks], RULE, 0.5)
    canvas.lines(
        [((left, bottom), (right, bottom)), *(((at, bottom), (at, bottom + 2.5)) for at, _ in ticks)], MUTED, 0.5
    )
    canvas.lines([((left, y(guide.value)), (right, y(guide.value))) for guide in panel.guides], MUTED)
    canvas.lines([((left, y(v)), (right, y(v))) for v in drawing.limits(panel)], RED, 0.9, parts.LIMIT_DASHES)
    if panel.diagonal:
        x, ends = Scale.labelled(values, left, right, panel.x_unit), (min(values), max(values))
        canvas.lines([[(x(end), y(end)) for end in ends]], MUTED)
    for tick in y.ticks:
        canvas.text(left - 4, y(tick), y.label(tick), align="right", colour=MUTED)
    for at, label in ticks:
        canvas.text(at, bottom + 8, label, align="center", colour=MUTED)
    canvas.text((left + right) / 2, bottom + 19, fit(panel.x_label, right - left + 20), align="center", colour=MUTED)

    drawn = [series for series in panel.series if series.points]
    # Series are set a little apart at named places, so that their intervals do not hide each other.
    apart = min(2.0, (right - left) / len(places) / 2 / len(drawn)) * all(isinstance(x, str) for x in places)
    for index, series in enumerate(drawn):
        pen, shift = drawing.pens[series.name], (index - (len(drawn) - 1) / 2) * apart
        runs = [
            [(point, places[point.x] + shift, y(point.y or 0)) for point in run]
            for is_known, run in groupby(series.points, lambda point: point.y is not None)
            if is_known
        ]
        placed = [each for run in runs for each in run]
        intervals = [
            ((x, y(p.low)), (x, top if p.high is None else y(p.high))) for p, x, _ in placed if p.low is not None
        ]
        canvas.lines(intervals, parts.tint(pen.colour, 0.55), 0.7)
        canvas.lines([[(x, height) for _, x, height in run] for run in runs], pen.colour, 1.3, pen.dashes)
        is_sparse = len(placed) <= _MOST_MARKED
        marked = [each for run in runs for each in run if is_sparse or len(run) == 1 or drawing.status(each[0])]
        drawing.dots(canvas, marked, pen, 2.8)


def heatmaps(drawing: Drawing) -> Iterator[Canvas]:
    (panel,) = drawing.panels
    columns = {
        name: index for index, name in enumerate(dict.fromkeys(str(point.x) for point in parts.points_of(panel)))
    }
    left, pages = parts.paged_rows([series.name for series in panel.series], 13.0)
    width = min((parts.WIDTH - left - 14) / len(columns), 80.0)
    values = [point.y for point in parts.points_of(panel) if point.y is not None]
    # A limit belongs to the scale, or else a grid of trifles would look alarming.
    darkest = max(map(abs, (*values, *drawing.limits(panel), *(guide.value for guide in panel.guides), 0.0)))
    shows_values = all(text_width(figure(value, panel.unit, bare=True)) + 2 < width - 1 for value in values)
    heads = {name: wrap(name, width - 3) if width > 45 else [fit(name, min(60.0, width + 26))] for name in columns}
    every = math.ceil((max(text_width(line) for lines in heads.values() for line in lines) + 3) / width - 1e-6)
    top = parts.LINE * (bool(panel.title) + max(map(len, heads.values()))) + 5
    key = f"{panel.value_label or 'Scale'}: palest is 0, darkest is {figure(darkest, panel.unit)}."
    key += " Orange is below 0." * (min(values, default=0) < 0)
    key += " A dash is withheld or undefined." * any(point.y is None for point in parts.points_of(panel))
    key_lines = wrap(key, parts.WIDTH - left)
    for page in pages:
        bottom = top + sum(row.height for row in page)
        canvas = drawing.canvas(bottom + 4 + parts.LINE * len(key_lines))
        canvas.text(left, 5, fit(panel.title, parts.WIDTH - left), bold=True)
        middles, heights = parts.name_rows(canvas, page, left - 8, top), {row.name: row.height for row in page}
        for name in list(columns)[::every]:
            for number, line in enumerate(reversed(heads[name])):
                x = max(left + (columns[name] + 0.5) * width, text_width(line) / 2)
                canvas.text(x, top - 7 - number * parts.LINE, line, align="center", colour=MUTED)
        judged = []
        for series in (series for series in panel.series if series.name in middles):
            y, height = middles[series.name], heights[series.name]
            for point in series.points:
                x = left + columns[str(point.x)] * width
                if point.y is None:
                    canvas.text(x + width / 2, y, "–", align="center", colour=MUTED)
                    continue
                shade = parts.tint(ACCENT if point.y >= 0 else SERIES[5], 0.04 + 0.46 * abs(point.y) / (darkest or 1))
                gap = min(1.0, width / 8)
                canvas.box(x + gap / 2, y - height / 2 + 0.5, width - gap, height - 1, shade)
                text = figure(point.y, panel.unit, bare=True) if shows_values else ""
                if not drawing.status(point):
                    canvas.text(x + width / 2, y, text, align="center")
                elif text and text_width(text) + 11 < width:
                    canvas.text(x + width / 2 + 4, y, text, align="center")
                    judged.append((point, x + (width - text_width(text)) / 2 - 1, y))
                else:
                    judged.append((point, x + width / 2, y))
        drawing.dots(canvas, judged, None)
        for number, line in enumerate(key_lines):
            canvas.text(left, bottom + 8 + number * parts.LINE, line, colour=MUTED)
        yield canvas


# What draws each style, and the most panels that share a picture.
_STYLES = {"dots": (rows, 4), "bars": (rows, 4), "stacked": (rows, 4), "lines": (lines, 6), "heatmap": (heatmaps, 1)}
