"""Attacks that guess, from the model's output for a person, whether it was trained on them.

A leak is told from a shift by running the same attack on a stand-in model that saw none of the people it scores. If
test rows are merely harder than training rows, it works as well there. If the model remembers its rows, it does not.
"""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data import Cells, Inputs, Task
from reportgen.data.coding import combine
from reportgen.data.features import code, few_levels, pooled
from reportgen.stats import estimates
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.estimates import Bounds, Estimate
from reportgen.stats.paired import auc_difference
from reportgen.stats.ranking import CHANCE, Ranking, roc_auc
from reportgen.stats.weights import Bools, Floats, Ints, Weights

_BANDS = 16
_OUTCOME_BANDS = 5
_FEWEST_TO_LEARN = 100
# Keeps 1 - 0.9 and 0.1 tied.
_DIGITS = 12

_FEWEST_FALSE_ALARMS = 3
_PRIOR_ROWS = 20

LEAST_EXCESS = 0.02
_SHIFT_ALLOWANCE = 0.25
_FIT_CELLS = 100_000
_CATEGORIES = 30


def order_of(signal: Floats, is_member: Bools) -> Ranking:
    return Ranking.of(signal, is_member, Weights.of_rows(np.ones(len(signal))))


def attack_auc(signal: Floats, is_member: Bools) -> Estimate:
    order = order_of(signal, is_member)
    return roc_auc(order) if order.rarer else estimates.undefined("it needs both members and non-members", order.people)


def _curve(order: Ranking) -> tuple[Floats, Floats]:
    """The false and true positive rates as the threshold falls."""
    false, true = (np.r_[0, np.cumsum(side.n[::-1])] / side.people for side in (order.negatives, order.positives))
    return false, true


def best_threshold(order: Ranking) -> float:
    """The signal at or above which calling people members is most accurate."""
    false, true = _curve(order)
    return float(order.scores[::-1][np.argmax((true - false)[1:])])


def balanced_accuracy(is_called: Bools, is_member: Bools) -> Estimate:
    sides = [
        estimates.proportion(int((is_called[side] == truth).sum()), int(side.sum()))
        for side, truth in ((is_member, True), (~is_member, False))
    ]
    return replace(
        estimates.weighted_sum([(0.5, side) for side in sides], len(is_member)), fewest=min(side.n for side in sides)
    )


def tpr_at(order: Ranking, fpr: float) -> Estimate:
    """Ties are broken at random. The interval allows for doubt about the threshold as well as about the members."""
    members, others = order.positives.people, order.negatives.people
    if others * fpr < _FEWEST_FALSE_ALARMS - 1e-9 or not members:
        return estimates.undefined(f"it needs at least {math.ceil(_FEWEST_FALSE_ALARMS / fpr):,} non-members", members)
    false, true = _curve(order)
    value = float(np.interp(fpr, false, true))

    def bounds(z: float) -> Bounds:
        low, high = estimates.wilson(value, members, members).interval(z)
        stricter, looser = np.interp(estimates.wilson(fpr, others, others).interval(z), false, true)
        return max(value - math.hypot(value - low, value - stricter), 0), min(
            value + math.hypot(high - value, looser - value), 1
        )

    return Estimate(value, members, bounds)


