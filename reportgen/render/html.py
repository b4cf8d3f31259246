"""Fill the templates."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from reportgen.render import cells, theme
from reportgen.render.text import from_markdown, with_keys
from reportgen.results import CHAPTERS, Chart, Results, Section, Table

Medium = Literal["screen", "print"]


def templates_folder() -> Path:
    """Inside the package when it was installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return next(folder for folder in (package / "templates", package.parent / "templates") if folder.is_dir())


@dataclass(frozen=True)
class Chapter:
    id: str
    number: str
    title: str
    sections: tuple[Section, ...]


def _chapters(results: Results) -> Iterator[Chapter]:
    """Long tables and charts move to the annex, under their section's name."""
    moved = [
        Section(id=f"{section.id}-tables", chapter="annex", title=f"{section.title}: further detail", blocks=blocks)
        for section in results.sections
        if (blocks := tuple(b for b in section.blocks if isinstance(b, Table | Chart) and b.in_annex))
    ]
    filled = [name for name in CHAPTERS if any(section.chapter == name for section in results.sections)]
    for number, name in enumerate(filled, 1):
        own = [section for section in results.sections if section.chapter == name]
        sections = (*own[:1], *moved, *own[1:]) if name == "annex" else tuple(own)
        yield Chapter(f"chapter-{name}", "A" if name == "annex" else str(number), CHAPTERS[name], sections)


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def font_faces() -> str:
    return "".join(
        f'@font-face{{font-family:"{theme.FONT}";font-style:{style};font-weight:{weight};'
        f"src:url({data_url('font/ttf', theme.font_file(face).read_bytes())})}}\n"
        for (style, weight), face in theme.FACES.items()
    )


class Pages:
    """One pack's documents. Its charts are drawn once, whichever documents are asked for."""

    def __init__(self, results: Results, templates: Path | None = None) -> None:
        self.results = results
        self.folders = [*filter(None, [templates]), templates_folder()]
        self.drawn: dict[int, list[str]] = {}

    def svgs(self, chart: Chart) -> list[str]:
        from reportgen.render.charts import draw

        if id(chart) not in self.drawn:
            self.drawn[id(chart)] = draw(chart, self.results, chart.title)
        return self.drawn[id(chart)]

    @cached_property
    def environment(self) -> SandboxedEnvironment:
        results = self.results
        environment = SandboxedEnvironment(
            loader=FileSystemLoader(self.folders),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {
            "markdown": from_markdown,
            "with_keys": with_keys,
            "long_date": lambda text: f"{(day := datetime.fromisoformat(text)).day} {day:%B %Y}",
            "cell": lambda content: cells.cell(content, results),
            "table_note": lambda table: cells.table_note(table, results),
            "columns": cells.columns,
            "alt_text": cells.alt_text,
            "svgs": lambda chart: [Markup(svg) for svg in self.svgs(chart)],
            "svg_url": lambda svg: data_url("image/svg+xml", svg.encode()),
        }
        environment.globals |= {
            "results": results,
            "chapters": list(_chapters(results)),
            "section_ids": {section.id for section in results.sections},
            "marks": theme.MARKS,
        }
        return environment

    def html(self, medium: Medium, template: str = "pack.html") -> str:
        """For print the fonts are left out, since the PDF engine takes them more quickly on their own."""
        fonts = Markup(font_faces() if medium == "screen" else "")
        return self.environment.get_template(template).render(medium=medium, fonts=fonts)
