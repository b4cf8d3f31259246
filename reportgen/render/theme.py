"""The house style that the pages and the charts share: colours, marks, paper, and the typeface with its widths."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from fontTools.ttLib import TTFont

from reportgen.render.text import printable, shortened
from reportgen.results import Results

INK, MUTED, RULE, ACCENT = "#1b2430", "#566070", "#d9dde3", "#14467a"
GREEN, AMBER, RED = "#17663a", "#8a5200", "#b3261e"
# From Okabe and Ito's colour-blind-safe palette. Markers and dashes also differ, for greyscale.
SERIES = ("#14467a", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#8c8c8c")
FONT = "Source Sans Pro"
FACES = {("normal", 400): "Regular", ("normal", 600): "Semibold", ("italic", 400): "It"}

SIZE = 8.0

# In points.
PAPERS = {"a4": (595.3, 841.9), "letter": (612.0, 792.0), "legal": (612.0, 1008.0)}
SIDE, TOP, BOTTOM = 56.7, 62.4, 56.7


class Mark(NamedTuple):
    word: str
    shape: str
    colour: str

    def __str__(self) -> str:
        return f"{self.shape}\N{NO-BREAK SPACE}{self.word}"


MARKS = {
    "pass": Mark("Pass", "✓", GREEN),
    "pass_with_exceptions": Mark("Pass with exceptions", "✓", GREEN),
    "review": Mark("Needs review", "▲", AMBER),
    "fail": Mark("Fail", "■", RED),
    "concern": Mark("Concern", "▲", AMBER),
    "inconclusive": Mark("Inconclusive", "◆", AMBER),
    "not_assessed": Mark("Not assessed", "☐", MUTED),
    "measured": Mark("Measured", "◉", ACCENT),
    "declared": Mark("Declared", "▶", MUTED),
    "derived": Mark("Derived", "▷", MUTED),
    "missing": Mark("Missing", "☐", RED),
}


def font_file(face: str) -> Path:
    return Path(str(files("font_source_sans_pro"))) / "files" / f"SourceSansPro-{face}.ttf"


def face_rules(address_of: Callable[[str], str]) -> str:
    return "".join(
        f'@font-face{{font-family:"{FONT}";font-style:{style};font-weight:{weight};src:url("{address_of(face)}")}}\n'
        for (style, weight), face in FACES.items()
    )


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


@dataclass(frozen=True)
class Look:
    accent: str
    heading: str
    text: str
    paper: str
    logo: bytes | None
    confidentiality: str
    running_head: str
    footer: str

    @classmethod
    def of(cls, results: Results) -> "Look":
        report, colours = results.report, results.report.get("colours", {})
        accent, pack_id = colours.get("accent", ACCENT), results.provenance.get("id")
        return cls(
            accent=accent,
            heading=legible(accent),
            text=legible(colours.get("text", INK)),
            paper=report.get("paper", "a4"),
            logo=base64.b64decode(report["logo"]) if "logo" in report else None,
            confidentiality=printable(report.get("confidentiality", "")),
            running_head=printable(f"{shortened(results.title, 60)} · release {shortened(results.release, 24)}"),
            footer=printable(" · ".join(filter(None, (pack_id and f"Pack {pack_id}", report.get("reference"))))),
        )

    @property
    def text_area(self) -> tuple[float, float]:
        width, height = PAPERS[self.paper]
        return width - 2 * SIDE, height - TOP - BOTTOM


def legible(colour: str) -> str:
    """Darken a colour until its contrast with white is the 4.5 that WCAG 2 asks of text."""
    channels = list(bytes.fromhex(colour.removeprefix("#")))
    while 1.05 / (_luminance(channels) + 0.05) < 4.5:
        channels = [int(channel * 0.96) for channel in channels]
    return f"#{bytes(channels).hex()}"


def _luminance(channels: list[int]) -> float:
    linear = [c / 255 / 12.92 if c / 255 <= 0.04045 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
