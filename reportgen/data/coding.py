"""Turn a column's values into small whole numbers, treating different spellings of a value as one."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, N
from reportgen.stats.estimates import Ints
from reportgen.text.values import as_text, match_key

BLANK = -1

_LARGEST_KEY = 2**62


def encode(values: pd.Series, codes: Mapping[str, int], *, blank: int = BLANK, other: int = BLANK) -> Ints:
    """`codes` is by `match_key`."""
    positions, distinct = pd.factorize(values)
    keys = [match_key(value) for value in distinct]
    lookup = np.array([*(codes.get(key, other) if key else blank for key in keys), blank], np.int64)
    return np.asarray(lookup[positions])


def spellings(datasets: Iterable[Dataset], column: str) -> dict[str, Counter[str]]:
    """For each value, by `match_key`, the rows that spell it each way. Blanks are left out."""
    found: dict[str, Counter[str]] = {}
    for dataset in datasets:
        if dataset.has(column):
            counts = dataset.distinct(column).dropna(subset=[column])
            for value, rows in zip(counts[column], counts[N], strict=True):
                if key := match_key(value):
                    found.setdefault(key, Counter())[as_text(value)] += int(rows)
    return found


def usual(spelt: Counter[str]) -> str:
    return min(spelt, key=lambda text: (-spelt[text], not text.istitle(), text))


def in_order(names: Iterable[str]) -> list[str]:
    """Numbers by size, then text by alphabet."""

    def place(name: str) -> tuple[float, str]:
        number = pd.to_numeric(name, errors="coerce")
        return np.inf if pd.isna(number) else float(number), name.casefold()

    return sorted(names, key=place)


def values_of(datasets: Iterable[Dataset], column: str | None) -> list[str]:
    """A column's distinct values in their usual spelling."""
    return in_order(map(usual, spellings(datasets, column).values())) if column else []


def _dense(keys: Ints) -> Ints:
    """Number the distinct keys from 0, in their order. Marking them off is much quicker than sorting, where it fits."""
    if keys.max() > 8 * len(keys):
        return np.asarray(np.unique(keys, return_inverse=True)[1], np.int64)
    is_used = np.zeros(keys.max() + 1, bool)
    is_used[keys] = True
    return np.asarray((np.cumsum(is_used) - 1)[keys], np.int64)


def combine(columns: Iterable[Ints]) -> Ints:
    """Number the distinct combinations of some columns of codes, in order of the first column, then the second."""
    keys, *others = columns
    for codes in others:
        size = int(codes.max()) + 1
        if (int(keys.max()) + 1) * size > _LARGEST_KEY:
            keys = _dense(keys)
        keys = keys * size + codes
    return _dense(keys)


def one_of_each(codes: Ints) -> Ints:
    """For each code from 0 up, a position that holds it."""
    positions = np.empty(codes.max() + 1, np.int64)
    positions[codes] = np.arange(len(codes))
    return positions
