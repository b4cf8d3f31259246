"""Fill the templates, the user's first, in a sandbox."""

import base64
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Literal

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, StrictUndefined, TemplateNotFound
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen.errors import InputError, listing
from reportgen.render import cells, front, outline, theme
from reportgen.render.canvas import Canvas, svg
from reportgen.render.charts import draw
from reportgen.render.exports import inputs_json
from reportgen.render.outline import Outline
from reportgen.render.pdf import Attachment, Press
from reportgen.render.text import from_markdown, printable, shortened, with_keys
from reportgen.render.theme import Look, advances
from reportgen.results import Results
from reportgen.text.words import long_date

Medium = Literal["screen", "print"]

# A template can copy what it includes into the pack, so it gets no keys or data, and nothing that lies beside a spec.
_PART_SUFFIXES = (".html", ".css", ".svg", ".j2", ".jinja")


def templates_folder() -> Path:
    """Inside the package when it was installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return next(folder for folder in (package / "templates", package.parent / "templates") if folder.is_dir())


class _UserLoader(FileSystemLoader):
    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        folder = Path(self.searchpath[0])
        if (folder / template).is_file() and not (folder / template).resolve().is_relative_to(folder):
            raise InputError(f"The template {template!r} is outside the templates folder. Copy it into the folder.")
        if (folder / template).is_file() and not (templates_folder() / template).is_file():
            if Path(template).suffix not in _PART_SUFFIXES or any(part[0] == "." for part in Path(template).parts):
                raise InputError(f"A template may include only {listing(_PART_SUFFIXES)} files, and not {template!r}.")
            if any(path.suffix in (".yaml", ".yml") for path in folder.iterdir()):
                raise InputError(f"To include {template!r}, move the templates to a folder that holds no spec.")
        try:
            return super().get_source(environment, template)
        except UnicodeDecodeError:
            raise InputError(f"The template {template!r} is not UTF-8 text. Save it as UTF-8.") from None


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"The templates folder {folder} does not exist. Give the folder that holds your templates.")
    names = sorted(path.name for path in templates_folder().iterdir())
    if not any((folder / name).is_file() for name in names):
        raise InputError(f"No file in {folder} replaces a template. Name yours as one of {listing(names, 30)}.")


def _sandbox(folder: Path | None) -> Environment:
    built_in = FileSystemLoader(templates_folder())
    return ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([_UserLoader(folder.resolve()), built_in]) if folder else built_in,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )


_built_in_sandbox = cache(_sandbox)


def sandbox(folder: Path | None) -> Environment:
    """The built-in templates are compiled once. A user's are read afresh, since they may have been edited."""
    return _sandbox(folder) if folder else _built_in_sandbox(None)


@contextmanager
def blaming(folder: Path | None) -> Iterator[None]:
    """Turn a failure that a user's template caused into an error with its file and line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if folder is None:
            raise
        frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).suffix in (".html", ".css")]
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder.resolve())]
        where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else f"folder {folder.name}"
        cause = (
            f"there is no template {error.name!r}" if isinstance(error, TemplateNotFound) else str(error).rstrip(".")
        )
        raise InputError(f"Template {where}: {cause}. Correct it, or remove it to use the built-in one.") from None


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def font_faces() -> str:
    return theme.face_rules(lambda face: data_url("font/ttf", theme.font_file(face).read_bytes()))


def css_string(text: str) -> Markup:
    return Markup('"' + re.sub(r"[^\w .·-]", lambda match: f"\\{ord(match[0]):06x} ", text) + '"')


def _environment(templates: Path | None) -> Environment:
    environment = sandbox(templates)
    environment.filters |= {
        "markdown": from_markdown,
        "with_keys": with_keys,
        "shortened": shortened,
        "css_string": css_string,
        "long_date": long_date,
        "line": front.line_of,
        "columns": cells.columns,
        "is_short": cells.is_short,
        "statement": cells.statement_markup,
        "alt_text": cells.alt_text,
        "png_url": partial(data_url, "image/png"),
    }
    environment.globals |= {"marks": theme.MARKS, "caveat": outline.CAVEAT, "legend": outline.LEGEND}
    return environment


def warm_up() -> str:
    """Compile the templates and measure the typeface, and give a scrap of HTML that uses each face."""
    environment = _environment(None)
    for name in environment.list_templates(filter_func=lambda name: name != "explanation.html"):
        environment.get_template(name)
    advances()
    return f'<html lang="en" style="font-family:{theme.FONT}"><title>a</title>a <b>b</b> <i>c</i>'


def _picture(canvas: Canvas, medium: Medium) -> str:
    """WeasyPrint sets an SVG's text letter by letter, so for print the template sets the labels that need shaping."""
    if medium == "screen":
        return Markup(svg(canvas, canvas.labels))
    return data_url("image/svg+xml", svg(canvas, (each for each in canvas.labels if not each.needs_shaping)).encode())


class Pages:
    """One pack's documents. Its charts are drawn once, whichever documents are asked for."""

    def __init__(self, results: Results, templates: Path | None = None) -> None:
        if templates:
            check_folder(templates)
        self.results, self.templates, self.look = results, templates, Look.of(results)
        self.outline = cache(partial(Outline, results))
        self.canvases = cache(lambda chart: list(draw(chart, results)))

    def html(self, medium: Medium, template: str = "pack.html") -> str:
        """For print the fonts are left out, since the PDF engine takes them more quickly on their own."""
        results, name = self.results, template.removesuffix(".html")
        context = {
            "results": results,
            "medium": medium,
            "look": self.look,
            "outline": self.outline(name if name in outline.TITLES else "pack"),
            "masthead": outline.masthead(results),
            "about": front.about(results),
            "most_title": front.MOST_TITLE,
            "first_page": lambda: front.first_page(results, self.look),
            "second_page": lambda: front.second_page(results, self.look),
            "cell": lambda content: cells.cell(content, results),
            "table_note": lambda table: cells.table_note(table, results),
            "canvases": self.canvases,
            "pictures": lambda chart: [_picture(canvas, medium) for canvas in self.canvases(chart)],
            "fonts": Markup(font_faces() if medium == "screen" else ""),
        }
        with blaming(self.templates):
            return _environment(self.templates).get_template(template).render(context)

    def pdf(self, press: Press, document: str, results_json: bytes) -> bytes:
        """Only the pack has attachments: a document that is sent alone should not carry everything else with it."""
        created = datetime.fromisoformat(self.results.created)
        attachments = [
            Attachment("results.json", "Every measure, finding and declaration", results_json, created),
            Attachment("inputs.json", "The manifest of inputs", inputs_json(self.results).encode(), created),
        ]
        return press.pdf(self.html("print", f"{document}.html"), attachments if document == "pack" else ())
