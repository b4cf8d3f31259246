"""Turn what moved into measurements, and decide which dependence is real."""

import math
from dataclasses import dataclass, replace

import numpy as np

from reportgen.checks.dependence import DependenceOptions, report
from reportgen.checks.dependence.audit import DependenceAudit, Moved, Traced
from reportgen.checks.dependence.report import Dependence
from reportgen.core.limits import clear
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Inputs
from reportgen.errors import NotAssessed
from reportgen.results import joined
from reportgen.stats.estimates import Bounds, Estimate, exact, moments, normal
from reportgen.stats.weights import Bools, Floats, Weights
from reportgen.text.words import quoted

# For an attribute outside the model, this is a fifth of the score's variance.
HEAVY = 0.1

# A carrier is named if it has this share of the strongest one's distance, which is about a sixth of its effect.
_MINOR_CARRIER = 0.03
# The size of the fairness check's default limit on a gap.
LARGE_SHIFT = 0.1


@dataclass(frozen=True)
class OutputSpread:
    """The variance of the output, and the sample on which it and the changes were fitted."""

    variance: float
    effective: float
    whole: float
    """The mean distance that counts as 100%."""
    uncertainty: float = 0.0
    """The relative variance of `whole`."""

    @classmethod
    def of_scores(cls, outputs: Floats, weights: Weights) -> "OutputSpread":
        """100% is the mean squared difference between two people picked at random."""
        squares = ((outputs - np.average(outputs, axis=0, weights=weights.w)) ** 2).sum(axis=1)
        variance = moments(squares, weights)[0]
        return cls(variance, weights.effective, 2 * variance, _mean_and_variance(squares, weights)[1] / variance**2)

    @classmethod
    def of_decisions(cls, shares: Floats, weights: Weights) -> "OutputSpread":
        return cls(float(1 - shares @ shares) / 2, weights.effective, 1.0)


def _mean_and_variance(values: Floats, weights: Weights) -> tuple[float, float]:
    """The weighted mean, and the variance of that mean."""
    centre = float(np.average(values, weights=weights.w))
    freedom = max(1 - 1 / weights.effective, 1e-9)
    return centre, float(weights.w2 @ (values - centre) ** 2) / weights.weight**2 / freedom


def distance(
    distances: Floats, weights: Weights, spread: OutputSpread, *, by_chance: float = 0.0, unseen: float = 0.0
) -> Estimate:
    """The mean of squared or 0/1 distances, as a share of the spread. The interval is symmetric in its root.

    Its lower end takes off what the changes would give `by_chance`, and its upper end adds what may be `unseen`.
    """
    centre, variance = _mean_and_variance(distances.mean(axis=0), weights)
    value, half = centre / spread.whole, 0.0
    if centre:
        typical = float(np.average((distances**2).mean(axis=0), weights=weights.w)) / centre
        variance += spread.variance * (4 * centre + typical) / spread.effective
        half = math.sqrt((variance / spread.whole**2 + value**2 * spread.uncertainty) / value) / 2

    def bounds(z: float) -> Bounds:
        low = max(math.sqrt(value) - z * half, 0) ** 2
        high = max((math.sqrt(value) + z * half) ** 2, value + z * z / (weights.effective + z * z))
        return max(low - by_chance, 0.0), high + unseen

    return Estimate(value, weights.people, bounds)


def shift(gains: Floats, weights: Weights, fitting_variance: float) -> Estimate:
    """A group's mean gain. `fitting_variance` is that of the gap between the group and everyone."""
    centre, variance = _mean_and_variance(gains.mean(axis=0), weights)
    return normal(centre, math.sqrt(variance + fitting_variance), weights.people, weights.effective - 1)


def run(result: CheckResult, inputs: Inputs, options: DependenceOptions) -> None:
    audit = DependenceAudit(inputs, inputs.need_predictor(), options)
    if not np.ptp(audit.scores, axis=0).any():
        raise NotAssessed(report.SAME_OUTPUT)
    audit.run(inputs.attributes_in(audit.people))
    recorder = _Recorder(result, inputs, audit)
    columns = [recorder.read(column) for column in audit.columns]
    for found in (c for c in columns if c.is_protected and c.measurements["total"].key.feature not in result.permitted):
        # A large group's loss is small against an average that it dominates, so it shows as the others' gain.
        has_loser = clear(found.selection_shifts, min=-LARGE_SHIFT)
        for each in found.selection_shifts:
            result.alert(each, report.advice(found), -LARGE_SHIFT, None if has_loser else LARGE_SHIFT)
        result.alert(found.measurements["total"], report.advice(found, is_heavy=True), max=HEAVY)
    report.write(result, inputs, audit, columns, recorder.interactions())


