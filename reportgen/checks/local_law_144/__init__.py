"""The tables of a bias audit under New York City's Local Law 144, computed as 6 RCNY 5-301 sets them out."""

from datetime import date
from typing import Literal

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import GROUP_METRICS, SCORING, derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions, OneOrMore, Text
from reportgen.spec.answers import Answer

NAME = "local_law_144"

METRICS = {
    **{name: GROUP_METRICS[name] for name in ("people", "selected", "selection_rate", "scoring_rate", "impact_ratio")},
    "above_median": Metric("Above the median", "count", "The number who score above the median.", "lower", SCORING),
    "scoring_impact_ratio": derived_metric(
        "Impact ratio of scores", "ratio", "A group’s scoring rate divided by the highest.", "lower"
    ),
    "unknown": Metric("Unknown", "count", "The number of people whose category is not known.", headcount=True),
    "median_score": derived_metric("Median score", "amount", "The score in the middle of everyone’s."),
}


class LocalLaw144Options(CheckOptions):
    """Runs only if the spec names it."""

    sex: Text | None = None
    """The protected attribute that holds sex. The default is one with `sex` or `gender` in its name."""
    race: Text | None = None
    """The one that holds race or ethnicity. The default is one with `race` or `ethnic` in its name."""
    rates: OneOrMore[Literal["selection", "scoring"]] | None = None
    """`selection` for a tool that selects or classifies, `scoring` for one that scores. The default is all it gives."""
    exclude_small: Answer = None
    """The justification for leaving categories under 2% of the data out of the impact ratios. Without it they stay."""
    data: Answer = None
    """Where the data come from. If they are test data, why there is too little history and how they were made."""
    min_people: int | None = Field(None, ge=1)
    """For these tables alone, in place of the spec's. 1 shows every category, as the rule asks of a published audit."""
    first_used: date | None = None
    """The distribution date: when the employer first used the tool."""


CHECK = Check(NAME, "NYC Local Law 144", "legal", METRICS, LocalLaw144Options, on_request=True)
