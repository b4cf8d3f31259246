"""How often is the model right, and where is it weakest?"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from reportgen.checks import outcomes
from reportgen.checks.base import Check, NotAssessed, Reading, Screen, Sheet
from reportgen.checks.performance.bands import score_bands
from reportgen.checks.performance.metrics import METRICS
from reportgen.checks.performance.section import Readings, confusion_table, performance_section
from reportgen.checks.performance.slices import worst_slices
from reportgen.spec.limits import CheckOptions
from reportgen.stats import ranking, regression
from reportgen.stats.confusion import average, confusion, f1
from reportgen.stats.estimates import gap, mean_loss, moments, rate, undefined
from reportgen.wording import figure, in_sentence

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.dataset import Dataset
    from reportgen.inputs.tally import Tally

SHARP_FALL = 0.1
NEAR_CHANCE_AUC = 0.55


class PerformanceOptions(CheckOptions):
    """Accuracy, ranking and calibration, against a trivial baseline and the training data."""

    slice_rows: int = Field(50_000, ge=0)
    """The most rows sampled in the search for weak slices; 0 skips the search."""


def run(inputs: Inputs, options: PerformanceOptions) -> Sheet:
    people = inputs.tally(inputs.test)
    if people.decision is None and people.score is None:
        raise NotAssessed("There is no model output to measure. Add `model`.")
    if not len(people.labelled):
        raise NotAssessed("No test row has a true outcome. Set `data.target`.")
    sheet = Sheet("performance", METRICS)
    test = _measure(sheet, inputs, inputs.test)
    train = _measure(sheet, inputs, inputs.train) if inputs.train else {}
    _screen(sheet, inputs, test, train)
    slices, searched = worst_slices(sheet, inputs, options.slice_rows)
    evidence = [*confusion_table(sheet, inputs, test), *score_bands(sheet, inputs), *slices]
    sheet.sections.append(performance_section(inputs, test, train, evidence))
    sheet.method = _method(inputs) + _approximations(inputs) + searched
    return sheet


def _measure(sheet: Sheet, inputs: Inputs, dataset: Dataset) -> Readings:
    people, task = inputs.tally(dataset), inputs.task
    found: Readings = {}
    if not len(people.labelled):
        return found
    sheet.count(people, task, dataset=dataset.name)
    for cut in task.cuts:
        figures = [*outcomes.decision_figures(people, task, cut), *outcomes.error_figures(people, inputs, cut)]
        if cut.variant is None:
            figures += [*_ranking_figures(inputs.ranked(dataset), inputs), *_overall_figures(people.labelled, inputs)]
        for name, label, estimate in figures:
            metric = "recall" if name == "tpr" else name
            aside = dataset.name != "test" or cut.variant is not None
            reading = sheet.add(metric, estimate, dataset=dataset.name, label=label, variant=cut.variant, aside=aside)
            if cut.variant is None:
                found[metric, label] = reading
    recalls = [r for (metric, label), r in found.items() if metric == "recall" or (metric == "tnr" and not label)]
    aucs = [r for (metric, label), r in found.items() if metric == "roc_auc" and label]
    for metric, parts in (("balanced_accuracy", recalls), ("roc_auc", aucs)):
        if task.kind == "multiclass":
            parts = [part for part in parts if part.value is not None]
        if parts:
            mean = average(
                [part.estimate for part in parts], people.labelled.mass.people, are_separate=metric != "roc_auc"
            )
            found[metric, None] = sheet.add(
                metric, mean, dataset=dataset.name, aside=dataset.name != "test", needs=parts
            )
    return found


def _ranking_figures(people: Tally, inputs: Inputs) -> outcomes.Figures:
    if people.score is None and inputs.task.kind == "binary":
        yield from ((name, None, undefined(outcomes.NO_SCORE)) for name in ("roc_auc", "gini", "ks"))
    for label, order in outcomes.rankings(people, inputs.task):
        yield from outcomes.ranking_figures(label, order, inputs)
        yield "gini", label, ranking.roc_auc(order).map(lambda auc: 2 * auc - 1)
        yield "ks", label, ranking.ks(order)
        yield "average_precision", label, ranking.average_precision(order)
        yield "brier", label, ranking.brier(order) if inputs.task.is_probability else undefined(outcomes.NO_PROBABILITY)


def _overall_figures(known: Tally, inputs: Inputs) -> outcomes.Figures:
    task, actual = inputs.task, known.label
    assert actual is not None
    if task.kind == "regression":
        if known.score is not None:
            yield "r2", None, regression.r2(actual, known.score, known.mass)
            spread = (actual - moments(actual, known.mass)[0]) ** 2
            yield "baseline_rmse", None, mean_loss(spread, known.mass).map(math.sqrt)
    elif known.decision is not None and not inputs.labels_are_selective:
        commonest = known.mass.by(actual.astype(int), len(task.classes)).w.argmax()
        yield "baseline_accuracy", None, rate(actual == commonest, known.mass)
        for label, code in outcomes.classes_of(task):
            predicted = task.cut.is_positive(known.decision) if label is None else known.decision == code
            yield "f1", label, f1(confusion(actual == code, predicted, known.mass))


def _defined(readings: Readings, metric: str) -> Reading | None:
    reading = readings.get((metric, None))
    return reading if reading and reading.value is not None else None


def _screen(sheet: Sheet, inputs: Inputs, test: Readings, train: Readings) -> None:
    if auc := _defined(test, "roc_auc"):
        advice = "The score ranks people little better than chance."
        if (auc.value or 0) < 1 - NEAR_CHANCE_AUC:
            advice = (
                "That is worse than chance, so the score may be upside down. Check `data.positive` and "
                "`model.higher_means`."
            )
        sheet.screens.append(Screen(auc, min=NEAR_CHANCE_AUC, advice=advice))
    if balanced := _defined(test, "balanced_accuracy"):
        advice = "That is worse than chance. Check `data.positive` and what the decisions mean."
        sheet.screens.append(Screen(balanced, min=1 / len(inputs.task.classes), advice=advice))
    if explained := _defined(test, "r2"):
        sheet.screens.append(Screen(explained, min=0, advice="Always guessing the mean would do better."))
    for metric in ("roc_auc", "r2", "accuracy"):
        if (seen := _defined(train, metric)) and (unseen := _defined(test, metric)):
            fall = replace(gap(seen.estimate, unseen.estimate), n=unseen.estimate.n)
            says = (
                f"The {in_sentence(seen.metric.title)} is {seen.text} on the training rows and "
                f"{unseen.text} on the test "
                f"rows, a fall of {figure(fall.value or 0, 'number')}"
            )
            reading = sheet.add("train_test_gap", fall, says=says, needs=(seen, unseen))
            advice = "The model may have memorised its training rows, or the two tables may differ."
            sheet.screens.append(Screen(reading, max=SHARP_FALL, advice=advice))
            break


def _approximations(inputs: Inputs) -> str:
    people, ranked = inputs.tally(inputs.test), inputs.ranked(inputs.test)
    if ranked is not people:
        return f"Counts use every row; figures that rank the classes’ scores use a sample of {len(ranked):,}. "
    if people.binned is None:
        return ""
    if inputs.task.kind == "regression":
        return (
            "Predictions were summed in quantile bins with exact means, variances and covariances, so RMSE, "
            "bias and R² are "
            "exact, and mean absolute error is within 0.1% of the median error. The median is from finer bins, "
            "and the shares on each side of it are exact. "
        )
    error = max(ranking.binning_error(order) for _, order in outcomes.rankings(people, inputs.task))
    return (
        "Scores were summed in quantile bins that break at each cut-off, so counts are exact. Binning moves "
        "ROC AUC by at "
        f"most {error:.1g}; the intervals of ranking figures are widened by their bounds. "
    )


def _method(inputs: Inputs) -> str:
    if inputs.task.kind == "regression":
        return (
            "Means have Student intervals; those of RMSE, mean absolute error and R² are symmetric in the logarithm. "
        )
    return (
        "Rates have Wilson intervals. ROC AUC counts ties as half, and its interval uses DeLong’s "
        "variance; with several "
        "classes it is the mean of each class against the rest. The intervals of KS and calibration error "
        "allow for the "
        "upward push that noise gives them. Score bands hold about equal numbers of people. "
    )


CHECK = Check("performance", "Performance", PerformanceOptions, METRICS, run)
