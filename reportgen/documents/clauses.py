"""Hold a pack against a framework's clauses. The checklist and every legal document are made this way."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from reportgen.documents import dpia
from reportgen.documents.ai_act import AI_ACT, chosen, dates_of_duties, fria, spelt, tier_of
from reportgen.documents.evidence import Case, applying, declaration, measurement
from reportgen.documents.register import register
from reportgen.judge.verdict import concern, fold, not_assessed
from reportgen.results import Basis, Block, Finding, Heading, Key, Section, Sentence, Statement, Statements, Table
from reportgen.spec import frameworks
from reportgen.spec.ai_act import PRACTICES
from reportgen.spec.answers import Question
from reportgen.spec.frameworks import Body, Computed, Framework, FrameworkSection, Item, Need, Part
from reportgen.spec.root import Stage
from reportgen.text.words import capital, count, in_sentence, long_date, quoted, series

LEGAL_CHECKS = (dpia.DPIA, AI_ACT)
_Content = tuple[list[Sentence], list[Block]]
_IN_FULL, _FITS_A_CELL = "The longer answers", 130


def _fria(case: Case, label: str) -> Iterator[Statement]:
    is_owed, text = fria(case.governance)
    if is_owed is not None:
        yield Statement(label, "derived", text)
    else:
        answers = case.governance.ai_act
        key = "annex_iii" if not answers.annex_iii else "public_service" if answers.role else "role"
        yield Statement(label, "missing", text, f"governance.ai_act.{key}")


@dataclass(frozen=True)
class Derivation:
    statements: Callable[[Case, str], Iterator[Statement]]
    asks: tuple[str, ...] = ()
    """The answers, or blocks of them, from which it follows."""


DERIVATIONS: dict[Computed, Derivation] = {
    "dpia_status": Derivation(dpia.dpia_status),
    "screening": Derivation(dpia.screening, ("dpia.triggers", "dpia.criteria")),
    "data_held": Derivation(dpia.data_held),
    "decision_rule": Derivation(dpia.decision_rule),
    "special_categories": Derivation(dpia.special_categories, ("dpia.special_category_data",)),
    "special_inputs": Derivation(dpia.special_inputs),
    "prior_consultation": Derivation(dpia.prior_consultation),
    "authority_consulted": Derivation(dpia.authority_consulted, ("dpia.authority_consulted",)),
    "timing": Derivation(dpia.timing, ("dpia.completed", "deployed")),
    "sign_off": Derivation(dpia.sign_off, ("dpia.sign_off",)),
    "review": Derivation(dpia.review, ("dpia.review_by",)),
    "fria": Derivation(_fria, ("ai_act.role", "ai_act.public_service")),
}


@dataclass(frozen=True)
class Clause:
    item: Item
    evidence: tuple[tuple[Need, Statement], ...]

    @property
    def lacks(self) -> list[str]:
        """The spec keys that would supply what is missing."""
        keys = (s.spec_key or need.key_to_add for need, s in self.evidence if s.basis == "missing")
        return list(dict.fromkeys(keys))

    @property
    def statements(self) -> list[Statement]:
        """Only the first repeats the clause's label."""
        first, *rest = (statement for _, statement in self.evidence)
        return [first, *(replace(each, label="") if each.label == first.label else each for each in rest)]


def own_question(framework: Framework, key: str) -> Question | None:
    block, _, name = key.partition(".")
    return Question(framework.questions[name]) if block == "answers" else None


def _statements(case: Case, framework: Framework, need: Need, label: str) -> Iterator[Statement]:
    if need.computed:
        yield from DERIVATIONS[need.computed].statements(case, label)
    elif need.declared and not (need.measured and case.has(need.measured)):
        yield declaration(case.results, label, need.declared, own_question(framework, need.declared))
    else:
        yield measurement(case, label, need)


def applying_parts(case: Case, framework: Framework, section: FrameworkSection) -> Iterator[tuple[Part, list[Clause]]]:
    """The parts that apply, each with its clauses that apply."""
    for part in applying(section.parts, case.facts):
        clauses = []
        for item in applying(part.items, case.facts):
            label = f"{item.text} ({item.clause})" if item.clause else item.text
            needs = applying(item.needs, case.facts)
            found = [(need, each) for need in needs for each in _statements(case, framework, need, label)]
            clauses += [Clause(item, tuple(found))] if found else []
        yield part, clauses


