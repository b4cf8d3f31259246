"""The files of a pack."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.render.exports import junit_xml, measures_csv, results_json
from reportgen.render.formats import FILE_NAMES, PDF_FORMATS, document_and_kind, expanded
from reportgen.render.outline import Outline
from reportgen.render.pdf import NoPdfEngine
from reportgen.render.typesetter import Typesetter, typesetter_for
from reportgen.results import Results

if TYPE_CHECKING:
    from reportgen.render.html import Pages

log = logging.getLogger("reportgen")


def render_files(
    results: Results,
    formats: Collection[str],
    progress: Callable[[str], None],
    templates: Path | None = None,
    typesetter: Typesetter | None = None,
) -> dict[str, bytes]:
    """Each file's content by name. `typesetter` is one that was started early, to be ready by now."""
    wanted = expanded(formats)
    if not Outline(results, "dpia").sections:
        if any(name.startswith("dpia") for name in formats):
            log.warning("No DPIA document was written, because this pack has no DPIA sections.")
        wanted = [name for name in wanted if not name.startswith("dpia")]
    pdfs = {document_and_kind(name)[0]: name for name in wanted if name in PDF_FORMATS}
    with nullcontext(typesetter) if typesetter else typesetter_for(wanted) as second:
        files = {"results.json": results_json(results).encode()}
        if second:
            second.order(results, templates, list(pdfs), files["results.json"])
        progress("Writing the documents")
        # Imported only now, so that the PDF does not wait for matplotlib.
        from reportgen.render.html import Pages

        pages = Pages(results, templates)
        files["measures.csv"] = measures_csv(results).encode()
        files |= {FILE_NAMES[name]: _content(pages, name) for name in wanted if name not in PDF_FORMATS}
        if second:
            progress("Typesetting the PDF")
            try:
                files |= {FILE_NAMES[pdfs[document]]: pdf for document, pdf in second.collect().items()}
            except NoPdfEngine as error:
                log.warning("%s", error)
                instead = [name.replace("pdf", "html") for name in pdfs.values()]
                files |= {FILE_NAMES[name]: _content(pages, name) for name in instead if name not in wanted}
    return files


def _content(pages: Pages, name: str) -> bytes:
    """The writers are imported here, so that a build pays only for those that it uses."""
    document, kind = document_and_kind(name)
    if kind == "html":
        return pages.html("screen", f"{document}.html").encode()
    if kind == "docx":
        from reportgen.render.word import word_file

        return word_file(pages, document)
    if kind == "xlsx":
        from reportgen.render.workbook import workbook

        return workbook(pages.results)
    if kind == "junit":
        return junit_xml(pages.results)
    from reportgen.render.markdown_files import card_markdown, ci_markdown

    return (card_markdown if document == "card" else ci_markdown)(pages.results).encode()
