"""Measure the attacks, and decide whether their success is a leak."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.membership.attacks import Attacks
from reportgen.checks.membership.metrics import FALSE_ALARMS
from reportgen.checks.membership.rows import Rows
from reportgen.checks.membership.shift import CHANCE, LEAST_EXCESS, Excess, StandIn
from reportgen.stats.attacks import balanced_accuracy, order_of, tpr_at
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.mass import Bools, Mass
from reportgen.wording import figure, percent

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


SERIOUS_AUC, SERIOUS_GROUP_AUC, SERIOUS_TPR = 0.55, 0.6, 0.05

_ADVICE = "That is a membership leak: regularise the model, or limit who sees its scores."


@dataclass(frozen=True)
class Leak:
    strongest: str
    headline: dict[str, Reading]
    by_attack: dict[str, dict[str, Reading]]
    by_group: list[Reading]
    excess: Excess | None
    """Measured only where the attack does noticeably better than chance."""
    knows_inputs: bool
    concerns: list[Reading]


def _figures(attacks: Attacks, name: str) -> dict[str, Estimate]:
    rows = attacks.scored(name)
    order = order_of(attacks.signals[name][rows], attacks.is_member[rows])
    tails = {metric: tpr_at(order, rate) for metric, rate in FALSE_ALARMS.items()}
    return {"attack_auc": attacks.auc(name), "attack_accuracy": attacks.accuracy(name), **tails}


def _says(metric: str, estimate: Estimate, who: str = "people") -> str:
    if estimate.value is None or metric == "attack_accuracy":
        return ""
    if metric == "attack_auc":
        auc = figure(estimate.value, "number")
        return f"an attack tells which {who} were in the training data with an AUC of {auc}, where 0.5 is a coin toss"
    alarms = f"{FALSE_ALARMS[metric] * 100:g}%"
    return f"an attack finds {percent(estimate.value)} of the people in the training data at {alarms} false alarms"


def _confidence(sheet: Sheet, attacks: Attacks, threshold: float) -> None:
    confidence = attacks.signals["loss"]
    for table, side in (("train", attacks.is_member), ("test", ~attacks.is_member)):
        sheet.add("mean_confidence", mean(confidence[side], Mass.of_rows(np.ones(side.sum()))), dataset=table)
    accuracy = balanced_accuracy(confidence > threshold, attacks.is_member)
    sheet.add("attack_accuracy", accuracy, variant=f"confidence above {threshold:g}", aside=True)


def _groups(sheet: Sheet, inputs: Inputs, rows: Rows, attacks: Attacks) -> Iterator[tuple[Reading, Bools]]:
    everyone = rows.both()
    for attribute in (each for each in inputs.attributes if each.name in everyone.groups):
        for group, people in everyone.split(attribute):
            among = np.bincount(people.positions, minlength=len(everyone)) > 0
            auc = attacks.auc(attacks.strongest, among)
            yield sheet.add("attack_auc", auc, group=group, says=_says("attack_auc", auc, group.who)), among


def measure(sheet: Sheet, inputs: Inputs, rows: Rows, attacks: Attacks, confidence: float) -> Leak:
    figures = {name: _figures(attacks, name) for name in attacks.signals}
    headline = {m: sheet.add(m, e, says=_says(m, e)) for m, e in figures[attacks.strongest].items()}
    by_attack = {
        name: {m: sheet.add(m, e, variant=name, aside=True) for m, e in found.items()}
        for name, found in figures.items()
    }
    if inputs.task.is_probability and attacks.outputs.ndim == 2 and "loss" in figures:
        _confidence(sheet, attacks, confidence)
    groups, stand_in = list(_groups(sheet, inputs, rows, attacks)), StandIn(inputs, rows, attacks)
    auc, concerns = headline["attack_auc"], []

    def screen(reading: Reading, most: float, excess: Callable[[], Excess]) -> None:
        """The stand-in is fitted only once some figure looks serious."""
        if reading.estimate.interval()[0] > most:
            if not excess().is_leak:
                return
            concerns.append(reading)
        sheet.screens.append(Screen(reading, max=most, advice=_ADVICE))

    screen(auc, SERIOUS_AUC, stand_in.excess_auc)
    # Where everybody leaks, the same finding about each group would only be noise.
    if not concerns:
        screen(headline["tpr_at_1pct_fpr"], SERIOUS_TPR, partial(stand_in.excess_tpr, 0.01))
        for reading, among in groups:
            screen(reading, SERIOUS_GROUP_AUC, partial(stand_in.excess_auc, among))
    is_noticeable = auc.estimate.interval()[0] > CHANCE and (auc.value or 0) > CHANCE + LEAST_EXCESS
    excess = stand_in.excess_auc() if is_noticeable else None
    if excess:
        headline["excess_auc"] = sheet.add("excess_auc", excess.estimate, needs=[auc])
    by_group = [reading for reading, _ in groups]
    return Leak(attacks.strongest, headline, by_attack, by_group, excess, bool(stand_in.features), concerns)
