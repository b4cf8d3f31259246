"""Paint a chart straight into WeasyPrint's page.

Given SVG, WeasyPrint shapes each letter by itself and styles each mark, which costs more than all of a pack's prose.
This uses two of its inner functions instead, so its major version is pinned.
"""

from functools import cache
from types import SimpleNamespace
from typing import Any

from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from tinycss2.color4 import parse_color
from weasyprint.draw.text import draw_emojis, draw_first_line
from weasyprint.matrix import Matrix
from weasyprint.text.line_break import split_first_line

from reportgen.render.canvas import MARKER_EDGE, Box, Canvas, Label, Markers, Strokes
from reportgen.render.theme import SIZE

_BEFORE_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}
_colour = cache(parse_color)


class PaintedChart:
    """A canvas as one of WeasyPrint's images."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas

    def get_intrinsic_size(self, resolution: float, font_size: float) -> tuple[float, float, float]:
        return self.canvas.width, self.canvas.height, self.canvas.width / self.canvas.height

    def draw(self, stream: Any, width: float, height: float, style: Any) -> None:
        stream.transform(a=width / self.canvas.width, d=height / self.canvas.height)
        stream.set_line_join(1)
        for mark in self.canvas.marks:
            if isinstance(mark, Box):
                stream.set_color(_colour(mark.colour))
                stream.rectangle(*mark[:4])
                stream.fill()
            elif isinstance(mark, Strokes):
                _strokes(stream, mark)
            else:
                _markers(stream, mark)
        styles = {weight: style.copy() for weight in (400, 600)}
        for weight, own in styles.items():
            own.update(font_size=SIZE, font_weight=weight)
        for label in self.canvas.labels:
            _label(stream, label, styles[label.weight])


def _pen(stream: Any, colour: str, width: float, dashes: tuple[float, ...] = ()) -> None:
    stream.set_color(_colour(colour), stroke=True)
    stream.set_line_width(width)
    stream.set_dash([length * width for length in dashes], 0)


def _strokes(stream: Any, mark: Strokes) -> None:
    _pen(stream, mark.colour, mark.width, mark.dashes)
    for first, *rest in mark.lines:
        stream.move_to(*first)
        for spot in rest:
            stream.line_to(*spot)
    stream.stroke()


@cache
def _outline(shape: str, size: float) -> list[tuple[int, list[float]]]:
    marker = MarkerStyle(shape)
    segments = marker.get_path().iter_segments(marker.get_transform().frozen().scale(size, -size), simplify=False)  # type: ignore[attr-defined]
    return [(int(code), [] if code == Path.CLOSEPOLY else list(map(float, points))) for points, code in segments]


def _markers(stream: Any, mark: Markers) -> None:
    _pen(stream, mark.colour, MARKER_EDGE)
    stream.set_color(_colour(mark.face))
    steps = {Path.MOVETO: stream.move_to, Path.LINETO: stream.line_to, Path.CURVE4: stream.curve_to}
    for spot in mark.spots:
        for code, points in _outline(mark.shape, mark.size):
            steps.get(Path.code_type(code), stream.close)(
                *(value + spot[index % 2] for index, value in enumerate(points))
            )
    stream.fill_and_stroke()


def _label(stream: Any, label: Label, style: Any) -> None:
    layout, _, _, width, _, baseline = split_first_line(label.text, style, None, None, 0)
    x = label.x - width * _BEFORE_ANCHOR[label.align]
    layout.reactivate(style)
    box = SimpleNamespace(pango_layout=layout, style=style, text=label.text, baseline=baseline)
    stream.set_color(_colour(label.colour))
    stream.begin_text()
    emojis = draw_first_line(stream, box, "none", "none", Matrix(d=-1, e=x, f=label.baseline))
    stream.end_text()
    draw_emojis(stream, style, x, label.baseline, emojis)
