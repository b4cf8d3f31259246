"""Tell a leak from a shift: run the same attack on a stand-in model that saw none of the people it scores.

If test rows are merely harder than training rows, the attack works as well on the stand-in. If the audited model
remembers its rows, it does not.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.checks.membership.attacks import Attacks
from reportgen.checks.membership.rows import Rows, levels
from reportgen.deferred import pd
from reportgen.stats.attacks import attack_auc, order_of, tpr_at
from reportgen.stats.estimates import Estimate, gap
from reportgen.stats.mass import Bools, Floats, Mass
from reportgen.stats.paired import auc_difference

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

CHANCE = 0.5
LEAST_EXCESS = 0.02
_SHIFT_ALLOWANCE = 0.25
_FIT_CELLS = 100_000
_BANDS, _CATEGORIES = 200, 30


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


def _banded(frame: pd.DataFrame) -> Floats:
    columns = [levels(cells, _BANDS if cells.dtype.kind in "iufM" else _CATEGORIES) for _, cells in frame.items()]
    return np.column_stack(columns).astype(float)


def _linear(frame: pd.DataFrame) -> Floats:
    columns = []
    for _, cells in frame.items():
        if cells.dtype.kind in "iuf":
            values = np.ma.masked_invalid(cells.to_numpy(float, na_value=np.nan))
            columns.append(np.ma.filled((values - values.mean()) / values.std(), 0))
        else:
            codes = levels(cells, 10)
            columns.append(np.eye(codes.max() + 1)[codes])
    return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class StandIn:
    inputs: Inputs
    rows: Rows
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
            categorical_features=[dtype.kind not in "iufM" for dtype in frame.dtypes],
            random_state=0,
        )
        line = Ridge() if is_regression else LogisticRegression(max_iter=50)
        candidates = self._cross_fitted(trees, _banded(frame)), self._cross_fitted(line, _linear(frame))
        return max(candidates, key=lambda attacks: attacks.auc(self.audited.strongest).value or 0)

    def _cross_fitted(self, model: Any, design: Floats) -> Attacks:
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        outputs, label = np.zeros(self.audited.outputs.shape), np.asarray(self.audited.label)
        fold = self.inputs.random("membership folds").permutation(len(label)) % 2 == 0
        # On so few rows, threads spend longer waiting for each other than working.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for scored in (fold, ~fold):
                learn = np.flatnonzero(self.audited.is_member & ~scored)[: max(_FIT_CELLS // len(self.features), 1_000)]
                if len(np.unique(label[learn])) < 2:
                    continue
                model.fit(design[learn], label[learn])
                if outputs.ndim == 1:
                    outputs[scored] = model.predict(design[scored])
                else:
                    outputs[np.ix_(scored, model.classes_.astype(int))] = model.predict_proba(design[scored])
        return self.rows.attacks(outputs)

    def _signals(self, among: Bools | None) -> tuple[Floats, Floats, Bools]:
        name = self.audited.strongest
        rows = self.audited.scored(name) if among is None else self.audited.scored(name) & among
        return self.audited.signals[name][rows], self.attacks.signals[name][rows], self.audited.is_member[rows]

    def excess_auc(self, among: Bools | None = None) -> Excess:
        own, theirs, is_member = self._signals(among)
        shift = abs((attack_auc(theirs, is_member).value or 0) - CHANCE)
        excess = auc_difference(own, theirs, is_member, Mass.of_rows(np.ones(len(own))))
        return Excess(excess, LEAST_EXCESS + _SHIFT_ALLOWANCE * shift)

    def excess_tpr(self, fpr: float) -> Excess:
        """The tail is where two models differ most, so the audited one must double the stand-in's figure."""
        *signals, is_member = self._signals(None)
        own, theirs = (tpr_at(order_of(np.asarray(signal, float), is_member), fpr) for signal in signals)
        return Excess(gap(own, theirs), LEAST_EXCESS + (theirs.value or 0))