def learnt_odds(bands: Ints, kinds: Ints, is_member: Bools, learn_on: Bools) -> Floats:
    """Each row's odds of membership, from the `learn_on` rows of its band and kind, shrunk towards its band's."""
    overall = (float(is_member[learn_on].sum()) + 1) / (float(learn_on.sum()) + 2)
    by_band = level_means(bands, is_member, learn_on, overall, _PRIOR_ROWS)
    chance = level_means(combine([bands, kinds]), is_member, learn_on, by_band, _PRIOR_ROWS)
    return np.asarray(chance / (1 - chance) * (1 - overall) / overall)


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
        kinds = kinds.astype(np.int64) if self.outputs.ndim == 2 else few_levels(kinds.astype(float), _OUTCOME_BANDS)
        bands, tunes = few_levels(usual, _BANDS), self.tunes
        # Each tuning row is scored from the other half of them, so that choosing an attack is not flattered either.
        folds = np.where(tunes, np.arange(len(usual)) % 4, 1)
        return out_of_fold(folds, lambda fit, held: learnt_odds(bands, kinds, self.is_member, fit & tunes)[held])

    @cached_property
    def strongest(self) -> str:
        """The usual attack, unless another clearly beats it on the tuning rows."""
        (usual, baseline), *others = ((name, signal[self.tunes]) for name, signal in self.signals.items())
        truth, weights = self.is_member[self.tunes], Weights.equal(self.tunes.sum())
        leads = {name: auc_difference(signal, baseline, truth, weights).interval()[0] for name, signal in others}
        return max((name for name in leads if leads[name] > 0), key=lambda name: leads[name], default=usual)

    def scored(self, name: str) -> Bools:
        """The rows on which an attack is judged. The usual one needs no tuning to rank people, so it has them all."""
        return np.ones(len(self.tunes), bool) if name == next(iter(self.signals)) else ~self.tunes

    def auc(self, name: str, among: Bools | None = None) -> Estimate:
        rows = self.scored(name) if among is None else self.scored(name) & among
        return attack_auc(self.signals[name][rows], self.is_member[rows])

    def accuracy(self, name: str, above: float | None = None) -> Estimate:
        """At the threshold that suits the tuning rows, unless one is given."""
        signal, tunes = self.signals[name], self.tunes
        if above is not None:
            return balanced_accuracy(signal > above, self.is_member)
        threshold = best_threshold(order_of(signal[tunes], self.is_member[tunes]))
        return balanced_accuracy(signal[~tunes] >= threshold, self.is_member[~tunes])

    def figures(self, name: str, false_alarms: Mapping[str, float]) -> dict[str, Estimate]:
        rows = self.scored(name)
        order = order_of(self.signals[name][rows], self.is_member[rows])
        tails = {metric: tpr_at(order, rate) for metric, rate in false_alarms.items()}
        return {"attack_auc": self.auc(name), "attack_accuracy": self.accuracy(name), **tails}


def outputs_of(score: Floats | None, decision: Ints | None, task: Task) -> Floats:
    return score if task.kind == "regression" and score is not None else class_scores(score, decision, task)


def _joined(first: Any, second: Any) -> Any:
    return None if first is None or second is None else np.concatenate([first, second])


@dataclass(frozen=True, eq=False)
class Samples:
    members: Cells
    others: Cells
    overlap: int
    """Test rows that were set aside because their person is also in the training table."""

    @property
    def has_labels(self) -> bool:
        return self.members.label is not None and self.others.label is not None

    def both(self) -> Cells:
        """Members first. It has no columns, and its groups are those that both tables have."""

        a, b = self.members, self.others
        label, decision, score = map(_joined, (a.label, a.decision, a.score), (b.label, b.decision, b.score))
        groups = {name: np.r_[codes, b.groups[name]] for name, codes in a.groups.items() if name in b.groups}
        size = len(a) + len(b)
        return Cells(Weights.equal(size), label, decision, score, groups, pd.DataFrame(), np.arange(size))

    def attacks(self, outputs: Floats) -> Attacks:
        return Attacks(outputs, self.both().label, np.arange(len(outputs)) < len(self.members))


@dataclass(frozen=True)
class Excess:
    """How much better the attack does on the audited model than on the stand-in."""

    estimate: Estimate
    allowance: float
    """A stand-in is never quite the audited model, and the larger the shift, the more that matters."""

    @property
    def is_leak(self) -> bool:
        return self.estimate.interval()[0] > self.allowance

    @property
    def is_shift(self) -> bool:
        return not self.is_leak and self.estimate.interval()[1] < self.allowance + LEAST_EXCESS


def _ranked(frame: pd.DataFrame) -> Floats:
    """Blanks come first, and categories are numbered."""
    coded = (code(cells) for _, cells in frame.items())
    columns = [
        pooled(each.codes, 1, _CATEGORIES) if each.ranks is None else np.nan_to_num(each.ranks) for each in coded
    ]
    return np.column_stack(columns).astype(float)


