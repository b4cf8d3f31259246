"""The figures of any set of people, which several checks report for everyone, by group or by period."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.data import Cells, Cut, Inputs, Task
from reportgen.data.sums import MEAN_SCORE
from reportgen.stats import ranking
from reportgen.stats.errors import RATES, confusion, confusion_rate, errors, observed_ratio
from reportgen.stats.estimates import Estimate, mean, rate, undefined
from reportgen.stats.ranking import Ranking
from reportgen.stats.weights import Floats, Ints
from reportgen.text.words import quoted

# A metric, the class that it is about (multiclass only), and its estimate.
Figures = Iterator[tuple[str, str | None, Estimate]]
SELECTIVE = "only those on one side of the decision, such as the approved, have a known outcome"
NO_SCORE = "the model gives no score"
NO_PROBABILITY = "the score is not a probability"
CALIBRATION_BANDS = 10

CURVE_STEPS = 40


def outcome_figures(people: Cells, task: Task) -> Figures:
    """What really happened, among those whose outcome is known."""
    known = people.labelled
    assert known.label is not None
    if task.kind == "regression":
        yield "mean_outcome", None, mean(known.label, known.weights)
    else:
        yield from (("base_rate", label, rate(known.label == code, known.weights)) for label, code in task.each_class)


def decision_figures(people: Cells, task: Task, cut: Cut) -> Figures:
    """What needs no outcome, so unlabelled people count."""
    if people.decision is not None and cut.favourable:
        yield "selection_rate", None, rate(cut.is_favourable(people.decision), people.weights)
    if task.kind == "regression":
        if people.score is not None:
            yield "mean_prediction", None, mean(people.score, people.weights)
    elif people.decision is not None:
        for label, code in task.each_class:
            yield "positive_rate", label, rate(task.predicted(people.decision, cut) == code, people.weights)


def error_figures(people: Cells, inputs: Inputs, cut: Cut) -> Figures:
    """Error rates, or for regression the sizes of errors, among those whose outcome is known."""
    task, known = inputs.task, people.labelled
    if people.label is None or known.label is None:
        return
    if task.kind == "regression":
        if known.score is not None:
            yield from ((name, None, e) for name, e in errors(known.label, known.score, known.weights).items())
        return
    if known.decision is None:
        return
    if task.kind == "multiclass":
        yield "accuracy", None, _unless_selective(rate(known.label == known.decision, known.weights), inputs)
    for label, code in task.each_class:
        predicted = task.predicted(known.decision, cut) == code
        cells = confusion(known.label == code, predicted, known.weights)
        # Beside the headline cut, a second one would give away the outcomes of the few people between the two.
        between = known.weights[predicted != task.cut.is_positive(known.decision)].people if cut.variant else 0
        for name in RATES if label is None else ("tpr", "fnr", "fpr", "precision"):
            estimate = replace(confusion_rate(name, cells), fewest=between or None)
            yield name, label, _unless_selective(estimate, inputs)


def _unless_selective(estimate: Estimate, inputs: Inputs) -> Estimate:
    return undefined(SELECTIVE) if inputs.labels_are_selective else estimate


def rankings(people: Cells, task: Task) -> Iterator[tuple[str | None, ranking.Ranking]]:
    """For multiclass, each class against the rest."""
    known = people.labelled
    if people.label is not None and known.score is not None and task.kind != "regression":
        for label, code in task.each_class:
            scores = known.score if label is None else known.score[:, code]
            order = ranking.Ranking.of(scores, np.asarray(known.label == code), known.weights)
            yield label, replace(order, is_binned=known.binned is not None)


def calibration_bands(order: ranking.Ranking, min_people: int, most: int = CALIBRATION_BANDS) -> ranking.Ranking:
    return order.merged(order.bands(most, max(min_people, 20)))


def ranking_figures(label: str | None, order: ranking.Ranking, inputs: Inputs) -> Figures:
    yield "roc_auc", label, ranking.roc_auc(order)
    if inputs.task.is_probability:
        yield "calibration_error", label, ranking.calibration_error(calibration_bands(order, inputs.min_people))
    else:
        yield "calibration_error", label, undefined(NO_PROBABILITY, order.people)


def score_figures(people: Cells, inputs: Inputs) -> Figures:
    for label, order in rankings(people, inputs.task):
        yield from ranking_figures(label, order, inputs)


def curve_steps(order: Ranking, inputs: Inputs, most: int) -> Ints:
    """Bands that break at the headline cut-off, where the confusion table does."""
    known = inputs.cells(inputs.test).labelled
    split_at = None
    if inputs.task.kind == "binary" and known.decision is not None and known.score is not None:
        flagged = known.score[inputs.task.cut.is_positive(known.decision)]
        split_at = float(flagged.min()) if len(flagged) else None
    if split_at is not None:
        above = order.everyone[order.scores >= split_at].people
        split_at = split_at if min(above, order.people - above) >= inputs.min_people else None
    return order.bands(most, inputs.min_people, split_at=split_at)


def calibration_terms(people: Cells, task: Task, code: int, *, is_rarer: bool) -> tuple[Floats, Floats] | None:
    """Each cell's outcome and prediction, of a class if it `is_rarer` and else of the rest. Both 0 with no outcome."""
    if people.label is None or people.score is None or not (task.is_probability or task.kind == "regression"):
        return None
    observed, expected = people.label, people.score if people.score.ndim == 1 else people.score[:, code]
    if MEAN_SCORE in people.source:
        expected = task.orient(people.source[MEAN_SCORE].to_numpy()[people.positions])
    if task.kind != "regression":
        observed, expected = 1.0 * ((observed == code) == is_rarer), expected if is_rarer else 1 - expected
    is_known = ~np.isnan(people.label)
    return np.where(is_known, observed, 0.0), expected * is_known


def calibration(people: Cells, task: Task, code: int, *, is_rarer: bool) -> Estimate | None:
    """Observed over expected. It holds even where only the approved have outcomes."""
    terms = calibration_terms(known := people.labelled, task, code, is_rarer=is_rarer)
    return terms and observed_ratio(*terms, known.weights, is_chance=task.kind != "regression")


def calibration_figures(people: Cells, inputs: Inputs) -> Figures:
    for label, code in inputs.task.each_class if people.label is not None else ():
        if found := calibration(people, inputs.task, code, is_rarer=inputs.rarer_outcomes.get(code, True)):
            yield "observed_ratio", label, found


def calibration_by_decision(people: Cells, inputs: Inputs) -> Iterator[tuple[str, bool, Estimate]]:
    """On each side of the cut-off, since errors on the two can cancel: the side, `is_rarer` there, and the figure."""
    task, tested = inputs.task, inputs.cells(inputs.test)
    if task.kind != "binary" or inputs.labels_are_selective or people.decision is None or people.label is None:
        return
    if tested.decision is None or tested.score is None:
        return
    for side in (False, True):
        usual = tested[task.cut.is_positive(tested.decision) == side]
        is_rarer = not len(usual) or bool(np.average(np.asarray(usual.score), weights=usual.weights.w) <= 0.5)
        if found := calibration(people[task.cut.is_positive(people.decision) == side], task, 1, is_rarer=is_rarer):
            yield f"predicted {quoted(task.class_words[side])}", is_rarer, found
