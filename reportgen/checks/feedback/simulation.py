"""Simulate attention that follows the records, from two groups' real rates."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from reportgen.checks.feedback import FeedbackOptions
from reportgen.core.limits import SCREEN_SHARES
from reportgen.data import Attribute, Group
from reportgen.stats.estimates import Bounds, Estimate, gap, widened_z, z_for
from reportgen.stats.weights import Floats

EFFORT = 100.0
_Two = tuple[float, float]


@dataclass(frozen=True)
class Pair:
    """Two groups, of which the first starts with more records."""

    attribute: Attribute
    groups: tuple[Group, Group]
    rates: tuple[Estimate, Estimate]
    among: int
    """The number of groups that they were picked from."""
    start: tuple[float, float] | None
    has_small_group: bool

    @property
    def clarity(self) -> float:
        """Above 0 if the two rates differ beyond chance, allowing for every pair that could have been picked."""
        return gap(*self.rates).beyond(None, 0, z_for(self.among * (self.among - 1) * SCREEN_SHARES // 2))

    @property
    def who(self) -> tuple[str, str]:
        """Two groups that differ only by chance are not named, since that would read as a finding about them."""
        return (
            (self.groups[0].who, self.groups[1].who) if self.start or self.clarity > 0 else ("one group", "the other")
        )


def rules_of(options: FeedbackOptions) -> dict[str, dict[str, float]]:
    return {
        "proportional": {},
        "top-ranked": {"to_top": options.to_top},
        "exploration": {"evenly": options.exploration},
    }


def first_share(start: _Two, rates: _Two, rounds: int, *, to_top: float = 0.0, evenly: float = 0.0) -> Floats:
    """The first group's expected share of attention, at the start and after each round.

    `to_top` of the attention goes to whichever has more records, `evenly` to both alike, and the rest follows the
    records in proportion. Entry 0 is the split of the starting records, so it is the same under every rule.
    """

    def split(first: float, second: float) -> float:
        return first / (first + second) if first + second else 0.5

    def allotted(first: float, second: float) -> float:
        leads = 0.5 if np.isclose(first, second, 1e-12, 0) else float(first > second)
        return to_top * leads + evenly / 2 + (1 - to_top - evenly) * split(first, second)

    first, second = start
    shares, share = [split(first, second)], allotted(first, second)
    for _ in range(rounds):
        first, second = first + EFFORT * share * rates[0], second + EFFORT * (1 - share) * rates[1]
        share = allotted(first, second)
        shares.append(share)
    return np.array(shares)


def shares_over_time(pair: Pair, rounds: int, rule: dict[str, float], *, equal: bool) -> list[Estimate]:
    """The intervals come from running it again at the ends of the two rates' joint interval."""

    def path(first: float, second: float) -> Floats:
        rates = ((first + second) / 2,) * 2 if equal else (first, second)
        return first_share(pair.start or (first * EFFORT / 2, second * EFFORT / 2), rates, rounds, **rule)

    @cache
    def corners(z: float) -> Floats:
        ends = [np.maximum(each.interval(widened_z(z, pair.among)), 0) for each in pair.rates]
        return np.array([path(*corner) for corner in product(*ends)])

    def estimate(index: int, value: float) -> Estimate:
        def bounds(z: float) -> Bounds:
            return float(corners(z)[:, index].min()), float(corners(z)[:, index].max())

        return Estimate(value, sum(each.n for each in pair.rates), bounds)

    return [estimate(*each) for each in enumerate(path(*(each.value or 0 for each in pair.rates)).tolist())]
