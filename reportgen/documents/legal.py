"""The legal chapter: a document for each framework that the spec picks, and the concerns that the answers raise."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from reportgen.documents import dpia
from reportgen.documents.ai_act import AI_ACT, chosen, dates_of_duties, spelt, tier_of
from reportgen.documents.clauses import Clause, applying_parts, is_required, lacking
from reportgen.documents.evidence import Case, applying
from reportgen.documents.register import register
from reportgen.judge.verdict import fold
from reportgen.results import Block, Finding, Heading, Key, Section, Sentence, Statements, Table
from reportgen.spec.ai_act import PRACTICES
from reportgen.spec.frameworks import Body, Framework, FrameworkSection, built_in_names
from reportgen.text.words import capital, count, in_sentence, long_date, series

LEGAL_CHECKS = (dpia.DPIA, AI_ACT)
_Content = tuple[list[Sentence], list[Block]]


def legal_findings(case: Case) -> Iterator[Finding]:
    governance = case.governance
    concerns = [(dpia.DPIA, *each) for each in dpia.concerns(case)] if dpia.DPIA in governance.frameworks else []
    if AI_ACT in governance.frameworks and (banned := chosen(governance.ai_act.prohibited)):
        text = f"The answers indicate a practice that the EU AI Act bans: {spelt(banned, PRACTICES)}. Ask counsel."
        concerns.append((AI_ACT, "prohibited", text))
    for check, metric, text in concerns:
        key = Key(check=check, metric=metric)
        yield Finding(**key.key_fields(), id=key.spelling(), status="concern", message=text, brief=text)
    for framework in governance.chosen():
        yield from lacking(case, framework)


def legal_sections(case: Case) -> Iterator[Section]:
    for framework in case.governance.chosen():
        # The prefix keeps a user's id from taking the anchor of a check's section.
        name = framework.id if framework.id in built_in_names() else f"framework-{framework.id}"
        sections = [
            _section(case, framework, section, f"{name}-{number}")
            for number, section in enumerate(applying(framework.sections, case.facts), 1)
        ]
        if sections:
            yield replace(_as_opening(case, framework, sections), id=name)
            yield from sections[1:]


def _as_opening(case: Case, framework: Framework, sections: list[Section]) -> Section:
    """The first section also has the framework's concerns, how complete it is, and how fresh."""
    first = sections[0]
    blocks = (block for section in sections for block in section.blocks if isinstance(block, Statements))
    bases = Counter[str](statement.basis for block in blocks for statement in block.items)
    tally = [f"{bases[basis] or 'none'} {basis}" for basis in ("measured", "declared", "missing")]
    # An index counts its own gaps, and "none missing" beside it would mislead.
    has_index = any(section.layout == "index" for section in applying(framework.sections, case.facts))
    answer = (Sentence(f"Entries in this document: {series(tally)}."),) if bases and not has_index else ()
    source = f"{framework.source.rstrip('.')}. " if framework.source else ""
    checked = f"{source}Last checked on {long_date(framework.checked)}."
    own = [f for f in case.results.findings if f.check == framework.id and f.check in LEGAL_CHECKS]
    return replace(
        first,
        answer=(*first.answer, *answer),
        findings=tuple(fold(own, case.results, brief=False)),
        blocks=first.blocks if first.cannot_show else (*first.blocks, Sentence(checked)),
        cannot_show=first.cannot_show and f"{first.cannot_show} {checked}",
    )


def _tier(case: Case) -> _Content:
    tier = tier_of(case.governance)
    dates = " ".join(dates_of_duties(case.governance, case.today))
    return [Sentence(text) for text in (tier.text, *tier.reasons)], [Sentence(dates)] if dates else []


_BODIES: dict[Body, Callable[[Case], _Content]] = {"screening": dpia.opening, "register": register, "tier": _tier}


def _section(case: Case, framework: Framework, section: FrameworkSection, name: str) -> Section:
    answer, blocks = _BODIES[section.body](case) if section.body else ([], [])
    more = _index(case, framework, section) if section.layout == "index" else ([], statements(case, framework, section))
    return Section(
        id=name,
        chapter="legal",
        title=section.title,
        question=section.question,
        answer=(*answer, *more[0]),
        blocks=(*blocks, *more[1]),
        cannot_show=section.cannot_show,
    )


def statements(case: Case, framework: Framework, section: FrameworkSection) -> list[Block]:
    blocks: list[Block] = []
    for part, clauses in applying_parts(case, framework, section):
        is_early = part.required_from and not is_required(part, case.results.stage)
        title = f"{part.title} (not yet required)".strip() if is_early else part.title
        items = tuple(statement for clause in clauses for statement in clause.statements)
        if title and (part.note or not part.items):
            blocks.append(Heading(title))
        if part.note:
            blocks.append(Sentence(part.note))
        if items:
            blocks.append(Statements(items, "" if part.note else title))
    return blocks


def _index(case: Case, framework: Framework, section: FrameworkSection) -> _Content:
    parts = list(applying_parts(case, framework, section))
    clauses = [clause for _, own in parts for clause in own]
    notes: list[Block] = [Sentence(part.note) for part, _ in parts if part.note]
    if not clauses:
        return [], notes
    states = Counter(_state(clause) for clause in clauses)
    whole = len(clauses) - states["Partly"] - states["Missing"]
    text = f"Of its {count(len(clauses), 'item')}, {whole or 'none'} "
    text += f"{'has' if whole < 2 else 'have'} all the evidence sought"
    text += f" ({states['Declared']} by declaration alone)." if states["Declared"] else "."
    if gaps := [clause.item for clause in clauses if clause.lacks]:
        names = (in_sentence(item.text) + (f" ({item.clause})" if item.clause else "") for item in gaps)
        text += f" Evidence is lacking for: {series(names, most=3)}."
    rows = tuple((c.item.clause, c.item.text, _state(c), _where(case, c)) for c in clauses)
    note = (
        "Evidence is not conformity. “Both” is measured and declared. Long answers are cut short; results.json "
        "has them in full."
    )
    table = Table("", ("Clause", "Subject", "Evidence", "Where"), rows, note, (1.4, 3, 1.1, 4.7), in_annex=True)
    return [Sentence(text)], [*notes, table]


def _state(clause: Clause) -> str:
    bases = {statement.basis for statement in clause.statements}
    if len(bases) == 1:
        return capital(bases.pop())
    return "Partly" if "missing" in bases else "Both"


def _where(case: Case, clause: Clause) -> str:
    results, places = case.results, []
    titles = {"model-card": "Model card", "sources": "Sources"} | {each.id: each.title for each in results.sections}
    for statement in clause.statements:
        if statement.evidence and statement.basis != "missing":
            own = [f for f in results.findings if f.check == statement.evidence and f.holds_release]
            found = f" ({count(len(own), 'open finding')})" if own else ""
            places.append(f"{titles.get(str(statement.evidence), statement.evidence)}{found}.")
        elif statement.basis == "declared":
            places.append(_excerpt(statement.text))
    places += [f"Add {series(f'`{key}`' for key in clause.lacks)}."] if clause.lacks else []
    return " ".join(dict.fromkeys(places))


def _excerpt(text: str, most: int = 130) -> str:
    """The opening of an answer, for a table's plain cell."""
    words = " ".join(text.replace("**", "").split())
    return f"“{words if len(words) <= most else words[:most].rsplit(' ', 1)[0] + '…'}”"
