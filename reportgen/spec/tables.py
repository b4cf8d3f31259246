"""Where a table comes from and how to read it."""

import codecs
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_serializer, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from reportgen.errors import SpecKey
from reportgen.spec.base import InMemory, OneOrMore, Options, Text, parts_of, short_for
from reportgen.text.values import match_key

ColumnType = Literal["text", "number", "integer", "boolean", "date", "category"]
TableFormat = Literal["csv", "parquet", "excel", "jsonl"]

EVERY_COLUMN = "*"
_CHARACTER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " ", "point": "."}


class Condition(Options):
    """A test on one column. A value or a list is short for `values`. A row matches if it meets every part."""

    values: OneOrMore[Text] | None = Field(None, min_length=1)
    """One of these values, whatever their case and spacing."""
    min: Text | None = None
    """At least this number or date (2024-01-31)."""
    max: Text | None = None
    """At most this number or date. A date takes in its whole day."""
    above: Text | None = None
    """More than this number, or after this date."""
    below: Text | None = None
    """Less than this number, or before this date."""
    blank: bool | None = None
    """Whether the cell is blank. A blank cell meets no other test."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        tests = self.model_dump(exclude_none=True)
        if not tests:
            raise ValueError("give a value, a list, or one of min, max, above, below and blank")
        if self.blank and len(tests) > 1:
            raise ValueError("`blank: true` stands alone, because a blank cell meets no other test")
        return self

    @property
    def has_bounds(self) -> bool:
        return any(bound is not None for bound in (self.min, self.max, self.above, self.below))


class Bands(Options):
    """A new column that names the band in which a number falls."""

    column: Text
    """The column of numbers to cut."""
    edges: OneOrMore[float] = Field(min_length=1, max_length=100)
    """Where one band ends and the next begins, rising. Each band includes its lower edge."""
    labels: list[Text]
    """The bands' names, lowest first: one more than there are edges."""

    @model_validator(mode="after")
    def _edges_fit_labels(self) -> Self:
        if any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError("`edges` must rise")
        if len(self.labels) != len(self.edges) + 1:
            raise ValueError(f"these edges make {len(self.edges) + 1} bands, but `labels` has {len(self.labels)}")
        return self


_Values = Text | list[Text]
Filter = dict[Text, Annotated[Condition, short_for("values", _Values | Condition)]]
Markers = Annotated[dict[Text, OneOrMore[Text]], short_for(EVERY_COLUMN, _Values | dict[str, _Values])]