def _linear(frame: pd.DataFrame) -> Floats:
    columns = []
    for _, cells in frame.items():
        if cells.dtype.kind in "iuf":
            values = np.ma.masked_invalid(cells.to_numpy(float, na_value=np.nan))
            columns.append(np.ma.filled((values - values.mean()) / values.std(), 0))
        else:
            codes = few_levels(cells, 10)
            columns.append(np.eye(codes.max() + 1)[codes])
    return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class StandIn:
    inputs: Inputs
    rows: Samples
    audited: Attacks

    @cached_property
    def features(self) -> list[str]:
        """None of them if there are no outcomes to learn."""
        tables = self.rows.members.source, self.rows.others.source
        return [name for name in self.inputs.features if self.rows.has_labels and all(name in t for t in tables)]

    @cached_property
    def attacks(self) -> Attacks:
        """On boosted trees or a linear model, whichever shows more of the shift."""
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
        from sklearn.linear_model import LogisticRegression, Ridge

        if not self.features:
            # Equal outputs still let the learned attack see a shift in the outcomes.
            return self.rows.attacks(np.zeros(self.audited.outputs.shape))
        frame = pd.concat([side.frame[self.features] for side in (self.rows.members, self.rows.others)])
        is_regression = self.inputs.task.kind == "regression"
        trees = (HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier)(
            max_iter=40,
            learning_rate=0.2,
            max_leaf_nodes=12,
            l2_regularization=5.0,
            early_stopping=False,
            categorical_features=[dtype.kind not in "iufmM" for dtype in frame.dtypes],
            random_state=0,
        )
        line = Ridge() if is_regression else LogisticRegression(max_iter=50)
        candidates = self._cross_fitted(trees, _ranked(frame)), self._cross_fitted(line, _linear(frame))
        return max(candidates, key=lambda attacks: attacks.auc(self.audited.strongest).value or 0)

    def _cross_fitted(self, model: Any, design: Floats) -> Attacks:
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        label = np.asarray(self.audited.label)

        def predict(fit: Bools, held: Bools) -> Floats:
            outputs = np.zeros(self.audited.outputs[held].shape)
            learn = np.flatnonzero(self.audited.is_member & fit)[: max(_FIT_CELLS // len(self.features), 1_000)]
            if len(np.unique(label[learn])) < 2:
                return outputs
            model.fit(design[learn], label[learn])
            if outputs.ndim == 1:
                return np.asarray(model.predict(design[held]))
            outputs[:, model.classes_.astype(int)] = model.predict_proba(design[held])
            return outputs

        folds = self.inputs.random("membership folds").permutation(len(label)) % 2
        # On so few rows, threads spend longer waiting for each other than working.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.rows.attacks(out_of_fold(folds, predict))

    def _signals(self, among: Bools | None) -> tuple[Floats, Floats, Bools]:
        name = self.audited.strongest
        rows = self.audited.scored(name) if among is None else self.audited.scored(name) & among
        return self.audited.signals[name][rows], self.attacks.signals[name][rows], self.audited.is_member[rows]

    def excess_auc(self, among: Bools | None = None) -> Excess:
        own, theirs, is_member = self._signals(among)
        shift = abs((attack_auc(theirs, is_member).value or 0) - CHANCE)
        excess = auc_difference(own, theirs, is_member, Weights.equal(len(own)))
        return Excess(excess, LEAST_EXCESS + _SHIFT_ALLOWANCE * shift)

    def excess_tpr(self, fpr: float) -> Excess:
        """The tail is where two models differ most, so the audited one must double the stand-in's figure."""
        *signals, is_member = self._signals(None)
        own, theirs = (tpr_at(order_of(np.asarray(signal, float), is_member), fpr) for signal in signals)
        return Excess(estimates.gap(own, theirs), LEAST_EXCESS + (theirs.value or 0))
