"""The colours, marks and typeface that the pages and the charts share."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

INK, MUTED, RULE, ACCENT = "#1b2430", "#566070", "#d9dde3", "#14467a"
GREEN, AMBER, RED = "#17663a", "#8a5200", "#b3261e"
# From Okabe and Ito's colour-blind-safe palette. Markers and dashes also differ, for greyscale.
SERIES = ("#14467a", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#8c8c8c")
FONT = "Source Sans Pro"
FACES = {("normal", 400): "Regular", ("normal", 600): "Semibold", ("italic", 400): "It"}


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
    "missing": Mark("Missing", "☐", RED),
}


def font_file(face: str) -> Path:
    return Path(str(files("font_source_sans_pro"))) / "files" / f"SourceSansPro-{face}.ttf"


def face_rules(address_of: Callable[[str], str]) -> str:
    return "".join(
        f'@font-face{{font-family:"{FONT}";font-style:{style};font-weight:{weight};src:url("{address_of(face)}")}}\n'
        for (style, weight), face in FACES.items()
    )
