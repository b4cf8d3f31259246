"""How far apart a way of deciding leaves groups, and how that changes between two ways, on the same people."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from reportgen.stats.estimates import Bounds, Estimate, gap, rate, ratio, undefined, widened_z, z_for
from reportgen.stats.mass import Floats, Ints, Mass

UNMERITED, MERITED, UNKNOWN = range(3)
# A group has six cells: twice its people's merit, plus 1 if they were selected. A rate is some cells among others.
CELLS = 6
_RATES = {
    "selection": ([1, 3, 5], [0, 1, 2, 3, 4, 5]),
    "accuracy": ([0, 3], [0, 1, 2, 3]),
    "merited": ([3], [2, 3]),
    "unmerited": ([1], [0, 1]),
    "right_if_selected": ([3], [1, 3]),
    "wrong_if_selected": ([1], [1, 3]),
    "right_if_refused": ([0], [0, 2]),
}
_DRAWS = 1000
_PRIOR_PEOPLE = 0.5
Statistic = Callable[[Floats], Floats]
"""Takes weights shaped (..., group, cell)."""


def rate_of(name: str, cells: Mass) -> Estimate:
    hits, among = _RATES[name]
    return rate(np.isin(among, hits), cells[among])


def shares(name: str, weights: Floats) -> Floats:
    hits, among = _RATES[name]
    return np.asarray(weights[..., hits].sum(-1) / weights[..., among].sum(-1))


def lowest_ratio(rates: Sequence[Estimate]) -> Estimate:
    """The lowest rate over the highest. The interval holds for every pair at once, since the data chose the pair."""
    ratios = [ratio(a, b) for a, b in permutations(rates, 2) if b.value]
    if not ratios:
        return undefined("nobody in these groups was selected")

    def bounds(z: float) -> Bounds:
        low, high = np.min([each.interval(widened_z(z, len(rates) * (len(rates) - 1) // 2)) for each in ratios], axis=0)
        return float(low), min(float(high), 1.0)

    sizes = [each.n for each in rates]
    return Estimate(min(each.value or 0.0 for each in ratios), sum(sizes), bounds, fewest=min(sizes))


def widest_gap(rates: Sequence[Sequence[Estimate]]) -> Estimate:
    """The largest distance, either way, of any kind of rate from the first group's."""
    gaps = [gap(other, kind[0]) for kind in rates for other in kind[1:]]
    if any(each.value is None for each in gaps):
        return undefined("a group has nobody to take the rate over")

    def bounds(z: float) -> Bounds:
        ends = np.array([each.interval(widened_z(z, len(gaps))) for each in gaps])
        return float(max(ends[:, 0].max(), -ends[:, 1].min(), 0)), float(min(np.abs(ends).max(), 1))

    sizes = [[each.n for each in kind] for kind in rates]
    return Estimate(max(abs(each.value or 0) for each in gaps), int(np.sum(sizes)), bounds, fewest=int(np.min(sizes)))


def paired_cells(groups: Ints, merit: Ints, before: Ints, after: Ints, mass: Mass, size: int) -> Mass:
    return mass.by(((groups * 3 + merit) * 2 + before) * 2 + after, size * CELLS * 2)


def paired_change(statistic: Statistic, cells: Mass, tried: int, rng: np.random.Generator) -> Estimate:
    """After minus before, with a Bayesian bootstrap on `paired_cells`, widened for the number of ways `tried`.

    A fraction of a person in each cell keeps the interval open where few decisions differ.
    """

    def change(weights: Floats) -> Floats:
        grid = weights.reshape(*weights.shape[:-1], -1, 3, 2, 2)
        before, after = (grid.sum(axis).reshape(*grid.shape[:-3], CELLS) for axis in (-1, -2))
        with np.errstate(invalid="ignore", divide="ignore"):
            return statistic(after) - statistic(before)

    value = float(change(cells.w))
    if not np.isfinite(value):
        return undefined("one of the two figures is undefined")
    kin = np.arange(len(cells.w)) // 4  # Those of one group and merit.
    totals = cells.by(kin, kin[-1] + 1)[kin]
    unit = np.divide(totals.w2, totals.w, out=np.zeros(len(kin)), where=totals.w > 0)
    mean, variance = cells.w + _PRIOR_PEOPLE * unit, cells.w2 + _PRIOR_PEOPLE * unit**2
    scale = np.divide(variance, mean, out=np.zeros(len(kin)), where=mean > 0)
    shape = np.divide(mean, scale, out=np.zeros(len(kin)), where=mean > 0)
    low, high = np.nanquantile(change(rng.gamma(shape, scale, (_DRAWS, len(kin)))), [0.025, 0.975])
    below, above = (float(max(reach, (high - low) / 2)) for reach in (value - low, high - value))

    def bounds(z: float) -> Bounds:
        stretch = widened_z(z, tried) / z_for()
        return max(value - below * stretch, -1.0), min(value + above * stretch, 1.0)

    return Estimate(value, cells.people, bounds)


def resting_on(estimate: Estimate, people: int) -> Estimate:
    """Mark a figure as also being about this many people, if any."""
    return replace(estimate, fewest=min(people, estimate.fewest or people)) if people else estimate