class TableOptions(Options):
    """A table: its path alone, or a mapping with read options."""

    path: Text | None = None
    """The file, or a folder of Parquet files, from the spec's folder."""
    url: Text | None = Field(None, repr=False)
    """An http or https address to download once and cache, in place of `path`. Needs `sha256`."""
    table: Text | None = None
    """The name of a Spark table, in place of `path`."""
    sha256: Text | None = None
    """The SHA-256 that the file must have, as downloaded or stored."""
    member: Text | None = None
    """The file to read inside a zip archive. For a zip within a zip: `inner.zip/data.csv`."""
    source: Text | None = None
    """Where the data came from and whom to credit, for the data record."""
    frame: SkipJsonSchema[InMemory | None] = Field(None, exclude=True)

    format: TableFormat | None = None
    """The kind of file, where its name does not tell. `csv` covers all delimited text."""
    sheet: Text | None = None
    """The name of the Excel sheet."""
    encoding: Text | None = None
    """The text encoding, such as `cp1250` or `shift_jis`. Unicode and the commonest others are detected."""
    delimiter: Text | None = None
    """The character between fields, or `comma`, `semicolon`, `tab`, `pipe` or `space`. Found if not given."""
    comment: Text | None = Field(None, min_length=1)
    """Lines that start with this text are not records."""
    skip_rows: int | None = Field(None, ge=0)
    """How many lines stand above the table, blank ones included. If not given, title rows are skipped."""
    skip_footer: int | None = Field(None, ge=0)
    """How many non-blank rows at the end are not records. If not given, a row of totals is removed."""
    columns: list[Text] | None = Field(None, min_length=1)
    """The names of all the columns, in order, for a file without a header."""
    header: bool | None = None
    """Whether the first row holds names. With `columns`, `true` replaces them."""
    number_duplicates: bool = False
    """Read a repeated header as `name`, `name.1`, `name.2`, where it would be refused."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the numbers leave it open, as 1,234 does."""
    thousands: Literal[",", ".", " ", "'"] | None = None
    """The thousands separator."""
    date_format: Text | None = None
    """How dates are written: a pattern such as `%d/%m/%Y`, or `excel`, `epoch_seconds` or `epoch_milliseconds`."""

    rename: dict[Text, Text] = Field(default_factory=dict)
    """New names for columns, as `old: new`. Every other option uses the new names."""
    missing: Markers = Field(default_factory=dict)
    """Values that mean blank: a list for all columns, or a list for each column named (`*` is all of them)."""
    types: dict[Text, ColumnType] = Field(default_factory=dict)
    """The type of each column named. Other columns are typed by what they hold."""
    recode: dict[Text, dict[Text, Text | None]] = Field(default_factory=dict)
    """For each column, values to replace, as `old: new`, whatever their case and spacing. `""` is a blank."""
    bands: dict[Text, Bands] = Field(default_factory=dict)
    """New columns, each made by cutting a number into named bands."""
    keep: Filter = Field(default_factory=dict)
    """Keep only the rows that match on every column named. `keep: {split: train}` splits a table."""
    drop: Filter = Field(default_factory=dict)
    """Remove the rows that match on any column named."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        if isinstance(value, str | PathLike):
            return {"url" if re.match("https?://", str(value)) else "path": str(value)}
        if isinstance(value, Mapping) and not isinstance(value.get("frame"), InMemory | None):
            return {**value, "frame": InMemory(value["frame"])}
        return value if isinstance(value, Mapping | list | cls) else {"frame": InMemory(value)}

    @field_validator("delimiter", "decimal", "thousands", mode="before")
    @classmethod
    def _from_character_name(cls, value: Any) -> Any:
        return _CHARACTER_NAMES.get(value, value) if isinstance(value, str) else value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError("give one ASCII character, or comma, semicolon, tab, pipe or space")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{value!r} is not a text encoding; examples are utf-8, cp1250 and shift_jis") from None
        return value and codecs.lookup(value).name

    @field_validator("sha256")
    @classmethod
    def _hex_digest(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch("[0-9a-fA-F]{64}", value):
            raise ValueError("a SHA-256 is 64 hexadecimal digits")
        return value and value.lower()

    @field_validator("url")
    @classmethod
    def _web_address(cls, value: str | None) -> str | None:
        if value is not None and not (urlsplit(value).scheme in ("http", "https") and urlsplit(value).hostname):
            raise ValueError("give an http:// or https:// address; a local file goes in `path`")
        return value

    @field_validator("recode")
    @classmethod
    def _one_meaning_each(cls, value: dict[str, dict[str, str | None]]) -> dict[str, dict[str, str | None]]:
        for column, changes in value.items():
            seen: dict[str, str | None] = {}
            for old, new in changes.items():
                if seen.setdefault(match_key(old), new) != new:
                    raise ValueError(f"{old!r} in {column!r} is recoded twice; case and spacing are ignored")
        return value

    @field_serializer("url")
    def _without_secrets(self, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.partition(';')[0]}"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(place is not None for place in (self.path, self.url, self.table, self.frame)) != 1:
            raise ValueError("give exactly one of `path`, `url` and `table`")
        if self.url and not self.sha256:
            raise ValueError("`url` needs `sha256`, so that every build reads the same file")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        if self.header is False and not self.columns:
            raise ValueError("a file without a header needs `columns`")
        return self

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark as stated, or as the thousands separator implies."""
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")


def tables_in(block: object) -> Iterator[tuple[TableOptions, SpecKey]]:
    """Every table that a spec names, with its place."""
    return ((part, key) for part, key in parts_of(block) if isinstance(part, TableOptions))
