"""Drift of each input, of the model's output and of the group mix, with blanks and new categories."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.checks.monitoring import report
from reportgen.checks.monitoring.plan import drift_alert
from reportgen.checks.monitoring.report import EDGE_ROWS
from reportgen.checks.monitoring.statistics import lean, moved_share, psi
from reportgen.core.result import CheckResult
from reportgen.data import Cells, Dataset, Inputs, Timeline
from reportgen.data.coding import band_of, banded, encode, quantile_edges, spellings
from reportgen.data.dataset import SCORE
from reportgen.data.people import weights_of
from reportgen.data.periods import PERIOD, undivided
from reportgen.stats.estimates import rate
from reportgen.stats.weights import Floats, Ints, Weights

MORE_UNKNOWNS = 0.05
MOST_CATEGORIES = 20
MOST_DISTINCT = 5_000
# Beyond this many inputs, the share moved is given by period only if the spec asks for it.
_NARROW = 50


@dataclass(frozen=True)
class Binned:
    """One thing's bins in the reference table, and each cell's period and bin in the table that is watched."""

    before: Weights
    periods: Ints
    bins: Ints
    weights: Weights
    ordered: int = 0
    """How many of the bins, from the first, run from low to high."""

    def by_period(self, timeline: Timeline) -> Iterator[tuple[str | None, Weights]]:
        size = len(self.before.n)
        periods = max(len(timeline.names), 1)
        table = self.weights.by(self.periods * size + self.bins, periods * size)
        yield None, table.by(np.tile(np.arange(size), periods), size)
        for code, name in enumerate(timeline.names):
            yield name, table[code * size : (code + 1) * size]


def _weights(sums: pd.DataFrame) -> Weights:
    return weights_of(sums)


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

    def count(self, name: str, edges: Floats) -> tuple[Ints, Ints, Weights]:
        """Each cell's period, band and people. Blanks have the last band."""
        blank = len(edges) + 1
        if self.dataset.is_lazy:
            band = banded(nw.col(name).cast(nw.Float64), list(edges)).fill_null(blank)
            sums = self.dataset.sums({PERIOD: nw.col(PERIOD), "bin": band})
            return sums[PERIOD].to_numpy(int), sums["bin"].to_numpy(int), _weights(sums)
        # In memory, building that expression for each of hundreds of inputs takes far longer than the counting.
        values, (periods, w) = self._numbers(name), self._rows
        cells = periods * (blank + 1) + band_of(values, edges)
        n = np.bincount(cells).astype(float)
        weights = Weights(n, n, n) if w is None else Weights.of_rows(w).by(cells, len(n))
        periods, bins = np.divmod(np.flatnonzero(n), blank + 1)
        return periods, bins, weights[n > 0]


