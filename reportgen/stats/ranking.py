"""How well a score orders people, and whether it can be read as a probability."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from reportgen.stats import estimates
from reportgen.stats.estimates import Bounds, Estimate
from reportgen.stats.weights import Bools, Floats, Ints, Weights

CHANCE = 0.5
NEAR_CHANCE_AUC = 0.55

ONE_CLASS = "everybody here had the same outcome"


@dataclass(frozen=True)
class Ranking:
    """The positives and negatives at each distinct score, from low to high."""

    scores: Floats
    positives: Weights
    negatives: Weights
    is_binned: bool = False
    """Whether each score stands for a bin, within which the order is not known."""

    @classmethod
    def of(cls, scores: Floats, actual: Bools, weights: Weights) -> "Ranking":
        distinct, codes = np.unique(scores, return_inverse=True)
        return cls(
            distinct, weights.where(actual).by(codes, len(distinct)), weights.where(~actual).by(codes, len(distinct))
        )

    @cached_property
    def everyone(self) -> Weights:
        return self.positives + self.negatives

    @property
    def people(self) -> int:
        return self.everyone.people

    @property
    def rarer(self) -> int:
        """The people in the smaller class: a ranking figure is as much about them as about everyone."""
        return min(self.positives.people, self.negatives.people)

    def bands(self, most: int, least: int, *, split_at: float | None = None) -> Ints:
        """Number the scores into at most about `most` bands of similar size, each of at least `least` people."""
        running = np.cumsum(self.everyone.heads)
        size = max(least, running[-1] / most) if len(running) else least
        split = len(running) if split_at is None else int(np.searchsorted(self.scores, split_at))
        starts = np.zeros(len(running), np.int64)
        start = 0
        while start < len(running):
            side_end = split if start < split else len(running)
            end = int(np.searchsorted(running, (running[start - 1] if start else 0) + size - 1e-9)) + 1
            if end >= side_end or running[side_end - 1] - running[end - 1] < max(least, size / 2):
                end = side_end
            starts[start] = 1
            start = end
        return np.cumsum(starts) - 1

    def merged(self, bands: Ints) -> "Ranking":
        """One entry per band, at the band's mean score."""
        size, weight = int(bands.max(initial=-1)) + 1, self.everyone.w
        centres = np.bincount(bands, weight * self.scores, size) / np.bincount(bands, weight, size)
        return Ranking(centres, self.positives.by(bands, size), self.negatives.by(bands, size))

    def positive_rate(self, index: int) -> Estimate:
        band = slice(index, index + 1)
        return estimates.rate(np.array([True, False]), self.positives[band].then(self.negatives[band]))

    def design_effect(self, positive: Floats, negative: Floats) -> float:
        """For a figure to which a row of each class, at each score, adds these amounts."""
        is_clustered = self.positives.clusters is not None
        return self.positives.then(self.negatives).design_effect(np.r_[positive, negative]) if is_clustered else 1.0


def placements(p: Floats, q: Floats) -> tuple[Floats, Floats]:
    """From each class's shares by rising score: the negatives that a score beats, and the positives that beat it."""
    return np.cumsum(q) - q / 2, 1 - np.cumsum(p) + p / 2


def binning_error(ranking: Ranking) -> float:
    """The most that bins can move the AUC: pairs within a bin count half, and could be all right or all wrong."""
    if not ranking.is_binned or not ranking.rarer:
        return 0.0
    return float(ranking.positives.w @ ranking.negatives.w) / ranking.positives.weight / ranking.negatives.weight / 2


def _largest_bin(ranking: Ranking) -> float:
    """The most of either class that one bin holds, which bounds what binning does to a figure read at a cut-off."""
    return max(float(side.w.max()) / side.weight for side in (ranking.positives, ranking.negatives)) * ranking.is_binned


def _as_rows(weights: Weights) -> Weights:
    return replace(weights, clusters=None)


def _ranking_effect(ranking: Ranking) -> float:
    """The design effect of DeLong's placements."""
    positives, negatives = ranking.positives, ranking.negatives
    if positives.clusters is None:
        return 1.0
    beats, beaten = placements(p := positives.w / positives.weight, negatives.w / negatives.weight)
    return ranking.design_effect((beats - p @ beats) / positives.weight, (beaten - p @ beats) / negatives.weight)


