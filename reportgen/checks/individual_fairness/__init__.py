"""Are people who are alike treated alike?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.results import Metric
from reportgen.spec import LEAST_ROWS, CheckOptions, Column

METRICS = {
    "consistency": Metric(
        "Consistency", "share", "How often the people most like a person got the same decision as they did.", "lower"
    ),
    "chance_consistency": Metric(
        "Consistency by chance", "share", "How often two people picked at random got the same decision.", additive=False
    ),
    "flip_rate": Metric(
        "Flip rate", "share", "The share of people whose decision would differ in some other group, all else the same."
    ),
    "denied_rate": Metric(
        "Denied by a flip",
        "share",
        "The share of people who did not get the favourable decision, but would in some other group, all "
        "else the same.",
    ),
    "reversed_rate": Metric(
        "Refusals reversed by a flip",
        "share",
        "Of a group’s unfavourable decisions, the share that would be favourable in some other group.",
        reveals=("reversed", "decisions"),
    ),
}


class IndividualFairnessOptions(CheckOptions):
    """Whether near neighbours get the same decision, and whether a protected input alone changes it."""

    neighbours: int = Field(5, ge=1, le=25)
    """How many of the most similar people each person is compared with."""
    similar_on: list[Column] | None = Field(None, min_length=1)
    """The columns that make two people alike. The default is every input that is not protected."""
    rows: int | None = Field(None, ge=LEAST_ROWS, le=20_000)
    """The most people examined. The default is 2,000, or fewer beyond 20 inputs."""


CHECK = Check("individual_fairness", "Individual fairness", "fairness", METRICS, IndividualFairnessOptions)
