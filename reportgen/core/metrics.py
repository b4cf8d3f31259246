"""The metrics that several checks report. They keep one name and one meaning throughout a pack."""

from dataclasses import replace

from reportgen.results import Metric, Unit, Worse
from reportgen.text.words import in_sentence

DECISIONS, LABELS, ERRORS = ("decisions",), ("labels",), ("errors", "labels", "decisions")
# An AUC's exact fraction gives the sizes of the two classes, and a group's beside a merged one is about a few people.
RANKS = ("ranks", "labels", "decisions")
DECISION_METRICS = {
    "selection_rate": Metric("Selection rate", "share", "The share given the favourable decision.", "lower", DECISIONS),
    "positive_rate": Metric("Predicted-positive rate", "share", "The share predicted positive.", "higher", DECISIONS),
}
SCORE_METRICS = {
    "roc_auc": Metric(
        "ROC AUC",
        "number",
        "How often a person with the positive outcome scores above one without it. 0.5 is a coin toss; 1 is perfect.",
        "lower",
        RANKS,
        additive=False,
        at_most=1,
    ),
    "calibration_error": Metric(
        "Calibration error",
        "share",
        "How far, on average, the predicted chance in a score band lies from the rate that was observed.",
        reveals=RANKS,
        additive=False,
    ),
}
REGRESSION_METRICS = {
    "mean_prediction": Metric("Mean prediction", "amount", "The average of the predictions.", "lower", ("scores",)),
    "rmse": Metric("RMSE", "amount", "Root mean squared error: a typical error, with large ones counting more."),
    "mae": Metric("Mean absolute error", "amount", "The average size of the errors."),
    "bias": Metric(
        "Bias",
        "amount",
        "The average of prediction minus outcome: above 0, too high.",
        "size",
        ("bias", "scores", "labels"),
    ),
}
OBSERVED_RATIO = Metric(
    "Observed over expected",
    "ratio",
    "How often the rarer outcome happened, divided by how often the model said it would; for amounts, their totals. "
    "At 2, the model predicted half of it.",
    reveals=("expected", "labels", "scores"),
)
OUTCOME_METRICS = {
    "label_coverage": Metric(
        "Outcome known", "share", "The share of people whose true outcome is known.", "lower", ("coverage",)
    ),
    "base_rate": Metric("Base rate", "share", "The share of people who really had an outcome.", "higher", LABELS),
    "mean_outcome": Metric("Mean outcome", "amount", "The average of the true outcomes.", "lower", LABELS),
}
SEGMENT_METRICS = {
    "segment_roc_auc": replace(SCORE_METRICS["roc_auc"], title="ROC AUC in a segment", reveals=()),
    "segment_surprise": Metric(
        "Miscalibration in a segment",
        "points",
        "A segment’s rate of the outcome minus its mean predicted chance.",
        "size",
        additive=False,
    ),
    "segment_selection": Metric(
        "Selection in a segment", "share", "A segment’s share given the favourable decision.", "lower", additive=False
    ),
    "segment_bias": replace(REGRESSION_METRICS["bias"], title="Bias in a segment", reveals=(), additive=False),
}
BLANK_SHARE = Metric("Blank", "share", "The share of rows in which a column is blank.")

# For regression the median may be the cut-off, so these go with the decisions.
SCORING = ("scoring", *DECISIONS)
SUMMARISED = ("selection_rate", "tpr", "fpr")


def _rate(title: str, meaning: str, worse: Worse) -> Metric:
    return Metric(title, "share", meaning, worse, ERRORS)


RATE_METRICS = {
    "accuracy": _rate("Accuracy", "The share of people about whom the model was right.", "lower"),
    "tpr": _rate("True positive rate", "Of those with the positive outcome, the share predicted to have it.", "lower"),
    "fnr": _rate("False negative rate", "Of those with the positive outcome, the share the model missed.", "higher"),
    "fpr": _rate(
        "False positive rate",
        "Of those without the positive outcome, the share wrongly predicted to have it.",
        "higher",
    ),
    "tnr": _rate("True negative rate", "Of those without the positive outcome, the share predicted so.", "lower"),
    "precision": _rate("Precision", "Of those predicted to have the positive outcome, the share who had it.", "lower"),
    "fdr": _rate("False discovery rate", "Of those predicted positive, the share who were not.", "higher"),
    "npv": _rate("Negative predictive value", "Of those predicted negative, the share who were.", "lower"),
    "for": _rate("False omission rate", "Of those predicted negative, the share who were not.", "higher"),
}
BY_GROUP = {
    **DECISION_METRICS,
    **RATE_METRICS,
    **SCORE_METRICS,
    **REGRESSION_METRICS,
    "observed_ratio": OBSERVED_RATIO,
    "scoring_rate": Metric(
        "Scoring rate", "share", "The share who score above the median of everyone.", "lower", SCORING
    ),
}
RECALL = replace(RATE_METRICS["tpr"], title="Recall")
WITH_RATIO = (*DECISION_METRICS, *RATE_METRICS, "scoring_rate", "rmse", "mae")
WITH_GAP = (*WITH_RATIO, "roc_auc", "mean_prediction", "bias")
# Gaps in standard deviations, and the figure that each compares.
STANDARDISED = {"standardised_mean_difference": "mean_prediction", "standardised_bias_gap": "bias"}


