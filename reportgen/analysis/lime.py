"""Local surrogates in the manner of LIME (Ribeiro, Singh and Guestrin, 2016)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.analysis.perturbation import Background
from reportgen.stats.weights import Floats

_KERNEL_WIDTH, _RIDGE = 0.75, 1.0


@dataclass(frozen=True)
class Surrogates:
    weights: Floats
    """By seed, case and feature: how much higher the output is for having the case's own band of that feature."""
    fidelity: Floats
    """By seed and case: the weighted R²."""
    rarity: Floats
    """By case and feature: the share of people outside the case's band."""

    @property
    def effects(self) -> Floats:
        """Against the average person, as Shapley values are. A band that nearly all share then counts for little."""
        return self.weights * self.rarity


def fit_surrogates(
    background: Background, cases: pd.DataFrame, seeds: int, samples: int, random: np.random.Generator
) -> Surrogates:
    """The made-up rows do not depend on the case, only their weights do. So one set of model calls serves all cases."""
    width = len(background.features)
    bands = np.stack([feature.bands() for feature in background.features]).astype(np.int32)
    own = np.column_stack([feature.bands(cases[feature.name]) for feature in background.features]).astype(np.int32)
    distinct, which = np.unique(own, axis=0, return_inverse=True)
    # LIME's kernel, by the number of features in which a row shares the case's band.
    kernel = np.exp((np.arange(width + 1) - width) / (2 * _KERNEL_WIDTH**2 * width))
    slopes, fidelity = np.zeros((seeds, len(distinct), width)), np.zeros((seeds, len(distinct)))
    for seed in range(seeds):
        picks = background.draw((samples, width), random)
        outputs = background.outputs_at(background.probe, picks)
        scale = float(outputs.std()) or 1.0
        drawn = np.ascontiguousarray(np.take_along_axis(bands, picks.T, axis=1))
        table = np.ones((width + 2, samples), np.float32)
        table[width] = (outputs - outputs.mean()) / scale
        for case, wanted in enumerate(distinct):
            table[:width] = shared = drawn == wanted[:, None]
            slopes[seed, case], fidelity[seed, case] = _ridge(table, kernel[shared.sum(axis=0)])
        slopes[seed] *= scale
    weights = background.people.weights
    # The extra, empty band at the end is the one that an unseen value's -1 reaches.
    shares = [
        np.bincount(theirs, weights.w, max(theirs.max(), mine.max()) + 2)[mine]
        for theirs, mine in zip(bands, own.T, strict=True)
    ]
    return Surrogates(
        slopes[:, which.ravel()], fidelity[:, which.ravel()], 1 - np.column_stack(shares) / weights.weight
    )


def _ridge(table: NDArray[np.float32], nearness: Floats) -> tuple[Floats, float]:
    """`table` has a row for each feature, then the outputs, then ones."""
    weighted = table * np.sqrt(nearness).astype(np.float32)
    sums = (weighted @ weighted.T).astype(float)
    centred = sums[:-1, :-1] - np.outer(sums[-1, :-1], sums[-1, :-1]) / sums[-1, -1]
    gram, link, variation = centred[:-1, :-1], centred[-1, :-1], centred[-1, -1]
    slopes = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), link)
    return slopes, float(slopes @ (2 * link - gram @ slopes) / variation) if variation > 0 else 1.0
