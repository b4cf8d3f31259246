"""Against the earlier model on the same people, what is better, and who gains and loses?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from reportgen.checks.base import Check, NotAssessed, Reading, Screen, Sheet, sentence
from reportgen.checks.outcomes import classes_of
from reportgen.results import Block, Metric, Section, Sentence, Table, row
from reportgen.spec.limits import CheckOptions
from reportgen.spec.model import ModelOptions
from reportgen.stats import paired
from reportgen.stats.estimates import Estimate, mean, rate
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task

SHARP_FALL = 0.05
_SWITCHES = ("switches", "decisions")
_LESS_OLD = "This model’s {} minus the earlier model’s, on the same people."

METRICS = {
    "accuracy_change": Metric("Change in accuracy", "points", _LESS_OLD.format("accuracy"), "lower", additive=False),
    "roc_auc_change": Metric("Change in ROC AUC", "number", _LESS_OLD.format("ROC AUC"), "lower", additive=False),
    "rmse_change": Metric("Change in RMSE", "amount", _LESS_OLD.format("RMSE"), additive=False),
    "mae_change": Metric("Change in mean error", "amount", _LESS_OLD.format("mean absolute error"), additive=False),
    "gain_rate": Metric(
        "Gain", "share", "The share whom this model selects and the earlier one did not.", "lower", _SWITCHES
    ),
    "loss_rate": Metric(
        "Lose", "share", "The share whom the earlier model selected and this one does not.", "higher", _SWITCHES
    ),
    "selection_rate_change": Metric(
        "Change in selection", "points", _LESS_OLD.format("selection rate"), "lower", _SWITCHES
    ),
}


class BaselineOptions(CheckOptions):
    """The audited model against an earlier one, on the same test rows."""

    model: ModelOptions | None = None
    """The earlier model, or the test table's columns that hold its output, with its own cut-off."""
    rows: int = Field(200_000, ge=1)
    """The most test rows sampled."""


def run(inputs: Inputs, options: BaselineOptions) -> Sheet:
    from reportgen.inputs.other_model import decided_by

    if options.model is None or inputs.spec.model is None:
        raise NotAssessed("There is no earlier model to compare with on the same rows. Set `checks.baseline.model`.")
    new = inputs.sample(inputs.test, options.rows)
    old, old_task = decided_by(options.model, ("checks", "baseline", "model"), inputs, new)
    sheet = Sheet("baseline", METRICS, method=_METHOD.format(count(len(new), "test row")))
    quality = [
        sheet.add(metric, estimate, label=label) for metric, label, estimate in _quality(inputs, new, old, old_task)
    ]
    for reading in (each for each in quality if each.key.metric == "roc_auc_change"):
        sheet.screens.append(Screen(reading, min=-SHARP_FALL, advice="That is a sharp fall from the earlier model."))
    answer, tables = _switches(sheet, inputs, new, old, old_task)
    if not sheet.readings:
        raise NotAssessed("The two models give no output of the same kind. Give both a score, or both a cut-off.")
    rows = tuple(row(r.metric.title + (f", class {r.key.label}" if r.key.label else ""), r.cell) for r in quality)
    sheet.sections.append(
        Section(
            id="baseline",
            chapter="changes",
            check="baseline",
            title="Against the earlier model",
            question="On the same people, is this model better, and who gains or loses?",
            answer=answer,
            blocks=(
                *([Table("This model minus the earlier one", ("Measure", "Difference"), rows)] if rows else []),
                *tables,
            ),
            cannot_show="Whether the earlier model was itself acceptable.",
            next_step="Look into any group that loses much more often than it gains.",
        )
    )
    return sheet


def _quality(inputs: Inputs, new: Tally, old: Tally, old_task: Task) -> Iterator[tuple[str, str | None, Estimate]]:
    task, new, old = inputs.task, new.labelled, old.labelled
    actual, mass = new.label, new.mass
    if actual is None or not len(new):
        return
    if new.score is not None and old.score is not None:
        if task.kind == "regression":
            yield "rmse_change", None, paired.rmse_difference(new.score, old.score, actual, mass)
            yield "mae_change", None, mean(np.abs(new.score - actual) - np.abs(old.score - actual), mass)
            return
        for label, code in classes_of(task):
            scores = [each if label is None else each[:, code] for each in (new.score, old.score)]
            yield "roc_auc_change", label, paired.auc_difference(scores[0], scores[1], actual == code, mass)
    if new.decision is not None and old.decision is not None and not inputs.labels_are_selective:
        is_binary = task.kind == "binary"
        now = task.cut.is_positive(new.decision) if is_binary else new.decision
        before = old_task.cut.is_positive(old.decision) if is_binary else old.decision
        difference = paired.rate_difference(now == actual, before == actual, mass)
        yield "accuracy_change", None, replace(difference, fewest=int((now != before).sum()) or None)


def _switches(
    sheet: Sheet, inputs: Inputs, new: Tally, old: Tally, old_task: Task
) -> tuple[tuple[Sentence, ...], list[Block]]:
    if new.decision is None or old.decision is None or not inputs.task.cut.favourable:
        return (Sentence("Who gains and loses needs both models’ decisions and `data.favourable`."),), []
    now, before = inputs.task.cut.is_favourable(new.decision), old_task.cut.is_favourable(old.decision)

    def measure(group: Group | None, people: Tally) -> list[Reading]:
        at = np.searchsorted(new.positions, people.positions)
        return [
            sheet.add("gain_rate", rate(now[at] & ~before[at], people.mass), group=group),
            sheet.add("loss_rate", rate(before[at] & ~now[at], people.mass), group=group),
            sheet.add("selection_rate_change", paired.rate_difference(now[at], before[at], people.mass), group=group),
        ]

    gain, loss, net = measure(None, new)
    rows = [row("Everyone", gain.bare, loss.bare, net.cell)]
    for group, people in (pair for attribute in inputs.attributes for pair in new.split(attribute)):
        gained, lost, change = measure(group, people)
        rows.append(row(f"{group.attribute}: {group.name}", gained.bare, lost.bare, change.cell))
    text = (
        f"{gain.text} of people are {inputs.task.cut.selected} now who were not before, and {loss.text} no longer are."
    )
    table = Table(
        "Who gains and who loses", ("Group", "Gain", "Lose", "Net change"), tuple(rows), widths=(3, 1, 1, 2.4)
    )
    return (sentence(text, gain, loss),), [table]


_METHOD = (
    "Both models decided the same {}. Differences in rates have Bonett and Price’s paired intervals, and "
    "the difference "
    "in ROC AUC has DeLong’s."
)

CHECK = Check("baseline", "Comparison with the earlier model", BaselineOptions, METRICS, run)
