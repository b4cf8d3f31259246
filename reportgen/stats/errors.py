"""How wrong predictions are: the rates of a two-by-two table, and the errors of an amount."""

import math
from dataclasses import replace

import numpy as np

from reportgen.stats import estimates
from reportgen.stats.estimates import Bounds, Estimate
from reportgen.stats.weights import Bools, Floats, Weights

TN, FP, FN, TP = range(4)
_NO_POSITIVES = "nobody here had the positive outcome"
_NO_NEGATIVES = "everybody here had the positive outcome"
_NONE_FLAGGED = "nobody here was predicted positive"
_ALL_FLAGGED = "everybody here was predicted positive"

# Each rate's numerator cells, its other denominator cells, and why it can be undefined.
_RATES = {
    "accuracy": ([TN, TP], [FP, FN], "nobody here has a known outcome"),
    "tpr": ([TP], [FN], _NO_POSITIVES),
    "fnr": ([FN], [TP], _NO_POSITIVES),
    "fpr": ([FP], [TN], _NO_NEGATIVES),
    "tnr": ([TN], [FP], _NO_NEGATIVES),
    "precision": ([TP], [FP], _NONE_FLAGGED),
    "fdr": ([FP], [TP], _NONE_FLAGGED),
    "npv": ([TN], [FN], _ALL_FLAGGED),
    "for": ([FN], [TN], _ALL_FLAGGED),
}
RATES = tuple(_RATES)


def confusion(actual: Bools, predicted: Bools, weights: Weights) -> Weights:
    return weights.by(2 * actual.astype(np.int64) + predicted, 4)


def confusion_rate(name: str, cells: Weights) -> Estimate:
    hits, misses, why = _RATES[name]
    return estimates.rate(np.arange(len(hits) + len(misses)) < len(hits), cells[hits + misses], why)


def f1(cells: Weights) -> Estimate:
    """F1 rises with TP / (TP + FP + FN), which is a plain rate, so it takes that rate's interval."""
    overlap = estimates.rate(
        np.array([True, False, False]), cells[[TP, FP, FN]], "nobody here was or was predicted positive"
    )
    return overlap.map(lambda share: 2 * share / (1 + share))


def average(rates: list[Estimate], people: int, *, are_separate: bool) -> Estimate:
    """The unweighted mean of rates. Unless they are about separate people, their errors are taken to move together."""
    total = estimates.weighted_sum([(1 / len(rates), each) for each in rates], people)

    def bounds(z: float) -> Bounds:
        low, high = total.interval(z) if are_separate else np.mean([each.interval(z) for each in rates], axis=0)
        return max(low, 0.0), min(high, 1.0)

    return total if total.value is None else replace(total, bounds=bounds)


def errors(actual: Floats, predicted: Floats, weights: Weights) -> dict[str, Estimate]:
    error = predicted - actual
    return {
        "rmse": estimates.mean_loss(error**2, weights).map(math.sqrt),
        "mae": estimates.mean_loss(np.abs(error), weights),
        "bias": estimates.mean(error, weights),
    }


def r2(actual: Floats, predicted: Floats, weights: Weights) -> Estimate:
    """One minus a ratio of two means on the same people, with a delta-method interval on its logarithm."""
    centre, variance = estimates.moments(actual, weights) if weights.people > 1 else (0.0, 0.0)
    if not variance:
        return estimates.undefined("the outcome does not vary", weights.people)
    squared = (predicted - actual) ** 2
    loss = estimates.moments(squared, weights)[0]
    if not loss:
        return estimates.normal(1.0, 0.0, weights.people)
    influence = estimates.mean(squared / loss - (actual - centre) ** 2 / variance, weights)
    share = loss / variance
    return replace(influence.map(lambda shift: 1 - share * math.exp(min(-shift, 50))), value=1 - share)


def weighted_median(values: Floats, weights: Floats) -> float:
    """The midpoint where the halves meet exactly, as the plain median has it."""
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    half = running[-1] / 2
    lower, upper = np.searchsorted(running, [half * (1 - 1e-12), half * (1 + 1e-12)])
    return float(values[order[lower]] + values[order[min(upper, len(order) - 1)]]) / 2


def observed_ratio(observed: Floats, expected: Floats, weights: Weights, *, is_chance: bool) -> Estimate:
    """What happened over what was predicted. The interval rests on the residuals, so it allows for the score."""
    if weights.people < 2:
        return estimates.undefined(estimates.NOBODY, weights.people)
    (seen, spread), predicted = estimates.moments(observed, weights), estimates.moments(expected, weights)[0]
    if predicted <= 0 or observed.min() < 0:
        return estimates.undefined("nothing was predicted, or an amount is negative", weights.people)
    residuals = observed - seen / predicted * expected
    left = estimates.moments(residuals, weights)[1]
    size = weights.effective_for(residuals)
    if is_chance:
        # With few events the residuals say little, so the score is not allowed to narrow the interval by much.
        gain = min(spread / left, 1 + size * seen * (1 - seen) / 10) if left else 1.0
        return estimates.jeffreys(seen, size * gain, weights.people).scaled(1 / predicted)
    shift = estimates.normal(0, math.sqrt(left / size) / (seen or 1), weights.people, size - 1)
    return shift.map(lambda log: seen / predicted * math.exp(min(log, 50)))
