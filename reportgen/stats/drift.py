"""How far one distribution lies from another, from the people in each of a few shared bins."""

import math

import numpy as np

from reportgen.stats.estimates import NOBODY, Bounds, Estimate, undefined
from reportgen.stats.mass import Floats, Mass

BINS = 10


def bin_edges(values: Floats, weights: Floats) -> Floats:
    """About ten bins of equal weight. Edges lie midway between values, so a tiny shift moves nobody across one."""
    known = np.isfinite(values) & (weights > 0)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not len(distinct):
        return distinct
    shares = np.bincount(codes, weights[known]) / weights[known].sum()
    steps = np.diff(distinct) if len(distinct) > 1 else np.array([abs(distinct[0]) / 10 or 1.0])
    between = np.r_[distinct[0] - steps[0] / 2, distinct[:-1] + np.diff(distinct) / 2, distinct[-1] + steps[-1] / 2]
    after = np.searchsorted(np.cumsum(shares), np.arange(1, BINS) / BINS - 1e-9) + 1
    # A common value gets a bin to itself, so that moving off it shows even at either end of the range.
    common = np.flatnonzero(shares >= 1 / BINS)
    return np.asarray(between[np.unique(np.r_[after, common, common + 1])])


def _shares(now: Mass, before: Mass) -> tuple[Floats, Floats]:
    used = (now.w > 0) | (before.w > 0)
    return now.w[used] / now.weight, before.w[used] / before.weight


def _spread(shares: Floats, values: Floats) -> float:
    return max(float(shares @ values**2 - (shares @ values) ** 2), 0.0)


def psi(now: Mass, before: Mass) -> Estimate:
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


def moved_share(now: Mass, before: Mass) -> Estimate:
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
