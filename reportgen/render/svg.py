"""A chart as SVG. Each set of marks is one path, since the PDF engine is slow over many elements."""

from collections.abc import Iterable
from functools import cache
from html import escape
from typing import Any

from matplotlib.markers import MarkerStyle

from reportgen.render.canvas import MARKER_EDGE, Box, Canvas, Label, Markers, Spot, Strokes
from reportgen.render.theme import FONT, SIZE

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def svg(canvas: Canvas, labels: Iterable[Label]) -> str:
    """The text stays text, so it is the viewer's fonts that supply any glyph that ours lacks."""
    width, height = f"{canvas.width:g}", f"{canvas.height:g}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" '
        f'stroke-linejoin="round" font-family="{FONT},sans-serif" font-size="{SIZE}">'
        f"{''.join(map(_mark, canvas.marks))}{''.join(map(_text, labels))}</svg>"
    )


def _path(lines: Iterable[Iterable[Spot]], end: str = "") -> str:
    return "".join("M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in line) + end for line in lines)


@cache
def _corners(shape: str, size: float) -> list[Spot]:
    marker: Any = MarkerStyle(shape)
    (outline,) = marker.get_path().to_polygons(marker.get_transform().frozen().scale(size, -size))
    return [(x, y) for x, y in outline[:-1].tolist()]


def _mark(mark: Box | Strokes | Markers) -> str:
    if isinstance(mark, Box):
        x, y, width, height, colour = mark
        return f'<path d="M{x:.2f} {y:.2f}h{width:.2f}v{height:.2f}H{x:.2f}z" fill="{colour}"/>'
    if isinstance(mark, Strokes):
        dashes = " ".join(f"{length * mark.width:g}" for length in mark.dashes) or "none"
        pen = f'stroke="{mark.colour}" stroke-width="{mark.width}" stroke-dasharray="{dashes}"'
        return f'<path d="{_path(mark.lines)}" fill="none" {pen}/>'
    shapes = _path(([(x + dx, y + dy) for dx, dy in _corners(mark.shape, mark.size)] for x, y in mark.spots), "z")
    return f'<path d="{shapes}" fill="{mark.face}" stroke="{mark.colour}" stroke-width="{MARKER_EDGE}"/>'


def _text(label: Label) -> str:
    place = f'x="{label.x:.2f}" y="{label.baseline:.2f}" text-anchor="{_ANCHORS[label.align]}"'
    return f'<text {place} fill="{label.colour}" font-weight="{label.weight}">{escape(label.text)}</text>'
