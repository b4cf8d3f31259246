"""Accuracy, ranking and calibration, on the test and training tables, and the slices where the model is worst."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.analysis import outcomes
from reportgen.analysis.failures import failures_at_release, record_failures
from reportgen.analysis.outcomes import CALIBRATION_BANDS, CURVE_STEPS, calibration_bands, curve_steps, rankings
from reportgen.checks.performance import PerformanceOptions, report
from reportgen.checks.performance.report import Headlines
from reportgen.checks.performance.slices import weak_slices
from reportgen.core.fairness import RARE_IF_CHOSEN, RARE_IF_NOT, standard_of
from reportgen.core.phrases import calibrated
from reportgen.core.result import CheckResult
from reportgen.data import Cells, Dataset, Inputs, Task
from reportgen.errors import NotAssessed
from reportgen.stats import estimates, ranking
from reportgen.stats.errors import average, confusion, f1, r2
from reportgen.stats.ranking import NEAR_CHANCE_AUC, Ranking

SHARP_FALL, HARDLY_EVER = 0.1, 0.01
TOO_GOOD = {"roc_auc": 0.98, "r2": 0.99, "balanced_accuracy": 0.98}


def run(result: CheckResult, inputs: Inputs, options: PerformanceOptions) -> None:
    people, is_amount = inputs.cells(inputs.test), inputs.task.kind == "regression"
    if people.decision is None and people.score is None:
        raise NotAssessed(report.NO_OUTPUT)
    if not len(people.labelled):
        raise NotAssessed(report.NO_OUTCOME)
    test, train = (_measure(result, inputs, each) if each else {} for each in (inputs.test, inputs.train))
    _alerts(result, inputs, test, train)
    _calibration(result, inputs, test)
    sample = inputs.sample(inputs.test, options.slice_rows).labelled
    record_failures(result, inputs, inputs.shared(failures_at_release), "test")
    if (slices := weak_slices(inputs, sample)) and slices[0]:
        for name, error in (*((report.described(where, inputs), e) for where, e in slices[0]), ("everyone", slices[1])):
            result.add("slice_mae" if is_amount else "slice_error_rate", error, variant=name, aside=True)
    if is_amount:
        _amount_bands(result, people.labelled, inputs.min_people)
    elif not inputs.labels_are_selective:
        _confusion(result, people.labelled, inputs.task, test)
    report.write(result, inputs, test, train, dict(_score_bands(result, inputs)), len(sample) if slices else 0)


def _measure(result: CheckResult, inputs: Inputs, dataset: Dataset) -> Headlines:
    people, task = inputs.cells(dataset), inputs.task
    found: Headlines = {}
    if not len(people.labelled):
        return found
    result.count(people, task, dataset=dataset.name)
    for cut in task.cuts:
        figures = [*outcomes.decision_figures(people, task, cut), *outcomes.error_figures(people, inputs, cut)]
        if cut.variant is None:
            figures += outcomes.calibration_figures(inputs.ranked(dataset), inputs)
            figures += [*_ranking_figures(inputs.ranked(dataset), inputs), *_overall_figures(people.labelled, inputs)]
        for name, label, estimate in figures:
            metric = "recall" if name == "tpr" else name
            aside = dataset.name != "test" or cut.variant is not None
            says = calibrated(inputs, label) if metric == "observed_ratio" else ""
            measurement = result.add(
                metric, estimate, dataset=dataset.name, label=label, variant=cut.variant, says=says, aside=aside
            )
            if cut.variant is None:
                found[metric, label] = measurement
    recalls = [r for (metric, label), r in found.items() if metric == "recall" or (metric == "tnr" and not label)]
    aucs = [r for (metric, label), r in found.items() if metric == "roc_auc" and label]
    for metric, parts in (("balanced_accuracy", recalls), ("roc_auc", aucs)):
        if task.kind == "multiclass":
            parts = [part for part in parts if part.value is not None]
        if parts:
            overall = average(
                [part.estimate for part in parts], people.labelled.weights.people, are_separate=metric != "roc_auc"
            )
            found[metric, None] = result.add(
                metric, overall, dataset=dataset.name, aside=dataset.name != "test", needs=parts
            )
    return found


def _ranking_figures(people: Cells, inputs: Inputs) -> outcomes.Figures:
    if people.score is None and inputs.task.kind == "binary":
        yield from ((name, None, estimates.undefined(outcomes.NO_SCORE)) for name in ("roc_auc", "gini", "ks"))
    for label, order in outcomes.rankings(people, inputs.task):
        yield from outcomes.ranking_figures(label, order, inputs)
        yield "gini", label, ranking.roc_auc(order).map(lambda auc: 2 * auc - 1)
        yield "ks", label, ranking.ks(order)
        yield "average_precision", label, ranking.average_precision(order)
        brier = ranking.brier(order) if inputs.task.is_probability else estimates.undefined(outcomes.NO_PROBABILITY)
        yield "brier", label, brier


def _overall_figures(known: Cells, inputs: Inputs) -> outcomes.Figures:
    task, actual = inputs.task, known.label
    assert actual is not None
    if task.kind == "regression":
        if known.score is not None:
            yield "r2", None, r2(actual, known.score, known.weights)
            spread = (actual - estimates.moments(actual, known.weights)[0]) ** 2
            yield "baseline_rmse", None, estimates.mean_loss(spread, known.weights).map(math.sqrt)
    elif known.decision is not None and not inputs.labels_are_selective:
        commonest = known.weights.by(actual.astype(int), len(task.classes)).w.argmax()
        yield "baseline_accuracy", None, estimates.rate(actual == commonest, known.weights)
        for label, code in task.each_class:
            predicted = task.predicted(known.decision) == code
            yield "f1", label, f1(confusion(actual == code, predicted, known.weights))


def _alerts(result: CheckResult, inputs: Inputs, test: Headlines, train: Headlines) -> None:
    unseen, seen = (
        {m: each for (m, label), each in table.items() if not label and each.value is not None}
        for table in (test, train)
    )
    if auc := unseen.get("roc_auc"):
        is_reversed = (auc.value or 0) < 1 - NEAR_CHANCE_AUC
        result.alert(auc, report.UPSIDE_DOWN if is_reversed else report.NEAR_CHANCE, min=NEAR_CHANCE_AUC)
    if balanced := unseen.get("balanced_accuracy"):
        chance, flagged = 1 / len(inputs.task.classes), unseen.get("positive_rate")
        # What an odds ratio of 1.5 would give, which is less where one decision is rare.
        share = (flagged.value or 0) if flagged else 0.5
        advice = report.BELOW_CHANCE if balanced.estimate.beyond(chance, None) > 0 else report.LOTTERY
        result.alert(balanced, advice, min=chance + 0.2 * share * (1 - share))
    for code in inputs.task.cut.favourable or () if inputs.task.kind == "multiclass" else ():
        if recall := test.get(("recall", inputs.task.classes[code])):
            result.alert(recall, report.NEVER_GIVEN, min=HARDLY_EVER)
    if explained := unseen.get("r2"):
        result.alert(explained, report.BELOW_THE_MEAN, min=0)
    if metric := next((name for name in TOO_GOOD if name in unseen), None):
        result.alert(unseen[metric], report.TOO_GOOD, max=TOO_GOOD[metric])
    if metric := next((name for name in ("roc_auc", "r2", "accuracy") if name in seen and name in unseen), None):
        pair = seen[metric], unseen[metric]
        fall = replace(estimates.gap(pair[0].estimate, pair[1].estimate), n=pair[1].estimate.n)
        result.alert(
            result.add("train_test_gap", fall, says=report.fall(*pair), needs=pair), report.OVERFITTED, max=SHARP_FALL
        )


def _calibration(result: CheckResult, inputs: Inputs, test: Headlines) -> None:
    found = [each for (metric, _), each in test.items() if metric == "observed_ratio"]
    is_chosen = standard_of(inputs.spec).definition == "calibration"
    line = RARE_IF_CHOSEN if is_chosen else RARE_IF_NOT
    if is_chosen and not any((each.value or 1) > line or (each.value or 1) < 1 / line for each in found):
        for side, is_rarer, estimate in outcomes.calibration_by_decision(inputs.cells(inputs.test), inputs):
            says = calibrated(inputs, None, f"among those {side}", is_rarer)
            needs = [test["accuracy", None]]
            found.append(result.add("observed_ratio", estimate, variant=side, says=says, aside=True, needs=needs))
    for each in found:
        result.alert(each, report.MISCALIBRATED, 1 / line, line, against=estimates.exact(1, 0))


def _confusion(result: CheckResult, known: Cells, task: Task, test: Headlines) -> None:
    if known.decision is None or known.label is None:
        return
    is_binary, size = task.kind == "binary", len(task.classes)
    counts = known.weights.by(known.label.astype(int) * size + task.predicted(known.decision), size**2)
    for actual, guess in ((1, 1), (1, 0), (0, 0), (0, 1)) if is_binary else np.ndindex(size, size):
        needs = [
            *(test["recall", None if is_binary else task.classes[c]] for c in (actual, guess)),
            test["accuracy", None],
        ]
        people, variant = (
            estimates.exact(counts[[actual * size + guess]].people, counts[actual * size : (actual + 1) * size].people),
            f"predicted {task.classes[guess]}",
        )
        result.add("confusion", people, label=task.classes[actual], variant=variant, aside=True, needs=needs)


def _score_bands(result: CheckResult, inputs: Inputs) -> Iterator[tuple[str | None, Ranking]]:
    """Gives each class's steps. The bands are made of them, so no difference between the two singles anyone out."""
    for label, order in rankings(inputs.ranked(inputs.test), inputs.task):
        if order.rarer >= inputs.min_people:
            yield label, (steps := order.merged(curve_steps(order, inputs, CURVE_STEPS)))
            bands = calibration_bands(steps, inputs.min_people)
            for index, given in enumerate(inputs.task.orient(bands.scores)):
                add = partial(result.add, label=label, variant=f"band {index + 1}", aside=True)
                seen = bands.positive_rate(index)
                add("band_predicted", estimates.exact(given, seen.n))
                add("band_rate", seen)


def _amount_bands(result: CheckResult, known: Cells, least: int) -> None:
    if known.score is None:
        return
    order = Ranking.of(known.score, np.ones(len(known), bool), known.weights)
    bands = order.bands(CALIBRATION_BANDS, max(least, 20))
    centres = order.merged(bands).scores
    for index, band in known.parts(bands[np.searchsorted(order.scores, known.score)]):
        add = partial(result.add, variant=f"band {index + 1}", aside=True)
        add("band_predicted", estimates.exact(centres[index], band.weights.people))
        add("band_mean", estimates.mean(np.asarray(band.label), band.weights))
