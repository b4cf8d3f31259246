"""Ask the model about rows put together from the values of a pool of rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from reportgen.data import Cells, Feature, Inputs, Prediction, Predictor
from reportgen.data.predictor import batch_rows
from reportgen.errors import NotAssessed
from reportgen.io.models.base import Model, library_of
from reportgen.io.models.from_sklearn import adapt_estimator
from reportgen.io.models.outputs import as_labels, as_scores
from reportgen.io.models.pipelines import Split, is_a, split
from reportgen.io.models.quiet import quiet
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import as_text

_TRIAL_ROWS = 128

_BATCH_CELLS, _BATCH_ROWS = 9_000_000, 16_000
_CACHE_CELLS = 30_000

_QUARTILES_APART = 1.349  # In a normal distribution, by this many standard deviations.
ROWS = 20_000
# Perturbed rows times their columns, for one analysis. Only a model with many inputs reaches it.
MOST_CELLS = 100_000_000


class Change(NamedTuple):
    """Some of a pool's rows, with other values for some inputs."""

    rows: Ints
    donors: Mapping[int, Ints]
    """For each input that is changed, by position, the pool row from which each of `rows` takes its value."""

    @classmethod
    def one_each(cls, rows: Ints, columns: Ints, donors: Ints | int) -> "Change":
        """Each row has one input changed, which need not be the same one."""
        return cls(rows, {int(column): np.where(columns == column, donors, rows) for column in np.unique(columns)})


