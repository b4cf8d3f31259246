"""The figures of any set of people, which several checks report for everyone, by group or by period."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.results import Metric, Worse
from reportgen.stats import ranking, regression
from reportgen.stats.confusion import RATES, confusion, confusion_rate
from reportgen.stats.estimates import Estimate, mean, rate, undefined

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Cut, Task

# A metric, the class that it is about (multiclass only), and its estimate.
Figures = Iterator[tuple[str, str | None, Estimate]]

DECISIONS, LABELS, ERRORS = ("decisions",), ("labels",), ("errors", "labels", "decisions")
# An AUC's exact fraction gives the sizes of the two classes, and a group's beside a merged one is about a few people.
RANKS = ("ranks", "labels", "decisions")
SELECTIVE = "only those on one side of the decision, such as the approved, have a known outcome"
NO_SCORE = "the model gives no score"
NO_PROBABILITY = "the score is not a probability"
CALIBRATION_BANDS = 10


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


def classes_of(task: Task) -> list[tuple[str | None, int]]:
    """Each class that figures are about, as a key's `label` and as a code."""
    return [(name, code) for code, name in enumerate(task.classes)] if task.kind == "multiclass" else [(None, 1)]


def decision_figures(people: Tally, task: Task, cut: Cut) -> Figures:
    """What needs no outcome, so unlabelled people count."""
    if people.decision is not None and cut.favourable:
        yield "selection_rate", None, rate(cut.is_favourable(people.decision), people.mass)
    if task.kind == "regression":
        if people.score is not None:
            yield "mean_prediction", None, mean(people.score, people.mass)
    elif people.decision is not None:
        for label, code in classes_of(task):
            predicted = cut.is_positive(people.decision) if label is None else people.decision == code
            yield "positive_rate", label, rate(predicted, people.mass)


def error_figures(people: Tally, inputs: Inputs, cut: Cut) -> Figures:
    """Error rates, or for regression the sizes of errors, among those whose outcome is known."""
    task, known = inputs.task, people.labelled
    if people.label is None or known.label is None:
        return
    if task.kind == "regression":
        if known.score is not None:
            yield from ((name, None, e) for name, e in regression.errors(known.label, known.score, known.mass).items())
        return
    if known.decision is None:
        return
    if task.kind == "multiclass":
        yield "accuracy", None, _unless_selective(rate(known.label == known.decision, known.mass), inputs)
    for label, code in classes_of(task):
        predicted = cut.is_positive(known.decision) if label is None else known.decision == code
        cells = confusion(known.label == code, predicted, known.mass)
        # Beside the headline cut, a second one would give away the outcomes of the few people between the two.
        between = known.mass[predicted != task.cut.is_positive(known.decision)].people if cut.variant else 0
        for name in RATES if label is None else ("tpr", "fnr", "fpr", "precision"):
            estimate = replace(confusion_rate(name, cells), fewest=between or None)
            yield name, label, _unless_selective(estimate, inputs)


def _unless_selective(estimate: Estimate, inputs: Inputs) -> Estimate:
    return undefined(SELECTIVE) if inputs.labels_are_selective else estimate


def rankings(people: Tally, task: Task) -> Iterator[tuple[str | None, ranking.Ranking]]:
    """For multiclass, each class against the rest."""
    known = people.labelled
    if people.label is not None and known.score is not None and task.kind != "regression":
        for label, code in classes_of(task):
            scores = known.score if label is None else known.score[:, code]
            order = ranking.Ranking.of(scores, np.asarray(known.label == code), known.mass)
            yield label, replace(order, is_binned=known.binned is not None)


def calibration_bands(order: ranking.Ranking, min_people: int, most: int = CALIBRATION_BANDS) -> ranking.Ranking:
    return order.merged(order.bands(most, max(min_people, 20)))


def ranking_figures(label: str | None, order: ranking.Ranking, inputs: Inputs) -> Figures:
    yield "roc_auc", label, ranking.roc_auc(order)
    if inputs.task.is_probability:
        yield "calibration_error", label, ranking.calibration_error(calibration_bands(order, inputs.min_people))
    else:
        yield "calibration_error", label, undefined(NO_PROBABILITY, order.people)


def score_figures(people: Tally, inputs: Inputs) -> Figures:
    for label, order in rankings(people, inputs.task):
        yield from ranking_figures(label, order, inputs)
