"""Which inputs matter most to the model, and which way do they move its score?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions, Column

METRICS = {
    "permutation": derived_metric(
        "Permutation importance", "number", "How much accuracy the model loses when one input is shuffled among people."
    ),
    "shap": Metric(
        "Shapley importance",
        "amount",
        "The average size of an input’s Shapley value: its part in how far a person’s score lies from a baseline.",
    ),
    "shap_share": Metric("Share of influence", "share", "An input’s Shapley importance, as a share of all inputs’."),
    "shap_mean": Metric(
        "Average push",
        "amount",
        "An input’s average Shapley value in a group, less everyone’s. Above 0, it raises their scores.",
        "size",
    ),
    "partial_dependence": Metric(
        "Partial dependence",
        "amount",
        "The average score if everyone had one value of an input, and nothing else changed.",
    ),
    "swing": Metric(
        "Swing",
        "amount",
        "How far the average score moves between an input’s worst and best values, when everyone is "
        "given each in turn.",
    ),
}


class ImportanceOptions(CheckOptions):
    """Which inputs the model uses most, and how its output moves with each."""

    rows: int = Field(20_000, ge=50, le=200_000)
    """The most test rows on which inputs are shuffled. Unless this is set, a model with many inputs gets fewer."""
    repeats: int = Field(5, ge=1, le=50)
    """How many times each input is shuffled."""
    shapley_rows: int = Field(1_000, ge=20, le=20_000)
    """The most people whose Shapley values are worked out."""
    curves: int = Field(6, ge=0, le=12)
    """How many of the leading inputs get a partial dependence curve."""
    curve_features: list[Column] = Field(default_factory=list, max_length=12)
    """The inputs to draw curves for, in place of the leading ones."""
    curve_rows: int = Field(2_000, ge=20, le=20_000)
    """The most people behind each curve."""
    curve_points: int = Field(20, ge=2, le=50)
    """The most values on each curve."""


CHECK = Check("importance", "What the model uses most", "dependence", METRICS, ImportanceOptions)
