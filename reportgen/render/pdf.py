"""HTML to tagged PDF/A-3, reading no file and no address on the way."""

import contextlib
import gc
import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from reportgen.render import theme

log = logging.getLogger("reportgen")

# If all of a run of text fits on its line but a last space, WeasyPrint breaks it after the first word.
_LAST_SPACE = re.compile(r"(?<=[^\s>]) (?=<(?:a|b|code|em|span|strong)[ >])")
# WeasyPrint then cuts the fonts down with fontTools, and the pages are the same.
_WITHOUT_HARFBUZZ_SUBSET = "HarfBuzz-Subset will be required|Using fontTools instead of HarfBuzz-Subset"
_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "install MSYS2 and run `pacman -S mingw-w64-x86_64-pango` in it",
}
_ON_LINUX = (
    "apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (Fedora: dnf install pango; Alpine: "
    "apk add pango)"
)


class NoPdfEngine(Exception):
    pass


class Attachment(NamedTuple):
    name: str
    description: str
    content: bytes
    created: datetime


def load_engine() -> Any:
    try:
        # WeasyPrint prints its own advice before it raises.
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", _WITHOUT_HARFBUZZ_SUBSET)
            import weasyprint
    except OSError:
        command = _INSTALL_PANGO.get(sys.platform, _ON_LINUX)
        raise NoPdfEngine(f"No PDF was written, because the Pango library is missing. To get it: {command}") from None
    return weasyprint


class _Complaints(logging.Filter):
    """WeasyPrint only logs what it cannot draw, and a PDF with holes in it must not pass unremarked."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: dict[str, None] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()[:300]
        if ".notdef" in message:
            message = (
                "No installed font has some of the pack's characters. Install one, such as fonts-noto-cjk, "
                "and build again."
            )
        if record.levelno >= logging.WARNING and not re.match(_WITHOUT_HARFBUZZ_SUBSET, message):
            self.messages[message] = None
        return False


class Press:
    """WeasyPrint with the pack's fonts loaded."""

    def __init__(self) -> None:
        self.engine = engine = load_engine()
        self.fonts = engine.text.fonts.FontConfiguration()
        # The fonts go by name, because as data URLs they take long to tokenise.
        faces = theme.face_rules(lambda face: theme.font_file(face).as_uri())
        fetcher = engine.urls.URLFetcher(allowed_protocols={"file"})
        self.faces = engine.CSS(string=faces, font_config=self.fonts, url_fetcher=fetcher)

    def pdf(self, html: str, attachments: Sequence[Attachment] = ()) -> bytes:

        files = [
            self.engine.Attachment(
                file_obj=io.BytesIO(each.content),
                name=each.name,
                description=each.description,
                created=each.created,
                modified=each.created,
                relationship="Data",
            )
            for each in sorted(attachments)
        ]
        with _complaints_logged(), _no_collection():
            page = self.engine.HTML(
                string=_LAST_SPACE.sub("<span> </span>", html),
                url_fetcher=self.engine.urls.URLFetcher(allowed_protocols={"data"}),
            )
            pdf: bytes = page.write_pdf(
                font_config=self.fonts,
                stylesheets=[self.faces],
                pdf_variant="pdf/a-3a",
                attachments=files,
                finisher=_finish,
            )
        return pdf


@contextlib.contextmanager
def _complaints_logged() -> Iterator[None]:
    (logger := logging.getLogger("weasyprint")).addFilter(complaints := _Complaints())
    try:
        yield
    finally:
        logger.removeFilter(complaints)
    for message in complaints.messages:
        log.warning("PDF: %s", message)


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """Layout makes millions of objects that all stay alive, and looking through them for garbage finds none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _finish(document: Any, pdf: Any) -> None:

    # WeasyPrint lists each attachment twice.
    if "AF" in pdf.catalog:
        pdf.catalog["AF"][:] = dict.fromkeys(pdf.catalog["AF"])
    # PDF/A forbids asking the viewer to smooth a picture.
    for each in pdf.objects:
        getattr(each, "extra", {}).pop("Interpolate", None)


def to_pdf(html: str) -> bytes:
    return Press().pdf(html)
