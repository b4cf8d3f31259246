"""Turn a column's values into small whole numbers, treating different spellings of a value as one."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from reportgen.inputs.dataset import Dataset, N
from reportgen.stats.mass import Ints
from reportgen.values import as_text, match_key

BLANK = -1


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
