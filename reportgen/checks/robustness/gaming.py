"""Search for changes, within people's own power, that turn a refusal round."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.deciding import amounts
from reportgen.checks.robustness.faults import Bench, Trial
from reportgen.deferred import pd
from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.probe import Probe
    from reportgen.stats.mass import Bools, Floats, Ints

MOST_PEOPLE = 1000
METRIC = "gaming_rate"
_CELLS_A_ROUND = 600_000
_FEWEST_PEOPLE = 50
_ROUNDS = 3
_GUESSES = 40
_MOST_CATEGORIES = 12
_PERCENTILES = np.array([1, 5, 10, 25, 50, 75, 90, 95, 99]) / 100


@dataclass(frozen=True)
class _Lever:
    name: str
    place: int
    options: Ints
    """For each person, the sample rows whose values they could take. One that is barred is their own row."""


def search(bench: Bench, inputs: Inputs) -> Trial:
    cut, columns = inputs.task.cut, inputs.spec.columns
    ways = {name: columns[name].change for name in bench.frame if name in columns}
    if not any(ways.values()):
        return Trial(METRIC, why_not="Gaming was not tried. Say what people can change, with `change` under `columns`.")
    if not cut.favourable:
        return Trial(METRIC, why_not="Gaming was not tried. Say which decision people want, with `data.favourable`.")
    refused = np.flatnonzero(~cut.is_favourable(bench.decisions))
    found = {name: _lever(bench.frame, name, way) for name, way in ways.items() if way and way != "fixed"}
    levers = [lever for lever in found.values() if lever]
    unordered = tuple(name for name, lever in found.items() if lever is None)
    if not found:
        return Trial(METRIC, why_not="No input is declared as one that people can change, so gaming was not tried.")
    if not levers:
        return Trial(METRIC, rejected=unordered)
    if not len(refused):
        return Trial(METRIC, why_not="Nobody in the sample was refused, so gaming was not tried.")
    cells = sum(lever.options.shape[1] for lever in levers) * bench.frame.shape[1]
    refused = refused[: np.clip(_CELLS_A_ROUND // cells, _FEWEST_PEOPLE, MOST_PEOPLE)]
    try:
        won, alone = _Search(bench.probe(bench.frame), levers, bench.rng).run(refused)
    except InputError:
        return Trial(METRIC, why_not="The model stops with an error on changed inputs, so gaming was not measured.")
    return Trial(METRIC, refused, won, alone, unordered)


def _levels(column: pd.Series) -> Floats | None:
    """The column as numbers in its own order, if it has one."""
    if column.dtype.kind in "bmM" or getattr(column.dtype, "ordered", False):
        codes = pd.factorize(column, sort=True)[0]
        return np.where(codes < 0, np.nan, codes)
    return amounts(column)


def _lever(frame: pd.DataFrame, name: str, way: str) -> _Lever | None:
    own, levels = np.arange(len(frame))[:, None], _levels(frame[name])
    if levels is None and way != "any":
        return None
    if levels is None:
        codes = pd.factorize(frame[name])[0]
        values, rows, sizes = np.unique(codes, return_index=True, return_counts=True)
        rows = rows[np.argsort(-sizes * (values >= 0), kind="stable")[: min(_MOST_CATEGORIES, (values >= 0).sum())]]
    else:
        order = np.argsort(levels, kind="stable")[: (~np.isnan(levels)).sum()]
        rows = order[np.unique(levels[order], return_index=True)[1]]
        if len(rows) > _MOST_CATEGORIES:
            rows = order[(_PERCENTILES * (len(order) - 1)).round().astype(int)]
    allowed = np.ones((len(frame), len(rows)), bool)
    if levels is not None and way != "any":
        allowed = levels[rows] > levels[own] if way == "up" else levels[rows] < levels[own]
    return _Lever(name, list(frame).index(name), np.hstack([own, np.where(allowed, rows, own)]))


@dataclass(frozen=True)
class _Search:
    probe: Probe
    levers: list[_Lever]
    rng: np.random.Generator

    def run(self, people: Ints) -> tuple[Bools, dict[str, Bools]]:
        """Who can win, and who can with each input alone. Every win is a row that the model was really asked about."""
        current = self.probe.unchanged(people)
        won, alone = np.zeros(len(people), bool), dict[str, "Bools"]()
        searching = np.arange(len(people))
        for _ in range(_ROUNDS if len(self.levers) > 1 else 1):
            wins, better = self._step(people[searching], current[searching])
            alone = alone or {lever.name: each for lever, each in zip(self.levers, wins, strict=False)}
            won[searching] = np.any(wins, axis=0)
            moved = (better != current[searching]).any(axis=1)
            current[searching] = better
            searching = searching[moved & ~won[searching]]
            if not len(searching):
                break
        if len(self.levers) > 1 and not self.probe.predictor.model.score and not won.all():
            won[~won] = self._guess(people[~won])
        return won, alone

    def _ask(self, picks: Ints) -> tuple[Bools, Floats]:
        """`picks` is shaped (person, attempt, input)."""
        predictor, prediction = self.probe.predictor, self.probe.predict(picks.reshape(-1, picks.shape[-1]))
        wins = predictor.task.cut.is_favourable(np.asarray(prediction.decision))
        return wins.reshape(picks.shape[:2]), predictor.benefit_of(prediction).reshape(picks.shape[:2])

    def _step(self, people: Ints, current: Ints) -> tuple[list[Bools], Ints]:
        """Try each change alone, then every input's best change together. Gives the wins, and the best rows found."""
        ends = np.cumsum([0, *(lever.options.shape[1] for lever in self.levers)])
        spans = [slice(ends[index], ends[index + 1]) for index in range(len(self.levers))]
        singles = np.repeat(current[:, None], ends[-1], axis=1)
        for lever, span in zip(self.levers, spans, strict=True):
            singles[:, span, lever.place] = lever.options[people]
        wins, benefit = self._ask(singles)
        together, each = current.copy(), np.arange(len(people))
        for lever, span in zip(self.levers, spans, strict=True):
            together[:, lever.place] = lever.options[people, benefit[:, span].argmax(axis=1)]
        joint_wins, joint_benefit = self._ask(together[:, None])
        best = np.where(joint_benefit >= benefit.max(axis=1)[:, None], together, singles[each, benefit.argmax(axis=1)])
        return [*(np.asarray(wins[:, span].any(axis=1)) for span in spans), joint_wins[:, 0]], best

    def _guess(self, people: Ints) -> Bools:
        """A model with no score gives no hint of getting closer, so try combinations at random."""
        picks = np.repeat(self.probe.unchanged(people)[:, None], _GUESSES, axis=1)
        for lever in self.levers:
            picks[:, :, lever.place] = lever.options[people][
                :, self.rng.integers(lever.options.shape[1], size=_GUESSES)
            ]
        return np.asarray(self._ask(picks)[0].any(axis=1))
