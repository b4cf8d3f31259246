"""Limits on measures, the options that every check shares, and accepted risks."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from reportgen.spec.base import Column, OneOrMore, Options, Text


class Limit(Options):
    """A bound on every headline measure of a metric, or only on those picked out by the other keys."""

    min: float | None = None
    """The lowest value allowed."""
    max: float | None = None
    """The highest value allowed. On a signed gap, `max` alone limits its size in both directions."""
    dataset: Text | None = None
    """Only this table: train, test, production or shared. Figures shown only for comparison need this or `variant`."""
    period: Text | None = None
    """Only this period."""
    attribute: Text | None = None
    """Only this protected attribute, or a pair such as `sex & race`."""
    group: Text | None = None
    """Only this group."""
    feature: Column | None = None
    """Only this column."""
    label: Text | None = None
    """Only this class."""
    variant: Text | None = None
    """Only this version of the measure, such as another cut-off."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("A limit needs `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so nothing could meet this limit")
        return self

    def misfit(self, unit: str) -> str | None:
        """The pack shows shares as percentages, and a limit typed that way could never be broken."""
        for end in (self.min, self.max) if unit in ("share", "points") else ():
            if end is not None and abs(end) > 1:
                return f"This is a fraction, which cannot reach {end:g}. For {end:g}%, write {end / 100:g}"
        return None

    @property
    def selectors(self) -> dict[str, str]:
        return {name: value for name, value in self if value is not None and name not in ("min", "max")}


class CheckOptions(Options):
    limits: dict[Text, OneOrMore[Limit]] = Field(default_factory=dict)
    """A limit, or a list of them, for each metric. Each side replaces that side of a default limit."""


class AcceptedRisk(Options):
    """A finding that someone has accepted. It keeps its status and stays on page 1."""

    id: Text
    """The finding's id, as the pack's annex lists it."""
    worst: float | None = None
    """The worst value accepted. Needed for any finding that has a value."""
    by: Text = Field(min_length=1)
    """Who accepted it."""
    why: Text = Field(min_length=1)
    """Why."""
    until: date
    """The last day on which the acceptance holds, as YYYY-MM-DD."""
