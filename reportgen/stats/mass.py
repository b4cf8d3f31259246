"""The sums from which every weighted estimate is made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Mass:
    """People, their weights and their squared weights, for each of some cells."""

    n: Floats
    w: Floats
    w2: Floats

    @classmethod
    def of_rows(cls, weights: Floats) -> "Mass":
        return cls(np.ones(len(weights)), weights, weights**2)

    def __getitem__(self, index: Any) -> "Mass":
        return Mass(self.n[index], self.w[index], self.w2[index])

    def by(self, codes: NDArray[Any], size: int) -> "Mass":
        """Add up the cells that share a code."""
        return Mass(*(np.bincount(codes, part, size).astype(float) for part in (self.n, self.w, self.w2)))

    def where(self, keep: Bools) -> "Mass":
        """The same cells, with the others emptied."""
        return Mass(self.n * keep, self.w * keep, self.w2 * keep)

    @property
    def people(self) -> int:
        return round(float(self.n.sum()))

    @property
    def weight(self) -> float:
        return float(self.w.sum())

    @property
    def effective(self) -> float:
        """Kish's effective sample size."""
        weight = self.weight
        return weight**2 / float(self.w2.sum()) if weight else 0.0
