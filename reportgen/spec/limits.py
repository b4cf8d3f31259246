"""Limits on measures, the options that several checks share, and accepted risks."""

import math
from contextlib import suppress
from datetime import date
from typing import Annotated, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from reportgen.results import Metric, Unit
from reportgen.spec.base import Column, OneOrMore, Options, Text
from reportgen.text.words import read_figure

LEAST_ROWS = 50

DefinitionName = Literal[
    "demographic_parity",
    "equal_opportunity",
    "equalised_odds",
    "predictive_equality",
    "predictive_parity",
    "accuracy_parity",
    "calibration",
    "error_parity",
]

Calendar = Literal["day", "week", "month", "quarter", "year"]
_FEWEST_IN_PERIOD = 10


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

    def ends(self, metric: Metric) -> tuple[float | None, float | None]:
        """On a signed gap, `max` alone limits its size."""
        if metric.worse == "size" and self.min is None and self.max is not None and self.max >= 0:
            return -self.max, self.max
        return self.min, self.max


class CheckOptions(Options):
    limits: dict[Text, OneOrMore[Limit]] = Field(default_factory=dict)
    """A limit, or a list of them, for each metric. Each side replaces that side of a default limit."""


class AcceptedRisk(Options):
    """A finding that someone has accepted. It keeps its status and stays on page 1."""

    id: Text
    """The finding's id, as the pack's annex lists it."""
    worst: float | str | None = None
    """The worst value accepted, as the pack prints it: `0.62`, `12.5%` or `23.3 points`. A bare number is a fraction
    where the pack shows a percentage. Needed for any finding that has a value."""
    by: Text = Field(min_length=1)
    """Who accepted it."""
    why: Text = Field(min_length=1)
    """Why."""
    until: date
    """The last day on which the acceptance holds, as YYYY-MM-DD."""

    @field_validator("worst", mode="before")
    @classmethod
    def _is_a_figure(cls, worst: object) -> object:
        if worst is None or (isinstance(worst, int | float) and not isinstance(worst, bool) and math.isfinite(worst)):
            return worst
        with suppress(ValueError):
            if isinstance(worst, str) and math.isfinite(float(worst)):
                return float(worst)
        value, unit = read_figure(str(worst))
        return worst if unit else value

    @property
    def ceiling(self) -> tuple[float, Unit | None] | None:
        """`worst` as a number, with the unit that it was given in."""
        return (
            read_figure(self.worst)
            if isinstance(self.worst, str)
            else None
            if self.worst is None
            else (self.worst, None)
        )


def _either_spelling(name: object) -> object:
    return "equalised_odds" if name == "equalized_odds" else name


class FairnessStandard(CheckOptions):
    """The options of the fairness check that other checks go by too."""

    definition: Annotated[DefinitionName | None, BeforeValidator(_either_spelling)] = None
    """The definition to judge by. It brings its default limits; without one the release goes to review."""
    benchmark_min_people: int = Field(30, ge=1)
    """Impact ratios divide by the highest selection rate among named groups with at least this many people."""
    benchmark_min_share: float = Field(0.02, ge=0, le=1)
    """The same, as a share of the data."""
    intersections: bool = True
    """Whether to compare the groups formed by each pair of attributes too."""


class PeriodOptions(CheckOptions):
    """The options of the monitoring check that other checks go by too."""

    period: Calendar | Annotated[int, Field(ge=_FEWEST_IN_PERIOD)] | None = None
    """`day`, `week`, `month`, `quarter`, `year`, or a number of rows. The default is months, unless the dates span
    under three of them or over 36."""
    maturity_days: int | None = Field(None, ge=0, le=36_500)
    """How long an outcome takes to be final. Outcomes of younger decisions are left out."""
    as_of: date | None = None
    """The day on which outcomes were last collected. The default is the day of the latest decision."""

    @field_validator("period", mode="wrap")
    @classmethod
    def _in_one_message(cls, value: object, validate: pydantic.ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                f"Use day, week, month, quarter, year, or a number of rows from {_FEWEST_IN_PERIOD}"
            ) from None
