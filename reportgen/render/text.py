"""Turn users' text into markup in which it stays text."""

import re
from functools import cache

import markdown
import nh3
from markupsafe import Markup, escape

_TAGS = {"p", "br", "strong", "em", "code", "pre", "ul", "ol", "li", "blockquote", "a"}
_SPEC_KEY = re.compile(r"`((?:--|reportgen )?[a-z][\w.-]*(?:: \w+)?)`")


@cache
def _parser() -> markdown.Markdown:
    parser = markdown.Markdown(extensions=["sane_lists"])
    # Without these, HTML and images that someone typed are shown as typed.
    parser.preprocessors.deregister("html_block")
    for pattern in ("html", "entity", "image_link", "image_reference", "short_image_ref", "automail"):
        parser.inlinePatterns.deregister(pattern)
    return parser


def from_markdown(text: str) -> Markup:
    html = re.sub(r"<h\d>(.*?)</h\d>", r"<p><strong>\1</strong></p>", _parser().reset().convert(text))
    schemes = {"http", "https", "mailto"}
    return Markup(nh3.clean(html, tags=_TAGS, attributes={"a": {"href"}}, url_schemes=schemes, url_relative="deny"))


def with_keys(text: str) -> Markup:
    """Plain text, with the spec keys that our own sentences put in backticks set as code."""
    return Markup(_SPEC_KEY.sub(r"<code>\1</code>", str(escape(text))))
