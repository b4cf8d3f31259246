"""The house style that a pack's results carry."""

import base64
from dataclasses import dataclass

from reportgen.render.text import printable, shortened
from reportgen.render.theme import ACCENT, INK
from reportgen.results import Results

# In points.
PAPERS = {"a4": (595.3, 841.9), "letter": (612.0, 792.0), "legal": (612.0, 1008.0)}
SIDE, TOP, BOTTOM = 56.7, 62.4, 56.7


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
