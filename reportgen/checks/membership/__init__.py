"""Does the model give away who was in its training data, or their sensitive inputs?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.spec import CheckOptions, Column, OneOrMore, Text

FALSE_ALARMS = {"tpr_at_1pct_fpr": 0.01, "tpr_at_01pct_fpr": 0.001}
METRICS = {
    "attack_auc": derived_metric(
        "Attack AUC",
        "number",
        "How often an attacker, shown one person from the training data and one from outside, picks the right one. "
        "0.5 is a coin toss.",
    ),
    "attack_accuracy": derived_metric(
        "Attack accuracy", "share", "How often the attacker is right about a person, where half are members."
    ),
    **{
        name: derived_metric(
            f"Members found at {rate * 100:g}% false alarms",
            "share",
            f"The share of members found by an attacker who wrongly names {rate * 100:g}% of non-members.",
        )
        for name, rate in FALSE_ALARMS.items()
    },
    "excess_auc": derived_metric(
        "Attack AUC beyond shift",
        "number",
        "The attack’s AUC less its AUC against a stand-in model that saw none of these people.",
    ),
    "mean_confidence": derived_metric(
        "Confidence in the true outcome", "share", "The average chance that the model gave to what happened."
    ),
    "refit_quality": derived_metric(
        "Quality of a refitted copy",
        "number",
        "Its ROC AUC, accuracy or R² on test rows, by the kind of task.",
        "lower",
    ),
    "inference_accuracy": derived_metric(
        "Inference accuracy", "share", "How often an attacker who knows the rest of a record guesses a hidden input."
    ),
    "inference_gain": derived_metric(
        "Inference gain", "points", "How much more often that attacker is right with the model than without it."
    ),
}


class MembershipOptions(CheckOptions):
    """Attacks that guess whether a person was in the training data, and that guess their sensitive inputs."""

    rows: int = Field(20_000, ge=100)
    """The most rows sampled from each of train and test."""
    confidence: float = Field(0.9, gt=0, lt=1)
    """One more attack calls someone a member if the model gives their true outcome a higher chance than this."""
    sensitive: OneOrMore[Column] | None = None
    """The model inputs that an attacker tries to guess. The default is the protected and special-category ones."""
    regularise: bool | list[dict[Text, float]] = False
    """Refit copies with stricter settings: `true` for the usual ones, or a list such as `[{max_depth: 4}]`."""


CHECK = Check("membership", "Membership inference", "privacy", METRICS, MembershipOptions)
