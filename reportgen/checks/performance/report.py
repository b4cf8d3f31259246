from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from reportgen.analysis import outcomes
from reportgen.checks.performance import METRICS
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Inputs, Task
from reportgen.data.dataset import PERSON
from reportgen.results import Block, Chart, Figure, Panel, Point, Row, Sentence, Series, Table, row
from reportgen.stats import ranking
from reportgen.stats.ranking import Ranking
from reportgen.stats.weights import Bools
from reportgen.text.words import capital, count, in_sentence, percent, quoted

Headlines = dict[tuple[str, str | None], Measurement]
"""One table's figures at the headline cut, by metric and class."""
NO_OUTPUT = "There is no model output to measure. Add `model`."
NO_OUTCOME = "No test row has a true outcome. Set `data.target`."
NEAR_CHANCE = "The score ranks people little better than chance."
UPSIDE_DOWN = (
    "That is worse than chance, so the score may be upside down. Check `data.positive` and `model.higher_means`."
)
BELOW_CHANCE = "That is worse than chance. Check `data.positive` and what the decisions mean."
LOTTERY = "The decisions are little better than a lottery."
NEVER_GIVEN = "Those who merit this favourable class are all but never given it."
BELOW_THE_MEAN = "Always guessing the mean would do better."
OVERFITTED = "The model may have memorised its training rows, or the two tables may differ."
TOO_GOOD = "That is too good to be true of most decisions about people: the outcome may have leaked into the inputs."
MISCALIBRATED = "The predictions cannot be taken at face value, and a cut-off or a price set from them will be wrong."

_HEADLINE = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "fpr", "f1", "roc_auc", "gini", "ks"),
    *("average_precision", "brier", "calibration_error", "observed_ratio", "rmse", "mae", "bias", "r2"),
)
_BY_CLASS = ("recall", "precision", "fpr", "f1", "roc_auc")
_TOO_FEW = "Its accuracy is withheld, since too few people had one of the outcomes or one of the predictions."

_MOST_CURVES = 6


def fall(seen: Measurement, unseen: Measurement) -> str:
    title = in_sentence(seen.metric.title)
    return f"The {title} is {seen.text} on the training rows and {unseen.text} on the test rows, a fall of {VALUE}"


def described(conditions: Sequence[SliceCondition], inputs: Inputs) -> str:
    tests = {"blank": "blank", "up to": "up to {}", "over": "over {}", "equal": "“{}”"}
    return " and ".join(f"{inputs.spec.called(c.column)} is {tests[c.test].format(c.value)}" for c in conditions)


def write(
    result: CheckResult,
    inputs: Inputs,
    test: Headlines,
    train: Headlines,
    curves: Mapping[str | None, Ranking],
    searched: int,
) -> None:
    """`curves` has each class's steps of the score. `searched` rows were searched for weak slices."""
    bands = _amount_bands(result) if inputs.task.kind == "regression" else _score_bands(result, inputs.task, curves)
    tables = (_headline_table(inputs, test, train), *_class_table(inputs, test), *_confusion(result, inputs))
    result.section(
        "How well does the model do on people it has not seen?",
        _answer(inputs, test),
        (*tables, *bands, *([_slices(result)] if searched else [])),
        cannot_show="How the model will do on people unlike those in the test table, or whether the recorded outcome "
        "is the right thing to predict.",
        next_step="Set limits under `checks.performance.limits` before looking at the results, and review any weak "
        "slice.",
    )
    result.method = _method(inputs) + _approximations(inputs)
    if searched:
        result.method += (
            "Weak slices were sought, among single conditions and pairs, in half of a sample of "
            f"{count(searched, 'row')}. They are reported only if worse than everyone else in the other half, "
            "allowing for the number tried."
        )


def _answer(inputs: Inputs, test: Headlines) -> Iterator[Sentence | str]:
    known = {
        metric: measurement
        for (metric, label), measurement in test.items()
        if label is None and measurement.value is not None
    }
    people = count(inputs.cells(inputs.test).labelled.weights.people)
    if (accuracy := known.get("accuracy")) and (baseline := known.get("baseline_accuracy")):
        text = (
            f"It was right about {accuracy.text} of {people}; always guessing the commonest outcome gives "
            f"{baseline.text}."
        )
        yield sentence(text, accuracy, baseline, otherwise=_TOO_FEW)
    if (auc := known.get("roc_auc")) and inputs.task.kind == "binary":
        negative, positive = inputs.task.outcome_words
        text = f"Its score put people {positive} ahead of people {negative} in {percent(auc.value or 0)} of pairs."
        yield sentence(f"{text} Chance gives 50%.", auc)
    if (rmse := known.get("rmse")) and (baseline := known.get("baseline_rmse")):
        text = (
            f"Its typical error (RMSE) over {people} was {rmse.text}; always guessing the mean gives {baseline.text}."
        )
        yield sentence(text, rmse, baseline)
    if inputs.labels_are_selective:
        yield Sentence(f"These figures leave some people out: {outcomes.SELECTIVE}. Error rates cannot be measured.")


