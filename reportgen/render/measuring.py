"""How much room text takes, before anything has laid it out."""

import re
from functools import cache

from fontTools.ttLib import TTFont

from reportgen.render.theme import font_file

SIZE = 8.0


@cache
def advances() -> dict[str, float]:
    """The width of each character that the typeface has, in ems."""
    with TTFont(font_file("Regular")) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}


def text_width(text: str) -> float:
    """In points at `SIZE`, with a little to spare for bold. A character from a fallback font is taken as square."""
    known = advances()
    return SIZE * 1.04 * sum(known.get(character, 1.0) for character in text)


def wrap(text: str, width: float, most: int = 3) -> list[str]:
    """Break text into lines. Beyond `most`, the middle is left out, since long names tend to differ at their ends."""
    lines, used = [""], 0.0
    for word in re.findall(r"[^\s_/-]*[\s_/-]*", " ".join(text.split())):
        for piece in [word] if text_width(word.rstrip()) <= width else word:
            if lines[-1] and used + text_width(piece.rstrip()) > width + 1e-6:
                lines, used = [*lines, ""], 0.0
            lines[-1] += piece
            used += text_width(piece)
    lines = [line.strip() for line in lines]
    return lines if len(lines) <= most else [*lines[: most - 1], fit(" ".join(lines[most - 1 :]), width)]


def fit(text: str, width: float) -> str:
    """One line, with its middle left out if it is too long."""
    shown, kept = text, min(len(text), int(width))
    while kept and text_width(shown) > width:
        kept -= 1
        shown = f"{text[: (kept + 1) // 2].rstrip()}…{text[len(text) - kept // 2 :].lstrip()}"
    return shown
