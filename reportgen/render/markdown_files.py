"""The model card and the summary for CI, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from markupsafe import Markup

from reportgen.render import cells, front
from reportgen.render.outline import CAVEAT, LEGEND, Outline, masthead
from reportgen.render.text import Run, paragraphs, printable, with_keys
from reportgen.render.theme import MARKS, Look
from reportgen.results import Block, Chart, Heading, Results, Sentence, Statements, Table

# Markup, maths and table bars; then what would become a link or an emoji. An underscore inside a word is harmless.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~$&#@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )", re.I)


def escaped(text: str) -> str:
    """On one line, with character references, which every dialect reads as text."""
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", re.sub(r"[ \t\r\n]+", " ", printable(text)))


def _run(run: Run) -> str:
    if "code" in run.tags and re.fullmatch(r"[\w .:-]+", run.text):
        return f"`{run.text}`"
    core = escaped(run.text.strip())
    if core and run.link:
        core = f"[{core}]({quote(run.link, safe=':/?#=%&@')})"
    stars = "*" * (2 * ("strong" in run.tags) + ("em" in run.tags)) if core else ""
    return " " * run.text.startswith(" ") + stars + core + stars + " " * (bool(core) and run.text.endswith(" "))


def _inline(markup: Markup) -> str:
    """On one line, to fit in a table's cell."""
    return "<br>".join(f"{part.marker} {''.join(map(_run, part.runs))}".strip() for part in paragraphs(markup))


def _text(text: str) -> str:
    return _inline(with_keys(text))


def _table(head: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _opening(results: Results, title: str) -> Iterator[str]:
    look, facts = Look.of(results), masthead(results)
    yield f"# {title}: {escaped(results.title)}"
    yield f"**{escaped(look.confidentiality.strip())}**" if look.confidentiality.strip() else ""
    yield _table(list(facts), [[escaped(text or str(MARKS["missing"])) for text in facts.values()]])
    yield f"**{MARKS[results.verdict]}.** {_text(results.summary.sentence)}"


def _joined(results: Results, *parts: str) -> str:
    return "\n\n".join(filter(None, (*parts, CAVEAT, escaped(Look.of(results).footer)))) + "\n"


def card_markdown(results: Results) -> str:
    outline = Outline(results, "card")
    body = [
        part
        for section in outline.sections
        for block in (*[Heading(section.title)] * (section.title != outline.title), *section.blocks)
        for part in _block(block, results)
    ]
    return _joined(results, *_opening(results, outline.title), LEGEND, *body)


def _block(block: Block, results: Results) -> Iterator[str]:
    match block:
        case Sentence():
            yield _text(block.text)
        case Heading():
            yield f"## {escaped(block.text)}"
        case Statements():
            yield f"## {escaped(block.title)}" if block.title else ""
            rows = [
                (
                    escaped(item.label),
                    str(MARKS[item.basis]),
                    _inline(cells.statement_markup(item)) + (f" Add `{item.spec_key}`." if item.spec_key else ""),
                )
                for item in block.items
            ]
            yield _table(("Item", "Basis", "Statement"), rows)
        case Table():
            yield f"### {escaped(block.title)}" if block.title else ""
            figures = ([cells.cell(content, results) for content in row] for row in block.rows)
            texts = ([_text(c.shown + f" ({c.interval})" * bool(c.interval)) for c in row] for row in figures)
            yield _table(list(map(escaped, block.columns)), texts)
            yield _text(cells.table_note(block, results))
        case Chart():
            yield f"From a chart in the pack. {escaped(cells.alt_text(block))}"


def ci_markdown(results: Results) -> str:
    summary, parts = results.summary, list(_opening(results, "Model governance"))
    if summary.headlines:
        parts += ["## What matters most", _lines(map(front.line_of, summary.headlines))]
        parts += [f"The pack has {summary.more:,} more."] * bool(summary.more)
    if summary.not_assessed:
        parts += ["## Not assessed", "\n".join(f"- {_text(gap)}" for gap in summary.not_assessed)]
    if overview := list(front.overview(results)):
        parts += ["## Check by check", _lines(overview), front.OVERVIEW_NOTE]
    return _joined(results, *parts)


def _lines(lines: Iterable[front.Line]) -> str:
    rows = (
        (str(MARKS[line.status]), f"**{escaped(line.title)}** " * bool(line.title) + _text(f"{line.text} {line.aside}"))
        for line in lines
    )
    return _table(("Status", "Finding"), rows)
