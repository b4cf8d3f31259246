"""What the membership check measures. Members are training rows; non-members are test rows."""

from reportgen.results import Metric, Unit, Worse


def _metric(title: str, unit: Unit, meaning: str, worse: Worse = "higher") -> Metric:
    return Metric(title, unit, meaning, worse, additive=False)


FALSE_ALARMS = {"tpr_at_1pct_fpr": 0.01, "tpr_at_01pct_fpr": 0.001}
METRICS = {
    "attack_auc": _metric(
        "Attack AUC",
        "number",
        "How often an attacker, shown one person from the training data and one from outside, picks the right one. "
        "0.5 is a coin toss.",
    ),
    "attack_accuracy": _metric(
        "Attack accuracy", "share", "How often the attacker is right about a person, where half are members."
    ),
    **{
        name: _metric(
            f"Members found at {rate * 100:g}% false alarms",
            "share",
            f"The share of members found by an attacker who wrongly names {rate * 100:g}% of non-members.",
        )
        for name, rate in FALSE_ALARMS.items()
    },
    "excess_auc": _metric(
        "Attack AUC beyond shift",
        "number",
        "The attack’s AUC less its AUC against a stand-in model that saw none of these people.",
    ),
    "mean_confidence": _metric(
        "Confidence in the true outcome", "share", "The average chance that the model gave to what happened."
    ),
    "refit_quality": _metric(
        "Quality of a refitted copy",
        "number",
        "Its ROC AUC, accuracy or R² on test rows, by the kind of task.",
        "lower",
    ),
    "inference_accuracy": _metric(
        "Inference accuracy", "share", "How often an attacker who knows the rest of a record guesses a hidden input."
    ),
    "inference_gain": _metric(
        "Inference gain", "points", "How much more often that attacker is right with the model than without it."
    ),
}
