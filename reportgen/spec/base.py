"""What every block of a spec is built from, and its mistakes worded for the person who typed them.

A spec's scalars arrive as the text that was typed, and each field's type decides what they become. So `1.10` stays
`1.10` in a `Text` field and is a number in a `float` one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Number
from typing import Annotated, Any, TypeVar, get_args

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from reportgen.errors import InputError, Problem, SpecKey, suggest
from reportgen.text.values import as_text

T = TypeVar("T")

_WANTED = {
    "float": "a number, with a point for decimals",
    "finite": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "date": "a date written as YYYY-MM-DD",
    "string_type": "one piece of text",
    "list": "a list, such as [a, b]",
    "dict": "a block of `key: value` pairs",
    "model": "a block of `key: value` pairs",
}


class Options(BaseModel):
    """A block of the spec. A field's docstring is its entry in the reference and in the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


@dataclass(frozen=True, eq=False)
class InMemory:
    """A data frame or fitted model handed over in Python. YAML cannot spell one."""

    value: Any

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: pydantic.GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.is_instance_schema(cls)


def _scalar_as_text(value: object) -> object:
    return value if value is None or isinstance(value, str | list | tuple | dict) else as_text(value)


def as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def short_for(key: str, forms: Any) -> BeforeValidator:
    """Reads a value that is not a block as the block with only this key. `forms` is every type that may be given."""
    return BeforeValidator(lambda v: v if isinstance(v, Mapping | Options) else {key: v}, json_schema_input_type=forms)


Text = Annotated[
    str, BeforeValidator(_scalar_as_text), pydantic.WithJsonSchema({"type": ["string", "number", "boolean"]})
]
OneOrMore = Annotated[list[T], BeforeValidator(as_list)]


class ColumnName(str):
    """Text that names a column, so that it is checked against the data wherever in a spec it stands."""


Column = Annotated[Text, AfterValidator(ColumnName)]


def parts_of(value: object, key: SpecKey = ()) -> Iterator[tuple[object, SpecKey]]:
    """A block and all that is in it, each with its place."""
    yield value, key
    if isinstance(value, Options | dict):
        for name, item in dict(value).items():
            yield name, (*key, name)
            yield from parts_of(item, (*key, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from parts_of(item, (*key, index))


def named_columns(block: object, key: SpecKey = ()) -> Iterator[tuple[str, SpecKey]]:
    """Every column that a block names, with its place."""
    return ((str(part), place) for part, place in parts_of(block, key) if isinstance(part, ColumnName))


AnyOptions = TypeVar("AnyOptions", bound=Options)


def validate(block: type[AnyOptions], data: object, key: SpecKey = ()) -> tuple[AnyOptions | None, list[Problem]]:
    try:
        return block.model_validate(data), []
    except ValidationError as error:
        details = error.errors(include_url=False)
    return None, [Problem(_explain(block, detail), (*key, *_place(data, detail["loc"]))) for detail in details]


def validated(block: type[AnyOptions], data: object) -> AnyOptions:
    found, problems = validate(block, data)
    if found is None:
        raise InputError(*problems)
    return found


def _place(data: object, location: SpecKey) -> Iterator[str | int]:
    """The location as the user wrote it: without the index of a lone item that was read as a list."""
    for part in location:
        if isinstance(part, int):
            if not isinstance(data, list):
                continue
            data = data[part]
        elif part == "[key]":
            continue
        else:
            data = data.get(part) if isinstance(data, dict) else None
        yield part


def _blocks_in(annotation: Any) -> Iterator[type[Options]]:
    if isinstance(annotation, type) and issubclass(annotation, Options):
        yield annotation
    for argument in get_args(annotation):
        yield from _blocks_in(argument)


def _block_at(block: type[Options], location: SpecKey) -> type[Options]:
    for part in location:
        if isinstance(part, str) and part in block.model_fields:
            block = next(_blocks_in(block.model_fields[part].annotation), block)
    return block


def _redirect(typed: str, block: type[Options]) -> str:
    """A key that is unknown here may be misspelt, or just not indented far enough."""
    known = {name: field for name, field in block.model_fields.items() if not field.exclude}
    homes = [name for name, f in known.items() if any(typed in each.model_fields for each in _blocks_in(f.annotation))]
    if homes and not get_close_matches(typed, known, cutoff=0.8):
        return f"Does it belong under {' or '.join(f'`{name}`' for name in homes)}?"
    return suggest(typed, known)


def _explain(root: type[Options], detail: ErrorDetails) -> str:
    kind, location, given = detail["type"], detail["loc"], detail["input"]
    block = _block_at(root, location[:-1])
    if kind == "extra_forbidden" or (kind == "is_instance_of" and not isinstance(given, InMemory)):
        if given is None and " " in str(location[-1]):
            return "Unknown key. Inside { }, put quotes round text that has a comma."
        return f"Unknown key. {_redirect(str(location[-1]), block)}"
    if kind == "missing":
        return f"This key is needed. {block.model_fields[str(location[-1])].description or ''}".strip()
    if kind == "value_error":
        return f"{str(detail['ctx']['error']).rstrip('.')}."
    found = "nothing" if given is None else repr(given[:60]) if isinstance(given, str) else _shape(given)
    wanted = next((words for start, words in _WANTED.items() if kind.startswith(start)), None)
    rule = f"This should be {wanted}" if wanted else detail["msg"].replace("Input should", "This should")
    return f"{rule}, but {found} was given."


def _shape(value: object) -> str:
    if isinstance(value, Number):
        return str(value)
    return "a block" if isinstance(value, dict) else f"a {type(value).__name__}"
