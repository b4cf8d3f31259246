"""`reportgen questions`: the open questions of a spec, in a file that a lawyer can fill in."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from reportgen.checks.options import parse_spec
from reportgen.errors import InputError
from reportgen.governance.clauses import DERIVATIONS, own_question
from reportgen.governance.evidence import Case, answer_to
from reportgen.governance.facts import applying, facts_of
from reportgen.governance.model_card import CARD_KEYS
from reportgen.governance.register import measured_risks
from reportgen.questioning.inserting import add_questions
from reportgen.record.reading import read_results
from reportgen.results import Results
from reportgen.spec.answers import Question, questions_of
from reportgen.spec.declarations import overlay, read_declarations, with_declarations
from reportgen.spec.document import read_document
from reportgen.spec.dpia import Risk
from reportgen.spec.frameworks import CHECKLIST, built_in
from reportgen.spec.governance import YAML_SUFFIXES, Governance

DEFAULT_NAME = "declarations.yaml"
# Asked about before any pack exists, since every model that decides about people carries them.
_STANDING_RISKS = ("fairness", "performance")


@dataclass(frozen=True)
class Questionnaire:
    path: Path
    open: tuple[str, ...]
    """The keys without an answer."""
    added: tuple[str, ...]
    """Those that were not yet in the file."""
    skipped: tuple[str, ...]
    """Those that had no place, because their block is written on one line."""
    is_linked: bool
    """Whether the spec names the file."""


def questions(
    spec: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    pack: Results | str | PathLike[str] | None = None,
) -> Questionnaire:
    """Add a spec's open questions to its declarations file. What the file already holds stays as it was typed.

    With `pack`, each risk that its checks raised is added for rating. No data or model is read.
    """
    document = read_document(Path(spec))
    with document.locating():
        parsed = parse_spec(document.data)
        named = document.folder / parsed.governance.file if parsed.governance.file else None
        path = Path(out) if out else named or document.folder / DEFAULT_NAME
        if not path.name.lower().endswith(YAML_SUFFIXES) or path.resolve() == Path(spec).resolve():
            raise InputError(f"Cannot write the questions to {path}. Give a .yaml file other than the spec.")
        if named and not named.exists():
            parsed = parsed.model_copy(update={"governance": parsed.governance.model_copy(update={"file": None})})
        governance = with_declarations(parsed, document.folder).governance
    if path.exists():
        governance = overlay(read_declarations(path), governance)
    results = pack if pack is None or isinstance(pack, Results) else read_results(Path(pack))
    asked = open_questions(governance, results)
    added, skipped = add_questions(path, asked)
    return Questionnaire(path, tuple(asked), added, skipped, named is not None and named.resolve() == path.resolve())


def open_questions(governance: Governance, results: Results | None = None) -> dict[str, Question]:
    """By dotted key. A question that depends on another's answer comes once that answer is given."""
    known, stored = questions_of(Governance), governance.stored()
    wanted = dict(_wanted(governance, results))
    asked = {key: question for key, question in known.items() if key in wanted or key in CARD_KEYS} | wanted
    return {key: question for key, question in asked.items() if answer_to(stored, key) is None}


def _wanted(governance: Governance, results: Results | None) -> Iterator[tuple[str, Question]]:
    known, facts = questions_of(Governance), facts_of(governance)
    for framework in (built_in(CHECKLIST), *governance.chosen()):
        for section in applying(framework.sections, facts):
            if section.body == "register":
                yield from _about_risks(governance, results)
            items = (item for part in applying(section.parts, facts) for item in applying(part.items, facts))
            for need in (need for item in items for need in applying(item.needs, facts)):
                if need.computed == "dpia_status" and "dpia" not in governance.frameworks:
                    yield "dpia.elsewhere", known["dpia.elsewhere"]
                elif need.computed:
                    starts = tuple(f"{start}." for start in DERIVATIONS[need.computed].asks)
                    yield from ((key, question) for key, question in known.items() if f"{key}.".startswith(starts))
                elif need.declared and not (need.measured and results and Case(results, governance).has(need.measured)):
                    yield need.declared, own_question(framework, need.declared) or known[need.declared]


def _about_risks(governance: Governance, results: Results | None) -> Iterator[tuple[str, Question]]:
    measured, declared = list(measured_risks(results) if results else _STANDING_RISKS), governance.dpia.risks
    for name in dict.fromkeys((*measured, *declared)):
        is_done = name in declared and declared[name].status == "implemented"
        for key, question in questions_of(Risk).items():
            if key != "title" and not (key == "due" and is_done):
                yield f"dpia.risks.{name}.{key}", question
