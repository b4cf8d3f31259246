"""Estimates that carry their own interval, at whatever confidence a judgement later needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np
import scipy

from reportgen.stats.weights import Bools, Floats, Weights

Bounds = tuple[float, float]
NOBODY = "there is nobody to measure it on"
_FURTHEST = 7.0


@cache
def z_for(comparisons: int = 1) -> float:
    """The normal quantile at which this many intervals all hold with 95% confidence (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / max(comparisons, 1))


def widened_z(z: float, comparisons: int) -> float:
    """The normal quantile at which this many intervals all hold as often as one does at `z`."""
    return -NormalDist().inv_cdf(NormalDist().cdf(-z) / max(comparisons, 1))


@dataclass(frozen=True)
class Estimate:
    value: float | None
    n: int
    """The people in the denominator."""
    bounds: Callable[[float], Bounds] | None = None
    """The interval for a normal quantile. None for an exact value."""
    why: str | None = None
    """Why there is no value, as a clause."""
    fewest: int | None = None
    """Where the figure compares sets of people, the smallest of them."""
    size: float | None = None
    """For a share, its effective sample size."""

    def interval(self, z: float = z_for()) -> Bounds:
        if self.value is None:
            return math.nan, math.nan
        low, high = self.bounds(z) if self.bounds else (self.value, self.value)
        return min(low, self.value), max(high, self.value)

    def map(self, increasing: Callable[[float], float]) -> "Estimate":
        if self.value is None:
            return self

        def bounds(z: float) -> Bounds:
            low, high = self.interval(z)
            return increasing(low), increasing(high)

        return replace(self, value=increasing(self.value), bounds=bounds if self.bounds else None, size=None)

    def widened(self, error: float) -> "Estimate":
        """Allow for an error of approximation in a figure that lies between 0 and 1."""

        def bounds(z: float) -> Bounds:
            low, high = self.interval(z)
            return max(low - error, 0.0), min(high + error, 1.0)

        return replace(self, bounds=bounds, size=None) if error else self

    def scaled(self, factor: float) -> "Estimate":
        return self.map(lambda value: value * factor)

    def beyond(self, low: float | None, high: float | None, z: float = z_for()) -> float:
        """How far the whole interval lies outside a range. Above 0, it is clear of it. With a `z` of 0, the value."""
        if self.value is None:
            return -math.inf
        lowest, highest = self.interval(z) if z else (self.value, self.value)
        return max(-math.inf if low is None else low - highest, -math.inf if high is None else lowest - high)

    @property
    def people(self) -> int:
        """The fewest people whom the figure is about."""
        return min(self.n, self.fewest or self.n)

    def resting_on(self, people: int) -> "Estimate":
        """Mark it as also being about this many people, if any."""
        return replace(self, fewest=min(people, self.fewest or people)) if people else self


def clearances(estimates: Sequence[Estimate], low: float | None, high: float | None, searched: int = 0) -> list[float]:
    """How far each lies clear of a range, allowing for all of them, or for as many as were `searched`."""
    z = z_for(searched or sum(each.value is not None for each in estimates))
    return [each.beyond(low, high, z) for each in estimates]


def exact(value: float, n: int) -> Estimate:
    return Estimate(float(value), n)


def undefined(why: str, n: int = 0) -> Estimate:
    return Estimate(None, n, why=why)


def wilson(value: float, effective: float, n: int) -> Estimate:
    def bounds(z: float) -> Bounds:
        spread = z * z / effective
        centre = value + spread / 2
        half = math.sqrt(spread * max(value * (1 - value), 0) + spread * spread / 4)
        return max((centre - half) / (1 + spread), 0.0) * (value > 0), min((centre + half) / (1 + spread), 1.0)

    return Estimate(value, n, bounds, size=effective)


def jeffreys(value: float, effective: float, n: int) -> Estimate:
    """Far out in the tails, Wilson's interval makes too much of a few events. This one does not."""
    hits, misses = value * effective + 0.5, (1 - value) * effective + 0.5

    def bounds(z: float) -> Bounds:
        tail = NormalDist().cdf(-z)
        low, rest = scipy.special.betaincinv([hits, misses], [misses, hits], tail)
        return float(low) * (value > 0), 1 - float(rest) * (value < 1)

    return Estimate(value, n, bounds)


def rate(hit: Bools, among: Weights, why: str = NOBODY) -> Estimate:
    """The weighted share of `among` for which `hit` holds, with Wilson's interval on its effective size."""
    weight = among.weight
    if not weight:
        return undefined(why)
    return wilson(min(float(among.w[hit].sum()) / weight, 1.0), among.effective_for(hit), among.people)


def proportion(hits: float, people: int) -> Estimate:
    return wilson(hits / people, people, people) if people else undefined(NOBODY)


def mean_share(shares: Floats, weights: Weights, design_effect: float = 1.0) -> Estimate:
    """No quantity between 0 and 1 varies more than a yes or no does, so Wilson's interval is on the safe side."""
    value = min(float(np.average(shares, weights=weights.w)), 1.0)
    return wilson(value, weights.effective_for(shares) / design_effect, weights.people)


