"""The rows most like each row, on columns of any type."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.coded import Coded
from reportgen.stats.mass import Ints

_STEPS = 100
_BLOCK = 40


def nearest(columns: Sequence[Coded], rows: int, neighbours: int) -> Ints:
    """For each of the first `rows` rows, the nearest other rows, in no order.

    The distance is Gower's on ranks: the sum of the gaps in percentile for numbers, and 100 for a different category.
    A blank is 100 from any number. It is counted in whole numbers, so every machine finds the same ties.
    """
    size = len(columns[0].codes)
    scales = [_scale(column) for column in columns]
    found = []
    for start in range(0, rows, _BLOCK):
        block = np.arange(start, min(start + _BLOCK, rows))
        total = np.zeros((len(block), size), np.int32)
        for scale in scales:
            total += np.abs(scale[block, None] - scale).clip(0, _STEPS)
        # Ties go to the rows that follow, so that people who are all alike do not share the same few neighbours.
        keys = (
            total.astype(np.int64) * size + (np.arange(size, dtype=np.int32) - block[:, None].astype(np.int32)) % size
        )
        keys[np.arange(len(block)), block] = np.iinfo(np.int64).max
        found.append(np.sort(np.argpartition(keys, neighbours - 1, axis=1)[:, :neighbours], axis=1))
    return np.concatenate(found)


def _scale(column: Coded) -> Ints:
    """Places on a line, on which any gap over 100 counts as 100."""
    if column.ranks is None or column.codes.max() < 2:
        places = column.codes * float(_STEPS)
    else:
        places = np.nan_to_num(column.ranks * _STEPS, nan=2 * _STEPS).round()
    return np.asarray(places, np.int16 if places.max() < 2**15 else np.int32)
