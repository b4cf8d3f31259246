"""Put changed rows to the model, in few large calls, and record what moved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.stats.coded import Coded
from reportgen.stats.mass import Floats, Ints, Mass

if TYPE_CHECKING:
    from reportgen.inputs.probe import Probe

_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Subjects:
    """The people on whom a change is tried, each once per run."""

    people: Ints
    mass: Mass
    runs: int

    @property
    def rows(self) -> Ints:
        return np.tile(self.people, self.runs)


@dataclass(frozen=True)
class Trial:
    subjects: Subjects
    donors: Mapping[int, Ints]
    """For each input that is changed, the pool row from which each of the subjects' rows takes its value."""


@dataclass(frozen=True)
class Outcome:
    """The output as it is, less the output after a change. Arrays have a row per run and a column per person."""

    difference: Floats
    """With a last axis for the model's outputs."""
    gain: Floats
    changed: Floats
    selected: Floats

    @property
    def squared(self) -> Floats:
        return np.asarray((self.difference**2).sum(axis=-1))


class Bench:
    """Outputs are kept as one matrix: the scores, then the benefit, the decision and whether it is favourable."""

    def __init__(self, probe: Probe, columns: Sequence[Coded]) -> None:
        self.probe = probe
        # Rows added to the pool hold values that nobody else need have.
        extra = np.full(len(probe.pool) - len(columns[0].codes), -1)
        self._codes = [np.r_[column.codes, extra] for column in columns]
        self._before = self._ask(probe.unchanged(np.arange(len(columns[0].codes))))
        self.scores = self._before[:, :-3]
        self.benefit, decisions, self.selected = self._before[:, -3:].T
        self.decisions = decisions.astype(np.int64) if decisions.min() >= 0 else None

    def _ask(self, picks: Ints) -> Floats:
        predictor, prediction = self.probe.predictor, self.probe.predict(picks)
        decisions = np.full(len(picks), -1) if prediction.decision is None else prediction.decision
        scores = np.eye(len(predictor.task.decisions))[decisions] if prediction.score is None else prediction.score
        is_selected = predictor.task.cut.is_favourable(decisions)
        return np.asarray(np.column_stack([scores, predictor.benefit_of(prediction), decisions, is_selected]), float)

    def run(self, trials: Sequence[Trial]) -> list[Outcome]:
        return [outcome for batch in self._batches(trials) for outcome in self._run_batch(batch)]

    def _batches(self, trials: Sequence[Trial]) -> Iterator[list[Trial]]:
        batch: list[Trial] = []
        cells = 0
        for trial in trials:
            batch.append(trial)
            cells += len(trial.subjects.people) * trial.subjects.runs * len(self._codes)
            if cells >= _CELLS_AT_ONCE or trial is trials[-1]:
                yield batch
                batch, cells = [], 0

    def _changed_rows(self, trial: Trial) -> tuple[Ints, Ints]:
        """Which rows really differ, and their picks. The model need not be asked about the rest."""
        rows = trial.subjects.rows
        differs = np.zeros(len(rows), bool)
        for index, donors in trial.donors.items():
            differs |= self._codes[index][donors] != self._codes[index][rows]
        picks = self.probe.unchanged(rows[differs])
        for index, donors in trial.donors.items():
            picks[:, index] = donors[differs]
        return np.flatnonzero(differs), picks

    def _run_batch(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        places, picks = zip(*map(self._changed_rows, trials), strict=True)
        ends = np.cumsum([len(each) for each in places])
        answers = self._ask(np.concatenate(picks)) if ends[-1] else self._before[:0]
        for trial, where, after in zip(trials, places, np.split(answers, ends[:-1]), strict=True):
            rows = trial.subjects.rows
            flat = np.zeros((len(rows), answers.shape[1]))
            flat[where] = self._before[rows[where]] - after
            moved = flat.reshape(trial.subjects.runs, -1, answers.shape[1])
            yield Outcome(moved[..., :-3], moved[..., -3], 1.0 * (moved[..., -2] != 0), moved[..., -1])