def _headline_table(inputs: Inputs, test: Headlines, train: Headlines) -> Table:
    trivial: dict[str, str | Figure] = {"roc_auc": "0.500", "gini": "0.000", "ks": "0.000", "r2": "0.000"}
    trivial["balanced_accuracy"] = percent(1 / max(len(inputs.task.classes), 1))
    trivial |= {m: test[f"baseline_{m}", None].bare for m in ("accuracy", "rmse") if (f"baseline_{m}", None) in test}
    rows = []
    for metric in _HEADLINE:
        if (measurement := test.get((metric, None))) and measurement.value is not None:
            seen = [train[metric, None].bare if (metric, None) in train else "–"] if train else []
            rows.append(
                (METRICS[metric].title, METRICS[metric].meaning, measurement.cell, *seen, trivial.get(metric, "–"))
            )
    columns = ("Measure", "What it is", "Test", *(["Train"] if train else []), "No model")
    why_not = sorted({r.estimate.why for (m, _), r in test.items() if m in _HEADLINE and r.estimate.why})
    note = f"Positive means {quoted(inputs.task.class_words[1])}. " if inputs.task.kind == "binary" else ""
    note += f"Some measures are not assessed: {'; '.join(why_not)}." if why_not else ""
    return Table("Overall results", columns, tuple(rows), note, (2.2, 5.4, 1.6, *([0.9] if train else []), 1))


def _class_table(inputs: Inputs, test: Headlines) -> Iterator[Table]:
    classes = inputs.task.classes
    if inputs.task.kind == "multiclass":
        metrics = [metric for metric in _BY_CLASS if (metric, classes[0]) in test]
        rows = tuple(row(label, *(test[metric, label].cell for metric in metrics)) for label in classes)
        yield Table("Results for each class, against the rest", ("Class", *(METRICS[m].title for m in metrics)), rows)


def _confusion(result: CheckResult, inputs: Inputs) -> Iterator[Table]:
    task, note = inputs.task, "Counts of people, without weights. " if inputs.test.weight else ""
    note = (note + "Someone with several rows may be in several cells." * inputs.test.has(PERSON)).strip()
    cells = [[each.bare for each in result.find("confusion", label=name)] for name in task.classes]
    if any(cells) and task.kind == "binary":
        rows = tuple(row(capital(f"people {task.outcome_words[code]}"), *cells[code]) for code in (1, 0))
        columns = ("What really happened", "Predicted rightly", "Predicted wrongly")
        yield Table("Right and wrong predictions", columns, rows, note)
    elif any(cells) and len(cells) <= 10:
        rows = tuple(row(name, *own) for name, own in zip(task.classes, cells, strict=True))
        heads = ("True class", *(f"Predicted {name}" for name in task.classes))
        yield Table("What each class was predicted to be", heads, rows, note)


def _band_rows(result: CheckResult, metric: str) -> tuple[Row, ...]:
    bands = zip(result.find("band_predicted", label=None), result.find(metric, label=None), strict=True)
    return tuple(row(str(n), f"{said.estimate.n:,}", said.bare, seen.cell) for n, (said, seen) in enumerate(bands, 1))


