"""Drift of each input, of the model's output and of the group mix, with blanks and new categories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.monitoring.periods import PERIOD, Timeline, bands
from reportgen.deferred import nw
from reportgen.stats import drift
from reportgen.stats.estimates import rate
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.wording import capital, figure, percent, quoted, series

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
        yield None, self.mass.by(self.bins, size)
        table = self.mass.by(self.periods * size + self.bins, len(timeline.names) * size)
        for code, name in enumerate(timeline.names):
            yield name, table[code * size : (code + 1) * size]


def _mass(sums: pd.DataFrame) -> Mass:
    """`Dataset.sums` ends with the rows, their weight and their squared weight."""
    return Mass(*sums.iloc[:, -3:].to_numpy(float).T)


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
        sample = self.inputs.sample(reference, EDGE_ROWS)
        frame, skipped = sample.frame, dict[str, list[str]]()
        for name in self.inputs.features:
            if why := self._obstacle(name, frame):
                skipped.setdefault(why, []).append(quoted(name))
            elif reference.is_numeric(name) and watched.is_numeric(name):
                self._number(name, drift.bin_edges(frame[name].to_numpy(float, na_value=np.nan), sample.mass.w))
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

    def _number(self, name: str, edges: Floats) -> None:
        blank = len(edges) + 1

        def code(dataset: Dataset) -> nw.Expr:
            number = nw.col(name).cast(nw.Float64)
            return bands(number, edges).fill_null(0) + number.is_null().cast(nw.Int16) * blank

        watched = self.timeline.dataset
        before = self.reference.sums({"bin": code(self.reference)})
        now = watched.sums({PERIOD: nw.col(PERIOD), "bin": code(watched)})
        earlier = _mass(before).by(before["bin"].to_numpy(int), blank + 1)
        self._input(name, Binned(earlier, now[PERIOD].to_numpy(int), now["bin"].to_numpy(int), _mass(now), blank))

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
        self._psi("drift", name, quoted(name), binned, feature=name)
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
        for period, now in binned.by_period(self.timeline):
            share = rate(np.arange(len(now.n)) == len(now.n) - 1, now)
            says = f"In {self.timeline.when(period)}, {percent(share.value or 0)} of people {verb} {quoted(name)}"
            reading = self.sheet.add(
                metric, share, dataset=self.timeline.dataset.name, period=period, feature=name, says=says
            )
            self.sheet.screens.append(Screen(reading, max=usual + MORE_UNKNOWNS, advice=advice))

    def of_output(self, now: Tally) -> None:
        """Always against the test table, since a model is surer of the rows that it learnt from."""
        before = self.inputs.tally(self.inputs.test)
        if before.score is not None and now.score is not None and now.score.ndim == 1:
            edges = drift.bin_edges(before.score, before.mass.w)
            earlier, bins = (np.searchsorted(edges, scores, side="right") for scores in (before.score, now.score))
            size, what = len(edges) + 1, "the model’s score"
        elif before.decision is not None and now.decision is not None:
            earlier, bins, size, what = before.decision, now.decision, len(self.inputs.task.decisions), "the decisions"
        else:
            return
        # Scores are held turned towards the positive label, so a reversed one would be described the wrong way up.
        ordered = size if what.endswith("score") and not self.inputs.task.is_reversed else 0
        binned = Binned(before.mass.by(earlier, size), now.groups[PERIOD], bins, now.mass, ordered)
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
            how = "differed from" if abs(lean) < 0.1 else f"ran {'higher' if lean > 0 else 'lower'} than in"
            size = figure(index.value or 0, "number")
            reading = self.sheet.add(
                metric,
                index,
                dataset=self.timeline.dataset.name,
                period=period,
                feature=feature,
                attribute=attribute,
                says=(
                    f"{capital(what)} in {self.timeline.when(period)} {how} the {against} data, with a drift "
                    f"(PSI) of {size}"
                ),
            )
            self.rows.setdefault(row, []).append(reading)
            advice = "What was measured at release may not hold for these people."
            advice = advice if self.inputs.production else "Check how the tables were split."
            self.sheet.screens.append(Screen(reading, max=self.alert_level, advice=advice))
