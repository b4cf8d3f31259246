"""Columns that give away the outcome by themselves."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Screen, Sheet, sentence
from reportgen.checks.outcomes import classes_of
from reportgen.deferred import pd
from reportgen.results import Sentence
from reportgen.spec.naming import called
from reportgen.stats import ranking, regression
from reportgen.stats.confusion import average
from reportgen.stats.estimates import Estimate, undefined
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.wording import count, figure, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.task import Task

SUSPICIOUS = 0.85
_LEAST_ROWS = 50
_FOLDS = 5
_BINS = 32
_RARE = 5


def _levels(values: pd.Series) -> Ints:
    """Blanks are one level and rare values another, since merely having a value can be the leak."""
    codes, distinct = pd.factorize(values, sort=pd.api.types.is_numeric_dtype(values) or values.dtype.kind == "M")
    if values.dtype.kind in "iufM" and len(distinct) > _BINS:
        edges = np.unique(np.quantile(codes[codes >= 0], np.linspace(0, 1, _BINS, endpoint=False)))
        return np.asarray(np.searchsorted(edges, codes, side="right"))
    levels = codes + 2
    return np.where((np.bincount(levels)[levels] < _RARE) & (codes >= 0), 0, levels)


def _out_of_fold(levels: Ints, target: Floats, mass: Mass) -> Floats:
    """Each row's outcome, guessed from the other folds' rows of the same level."""
    folds, size = np.arange(len(levels)) % _FOLDS, int(levels.max()) + 1
    cells = folds * size + levels
    totals, weights = (np.bincount(cells, w, _FOLDS * size).reshape(_FOLDS, size) for w in (mass.w * target, mass.w))
    prior = 0.1 * mass.w.mean()
    guess = (totals.sum(0) - totals + prior * np.average(target, weights=mass.w)) / (weights.sum(0) - weights + prior)
    return np.asarray(guess[folds, levels])


def _power(levels: Ints, actual: Floats, mass: Mass, task: Task) -> Estimate:
    if task.kind == "regression":
        return regression.r2(actual, _out_of_fold(levels, actual, mass), mass)
    classes = [actual == code for _, code in classes_of(task)]
    aucs = [ranking.roc_auc(ranking.Ranking.of(_out_of_fold(levels, 1.0 * hit, mass), hit, mass)) for hit in classes]
    if not (defined := [auc for auc in aucs if auc.value is not None]):
        return undefined(ranking.ONE_CLASS)
    gini = average(defined, mass.people, are_separate=False).map(lambda auc: max(2 * auc - 1, 0))
    return replace(gini, fewest=max(auc.fewest or 0 for auc in defined))


def search(sheet: Sheet, inputs: Inputs, rows: int) -> tuple[list[Sentence], str]:
    """The evidence, and a sentence for the method."""
    people = inputs.sample(inputs.test, rows).labelled
    if people.label is None or len(people) < _LEAST_ROWS:
        return [], ""
    frame, readings = people.frame, []
    advice = "That is likely leakage: it may be recorded only after the outcome is known."
    advice += "" if inputs.knows_features else " If the model does not use it, list the inputs in `model.features`."
    for column in inputs.features:
        power = _power(_levels(frame[column]), people.label, people.mass, inputs.task)
        if power.value is not None:
            says = (
                f"{quoted(called(inputs.spec, column))} alone predicts the outcome with a power of "
                f"{figure(power.value, 'number')} out of 1"
            )
            readings.append(sheet.add("predictive_power", power, feature=column, says=says))
            sheet.screens.append(Screen(readings[-1], max=SUSPICIOUS, advice=advice))
    if not readings:
        return [], ""
    top = max(readings, key=lambda reading: reading.value or 0)
    text = (
        f"Of the columns tested for leakage, the strongest is this: {top.says}. Clearly above {SUSPICIOUS} is suspect."
    )
    method = (
        f"Leakage was tested on {count(len(people), 'test row')}: each column, cut into at most {_BINS} "
        "bins with blanks "
        f"as a value, predicts the outcome alone under {_FOLDS}-fold cross-validation."
    )
    return [sentence(text, top)], method
