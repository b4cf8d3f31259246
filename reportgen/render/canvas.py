"""A matplotlib figure on which marks are placed in points from the top left.

Axes and their ticks take most of matplotlib's time, and a chart here needs neither.
"""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from reportgen.render.theme import FONT, INK, font_file

SIZE = 8.0
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@cache
def _font(weight: int) -> FontProperties:
    fontManager.addfont(font_file("Semibold" if weight > 400 else "Regular"))
    return FontProperties(family=[FONT], weight=weight, size=SIZE)


def text_width(text: str) -> float:
    """A generous estimate, which also holds for a fallback font."""
    return SIZE * sum(1.0 if unicodedata.east_asian_width(c) in "WF" else 0.62 if c.isupper() else 0.5 for c in text)


def wrap(text: str, width: float, most: int = 3) -> list[str]:
    """Break text into lines. Beyond `most`, the middle is left out, since long names tend to differ at their ends."""
    lines = [""]
    for word in re.findall(r"[^\s_/-]*[\s_/-]*", text):
        for piece in [word] if text_width(word) <= width else word:
            if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    lines = [line.strip() for line in lines]
    return lines if len(lines) <= most else [*lines[: most - 1], f"…{lines[-1]}"]


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width / 72, height / 72), dpi=72, frameon=False)
        self.from_top = Affine2D().scale(1, -1).translate(0, height)

    def text(
        self, x: float, y: float, text: str, *, align: Any = "left", colour: str = INK, bold: bool = False
    ) -> None:
        """`y` is the middle of the line."""
        font, shown = _font(600 if bold else 400), _NOT_XML.sub(" ", text)
        label = Text(
            x,
            y + SIZE * 0.33,
            shown,
            color=colour,
            horizontalalignment=align,
            fontproperties=font,
            usetex=False,
            parse_math=False,
        )
        label.set_transform(self.from_top)
        self.figure.add_artist(label)

    def line(self, xs: Sequence[float], ys: Sequence[float], colour: str, width: float = 0.6, **style: Any) -> None:
        self.figure.add_artist(Line2D(xs, ys, color=colour, linewidth=width, transform=self.from_top, **style))

    def segments(
        self, ends: Iterable[tuple[float, float, float, float]], colour: str, width: float = 0.6, **style: Any
    ) -> None:
        """Separate strokes from (x, y) to (x, y), as one path."""
        if strokes := list(ends):
            xs = [value for x0, _, x1, _ in strokes for value in (x0, x1, float("nan"))]
            ys = [value for _, y0, _, y1 in strokes for value in (y0, y1, float("nan"))]
            self.line(xs, ys, colour, width, solid_capstyle="butt", **style)

    def markers(
        self, points: Sequence[tuple[float, float]], shape: str, colour: str, *, hollow: bool = False, size: float = 4.6
    ) -> None:
        if points:
            xs, ys = zip(*points, strict=True)
            face = "white" if hollow else colour
            self.line(xs, ys, colour, linestyle="none", marker=shape, markersize=size, markerfacecolor=face)

    def box(self, x: float, y: float, width: float, height: float, colour: Any) -> None:
        self.figure.add_artist(Rectangle((x, y), width, height, facecolor=colour, linewidth=0, transform=self.from_top))

    def svg(self, salt: str) -> str:
        """`salt` keeps the ids of markers apart when several charts share a page."""
        out = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}), warnings.catch_warnings():
            # The text stays text, so it is the viewer's fonts that supply any glyph that ours lacks.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            canvas: Any = FigureCanvasSVG(self.figure)
            canvas.print_svg(out, metadata={"Date": None})
        svg = out.getvalue()
        svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
        return re.sub(r">\s+<", "><", re.sub(r'<g id="\w+">', "<g>", svg)).replace(f"'{FONT}'", f"'{FONT}', sans-serif")
