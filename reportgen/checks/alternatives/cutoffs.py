"""The same score, cut in other places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.alternatives.comparing import Comparer, Way
from reportgen.checks.performance.bands import CURVE_STEPS, curve_steps
from reportgen.stats.ranking import Ranking
from reportgen.wording import figure

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task
    from reportgen.stats.mass import Bools, Floats

_NEAR_STEPS = 4
_FAR_STRIDE = 4


@dataclass(frozen=True, eq=False)
class CutOff:
    task: Task
    edge: float

    @property
    def name(self) -> str:
        return f"cut-off {figure(float(self.task.orient(np.array(self.edge))), 'amount')}"

    def selects(self, people: Tally) -> Bools:
        above = _scores(people, self.task) >= self.edge
        return above if self.task.kind == "multiclass" or self.task.cut.favours_positive else ~above


def _scores(people: Tally, task: Task) -> Floats:
    scores = np.asarray(people.score)
    return task.benefit(scores) if task.kind == "multiclass" else scores


def _edges(inputs: Inputs, people: Tally) -> Floats:
    """The steps of the performance curves. Any other edge would single out the few people between it and one."""
    known = people.labelled if len(people.labelled) else people
    order = Ranking.of(_scores(known, inputs.task), np.zeros(len(known), bool), known.mass)
    return order.scores[np.flatnonzero(np.diff(curve_steps(order, inputs, CURVE_STEPS))) + 1]


def sweep(comparer: Comparer) -> dict[CutOff, Way]:
    """Every step near the audited decisions and fewer further off, each far enough from those already shown."""
    inputs, people, audited = comparer.yardstick.inputs, comparer.people, comparer.shown[0]
    if people.score is None:
        return {}
    cutoffs = [CutOff(inputs.task, float(edge)) for edge in _edges(inputs, people)]
    distance = [people.mass.n[each.selects(people) != audited].sum() for each in cutoffs]
    away = np.abs(np.arange(len(cutoffs)) - (np.argmin(distance) if cutoffs else 0))
    wanted = [i for i in np.argsort(away, kind="stable") if away[i] <= _NEAR_STEPS or away[i] % _FAR_STRIDE == 0]
    ways: dict[CutOff, Way] = {}
    for index in wanted:
        cutoff = cutoffs[index]
        selected = cutoff.selects(people)
        is_new = distance[index] and cutoff.name not in {way.name for way in ways.values()}
        if is_new and not 0 < comparer.fewest_between(selected) < inputs.min_people:
            ways[cutoff] = comparer.measure(cutoff.name, selected, tried=len(wanted))
    return ways
