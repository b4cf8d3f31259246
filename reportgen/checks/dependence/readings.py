"""Turn what moved into readings, and decide which dependence is real."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Sheet
from reportgen.checks.coded_sample import memberships
from reportgen.checks.deciding import input_name
from reportgen.checks.dependence.audit import Audit, Audited
from reportgen.checks.dependence.trials import Outcome
from reportgen.spec.naming import called
from reportgen.stats.estimates import Estimate, exact, moments, z_for
from reportgen.stats.mass import Bools, Floats
from reportgen.stats.movement import Yardstick, distance, shift
from reportgen.wording import figure, percent, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Group

# A carrier is named if it has this share of the strongest one's distance, which is about a sixth of its effect.
_MINOR_CARRIER = 0.03
# The size of the fairness check's default limit on a gap.
LARGE_SHIFT = 0.1


@dataclass
class Dependence:
    """One column's readings, by metric."""

    name: str
    """What a reader calls it."""
    is_input: bool
    is_protected: bool
    readings: dict[str, Reading] = field(default_factory=dict)
    groups: list[dict[str, Reading]] = field(default_factory=list)
    carriers: list[str] = field(default_factory=list)
    is_found: bool = False
    is_ruled_out: bool = False

    @property
    def selection_shifts(self) -> list[Reading]:
        return [group["selection_shift"] for group in self.groups if "selection_shift" in group]


