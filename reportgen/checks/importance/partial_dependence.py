"""How the score moves as one input does: individual curves, their average, and accumulated local effects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Background, Change, Probe
from reportgen.data import Feature
from reportgen.data.features import with_values
from reportgen.stats.estimates import Estimate, mean, normal
from reportgen.stats.paired import of_mean, standard_error
from reportgen.stats.weights import Floats, Ints, Weights

CORRELATED = 0.5
_MOST_LEVELS = 20
_USUAL = 0.01


@dataclass(frozen=True)
class Curves:
    feature: Feature
    grid: list[Any]
    outputs: Floats
    """A row per person, with their output at each value of the grid."""
    weights: Weights

    def among(self, rows: Ints) -> "Curves":
        return Curves(self.feature, self.grid, self.outputs[rows], self.weights[rows])

    def at(self, places: Ints) -> "Curves":
        return Curves(self.feature, [self.grid[place] for place in places], self.outputs[:, places], self.weights)

    def average(self) -> list[Estimate]:
        return [mean(column, self.weights) for column in self.outputs.T]

    def quantile(self, share: float) -> Floats:
        order = self.outputs.argsort(axis=0)
        places = (self.weights.w[order].cumsum(axis=0) < share * self.weights.weight).sum(axis=0)
        across = np.arange(len(self.grid))
        return np.asarray(self.outputs[order[places, across], across])

    def ends(self) -> tuple[int, int]:
        """Where the average is lowest and highest, leaving out categories that hardly anyone has."""
        averages = np.average(self.outputs, axis=0, weights=self.weights.w)
        if not self.feature.is_number:
            sizes = np.bincount(self.feature.codes)
            averages = averages[: max(int((sizes >= _USUAL * sizes.sum()).sum()), 2)]
        return int(averages.argmin()), int(averages.argmax())

    def swing(self) -> Estimate:
        """From the lowest average to the highest. The interval allows for the two having been picked."""
        low, high = self.ends()
        plain = mean(self.outputs[:, high] - self.outputs[:, low], self.weights)
        allowance = 2 * math.log(math.comb(len(self.grid), 2))

        def bounds(z: float) -> tuple[float, float]:
            least, most = plain.interval(math.sqrt(z * z + allowance))
            return max(least, 0), most

        return plain if plain.value is None else Estimate(plain.value, plain.n, bounds)


def trace(background: Background, columns: Sequence[int], rows: int, points: int, most: int) -> list[Curves]:
    """For the first `most` of these features that have two values or more to show."""
    grids: dict[int, list[Any]] = {}
    for column in columns:
        if len(grids) < most and len(grid := background.features[column].grid(points)) > 1:
            grids[column] = grid
    rows = min(rows, len(background))
    pool = with_values(
        background.probe.pool[:rows], {background.features[column].name: grid for column, grid in grids.items()}
    )
    probe, people = Probe(background.predictor, pool, background.probe.before[:rows]), np.arange(rows)
    changes = (
        Change(people.repeat(len(grid)), {column: np.tile(rows + np.arange(len(grid)), rows)})
        for column, grid in grids.items()
    )
    outputs = (background.output(each).reshape(rows, -1) for each in probe.after(changes, decide=False))
    weights = background.people.weights[:rows]
    return [Curves(background.features[column], grid, next(outputs), weights) for column, grid in grids.items()]


def is_correlated(feature: Feature, background: Background, rows: int) -> bool:
    """Whether another input's bands account for much of this number's rank (the correlation ratio)."""
    known = np.flatnonzero(~np.isnan(feature.numbers[:rows]))
    ranks = pd.Series(feature.numbers[known]).rank().to_numpy() - (len(known) + 1) / 2
    total = float((ranks**2).sum())
    for other in background.features:
        if other is not feature and total:
            bands = np.minimum(other.bands()[known], _MOST_LEVELS)
            sizes = np.bincount(bands)
            between = float((np.bincount(bands, ranks) ** 2 / np.maximum(sizes, 1)).sum())
            if between / total - (np.count_nonzero(sizes) - 1) / len(known) >= CORRELATED**2:
                return True
    return False


def accumulated(curves: Curves, level: float) -> list[tuple[float, Estimate]]:
    """Apley and Zhu's ALE, centred on `level`: each step is averaged only over the people whose value lies in it."""
    grid, numbers = np.array(curves.grid, float), curves.feature.numbers[: len(curves.outputs)]
    known = np.flatnonzero(~np.isnan(numbers))
    weights = curves.weights.w[known]
    edges = _well_filled(grid, numbers[known], max(curves.feature.least, 2))
    if len(edges) < 2:
        return []
    steps = np.clip(np.searchsorted(grid[edges], numbers[known]), 1, len(edges) - 1)
    rises = curves.outputs[known, edges[steps]] - curves.outputs[known, edges[steps - 1]]
    parts = [of_mean(rises[steps == step], weights[steps == step]) for step in range(1, len(edges))]
    # How much of each step lies below each point, less its average over people.
    below = np.tri(len(edges), len(edges) - 1, -1)
    below -= [np.average(np.interp(numbers[known], grid[edges], column), weights=weights) for column in below.T]
    heights = level + below @ [rise for rise, _ in parts]
    errors = np.sqrt(below**2 @ [standard_error(terms) ** 2 for _, terms in parts])
    return [(float(x), normal(y, e, len(known))) for x, y, e in zip(grid[edges], heights, errors, strict=True)]


def _well_filled(grid: Floats, numbers: Floats, least: int) -> Ints:
    """The places in the grid that leave at least `least` people in every step."""
    reached, edges, counted = np.searchsorted(np.sort(numbers), grid, side="right"), [0], 0
    for place in range(1, len(grid)):
        if reached[place] - counted >= least:
            edges.append(place)
            counted = reached[place]
    return np.array(edges)