class Probe:
    """Row `i` of `picks` is a person whose feature `j` has the value that pool row `picks[i, j]` has.

    Perturbing by picks keeps every column's type and real values. To try a new value, add a row to the pool.
    """

    def __init__(self, predictor: Predictor, pool: pd.DataFrame, before: Prediction | None = None) -> None:
        """Give `before`, for the pool's first rows, if it is known or the others only hold values to try."""
        self.predictor, self.features, self._before = predictor, predictor.features, before
        self.pool = pool[list(self.features)].reset_index(drop=True)
        self._codes = cache(lambda column: pd.factorize(self.pool.iloc[:, column], use_na_sentinel=False)[0])

    def frame(self, picks: Ints) -> pd.DataFrame:
        parts = [
            pd.DataFrame(np.take_along_axis(block, picks.T[places], axis=1).T, columns=names, copy=False)
            for places, names, block in self._numbers
        ]
        taken = {name for part in parts for name in part.columns.tolist()}
        others = {
            name: self.pool[name].take(picks[:, j]).reset_index(drop=True)
            for j, name in enumerate(self.features)
            if name not in taken
        }
        parts += [pd.DataFrame(others, copy=False)] if others else []
        return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)[self.pool.columns]

    def predict(self, picks: Ints, *, decide: bool = True) -> Prediction:
        if self._shortcut is None:
            return self.predictor.predict(self.frame(picks), decide=decide)
        return self._shortcut.predict(self._numbered(picks), decide=decide)

    @cached_property
    def _numbers(self) -> list[tuple[list[int], pd.Index, NDArray[Any]]]:
        """The plain columns of each type as one block, since pandas spends longer on a column than on its values."""
        places = defaultdict(list)
        for place, dtype in enumerate(self.pool.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                places[dtype].append(place)
        return [(at, self.pool.columns[at], self.pool.iloc[:, at].to_numpy().T.copy()) for at in places.values()]

    def _numbered(self, picks: Ints) -> pd.DataFrame:
        return pd.DataFrame(picks, columns=self.pool.columns, copy=False)

    @cached_property
    def _shortcut(self) -> Predictor | None:
        """A predictor that skips the pipeline's encoding, once it has given the pipeline's own answers."""
        raw = self.predictor.raw
        trial = np.random.default_rng(0).integers(len(self.pool), size=(_TRIAL_ROWS, len(self.features)))
        try:
            if (model := on_picks(raw.model, self.pool)) is None:
                return None
            quick = replace(raw, model=model)
            scores, labels = quick(self._numbered(trial), decide=True)
            true_scores, true_labels = raw(self.frame(trial), decide=True)
            if scores is not None and true_scores is not None and not np.allclose(scores, true_scores, 1e-9, 1e-12):
                return None
        except Exception:  # Frames work for every model, and report its faults properly.
            return None
        return (
            replace(self.predictor, raw=quick) if np.array_equal(np.asarray(labels), np.asarray(true_labels)) else None
        )

    @property
    def before(self) -> Prediction:
        """What the model gives for the rows as they are."""
        self._before = self._before or self.predict(self.picks(np.arange(len(self.pool))))
        return self._before

    def picks(self, rows: Ints, donors: Mapping[int, Ints] = {}) -> Ints:
        picks = np.repeat(rows[:, None], len(self.features), axis=1)
        for column, chosen in donors.items():
            picks[:, column] = chosen
        return picks

    def after(self, changes: Iterable[Change], *, decide: bool = True) -> Iterator[Prediction]:
        """What the model gives under each change, in few large calls. No row is scored twice, or unchanged."""
        batch: list[tuple[Ints, Ints, Bools, Ints]] = []
        for change in changes:
            batch.append((change.rows, *self._questions(change)))
            if sum(len(picks) for _, picks, _, _ in batch) >= batch_rows(len(self.features)):
                yield from self._answers(batch, decide)
                batch = []
        yield from self._answers(batch, decide) if batch else ()

    def _questions(self, change: Change) -> tuple[Ints, Bools, Ints]:
        """The picks to ask about, the rows that really differ, and the pick that answers each of those."""
        rows, differs = change.rows, np.zeros(len(change.rows), bool)
        for column, donors in change.donors.items():
            differs |= self._codes(column)[donors] != self._codes(column)[rows]
        asked = np.flatnonzero(differs)
        places = np.arange(len(asked))
        if len(change.donors) == 1:
            pairs = rows[asked] * len(self.pool) + self._codes(column)[donors[asked]]
            _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
            asked = asked[firsts]
        return self.picks(rows[asked], {column: each[asked] for column, each in change.donors.items()}), differs, places

    def _answers(self, batch: Sequence[tuple[Ints, Ints, Bools, Ints]], decide: bool) -> Iterator[Prediction]:
        picks, start = np.concatenate([picks for _, picks, _, _ in batch]), 0
        answers = self.predict(picks, decide=decide) if len(picks) else self.before[:0]
        for rows, asked, differs, places in batch:
            found = self.before[rows]
            yield Prediction(
                _filled(found.score, differs, answers.score, start + places),
                _filled(found.decision, differs, answers.decision, start + places),
            )
            start += len(asked)


def _filled(usual: NDArray[Any] | None, differs: Bools, answers: NDArray[Any] | None, places: Ints) -> Any:
    if usual is None or answers is None:
        return None
    usual[differs] = answers[places]
    return usual


class _Dense:
    def __init__(self, encoded: Any, parts: Split) -> None:
        self._names = encoded.columns if isinstance(encoded, pd.DataFrame) else None
        # These work in single precision whatever they are given, and half the bytes move twice as fast.
        is_single = library_of(parts.rest) == "xgboost" or is_a(parts.rest, "BaseForest", "BaseDecisionTree")
        matrix = np.ascontiguousarray(encoded, np.float32 if is_single else None)
        if matrix.dtype.kind not in "biuf" or (self._names is not None and any(t.kind == "O" for t in encoded.dtypes)):
            raise TypeError("the steps leave text or categories")
        self.width, self._matrix, self._origins = matrix.shape[1], matrix, np.array(parts.origins)

    def __call__(self, picks: Ints) -> Any:
        rows = np.empty((len(picks), self.width), self._matrix.dtype)
        step, across = max(_CACHE_CELLS // self.width, 1), np.arange(self.width)
        for start in range(0, len(picks), step):
            cells = (picks[start : start + step] * self.width).take(self._origins, axis=1)
            cells += across
            # Under the default mode, numpy would fill a buffer first.
            self._matrix.take(cells, out=rows[start : start + step], mode="wrap")
        return rows if self._names is None else pd.DataFrame(rows, columns=self._names, copy=False)


class _Sparse:
    """Stays sparse, because XGBoost reads an absent entry as missing rather than as zero."""

    def __init__(self, encoded: Any, parts: Split) -> None:
        cells = encoded.tocoo()
        if not cells.data.all():
            raise TypeError("a stored zero would be lost")
        self.width = max(parts.origins) + 1
        self._pool = encoded.shape[0]
        # A row for each feature of each pool row, so that a person is a sum of rows.
        rows = np.array(parts.origins)[cells.col] * self._pool + cells.row
        self._pieces = sparse.csr_matrix((cells.data, (rows, cells.col)), (self.width * self._pool, encoded.shape[1]))

    def __call__(self, picks: Ints) -> Any:
        chosen = (picks[:, : self.width] + np.arange(self.width) * self._pool).ravel()
        pieces = self._pieces[chosen]
        joined = (pieces.data, pieces.indices, pieces.indptr[:: self.width].copy())
        return sparse.csr_matrix(joined, (len(picks), pieces.shape[1])).sorted_indices()


def on_picks(model: Model, pool: pd.DataFrame) -> Model | None:
    """The same model, taking a frame of pool row numbers in place of values. None if it encodes nothing first."""
    parts = split(model.estimator, len(model.features))
    if not parts.steps:
        return None
    with quiet:
        encoded = parts.encode(model.prepare(pool))
        rest = adapt_estimator(parts.rest)
    gather = (_Sparse if sparse.issparse(encoded) else _Dense)(encoded, parts)
    step = min(max(_BATCH_CELLS // gather.width, 1_000), _BATCH_ROWS)

    def calling(call: Any, shape: Callable[[Any, int], Any]) -> Callable[[pd.DataFrame], Any]:
        def run(frame: pd.DataFrame) -> Any:
            batches = np.split(frame.to_numpy(), range(step, len(frame), step))
            with quiet:
                return np.concatenate([shape(call(gather(picks)), len(picks)) for picks in batches])

        return run

    names = dict(zip(map(as_text, rest.classes or ()), model.classes or (), strict=True))
    scores = calling(rest.score, partial(as_scores, output=model.output, classes=model.classes))
    labels = calling(parts.rest.predict, partial(as_labels, names=names))
    return replace(model, score=scores if model.score else None, decide=labels if model.decide else None)


def spread(values: Floats) -> float:
    """A standard deviation that outliers do not inflate."""
    low, high = np.quantile(values, [0.25, 0.75])
    return float((high - low) / _QUARTILES_APART or values.std())


def nearest_value(values: Floats, targets: Floats) -> Ints:
    """For each target, the position of the value closest to it."""
    distinct, positions = np.unique(values, return_index=True)
    return positions[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, targets)]


def jittered(values: Floats, size: float, rng: np.random.Generator, first: int | None = None) -> Ints:
    """For each value, or only the `first` few, the position of its replacement after noise of `size` spreads.

    Blanks stay, and so do zeros, which usually mean "none" and are not measured.
    """
    picks = np.arange(len(values))[:first]
    movable = np.flatnonzero(np.isfinite(values) & (values != 0))
    if len(movable):
        real, moved = values[movable], movable[movable < len(picks)]
        picks[moved] = movable[nearest_value(real, values[moved] + rng.normal(0, size * spread(real), len(moved)))]
    return picks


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
