"""Put realistic faults into people's inputs, and see whose decision changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.deciding import amounts
from reportgen.deferred import pd
from reportgen.errors import InputError
from reportgen.stats.jitter import jittered

if TYPE_CHECKING:
    from reportgen.inputs.predictor import Predictor
    from reportgen.inputs.probe import Probe
    from reportgen.stats.mass import Bools, Ints

MOST_INPUTS = 50
_ROWS_BY_INPUT = 5000
_TRIAL_ROWS = 64
# A model that rejects a fault in this many inputs, and accepts it in none, is not asked about the others of their kind.
_ENOUGH_REJECTED = 8
_UNSEEN = "a value never seen"


@dataclass(frozen=True)
class Trial:
    metric: str
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The people tried, by position in the sample."""
    changed: Bools = field(default_factory=lambda: np.empty(0, bool))
    by_input: dict[str, Bools] = field(default_factory=dict)
    """Each input alone, for the first of `rows`."""
    rejected: tuple[str, ...] = ()
    """The inputs in which the fault stops the model, or for gaming, those that could not be searched."""
    why_not: str = ""
    """A sentence, if there was nothing to try."""


@dataclass(frozen=True)
class Bench:
    predictor: Predictor
    frame: pd.DataFrame
    decisions: Ints
    rng: np.random.Generator

    def probe(self, pool: pd.DataFrame) -> Probe:
        from reportgen.inputs.probe import Probe

        return Probe(self.predictor, pool)

    def noise(self, size: float, exact: Collection[str]) -> Trial:
        probe, rows = self.probe(self.frame), np.arange(len(self.frame))
        picks, moved = probe.unchanged(rows), False
        for place, name in enumerate(probe.features):
            if name not in exact and (values := amounts(self.frame[name])) is not None:
                picks[:, place] = jittered(values, size, self.rng)
                moved |= not np.array_equal(values[picks[:, place]], values, equal_nan=True)
        if not moved:
            return Trial("noise_flip_rate", why_not="No input is a number that noise of this size would move.")
        try:
            return Trial("noise_flip_rate", rows, np.asarray(probe.predict(picks).decision != self.decisions))
        except InputError:
            return Trial("noise_flip_rate", why_not="The model stops with an error on slightly changed numbers.")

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
            if (decisions := self._spoilt(probe, rows[own], columns[own])) is None:
                return Trial(metric, why_not="The model stops with an error on some people’s faulty inputs.")
            changed[own] = decisions != self.decisions[rows[own]]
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
            picks = probe.unchanged(np.concatenate([rows, np.zeros(len(group), np.int64)]))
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

    def _spoilt(self, probe: Probe, rows: Ints, columns: Ints) -> Ints | None:
        picks = probe.unchanged(rows)
        picks[np.arange(len(rows)), columns] = len(self.frame)
        try:
            return probe.predict(picks).decision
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
