"""Measure one way of deciding beside the audited one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks import outcomes
from reportgen.checks.alternatives.yardstick import Yardstick
from reportgen.checks.base import Reading, Sheet
from reportgen.results import Metric
from reportgen.stats.estimates import Estimate
from reportgen.stats.tradeoff import resting_on

if TYPE_CHECKING:
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Bools

_AGAINST = "under an alternative, minus that of the audited model on the same people."
METRICS = {
    "selection_rate": outcomes.DECISION_METRICS["selection_rate"],
    "decision_accuracy": Metric(
        "Decision accuracy",
        "share",
        "The share of people whose decision, favourable or not, matched their true outcome.",
        "lower",
        outcomes.ERRORS,
    ),
    "bad_rate": Metric(
        "Bad rate",
        "share",
        "Of those given the favourable decision, the share whose outcome was unfavourable.",
        reveals=outcomes.ERRORS,
    ),
    "lowest_impact_ratio": Metric(
        "Lowest impact ratio", "ratio", "The lowest impact ratio among the larger groups.", "lower", additive=False
    ),
    "widest_gap": Metric(
        "Widest gap",
        "points",
        "The furthest that a larger group lies from the reference group, on the rates that the definition compares.",
        additive=False,
    ),
    "lowest_impact_ratio_change": Metric(
        "Change in lowest impact ratio", "ratio", f"The lowest impact ratio {_AGAINST}", "lower", additive=False
    ),
    "widest_gap_change": Metric("Change in widest gap", "points", f"The widest gap {_AGAINST}", additive=False),
    "accuracy_change": Metric("Change in accuracy", "points", f"Decision accuracy {_AGAINST}", "lower", additive=False),
}


@dataclass(frozen=True)
class Way:
    """The figures of one way of deciding."""

    name: str
    selected: Bools
    selection: Reading
    accuracy: Reading
    gap: Reading
    bad_rate: Reading
    gap_change: Reading | None = None
    accuracy_change: Reading | None = None
    widens: list[Reading] = field(default_factory=list)
    """The changes in other attributes' gaps that are clearly for the worse."""


@dataclass
class Comparer:
    sheet: Sheet
    yardstick: Yardstick
    people: Tally
    shown: list[Bools] = field(default_factory=list)
    """Who is selected under each way that the pack shows, the audited one first."""

    def __post_init__(self) -> None:
        self.shown[:0] = [
            cut.is_favourable(np.asarray(self.people.decision)) for cut in self.yardstick.inputs.task.cuts
        ]

    def fewest_between(self, selected: Bools) -> int:
        return self.yardstick.fewest_between(self.people, selected, self.shown)

    def audited(self) -> Way:
        return self.measure(None, self.shown[0])

    def measure(self, name: str | None, selected: Bools, tried: int = 1) -> Way:
        """`tried` widens the changes' intervals, for a way that may be picked out by these very figures."""
        stick, people, fewest = self.yardstick, self.people, self.fewest_between(selected)
        readings: list[Reading] = []

        def add(metric: str, estimate: Estimate, attribute: str | None = None) -> None:
            # A chart places one figure by another, so each goes with those before it.
            estimate, aside = resting_on(estimate, fewest), name is not None
            readings.append(
                self.sheet.add(metric, estimate, attribute=attribute, variant=name, aside=aside, needs=tuple(readings))
            )

        add("selection_rate", stick.overall("selection", people, selected))
        add("decision_accuracy", stick.overall("accuracy", people, selected))
        add(stick.metric, stick.gap(people, selected), stick.attribute.name)
        bad = stick.overall("wrong_if_selected", people, selected)
        bad_rate = self.sheet.add("bad_rate", bad, variant=name, aside=name is not None, needs=readings[:2])
        if name is None:
            return Way("As audited", selected, readings[0], readings[1], readings[2], bad_rate)
        add(f"{stick.metric}_change", stick.gap_change(people, self.shown[0], selected, tried), stick.attribute.name)
        add("accuracy_change", stick.accuracy_change(people, self.shown[0], selected, tried))
        if not 0 < fewest < stick.inputs.min_people:
            self.shown.append(selected)
        return Way(name, selected, readings[0], readings[1], readings[2], bad_rate, readings[3], readings[4])

    def look_elsewhere(self, way: Way, others: Sequence[Yardstick], tried: int) -> None:
        """Narrowing one attribute's gap can widen another's."""
        for stick in others:
            change = stick.gap_change(self.people, self.shown[0], way.selected, tried * len(others))
            change = resting_on(change, stick.fewest_between(self.people, way.selected, self.shown[:1]))
            change = resting_on(change, stick.gap(self.people, way.selected).fewest or 0)
            reading = self.sheet.add(
                f"{stick.metric}_change",
                change,
                attribute=stick.attribute.name,
                variant=way.name,
                aside=True,
                needs=(way.selection,),
            )
            if stick.certain(change, worse=True) > 0:
                way.widens.append(reading)
