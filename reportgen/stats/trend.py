"""Whether a gap between two groups grows over time."""

import math

import numpy as np

from reportgen.stats.estimates import Bounds, Estimate, undefined, widened_z
from reportgen.stats.mass import Floats

FEWEST_PERIODS = 3


def widening(times: Floats, gaps: Floats, variances: Floats, n: int, tests: int = 1) -> Estimate:
    """The size of the gap at the last time minus its size at the first, on a weighted straight line.

    A gap that closes is negative, whichever group was ahead. The interval grows where the gaps scatter about the line
    more than their variances explain, and holds for `tests` such trends together.
    """
    if len(times) < FEWEST_PERIODS:
        return undefined(f"it needs {FEWEST_PERIODS} periods with enough people in both groups", n)
    # With time running from -1 to 1, the line's ends are its level minus and plus its slope.
    design = np.c_[np.ones(len(times)), 2 * (times - times.min()) / np.ptp(times) - 1]
    covariance = np.linalg.inv(design.T / variances @ design)
    fitted = covariance @ (design.T / variances @ gaps)
    scatter = float(((gaps - design @ fitted) ** 2 / variances).sum()) / (len(times) - 2)
    errors = np.sqrt(np.diag(covariance)) * math.sqrt(max(scatter, 1.0))

    def growth(slack: Floats) -> float:
        """|level + slope| - |level - slope|, in the form that rises with the slack."""
        return 2 * float(max((fitted + slack).min(), (slack - fitted).min()))

    def bounds(z: float) -> Bounds:
        reach = widened_z(z, tests) * errors
        return growth(-reach), growth(reach)

    return Estimate(growth(np.zeros(2)), n, bounds)
