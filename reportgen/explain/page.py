"""Set an explanation as one page, and write it."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from markupsafe import Markup

from reportgen.errors import InputError
from reportgen.explain.explanation import Explanation
from reportgen.record.writing import check_outside_packs
from reportgen.render.html import Medium, font_faces
from reportgen.render.pdf import NoPdfEngine, to_pdf
from reportgen.render.templating import blaming, sandbox
from reportgen.render.text import from_markdown

log = logging.getLogger("reportgen")


def to_html(explanation: Explanation, medium: Medium) -> str:
    environment = sandbox(explanation.templates).overlay(lstrip_blocks=False)
    environment.filters = {**environment.filters, "markdown": from_markdown}
    fonts = Markup(font_faces() if medium == "screen" else "")
    with blaming(explanation.templates):
        return environment.get_template("explanation.html").render(page=explanation, fonts=fonts)


def write_page(
    explanation: Explanation, folder: Path | None, formats: Collection[str], *, overwrite: bool
) -> tuple[Path, ...]:
    folder = folder or Path("explanations")
    stem = "explanation-" + re.sub(r"[^\w-]+", "-", explanation.reference).strip("-")[:60]
    check_outside_packs(folder / stem)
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
