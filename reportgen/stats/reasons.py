"""The leading reasons in an explanation, and how many of them another explanation shares."""

import numpy as np

from reportgen.stats.mass import Bools, Floats

# Beside the strongest reason, anything weaker than this is not one.
_SLIGHT = 0.1


def leading(values: Floats, most: int) -> Bools:
    """Marks each row's strongest values."""
    sizes = np.abs(values)
    places = np.argsort(-sizes, axis=-1, kind="stable").argsort(axis=-1)
    return np.asarray((places < most) & (sizes > _SLIGHT * sizes.max(axis=-1, keepdims=True)))


def kept(first: Floats, second: Floats, most: int) -> Floats:
    """For each row, the share of the first's leading reasons that lead in the second too, and in the same direction."""
    before, after = leading(first, most), leading(second, most)
    same = (before & after & (first * second > 0)).sum(axis=-1)
    return np.where(before.any(axis=-1), same / np.maximum(before.sum(axis=-1), 1), ~after.any(axis=-1))
