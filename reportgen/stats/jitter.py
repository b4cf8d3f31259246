"""Move numbers while keeping to values that someone really has."""

import numpy as np

from reportgen.stats.mass import Floats, Ints

_QUARTILES_APART = 1.349  # In a normal distribution, by this many standard deviations.


def spread(values: Floats) -> float:
    """A standard deviation that outliers do not inflate."""
    low, high = np.quantile(values, [0.25, 0.75])
    return float((high - low) / _QUARTILES_APART or values.std())


def nearest(values: Floats, targets: Floats) -> Ints:
    """For each target, the position of the value closest to it."""
    distinct, positions = np.unique(values, return_index=True)
    return positions[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, targets)]


def jittered(values: Floats, size: float, rng: np.random.Generator, first: int | None = None) -> Ints:
    """For each value, or only the `first` few, the position of its replacement after noise of `size` spreads.

    Blanks stay, and so do zeros, which usually mean "none" and are not measured.
    """
    picks = np.arange(len(values))[:first]
    movable = np.flatnonzero(np.isfinite(values) & (values != 0))
    if len(movable):
        real, moved = values[movable], movable[movable < len(picks)]
        picks[moved] = movable[nearest(real, values[moved] + rng.normal(0, size * spread(real), len(moved)))]
    return picks
