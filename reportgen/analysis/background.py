"""The people against whom a model's outputs are explained, and the one number that is explained."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Change, Probe
from reportgen.data.features import Feature
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.predictor import Prediction, Predictor
from reportgen.errors import NotAssessed
from reportgen.stats.estimates import Floats, Ints

ROWS = 20_000
# Perturbed rows times their columns, for one analysis. Only a model with many inputs reaches it.
MOST_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class Background:
    predictor: Predictor
    people: Cells
    """In random order, so that the first few are a sample too."""
    least: int
    about: int | None = None
    """A class whose chance is explained, in place of the favourable ones'."""

    def __len__(self) -> int:
        return len(self.people)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.predictor, self.people.frame)

    @cached_property
    def features(self) -> list[Feature]:
        categorical, weights = self.predictor.model.categorical, self.people.weights.w
        pool = self.probe.pool
        return [Feature(name, pool[name], weights, name in categorical, self.least) for name in self.probe.features]

    @cached_property
    def outputs(self) -> Floats:
        return self.output(self.probe.before)

    def output(self, prediction: Prediction) -> Floats:
        """A regression's own prediction, and otherwise the score in the person's favour."""
        if self.about is not None:
            is_decided = np.asarray(prediction.decision == self.about, float)
            return is_decided if prediction.score is None else prediction.score[:, self.about]
        if self.predictor.task.kind == "regression" and prediction.score is not None:
            return prediction.score
        return self.predictor.benefit_of(prediction)

    def outputs_at(self, probe: Probe, picks: Ints) -> Floats:
        return self.output(probe.predict(picks, decide=False)) if len(picks) else np.empty(0)

    def outputs_of(self, rows: pd.DataFrame) -> Floats:
        return self.output(self.predictor.predict(rows, decide=False))

    @property
    def is_chance(self) -> bool:
        return self.predictor.task.is_probability or self.predictor.model.score is None

    def draw(self, shape: int | tuple[int, ...], random: np.random.Generator) -> Ints:
        """People at random, by weight."""
        return self.at_shares(random.random(shape), np.arange(len(self)))

    def at_shares(self, shares: Floats, order: Ints) -> Ints:
        """The people who stand at these shares of the total weight, when lined up in `order`."""
        weights = self.people.weights.w[order]
        if weights.min() == weights.max():
            return order[np.minimum((shares * len(order)).astype(np.int64), len(order) - 1)]
        running = np.cumsum(weights)
        return np.asarray(order[np.searchsorted(running[:-1], shares * running[-1], side="right")])

    def outputs_after(self, changes: Iterable[Change]) -> list[Floats]:
        return [self.output(each) for each in self.probe.after(changes, decide=False)]

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.outputs, weights=self.people.weights.w))


_BACKGROUNDS: WeakKeyDictionary[Inputs, dict[int, Background]] = WeakKeyDictionary()


def background_of(inputs: Inputs, rows: int = ROWS) -> Background:
    """A sample of the test table, encoded and scored once for every check that asks."""
    made, least = _BACKGROUNDS.setdefault(inputs, {}), max(inputs.min_people, 2)
    if rows not in made:
        made[rows] = Background(inputs.need_predictor(), inputs.sample(inputs.test, rows), inputs.min_people)
    if len(made[rows]) < least:
        raise NotAssessed(f"It needs at least {least} test rows.")
    return made[rows]
