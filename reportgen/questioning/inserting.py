"""Add questions to a declarations file. Lines are only ever inserted, so answers and comments stay as typed."""

import re
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.record.writing import check_outside_packs
from reportgen.scratch import working_folder
from reportgen.spec.answers import Question, pruned
from reportgen.spec.document import Document, read_document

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
    try:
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
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file with --out.") from None


def _holds(draft: Path, before: Document) -> bool:
    try:
        return bool(_answers(read_document(draft).data) == _answers(before.data))
    except InputError:
        return False
