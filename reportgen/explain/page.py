"""Set an explanation as one page, and write it."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from reportgen.errors import InputError
from reportgen.explain.explanation import Explanation
from reportgen.record.manifest import MANIFEST
from reportgen.render.html import Medium, font_faces, templates_folder
from reportgen.render.pdf import NoPdfEngine, to_pdf
from reportgen.render.text import from_markdown

log = logging.getLogger("reportgen")


def to_html(explanation: Explanation, medium: Medium) -> str:
    loader = FileSystemLoader([*filter(None, [explanation.templates]), templates_folder()])
    environment = SandboxedEnvironment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["markdown"] = from_markdown
    fonts = Markup(font_faces() if medium == "screen" else "")
    return environment.get_template("explanation.html").render(page=explanation, fonts=fonts)


def write_page(
    explanation: Explanation, folder: Path | None, formats: Collection[str], *, overwrite: bool
) -> tuple[Path, ...]:
    folder = folder or Path("explanations")
    if any((place / MANIFEST).exists() and (place / "results.json").exists() for place in _around(folder)):
        raise InputError(
            f"{folder} is in a pack, which is forwarded and holds no personal data. Choose another folder."
        )
    stem = "explanation-" + re.sub(r"[^\w-]+", "-", explanation.reference).strip("-")[:60]
    contents: dict[Path, bytes] = {}
    if "pdf" in formats:
        try:
            contents[folder / f"{stem}.pdf"] = to_pdf(to_html(explanation, "print"))
        except NoPdfEngine as error:
            log.warning("%s", error)
    if "html" in formats or not contents:
        contents[folder / f"{stem}.html"] = to_html(explanation, "screen").encode()
    try:
        for path, content in contents.items():
            if not overwrite and path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} holds a different explanation. Choose another folder, or pass --overwrite.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.touch(0o600)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    return tuple(contents)


def _around(folder: Path) -> list[Path]:
    return [folder.resolve(), *folder.resolve().parents]
