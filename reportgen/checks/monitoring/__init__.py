"""Since release, have the people, the decisions or the model's accuracy changed, and is anyone watching?"""

from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from reportgen.core import metrics
from reportgen.core.check import Check
from reportgen.errors import suggest
from reportgen.results import Metric
from reportgen.spec import OneOrMore, Text
from reportgen.spec.answers import is_blank
from reportgen.spec.limits import Limit, PeriodOptions
from reportgen.text.words import in_sentence

_PSI = "by the population stability index (PSI). By convention, under 0.1 is little and over 0.25 is a lot."
_COMPARED = [name for name in metrics.BY_GROUP if name != "scoring_rate"]
_SCREENED = (
    "error_ratio",
    "calibration_ratio",
    "mean_prediction_ratio",
    "standardised_mean_difference",
    "extreme_rate",
    "extreme_rate_ratio",
)

DRIFT = {
    "drift": metrics.derived_metric("Drift", "number", f"How far an input’s values have moved, {_PSI}"),
    "score_drift": metrics.derived_metric("Score drift", "number", f"How far the model’s output has moved, {_PSI}"),
    "mix_drift": metrics.derived_metric(
        "Drift in the group mix", "number", f"How far the groups’ shares have moved, {_PSI}"
    ),
}
WATCHABLE = {
    **DRIFT,
    "moved_share": metrics.derived_metric(
        "Share moved",
        "share",
        "The share of people whose value of an input would have to change band to undo its drift.",
    ),
    "missing_share": replace(metrics.BLANK_SHARE, title="Blank share"),
    "new_category_share": Metric(
        "Share of new categories", "share", "The share of people with a category that the earlier tables never had."
    ),
    "people": metrics.GROUP_METRICS["people"],
    **metrics.OUTCOME_METRICS,
    "recall": metrics.RECALL,
    **{name: metrics.GROUP_METRICS[name] for name in (*_COMPARED, "impact_ratio", "adverse_ratio", *metrics.COMPARES)},
    "gap_widening": metrics.derived_metric(
        "Widening of the gap",
        "points",
        "How much the gap between a group and the reference group grew from the first period to the last, on a "
        "straight line through all of them. Below 0, it closed.",
    ),
}
HEADLINES = ("selection_rate", "roc_auc", "accuracy", "rmse")

METRICS = {
    **WATCHABLE,
    **{name: metrics.GROUP_METRICS[name] for name in _SCREENED},
    "value_share": Metric("Share with one value", "share", "The share of people with one value of an input."),
    "segment_shift": metrics.derived_metric(
        "Change in one segment",
        "points",
        "The share given an unfavourable decision in use, minus that share in the test data.",
    ),
    **metrics.SEGMENT_METRICS,
    "change_ratio": metrics.derived_metric(
        "Ratio to the release", "ratio", "How many times as often something happened in use as in the test data."
    ),
    "plan_items": Metric("Plan items", "count", "The number of things that the plan watches.", "lower", headcount=True),
    **{
        f"proposed_{name}": metrics.derived_metric(
            f"Proposed threshold on {in_sentence(WATCHABLE[name].title)}",
            WATCHABLE[name].unit,
            "A starting point for a monitoring plan, from the test data’s own variation. Nobody has adopted it.",
        )
        for name in ("drift", "score_drift", "impact_ratio", *HEADLINES)
    },
    **{
        f"{name}_at_release": replace(
            WATCHABLE[name], title=f"{WATCHABLE[name].title} at release", meaning="The same figure in the test data."
        )
        for name in (*HEADLINES, "observed_ratio", "tpr", "fpr")
    },
}


class PlanItem(Limit):
    """One thing that is watched. All production rows together must meet it, and no period may cross it."""

    metric: Text
    """What is watched, such as `drift`, `impact_ratio` or `roc_auc`."""
    every: Text | None = None
    """How often someone looks at it. The default is the check's `period`."""
    owner: Text
    """The role that acts when the threshold is crossed."""
    action: Text
    """What they do."""

    @field_validator("metric")
    @classmethod
    def _is_measured(cls, metric: str) -> str:
        if metric not in WATCHABLE:
            raise ValueError(f"Unknown metric. {suggest(metric, WATCHABLE)}")
        return metric

    @model_validator(mode="after")
    def _can_be_acted_on(self) -> Self:
        if is_blank(self.owner) or is_blank(self.action):
            raise ValueError("Say who acts (`owner`) and what they do (`action`). A placeholder does not count")
        if message := self.misfit(WATCHABLE[self.metric].unit):
            raise ValueError(message)
        if self.dataset or self.period:
            raise ValueError("A plan covers every period of the production table. Remove `dataset` and `period`")
        return self

    @property
    def selectors(self) -> dict[str, str]:
        return {name: value for name, value in super().selectors.items() if name in Limit.model_fields}


class MonitoringOptions(PeriodOptions):
    """Drift, decisions and performance in the production table, period by period, and the plan for watching them."""

    reference: Literal["test", "train"] = "test"
    """The table from which inputs and the group mix are said to drift."""

    plan: OneOrMore[PlanItem] = Field(default_factory=list, max_length=40)
    """What is watched, at what threshold, who acts and what they do. Without it, the pack proposes thresholds."""

    @property
    def asked_for(self) -> set[str]:
        return {*self.limits, *(item.metric for item in self.plan)}


CHECK = Check("monitoring", "Monitoring", "monitoring", METRICS, MonitoringOptions)
