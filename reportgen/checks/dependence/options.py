"""The options and metrics of the dependence check."""

from typing import Literal

from pydantic import Field

from reportgen.checks.coded_sample import LEAST_ROWS
from reportgen.results import Metric
from reportgen.spec.limits import CheckOptions


class DependenceOptions(CheckOptions):
    """How far the output rests on each input and protected attribute, directly and through the other inputs."""

    neutralise: Literal["permutation", "median", "zero"] = "permutation"
    """What replaces a column: a random person's value, the median, or zero. The last two give a category its commonest
    value."""
    matters: float = Field(0.01, gt=0, le=1)
    """The least dependence, beyond the placebo, that the pack reports as real."""
    rows: int | None = Field(None, ge=LEAST_ROWS)
    """The most rows on which traces are fitted. The default is 10,000, or fewer beyond 100 inputs."""
    probed_rows: int | None = Field(None, ge=LEAST_ROWS)
    """The rows put to the model for a protected attribute; other inputs get a third as many. The default is 3,000, or
    fewer beyond 20 inputs."""
    repeats: int | None = Field(None, ge=1, le=100)
    """The runs, with fresh random draws, for each person. The default is as many as fill `probed_rows`, up to 5."""
    traced: int = Field(20, ge=0)
    """How many unprotected inputs get a `total`, strongest first. So does any that a limit reaches."""
    interactions: int = Field(0, ge=0, le=12)
    """Measure the interaction of every pair among this many of the strongest inputs."""


def _distance(title: str, meaning: str) -> Metric:
    return Metric(title, "share", meaning, additive=False)


def _shift(title: str, meaning: str) -> Metric:
    return Metric(title, "amount", meaning, "size", additive=False)


METRICS = {
    "direct": _distance(
        "Direct dependence",
        "How far the output moves when one column alone is neutralised. At 100% it moves as far as the outputs of two "
        "people picked at random lie apart. Distances are squared.",
    ),
    "total": _distance(
        "Total dependence", "As direct dependence, when the column’s trace is also taken out of the other inputs."
    ),
    "placebo": _distance(
        "Placebo", "The total dependence found for a shuffled copy of the column, on which nothing can depend."
    ),
    "direct_changes": _distance(
        "Decisions changed directly", "The share of decisions that change when one column alone is neutralised."
    ),
    "total_changes": _distance(
        "Decisions changed", "The share of decisions that change when a column and its trace are both neutralised."
    ),
    "placebo_changes": _distance("Decisions changed by the placebo", "The same, for a shuffled copy of the column."),
    "carried": _distance(
        "Carried dependence", "How far the output moves when an attribute’s trace is taken out of one input only."
    ),
    "interaction": _distance(
        "Interaction", "The share of the output’s variance that two inputs give together and neither gives alone."
    ),
    "direct_shift": _shift("Direct shift", "What a group’s average score gains from the attribute as an input."),
    "indirect_shift": _shift(
        "Indirect shift", "What a group’s average score gains from the attribute’s trace in the other inputs."
    ),
    "total_shift": _shift("Total shift", "The direct and indirect shifts together. Below 0, the group loses."),
    "selection_shift": Metric(
        "Shift in selection",
        "points",
        "How much more often a group gets the favourable decision than it would without the attribute and its trace.",
        "size",
        additive=False,
    ),
}