class _Recorder:
    def __init__(self, result: CheckResult, inputs: Inputs, audit: DependenceAudit) -> None:
        self.result, self.inputs, self.audit = result, inputs, audit
        weights, decisions = audit.people.weights, audit.decisions
        self.scores = OutputSpread.of_scores(audit.scores, weights)
        shares = None if decisions is None else np.bincount(decisions, weights.w) / weights.weight
        self.decisions = None if shares is None else OutputSpread.of_decisions(shares, weights)

    def read(self, column: Traced) -> Dependence:
        found = Dependence(self.inputs.spec.called(column.name), column.is_received, column.attribute is not None)
        for metric, estimate in self._distances(column).items():
            says = report.DEPENDS.format(quoted(found.name)) * (metric == "total")
            found.measurements[metric] = self.result.add(metric, estimate, feature=column.name, says=says)
        if column.attribute:
            found.groups = self._shifts(column)
            self._conclude(found)
            found.carriers = self._carriers(column, found)
        return found

    def _distances(self, column: Traced) -> dict[str, Estimate]:
        found = {}
        for suffix, spread in (("", self.scores), ("_changes", self.decisions)):
            if spread is None:
                continue
            direct = exact(0, column.weights.people)
            if column.is_received:
                # No trace is fitted here, so the output's variance adds nothing to the interval.
                direct = _measure(column.direct, column, replace(spread, variance=0), bool(suffix))
            found["direct" + suffix] = direct
            if column.total and column.placebo:
                placebo = found["placebo" + suffix] = _measure(column.placebo, column, spread, bool(suffix))
                # A link that explains some share of an input moves scores by half that, and decisions by its root.
                unseen = np.sqrt(column.unseen) / np.pi if suffix else column.unseen / 2
                found["total" + suffix] = _measure(
                    column.total, column, spread, bool(suffix), by_chance=placebo.value or 0, unseen=float(unseen)
                )
        return found

    def _fitting_variance(self, values: Floats, inside: Bools) -> float:
        """The variance of the gap between a group's mean and everyone's, which is what taking out a trace closes."""
        weights = self.audit.people.weights
        if inside.all():
            return 0.0
        spread = max(moments(values, weights)[1], moments(values[inside], weights[inside])[1])
        others = 1 - weights[inside].weight / weights.weight
        return others**2 * spread * (1 / weights[inside].effective + 1 / weights[~inside].effective)

    def _shifts(self, column: Traced) -> list[dict[str, Measurement]]:
        assert column.attribute and column.total
        audit, direct, total = self.audit, column.direct, column.total
        groups = []
        for group, inside in self.audit.people.members(column.attribute):
            probed = inside[column.subjects.people]
            weights, noise = column.weights[probed], self._fitting_variance(audit.benefit, inside)
            if weights.people < max(self.inputs.min_people, 2):
                continue
            # The replacement values come from the sample too.
            donor_noise = float(np.mean(direct.gain**2)) / 2 / self.scores.effective
            estimates = {
                "direct_shift": shift(direct.gain[:, probed], weights, donor_noise),
                "indirect_shift": shift((total.gain - direct.gain)[:, probed], weights, noise),
                "total_shift": shift(total.gain[:, probed], weights, noise + donor_noise),
            }
            if not column.is_received:
                estimates["direct_shift"] = exact(0, weights.people)
            if self.decisions and self.inputs.task.cut.favourable:
                noise = self._fitting_variance(audit.selected, inside)
                estimates["selection_shift"] = shift(total.selected[:, probed], weights, noise)
            moved = estimates.get("selection_shift")
            says = {"selection_shift": report.shifted(self.inputs, group, moved.value or 0)} if moved else {}
            groups.append({m: self.result.add(m, e, group=group, says=says.get(m, "")) for m, e in estimates.items()})
        return groups

    def _conclude(self, found: Dependence) -> None:
        """A small group barely moves the overall figure, so a clear shift of the same size in any one group counts."""
        matters, total, placebo = self.audit.options.matters, found.measurements["total"], found.measurements["placebo"]
        low, high = total.estimate.interval()
        overall = low > 0 and (total.value or 0) - (placebo.value or 0) >= matters
        least = np.sqrt(matters * 2 * moments(self.audit.benefit, self.audit.people.weights)[1])
        shifts = [group["total_shift"] for group in found.groups]
        in_a_group = any(abs(each.value or 0) >= least for each in clear(shifts, 0, 0))
        changes = found.measurements.get("direct_changes")
        in_decisions = bool(clear(found.selection_shifts, -LARGE_SHIFT, LARGE_SHIFT) or (changes and changes.value))
        found.is_found = (
            overall or in_a_group or in_decisions or found.measurements["direct"].estimate.interval()[0] >= matters
        )
        found.is_ruled_out = not found.is_found and high < matters

    def _carriers(self, column: Traced, found: Dependence) -> list[str]:
        by_chance = found.measurements["placebo"].value or 0
        measurements = [
            self.result.add(
                "carried",
                distance(outcome.squared, column.weights, self.scores, by_chance=by_chance),
                attribute=column.name,
                feature=name,
            )
            for name, outcome in column.carried.items()
        ]
        measurements.sort(key=lambda measurement: -(measurement.value or 0))
        least = _MINOR_CARRIER * max((measurement.value or 0 for measurement in measurements), default=0)
        return [
            self.inputs.spec.called(m.key.feature) for m in measurements if found.is_found and (m.value or 0) > least
        ]

    def interactions(self) -> dict[str, Measurement]:
        pairs, weights = self.audit.interactions()
        return {
            joined(self.inputs.spec.called(name) for name in pair): self.result.add(
                "interaction", distance(squares, weights, self.scores), feature=joined(pair)
            )
            for pair, squares in pairs.items()
        }


def _measure(outcome: Moved, column: Traced, spread: OutputSpread, of_decisions: bool, **slack: float) -> Estimate:
    if not of_decisions:
        return distance(outcome.squared, column.weights, spread, **slack)
    changes = distance(outcome.changed, column.weights, spread, **slack)
    return changes.map(lambda share: min(share, 1.0))
