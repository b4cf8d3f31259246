"""Compare groups: with a reference group, with the most selected one, and all with each other."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

from reportgen.core.fairness import standard_of
from reportgen.core.metrics import STANDARDISED, WITH_RATIO
from reportgen.core.result import Measurement
from reportgen.data import Attribute, Cells, Group, Task
from reportgen.spec import Spec
from reportgen.spec.limits import FairnessStandard
from reportgen.stats import estimates
from reportgen.stats.estimates import Bounds, Estimate
from reportgen.text.words import count

TOO_FEW = "fewer than two groups have this rate"
_EXACT_UP_TO = 100_000


@dataclass(frozen=True)
class Benchmarking:
    """Which groups are large enough to be the one that impact ratios divide by."""

    people: int
    share: float

    @classmethod
    def of(cls, spec: Spec) -> "Benchmarking":
        standard = standard_of(spec)
        return cls(standard.benchmark_min_people, standard.benchmark_min_share)

    def admits(self, group: Group) -> bool:
        return group.is_named and group.people >= self.people and group.share >= self.share

    def among(self, groups: Collection[Group]) -> "Benchmarking":
        """Where most people are in groups under the share, as with 60 regions, the share cannot be asked for."""
        loose = replace(self, share=0)
        covered, named = (sum(group.people for group in groups if rule.admits(group)) for rule in (self, loose))
        return loose if covered < named / 2 and self.share <= FairnessStandard().benchmark_min_share else self


class Contrast(NamedTuple):
    """One group's figure set against another's, or against itself."""

    metric: str
    estimate: Estimate
    own: Measurement
    other: Measurement


def reference_group(groups: Iterable[Group], *attributes: Attribute) -> Group | None:
    """The one that the spec names, or else the largest. A merged group stands for its main member."""
    chosen = {attribute.name: attribute.reference for attribute in attributes if attribute.reference}

    def standing(group: Group) -> tuple[bool, int]:
        return chosen.items() <= dict((group.members[-1] if group.members else group).parts).items(), group.people

    return max((group for group in groups if group.is_named), key=standing, default=None)


def variances_of(people: Cells, task: Task) -> dict[str, float]:
    """For regression, the variance by which each standardised gap is scaled."""
    known, found = people.labelled, {}
    if task.kind == "regression" and people.score is not None:
        found["standardised_mean_difference"] = estimates.moments(people.score, people.weights)[1]
        if known.label is not None and len(known):
            found["standardised_bias_gap"] = estimates.moments(known.label, known.weights)[1]
    return found


def against_reference(own: Measurement, other: Measurement, variances: Mapping[str, float] = {}) -> Iterator[Contrast]:
    """The gap, and where the metric has them, the ratio and the standardised gap."""
    name = own.key.metric
    difference = _itself(own, 0.0) if own is other else estimates.gap(own.estimate, other.estimate)
    yield Contrast(f"{name}_gap", difference, own, other)
    if name in WITH_RATIO:
        yield Contrast(f"{name}_ratio", _ratio(own, other), own, other)
    for metric, variance in variances.items():
        if STANDARDISED[metric] == name:
            scaled = difference.scaled(1 / math.sqrt(variance)) if variance else estimates.undefined("nothing varies")
            yield Contrast(metric, scaled, own, other)


def impact_ratios(rates: Sequence[Measurement], rule: Benchmarking) -> tuple[Measurement | None, list[Contrast]]:
    """The selection rate that the others are divided by, and each group's ratio."""
    eligible = [each for each in rates if each.group and rule.admits(each.group) and each.value is not None]
    best = max(eligible, key=lambda each: (each.value, each.estimate.n), default=None)
    why = f"no named group has {count(rule.people)} and {rule.share:.0%} of the data, to be compared with"
    why = "nobody in the groups large enough to compare with was selected" if best else why
    ratios = [_ratio(own, best) if best and best.value else estimates.undefined(why, own.estimate.n) for own in rates]
    return best, [Contrast("impact_ratio", each, own, best or own) for own, each in zip(rates, ratios, strict=True)]


def adverse_ratios(impact: Iterable[Contrast]) -> list[Contrast]:
    """The same pairs, by their rates of the unfavourable decision."""
    found = []
    for _, ratio, own, other in impact:
        if ratio.value is not None:
            ours, theirs = estimates.complement(own.estimate), estimates.complement(other.estimate)
            ratio = estimates.exact(1, ours.n) if own is other else estimates.ratio(ours, theirs)
        found.append(Contrast("adverse_ratio", ratio, own, other))
    return found


