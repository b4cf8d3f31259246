"""The monitoring check's options, and the plan."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from reportgen.checks.monitoring.metrics import WATCHABLE
from reportgen.errors import suggest
from reportgen.results import Key
from reportgen.spec.answers import is_blank
from reportgen.spec.base import OneOrMore, Text
from reportgen.spec.limits import CheckOptions, Limit
from reportgen.values import match_key

Calendar = Literal["day", "week", "month", "quarter", "year"]
FEWEST_ROWS = 10


class PlanItem(Limit):
    """One thing that is watched. All production rows together must meet it, and no period may clearly break it."""

    metric: Text
    """What is watched, such as `drift`, `impact_ratio` or `roc_auc`."""
    every: Text | None = None
    """How often someone looks at it. The default is the check's `period`."""
    owner: Text
    """The role that acts when the threshold is crossed."""
    action: Text
    """What they do."""

    @field_validator("metric")
    @classmethod
    def _is_measured(cls, metric: str) -> str:
        if metric not in WATCHABLE:
            raise ValueError(f"Unknown metric. {suggest(metric, WATCHABLE)}")
        return metric

    @model_validator(mode="after")
    def _can_be_acted_on(self) -> Self:
        if is_blank(self.owner) or is_blank(self.action):
            raise ValueError("Say who acts (`owner`) and what they do (`action`). A placeholder does not count")
        if message := self.misfit(WATCHABLE[self.metric].unit):
            raise ValueError(message)
        if self.dataset or self.period:
            raise ValueError("A plan covers every period of the production table. Remove `dataset` and `period`")
        return self

    @property
    def selectors(self) -> dict[str, str]:
        return {name: value for name, value in super().selectors.items() if name in Limit.model_fields}


class MonitoringOptions(CheckOptions):
    """Drift, decisions and performance in the production table, period by period, and the plan for watching them."""

    period: Calendar | Annotated[int, Field(ge=FEWEST_ROWS)] | None = None
    """`day`, `week`, `month`, `quarter`, `year`, or a number of rows. The default is months, unless the dates span
    under three of them or over 36."""
    reference: Literal["test", "train"] = "test"
    """The table from which inputs and the group mix are said to drift."""
    maturity_days: int | None = Field(None, ge=0, le=36_500)
    """How long an outcome takes to be final. Outcomes of younger decisions are left out."""
    as_of: date | None = None
    """The day on which outcomes were last collected. The default is the day of the latest decision."""
    plan: OneOrMore[PlanItem] = Field(default_factory=list, max_length=40)
    """What is watched, at what threshold, who acts and what they do. Without it, the pack proposes thresholds."""

    @field_validator("period", mode="wrap")
    @classmethod
    def _in_one_message(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"Use day, week, month, quarter, year, or a number of rows from {FEWEST_ROWS}") from None

    @property
    def asked_for(self) -> set[str]:
        return {*self.limits, *(item.metric for item in self.plan)}


def picks(limit: Limit, key: Key) -> bool:
    found = key.key_fields()
    return all(found[name] and match_key(found[name]) == match_key(typed) for name, typed in limit.selectors.items())
