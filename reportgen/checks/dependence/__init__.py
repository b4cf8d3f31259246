"""Does the model rely on a protected attribute, even through other inputs?"""

from typing import Literal

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.spec import LEAST_ROWS, CheckOptions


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


METRICS = {
    "direct": derived_metric(
        "Direct dependence",
        "share",
        "How far the output moves when one column alone is neutralised. At 100% it moves as far as the outputs of two "
        "people picked at random lie apart. Distances are squared.",
    ),
    "total": derived_metric(
        "Total dependence",
        "share",
        "As direct dependence, when the column’s trace is also taken out of the other inputs.",
    ),
    "placebo": derived_metric(
        "Placebo", "share", "The total dependence found for a shuffled copy of the column, on which nothing can depend."
    ),
    "direct_changes": derived_metric(
        "Decisions changed directly",
        "share",
        "The share of decisions that change when one column alone is neutralised.",
    ),
    "total_changes": derived_metric(
        "Decisions changed",
        "share",
        "The share of decisions that change when a column and its trace are both neutralised.",
    ),
    "placebo_changes": derived_metric(
        "Decisions changed by the placebo", "share", "The same, for a shuffled copy of the column."
    ),
    "carried": derived_metric(
        "Carried dependence",
        "share",
        "How far the output moves when an attribute’s trace is taken out of one input only.",
    ),
    "interaction": derived_metric(
        "Interaction",
        "share",
        "The share of the output’s variance that two inputs give together and neither gives alone.",
    ),
    "direct_shift": derived_metric(
        "Direct shift", "amount", "What a group’s average score gains from the attribute as an input.", "size"
    ),
    "indirect_shift": derived_metric(
        "Indirect shift",
        "amount",
        "What a group’s average score gains from the attribute’s trace in the other inputs.",
        "size",
    ),
    "total_shift": derived_metric(
        "Total shift", "amount", "The direct and indirect shifts together. Below 0, the group loses.", "size"
    ),
    "selection_shift": derived_metric(
        "Shift in selection",
        "points",
        "How much more often a group gets the favourable decision than it would without the attribute and its trace.",
        "size",
    ),
}
CHECK = Check("dependence", "Dependence", "dependence", METRICS, DependenceOptions)
