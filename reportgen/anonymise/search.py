"""Find the generalisation that meets k and l with the least loss."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from reportgen.inputs.generalising import Level
from reportgen.inputs.lookalikes import Cells
from reportgen.stats.anonymity import combine
from reportgen.stats.mass import Bools, Ints

# A level for each quasi-identifier, by position.
Choice = tuple[int, ...]
# The cells that may be visited, over all the choices tried, in proving that none is better.
_PROOF_BUDGET = 300_000_000
_MOST_CHOICES = 50_000


@dataclass
class Search:
    cells: Cells
    hierarchies: Sequence[Sequence[Level]]
    """Each in order of loss."""
    secrets: Sequence[Ints]
    """The codes of the columns that must be diverse, with 0 for a blank."""
    k: int
    diversity: int
    most_suppressed: float
    """In rows."""
    _tried: dict[Choice, tuple[float, float]] = field(default_factory=dict)

    def levels(self, choice: Choice) -> list[Level]:
        return [levels[index] for levels, index in zip(self.hierarchies, choice, strict=True)]

    def released(self, choice: Choice) -> Bools:
        classes = combine(level.codes for level in self.levels(choice))
        is_safe = self.cells.sizes(classes) >= self.k
        for codes in self.secrets:
            mix = self.cells.mix(classes, codes)
            is_safe &= np.bincount(mix.classes, mix.values > 0) >= self.diversity
        return is_safe[classes]

    def cost(self, choice: Choice) -> tuple[float, float]:
        """The rows suppressed beyond the allowance, then the loss. A suppressed row loses all that it held."""
        if choice not in self._tried:
            rows = self.cells.rows * self.released(choice)
            excess = max(self.cells.rows.sum() - rows.sum() - self.most_suppressed, 0)
            kept = np.mean([(level.kept[level.field.codes] * rows).sum() for level in self.levels(choice)])
            self._tried[choice] = float(excess), round(1 - float(kept), 12)
        return self._tried[choice]

    def best(self) -> tuple[Choice, bool]:
        """The best choice found, and whether every other is known to be no better."""
        return self._prove(self._descend())

    def _moved(self, choice: Choice, column: int, step: int) -> Iterator[Choice]:
        if 0 <= choice[column] + step < len(self.hierarchies[column]):
            yield (*choice[:column], choice[column] + step, *choice[column + 1 :])

    def _descend(self) -> Choice:
        """From everything masked, give back detail a step at a time, and trade it between columns when stuck."""
        choice, columns = tuple(len(levels) - 1 for levels in self.hierarchies), range(len(self.hierarchies))
        while True:
            steps = (finer for column in columns for finer in self._moved(choice, column, -1))
            better = min([choice, *steps], key=self.cost)
            if better == choice:
                pairs = permutations(columns, 2)
                trades = (b for up, down in pairs for a in self._moved(choice, up, 1) for b in self._moved(a, down, -1))
                better = min([choice, *trades], key=self.cost)
            if better == choice:
                return choice
            choice = better

    def _prove(self, best: Choice) -> tuple[Choice, bool]:
        """Try choices in order of their loss before suppression, which is a floor on their whole loss."""
        finest = (0,) * len(self.hierarchies)
        queue, seen = [(0.0, finest)], {finest}
        for _ in range(min(_PROOF_BUDGET // (len(self.cells.rows) * len(finest)), _MOST_CHOICES)):
            excess, loss = self.cost(best)
            if not queue or queue[0][0] >= (math.inf if excess else loss):
                return best, True
            _, choice = heapq.heappop(queue)
            best = min(best, choice, key=self.cost)
            for coarser in (each for column in range(len(choice)) for each in self._moved(choice, column, 1)):
                if coarser not in seen:
                    seen.add(coarser)
                    heapq.heappush(queue, (sum(level.loss for level in self.levels(coarser)) / len(choice), coarser))
        return best, False
