"""Differences between two models on the same people, which are far more certain than two separate figures suggest."""

import math
from dataclasses import replace

import numpy as np

from reportgen.stats.estimates import NOBODY, Estimate, mean, moments, normal, undefined
from reportgen.stats.ranking import ONE_CLASS, placements
from reportgen.stats.weights import Bools, Floats, Weights

Influence = tuple[float, Floats]
"""A value, and terms that sum to zero and whose squares sum to its variance."""


def rate_difference(new: Bools, old: Bools, weights: Weights) -> Estimate:
    """With Bonett and Price's variance, which stays positive when nobody changes."""
    if not weights.weight:
        return undefined(NOBODY)
    size = weights.effective_for(1.0 * new - old)
    gained, lost = (float(weights.w[moved].sum()) / weights.weight for moved in (new & ~old, old & ~new))
    up, down = ((share * size + 1) / (size + 2) for share in (gained, lost))
    return normal(gained - lost, math.sqrt((up + down - (up - down) ** 2) / (size + 2)), weights.people)


def auc_difference(new: Floats, old: Floats, actual: Bools, weights: Weights) -> Estimate:
    """DeLong's paired test."""
    fewest = min(weights[side].people for side in (actual, ~actual))
    if fewest < 2:
        return undefined(ONE_CLASS, weights.people)
    (now, new_terms), (was, old_terms) = (of_auc(scores, actual, weights.w) for scores in (new, old))
    error = math.hypot(*(standard_error((new_terms - old_terms)[side]) for side in (actual, ~actual)))
    return replace(normal(now - was, error, weights.people, fewest - 1), fewest=fewest)


def rmse_difference(new: Floats, old: Floats, actual: Floats, weights: Weights) -> Estimate:
    squares = [(each - actual) ** 2 for each in (new, old)]
    both = sum(math.sqrt(moments(each, weights)[0]) for each in squares) if weights.people else 0.0
    # The difference of two roots is the difference of their squares over their sum.
    return mean(squares[0] - squares[1], weights).scaled(1 / both if both else 0)


def of_mean(values: Floats, weights: Floats) -> Influence:
    shares = weights / weights.sum()
    centre = float((shares * values).sum())
    return centre, shares * (values - centre)


def of_ratio(top: Floats, bottom: Floats, weights: Floats) -> Influence:
    """The ratio of two means."""
    total = float((weights * bottom).sum())
    value = float((weights * top).sum()) / total
    return value, weights * (top - value * bottom) / total


def of_auc(scores: Floats, actual: Bools, weights: Floats) -> Influence:
    """DeLong's placements. Ties count half."""
    codes = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (weights * side / weights[side].sum() for side in (actual, ~actual))
    p, q = (np.asarray(np.bincount(codes, side), float) for side in (positives, negatives))
    beats, beaten = placements(p, q)
    value = float((p * beats).sum())
    return value, positives * (beats[codes] - value) + negatives * (beaten[codes] - value)


def standard_error(terms: Floats) -> float:
    return float(np.sqrt((terms**2).sum() * len(terms) / max(len(terms) - 1, 1)))