def band_of_group(group: Group, permitted: Collection[str]) -> tuple[tuple[str, str], ...]:
    """An intersection is compared only with those in the same band of a permitted attribute."""
    bands = tuple(part for part in group.parts if part[0] in permitted)
    return bands if len(bands) < len(group.parts) else ()


def _ratio(own: Measurement, other: Measurement) -> Estimate:
    return _itself(own, 1.0) if own is other else estimates.ratio(own.estimate, other.estimate)


def _itself(measurement: Measurement, value: float) -> Estimate:
    """A group compared with itself."""
    if measurement.value is None or (value and not measurement.value):
        return estimates.undefined(measurement.estimate.why or "its own rate is zero", measurement.estimate.n)
    return estimates.exact(value, measurement.estimate.n)


def chance_of_gap(rate: float, size: float, other_rate: float, other_size: float) -> float:
    """The two-sided p-value for equal rates: Fisher's exact test, or its normal limit for very large groups."""
    if size + other_size <= _EXACT_UP_TO:
        table = [[round(p * n), round((1 - p) * n)] for p, n in ((rate, size), (other_rate, other_size))]
        return float(scipy.stats.fisher_exact(table).pvalue)
    pooled = (rate * size + other_rate * other_size) / (size + other_size)
    error = math.sqrt(pooled * (1 - pooled) * (1 / size + 1 / other_size))
    return math.erfc(abs(rate - other_rate) / error / math.sqrt(2)) if error else 1.0


def widest_gap(gaps: Sequence[Estimate], n: int) -> Estimate:
    """The largest in size. The interval holds for all of them at once, since the data chose it."""

    def bounds(z: float) -> Bounds:
        ends = [each.interval(estimates.widened_z(z, len(gaps))) for each in gaps]
        return max(max(low, -high, 0) for low, high in ends), min(max(max(high, -low) for low, high in ends), 1)

    return Estimate(max(abs(each.value or 0.0) for each in gaps), n, bounds)


def lowest_ratio(rates: Sequence[Estimate]) -> Estimate:
    """The lowest rate over the highest. The interval holds for every pair at once, since the data chose the pair."""
    ratios = [estimates.ratio(a, b) for a, b in permutations(rates, 2) if b.value]
    if not ratios:
        return estimates.undefined("nobody in these groups was selected")

    def bounds(z: float) -> Bounds:
        low, high = np.min(
            [each.interval(estimates.widened_z(z, len(rates) * (len(rates) - 1) // 2)) for each in ratios], axis=0
        )
        return float(low), min(float(high), 1.0)

    sizes = [each.n for each in rates]
    return Estimate(min(each.value or 0.0 for each in ratios), sum(sizes), bounds, fewest=min(sizes))


def mean_across(rates: Sequence[Estimate]) -> Estimate:
    if len(rates) < 2:
        return estimates.undefined(TOO_FEW)
    return estimates.weighted_sum([(1 / len(rates), rate) for rate in rates], sum(rate.n for rate in rates))


def range_across(rates: Sequence[Estimate]) -> Estimate:
    """Highest minus lowest."""
    if len(rates) < 2:
        return estimates.undefined(TOO_FEW)
    return widest_gap([estimates.gap(a, b) for a, b in combinations(rates, 2)], sum(rate.n for rate in rates))


def variance_across(rates: Sequence[Estimate]) -> Estimate:
    """The variance of the groups' rates, each group counting once.

    By the triangle inequality their standard deviation is off by no more than that of their errors, so the interval
    stays valid when the true variance is zero.
    """
    if len(rates) < 2:
        return estimates.undefined(TOO_FEW)
    deviation = float(np.std([rate.value or 0.0 for rate in rates]))
    errors = np.array([np.ptp(rate.interval()) / (2 * estimates.z_for()) for rate in rates])
    noise = (np.random.default_rng(0).standard_normal((2000, len(rates))) * errors).std(axis=1)

    def bounds(z: float) -> Bounds:
        reach = float(np.quantile(noise, 2 * NormalDist().cdf(z) - 1))
        return max(deviation - reach, 0) ** 2, min(deviation + reach, 0.5) ** 2

    return Estimate(deviation**2, sum(rate.n for rate in rates), bounds)
