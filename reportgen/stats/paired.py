"""Differences between two models on the same people, which are far more certain than two separate figures suggest."""

import math
from dataclasses import replace

import numpy as np

from reportgen.stats.estimates import NOBODY, Estimate, mean, moments, normal, undefined
from reportgen.stats.mass import Bools, Floats, Mass
from reportgen.stats.ranking import ONE_CLASS, Ranking, placements


def rate_difference(new: Bools, old: Bools, mass: Mass) -> Estimate:
    """With Bonett and Price's variance, which stays positive when nobody changes."""
    if not mass.weight:
        return undefined(NOBODY)
    size = mass.effective
    gained, lost = (float(mass.w[moved].sum()) / mass.weight for moved in (new & ~old, old & ~new))
    up, down = ((share * size + 1) / (size + 2) for share in (gained, lost))
    return normal(gained - lost, math.sqrt((up + down - (up - down) ** 2) / (size + 2)), mass.people)


def _placements(scores: Floats, actual: Bools, mass: Mass) -> Floats:
    """For each person, the share of the other class that the score puts on the right side of them."""
    order = Ranking.of(scores, actual, mass)
    p, q = order.positives.w / order.positives.weight, order.negatives.w / order.negatives.weight
    at = np.searchsorted(order.scores, scores)
    beats, beaten = placements(p, q)
    return np.where(actual, beats[at], beaten[at])


def auc_difference(new: Floats, old: Floats, actual: Bools, mass: Mass) -> Estimate:
    """DeLong's paired test."""
    sides = [actual, ~actual]
    fewest = min(mass[side].people for side in sides)
    if fewest < 2:
        return undefined(ONE_CLASS, mass.people)
    shift = _placements(new, actual, mass) - _placements(old, actual, mass)
    variance = sum(moments(shift[side], mass[side])[1] / max(mass[side].effective - 1, 1) for side in sides)
    difference = moments(shift[actual], mass[actual])[0]
    return replace(normal(difference, math.sqrt(variance), mass.people, fewest - 1), fewest=fewest)


def rmse_difference(new: Floats, old: Floats, actual: Floats, mass: Mass) -> Estimate:
    squares = [(each - actual) ** 2 for each in (new, old)]
    both = sum(math.sqrt(moments(each, mass)[0]) for each in squares) if mass.people else 0.0
    # The difference of two roots is the difference of their squares over their sum.
    return mean(squares[0] - squares[1], mass).scaled(1 / both if both else 0)
