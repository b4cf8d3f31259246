"""A chart as PNG, for Word. Matplotlib draws it without axes, whose ticks would take most of its time."""

import io
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from reportgen.render.canvas import MARKER_EDGE, Box, Canvas, Label, Markers, Strokes
from reportgen.render.theme import FONT, SIZE, advances, font_file

_GAP = (float("nan"), float("nan"))


def png(canvas: Canvas) -> bytes:
    """Under matplotlib's default settings, whatever a notebook or a matplotlibrc has chosen."""
    _register_fonts()
    out, foreign = io.BytesIO(), {c for label in canvas.labels for c in label.text} - advances().keys()
    families = [FONT, *_fallbacks(foreign)]
    with matplotlib.rc_context(_defaults()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((canvas.width / 72, canvas.height / 72), dpi=72)
        from_top = Affine2D().scale(1 / 72, -1 / 72).translate(0, canvas.height / 72) + figure.dpi_scale_trans
        for artist in (*map(_artist, canvas.marks), *(_text(label, families) for label in canvas.labels)):
            artist.set(transform=from_top, zorder=0)
            figure.add_artist(artist)
        FigureCanvasAgg(figure).print_figure(out, dpi=220, facecolor="white", metadata={"Software": None})
    return out.getvalue()


def _artist(mark: Box | Strokes | Markers) -> PathPatch | Line2D:
    if isinstance(mark, Box):
        corners = Path.unit_rectangle().transformed(Affine2D().scale(mark.width, mark.height).translate(mark.x, mark.y))
        return PathPatch(corners, facecolor=mark.colour, linewidth=0)
    if isinstance(mark, Strokes):
        xs, ys = zip(*(spot for line in mark.lines for spot in (*line, _GAP)), strict=True)
        dashes: Any = (0, mark.dashes) if mark.dashes else "-"
        return Line2D(xs, ys, color=mark.colour, linewidth=mark.width, linestyle=dashes, solid_capstyle="butt")
    xs, ys = zip(*mark.spots, strict=True)
    style: dict[str, Any] = {"markersize": mark.size, "markerfacecolor": mark.face, "markeredgewidth": MARKER_EDGE}
    return Line2D(xs, ys, color=mark.colour, linestyle="none", marker=mark.shape, **style)


def _text(label: Label, families: list[str]) -> Text:
    # A fallback font seldom has our bold, and matplotlib would complain of it.
    is_ours = len(families) == 1 or set(label.text) <= advances().keys()
    font = FontProperties(family=[FONT] if is_ours else families, weight=label.weight if is_ours else 400, size=SIZE)
    style: dict[str, Any] = {"color": label.colour, "horizontalalignment": label.align, "parse_math": False}
    return Text(label.x, label.baseline, label.text, fontproperties=font, **style)


@cache
def _defaults() -> dict[Any, Any]:
    drawing = ("figure.", "font.", "lines.", "patch.", "path.", "savefig.", "text.")
    return {name: value for name, value in matplotlib.rcParamsDefault.items() if name.startswith(drawing)}


@cache
def _register_fonts() -> None:
    for face in ("Regular", "Semibold"):
        fontManager.addfont(font_file(face))


def _fallbacks(characters: set[str]) -> Iterator[str]:
    """Installed families that have these characters, since matplotlib does not look for any itself."""
    plain = (font for font in fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name)
    for font in sorted(plain, key=lambda font: ("Sans" not in font.name, font.name, font.fname)):
        if not characters:
            return
        if found := {character for character in characters if get_font(font.fname).get_char_index(ord(character))}:
            characters = characters - found
            yield font.name
