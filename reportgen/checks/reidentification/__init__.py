"""Could someone pick a person out of the data?"""

from typing import Self

from pydantic import Field, model_validator

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.results import Metric, Unit, Worse
from reportgen.spec import CheckOptions, Column, OneOrMore
from reportgen.spec.anonymise import MOST_QUASI_IDENTIFIERS, Coarsening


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


def _headcount(title: str, unit: Unit, meaning: str, worse: Worse = "higher") -> Metric:
    return Metric(title, unit, meaning, worse, headcount=True)


METRICS = {
    "k": _headcount(
        "k-anonymity", "count", "The fewest people who look alike on the columns that an outsider could know.", "lower"
    ),
    "l": _headcount(
        "l-diversity", "count", "The fewest different sensitive values among any set of look-alikes.", "lower"
    ),
    "t": _headcount(
        "t-closeness",
        "number",
        "How far the sensitive values of a set of look-alikes can lie from everybody's: 0 is not at all, 1 is wholly.",
    ),
    "unique_count": _headcount("Number of unique people", "count", "People who have no look-alike in the table."),
    "unique_share": _headcount("Share of unique people", "share", "The share of people who have no look-alike."),
    "classes": _headcount("Sets of look-alikes", "count", "The different combinations that occur in the table."),
    "class_size_share": _headcount("Share by size of set", "share", "The share of people in sets of a given size."),
    "average_risk": _headcount(
        "Average risk", "share", "The chance of picking the right record for a person known to be in the table."
    ),
    "worst_risk": _headcount("Worst risk", "share", "That chance for the most exposed person: one in k."),
    "at_risk_share": _headcount(
        "Share in small sets", "share", "The share of people in sets of look-alikes smaller than the target."
    ),
    "disclosed_count": _headcount(
        "Number of people disclosed", "count", "People in a set of look-alikes that has only one sensitive value."
    ),
    "top_share": derived_metric(
        "Commonest value's share",
        "share",
        "In the least varied set of look-alikes that is large enough to describe, the share with one sensitive value.",
    ),
    "information_loss": _headcount(
        "Information lost", "share", "The share of each quasi-identifier's detail (entropy) that is lost, on average."
    ),
}
CHECK = Check("reidentification", "Re-identification", "privacy", METRICS, ReidentificationOptions)