def derived_metric(title: str, unit: Unit, meaning: str, worse: Worse = "higher") -> Metric:
    """One whose figure for a group does not follow from the whole and the other groups."""
    return Metric(title, unit, meaning, worse, additive=False)


def _comparisons() -> dict[str, Metric]:
    metrics = {}
    for name in WITH_GAP:
        base = BY_GROUP[name]
        what, unit = in_sentence(base.title), "points" if base.unit == "share" else base.unit
        meaning = f"A group’s {what} minus the reference group’s."
        metrics[f"{name}_gap"] = derived_metric(f"Gap in {what}", unit, meaning, "size")
        if name in WITH_RATIO:
            meaning = f"A group’s {what} divided by the reference group’s."
            metrics[f"{name}_ratio"] = derived_metric(f"{base.title} ratio", "ratio", meaning, base.worse)
        if name in SUMMARISED:
            metrics |= {
                f"{name}_mean": derived_metric(
                    f"Mean {what}", "share", f"The average of the groups’ {what}s.", base.worse
                ),
                f"{name}_variance": derived_metric(
                    f"Variance of {what}", "amount", f"How widely the groups’ {what}s spread."
                ),
                f"{name}_range": derived_metric(
                    f"Range of {what}", "share", f"The highest group’s {what} minus the lowest’s."
                ),
            }
    return metrics


GROUP_METRICS = {
    "people": Metric("People", "count", "The number of people in a group.", "lower", headcount=True),
    "selected": Metric("Selected", "count", "The number given the favourable decision.", "lower", DECISIONS),
    **BY_GROUP,
    "impact_ratio": derived_metric(
        "Impact ratio",
        "ratio",
        "A group’s selection rate divided by that of the most selected group. Under 0.8 is the “four-fifths” warning.",
        "lower",
    ),
    "adverse_ratio": derived_metric(
        "Adverse ratio",
        "ratio",
        "A group’s rate of the unfavourable decision divided by that of the most selected group.",
    ),
    "mean_prediction_ratio": derived_metric(
        "Ratio of mean predictions", "ratio", "A group’s mean prediction divided by another group’s."
    ),
    "extreme_rate": Metric(
        "Extreme rate", "share", "The share given one of the worst few amounts.", reveals=("extreme", "scores")
    ),
    "extreme_rate_ratio": derived_metric(
        "Extreme rate ratio", "ratio", "A group’s extreme rate divided by another group’s."
    ),
    "error_ratio": derived_metric(
        "Error ratio", "ratio", "How many times as often the model was wrong about a group as about another."
    ),
    "calibration_ratio": derived_metric(
        "Calibration ratio", "ratio", "A group’s observed over expected, divided by another group’s."
    ),
    "impact_p_value": derived_metric(
        "p-value", "p", "How often chance alone would give so large a difference if the true rates were equal.", "lower"
    ),
    "shortfall": derived_metric(
        "Shortfall", "count", "How many more of a group would have been selected at the most selected group’s rate."
    ),
    "standardised_mean_difference": derived_metric(
        "Standardised mean difference",
        "number",
        "The gap in mean prediction, in standard deviations of everyone’s predictions.",
        "size",
    ),
    "standardised_bias_gap": derived_metric(
        "Standardised gap in bias", "number", "The gap in bias, in standard deviations of the outcome.", "size"
    ),
    **_comparisons(),
}
# Each metric that compares a group with the reference group, and the figure that it compares.
COMPARES = {
    **{f"{name}_gap": name for name in WITH_GAP if name != "scoring_rate"},
    **{f"{name}_ratio": name for name in WITH_RATIO if name != "scoring_rate"},
    "standardised_bias_gap": "bias",
}
