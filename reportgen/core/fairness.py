"""The definitions of fairness, and the default limits that each brings."""

from dataclasses import dataclass

from reportgen.data import Task
from reportgen.data.groups import Attribute, Cells
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError, listing
from reportgen.results import intersections
from reportgen.spec import Spec
from reportgen.spec.limits import FairnessStandard

FOUR_FIFTHS = 0.8
GAP = 0.1
STARK_GAP = 0.2
"""The gap that counts among people who were picked out loosely, and so may differ in other ways."""
RARE_IF_CHOSEN, RARE_IF_NOT = 1.5, 2.0
"""How many times as often the rarer side of a rate may come up, under the chosen definition and under another."""
# The default `min` and `max` on each metric that a definition can judge.
DEFAULT_LIMITS: dict[str, tuple[float | None, float | None]] = {
    "impact_ratio": (FOUR_FIFTHS, None),
    **dict.fromkeys(("tpr_gap", "tnr_gap", "fpr_gap", "fnr_gap", "precision_gap", "accuracy_gap"), (-GAP, GAP)),
    "calibration_error": (None, GAP),
    "standardised_bias_gap": (-GAP, GAP),
    "rmse_ratio": (FOUR_FIFTHS, 1 / FOUR_FIFTHS),
}


@dataclass(frozen=True)
class Definition:
    title: str
    asks: str
    metrics: tuple[str, ...]
    labels: tuple[str, ...] | None = None
    """Multiclass: the classes that it is about, if not all."""

    def covers(self, metric: str, label: str | None) -> bool:
        return metric in self.metrics and (self.labels is None or label in self.labels)


def definitions_for(task: Task) -> dict[str, Definition]:
    parity = Definition(
        "Demographic parity", "Each group gets the favourable decision equally often.", ("impact_ratio",)
    )
    if task.kind == "regression":
        return {
            "demographic_parity": parity,
            "error_parity": Definition("Error parity", "Errors are equally large in each group.", ("rmse_ratio",)),
            "calibration": Definition(
                "Calibration", "No group's predictions run higher or lower than another's.", ("standardised_bias_gap",)
            ),
        }
    cut = task.cut
    is_binary = task.kind == "binary"
    good_is_negative = is_binary and cut.favours_positive is False
    good_classes = None if is_binary or not cut.favourable else tuple(task.classes[code] for code in cut.favourable)
    return {
        "demographic_parity": parity,
        "equal_opportunity": Definition(
            "Equal opportunity",
            "People who merit the favourable decision get it equally often in each group.",
            ("tnr_gap" if good_is_negative else "tpr_gap",),
            good_classes,
        ),
        "predictive_equality": Definition(
            "Predictive equality", "False positives are equally common in each group.", ("fpr_gap",)
        ),
        "equalised_odds": Definition(
            "Equalised odds", "Both kinds of error are equally common in each group.", ("tpr_gap", "fpr_gap")
        ),
        "predictive_parity": Definition(
            "Predictive parity", "A positive prediction is right equally often in each group.", ("precision_gap",)
        ),
        "accuracy_parity": Definition(
            "Accuracy parity", "The model is right equally often in each group.", ("accuracy_gap",)
        ),
        "calibration": Definition(
            "Calibration", "In each group, a predicted chance matches the rate observed.", ("calibration_error",)
        ),
    }


def standard_of(spec: Spec) -> FairnessStandard:
    return spec.checks.get("fairness") or FairnessStandard()


def chosen_definition(task: Task, spec: Spec) -> Definition | None:
    definitions, name = definitions_for(task), standard_of(spec).definition
    if name and name not in definitions:
        message = f"This does not apply to a {task.kind} task. Choose from {listing(definitions)}."
        raise InputError(message, key=("checks", "fairness", "definition"))
    return definitions.get(name or "")


def rare_line(definition: Definition | None, label: str | None, *metrics: str) -> float:
    is_chosen = definition is not None and any(definition.covers(metric, label) for metric in metrics)
    return RARE_IF_CHOSEN if is_chosen else RARE_IF_NOT


def times_as_often(share: float, times: float) -> tuple[float, float]:
    """The range of shares in which the rarer side is within so many times this one's."""
    return (1 - (1 - share) * times, 1 - (1 - share) / times) if share > 0.5 else (share / times, share * times)


def attribute_sets(inputs: Inputs, people: Cells) -> list[tuple[Attribute, ...]]:
    """Each attribute that these people have, and then each pair."""
    named = {attribute.name: attribute for attribute in inputs.attributes_in(people)}
    pairs = intersections(named).values() if standard_of(inputs.spec).intersections else ()
    return [*((each,) for each in named.values()), *((named[a], named[b]) for a, b in pairs)]
