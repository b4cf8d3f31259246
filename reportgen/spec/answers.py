"""What every block of declarations is built from. A field's docstring is the question that it answers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, GetCoreSchemaHandler, GetJsonSchemaHandler, model_validator
from pydantic_core import CoreSchema, core_schema

from reportgen.errors import suggest
from reportgen.spec.base import Options, Text

NONE = "none"
_PLACEHOLDER = re.compile(r"\W*(?:(?:todo|tbd|tbc|fixme|x{3,})\W*)?", re.IGNORECASE)


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value)))


Answer = Annotated[Text | None, AfterValidator(lambda text: None if is_blank(text) else text)]


class Answers(Options):
    """A blank or a placeholder such as TODO is no answer."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {name: item for name, item in value.items() if not is_blank(item) or name not in cls.model_fields}


@dataclass(frozen=True, eq=False)
class Choices:
    """Marks text that must be one of some names, each with the words in which the pack shows it."""

    words: Mapping[str, str]

    @classmethod
    def of(cls, *names: str) -> "Choices":
        return cls({name: name.replace("_", " ").capitalize() for name in names})

    def _known(self, typed: str) -> str:
        name = typed.strip().lower().replace(" ", "_")
        if name not in self.words:
            raise ValueError(f"{typed[:60]!r} is not one of the choices. {suggest(name, self.words)}")
        return name

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._known, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.words)}


def none_stands_alone(names: list[str]) -> list[str]:
    if NONE in names and len(set(names)) > 1:
        raise ValueError("`none` cannot stand beside another choice")
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Question:
    text: str
    kind: type = str
    """`str`, `bool`, `date` or `list`."""
    choices: Choices | None = None


def _parts(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


@cache
def questions_of(block: type[Answers]) -> dict[str, Question]:
    """By dotted key, in order. What is not asked as a question is a setting, and is left out."""
    found: dict[str, Question] = {}
    for name, field in block.model_fields.items():
        parts = [*_parts(field.annotation), *field.metadata]
        text = " ".join((field.description or "").split())
        if isinstance(parts[0], type) and issubclass(parts[0], Answers):
            found |= {f"{name}.{key}": question for key, question in questions_of(parts[0]).items()}
        elif "?" in text and dict not in parts:
            kind = next(kind for kind in (list, bool, date, str) if kind in parts)
            found[name] = Question(text, kind, next((part for part in parts if isinstance(part, Choices)), None))
    return found


def pruned(data: Mapping[str, Any]) -> dict[str, Any]:
    """Without blanks, or blocks that hold only blanks."""
    items = ((name, pruned(item) if isinstance(item, dict) else item) for name, item in data.items())
    return {name: item for name, item in items if not is_blank(item) and item != {}}
