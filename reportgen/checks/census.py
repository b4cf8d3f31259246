"""Who is behind a set of figures, by outcome and decision, so that withholding can tell what they give away."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from reportgen.inputs.groups import Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Cut, Task
    from reportgen.stats.mass import Bools, Ints

# A name from `Metric.reveals`, the cut's variant, and for the share of known outcomes by decision, that decision.
Topic = tuple[str, str | None, str | None]
_MOST_DECISIONS = 6


@dataclass(frozen=True)
class Census:
    """It is never published."""

    dataset: str
    period: str | None
    group: Group | None
    counts: Ints
    """By kind of person: each outcome, and last no outcome, with each decision."""
    sums: Mapping[Topic, Ints]
    """For each topic, the sums over the kinds that its figures give."""
    unlabelled: Ints
    """For each decision, the kind that has it and no outcome."""


def take_census(people: Tally, task: Task, dataset: str, period: str | None, group: Group | None) -> Census | None:
    """None where there are too many kinds of people. Each figure is then protected by itself."""
    if task.kind == "multiclass" or len(task.decisions) > _MOST_DECISIONS:
        return None
    outcomes, decisions = 3 if task.kind == "binary" else 2, len(task.decisions)
    label = np.full(len(people), np.nan) if people.label is None else people.label
    outcome = np.where(np.isnan(label), outcomes - 1, label if task.kind == "binary" else 0).astype(np.int64)
    kinds = outcome * decisions + (0 if people.decision is None else people.decision)
    counts = np.bincount(kinds, people.mass.n, outcomes * decisions).astype(np.int64)
    return Census(dataset, period, group, counts, *_sums(outcomes, task.decisions, task.cuts))


@cache
def _sums(outcomes: int, decisions: tuple[str, ...], cuts: tuple[Cut, ...]) -> tuple[dict[Topic, Ints], Ints]:
    outcome, decision = np.divmod(np.arange(outcomes * len(decisions)), len(decisions))
    is_unknown = outcome == outcomes - 1
    labels = [outcome == code for code in range(outcomes - 1)]
    unlabelled = [is_unknown & (decision == code) for code in range(len(decisions))]
    found: dict[Topic, list[Bools]] = {("labels", None, None): labels, ("coverage", None, None): [is_unknown]}
    for name, kind in zip(decisions, unlabelled, strict=True):
        found["coverage", None, name] = [kind, decision == decisions.index(name)]
    for cut in cuts:
        is_positive = cut.is_positive(decision)
        found["decisions", cut.variant, None] = [is_positive, cut.is_favourable(decision)]
        found["errors", cut.variant, None] = [label & side for label in labels for side in (is_positive, ~is_positive)]
    return {topic: np.array(rows, np.int64) for topic, rows in found.items()}, np.array(unlabelled, np.int64)
