"""HTML to PDF, reading no file and no address on the way."""

import contextlib
import io
import logging
import sys
from typing import Any

from reportgen.render.html import font_faces

log = logging.getLogger("reportgen")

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


def load_engine() -> Any:
    try:
        # WeasyPrint prints its own advice before it raises.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            import weasyprint
    except OSError:
        command = _INSTALL_PANGO.get(sys.platform, _ON_LINUX)
        raise NoPdfEngine(f"No PDF was written, because the Pango library is missing. To get it: {command}") from None
    return weasyprint


class _Complaints(logging.Handler):
    """WeasyPrint only logs what it cannot draw, and a PDF with holes in it must not pass unremarked."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()[:300]
        if ".notdef" in message:
            message = (
                "No installed font has some of the pack's characters. Install one, such as fonts-noto-cjk, "
                "and build again."
            )
        self.messages[message] = None


def to_pdf(html: str) -> bytes:
    weasyprint, complaints = load_engine(), _Complaints()
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
    fonts = weasyprint.text.fonts.FontConfiguration()
    weasyprint.LOGGER.addHandler(complaints)
    try:
        faces = weasyprint.CSS(string=font_faces(), font_config=fonts, url_fetcher=fetcher)
        pdf: bytes = weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf(font_config=fonts, stylesheets=[faces])
    finally:
        weasyprint.LOGGER.removeHandler(complaints)
    for message in complaints.messages:
        log.warning("PDF: %s", message)
    return pdf
