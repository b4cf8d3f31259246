"""The marks of a chart, placed in points from the top left, and the same as SVG."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from typing import Any, NamedTuple
from unicodedata import bidirectional, category

from matplotlib.markers import MarkerStyle

from reportgen.render.text import printable
from reportgen.render.theme import FONT, INK, SIZE

Spot = tuple[float, float]
MARKER_EDGE = 0.8
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


class Label(NamedTuple):
    x: float
    baseline: float
    text: str
    align: Any
    colour: str
    weight: int

    @property
    def needs_shaping(self) -> bool:
        """Whether it would read wrongly if set letter by letter from the left, as Arabic, Hebrew and Hindi would."""
        return any(bidirectional(c) in ("R", "AL", "AN", "NSM", "BN") or category(c) == "Mc" for c in self.text)


class Strokes(NamedTuple):
    lines: Sequence[Sequence[Spot]]
    colour: str
    width: float
    dashes: tuple[float, ...]
    """In line widths."""


class Markers(NamedTuple):
    spots: Sequence[Spot]
    shape: str
    colour: str
    face: str
    size: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.marks: list[Box | Strokes | Markers] = []
        self.labels: list[Label] = []

    def text(
        self, x: float, y: float, text: str, *, align: str = "left", colour: str = INK, bold: bool = False
    ) -> None:
        """`y` is the middle of the line."""
        if shown := " ".join(printable(text).split()):
            self.labels.append(Label(x, y + SIZE * 0.33, shown, align, colour, 600 if bold else 400))

    def lines(
        self, lines: Iterable[Sequence[Spot]], colour: str, width: float = 0.6, dashes: tuple[float, ...] = ()
    ) -> None:
        if drawn := [line for line in lines if len(line) > 1]:
            self.marks.append(Strokes(drawn, colour, width, dashes))

    def markers(
        self, spots: Sequence[Spot], shape: str, colour: str, *, hollow: bool = False, size: float = 4.6
    ) -> None:
        if spots:
            self.marks.append(Markers(spots, shape, colour, "#ffffff" if hollow else colour, size))

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.marks.append(Box(x, y, width, height, colour))


def svg(canvas: Canvas, labels: Iterable[Label]) -> str:
    """One path for each set of marks, since the PDF engine is slow over many elements. Text stays text."""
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
