"""The members and non-members on whom the attacks are tried."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.checks.base import NotAssessed
from reportgen.checks.membership.attacks import Attacks, class_scores
from reportgen.deferred import nw, pd
from reportgen.stats.mass import Bools, Floats, Ints, Mass

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.dataset import Dataset
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task

FEWEST = 20


def outputs_of(score: Floats | None, decision: Ints | None, task: Task) -> Floats:
    return score if task.kind == "regression" and score is not None else class_scores(score, decision, task)


def levels(cells: pd.Series, most: int) -> Ints:
    """At most `most` codes: bands of a number, or the commonest values and then all the rest."""
    is_ordered = cells.dtype.kind in "iufM"
    codes = pd.factorize(cells, sort=is_ordered, use_na_sentinel=False)[0]
    if is_ordered and codes.max() >= most:
        codes = np.searchsorted(np.quantile(codes, np.arange(1, most) / most), codes)
    else:
        codes = np.minimum(np.argsort(np.argsort(-np.bincount(codes), kind="stable")), most - 1)[codes]
    return np.asarray(np.unique(codes, return_inverse=True)[1], np.int64)


def _joined(first: Any, second: Any) -> Any:
    return None if first is None or second is None else np.concatenate([first, second])


@dataclass(frozen=True, eq=False)
class Rows:
    members: Tally
    others: Tally
    overlap: int
    """Test rows that were set aside because their person is also in the training table."""

    @property
    def has_labels(self) -> bool:
        return self.members.label is not None and self.others.label is not None

    def both(self) -> Tally:
        """Members first. It has no columns, and its groups are those that both tables have."""
        from reportgen.inputs.tally import Tally

        a, b = self.members, self.others
        label, decision, score = map(_joined, (a.label, a.decision, a.score), (b.label, b.decision, b.score))
        groups = {name: np.r_[codes, b.groups[name]] for name, codes in a.groups.items() if name in b.groups}
        size = len(a) + len(b)
        return Tally(Mass.of_rows(np.ones(size)), label, decision, score, groups, pd.DataFrame(), np.arange(size))

    def attacks(self, outputs: Floats) -> Attacks:
        return Attacks(outputs, self.both().label, np.arange(len(outputs)) < len(self.members))


def _is_in(train: Dataset, ids: pd.Series) -> Bools:
    """Against the whole table: members who passed for non-members would hide a leak."""
    from reportgen.inputs.engines import together

    asked = nw.from_native(pd.DataFrame({"id": ids, "place": np.arange(len(ids))}).dropna())
    own, theirs = asked.schema["id"], train.schema[str(ids.name)]
    kind = (
        nw.Int64
        if own.is_integer() and theirs.is_integer()
        else nw.Float64
        if own.is_numeric() and theirs.is_numeric()
        else nw.String
    )
    trained = train.frame.select(nw.col(str(ids.name)).alias("id")).drop_nulls()
    first, second = (side.with_columns(nw.col("id").cast(kind)) for side in together(asked, trained))
    return np.isin(np.arange(len(ids)), first.join(second, on="id", how="semi").collect()["place"].to_numpy())


def draw(inputs: Inputs, most: int) -> Rows:
    if inputs.train is None:
        raise NotAssessed("Add `data.train`, the rows that the model learnt from.")
    members, others = inputs.sample(inputs.train, most), inputs.sample(inputs.test, most)
    if members.score is None and (members.decision is None or inputs.task.kind == "regression"):
        raise NotAssessed("Add `model.path`, or put the model’s score in the train table as well as the test table.")
    overlap, id_column = 0, inputs.spec.data.id
    if id_column and inputs.train.has(id_column) and inputs.test.has(id_column):
        is_seen = _is_in(inputs.train, others.frame[id_column])
        others, overlap = others[~is_seen], int(is_seen.sum())
    if min(len(members), len(others)) < FEWEST:
        raise NotAssessed(f"It needs at least {FEWEST} training rows, and as many test rows about other people.")
    if min(len(members.labelled), len(others.labelled)) >= FEWEST:
        return Rows(members.labelled, others.labelled, overlap)
    if inputs.task.kind == "regression" or members.score is None:
        raise NotAssessed(f"Add `data.target`, with the outcomes of at least {FEWEST} rows in both train and test.")
    return Rows(replace(members, label=None), replace(others, label=None), overlap)
