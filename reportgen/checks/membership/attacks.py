"""Attacks that guess, from the model's output for a person, whether it was trained on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.stats.attacks import attack_auc, balanced_accuracy, best_threshold, learnt_odds, order_of
from reportgen.stats.estimates import Estimate
from reportgen.stats.mass import Bools, Floats, Ints, Mass
from reportgen.stats.paired import auc_difference

if TYPE_CHECKING:
    from reportgen.inputs.task import Task

_BANDS = 16
_OUTCOME_BANDS = 5
_FEWEST_TO_LEARN = 100
# Keeps 1 - 0.9 and 0.1 tied.
_DIGITS = 12


def class_scores(score: Floats | None, decision: Ints | None, task: Task) -> Floats:
    """A column per class: probabilities if the model gives them, or else anything that is higher for likelier."""
    if score is None:
        assert decision is not None
        picked = task.cut.is_positive(decision).astype(int) if task.kind == "binary" else decision
        return np.asarray(np.eye(len(task.classes))[picked])
    if score.ndim == 2:
        return score if task.is_probability else score - score.mean(axis=1, keepdims=True)
    if task.is_probability:
        return np.column_stack([1 - score, score])
    centred = score - (task.orient(np.array(task.rule.edges[:1]))[0] if task.rule else np.median(score))
    return np.column_stack([-centred, centred])


def fit_of(outputs: Floats, label: Floats) -> Floats:
    """How well the output suits each person's true outcome: the loss, turned so that higher is better."""
    if outputs.ndim == 1:
        return -np.abs(outputs - label)
    return np.asarray(outputs[np.arange(len(label)), label.astype(int)].round(_DIGITS))


def _bands(values: Floats, most: int) -> Ints:
    return np.searchsorted(np.unique(np.quantile(values, np.arange(1, most) / most)), values)


@dataclass(frozen=True, eq=False)
class Attacks:
    """The rows are in random order. Even ones tune an attack, and odd ones score it."""

    outputs: Floats
    """From `class_scores`, or a regressor's predictions."""
    label: Floats | None
    is_member: Bools

    @cached_property
    def tunes(self) -> Bools:
        return np.asarray(np.arange(len(self.is_member)) % 2 == 0)

    @cached_property
    def signals(self) -> dict[str, Floats]:
        """The usual attack comes first."""
        signals = {} if self.label is None else {"loss": fit_of(self.outputs, self.label)}
        if self.outputs.ndim == 2:
            signals["confidence"] = self.outputs.max(axis=1).round(_DIGITS)
        if min(self.is_member.sum(), (~self.is_member).sum()) >= _FEWEST_TO_LEARN:
            signals["learned"] = self._learned(next(iter(signals.values())))
        return signals

    def _learned(self, usual: Floats) -> Floats:
        """It finds patterns that no one threshold does, such as a leak in one class alone."""
        kinds = self.outputs.argmax(axis=1) if self.label is None else self.label
        kinds = kinds.astype(np.int64) if self.outputs.ndim == 2 else _bands(kinds.astype(float), _OUTCOME_BANDS)
        bands, quarter = _bands(usual, _BANDS), np.arange(len(usual)) % 4
        odds = learnt_odds(bands, kinds, self.is_member, self.tunes)
        # Each tuning row is scored from the other half of them, so that choosing an attack is not flattered either.
        for own, other in ((0, 2), (2, 0)):
            odds[quarter == own] = learnt_odds(bands, kinds, self.is_member, quarter == other)[quarter == own]
        return odds

    @cached_property
    def strongest(self) -> str:
        """The usual attack, unless another clearly beats it on the tuning rows."""
        (usual, baseline), *others = ((name, signal[self.tunes]) for name, signal in self.signals.items())
        truth, mass = self.is_member[self.tunes], Mass.of_rows(np.ones(self.tunes.sum()))
        leads = {name: auc_difference(signal, baseline, truth, mass).interval()[0] for name, signal in others}
        return max((name for name in leads if leads[name] > 0), key=lambda name: leads[name], default=usual)

    def scored(self, name: str) -> Bools:
        """The rows on which an attack is judged. The usual one needs no tuning to rank people, so it has them all."""
        return np.ones(len(self.tunes), bool) if name == next(iter(self.signals)) else ~self.tunes

    def auc(self, name: str, among: Bools | None = None) -> Estimate:
        rows = self.scored(name) if among is None else self.scored(name) & among
        return attack_auc(self.signals[name][rows], self.is_member[rows])

    def accuracy(self, name: str) -> Estimate:
        signal, tunes = self.signals[name], self.tunes
        threshold = best_threshold(order_of(signal[tunes], self.is_member[tunes]))
        return balanced_accuracy(signal[~tunes] >= threshold, self.is_member[~tunes])
