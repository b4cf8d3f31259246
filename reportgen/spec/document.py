"""A YAML file as plain data whose scalars stay the text that was typed, with the line of every key."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from reportgen.errors import InputError, Problem, SpecKey, refusing_os_errors
from reportgen.text.charsets import encoding_of

MOST_BYTES = 200_000
MOST_DEPTH = 20
MOST_VALUES = 10_000
_CUT = re.compile(r" # ?\d| +#\d|\s*\n +#\d")
_MAYBE_CUT = re.compile(rf"{_CUT.pattern}|[ \t]#.|[ \t]+#\S|\s*\n#\d")
_LOST = re.compile(r":? +#\d")
# Their values are names and paths, which a comment after one space does not cut short.
_SETTINGS = ("data", "model", "protected", "report", "title")
_NULLS = ("", "~", "null", "Null", "NULL")

Location = str | PathLike[str]


@dataclass(frozen=True)
class Document:
    data: Any
    name: str = "the spec"
    folder: Path = Path()
    lines: dict[SpecKey, int] = field(default_factory=dict)
    sha256: str | None = None

    def locate(self, problems: Iterable[Problem]) -> InputError:
        """Put the file, line and key in front of each problem that has a place here, in the file's order."""
        placed = sorted(((self._line(p.key), p) for p in dict.fromkeys(problems)), key=lambda pair: pair[0])
        return InputError(*(self._describe(line, problem) for line, problem in placed))

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.locate(error.problems) from None

    def _line(self, key: SpecKey) -> int:
        return next((self.lines[key[:end]] for end in range(len(key), -1, -1) if key[:end] in self.lines), 0)

    def _describe(self, line: int, problem: Problem) -> str:
        if not problem.key:
            return problem.message
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem.key).lstrip(".")
        return f"{self.name}:{line}: {path}: {problem.message}" if line else f"{path}: {problem.message}"


def read_document(path: Path) -> Document:
    with refusing_os_errors(f"Cannot read {path}", "Give the path of a YAML file."), path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes. Is it a data file rather than a spec?")
    return parse_document(content, path)


def parse_document(content: bytes, path: Path) -> Document:
    try:
        text = content.decode(encoding_of(content)).removeprefix("\ufeff")
        reader = _Reader(str(path), text)
        data = reader.read(YAML(typ="base", pure=True).parse(text))
    except MarkedYAMLError as error:
        hint = "Indent with spaces, not tabs, and put quotes round text that has a colon or starts with a symbol."
        line = error.problem_mark.line + 1
        raise InputError(f"{path}:{line}: This is not valid YAML: {error.problem}. {hint}") from None
    except (YAMLError, ValueError, AssertionError):
        # The parser asserts on a version of YAML that it does not know.
        raise InputError(
            f"{path} is not YAML 1.2 in plain text. Save it as UTF-8, without control characters."
        ) from None
    return Document(data, str(path), path.parent, reader.lines, hashlib.sha256(content).hexdigest())


class _Reader:
    """Builds data from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.lines: dict[SpecKey, int] = {(): 1}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def read(self, stream: Iterable[events.Event]) -> Any:
        self.stream = (event for event in stream if isinstance(event, events.NodeEvent | events.CollectionEndEvent))
        data = self._value(first, ()) if (first := next(self.stream, None)) else None
        for extra in self.stream:
            if self._value(extra, ()) is not None:
                raise self._error(extra, "A second document starts here. Remove the `---` line above it.")
        return data

    def _error(self, event: events.Event, message: str) -> InputError:
        return InputError(f"{self.name}:{event.start_mark.line + 1}: {message}")

    def _value(self, event: Any, key: SpecKey) -> Any:
        if len(key) > MOST_DEPTH:
            raise self._error(event, f"This is nested more than the limit of {MOST_DEPTH} levels.")
        before, is_alias = self.values, isinstance(event, events.AliasEvent)
        if is_alias and event.anchor not in self.anchors:
            raise self._error(
                event, f"The alias *{event.anchor} has no finished anchor above it. Quote it if it is text."
            )
        self.values += self.anchors[event.anchor][1] if is_alias else 1
        if self.values > MOST_VALUES:
            raise self._error(event, f"With aliases written out, this passes the limit of {MOST_VALUES:,} values.")
        if is_alias:
            return self.anchors[event.anchor][0]
        if isinstance(event, events.ScalarEvent):
            value: Any = None if not event.style and event.value in _NULLS else event.value
            self._check_whole(event, key, event.value)
        else:
            value = self._mapping(key) if isinstance(event, events.MappingStartEvent) else self._list(key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _check_whole(self, event: events.ScalarEvent, key: SpecKey, text: str) -> None:
        """YAML takes the rest of a line after ` #` for a comment, even in `see clause #4 of the terms`."""
        is_free = not key or key[0] not in _SETTINGS
        if text:
            cut = _MAYBE_CUT if is_free and " " in text else _CUT if re.search(r"[^\W\d]", text) else None
        else:
            cut = _LOST if is_free else None
        if cut and not event.style and cut.match(self.text, event.end_mark.index):
            raise self._error(
                event,
                f"The text would end at {text[-40:]!r}, because # starts a comment. If the rest belongs to it, "
                "put the whole text in quotes. If it is a comment, put two spaces before the # and one after it.",
            )

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def _list(self, key: SpecKey) -> list[Any]:
        items = []
        for index, event in enumerate(self._children()):
            self.lines[*key, index] = event.start_mark.line + 1
            items.append(self._value(event, (*key, index)))
        return items

    def _mapping(self, key: SpecKey) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, events.ScalarEvent):
                raise self._error(event, "A key must be plain text. Put quotes round text that starts with { or [.")
            name = event.value
            if name in mapping:
                raise self._error(event, f"`{name}` is given twice; it is also on line {self.lines[*key, name]}.")
            self._check_whole(event, (*key, name), "")
            self.lines[*key, name] = event.start_mark.line + 1
            mapping[name] = self._value(next(self.stream), (*key, name))
        if isinstance(mapping.get("<<"), dict):
            return {**mapping.pop("<<"), **mapping}
        return mapping
