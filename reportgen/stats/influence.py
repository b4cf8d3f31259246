"""Measures of accuracy together with each person's part in their sampling error, so that two can be compared."""

import numpy as np

from reportgen.stats.mass import Bools, Floats
from reportgen.stats.ranking import placements

Influence = tuple[float, Floats]
"""A value, and terms that sum to zero and whose squares sum to its variance."""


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
