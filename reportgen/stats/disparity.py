"""How far several groups' rates lie apart."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import scipy

from reportgen.stats.estimates import Bounds, Estimate, gap, undefined, weighted_sum, widened_z, z_for

TOO_FEW = "fewer than two groups have this rate"
_EXACT_UP_TO = 100_000


def chance_of_gap(rate: float, size: float, other_rate: float, other_size: float) -> float:
    """The two-sided p-value for equal rates: Fisher's exact test, or its normal limit for very large groups."""
    if size + other_size <= _EXACT_UP_TO:
        table = [[round(p * n), round((1 - p) * n)] for p, n in ((rate, size), (other_rate, other_size))]
        return float(scipy.stats.fisher_exact(table).pvalue)
    pooled = (rate * size + other_rate * other_size) / (size + other_size)
    error = math.sqrt(pooled * (1 - pooled) * (1 / size + 1 / other_size))
    return math.erfc(abs(rate - other_rate) / error / math.sqrt(2)) if error else 1.0


def _values(rates: Sequence[Estimate]) -> list[float]:
    return [rate.value for rate in rates if rate.value is not None]


def mean_across(rates: Sequence[Estimate]) -> Estimate:
    if len(rates) < 2:
        return undefined(TOO_FEW)
    return weighted_sum([(1 / len(rates), rate) for rate in rates], sum(rate.n for rate in rates))


def range_across(rates: Sequence[Estimate]) -> Estimate:
    """Highest minus lowest. The interval holds for every pair at once, since the data chose the pair."""
    if len(rates) < 2:
        return undefined(TOO_FEW)
    gaps = [gap(a, b) for index, a in enumerate(rates) for b in rates[:index]]

    def bounds(z: float) -> Bounds:
        wide = widened_z(z, len(gaps))
        ends = [pair.interval(wide) for pair in gaps]
        return max(max(low, -high, 0) for low, high in ends), min(max(max(high, -low) for low, high in ends), 1)

    return Estimate(max(_values(rates)) - min(_values(rates)), sum(rate.n for rate in rates), bounds)


def variance_across(rates: Sequence[Estimate]) -> Estimate:
    """The variance of the groups' rates, each group counting once.

    By the triangle inequality their standard deviation is off by no more than that of their errors, so the interval
    stays valid when the true variance is zero.
    """
    if len(rates) < 2:
        return undefined(TOO_FEW)
    deviation = float(np.std(_values(rates)))
    errors = np.array([np.ptp(rate.interval()) / (2 * z_for()) for rate in rates])
    noise = (np.random.default_rng(0).standard_normal((2000, len(rates))) * errors).std(axis=1)

    def bounds(z: float) -> Bounds:
        reach = float(np.quantile(noise, 2 * NormalDist().cdf(z) - 1))
        return max(deviation - reach, 0) ** 2, min(deviation + reach, 0.5) ** 2

    return Estimate(deviation**2, sum(rate.n for rate in rates), bounds)