def student(z: float, freedom: float) -> float:
    return float(scipy.special.stdtrit(max(freedom, 1.0), NormalDist().cdf(z)))


def normal(value: float, error: float, n: int, freedom: float = math.inf) -> Estimate:
    """A value with a standard error; Student's interval where the error was itself estimated from few values."""

    def bounds(z: float) -> Bounds:
        half = error * (z if math.isinf(freedom) else student(z, freedom))
        return value - half, value + half

    return Estimate(float(value), n, bounds)


def moments(values: Floats, weights: Weights) -> tuple[float, float]:
    """The weighted mean and variance. Equal values have a variance of exactly 0, whatever the rounding."""
    centre = float(np.clip(np.average(values, weights=weights.w), values.min(), values.max()))
    return centre, float(np.average((values - centre) ** 2, weights=weights.w))


def mean(values: Floats, weights: Weights) -> Estimate:
    if weights.people < 2:
        return undefined("it needs at least two people", weights.people)
    centre, variance = moments(values, weights)
    freedom = max(weights.effective_for(values) - 1, 1e-9)
    return normal(centre, math.sqrt(variance / freedom), weights.people, freedom)


def mean_loss(losses: Floats, weights: Weights) -> Estimate:
    """The mean of a skewed quantity that is never negative. The interval is symmetric in its logarithm."""
    plain = mean(losses, weights)
    centre = plain.value
    if not centre:
        return plain

    def bounds(z: float) -> Bounds:
        factor = math.exp(min((plain.interval(z)[1] - centre) / centre, 50))
        return centre / factor, centre * factor

    return Estimate(centre, plain.n, bounds)


def weighted_sum(terms: Sequence[tuple[float, Estimate]], n: int) -> Estimate:
    """A linear combination of independent estimates, with the MOVER interval (Zou and Donner, 2008)."""
    known = [(factor, term.value, term) for factor, term in terms if term.value is not None]
    if len(known) < len(terms):
        return undefined(next(str(term.why) for _, term in terms if term.value is None), n)
    total = sum(factor * value for factor, value, _ in known)

    def bounds(z: float) -> Bounds:
        reaches = [sorted(factor * (end - value) for end in term.interval(z)) for factor, value, term in known]
        return total - math.hypot(*(r[0] for r in reaches)), total + math.hypot(*(r[1] for r in reaches))

    return Estimate(total, n, bounds)


def gap(group: Estimate, reference: Estimate) -> Estimate:
    if group.value is not None and reference.value is None:
        return undefined("the group that it is compared with has no such figure", group.n)
    return weighted_sum([(1, group), (-1, reference)], group.n)


def cautious_z(sides: Sequence[Estimate], z: float) -> float:
    """Only a plain count of people has a known variance. Any other is estimated, and far out that matters."""
    guessed = [each.people for each in sides if each.bounds and not math.isclose(each.size or 0, each.n)]
    return min(student(z, min(guessed) - 1), _FURTHEST) if guessed else z


def comparisons_at(z: float) -> int:
    """The reverse of `z_for`."""
    return round(0.025 / NormalDist().cdf(-z))


def differ(one: Estimate, other: Estimate, z: float) -> bool:
    """Whether two independent estimates differ beyond doubt, at a `z` that may lie far out."""
    z = cautious_z((one, other), z)
    one, other = (jeffreys(each.value or 0, each.size, each.n) if each.size else each for each in (one, other))
    return gap(one, other).beyond(0, 0, z) > 0


def ratio(group: Estimate, reference: Estimate) -> Estimate:
    """The ratio of two independent estimates that are never negative, with the MOVER interval.

    Something over nothing is infinite: it has no figure to publish, but its lower end can be judged.
    """
    top, bottom = group.value, reference.value
    if top is None:
        return group
    why = f"the group that it is compared with has {'none' if bottom == 0 else 'no such figure'}"
    if bottom is None or not (top or bottom):
        return undefined(why, group.n)

    def lowest(a: float, a_low: float, b: float, b_high: float) -> float:
        # The root of the MOVER quadratic, in the form that stays finite when b_high is 2b.
        spread = a_low * (2 * a - a_low)
        if spread <= 0:
            return 0.0
        return spread / (a * b + math.sqrt(max((a * b) ** 2 - spread * b_high * (2 * b - b_high), 0)))

    def bounds(z: float) -> Bounds:
        (top_low, top_high), (bottom_low, bottom_high) = group.interval(z), reference.interval(z)
        inverse = lowest(bottom, bottom_low, top, top_high) if top_high else math.inf
        return lowest(top, top_low, bottom, bottom_high), 1 / inverse if inverse else math.inf

    return Estimate(top / bottom, group.n, bounds) if bottom else Estimate(math.inf, group.n, bounds, why)


def complement(share: Estimate) -> Estimate:
    if share.value is None:
        return share

    def bounds(z: float) -> Bounds:
        low, high = share.interval(z)
        return 1 - high, 1 - low

    return replace(share, value=1 - share.value, bounds=bounds)
