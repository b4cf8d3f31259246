"""Tell a leak from a shift: run the same attack on a stand-in model that saw none of the people it scores.

If test rows are merely harder than training rows, the attack works as well on the stand-in. If the audited model
remembers its rows, it does not.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.membership.attacks import Attacks
from reportgen.checks.membership.rows import Rows
from reportgen.deferred import pd
from reportgen.stats.attacks import order_of, tpr_at
from reportgen.stats.estimates import Estimate, gap
from reportgen.stats.mass import Bools, Floats, Mass
from reportgen.stats.paired import auc_difference

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_FIT_CELLS = 100_000
_MOST_CATEGORIES = 30


def _as_numbers(frame: pd.DataFrame) -> tuple[Floats, list[bool]]:
    """Ranks for what has an order, and codes for the commonest categories, with which columns are the latter."""
    columns, is_category = [], []
    for _, cells in frame.items():
        is_category.append(cells.dtype.kind not in "iufM")
        codes = pd.factorize(cells, sort=not is_category[-1])[0] + 1
        if is_category[-1]:
            codes = np.minimum(np.argsort(np.argsort(-np.bincount(codes), kind="stable")), _MOST_CATEGORIES)[codes]
        columns.append(codes)
    return np.column_stack(columns).astype(float), is_category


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
        outputs, label, is_member = np.zeros(self.audited.outputs.shape), self.audited.label, self.audited.is_member
        if label is None:
            return self.rows.attacks(outputs)
        if not self.features:
            known = label[is_member]
            shares = np.bincount(known.astype(int), None, outputs.shape[1]) / len(known) if outputs.ndim == 2 else None
            return self.rows.attacks(outputs + (known.mean() if shares is None else shares))
        parts = [side.frame[self.features] for side in (self.rows.members, self.rows.others)]
        numbers, is_category = _as_numbers(pd.concat(parts, ignore_index=True))
        fold = self.inputs.random("membership folds").permutation(len(label)) % 2 == 0
        for scored in (fold, ~fold):
            learn = np.flatnonzero(is_member & ~scored)[: max(_FIT_CELLS // len(self.features), 1_000)]
            outputs[scored] = self._predict(numbers[learn], label[learn], numbers[scored], is_category)
        return self.rows.attacks(outputs)

    def _predict(self, known: Floats, label: Floats, asked: Floats, is_category: list[bool]) -> Floats:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        is_regression = self.inputs.task.kind == "regression"
        model = (HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier)(
            max_iter=40,
            learning_rate=0.2,
            max_leaf_nodes=12,
            l2_regularization=5.0,
            early_stopping=False,
            categorical_features=is_category,
            random_state=0,
        )
        # On so few rows, threads spend longer waiting for each other than working.
        with threadpool_limits(1, "openmp"):
            model.fit(known, label)
            if is_regression:
                return np.asarray(model.predict(asked))
            chances = np.zeros((len(asked), len(self.inputs.task.classes)))
            chances[:, model.classes_.astype(int)] = model.predict_proba(asked)[:, : len(model.classes_)]
        return chances

    def _signals(self, among: Bools | None) -> tuple[Floats, Floats, Bools]:
        name = self.audited.strongest
        rows = self.audited.scored(name) if among is None else self.audited.scored(name) & among
        return self.audited.signals[name][rows], self.attacks.signals[name][rows], self.audited.is_member[rows]

    def excess_auc(self, among: Bools | None = None) -> Estimate:
        own, theirs, is_member = self._signals(among)
        return auc_difference(own, theirs, is_member, Mass.of_rows(np.ones(len(own))))

    def excess_tpr(self, fpr: float) -> Estimate:
        own, theirs, is_member = self._signals(None)
        return gap(tpr_at(order_of(own, is_member), fpr), tpr_at(order_of(theirs, is_member), fpr))