def _score_bands(result: CheckResult, task: Task, curves: Mapping[str | None, Ranking]) -> Iterator[Block]:
    def observed(label: str | None) -> Iterator[Point]:
        for said, seen in zip(*(result.find(m, label=label) for m in ("band_predicted", "band_rate")), strict=True):
            yield seen.point(float(task.orient(np.array(said.value))) if task.is_probability else said.value or 0.0)

    if 0 < len(curves) <= _MOST_CURVES:
        roc = tuple(Series(label or "", tuple(_roc(steps))) for label, steps in curves.items())
        precision = tuple(Series(label or "", tuple(_precision_recall(steps))) for label, steps in curves.items())
        calibration = tuple(Series(label or "", tuple(observed(label))) for label in curves)
        panels = (
            Panel("lines", roc, "ROC", "share", "True positive rate", "False positive rate", "share", diagonal=True),
            Panel("lines", precision, "Precision and recall", "share", "Precision", "Recall", "share"),
            Panel("lines", calibration, "Calibration", "share", "Observed", "Predicted", "share", diagonal=True)
            if task.is_probability
            else Panel("lines", calibration, "Outcomes by score", "share", "Observed", "Score"),
        )
        caption = "In the first two, a higher curve is better, and the diagonal is chance."
        caption += " In the third, the diagonal is where predicted chances come true." * task.is_probability
        yield Chart("The score at every cut-off", caption, panels)
    if rows := _band_rows(result, "band_rate"):
        columns = ("Band", "People", "Mean score", f"Share with outcome {quoted(task.class_words[1])}")
        yield Table("Observed outcomes by score band", columns, rows, widths=(1, 1, 1, 2), in_annex=True)


def _amount_bands(result: CheckResult) -> Iterator[Block]:
    bands = zip(result.find("band_predicted"), result.find("band_mean"), strict=True)
    if points := tuple(seen.point(said.value or 0.0) for said, seen in bands):
        panel = Panel("lines", (Series("", points),), "", "amount", "Mean outcome", "Mean prediction", diagonal=True)
        caption = "Each dot is a band of people. On the diagonal, predictions come true."
        yield Chart("Outcomes against predictions", caption, (panel,))
        columns = ("Band", "People", "Mean prediction", "Mean outcome")
        yield Table("Outcomes by band of prediction", columns, _band_rows(result, "band_mean"), in_annex=True)


def _slices(result: CheckResult) -> Table | str:
    if not (found := result.find("slice_mae") or result.find("slice_error_rate")):
        return "A search for slices where the model is worse found none that held up on fresh rows."
    names = [*(f"Where {each.key.variant}" for each in found[:-1]), "Everyone"]
    rows = tuple(row(name, f"{each.estimate.n:,}", each.cell) for name, each in zip(names, found, strict=True))
    note = "Found in half of the rows; the figures are from the other half."
    return Table("Where the model is weakest", ("Slice", "People", found[0].metric.title), rows, note, (6, 1.2, 2.7))


def _roc(steps: Ranking) -> Iterator[Point]:
    yield Point(0.0, 0.0)
    found, false = (np.cumsum(side.w[::-1]) / side.weight for side in (steps.positives, steps.negatives))
    yield from (Point(float(x), float(y)) for x, y in zip(false, found, strict=True))


def _precision_recall(steps: Ranking) -> Iterator[Point]:
    found, flagged = np.cumsum(steps.positives.w[::-1]), np.cumsum(steps.everyone.w[::-1])
    yield from (Point(float(hit / found[-1]), float(hit / total)) for hit, total in zip(found, flagged, strict=True))


def _approximations(inputs: Inputs) -> str:
    people, ranked = inputs.cells(inputs.test), inputs.ranked(inputs.test)
    if ranked is not people:
        return f"Counts use every row; figures that rank the classes’ scores use a sample of {len(ranked):,}. "
    if people.binned is None:
        return ""
    if inputs.task.kind == "regression":
        return (
            "Predictions were summed in quantile bins with exact means, variances and covariances, so RMSE, bias and "
            "R² are exact, and mean absolute error is within 0.1% of the median error. The median is from finer "
            "bins, and the shares on each side of it are exact. "
        )
    error = max(ranking.binning_error(order) for _, order in outcomes.rankings(people, inputs.task))
    return (
        "Scores were summed in quantile bins that break at each cut-off, so counts are exact. Binning moves ROC AUC "
        f"by at most {error:.1g}; the intervals of ranking figures are widened by their bounds. "
    )


def _method(inputs: Inputs) -> str:
    if inputs.task.kind == "regression":
        return (
            "Means have Student intervals; those of RMSE, mean absolute error and R² are symmetric in the logarithm. "
        )
    return (
        "Rates have Wilson intervals. ROC AUC counts ties as half, and its interval uses DeLong’s variance; with "
        "several classes it is the mean of each class against the rest. The intervals of KS and calibration error "
        "allow for the upward push that noise gives them. Score bands hold about equal numbers of people. "
    )


class SliceCondition(NamedTuple):
    column: str
    test: Literal["blank", "up to", "over", "equal"]
    value: str
    holds: Bools
