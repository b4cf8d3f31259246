"""Ways to rebalance training rows between groups and outcomes."""

import numpy as np

from reportgen.stats.jitter import nearest
from reportgen.stats.mass import Floats, Ints

MOST_GROWTH = 5
_NEIGHBOURS, _NEIGHBOUR_POOL = 5, 1000


def _table(first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """Counts by both codes, and the counts that independence would give."""
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    return counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)


def association(first: Ints, second: Ints) -> float:
    """Cramér's V, less what chance alone gives."""
    counts, expected = _table(first, second)
    rows, columns = int(counts.any(axis=1).sum()) - 1, int(counts.any(axis=0).sum()) - 1
    chi2 = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    return float(np.sqrt(max(chi2 - rows * columns, 0) / len(first) / max(min(rows, columns), 1)))


def reweighing(groups: Ints, outcomes: Ints) -> Floats:
    """Weights under which group and outcome are independent (Kamiran and Calders, 2012)."""
    counts, expected = _table(groups, outcomes)
    return np.asarray(expected[groups, outcomes] / counts[groups, outcomes])


def top_up(kinds: Ints, rng: np.random.Generator) -> Ints:
    """Extra rows that bring each kind up to the most common one, or to MOST_GROWTH times its own size."""
    sizes = np.bincount(kinds)
    extra = np.minimum(sizes.max(), MOST_GROWTH * sizes) - sizes
    return np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(kinds == kind)), more) for kind, more in enumerate(extra)]
    )


def blended(numbers: Floats, kinds: Ints, seeds: Ints, rng: np.random.Generator) -> Ints:
    """For each seed and column, the row whose value lies part of the way to a near neighbour of the same kind.

    This is SMOTE, except that each result is a real value, so whole numbers stay whole.
    """
    from sklearn.neighbors import NearestNeighbors

    known = np.ma.masked_invalid(numbers)
    scaled = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    partners = seeds.copy()
    for kind in np.unique(kinds[seeds]):
        own, pool = kinds[seeds] == kind, rng.permutation(np.flatnonzero(kinds == kind))[:_NEIGHBOUR_POOL]
        finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(pool))).fit(scaled[pool])
        near = finder.kneighbors(scaled[seeds[own]], return_distance=False)
        partners[own] = pool[near[np.arange(len(near)), rng.integers(near.shape[1], size=len(near))]]
    targets = numbers[seeds] + rng.random((len(seeds), 1)) * (numbers[partners] - numbers[seeds])
    picks = np.repeat(seeds[:, None], numbers.shape[1], axis=1)
    for column, (values, target) in enumerate(zip(numbers.T, targets.T, strict=True)):
        real, usable = np.flatnonzero(np.isfinite(values)), np.isfinite(target)
        picks[usable, column] = real[nearest(values[real], target[usable])]
    return picks
