"""The marks of a chart, placed in points from the top left."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from unicodedata import bidirectional, category

from reportgen.render.text import printable
from reportgen.render.theme import INK, SIZE

Spot = tuple[float, float]
MARKER_EDGE = 0.8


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
