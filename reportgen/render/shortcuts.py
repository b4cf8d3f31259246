"""Spare WeasyPrint work that a pack does not need. Like `painting`, this relies on its major version."""

import re
import zlib
from functools import cache
from types import SimpleNamespace
from typing import Any

import pydyf
import tinycss2
import weasyprint
from weasyprint import draw
from weasyprint.draw.border import draw_border
from weasyprint.draw.color import get_color

# These rules are tried on every element, and the notes give each one five more styles to compute.
_UNUSED_RULE = re.compile(r"\[dir|^::(foot)?note-|^:is\(|\[rules]")


@cache
def _default_styles() -> Any:
    kept = [
        re.sub("^::marker", "li::marker", rule.serialize())
        for rule in tinycss2.parse_stylesheet(weasyprint.html.UA, skip_comments=True, skip_whitespace=True)
        if (rule.at_keyword == "page" if rule.type == "at-rule" else not _is_unused(rule))
    ]
    return weasyprint.CSS(string="\n".join(kept))


def _is_unused(rule: Any) -> bool:
    return bool(_UNUSED_RULE.search(tinycss2.serialize(rule.prelude)))


class Page(weasyprint.HTML):  # type: ignore[misc]
    def _ua_stylesheets(self, forms: bool = False) -> list[Any]:
        return [_default_styles()]


class _Written(pydyf.Object):  # type: ignore[misc]
    data, compressible = b"", False

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.number, self.compressible, self.data = source.number, source.compressible, source.data


def write_once(pdf: Any) -> None:
    """Fix each object's bytes, which pydyf would otherwise work out a second time for the file's identifier."""
    pdf.objects[1:] = map(_Written, pdf.objects[1:])


def patch_libraries() -> None:
    """Only for a process of our own, since these changes reach everything in it that makes a PDF."""
    # pydyf asks for level 9, which takes several times as long to save a few per cent.
    pydyf.zlib = SimpleNamespace(compressobj=lambda level: zlib.compressobj(5))
    draw.draw_border = _draw_border


def _draw_border(stream: Any, box: Any) -> None:
    """The rule above or below a table's cell is one rectangle. WeasyPrint would clip a whole rounded frame to it."""
    if box.element_tag in ("td", "th") and not (box.border_left_width or box.border_right_width):
        top, bottom = box.border_top_width, box.border_bottom_width
        side = "top" if top else "bottom"
        if bool(top) != bool(bottom) and box.style[f"border_{side}_style"] == "solid":
            y = box.border_box_y() + (0 if top else box.border_height() - bottom)
            with stream.artifact():
                stream.set_color(get_color(box.style, f"border_{side}_color"))
                stream.rectangle(box.border_box_x(), y, box.border_width(), top or bottom)
                stream.fill()
            return
    draw_border(stream, box)
