"""A grid of shaded cells, with a row for each series."""

import math
from collections.abc import Iterator

from reportgen.render.canvas import Canvas
from reportgen.render.charts.parts import LINE, WIDTH, Drawing, name_rows, paged_rows, points_of, tint
from reportgen.render.measuring import fit, text_width, wrap
from reportgen.render.theme import ACCENT, MUTED, SERIES
from reportgen.wording import figure


def heatmaps(drawing: Drawing) -> Iterator[Canvas]:
    (panel,) = drawing.panels
    columns = {name: index for index, name in enumerate(dict.fromkeys(str(point.x) for point in points_of(panel)))}
    left, pages = paged_rows([series.name for series in panel.series], 13.0)
    width = min((WIDTH - left - 14) / len(columns), 80.0)
    values = [point.y for point in points_of(panel) if point.y is not None]
    # A limit belongs to the scale, or else a grid of trifles would look alarming.
    darkest = max(map(abs, (*values, *drawing.limits(panel), *(guide.value for guide in panel.guides), 0.0)))
    shows_values = all(text_width(figure(value, panel.unit, bare=True)) + 2 < width - 1 for value in values)
    heads = {name: wrap(name, width - 3) if width > 45 else [fit(name, min(60.0, width + 26))] for name in columns}
    every = math.ceil((max(text_width(line) for lines in heads.values() for line in lines) + 3) / width - 1e-6)
    top = LINE * (bool(panel.title) + max(map(len, heads.values()))) + 5
    key = f"{panel.value_label or 'Scale'}: palest is 0, darkest is {figure(darkest, panel.unit)}."
    key += " Orange is below 0." * (min(values, default=0) < 0)
    key += " A dash is withheld or undefined." * any(point.y is None for point in points_of(panel))
    key_lines = wrap(key, WIDTH - left)
    for page in pages:
        bottom = top + sum(row.height for row in page)
        canvas = drawing.canvas(bottom + 4 + LINE * len(key_lines))
        canvas.text(left, 5, fit(panel.title, WIDTH - left), bold=True)
        middles, heights = name_rows(canvas, page, left - 8, top), {row.name: row.height for row in page}
        for name in list(columns)[::every]:
            for number, line in enumerate(reversed(heads[name])):
                x = max(left + (columns[name] + 0.5) * width, text_width(line) / 2)
                canvas.text(x, top - 7 - number * LINE, line, align="center", colour=MUTED)
        judged = []
        for series in (series for series in panel.series if series.name in middles):
            y, height = middles[series.name], heights[series.name]
            for point in series.points:
                x = left + columns[str(point.x)] * width
                if point.y is None:
                    canvas.text(x + width / 2, y, "–", align="center", colour=MUTED)
                    continue
                shade = tint(ACCENT if point.y >= 0 else SERIES[5], 0.04 + 0.46 * abs(point.y) / (darkest or 1))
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
            canvas.text(left, bottom + 8 + number * LINE, line, colour=MUTED)
        yield canvas
