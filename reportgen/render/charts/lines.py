"""Lines over a number or a run of periods, in a grid of panels."""

import math
from collections.abc import Iterator
from itertools import groupby

from reportgen.render.canvas import Canvas
from reportgen.render.charts.parts import LIMIT_DASHES, LINE, WIDTH, Drawing, points_of, tint
from reportgen.render.measuring import fit, text_width
from reportgen.render.scales import Scale
from reportgen.render.theme import MUTED, RED, RULE
from reportgen.results import Panel

_MOST_MARKED = 12


def lines(drawing: Drawing) -> Iterator[Canvas]:
    panels = drawing.panels
    across = min(len(panels), 2 if len(panels) == 4 else 3)
    width, plot = WIDTH / across, 112.0 if len(panels) <= 3 else 86.0
    top = 8 + LINE * (any(panel.title for panel in panels) + any(map(_value_label, panels)))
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
    xs = list(dict.fromkeys(point.x for point in points_of(panel)))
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
        values += [point.x for point in points_of(panel) if not isinstance(point.x, str)]
    y = Scale.covering(values, bottom, top, panel.unit, 5)
    left = edge + max(27.0, *(text_width(y.label(tick)) + 5 for tick in y.ticks))
    places, ticks = _places(panel, left, right, values if panel.diagonal else [])

    canvas.lines([((left, y(tick)), (right, y(tick))) for tick in y.ticks], RULE, 0.5)
    canvas.lines(
        [((left, bottom), (right, bottom)), *(((at, bottom), (at, bottom + 2.5)) for at, _ in ticks)], MUTED, 0.5
    )
    canvas.lines([((left, y(guide.value)), (right, y(guide.value))) for guide in panel.guides], MUTED)
    canvas.lines([((left, y(v)), (right, y(v))) for v in drawing.limits(panel)], RED, 0.9, LIMIT_DASHES)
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
        canvas.lines(intervals, tint(pen.colour, 0.55), 0.7)
        canvas.lines([[(x, height) for _, x, height in run] for run in runs], pen.colour, 1.3, pen.dashes)
        is_sparse = len(placed) <= _MOST_MARKED
        marked = [each for run in runs for each in run if is_sparse or len(run) == 1 or drawing.status(each[0])]
        drawing.dots(canvas, marked, pen, 2.8)