@dataclass
class Drift:
    result: CheckResult
    inputs: Inputs
    timeline: Timeline
    reference: Dataset
    asked_for: set[str]

    def of_inputs(self) -> None:
        watched, reference = self.timeline.dataset, self.reference
        before = _Counter(undivided(reference).dataset)
        sample = self.inputs.sample(reference, EDGE_ROWS)
        frame, skipped = sample.frame, dict[str, list[str]]()
        for name in self.inputs.features:
            if why := self._obstacle(name, frame):
                skipped.setdefault(why, []).append(name)
            elif reference.is_numeric(name) and watched.is_numeric(name):
                self._input(name, self._number(name, frame[name], sample.weights, before))
            else:
                self._category(name)
        if skipped and self.inputs.knows_features:
            message = report.not_compared(self.inputs, skipped)
            self.result.cannot_assess("inputs_compared", message, holds_release=False, dataset=watched.name)

    @cached_property
    def _now(self) -> _Counter:
        return _Counter(self.timeline.dataset)

    def _number(self, name: str, sample: pd.Series, weights: Weights, before: _Counter) -> Binned:
        edges = quantile_edges(sample.to_numpy(float, na_value=np.nan), weights.w)
        _, bins, earlier = before.count(name, edges)
        return Binned(earlier.by(bins, len(edges) + 2), *self._now.count(name, edges), len(edges) + 1)

    def _category(self, name: str) -> None:

        watched = self.timeline.dataset
        sizes = Counter({key: ways.total() for key, ways in sorted(spellings([self.reference], name).items())})
        # A rare category's share is mostly noise, so the rare ones share a bin with the new ones.
        common = [key for key, rows in sizes.most_common(MOST_CATEGORIES) if rows >= self.reference.rows / 100]
        codes, other = {key: code for code, key in enumerate(common)}, len(common)
        before, now = self.reference.distinct(name), watched.sums({PERIOD: nw.col(PERIOD), name: nw.col(name)})
        earlier, bins = (encode(table[name], codes, other=other, blank=other + 1) for table in (before, now))
        periods, weights = now[PERIOD].to_numpy(int), _weights(now)
        self._input(name, Binned(_weights(before).by(earlier, other + 2), periods, bins, weights))

        tables = [table for table in (self.inputs.train, self.inputs.test) if table and table.name != watched.name]
        seen = spellings(tables, name)
        is_new = encode(now[name], dict.fromkeys(seen, 0), blank=0, other=1)
        if is_new.any() or "new_category_share" in self.asked_for:
            # Good and Turing: chance brings unseen categories about as often as there were categories seen once.
            chance = sum(ways.total() == 1 for ways in seen.values()) / sum(t.rows for t in tables if t.has(name))
            new = Binned(Weights.of_rows(np.zeros(2)), periods, is_new, weights)
            self._last_bin("new_category_share", name, new, 2 * chance, report.NEW_CATEGORY)

    def _input(self, name: str, binned: Binned) -> None:
        self._psi("drift", binned, feature=name)
        by_period = len(self.inputs.features) <= _NARROW or "moved_share" in self.asked_for
        for period, now in binned.by_period(self.timeline):
            if period is None or by_period:
                moved = moved_share(now, binned.before)
                self.result.add("moved_share", moved, dataset=self.timeline.dataset.name, period=period, feature=name)
        is_blank = np.arange(len(binned.before.n)) == len(binned.before.n) - 1
        if is_blank[binned.bins].any() or "missing_share" in self.asked_for:
            usual = rate(is_blank, binned.before).interval()[1]
            self._last_bin("missing_share", name, binned, usual, report.MORE_BLANKS.format(self.reference.name))

    def _last_bin(self, metric: str, name: str, binned: Binned, usual: float, advice: str) -> None:
        add = partial(self.result.add, metric, dataset=self.timeline.dataset.name, feature=name)
        for period, now in binned.by_period(self.timeline):
            says = report.had(metric, self.inputs.called(name), self.timeline.when(period))
            share = add(rate(np.arange(len(now.n)) == len(now.n) - 1, now), period=period, says=says)
            self.result.alert(share, advice, max=usual + MORE_UNKNOWNS)

    def of_output(self, now: Cells) -> None:
        """Always against the test table, since a model is surer of the rows that it learnt from."""

        test = self.inputs.test
        if test.has(SCORE) and self.timeline.dataset.has(SCORE):
            # Not from the cells: a large table's move each score to the middle of a bin, which can look like drift.
            sample, before = self.inputs.sample(test, EDGE_ROWS), _Counter(undivided(test).dataset)
            scores = sample.source[SCORE].take(sample.positions)
            self._psi("score_drift", self._number(SCORE, scores, sample.weights, before))
        elif now.decision is not None and (tested := self.inputs.cells(test)).decision is not None:
            earlier = tested.weights.by(tested.decision, len(self.inputs.task.decisions))
            self._psi("score_drift", Binned(earlier, now.groups[PERIOD], now.decision, now.weights))

    def of_groups(self, now: Cells) -> None:
        before = self.inputs.cells(self.reference)
        for attribute in self.inputs.attributes:
            if (name := attribute.name) in now.groups and name in before.groups:
                earlier = before.weights.by(before.groups[name], len(attribute.groups))
                binned = Binned(earlier, now.groups[PERIOD], now.groups[name], now.weights)
                self._psi("mix_drift", binned, attribute=name)

    def _psi(self, metric: str, binned: Binned, feature: str | None = None, attribute: str | None = None) -> None:
        add = partial(self.result.add, metric, dataset=self.timeline.dataset.name, feature=feature, attribute=attribute)
        what, against = (
            report.drifting(self.inputs, feature, attribute),
            "test" if metric == "score_drift" else self.reference.name,
        )
        for period, now in binned.by_period(self.timeline):
            index, upward = psi(now, binned.before), lean(now.w[: binned.ordered], binned.before.w[: binned.ordered])
            says = report.drifted(what, self.timeline.when(period), against, index, upward)
            advice = report.OTHER_PEOPLE if self.inputs.production else report.BADLY_SPLIT
            self.result.alert(add(index, period=period, says=says), advice, max=drift_alert(self.inputs))

    def _obstacle(self, name: str, sample: pd.DataFrame) -> str | None:
        tables = (self.reference, self.timeline.dataset)
        if lacking := [table.name for table in tables if not table.has(name)]:
            return report.NOT_IN_TABLE.format(lacking[0])
        if self.reference.schema[name].is_temporal():
            return report.A_DATE
        if not any(table.is_numeric(name) for table in tables):
            is_free_text = sample[name].nunique() > min(max(len(sample) / 2, MOST_CATEGORIES), MOST_DISTINCT)
            return report.FREE_TEXT if is_free_text else None
        others = [table for table in tables if not table.is_numeric(name) and table.schema[name] != nw.Boolean]
        if others and sample[name].nunique() > MOST_CATEGORIES and others[0].distinct(name)[name].notna().any():
            return report.OTHER_TYPE.format(others[0].name)
        return None
