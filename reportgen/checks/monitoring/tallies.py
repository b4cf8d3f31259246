"""A table's sums, kept small. By score, group and period all at once, there would be a cell for every row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.monitoring.periods import MATURE, PERIOD
from reportgen.deferred import nw

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.dataset import Dataset
    from reportgen.inputs.tally import Tally


def _decided(inputs: Inputs, dataset: Dataset) -> Dataset:
    """With the decision that each score gives, so that the score itself need not be summed over."""
    from reportgen.inputs.dataset import DECISION, SCORE

    rule = inputs.task.rule
    if inputs.task.kind != "binary" or rule is None or not dataset.has(SCORE):
        return dataset
    score, decision = nw.col(SCORE).cast(nw.Float64), nw.lit(rule.decisions[0], nw.Int16)
    for edge, (below, above) in zip(rule.edges, pairwise(rule.decisions), strict=True):
        decision += (score >= edge if rule.ties == "up" else score > edge).cast(nw.Int16) * (above - below)
    return (
        dataset
        if dataset.has(DECISION)
        else replace(dataset, frame=dataset.frame.with_columns(decision.alias(DECISION)))
    )


def mature(inputs: Inputs, dataset: Dataset, by: Mapping[str, nw.Expr], *, scores: bool) -> Tally:
    """Without the outcomes that are not yet final."""
    people = inputs.tally(
        dataset if scores else _decided(inputs, dataset), {**by, MATURE: nw.col(MATURE)}, scores=scores
    )
    is_mature = people.source[MATURE].to_numpy(bool)[people.positions]
    return replace(people, label=None if people.label is None else np.where(is_mature, people.label, np.nan))


def by_period(inputs: Inputs, dataset: Dataset, *, scores: bool) -> Tally:
    """With each cell's period among its groups."""
    people = mature(inputs, dataset, {PERIOD: nw.col(PERIOD)}, scores=scores)
    return replace(people, groups={**people.groups, PERIOD: people.source[PERIOD].to_numpy(np.int64)[people.positions]})


def ungrouped(inputs: Inputs, dataset: Dataset) -> Dataset:
    data, model = inputs.spec.data, inputs.spec.model
    needed = {data.target, data.weight, model and model.decision}
    groups = [name for name in inputs.spec.protected if dataset.has(name) and name not in needed]
    return replace(dataset, frame=dataset.frame.drop(groups))
