"""How far one distribution lies from another, from the people in a few shared bins, and whether a gap grows."""

import math

import numpy as np

from reportgen.stats.estimates import NOBODY, Bounds, Estimate, undefined, widened_z
from reportgen.stats.weights import Floats, Weights

FEWEST_PERIODS = 3

SOME_DRIFT, MUCH_DRIFT = 0.1, 0.25


def _shares(now: Weights, before: Weights) -> tuple[Floats, Floats]:
    used = (now.w > 0) | (before.w > 0)
    return now.w[used] / now.weight, before.w[used] / before.weight


def _spread(shares: Floats, values: Floats) -> float:
    return max(float(shares @ values**2 - (shares @ values) ** 2), 0.0)


def psi(now: Weights, before: Weights) -> Estimate:
    """The population stability index. An empty bin counts as half a person, or the other side's share if less.

    Over its sampling scale the index is close to a non-central chi-square, whose square root is close to normal with
    a variance of at most 1. The interval inverts that, and so takes off what noise alone adds.
    """
    if not now.weight or not before.weight:
        return undefined(NOBODY)
    (p, q), n, m = _shares(now, before), now.effective, before.effective
    p, q = np.where(p > 0, p, np.minimum(0.5 / n, q)), np.where(q > 0, q, np.minimum(0.5 / m, p))
    logs = np.log(p / q)
    value = float((p - q) @ logs)
    # Far from equality, or with thin bins, the delta method gives the larger variance.
    variance = _spread(p, logs - q / p) / n + _spread(q, logs + p / q) / m
    scale = max(1 / n + 1 / m, variance / (4 * value) if value > 1e-12 else 0.0)
    noise = max(len(p) - 2, 0) / 2

    def bounds(z: float) -> Bounds:
        root = math.sqrt(max(value / scale - noise, noise))
        return scale * max(max(root - z, 0) ** 2 - noise, 0), scale * ((root + z) ** 2 - noise)

    return Estimate(value, now.people, bounds, fewest=min(now.people, before.people))


def psi_by_chance(bins: int, n: float, m: float, z: float) -> float:
    """The index that two samples from one population seldom exceed (Wilson and Hilferty's chi-square quantile)."""
    freedom = max(bins - 1, 1)
    return (1 / n + 1 / m) * freedom * (1 - 2 / (9 * freedom) + z * math.sqrt(2 / (9 * freedom))) ** 3


def moved_share(now: Weights, before: Weights) -> Estimate:
    """Total variation distance: the share of people who would have to change bin for the two to match."""
    if not now.weight or not before.weight:
        return undefined(NOBODY)
    (p, q), n, m = _shares(now, before), now.effective, before.effective
    value = min(float(np.abs(p - q).sum()) / 2, 1.0)
    noise = float(np.sqrt(np.maximum(p * (1 - p) / n + q * (1 - q) / m, 0)).sum()) / math.sqrt(2 * math.pi)
    error = math.sqrt(1 / n + 1 / m) / 2

    def bounds(z: float) -> Bounds:
        return max(value - noise - z * error, 0), min(value + z * error, 1)

    return Estimate(value, now.people, bounds, fewest=min(now.people, before.people))


def lean(now: Floats, before: Floats) -> float:
    """For ordered bins, the chance that someone now is above someone before, less the chance of the reverse."""
    if not now.sum() or not before.sum():
        return 0.0
    p, q = now / now.sum(), before / before.sum()
    return float(p @ (2 * np.cumsum(q) - q - 1))


def widening(times: Floats, gaps: Floats, variances: Floats, n: int, tests: int = 1) -> Estimate:
    """The size of the gap at the last time minus its size at the first, on a weighted straight line.

    A gap that closes is negative, whichever group was ahead. The interval grows where the gaps scatter about the line
    more than their variances explain, and holds for `tests` such trends together.
    """
    if len(times) < FEWEST_PERIODS:
        return undefined(f"it needs {FEWEST_PERIODS} periods with enough people in both groups", n)
    # With time running from -1 to 1, the line's ends are its level minus and plus its slope.
    design = np.c_[np.ones(len(times)), 2 * (times - times.min()) / np.ptp(times) - 1]
    covariance = np.linalg.inv(design.T / variances @ design)
    fitted = covariance @ (design.T / variances @ gaps)
    scatter = float(((gaps - design @ fitted) ** 2 / variances).sum()) / (len(times) - 2)
    errors = np.sqrt(np.diag(covariance)) * math.sqrt(max(scatter, 1.0))

    def growth(slack: Floats) -> float:
        """|level + slope| - |level - slope|, in the form that rises with the slack."""
        return 2 * float(max((fitted + slack).min(), (slack - fitted).min()))

    def bounds(z: float) -> Bounds:
        reach = widened_z(z, tests) * errors
        return growth(-reach), growth(reach)

    return Estimate(growth(np.zeros(2)), n, bounds)
