"""How far a model's output moved when its inputs were changed.

Arrays have a row per run and a column per person. The changes are themselves fitted to a sample, and intervals from
the people alone would miss that: shifting a whole group by a noisy amount moves all its members alike.
"""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.stats.estimates import Bounds, Estimate, moments, normal
from reportgen.stats.mass import Floats, Mass


@dataclass(frozen=True)
class Yardstick:
    """The variance of the output, and the sample on which it and the changes were fitted."""

    variance: float
    effective: float
    whole: float
    """The mean distance that counts as 100%."""
    uncertainty: float = 0.0
    """The relative variance of `whole`."""

    @classmethod
    def of_scores(cls, outputs: Floats, mass: Mass) -> "Yardstick":
        """100% is the mean squared difference between two people picked at random."""
        squares = ((outputs - np.average(outputs, axis=0, weights=mass.w)) ** 2).sum(axis=1)
        variance = moments(squares, mass)[0]
        return cls(variance, mass.effective, 2 * variance, _mean_and_variance(squares, mass)[1] / variance**2)

    @classmethod
    def of_decisions(cls, shares: Floats, mass: Mass) -> "Yardstick":
        return cls(float(1 - shares @ shares) / 2, mass.effective, 1.0)


def _mean_and_variance(values: Floats, mass: Mass) -> tuple[float, float]:
    """The weighted mean, and the variance of that mean."""
    centre = float(np.average(values, weights=mass.w))
    freedom = max(1 - 1 / mass.effective, 1e-9)
    return centre, float(mass.w2 @ (values - centre) ** 2) / mass.weight**2 / freedom


def distance(
    distances: Floats, mass: Mass, yardstick: Yardstick, *, by_chance: float = 0.0, unseen: float = 0.0
) -> Estimate:
    """The mean of squared or 0/1 distances, as a share of the yardstick. The interval is symmetric in its root.

    Its lower end takes off what the changes would give `by_chance`, and its upper end adds what may be `unseen`.
    """
    centre, variance = _mean_and_variance(distances.mean(axis=0), mass)
    value, half = centre / yardstick.whole, 0.0
    if centre:
        typical = float(np.average((distances**2).mean(axis=0), weights=mass.w)) / centre
        variance += yardstick.variance * (4 * centre + typical) / yardstick.effective
        half = math.sqrt((variance / yardstick.whole**2 + value**2 * yardstick.uncertainty) / value) / 2

    def bounds(z: float) -> Bounds:
        low = max(math.sqrt(value) - z * half, 0) ** 2
        high = max((math.sqrt(value) + z * half) ** 2, value + z * z / (mass.effective + z * z))
        return max(low - by_chance, 0.0), high + unseen

    return Estimate(value, mass.people, bounds)


def shift(gains: Floats, mass: Mass, fitting_variance: float) -> Estimate:
    """A group's mean gain. `fitting_variance` is that of the gap between the group and everyone."""
    centre, variance = _mean_and_variance(gains.mean(axis=0), mass)
    return normal(centre, math.sqrt(variance + fitting_variance), mass.people, mass.effective - 1)
