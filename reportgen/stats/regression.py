"""The errors of a numeric prediction."""

import math
from dataclasses import replace

import numpy as np

from reportgen.stats.estimates import Estimate, mean, mean_loss, moments, normal, undefined
from reportgen.stats.mass import Floats, Mass


def errors(actual: Floats, predicted: Floats, mass: Mass) -> dict[str, Estimate]:
    error = predicted - actual
    return {
        "rmse": mean_loss(error**2, mass).map(math.sqrt),
        "mae": mean_loss(np.abs(error), mass),
        "bias": mean(error, mass),
    }


def r2(actual: Floats, predicted: Floats, mass: Mass) -> Estimate:
    """One minus a ratio of two means on the same people, with a delta-method interval on its logarithm."""
    centre, variance = moments(actual, mass) if mass.people > 1 else (0.0, 0.0)
    if not variance:
        return undefined("the outcome does not vary", mass.people)
    squared = (predicted - actual) ** 2
    loss = moments(squared, mass)[0]
    if not loss:
        return normal(1.0, 0.0, mass.people)
    influence = mean(squared / loss - (actual - centre) ** 2 / variance, mass)
    share = loss / variance
    return replace(influence.map(lambda shift: 1 - share * math.exp(min(-shift, 50))), value=1 - share)


def weighted_median(values: Floats, weights: Floats) -> float:
    """The midpoint where the halves meet exactly, as the plain median has it."""
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    half = running[-1] / 2
    lower, upper = np.searchsorted(running, [half * (1 - 1e-12), half * (1 + 1e-12)])
    return float(values[order[lower]] + values[order[min(upper, len(order) - 1)]]) / 2
