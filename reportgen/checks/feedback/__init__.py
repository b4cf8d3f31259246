"""Could the model's decisions feed back into the records that it learns from?"""

from typing import Annotated

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import LABELS, derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions, Text
from reportgen.spec.answers import Answer, Answers

METRICS = {
    "recorded_rate": Metric("Recorded rate", "share", "The share recorded with the outcome.", reveals=LABELS),
    "recorded_mean": Metric("Recorded mean", "amount", "The average recorded outcome.", reveals=LABELS),
    "allocation_share": derived_metric(
        "Simulated share of attention",
        "share",
        "In a simulation of two groups of equal size, the share of attention on the one that starts with more records.",
    ),
    "allocation_ratio": derived_metric(
        "Simulated attention ratio", "ratio", "That group’s simulated attention divided by the other’s."
    ),
}


class FeedbackOptions(CheckOptions, Answers):
    """What is declared about feedback loops, and a simulation of one between two groups."""

    decisions_shape_labels: bool | None = None
    """Whether the model's decisions affect which outcomes get recorded, or what they are."""
    optimises: Answer = None
    """What the model is trained to predict. Markdown."""
    real_goal: Answer = None
    """What is really wanted, and how it differs from that. Markdown."""
    safeguards: Answer = None
    """What keeps a loop in check, such as a share of decisions made at random. Markdown."""
    attribute: Text | None = None
    """The protected attribute to simulate. By default, the one whose groups' outcomes differ most clearly."""
    start: dict[Text, Annotated[float, Field(gt=0)]] | None = Field(None, min_length=2, max_length=2)
    """Two groups, with the records that each starts with. By default they follow from the groups' rates."""
    rounds: int = Field(20, ge=1, le=1000)
    """How many times attention is shared out."""
    to_top: float = Field(0.5, gt=0, le=1)
    """Under the top-ranked rule, the share that goes to the leading group before the rest is shared in proportion."""
    exploration: float = Field(0.2, gt=0, le=1)
    """Under exploration, the share that is spread evenly, whatever the records say."""


CHECK = Check("feedback", "Feedback loops", "monitoring", METRICS, FeedbackOptions)
