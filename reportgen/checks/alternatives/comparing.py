"""Measure other ways of deciding beside the audited one, starting with the same score cut in other places."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.analysis.outcomes import CURVE_STEPS, curve_steps
from reportgen.checks.alternatives.disparity import Disparity
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.task import Task
from reportgen.stats.estimates import Bools, Estimate, Floats
from reportgen.stats.ranking import Ranking
from reportgen.text.words import figure

_NEAR_STEPS = 4
_FAR_STRIDE = 4


@dataclass(frozen=True)
class Way:
    """The figures of one way of deciding."""

    name: str | None
    """None for the audited one."""
    selected: Bools
    selection: Measurement
    accuracy: Measurement
    gap: Measurement
    bad_rate: Measurement
    gap_change: Measurement | None = None
    accuracy_change: Measurement | None = None
    widens: list[Measurement] = field(default_factory=list)
    """The changes in other attributes' gaps that are clearly for the worse."""


@dataclass
class WayComparer:
    result: CheckResult
    disparity: Disparity
    people: Cells
    shown: list[Bools] = field(default_factory=list)
    """Who is selected under each way that the pack shows, the audited one first."""

    def __post_init__(self) -> None:
        self.shown[:0] = [
            cut.is_favourable(np.asarray(self.people.decision)) for cut in self.disparity.inputs.task.cuts
        ]

    def fewest_between(self, selected: Bools) -> int:
        return self.disparity.fewest_between(self.people, selected, self.shown)

    def audited(self) -> Way:
        return self.measure(None, self.shown[0])

    def measure(self, name: str | None, selected: Bools, tried: int = 1) -> Way:
        """`tried` widens the changes' intervals, for a way that may be picked out by these very figures."""
        disparity, people, fewest = self.disparity, self.people, self.fewest_between(selected)
        measurements: list[Measurement] = []

        def add(metric: str, estimate: Estimate, attribute: str | None = None) -> None:
            # A chart places one figure by another, so each goes with those before it.
            estimate, aside = estimate.resting_on(fewest), name is not None
            measurements.append(
                self.result.add(
                    metric, estimate, attribute=attribute, variant=name, aside=aside, needs=tuple(measurements)
                )
            )

        add("selection_rate", disparity.overall("selection", people, selected))
        add("decision_accuracy", disparity.overall("accuracy", people, selected))
        add(disparity.metric, disparity.gap(people, selected), disparity.attribute.name)
        bad = disparity.overall("wrong_if_selected", people, selected)
        bad_rate = self.result.add("bad_rate", bad, variant=name, aside=name is not None, needs=measurements[:2])
        if name is None:
            return Way(None, selected, measurements[0], measurements[1], measurements[2], bad_rate)
        add(
            f"{disparity.metric}_change",
            disparity.gap_change(people, self.shown[0], selected, tried),
            disparity.attribute.name,
        )
        add("accuracy_change", disparity.accuracy_change(people, self.shown[0], selected, tried))
        if not 0 < fewest < disparity.inputs.min_people:
            self.shown.append(selected)
        return Way(
            name,
            selected,
            measurements[0],
            measurements[1],
            measurements[2],
            bad_rate,
            measurements[3],
            measurements[4],
        )

    def look_elsewhere(self, way: Way, others: Sequence[Disparity], tried: int) -> None:
        """Narrowing one attribute's gap can widen another's."""
        for disparity in others:
            change = disparity.gap_change(self.people, self.shown[0], way.selected, tried * len(others))
            change = change.resting_on(disparity.fewest_between(self.people, way.selected, self.shown[:1]))
            change = change.resting_on(disparity.gap(self.people, way.selected).fewest or 0)
            measurement = self.result.add(
                f"{disparity.metric}_change",
                change,
                attribute=disparity.attribute.name,
                variant=way.name,
                aside=True,
                needs=(way.selection,),
            )
            if disparity.certain(change, worse=True) > 0:
                way.widens.append(measurement)


@dataclass(frozen=True, eq=False)
class CutOff:
    task: Task
    edge: float

    @property
    def shown(self) -> str:
        return figure(float(self.task.orient(np.array(self.edge))), "amount")

    @property
    def name(self) -> str:
        return f"cut-off {self.shown}"

    def selects(self, people: Cells) -> Bools:
        above = _scores(people, self.task) >= self.edge
        return above if self.task.kind == "multiclass" or self.task.cut.favours_positive else ~above


def _scores(people: Cells, task: Task) -> Floats:
    scores = np.asarray(people.score)
    return task.benefit(scores) if task.kind == "multiclass" else scores


def _edges(inputs: Inputs, people: Cells) -> Floats:
    """The steps of the performance curves. Any other edge would single out the few people between it and one."""
    known = people.labelled if len(people.labelled) else people
    order = Ranking.of(_scores(known, inputs.task), np.zeros(len(known), bool), known.weights)
    return order.scores[np.flatnonzero(np.diff(curve_steps(order, inputs, CURVE_STEPS))) + 1]


def sweep(comparer: WayComparer) -> dict[CutOff, Way]:
    """Every step near the audited decisions and fewer further off, each far enough from those already shown."""
    inputs, people, audited = comparer.disparity.inputs, comparer.people, comparer.shown[0]
    if people.score is None:
        return {}
    cutoffs = [CutOff(inputs.task, float(edge)) for edge in _edges(inputs, people)]
    distance = [people.weights.n[each.selects(people) != audited].sum() for each in cutoffs]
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
