"""The fairness check's metrics."""

from reportgen.checks.outcomes import DECISION_METRICS, DECISIONS, RATE_METRICS, REGRESSION_METRICS, SCORE_METRICS
from reportgen.results import Metric, Unit, Worse
from reportgen.wording import in_sentence

# For regression the median may be the cut-off, so these go with the decisions.
SCORING = ("scoring", *DECISIONS)
BY_GROUP = {
    **DECISION_METRICS,
    **RATE_METRICS,
    **SCORE_METRICS,
    **REGRESSION_METRICS,
    "scoring_rate": Metric(
        "Scoring rate", "share", "The share who score above the median of everyone.", "lower", SCORING
    ),
}
WITH_RATIO = (*DECISION_METRICS, *RATE_METRICS, "scoring_rate", "rmse", "mae")
WITH_GAP = (*WITH_RATIO, "roc_auc", "mean_prediction", "bias")
SUMMARISED = ("selection_rate", "tpr", "fpr")


def _derived(title: str, unit: Unit, meaning: str, worse: Worse = "higher") -> Metric:
    return Metric(title, unit, meaning, worse, additive=False)


def _comparisons() -> dict[str, Metric]:
    metrics = {}
    for name in WITH_GAP:
        base = BY_GROUP[name]
        what, unit = in_sentence(base.title), "points" if base.unit == "share" else base.unit
        meaning = f"A group’s {what} minus the reference group’s."
        metrics[f"{name}_gap"] = _derived(f"Gap in {what}", unit, meaning, "size")
        if name in WITH_RATIO:
            meaning = f"A group’s {what} divided by the reference group’s."
            metrics[f"{name}_ratio"] = _derived(f"{base.title} ratio", "ratio", meaning, base.worse)
        if name in SUMMARISED:
            metrics |= {
                f"{name}_mean": _derived(f"Mean {what}", "share", f"The average of the groups’ {what}s.", base.worse),
                f"{name}_variance": _derived(
                    f"Variance of {what}", "amount", f"How widely the groups’ {what}s spread."
                ),
                f"{name}_range": _derived(
                    f"Range of {what}", "share", f"The highest group’s {what} minus the lowest’s."
                ),
            }
    return metrics


METRICS = {
    "people": Metric("People", "count", "The number of people in a group.", "lower", headcount=True),
    "selected": Metric("Selected", "count", "The number given the favourable decision.", "lower", DECISIONS),
    **BY_GROUP,
    "impact_ratio": _derived(
        "Impact ratio",
        "ratio",
        "A group’s selection rate divided by that of the most selected group. Under 0.8 is the “four-fifths” warning.",
        "lower",
    ),
    "impact_p_value": _derived(
        "p-value", "p", "How often chance alone would give so large a difference if the true rates were equal.", "lower"
    ),
    "shortfall": _derived(
        "Shortfall", "count", "How many more of a group would have been selected at the most selected group’s rate."
    ),
    "standardised_mean_difference": _derived(
        "Standardised mean difference",
        "number",
        "The gap in mean prediction, in standard deviations of everyone’s predictions.",
        "size",
    ),
    "standardised_bias_gap": _derived(
        "Standardised gap in bias", "number", "The gap in bias, in standard deviations of the outcome.", "size"
    ),
    **_comparisons(),
}
