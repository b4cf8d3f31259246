"""Draw a chart from its stored numbers."""

from collections.abc import Iterator
from itertools import groupby

from reportgen.render.canvas import Canvas
from reportgen.render.charts.parts import Drawing, evenly
from reportgen.render.charts.styles import heatmaps, lines, rows
from reportgen.results import Chart, Panel, Results

# What draws each style, and the most panels that share a picture.
_STYLES = {"dots": (rows, 4), "bars": (rows, 4), "stacked": (rows, 4), "lines": (lines, 6), "heatmap": (heatmaps, 1)}


def draw(chart: Chart, results: Results) -> Iterator[Canvas]:
    """One picture, or several where the panels are of different kinds or would not fit on a page."""
    for (painter, most), alike in groupby(filter(_has_points, chart.panels), lambda panel: _STYLES[panel.style]):
        for panels in evenly(list(alike), most):
            yield from painter(Drawing(panels, results))


def _has_points(panel: Panel) -> bool:
    return any(series.points for series in panel.series)
