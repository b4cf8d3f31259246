"""Is there a less discriminatory way to decide, and what would it cost?"""

from typing import Literal, get_args

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import DECISION_METRICS, ERRORS, derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions, Column, OneOrMore, Text

Method = Literal["drop", "reweigh", "oversample", "synthesise"]

_AGAINST = "under an alternative, minus that of the audited model on the same people."
METRICS = {
    "selection_rate": DECISION_METRICS["selection_rate"],
    "decision_accuracy": Metric(
        "Decision accuracy",
        "share",
        "The share of people whose decision, favourable or not, matched their true outcome.",
        "lower",
        ERRORS,
    ),
    "bad_rate": Metric(
        "Bad rate",
        "share",
        "Of those given the favourable decision, the share whose outcome was unfavourable.",
        reveals=ERRORS,
    ),
    "lowest_impact_ratio": derived_metric(
        "Lowest impact ratio", "ratio", "The lowest impact ratio among the larger groups.", "lower"
    ),
    "widest_gap": derived_metric(
        "Widest gap",
        "points",
        "The furthest that a larger group lies from the reference group, on the rates that the definition compares.",
    ),
    "lowest_impact_ratio_change": derived_metric(
        "Change in lowest impact ratio", "ratio", f"The lowest impact ratio {_AGAINST}", "lower"
    ),
    "widest_gap_change": derived_metric("Change in widest gap", "points", f"The widest gap {_AGAINST}"),
    "accuracy_change": derived_metric("Change in accuracy", "points", f"Decision accuracy {_AGAINST}", "lower"),
}


class AlternativesOptions(CheckOptions):
    """The fairness gap and accuracy at other cut-offs and, on request, for retrained copies of the model."""

    attribute: Text | None = None
    """The protected attribute whose gap is to be narrowed. By default, the one with the widest gap."""
    max_cost: float = Field(0.02, ge=0, le=1)
    """The most accuracy that an alternative may lose and still be chosen: 0.02 is 2 points."""
    refit: bool = False
    """Whether to train copies of the model, up to eight of them. It needs `data.train`."""
    methods: OneOrMore[Method] = Field(default_factory=lambda: list(get_args(Method)), min_length=1)
    """The ways of retraining to try."""
    proxies: OneOrMore[Column] | None = None
    """The inputs to drop as proxies. By default, up to three that are most strongly tied to the attribute."""
    sample: int = Field(50_000, ge=200, le=1_000_000)
    """The most training rows to use. A quarter of them are held back to choose on."""


CHECK = Check("alternatives", "Less discriminatory alternatives", "fairness", METRICS, AlternativesOptions)