def roc_auc(ranking: Ranking) -> Estimate:
    """Ties count half. DeLong's variance sets the size of a Wilson interval, which keeps it within 0 to 1."""
    if not ranking.rarer:
        return estimates.undefined(ONE_CLASS, ranking.people)
    positives, negatives = ranking.positives, ranking.negatives
    p, q = positives.w / positives.weight, negatives.w / negatives.weight
    beats, beaten = placements(p, q)
    value = min(max(float((p * beats).sum()), 0.0), 1.0)
    variance = _ranking_effect(ranking) * sum(
        float((share * (placed - value) ** 2).sum()) / max(_as_rows(side).effective - 1, 1)
        for share, placed, side in ((p, beats, positives), (q, beaten, negatives))
    )
    fewest = min(positives.effective, negatives.effective)
    size = value * (1 - value) / variance if variance > 1e-18 else fewest
    # In a small class the variance is itself uncertain; this is Student's correction to first order.
    size = max(size * fewest / (fewest + 2.5), min(fewest, size))
    return replace(estimates.wilson(value, size, ranking.people), fewest=ranking.rarer).widened(binning_error(ranking))


def ks(ranking: Ranking) -> Estimate:
    """The widest gap between the classes' score distributions. Its lower end allows for the search over cut-offs."""
    if not ranking.rarer:
        return estimates.undefined(ONE_CLASS, ranking.people)
    positives, negatives = ranking.positives, ranking.negatives
    gaps = np.cumsum(negatives.w) / negatives.weight - np.cumsum(positives.w) / positives.weight
    best = int(np.abs(gaps).argmax())
    below = np.arange(len(gaps)) <= best
    ahead, behind = (negatives, positives) if gaps[best] > 0 else (positives, negatives)
    at_best, value = (
        estimates.gap(estimates.rate(below, ahead), estimates.rate(below, behind)),
        min(abs(float(gaps[best])), 1.0),
    )
    scale = math.sqrt(1 / positives.effective_for(below) + 1 / negatives.effective_for(below))

    def bounds(z: float) -> Bounds:
        critical = math.sqrt(-math.log(NormalDist().cdf(-z)) / 2)
        return max(value - critical * scale, 0), min(at_best.interval(z)[1] + _largest_bin(ranking), 1)

    return Estimate(value, ranking.people, bounds, fewest=ranking.rarer)


def average_precision(ranking: Ranking) -> Estimate:
    """With a binomial interval on the number of positives (Boyd, Eng and Page, 2013)."""
    if not ranking.rarer:
        return estimates.undefined(ONE_CLASS, ranking.people)
    found, flagged = ranking.positives.w[::-1], np.cumsum(ranking.everyone.w[::-1])
    value = float((found * np.cumsum(found) / flagged).sum()) / ranking.positives.weight
    # A positive adds the precision at its score, and any row takes from the precision of the positives below it.
    precision = np.cumsum(found) / flagged
    taken, added = (np.cumsum((found * each / flagged)[::-1]) for each in (precision, 1))
    effect = ranking.design_effect(precision[::-1] - value + added - taken, -taken)
    estimate = estimates.wilson(min(value, 1.0), _as_rows(ranking.positives).effective / effect, ranking.people)
    return replace(estimate, fewest=ranking.rarer).widened(_largest_bin(ranking))


def brier(ranking: Ranking) -> Estimate:
    weights = ranking.positives.then(ranking.negatives)
    return estimates.mean_loss(np.r_[(1 - ranking.scores) ** 2, ranking.scores**2], weights)


def calibration_error(banded: Ranking) -> Estimate:
    """The mean distance between predicted and observed rates over score bands.

    Noise can only add to a distance on average, so the lower end also takes off what noise alone would give.
    """
    if not banded.people:
        return estimates.undefined("nobody here has a known outcome")
    everyone = banded.everyone
    share, observed, size = everyone.w / everyone.weight, banded.positives.w / everyone.w, everyone.w**2 / everyone.w2
    value = float((share * np.abs(observed - banded.scores)).sum())
    smoothed = (observed * size + 1) / (size + 2)
    errors = share * np.sqrt(smoothed * (1 - smoothed) / size * banded.design_effect(1 - observed, -observed))
    noise, spread = float(errors.sum()) * math.sqrt(2 / math.pi), math.hypot(*errors)
    return Estimate(value, banded.people, lambda z: (max(value - noise - z * spread, 0), min(value + z * spread, 1)))
