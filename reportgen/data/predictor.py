"""The one door to the model: few large calls, with outputs lined up with the task's classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.data.coding import BLANK, encode
from reportgen.data.task import Task
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.io.models.base import Model
from reportgen.spec.root import TaskKind
from reportgen.stats.weights import Floats, Ints
from reportgen.text.values import match_key

_BATCH_CELLS, _BATCH_ROWS = 5_000_000, 64_000


def batch_rows(width: int) -> int:
    """Enough to make a call's fixed cost small, and few enough to bound its memory."""
    return min(max(_BATCH_CELLS // max(width, 1), 1_000), _BATCH_ROWS)


def _in_batches(call: Callable[[pd.DataFrame], NDArray[Any]], frame: pd.DataFrame) -> NDArray[Any]:
    rows = batch_rows(frame.shape[1])
    return np.concatenate([call(frame.iloc[start : start + rows]) for start in range(0, len(frame), rows)])


def _refuse(message: str) -> InputError:
    return InputError(message, key=("model",))


@dataclass(frozen=True)
class RawOutput:
    """Calls the model before the task is settled, since settling it takes the scores."""

    model: Model
    kind: TaskKind
    classes: Sequence[str]

    @property
    def columns(self) -> list[int]:
        """For each of the model's score columns, its class."""
        order = [match_key(name) for name in self.classes]
        if self.model.classes:
            return [order.index(match_key(name)) for name in self.model.classes]
        if self.kind == "binary" and set(order) == {"0", "1"}:
            return [order.index("0"), order.index("1")]
        raise _refuse(
            f"The model does not name its outputs. List {listing(self.classes)} in `model.classes`, in its order."
        )

    def __call__(self, frame: pd.DataFrame, *, decide: bool) -> tuple[Floats | None, Ints | None]:
        """Scores as the model gives them and, if asked, the classes that its own rule picks."""
        model, frame = self.model, frame[list(self.model.features)]
        raw = np.asarray(_in_batches(model.score, frame), float) if model.score else None
        if raw is not None and not np.isfinite(raw).all():
            raise _refuse("The model returned a blank or infinite score for some rows. Fix it, or filter those rows.")
        if self.kind == "regression":
            if raw is None or raw.ndim != 1:
                raise _refuse("A regression task needs one number per row, but this model gives classes.")
            return raw, None
        if raw is not None and raw.ndim == 1 and self.kind == "multiclass":
            return None, self._classes_of(raw)
        own = self._classes_of(_in_batches(model.decide, frame)) if decide and model.decide else None
        if raw is None or raw.ndim == 1:
            return self._toward_positive(raw), own
        columns = self.columns
        if raw.shape[1] != len(columns):
            raise _refuse(f"The model gives {raw.shape[1]} scores per row for {len(columns)} classes.")
        if decide and own is None:
            own = np.array(columns, np.int64)[raw.argmax(axis=1)]
        if self.kind == "binary":
            return raw[:, columns.index(1)], own
        scores = np.full((len(raw), len(self.classes)), 0.0 if model.output == "probability" else raw.min())
        scores[:, columns] = raw
        return scores, own

    def _toward_positive(self, raw: Floats | None) -> Floats | None:
        """A lone score from a model that names two classes is about the second of them."""
        if raw is None or not self.model.classes or self.columns[-1] == 1:
            return raw
        raise _refuse(
            f"The model's one score is about {self.model.classes[-1]!r}, so `data.positive` must be that label."
        )

    def _classes_of(self, labels: NDArray[Any]) -> Ints:
        codes = encode(pd.Series(labels), {match_key(name): code for code, name in enumerate(self.classes)})
        if (codes == BLANK).any():
            strangers = pd.unique(labels[codes == BLANK])
            raise _refuse(f"The model returned {listing(strangers, 5)}, but the labels are {listing(self.classes)}.")
        return codes


@dataclass(frozen=True)
class Prediction:
    score: Floats | None
    """Oriented so that higher means more likely positive. Multiclass: a column per class."""
    decision: Ints | None

    def __getitem__(self, rows: Any) -> "Prediction":
        return Prediction(*(None if part is None else part[rows] for part in (self.score, self.decision)))

    @property
    def decided(self) -> Ints:
        """The decisions or, where a model gives only its classes' scores, the likeliest class."""
        return np.asarray(self.score).argmax(axis=1) if self.decision is None else self.decision

    @property
    def has_one_score(self) -> bool:
        return self.score is not None and self.score.ndim == 1


@dataclass(frozen=True)
class Predictor:
    """Stack perturbed rows into one frame and call once. Keep column names and types; batching happens here."""

    raw: RawOutput
    task: Task

    @property
    def model(self) -> Model:
        return self.raw.model

    @property
    def features(self) -> tuple[str, ...]:
        return self.model.features

    def predict(self, frame: pd.DataFrame, *, decide: bool = True) -> Prediction:
        rule = self.task.rule
        own_rule_applies = rule is None and self.task.decisions == self.task.classes
        scores, decisions = self.raw(frame, decide=(decide and own_rule_applies) or not self.model.score)
        if scores is None:
            return Prediction(None, decisions)
        return Prediction(self.task.orient(scores), rule.apply(scores) if rule else decisions)

    def benefit_of(self, prediction: Prediction) -> Floats:
        """One number per row, higher where the person is better off. A model with no score gives 0 or 1."""
        if prediction.score is not None:
            return self.task.benefit(prediction.score)
        assert prediction.decision is not None
        cut = self.task.cut
        return np.isin(prediction.decision, cut.favourable or cut.positive or (0,)).astype(float)

    def benefit(self, frame: pd.DataFrame) -> Floats:
        return self.benefit_of(self.predict(frame, decide=False))

    def decided(self, frame: pd.DataFrame) -> tuple[Prediction, Ints]:
        """With the model's own decisions, which a column of recorded ones may differ from."""
        task, found = self.task, self.predict(frame)
        if found.decision is None or (task.rule is None and task.decisions != task.classes):
            raise NotAssessed("The spec does not say how a new score becomes a decision. Set `model.threshold`.")
        return found, found.decision
