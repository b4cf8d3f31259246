"""Turn users' text into markup in which it stays text."""

import re
from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser

import markdown
import nh3
from markupsafe import Markup, escape

from reportgen.text.values import without_direction_marks

_TAGS = {"p", "br", "strong", "em", "code", "pre", "ul", "ol", "li", "blockquote", "a"}
_SPEC_KEY = re.compile(r"`((?:--|reportgen )?[a-z][\w.-]*(?:: \w+)?)`")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@cache
def _parser() -> markdown.Markdown:
    parser = markdown.Markdown(extensions=["sane_lists"])
    # Without these, HTML and images that someone typed are shown as typed.
    parser.preprocessors.deregister("html_block")
    for pattern in ("html", "entity", "image_link", "image_reference", "short_image_ref", "automail"):
        parser.inlinePatterns.deregister(pattern)
    return parser


def from_markdown(text: str) -> Markup:
    html = re.sub(r"<h\d>(.*?)</h\d>", r"<p><strong>\1</strong></p>", _parser().reset().convert(printable(text)))
    schemes = {"http", "https", "mailto"}
    html = nh3.clean(html, tags=_TAGS, attributes={"a": {"href"}}, url_schemes=schemes, url_relative="deny")
    # A lone paragraph needs no box of its own, and what follows it can then share its last line.
    return Markup(html[3:-4] if html.startswith("<p>") and html.find("</p>") == len(html) - 4 else html)


def with_keys(text: str) -> Markup:
    """Plain text, with the spec keys that our own sentences put in backticks set as code."""
    return Markup(_SPEC_KEY.sub(r"<code>\1</code>", str(escape(printable(text)))))


def printable(text: str) -> str:
    """Without the control characters that XML forbids and no font can draw, or those that reverse text."""
    return _NOT_XML.sub(" ", without_direction_marks(text))


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"


@dataclass(frozen=True)
class Run:
    text: str
    tags: frozenset[str] = frozenset()
    link: str | None = None


@dataclass
class Paragraph:
    runs: list[Run] = field(default_factory=list)
    depth: int = 0
    """How many lists it is inside."""
    marker: str = ""
    """A bullet or number, if it starts an item of a list."""


def paragraphs(markup: Markup) -> list[Paragraph]:
    """What `from_markdown` or `with_keys` made, for the documents that are not HTML."""
    reader = _ParagraphReader()
    reader.feed(str(markup))
    reader.close()
    return [paragraph for paragraph in reader.paragraphs if paragraph.runs]


class _ParagraphReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs = [Paragraph()]
        self.tags: set[str] = set()
        self.link: str | None = None
        # The next number of each open list, or None for bullets.
        self.lists: list[int | None] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("ul", "ol"):
            self.lists.append(1 if tag == "ol" else None)
        elif tag == "li":
            number = self.lists[-1]
            self.lists[-1] = number and number + 1
            self.paragraphs.append(Paragraph([], len(self.lists), f"{number}." if number else "•"))
        elif tag in ("p", "br", "pre") and self.paragraphs[-1].runs:
            self.paragraphs.append(Paragraph([], len(self.lists)))
        elif tag == "a":
            self.link = dict(attrs).get("href")
        self.tags.add(tag)

    def handle_endtag(self, tag: str) -> None:
        self.tags.discard(tag)
        if tag in ("ul", "ol"):
            self.lists.pop()
        elif tag == "a":
            self.link = None

    def handle_data(self, data: str) -> None:
        runs = self.paragraphs[-1].runs
        if data.strip() or "\n" not in data:
            text = data if "pre" in self.tags else re.sub(r"[ \t\r\n]+", " ", data)
            runs.append(Run(text, frozenset(self.tags), self.link))
