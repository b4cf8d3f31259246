"""The `anonymise` block, and the ways to make a column coarser."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from reportgen.spec.base import Column, OneOrMore, Options, Text, short_for
from reportgen.text.values import match_key

Period = Literal["month", "quarter", "year", "decade"]
MOST_COUNTS = 100_000
MOST_QUASI_IDENTIFIERS = 30


class Coarser(Options):
    """One way to make a column coarser. A number is short for `width`; `remove` and a period can stand alone."""

    width: float | None = Field(None, gt=0)
    """Numbers go into bands of this width."""
    period: Period | None = None
    """Dates are cut to this period."""
    prefix: int | None = Field(None, ge=1)
    """Codes, such as postcodes, keep this many characters."""
    rare: float | None = Field(None, gt=0, lt=1)
    """Values held by less than this share of the rows are pooled."""
    groups: dict[Text, OneOrMore[Text]] | None = None
    """A name for each list of values. Values that are not listed are pooled."""
    remove: bool = False
    """The whole column is masked."""

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError("Give exactly one of `width`, `period`, `prefix`, `rare`, `groups` and `remove`")
        listed = [match_key(value) for values in (self.groups or {}).values() for value in values]
        if len(set(listed)) < len(listed):
            raise ValueError("A value is listed twice in `groups`; case and spacing are ignored")
        return self


def _as_coarser(value: object) -> object:
    if isinstance(value, Mapping | Coarser):
        return value
    return {"remove": True} if value == "remove" else {"period" if value in get_args(Period) else "width": value}


Coarsening = Annotated[
    Coarser, BeforeValidator(_as_coarser, json_schema_input_type=float | Period | Literal["remove"] | Coarser)
]


class Categories(Options):
    """The rows of a table of counts. A list is short for `values`. Whatever else the data hold is counted as other."""

    values: list[Text] | None = Field(None, min_length=1)
    """The values to count."""
    bins: list[float] | None = Field(None, min_length=1)
    """Edges that cut a number into bands. Each band includes its lower edge."""

    @model_validator(mode="after")
    def _is_one_list(self) -> Self:
        if (self.values is None) == (self.bins is None):
            raise ValueError("List the values, or give `bins`. Taking them from the data would give people away")
        if any(lower >= upper for lower, upper in pairwise(self.bins or ())):
            raise ValueError("List `bins` from low to high, without repeats")
        if self.values and len(set(map(match_key, self.values))) < len(self.values):
            raise ValueError("A value is listed twice; case and spacing are ignored")
        return self

    @property
    def size(self) -> int:
        return len(self.values) + 1 if self.values else len(self.bins or ()) + 2


class AnonymiseOptions(Options):
    """Options of `reportgen anonymise`: `k` for a table of rows, or `epsilon` and `counts` for noisy counts."""

    table: Literal["shared", "train", "test", "production"] | None = None
    """The table to release. The default is the first of these that the spec has."""
    k: int | None = Field(None, ge=2)
    """The fewest people who may share a combination of the quasi-identifiers."""
    l: int | None = Field(None, ge=2)  # noqa: E741
    """The fewest different values of each sensitive column that those people may have, not counting blanks."""
    quasi_identifiers: OneOrMore[Column] | None = Field(None, max_length=MOST_QUASI_IDENTIFIERS)
    """The columns that an outsider could know. The default is those of the `reidentification` check."""
    sensitive: OneOrMore[Column] | None = None
    """The columns to protect, which are released unchanged. The default is those of the `reidentification` check."""
    keep: OneOrMore[Column] = Field(default_factory=list)
    """Further columns to release unchanged. Every column that is not named is left out."""
    generalise: dict[Column, OneOrMore[Coarsening]] = Field(default_factory=dict)
    """The ways in which each quasi-identifier may be made coarser, in place of those chosen from its type."""
    max_suppressed: float = Field(0.05, ge=0, lt=1)
    """The largest share of the rows that may be left out."""
    epsilon: float | None = Field(None, ge=0.001, le=20)
    """The privacy budget that one run spends. Lower is safer and noisier."""
    counts: dict[Column, Annotated[Categories, short_for("values", list[Text] | Categories)]] = Field(
        default_factory=dict
    )
    """The columns to count by, each with its categories. Every combination is counted."""
    rows_per_person: int = Field(1, ge=1, le=1_000)
    """The most rows that one person adds to the counts. With `data.id`, their further rows are dropped."""

    @model_validator(mode="after")
    def _is_one_release(self) -> Self:
        for_counts = {"epsilon", "counts", "rows_per_person"}
        given = self.model_fields_set - {"table"}
        if given & for_counts and given - for_counts:
            one, other = min(given & for_counts), min(given - for_counts)
            raise ValueError(f"`{one}` is for noisy counts and `{other}` is for a table of rows. Keep one kind")
        if self.k is None and not (self.epsilon and self.counts):
            raise ValueError("Give `k` for a table of rows, or both `epsilon` and `counts` for noisy counts")
        if (cells := math.prod(each.size for each in self.counts.values())) > MOST_COUNTS:
            raise ValueError(f"`counts` makes {cells:,} combinations, and the limit is {MOST_COUNTS:,}. Use fewer")
        return self