class Reader:
    def __init__(self, sheet: Sheet, inputs: Inputs, audit: Audit) -> None:
        self.sheet, self.inputs, self.audit = sheet, inputs, audit
        mass, decisions = audit.people.mass, audit.bench.decisions
        self.scores = Yardstick.of_scores(audit.bench.scores, mass)
        self.decisions = (
            None if decisions is None else Yardstick.of_decisions(np.bincount(decisions, mass.w) / mass.weight, mass)
        )

    def read(self, column: Audited) -> Dependence:
        found = Dependence(
            called(self.inputs.spec, column.name), column.index is not None, column.attribute is not None
        )
        for metric, estimate in self._distances(column).items():
            says = f"The model’s dependence on {quoted(found.name)} is {percent(estimate.value or 0)}"
            found.readings[metric] = self.sheet.add(
                metric, estimate, feature=column.name, says=says if metric == "total" else ""
            )
        if column.attribute:
            found.groups = self._shifts(column)
            self._conclude(found)
            found.carriers = self._carriers(column, found)
        return found

    def _distances(self, column: Audited) -> dict[str, Estimate]:
        found = {}
        for suffix, yardstick in (("", self.scores), ("_changes", self.decisions)):
            if yardstick is None:
                continue
            direct = exact(0, column.mass.people)
            if column.index is not None:
                # No trace is fitted here, so the output's variance adds nothing to the interval.
                direct = _measure(column.direct, column, replace(yardstick, variance=0), bool(suffix))
            found["direct" + suffix] = direct
            if column.total and column.placebo:
                placebo = found["placebo" + suffix] = _measure(column.placebo, column, yardstick, bool(suffix))
                # A link that explains some share of an input moves scores by half that, and decisions by its root.
                unseen = np.sqrt(column.unseen) / np.pi if suffix else column.unseen / 2
                found["total" + suffix] = _measure(
                    column.total, column, yardstick, bool(suffix), by_chance=placebo.value or 0, unseen=float(unseen)
                )
        return found

    def _fitting_variance(self, values: Floats, inside: Bools) -> float:
        """The variance of the gap between a group's mean and everyone's, which is what taking out a trace closes."""
        mass = self.audit.people.mass
        if inside.all():
            return 0.0
        spread = max(moments(values, mass)[1], moments(values[inside], mass[inside])[1])
        others = 1 - mass[inside].weight / mass.weight
        return others**2 * spread * (1 / mass[inside].effective + 1 / mass[~inside].effective)

    def _shifts(self, column: Audited) -> list[dict[str, Reading]]:
        assert column.attribute and column.total
        bench, direct, total = self.audit.bench, column.direct, column.total
        groups = []
        for group, inside in memberships(self.audit.people, column.attribute):
            probed = inside[column.neutral.subjects.people]
            mass, noise = column.mass[probed], self._fitting_variance(bench.benefit, inside)
            if mass.people < max(self.inputs.min_people, 2):
                continue
            # The replacement values come from the sample too.
            donor_noise = float(np.mean(direct.gain**2)) / 2 / self.scores.effective
            estimates = {
                "direct_shift": shift(direct.gain[:, probed], mass, donor_noise),
                "indirect_shift": shift((total.gain - direct.gain)[:, probed], mass, noise),
                "total_shift": shift(total.gain[:, probed], mass, noise + donor_noise),
            }
            if column.index is None:
                estimates["direct_shift"] = exact(0, mass.people)
            if self.decisions and self.inputs.task.cut.favourable:
                noise = self._fitting_variance(bench.selected, inside)
                estimates["selection_shift"] = shift(total.selected[:, probed], mass, noise)
            says = {
                metric: self._in_decisions(group, e) for metric, e in estimates.items() if metric == "selection_shift"
            }
            groups.append({m: self.sheet.add(m, e, group=group, says=says.get(m, "")) for m, e in estimates.items()})
        return groups

    def _in_decisions(self, group: Group, shift: Estimate) -> str:
        name, change = input_name(self.inputs, group.attribute), shift.value or 0
        return f"Because the model relies on {name}, {group.who} {how_often(self.inputs, change)}"

    def _conclude(self, found: Dependence) -> None:
        """A small group barely moves the overall figure, so a clear shift of the same size in any one group counts."""
        matters, total, placebo = self.audit.options.matters, found.readings["total"], found.readings["placebo"]
        low, high = total.estimate.interval()
        overall = low > 0 and (total.value or 0) - (placebo.value or 0) >= matters
        least = np.sqrt(matters * 2 * moments(self.audit.bench.benefit, self.audit.people.mass)[1])
        shifts = [group["total_shift"] for group in found.groups]
        in_a_group = any(is_clear(each, len(shifts)) and abs(each.value or 0) >= least for each in shifts)
        in_decisions = any(is_clear(each, len(shifts), beyond=LARGE_SHIFT) for each in found.selection_shifts)
        found.is_found = (
            overall or in_a_group or in_decisions or found.readings["direct"].estimate.interval()[0] >= matters
        )
        found.is_ruled_out = not found.is_found and high < matters

    def _carriers(self, column: Audited, found: Dependence) -> list[str]:
        by_chance = found.readings["placebo"].value or 0
        readings = [
            self.sheet.add(
                "carried",
                distance(outcome.squared, column.mass, self.scores, by_chance=by_chance),
                attribute=column.name,
                feature=name,
            )
            for name, outcome in column.carried.items()
        ]
        readings.sort(key=lambda reading: -(reading.value or 0))
        least = _MINOR_CARRIER * max((reading.value or 0 for reading in readings), default=0)
        return [called(self.inputs.spec, r.key.feature) for r in readings if found.is_found and (r.value or 0) > least]

    def interactions(self) -> dict[str, Reading]:
        pairs, mass = self.audit.interactions()
        return {
            " & ".join(called(self.inputs.spec, name) for name in pair): self.sheet.add(
                "interaction", distance(squares, mass, self.scores), feature=" & ".join(pair)
            )
            for pair, squares in pairs.items()
        }


def _measure(outcome: Outcome, column: Audited, yardstick: Yardstick, of_decisions: bool, **slack: float) -> Estimate:
    if not of_decisions:
        return distance(outcome.squared, column.mass, yardstick, **slack)
    changes = distance(outcome.changed, column.mass, yardstick, **slack)
    return changes.map(lambda share: min(share, 1.0))


def how_often(inputs: Inputs, change: float) -> str:
    size = figure(abs(change), "points", bare=True).lstrip("+")
    return f"are {inputs.task.cut.selected} {size} percentage points {'less' if change < 0 else 'more'} often"


def is_clear(signed: Reading, comparisons: int, beyond: float = 0.0) -> bool:
    low, high = signed.estimate.interval(z_for(comparisons))
    return low > beyond or high < -beyond
