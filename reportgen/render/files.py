"""The files of a pack."""

import logging
from collections.abc import Callable, Collection
from pathlib import Path

from reportgen.render.exports import measures_csv, results_json
from reportgen.render.html import Pages
from reportgen.render.pdf import NoPdfEngine, to_pdf
from reportgen.results import Results

log = logging.getLogger("reportgen")


def render_files(
    results: Results, formats: Collection[str], progress: Callable[[str], None], templates: Path | None = None
) -> dict[str, bytes]:
    files = {"results.json": results_json(results).encode(), "measures.csv": measures_csv(results).encode()}
    pages, wants_html = Pages(results, templates), "html" in formats
    if "pdf" in formats:
        progress("Typesetting the PDF")
        try:
            files["pack.pdf"] = to_pdf(pages.html("print"))
        except NoPdfEngine as error:
            log.warning("%s", error)
            wants_html = True
    if wants_html:
        progress("Writing the HTML")
        files["pack.html"] = pages.html("screen").encode()
    return files
