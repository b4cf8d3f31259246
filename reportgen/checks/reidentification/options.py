"""The options of the re-identification check."""

from typing import Self

from pydantic import Field, model_validator

from reportgen.spec.anonymise import MOST_QUASI_IDENTIFIERS, Coarsening
from reportgen.spec.base import Column, OneOrMore
from reportgen.spec.limits import CheckOptions


class ReidentificationOptions(CheckOptions):
    """How easily people can be picked out of the train, test and shared tables."""

    quasi_identifiers: OneOrMore[Column] = Field(default_factory=list, max_length=MOST_QUASI_IDENTIFIERS)
    """The columns that an outsider could know about a person, such as postcode, age and sex."""
    sensitive: OneOrMore[Column] = Field(default_factory=list)
    """The columns that an outsider should not learn."""
    target_k: int = Field(10, ge=2)
    """The k at which the ladder of generalisations stops. It is not a limit."""
    ladder: list[dict[Column, Coarsening]] | None = Field(None, max_length=12)
    """Your own steps, each adding to the last, such as `[{birth_year: 10}, {sex: remove}]`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        named = [*self.quasi_identifiers, *self.sensitive]
        if twice := [name for name in named if named.count(name) > 1]:
            raise ValueError(f"{twice[0]!r} is listed twice. A column is either a quasi-identifier or sensitive")
        if others := [name for step in self.ladder or () for name in step if name not in self.quasi_identifiers]:
            raise ValueError(f"The ladder names {others[0]!r}. Add it to `quasi_identifiers`, or remove the step")
        return self
