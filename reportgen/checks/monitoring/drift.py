"""Drift of each input, of the model's output and of the group mix, with blanks and new categories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.deciding import input_name
from reportgen.checks.monitoring.periods import PERIOD, Timeline, bands, undivided
from reportgen.deferred import nw
from reportgen.stats import drift
from reportgen.stats.estimates import Estimate, rate
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.wording import capital, figure, percent, series

if TYPE_CHECKING:
    from reportgen.deferred import pd
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.dataset import Dataset
    from reportgen.inputs.tally import Tally

SOME_DRIFT, MUCH_DRIFT = 0.1, 0.25
MORE_UNKNOWNS = 0.05
EDGE_ROWS = 20_000
MOST_CATEGORIES = 20
MOST_DISTINCT = 5_000
# Beyond this many inputs, the share moved is given by period only if the spec asks for it.
_NARROW = 50


@dataclass(frozen=True)
class Binned:
    """One thing's bins in the reference table, and each cell's period and bin in the table that is watched."""

    before: Mass
    periods: Ints
    bins: Ints
    mass: Mass
    ordered: int = 0
    """How many of the bins, from the first, run from low to high."""

    def by_period(self, timeline: Timeline) -> Iterator[tuple[str | None, Mass]]:
        size = len(self.before.n)
        periods = max(len(timeline.names), 1)
        table = self.mass.by(self.periods * size + self.bins, periods * size)
        yield None, table.by(np.tile(np.arange(size), periods), size)
        for code, name in enumerate(timeline.names):
            yield name, table[code * size : (code + 1) * size]


def _mass(sums: pd.DataFrame) -> Mass:
    """`Dataset.sums` ends with the rows, their weight and their squared weight."""
    return Mass(*sums.iloc[:, -3:].to_numpy(float).T)


def _in_words(index: Estimate, lean: float) -> tuple[str, str]:
    """How something moved, and how far by the conventions of the PSI. Noise alone gives a small table a high one."""
    value, least = index.value or 0, index.interval()[0]
    if value <= SOME_DRIFT:
        return "stayed close to", "a small"
    if least <= SOME_DRIFT:
        return "may have differed from", "an uncertain"
    how = "differed from" if abs(lean) < 0.1 else f"ran {'higher' if lean > 0 else 'lower'} than in"
    return how, "a large" if least > MUCH_DRIFT else "a clear"


@dataclass(frozen=True)
class _Counter:
    """Counts one table's people by period and by band of a number."""

    dataset: Dataset

    @cached_property
    def _rows(self) -> tuple[Ints, Floats | None]:
        weight = self.dataset.weight
        return self._numbers(PERIOD).astype(np.int64), self._numbers(weight) if weight else None

    def _numbers(self, name: str) -> Floats:
        assert isinstance(self.dataset.frame, nw.DataFrame)
        return np.asarray(self.dataset.frame[name].cast(nw.Float64).to_numpy(), float)

    def count(self, name: str, edges: Floats) -> tuple[Ints, Ints, Mass]:
        """Each cell's period, band and people. Blanks have the last band."""
        blank = len(edges) + 1
        if self.dataset.is_lazy:
            number = nw.col(name).cast(nw.Float64)
            band = bands(number, edges).fill_null(0) + number.is_null().cast(nw.Int16) * blank
            sums = self.dataset.sums({PERIOD: nw.col(PERIOD), "bin": band})
            return sums[PERIOD].to_numpy(int), sums["bin"].to_numpy(int), _mass(sums)
        # In memory, building that expression for each of hundreds of inputs takes far longer than the counting.
        values, (periods, weights) = self._numbers(name), self._rows
        cells = periods * (blank + 1) + sum((values >= edge for edge in edges), np.isnan(values) * np.int8(blank))
        n = np.bincount(cells).astype(float)
        mass = Mass(n, n, n) if weights is None else Mass.of_rows(weights).by(cells, len(n))
        periods, bins = np.divmod(np.flatnonzero(n), blank + 1)
        return periods, bins, mass[n > 0]


