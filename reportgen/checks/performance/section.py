"""The performance chapter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.checks import outcomes
from reportgen.checks.base import Reading, Sheet, sentence
from reportgen.checks.performance.metrics import METRICS
from reportgen.results import Block, Figure, Section, Sentence, Table, row
from reportgen.stats.estimates import exact
from reportgen.wording import capital, count, percent, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

Readings = dict[tuple[str, str | None], Reading]

_HEADLINE = (
    *("accuracy", "balanced_accuracy", "precision", "recall", "fpr", "f1", "roc_auc", "gini", "ks"),
    *("average_precision", "brier", "calibration_error", "rmse", "mae", "bias", "r2"),
)
_BY_CLASS = ("recall", "precision", "fpr", "f1", "roc_auc")
_TOO_FEW = "Its accuracy is withheld, since too few people had one of the outcomes or one of the predictions."


def performance_section(inputs: Inputs, test: Readings, train: Readings, evidence: Sequence[Block]) -> Section:
    return Section(
        id="performance",
        chapter="performance",
        check="performance",
        title="Performance",
        question="How well does the model do on people it has not seen?",
        answer=tuple(_answer(inputs, test)),
        blocks=(_headline_table(inputs, test, train), *_class_table(inputs, test), *evidence),
        cannot_show="How the model will do on people unlike those in the test table, or whether the "
        "recorded outcome is "
        "the right thing to predict.",
        next_step=(
            "Set limits under `checks.performance.limits` before looking at the results, and review any weak slice."
        ),
    )


def _answer(inputs: Inputs, test: Readings) -> Iterator[Sentence]:
    known = {
        metric: reading for (metric, label), reading in test.items() if label is None and reading.value is not None
    }
    people = count(inputs.tally(inputs.test).labelled.mass.people)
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


def _headline_table(inputs: Inputs, test: Readings, train: Readings) -> Table:
    trivial: dict[str, str | Figure] = {"roc_auc": "0.500", "gini": "0.000", "ks": "0.000", "r2": "0.000"}
    trivial["balanced_accuracy"] = percent(1 / max(len(inputs.task.classes), 1))
    trivial |= {m: test[f"baseline_{m}", None].bare for m in ("accuracy", "rmse") if (f"baseline_{m}", None) in test}
    rows = []
    for metric in _HEADLINE:
        if (reading := test.get((metric, None))) and reading.value is not None:
            seen = [train[metric, None].bare if (metric, None) in train else "–"] if train else []
            rows.append((METRICS[metric].title, METRICS[metric].meaning, reading.cell, *seen, trivial.get(metric, "–")))
    columns = ("Measure", "What it is", "Test", *(["Train"] if train else []), "No model")
    why_not = sorted({r.estimate.why for (m, _), r in test.items() if m in _HEADLINE and r.estimate.why})
    note = f"Positive means {quoted(inputs.task.class_words[1])}. " if inputs.task.kind == "binary" else ""
    note += f"Some measures are not assessed: {'; '.join(why_not)}." if why_not else ""
    return Table("Overall results", columns, tuple(rows), note, (2.2, 5.4, 1.6, *([0.9] if train else []), 1))


def _class_table(inputs: Inputs, test: Readings) -> Iterator[Table]:
    classes = inputs.task.classes
    if inputs.task.kind == "multiclass":
        metrics = [metric for metric in _BY_CLASS if (metric, classes[0]) in test]
        rows = tuple(row(label, *(test[metric, label].cell for metric in metrics)) for label in classes)
        yield Table("Results for each class, against the rest", ("Class", *(METRICS[m].title for m in metrics)), rows)


def confusion_table(sheet: Sheet, inputs: Inputs, test: Readings) -> Iterator[Table]:
    task, known = inputs.task, inputs.tally(inputs.test).labelled
    if task.kind == "regression" or known.decision is None or known.label is None or inputs.labels_are_selective:
        return
    is_binary, size = task.kind == "binary", len(task.classes)
    predicted = task.cut.is_positive(known.decision).astype(int) if is_binary else known.decision
    counts = known.mass.by(known.label.astype(int) * size + predicted, size * size).n.reshape(size, size)

    def cell(actual: int, guess: int) -> Figure:
        label, variant = task.classes[actual], f"predicted {task.classes[guess]}"
        needs = [test["recall", None if is_binary else task.classes[code]] for code in (actual, guess)]
        needs += [test["accuracy", None]]
        people = exact(counts[actual, guess], int(counts[actual].sum()))
        return sheet.add("confusion", people, label=label, variant=variant, aside=True, needs=needs).bare

    note = "Counts of people, without weights." if inputs.test.weight else ""
    if is_binary:
        rows = tuple(
            (capital(f"people {task.outcome_words[code]}"), cell(code, code), cell(code, 1 - code)) for code in (1, 0)
        )
        yield Table(
            "Right and wrong predictions",
            ("What really happened", "Predicted rightly", "Predicted wrongly"),
            rows,
            note,
        )
        return
    grid = tuple(row(name, *(cell(actual, guess) for guess in range(size))) for actual, name in enumerate(task.classes))
    if size <= 10:
        yield Table(
            "What each class was predicted to be",
            ("True class", *(f"Predicted {name}" for name in task.classes)),
            grid,
            note,
        )
