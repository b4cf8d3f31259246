"""Where a table comes from and how to read it."""

from collections.abc import Mapping
from os import PathLike

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from reportgen.spec.base import InMemory, Options, Text


class TableOptions(Options):
    """A table: its path alone, or a mapping with read options."""

    path: Text | None = None
    """The file, from the spec's folder."""
    source: Text | None = None
    """Where the data came from and whom to credit, for the data record."""
    frame: SkipJsonSchema[InMemory | None] = Field(None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        if isinstance(value, str | PathLike):
            return {"path": str(value)}
        return value if isinstance(value, Mapping | list | cls) else {"frame": InMemory(value)}
