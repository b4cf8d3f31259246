"""Can the reasons that would be given for a decision be relied on?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions


def _share(title: str, meaning: str) -> Metric:
    return derived_metric(title, "share", meaning, "lower")


METRICS = {
    "stability": _share(
        "Stability of reasons",
        "The share of a person’s leading reasons that stay when they are worked out again after a tiny change.",
    ),
    "faithfulness": _share(
        "Faithfulness",
        "The share of people whose score moves as their first reason says it will, when that input is replaced.",
    ),
    "fidelity": _share(
        "Fidelity", "How much of the model’s behaviour around a person is captured by a simple stand-in for it (R²)."
    ),
    "agreement": _share(
        "Agreement of reasons", "The share of a person’s leading reasons that a second, unrelated method gives too."
    ),
}


class ExplanationsOptions(CheckOptions):
    """Whether the reasons given for single decisions are faithful to the model, and stable."""

    cases: int = Field(100, ge=5, le=1_000)
    """The most people whose explanations are tested. Unless this is set, a model with many inputs gets fewer."""
    seeds: int = Field(5, ge=2, le=20)
    """How many times each local surrogate is fitted."""
    samples: int = Field(5_000, ge=200, le=50_000)
    """The made-up rows behind each fit."""


CHECK = Check("explanations", "Reasons for decisions", "dependence", METRICS, ExplanationsOptions)
