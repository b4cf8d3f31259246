"""Do decisions survive small errors in the inputs, and can people game them?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.results import Metric
from reportgen.spec import CheckOptions, Column, OneOrMore

USUAL_NOISE = 0.05

GAMING = "gaming_rate"

METRICS = {
    "unsteady_rate": Metric(
        "Changes by itself", "share", "The share of results that change on another call, with the inputs unchanged."
    ),
    "noise_flip_rate": Metric(
        "Flips under noise", "share", "The share of decisions that small errors in numbers change."
    ),
    "blank_flip_rate": Metric("Flips under a blank", "share", "The share of decisions that one blank input changes."),
    "unseen_flip_rate": Metric(
        "Flips under a new category", "share", "The share of decisions that one category new to the model changes."
    ),
    GAMING: Metric(
        "Refusals open to gaming",
        "share",
        "Of those refused, the share found to get the favourable decision by changing only what is theirs to change.",
        reveals=("gaming", "decisions"),
    ),
}


class RobustnessOptions(CheckOptions):
    """Decisions that change under noise, blanks and unseen categories, and refusals that people could overturn."""

    noise: float = Field(USUAL_NOISE, gt=0, le=1)
    """The typical error in a number, as a share of its column's spread."""
    exact: OneOrMore[Column] = Field(default_factory=list)
    """Numeric inputs that get no noise, such as codes. Those that the model is known to read as categories get none."""
    sample: int = Field(3000, ge=10, le=100_000)
    """The most test rows to try."""


CHECK = Check("robustness", "Robustness and gaming", "monitoring", METRICS, RobustnessOptions)