def is_required(part: Part, stage: str) -> bool:
    stages = get_args(Stage)
    return part.required_from is not None and stages.index(stage) >= stages.index(part.required_from)


def lacking(case: Case, framework: Framework) -> Iterator[Finding]:
    """A finding for each clause that the stage requires and the pack lacks."""
    is_checklist = framework.id == frameworks.CHECKLIST
    for section in applying(framework.sections, case.facts):
        if not any(part.required_from for part in section.parts):
            continue
        for part, clauses in applying_parts(case, framework, section):
            for clause in clauses if is_required(part, case.results.stage) else ():
                if keys := [f"`{key}`" for key in clause.lacks]:
                    item = clause.item
                    name = item.name or f"“{item.text}” ({framework.title})"
                    key = Key(
                        check=frameworks.CHECKLIST, metric=str(item.id), variant=None if is_checklist else framework.id
                    )
                    message = f"The checklist lacks {name}. Add {' and '.join(keys)}."
                    yield replace(not_assessed(key, message), brief=name)


def legal_findings(case: Case) -> Iterator[Finding]:
    governance = case.governance
    concerns = [(dpia.DPIA, *each) for each in dpia.concerns(case)] if dpia.DPIA in governance.frameworks else []
    if AI_ACT in governance.frameworks and (banned := chosen(governance.ai_act.prohibited)):
        text = f"The answers indicate a practice that the EU AI Act bans: {spelt(banned, PRACTICES)}. Ask counsel."
        concerns.append((AI_ACT, "prohibited", text))
    yield from (concern(Key(check=check, metric=metric), text) for check, metric, text in concerns)
    for framework in governance.chosen():
        yield from lacking(case, framework)


def legal_sections(case: Case) -> Iterator[Section]:
    for framework in case.governance.chosen():
        # The prefix keeps a user's id from taking the anchor of a check's section.
        name = framework.id if framework.id in frameworks.built_in_names() else f"framework-{framework.id}"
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
    tally = [f"{bases[basis] or 'none'} {basis}" for basis in get_args(Basis)]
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
    note = "Evidence is not conformity. “Mixed” is evidence of more than one kind."
    table = Table("", ("Clause", "Subject", "Evidence", "Where"), rows, note, (1.4, 3, 1.1, 4.7), in_annex=True)
    declared = {s.text: s for clause in clauses for _, s in clause.evidence if s.basis == "declared" and _is_long(s)}
    in_full = [Statements(tuple(declared.values()), _IN_FULL)] if declared else []
    return [Sentence(text)], [*notes, *in_full, table]


def _state(clause: Clause) -> str:
    bases = {statement.basis for statement in clause.statements}
    if len(bases) == 1:
        return capital(bases.pop())
    return "Partly" if "missing" in bases else "Mixed"


def _where(case: Case, clause: Clause) -> str:
    results, places = case.results, []
    titles = {"model-card": "Model card", "sources": "Sources"} | {each.id: each.title for each in results.sections}
    for statement in clause.statements:
        if statement.evidence and statement.basis != "missing":
            own = [f for f in results.findings if f.check == statement.evidence and f.holds_release]
            found = f" ({count(len(own), 'open finding')})" if own else ""
            places.append(f"{titles.get(str(statement.evidence), statement.evidence)}{found}.")
        elif statement.basis == "derived":
            places.append(statement.text)
        elif statement.basis == "declared":
            places.append(
                f"Under {quoted(_IN_FULL)}."
                if _is_long(statement)
                else quoted(statement.text.strip().replace("**", ""))
            )
    places += [f"Add {series(f'`{key}`' for key in clause.lacks)}."] if clause.lacks else []
    return " ".join(dict.fromkeys(places))


def _is_long(statement: Statement) -> bool:
    return not statement.evidence and (len(statement.text) > _FITS_A_CELL or "\n" in statement.text.strip())
