"""Which sections each document holds, in what order, and how one refers to another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from reportgen.render.text import shortened
from reportgen.results import CHAPTERS, Block, Chart, Results, Section, Statement, Statements, Table
from reportgen.text.words import capital, in_sentence, long_date

TITLES = {
    "pack": "Model governance pack",
    "card": "Model card",
    "dpia": "Data protection impact assessment",
    "summary": "Model governance summary",
}
CAVEAT = "This is evidence for the people who decide. It is not legal advice, and it does not approve the model."
LEGEND = (
    "Each statement is measured by this build, declared by a person and not verified, or missing. "
    "Ranges beside figures are 95% intervals, widened where several groups are judged together."
)
_DETAIL = "chapter-detail"
_BARE_QUESTION = re.compile(r"[^.]*\?")


@dataclass(frozen=True)
class Chapter:
    id: str
    number: str
    title: str
    sections: tuple[Section, ...]

    @property
    def has_headings(self) -> bool:
        return [section.title for section in self.sections] != [self.title]

    @property
    def in_contents(self) -> tuple[Section, ...]:
        """The further detail is reached from the sections that it belongs to."""
        return self.sections if self.has_headings and self.id != _DETAIL else ()


class Pointer(NamedTuple):
    text: str
    anchor: str | None
    """None where the section is in the full pack only."""


class Outline:
    """One document: the pack has chapters, and the others have sections alone."""

    def __init__(self, results: Results, name: str) -> None:
        self.name, self.title = name, TITLES[name]
        chapters = tuple(_chapters(results))
        self.chapters = chapters if name == "pack" else ()
        self.sections = tuple(_alone(results, name))
        self.numbers = {
            section.id: f"{chapter.number}.{index}" if chapter.has_headings else chapter.number
            for chapter in chapters
            for index, section in enumerate(chapter.sections, 1)
        }
        self._first_of_check = {section.check: section.id for section in reversed(results.sections) if section.check}

    def pointer(self, target: str | None) -> Pointer | None:
        """To a section, or a check's first. By number, since a page number would have each page laid out twice."""
        section_id = target if target in self.numbers else self._first_of_check.get(target or "")
        if section_id is None:
            return None
        if self.chapters:
            return Pointer(f"Section\N{NO-BREAK SPACE}{self.numbers[section_id]}", section_id)
        if own := next((section for section in self.sections if section.id == section_id), None):
            return Pointer(f"See “{own.title}”", section_id)
        return Pointer(f"Pack section\N{NO-BREAK SPACE}{self.numbers[section_id]}", None)

    def further_detail(self, section: Section) -> Pointer | None:
        return self.pointer(f"{section.id}-tables") if self.chapters else None


def _is_moved(block: Block) -> bool:
    return isinstance(block, Table | Chart) and block.in_annex


def _chapters(results: Results) -> Iterator[Chapter]:
    """Long tables and charts move to an annex of their own, under their section's name."""
    main = [section for section in results.sections if section.chapter != "annex"]
    main.sort(key=lambda section: list(CHAPTERS).index(section.chapter))
    for number, name in enumerate(dict.fromkeys(section.chapter for section in main), 1):
        own = tuple(_in_main_text(section) for section in main if section.chapter == name)
        yield Chapter(f"chapter-{name}", str(number), CHAPTERS[name], own)
    moved = tuple(
        Section(id=f"{section.id}-tables", chapter="annex", title=section.title, blocks=blocks)
        for section in main
        if (blocks := tuple(filter(_is_moved, section.blocks)))
    )
    if moved:
        yield Chapter(_DETAIL, "A", "Annex: further detail", moved)
    if annex := tuple(section for section in results.sections if section.chapter == "annex"):
        yield Chapter("chapter-annex", "B" if moved else "A", "Annex: findings, methods and terms", annex)


def _in_main_text(section: Section) -> Section:
    """The checklist keeps every question, as do the documents that stand alone, in which people write the answers."""
    blocks = [block for block in section.blocks if not _is_moved(block)]
    if section.chapter in ("card", "legal"):
        blocks = [_folded(block) if isinstance(block, Statements) else block for block in blocks]
    return replace(section, blocks=tuple(blocks))


def _folded(block: Statements) -> Statements:
    """One row for the questions that nobody has answered. A gap of which more is known keeps its own."""
    kept: list[Statement] = []
    label, unanswered = "", []
    for item in block.items:
        label = item.label or label
        if item.basis == "missing" and _BARE_QUESTION.fullmatch(item.text):
            unanswered.append(label)
        else:
            is_first = label != next((each.label for each in reversed(kept) if each.label), "")
            kept.append(replace(item, label=label) if is_first else item)
    if len(unanswered) < 2:
        return block
    begun = {item.label for item in kept if item.basis == "declared"}
    names = (in_sentence(name) + ", in part" * (name in begun) for name in dict.fromkeys(unanswered))
    text = f"{capital('; '.join(names))}."
    return replace(block, items=(*kept, Statement("Not yet answered", "missing", text)))


def _alone(results: Results, name: str) -> Iterator[Section]:
    if name == "dpia":
        yield from (section for section in results.sections if section.id.startswith("dpia") and not section.check)
    elif name == "card":
        yield from (section for section in results.sections if section.chapter == "card")
        # In the pack the card points to these figures. Alone, it has to show them.
        figures = [
            *_main_blocks(results, "performance", Table)[:1],
            *_main_blocks(results, "performance", Chart)[:1],
            *_main_blocks(results, "fairness", Chart),
        ]
        if figures:
            yield Section(id="card-figures", chapter="card", title="Main figures", blocks=tuple(figures))


def _main_blocks(results: Results, check: str, kind: type[Table | Chart]) -> list[Block]:
    blocks = (block for section in results.sections if section.check == check for block in section.blocks)
    return [block for block in blocks if isinstance(block, kind) and not _is_moved(block)]


def masthead(results: Results) -> dict[str, str | None]:
    """The facts under each document's title. A missing one is None."""
    owner = results.declarations.get("owner")
    return {
        "Release": shortened(results.release, 40),
        "Stage": results.stage.capitalize(),
        "Owner": shortened(owner, 140) if owner else None,
        "Date": long_date(results.created),
    }
