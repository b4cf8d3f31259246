"""The people against whom a model's outputs are explained, and the one number that is explained."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from reportgen.inputs.bundle import Inputs
from reportgen.inputs.feature_values import Feature
from reportgen.inputs.predictor import Prediction, Predictor
from reportgen.inputs.probe import Probe
from reportgen.inputs.tally import Tally
from reportgen.stats.mass import Floats, Ints
from reportgen.wording import quoted, series

ROWS = 20_000
# Perturbed rows times their columns, for one analysis. Only a model with many inputs reaches it.
MOST_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class Study:
    predictor: Predictor
    people: Tally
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
        categorical, weights = self.predictor.model.categorical, self.people.mass.w
        pool = self.probe.pool
        return [Feature(name, pool[name], weights, name in categorical, self.least) for name in self.probe.features]

    @cached_property
    def prediction(self) -> Prediction:
        return self.probe.predict(self.probe.unchanged(np.arange(len(self))))

    @cached_property
    def outputs(self) -> Floats:
        return self.output(self.prediction)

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

    @property
    def output_name(self) -> str:
        """Such as `the predicted chance of the outcome “repaid”`."""
        task = self.predictor.task
        if task.kind == "regression":
            return "the prediction"
        if task.kind == "binary" and self.predictor.model.score:
            words = task.outcome_words[task.cut.favours_positive is not False]
            link, _, own = words.partition(" ")
            outcome = f"the outcome {quoted(own)}" if link == "who" else own
            return f"the predicted chance of {outcome}" if self.is_chance else f"the score for {outcome}"
        codes = (task.cut.favourable or task.cut.positive or (0,)) if self.about is None else (self.about,)
        if not self.predictor.model.score:
            return f"the chance of the decision {series((quoted(task.decisions[code]) for code in codes), 'or')}"
        classes = series((quoted(task.classes[code]) for code in codes), "or")
        return f"the predicted chance of {classes}" if self.is_chance else f"the score for {classes}"

    def draw(self, shape: int | tuple[int, ...], random: np.random.Generator) -> Ints:
        """People at random, by weight."""
        return self.at_shares(random.random(shape), np.arange(len(self)))

    def at_shares(self, shares: Floats, order: Ints) -> Ints:
        """The people who stand at these shares of the total weight, when lined up in `order`."""
        weights = self.people.mass.w[order]
        if weights.min() == weights.max():
            return order[np.minimum((shares * len(order)).astype(np.int64), len(order) - 1)]
        running = np.cumsum(weights)
        return np.asarray(order[np.searchsorted(running[:-1], shares * running[-1], side="right")])


_STUDIES: WeakKeyDictionary[Inputs, dict[int, Study]] = WeakKeyDictionary()


def study_of(inputs: Inputs, rows: int = ROWS) -> Study:
    """A sample of the test table, encoded and scored once for every check that asks."""
    assert inputs.predictor is not None
    made = _STUDIES.setdefault(inputs, {})
    if rows not in made:
        made[rows] = Study(inputs.predictor, inputs.sample(inputs.test, rows), inputs.min_people)
    return made[rows]
