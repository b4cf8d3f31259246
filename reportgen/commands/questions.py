"""`reportgen questions`: the open questions of a spec, in a file that a lawyer can fill in."""

import re
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.core.options import opened
from reportgen.documents.clauses import DERIVATIONS, own_question
from reportgen.documents.evidence import Case, answer_to, applying, facts_of
from reportgen.documents.model_card import CARD_KEYS
from reportgen.documents.register import measured_risks
from reportgen.errors import InputError, refusing_os_errors
from reportgen.io.scratch import working_folder
from reportgen.record.manifest import read_results
from reportgen.record.writing import check_outside_packs
from reportgen.results import Results
from reportgen.spec import Document, read_document
from reportgen.spec.answers import Question, pruned, questions_of
from reportgen.spec.declarations import overlay, read_declarations, with_declarations
from reportgen.spec.dpia import Risk
from reportgen.spec.frameworks import CHECKLIST, built_in
from reportgen.spec.governance import YAML_SUFFIXES, Governance

DEFAULT_NAME = "declarations.yaml"
# Asked about before any pack exists, since every model that decides about people carries them.
_STANDING_RISKS = ("fairness", "performance")

Keys = tuple[str, ...]

_WIDTH = 110
_PREFACE = """\
# Declarations for reportgen. Write each answer after its colon, and leave blank what you do not know.
# For a long answer, or one that has a colon or a # in it, type | after the colon and write on the lines below,
# indented by two more spaces. Long answers are Markdown.
# Some answers lead to further questions. `reportgen questions` adds them, and keeps all that is written here.
"""
_HINTS = {bool: " (yes or no)", date: " (YYYY-MM-DD)"}
_INTRODUCTIONS: dict[Keys, str] = {
    ("dpia",): "The data protection impact assessment (GDPR Article 35).",
    ("dpia", "risks"): "The risks to people. To add one, copy a block and give it a new name.",
    ("ai_act",): "The EU AI Act.",
    ("answers",): "The questions of further frameworks.",
}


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
    with opened(Path(spec)) as (document, parsed):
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


def add_questions(path: Path, questions: Mapping[str, Question]) -> tuple[Keys, Keys]:
    """The keys that were added, and those for which the file had no place."""
    try:
        text = path.read_bytes().decode() if path.exists() else _PREFACE
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    document = read_document(path) if path.exists() else Document(None)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = re.split(r"\r\n?|\n", text.removesuffix(newline))
    wanted: dict[Keys, dict[Keys, Question]] = defaultdict(dict)
    added, skipped = [], []
    for name, question in questions.items():
        keys = tuple(name.split("."))
        depth = max(end for end in range(len(keys) + 1) if end == 0 or keys[:end] in document.lines)
        if depth == len(keys):
            continue
        if _has_room(document, lines, keys[:depth]):
            wanted[keys[:depth]][keys[depth:]] = question
            added.append(name)
        else:
            skipped.append(name)
    places = {block: _place(document, lines, block) for block in wanted}
    # From the bottom up, so that places stay valid. Of two blocks that end together, the inner one ends first.
    for block in sorted(wanted, key=lambda block: (-places[block][0], len(block))):
        end, indent = places[block]
        lines[end:end] = _written(wanted[block], block, indent)
    if added:
        _replace(path, newline.join(lines) + newline, document)
    return tuple(added), tuple(skipped)


def _has_room(document: Document, lines: list[str], block: Keys) -> bool:
    """Whether a block is written with a key on each line, rather than inside { } or as text."""
    if not block:
        return not any(re.match(r"\ufeff?(--- +)?\{", line) for line in lines)
    line = lines[document.lines[block] - 1]
    return re.fullmatch(rf"""\ufeff? *["']?{re.escape(block[-1])}["']? *:\s*(#.*)?""", line) is not None


def _indent(line: str) -> int:
    text = line.removeprefix("\ufeff")
    return len(text) - len(text.lstrip(" "))


def _place(document: Document, lines: list[str], block: Keys) -> tuple[int, int]:
    """The number of lines up to a block's end, and the indent of its keys."""
    start = document.lines[block] if block else 0
    inside = [number for key, number in document.lines.items() if key[:-1] == block and key]
    indent = _indent(lines[inside[0] - 1]) if inside else _indent(lines[start - 1]) + 2 if block else 0
    if not block:
        return len(lines), indent
    after = (number for key, number in document.lines.items() if number > start and key[: len(block)] != block)
    end = min(after, default=len(lines) + 1) - 1
    # Blank lines and comments just above the next key belong to it.
    while not (last := lines[end - 1]).strip() or (last.lstrip().startswith("#") and _indent(last) < indent):
        end -= 1
    return end, indent


def _written(questions: Mapping[Keys, Question], block: Keys, indent: int) -> Iterator[str]:
    margin = " " * indent
    for name in dict.fromkeys(keys[0] for keys in questions):
        yield ""
        if question := questions.get((name,)):
            yield from (f"{margin}# {line}" for line in _asking(question, _WIDTH - indent))
            yield f"{margin}{name}:"
            continue
        if introduction := _INTRODUCTIONS.get((*block, name)):
            yield f"{margin}# {introduction}"
        yield f"{margin}{name}:"
        inner = {keys[1:]: question for keys, question in questions.items() if keys[0] == name}
        yield from list(_written(inner, (*block, name), indent + 2))[1:]


def _asking(question: Question, width: int) -> Iterator[str]:
    text, choices = question.text + _HINTS.get(question.kind, ""), question.choices
    if choices is None:
        yield from textwrap.wrap(text, width)
        return
    how = "One or more, as [a, b], of" if question.kind is list else "One of"
    if all(name.replace("_", " ") == words.lower() for name, words in choices.words.items()):
        yield from textwrap.wrap(f"{text} {how}: {', '.join(choices.words)}.", width)
    else:
        yield from textwrap.wrap(f"{text} {how}:", width)
        yield from (f"  {name}: {words}" for name, words in choices.words.items())


def _answers(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _answers(item) for name, item in pruned(data).items()}
    return data.strip() if isinstance(data, str) else data or {}


def _replace(path: Path, text: str, before: Document) -> None:
    """The file changes in one step, and only once the new text is known to hold the same answers."""
    check_outside_packs(target := path.resolve())
    with refusing_os_errors(f"Cannot write {path}", "Choose another file with --out."):
        target.parent.mkdir(parents=True, exist_ok=True)
        with working_folder(target.parent) as folder:
            draft = folder / target.name
            draft.write_bytes(text.encode())
            if not _holds(draft, before):
                raise InputError(
                    f"Questions cannot be added to {path} as it is laid out, so it was left alone. "
                    "Write them to a new file with --out."
                )
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def _holds(draft: Path, before: Document) -> bool:
    try:
        return bool(_answers(read_document(draft).data) == _answers(before.data))
    except InputError:
        return False
