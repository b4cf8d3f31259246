"""The colours, marks and typeface that the pages and the charts share."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

INK, MUTED, RULE, ACCENT = "#1b2430", "#566070", "#d9dde3", "#14467a"
# From Okabe and Ito's colour-blind-safe palette. Markers and dashes also differ, for greyscale.
SERIES = ("#14467a", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#8c8c8c")
FONT = "Source Sans Pro"
FACES = {("normal", 400): "Regular", ("normal", 600): "Semibold", ("italic", 400): "It"}


class Mark(NamedTuple):
    word: str
    shape: str


MARKS = {
    "pass": Mark("Pass", "✓"),
    "pass_with_exceptions": Mark("Pass with exceptions", "✓"),
    "review": Mark("Needs review", "▲"),
    "fail": Mark("Fail", "■"),
    "concern": Mark("Concern", "▲"),
    "inconclusive": Mark("Inconclusive", "◆"),
    "not_assessed": Mark("Not assessed", "☐"),
    "measured": Mark("Measured", "◉"),
    "declared": Mark("Declared", "▶"),
    "missing": Mark("Missing", "☐"),
}


def font_file(face: str) -> Path:
    return Path(str(files("font_source_sans_pro"))) / "files" / f"SourceSansPro-{face}.ttf"