@dataclass
class Drift:
    sheet: Sheet
    inputs: Inputs
    timeline: Timeline
    reference: Dataset
    asked_for: set[str]
    rows: dict[str, list[Reading]] = field(default_factory=dict)
    """Each thing's drift over the whole table and then in each period, by its name in a chart."""

    @property
    def alert_level(self) -> float:
        """A test table that differs from the training table was at least tested, so it takes more to matter."""
        return SOME_DRIFT if self.inputs.production else MUCH_DRIFT

    def of_inputs(self) -> None:
        watched, reference = self.timeline.dataset, self.reference
        before = _Counter(undivided(reference).dataset)
        sample = self.inputs.sample(reference, EDGE_ROWS)
        frame, skipped = sample.frame, dict[str, list[str]]()
        for name in self.inputs.features:
            if why := self._obstacle(name, frame):
                skipped.setdefault(why, []).append(input_name(self.inputs, name))
            elif reference.is_numeric(name) and watched.is_numeric(name):
                self._input(name, self._number(name, frame[name], sample.mass, before))
            else:
                self._category(name)
        if skipped and self.inputs.knows_features:
            reasons = "; ".join(f"{series(names, most=4)} ({why})" for why, names in skipped.items())
            message = f"Drift was not measured for {reasons}."
            self.sheet.cannot_assess("inputs_compared", message, holds_release=False, dataset=watched.name)

    def _obstacle(self, name: str, sample: pd.DataFrame) -> str | None:
        tables = (self.reference, self.timeline.dataset)
        if lacking := [table.name for table in tables if not table.has(name)]:
            return f"not in the {lacking[0]} table"
        if self.reference.schema[name].is_temporal():
            return "dates always move"
        if not any(table.is_numeric(name) for table in tables):
            is_free_text = sample[name].nunique() > min(max(len(sample) / 2, MOST_CATEGORIES), MOST_DISTINCT)
            return "too many different values" if is_free_text else None
        others = [table for table in tables if not table.is_numeric(name) and table.schema[name] != nw.Boolean]
        if others and sample[name].nunique() > MOST_CATEGORIES and others[0].distinct(name)[name].notna().any():
            return f"text in the {others[0].name} table but numbers in the other"
        return None

    @cached_property
    def _now(self) -> _Counter:
        return _Counter(self.timeline.dataset)

    def _number(self, name: str, sample: pd.Series, mass: Mass, before: _Counter) -> Binned:
        edges = drift.bin_edges(sample.to_numpy(float, na_value=np.nan), mass.w)
        _, bins, earlier = before.count(name, edges)
        return Binned(earlier.by(bins, len(edges) + 2), *self._now.count(name, edges), len(edges) + 1)

    def _category(self, name: str) -> None:
        from reportgen.inputs.coding import encode, spellings

        watched = self.timeline.dataset
        sizes = Counter({key: ways.total() for key, ways in sorted(spellings([self.reference], name).items())})
        # A rare category's share is mostly noise, so the rare ones share a bin with the new ones.
        common = [key for key, rows in sizes.most_common(MOST_CATEGORIES) if rows >= self.reference.rows / 100]
        codes, other = {key: code for code, key in enumerate(common)}, len(common)
        before, now = self.reference.distinct(name), watched.sums({PERIOD: nw.col(PERIOD), name: nw.col(name)})
        earlier, bins = (encode(table[name], codes, other=other, blank=other + 1) for table in (before, now))
        periods, mass = now[PERIOD].to_numpy(int), _mass(now)
        self._input(name, Binned(_mass(before).by(earlier, other + 2), periods, bins, mass))

        tables = [table for table in (self.inputs.train, self.inputs.test) if table and table.name != watched.name]
        seen = spellings(tables, name)
        is_new = encode(now[name], dict.fromkeys(seen, 0), blank=0, other=1)
        if is_new.any() or "new_category_share" in self.asked_for:
            # Good and Turing: chance brings unseen categories about as often as there were categories seen once.
            chance = sum(ways.total() == 1 for ways in seen.values()) / sum(t.rows for t in tables if t.has(name))
            new = Binned(Mass.of_rows(np.zeros(2)), periods, is_new, mass)
            advice = "The model never learnt what such a category means."
            self._last_bin("new_category_share", name, new, 2 * chance, "had a new category in", advice)

    def _input(self, name: str, binned: Binned) -> None:
        self._psi("drift", name, input_name(self.inputs, name), binned, feature=name)
        by_period = len(self.inputs.features) <= _NARROW or "moved_share" in self.asked_for
        for period, now in binned.by_period(self.timeline):
            if period is None or by_period:
                moved = drift.moved_share(now, binned.before)
                self.sheet.add("moved_share", moved, dataset=self.timeline.dataset.name, period=period, feature=name)
        is_blank = np.arange(len(binned.before.n)) == len(binned.before.n) - 1
        if is_blank[binned.bins].any() or "missing_share" in self.asked_for:
            usual = rate(is_blank, binned.before).interval()[1]
            advice = f"That is clearly more than in the {self.reference.name} data. Check how it is collected."
            self._last_bin("missing_share", name, binned, usual, "had a blank", advice)

    def _last_bin(self, metric: str, name: str, binned: Binned, usual: float, verb: str, advice: str) -> None:
        what = input_name(self.inputs, name)
        for period, now in binned.by_period(self.timeline):
            share = rate(np.arange(len(now.n)) == len(now.n) - 1, now)
            says = f"{capital(self.timeline.when(period))}, {percent(share.value or 0)} of people {verb} {what}"
            reading = self.sheet.add(
                metric, share, dataset=self.timeline.dataset.name, period=period, feature=name, says=says
            )
            self.sheet.screens.append(Screen(reading, max=usual + MORE_UNKNOWNS, advice=advice))

    def of_output(self, now: Tally) -> None:
        """Always against the test table, since a model is surer of the rows that it learnt from."""
        from reportgen.inputs.dataset import SCORE

        test = self.inputs.test
        if test.has(SCORE) and self.timeline.dataset.has(SCORE):
            # Not from the tally: a large table's moves each score to the middle of a bin, which can look like drift.
            sample, before = self.inputs.sample(test, EDGE_ROWS), _Counter(undivided(test).dataset)
            scores = sample.source[SCORE].take(sample.positions)
            binned, what = self._number(SCORE, scores, sample.mass, before), "the model’s score"
        elif now.decision is not None and (tested := self.inputs.tally(test)).decision is not None:
            earlier = tested.mass.by(tested.decision, len(self.inputs.task.decisions))
            binned, what = Binned(earlier, now.groups[PERIOD], now.decision, now.mass), "the decisions"
        else:
            return
        self._psi("score_drift", f"({what})", what, binned)

    def of_groups(self, now: Tally) -> None:
        before = self.inputs.tally(self.reference)
        for attribute in self.inputs.attributes:
            if (name := attribute.name) in now.groups and name in before.groups:
                earlier = before.mass.by(before.groups[name], len(attribute.groups))
                binned = Binned(earlier, now.groups[PERIOD], now.groups[name], now.mass)
                self._psi("mix_drift", f"(mix by {name})", f"the mix of people by {name}", binned, attribute=name)

    def _psi(
        self, metric: str, row: str, what: str, binned: Binned, feature: str | None = None, attribute: str | None = None
    ) -> None:
        against = "test" if metric == "score_drift" else self.reference.name
        for period, now in binned.by_period(self.timeline):
            index = drift.psi(now, binned.before)
            lean = drift.lean(now.w[: binned.ordered], binned.before.w[: binned.ordered])
            how, size = _in_words(index, lean)
            says = (
                f"{capital(self.timeline.when(period))}, {what} {how} the {against} data: {size} shift, measured at "
                f"{figure(index.value or 0, 'number')}"
            )
            reading = self.sheet.add(
                metric,
                index,
                dataset=self.timeline.dataset.name,
                period=period,
                feature=feature,
                attribute=attribute,
                says=says,
            )
            self.rows.setdefault(row, []).append(reading)
            advice = "What was measured at release may not hold for these people."
            advice = advice if self.inputs.production else "Check how the tables were split."
            self.sheet.screens.append(Screen(reading, max=self.alert_level, advice=advice))
