"""Put realistic faults into people's inputs, seek changes that they could make, and see whose decision changes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Change, Probe, jittered
from reportgen.checks.robustness import GAMING, USUAL_NOISE, RobustnessOptions, report
from reportgen.checks.robustness.report import MOST_GAMED, MOST_INPUTS, Trial, Tried
from reportgen.core.limits import clear
from reportgen.core.result import CheckResult
from reportgen.data import Cells, Inputs, Prediction, Predictor
from reportgen.data.features import amounts
from reportgen.errors import InputError
from reportgen.stats.estimates import exact, gap, rate
from reportgen.stats.weights import Bools, Floats, Ints

UNSTABLE = 0.2
_ROWS_BY_INPUT = 5000
_TRIAL_ROWS = 64
# A model that rejects a fault in this many inputs, and accepts it in none, is not asked about the others of their kind.
_ENOUGH_REJECTED = 8
_UNSEEN = "a value never seen"

_CELLS_A_ROUND = 600_000
_FEWEST_PEOPLE = 50
_ROUNDS = 3
_GUESSES = 40
_MOST_CATEGORIES = 12
_PERCENTILES = np.array([1, 5, 10, 25, 50, 75, 90, 95, 99]) / 100


def run(result: CheckResult, inputs: Inputs, options: RobustnessOptions) -> None:
    if found := inputs.audited and inputs.audited.unsteadiness:
        # In the trials, the model's own noise would be taken for the effect of a change.
        share = exact(found.changed / found.tried, found.tried)
        unsteady = result.add("unsteady_rate", share, says=report.UNSTEADY.format(found.says))
        result.alert(unsteady, report.ONE_RUN, max=0)
        report.write_unsteady(result, unsteady, found.says)
        return
    predictor, people = inputs.need_predictor(report.NO_MODEL), inputs.sample(inputs.test, options.sample)
    frame = people.frame[list(predictor.features)]
    faults = Faults(predictor, frame, *predictor.decided(frame), inputs.random("robustness"))
    noise = faults.noise(options.noise, {*options.exact, *predictor.model.categorical})
    trials = [noise, faults.blanks(), faults.unseen(), try_gaming(faults, inputs)]
    tried = [_record(result, inputs, people[each.rows], each) if len(each.rows) else Tried(each) for each in trials]
    if tried[0].overall and options.noise <= USUAL_NOISE:
        result.alert(tried[0].overall, report.ARBITRARY, max=UNSTABLE)
    report.write(result, inputs, tried, len(people), options.noise)


def _record(result: CheckResult, inputs: Inputs, people: Cells, trial: Trial) -> Tried:
    add, weights, groups, leads = partial(result.add, trial.metric), people.weights, [], []
    overall = add(rate(trial.changed, weights), says=report.says(trial.metric))
    for group, inside in inputs.groups_in(people):
        own, others = (rate(trial.changed[side], weights[side]) for side in (inside, ~inside))
        groups.append(add(own, group=group, says=report.says(trial.metric, group)))
        leads.append(replace(groups[-1], estimate=gap(own, others)))
    by_input = [add(rate(changed, weights[: len(changed)]), feature=name) for name, changed in trial.by_input.items()]
    return Tried(
        trial, overall, groups, by_input, next((groups[leads.index(each)] for each in clear(leads, max=0)), None)
    )


@dataclass(frozen=True)
class Faults:
    predictor: Predictor
    frame: pd.DataFrame
    before: Prediction
    decisions: Ints
    rng: np.random.Generator

    def probe(self, pool: pd.DataFrame) -> Probe:

        return Probe(self.predictor, pool, self.before)

    def noise(self, size: float, exact: Collection[str]) -> Trial:
        numbers = {at: amounts(self.frame[name]) for at, name in enumerate(self.frame) if name not in exact}
        movable = {at: values for at, values in numbers.items() if values is not None}
        change = Change(
            np.arange(len(self.frame)), {at: jittered(values, size, self.rng) for at, values in movable.items()}
        )
        if all(np.array_equal(values[change.donors[at]], values, equal_nan=True) for at, values in movable.items()):
            return Trial("noise_flip_rate", why_not=report.NO_NUMBER)
        if (changed := self._flips(self.probe(self.frame), change)) is None:
            return Trial("noise_flip_rate", why_not=report.FAILS_ON_NOISE)
        return Trial("noise_flip_rate", change.rows, changed)

    def blanks(self) -> Trial:
        return self._one_input("blank_flip_rate", list(self.frame), _with_blank)

    def unseen(self) -> Trial:
        names = [name for name in self.frame if self.frame[name].dtype.kind in "OU"]
        return self._one_input("unseen_flip_rate", names, _with_unseen)

    def _one_input(self, metric: str, names: Sequence[str], spoil: Callable[[pd.Series], pd.Series]) -> Trial:
        """Everyone gets the fault in one input. The first few also get it in each, to tell the inputs apart."""
        names = [names[index] for index in self.rng.permutation(len(names))[:MOST_INPUTS]]
        if not names:
            return Trial(metric)
        probes, refused = self._probes(names, spoil)
        working = {name for _, group in probes for name in group}
        accepted, rejected = [n for n in self.frame if n in working], tuple(n for n in self.frame if n in refused)
        if not accepted:
            return Trial(metric, rejected=rejected)
        people = len(self.frame)
        few = min(people, _ROWS_BY_INPUT // len(accepted))
        rows = np.concatenate([np.arange(people), np.tile(np.arange(few), len(accepted))])
        places = self.frame.columns.get_indexer(pd.Index(accepted))
        columns = np.concatenate([self.rng.choice(places, people), np.repeat(places, few)])
        changed = np.zeros(len(rows), bool)
        for probe, group in probes:
            own = np.isin(columns, self.frame.columns.get_indexer(pd.Index(group)))
            if (flips := self._flips(probe, Change.one_each(rows[own], columns[own], people))) is None:
                return Trial(metric, why_not=report.FAILS_ON_FAULTS)
            changed[own] = flips
        by_input = dict(zip(accepted, changed[people:].reshape(-1, few), strict=True))
        return Trial(metric, rows[:people], changed[:people], by_input, rejected)

    def _probes(
        self, names: Sequence[str], spoil: Callable[[pd.Series], pd.Series]
    ) -> tuple[list[tuple[Probe, list[str]]], set[str]]:
        """Probes whose last pool row holds the fault, each with the inputs that accept it, and those that reject it.

        A blank can change its column's type, which must not be taken for the effect of another column's fault. So
        inputs share a probe only if that leaves the unchanged rows' decisions alone.
        """
        rows = np.arange(min(len(self.frame), _TRIAL_ROWS))
        longer = self.frame.take(np.append(np.arange(len(self.frame)), 0)).reset_index(drop=True)

        def attempt(group: list[str]) -> list[tuple[Probe, list[str]]]:
            probe = self.probe(longer.assign(**{name: spoil(self.frame[name]) for name in group}))
            picks = probe.picks(np.concatenate([rows, np.zeros(len(group), np.int64)]))
            picks[len(rows) + np.arange(len(group)), self.frame.columns.get_indexer(pd.Index(group))] = len(self.frame)
            try:
                decisions = np.asarray(self.predictor.predict(probe.frame(picks)).decision)
            except InputError:
                return []
            return [(probe, group)] if len(group) == 1 or (decisions[rows] == self.decisions[rows]).all() else []

        refused: set[str] = set()

        def singly(kind: list[str]) -> list[tuple[Probe, list[str]]]:
            found: list[tuple[Probe, list[str]]] = []
            for place, name in enumerate(kind):
                if place == _ENOUGH_REJECTED and not found:
                    break
                found += (one := attempt([name]))
                refused.update(() if one else [name])
            return found

        if together := attempt(list(names)):
            return together, refused
        numeric = [name for name in names if self.frame[name].dtype.kind in "iufb"]
        kinds = [kind for kind in (numeric, [name for name in names if name not in numeric]) if kind]
        return [each for kind in kinds for each in (len(kinds) > 1 and attempt(kind)) or singly(kind)], refused

    def _flips(self, probe: Probe, change: Change) -> Bools | None:
        """None if the model stops with an error."""
        try:
            return np.asarray(next(probe.after([change])).decision != self.decisions[change.rows])
        except InputError:
            return None


def _with_blank(column: pd.Series) -> pd.Series:
    return column.reindex(range(len(column) + 1))


def _with_unseen(column: pd.Series) -> pd.Series:
    longer = _with_blank(column)
    if isinstance(longer.dtype, pd.CategoricalDtype):
        longer = longer.cat.add_categories([_UNSEEN])
    longer.iloc[-1] = _UNSEEN
    return longer


@dataclass(frozen=True)
class _Lever:
    name: str
    place: int
    options: Ints
    """For each person, the sample rows whose values they could take. One that is barred is their own row."""


def try_gaming(faults: Faults, inputs: Inputs) -> Trial:
    cut, columns = inputs.task.cut, inputs.spec.columns
    ways = {name: columns[name].change for name in faults.frame if name in columns}
    if not any(ways.values()):
        return Trial(GAMING, why_not=report.NO_CHANGE)
    if not cut.favourable:
        return Trial(GAMING, why_not=report.NO_FAVOURABLE)
    refused = np.flatnonzero(~cut.is_favourable(faults.decisions))
    found = {name: _lever(faults.frame, name, way) for name, way in ways.items() if way and way != "fixed"}
    levers = [lever for lever in found.values() if lever]
    unordered = tuple(name for name, lever in found.items() if lever is None)
    if not found:
        return Trial(GAMING, why_not=report.ALL_FIXED)
    if not levers:
        return Trial(GAMING, rejected=unordered)
    if not len(refused):
        return Trial(GAMING, why_not=report.NOBODY_REFUSED)
    cells = sum(lever.options.shape[1] for lever in levers) * faults.frame.shape[1]
    refused = refused[: np.clip(_CELLS_A_ROUND // cells, _FEWEST_PEOPLE, MOST_GAMED)]
    try:
        won, alone = _Search(faults.probe(faults.frame), levers, faults.rng).run(refused)
    except InputError:
        return Trial(GAMING, why_not=report.FAILS_ON_CHANGES)
    return Trial(GAMING, refused, won, alone, unordered)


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
        current = self.probe.picks(people)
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
        picks = np.repeat(self.probe.picks(people)[:, None], _GUESSES, axis=1)
        for lever in self.levers:
            picks[:, :, lever.place] = lever.options[people][
                :, self.rng.integers(lever.options.shape[1], size=_GUESSES)
            ]
        return np.asarray(self._ask(picks)[0].any(axis=1))
