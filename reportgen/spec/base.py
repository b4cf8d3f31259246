"""What every block of a spec is built from.

A spec's scalars arrive as the text that was typed, and each field's type decides what they become. So `1.10` stays
`1.10` in a `Text` field and is a number in a `float` one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, GetCoreSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from reportgen.errors import SpecKey
from reportgen.values import as_text

T = TypeVar("T")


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
    def __get_pydantic_core_schema__(cls, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.is_instance_schema(cls)


def _scalar_as_text(value: object) -> object:
    return value if value is None or isinstance(value, str | list | tuple | dict) else as_text(value)


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(_scalar_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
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
