"""Drift of each input, of the model's output and of the group mix, with blanks, rare values and new categories."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import narwhals as nw
import numpy as np

from reportgen.checks.monitoring import MonitoringOptions, report
from reportgen.checks.monitoring.bands import (
    MOST_CATEGORIES,
    Binned,
    Tally,
    category_bands,
    in_periods,
    number_bands,
    whole,
)
from reportgen.checks.monitoring.plan import drift_alert
from reportgen.checks.monitoring.statistics import lean, moved_share, psi
from reportgen.core.limits import SCREEN_SHARES
from reportgen.core.result import Alert, CheckResult, Measurement
from reportgen.data import Cells, Dataset, Inputs, Timeline
from reportgen.data.coding import encode, spellings
from reportgen.data.dataset import SCORE
from reportgen.data.periods import PERIOD
from reportgen.stats.estimates import Estimate, differ, rate, z_for
from reportgen.stats.weights import Ints, Weights

MORE_UNKNOWNS = 0.05
LEAST_CHANGE = 0.01
"""A single value's share must double or halve, and by this much."""
MOST_DISTINCT = 5_000
# Beyond this many inputs, the share moved is given by period only if the spec asks for it.
_NARROW = 50


@dataclass
class Drift:
    result: CheckResult
    inputs: Inputs
    timeline: Timeline
    reference: Dataset
    options: MonitoringOptions
    _earlier: dict[tuple[str, str], Measurement] = field(default_factory=dict, init=False)

    @cached_property
    def _before(self) -> Tally:
        return whole(self.inputs, self.reference)

    @cached_property
    def _now(self) -> Tally:
        return Tally(self.inputs, self.timeline, self.inputs.datasets[self.timeline.dataset.name])

    def of_inputs(self) -> None:
        inputs, skipped = self.inputs, dict[str, list[str]]()
        categorical = inputs.predictor.model.categorical if inputs.predictor else ()
        for name in inputs.features:
            if why := self._obstacle(name):
                skipped.setdefault(why, []).append(name)
            elif name not in categorical and _is_amount(self.reference, name) and _is_amount(self._now.dataset, name):
                self._input(name, number_bands(name, self._before, self._now))
            else:
                self._category(name)
        if skipped:
            limits = [*self.options.limits.get("drift", ()), *(i for i in self.options.plan if i.metric == "drift")]
            # A limit on every input's drift is not met while one of them is unseen.
            holds = inputs.knows_features and any(limit.feature is None for limit in limits)
            holds |= inputs.knows_features and any(
                report.OTHER_TYPE.format(table) in skipped for table in inputs.datasets
            )
            message = report.not_compared(inputs, skipped)
            self.result.cannot_assess("inputs_compared", message, holds_release=holds, dataset=self._now.dataset.name)

    def _category(self, name: str) -> None:
        now = self._now.by_value(name)
        self._input(name, category_bands(name, self._before, self._now, (self._before.by_value(name), now)))
        tables = [each for each in (self.inputs.train, self.inputs.test) if each and each is not self._now.dataset]
        seen = spellings(tables, name)
        is_new = encode(now[name], dict.fromkeys(seen, 0), blank=0, other=1)
        if is_new.any() or "new_category_share" in self.options.asked_for:
            # Good and Turing: chance brings unseen categories about as often as there were categories seen once.
            holders = [table for table in tables if table.has(name)]
            rows = sum(table.rows for table in holders)
            each = rows / sum(table.people for table in holders)
            chance = sum(ways.total() for ways in seen.values() if ways.total() < 2 * each) / rows
            for share in self._last_bin("new_category_share", name, self._now.people(now, is_new, 2)):
                self.result.alert(share, report.NEW_CATEGORY, max=2 * chance + MORE_UNKNOWNS)

    def _input(self, name: str, binned: Binned) -> None:
        indexes = self._psi("drift", binned, feature=name)
        by_period = len(self.inputs.features) <= _NARROW or "moved_share" in self.options.asked_for
        for period, now, before in binned.pairs():
            if period is None or by_period:
                moved = moved_share(now, before)
                self.result.add("moved_share", moved, dataset=self.timeline.dataset.name, period=period, feature=name)
        if binned.now[None].n[-1] or "missing_share" in self.options.asked_for:
            usual, advice = _share(binned.before, -1), report.MORE_BLANKS.format(self.reference.name)
            for share in self._last_bin("missing_share", name, binned.now):
                self.result.alert(share, advice, max=usual.interval()[1] + MORE_UNKNOWNS)
                self.result.alert(share, advice, max=_ends(usual)[1], against=usual)
        # What the index shows already is not said twice.
        unseen = [m.key.period for m in indexes if m.estimate.beyond(None, drift_alert(self.inputs), self._z) <= 0]
        if len(unseen) == len(indexes):
            self._screen_values(name, binned)
        if binned.usual is not None:
            self._screen_amounts(name, binned, unseen)

    @cached_property
    def _comparisons(self) -> int:
        return len(self.inputs.features) * (len(self.timeline.names) + 1)

    @cached_property
    def _z(self) -> float:
        return z_for(self._comparisons)

    def _last_bin(self, metric: str, name: str, now: Mapping[str | None, Weights]) -> Iterator[Measurement]:
        for period, people in now.items():
            says = report.had(metric, self.inputs.called(name), self.timeline.when(period))
            yield self.result.add(
                metric, _share(people, -1), dataset=self.timeline.dataset.name, feature=name, period=period, says=says
            )

    def _screen_values(self, name: str, binned: Binned) -> None:
        """The index hardly moves when a rare value becomes several times as common."""
        if not self.inputs.production:
            return
        among, changed = self._comparisons * MOST_CATEGORIES * SCREEN_SHARES, []
        for at, value in binned.values.items():
            usual = _share(binned.before, at)
            low, high = _ends(usual)
            for period, now in binned.now.items():
                if now.weight and not low <= now.w[at] / now.weight <= high:
                    changed += [(value, usual, period, _share(now, at))]
        for value, usual, period, share in changed:
            if differ(share, usual, z_for(among)):
                says = report.had_value(self.inputs.called(name), value, self.timeline.when(period))
                add = partial(self.result.add, "value_share", feature=name, variant=value, aside=True, is_screened=True)
                found = add(share, dataset=self.timeline.dataset.name, period=period, says=says)
                if (name, value) not in self._earlier:
                    says = report.EARLIER.format(self.reference.name)
                    self._earlier[name, value] = add(usual, dataset=self.reference.name, says=says)
                earlier = self._earlier[name, value]
                self.result.raise_if(
                    Alert(found, *_ends(usual), report.RARE_VALUE, (share, usual), evidence=earlier, among=among)
                )

    def _screen_amounts(self, name: str, binned: Binned, periods: Collection[str | None]) -> None:
        """Where most people have one value, the index hardly moves whatever becomes of the others'."""
        is_other = np.r_[np.arange(binned.ordered) != binned.usual, False]
        before, what = binned.before[is_other], report.other_amounts(self.inputs.called(name))
        for period in periods:
            index, line = psi(now := binned.now[period][is_other], before), drift_alert(self.inputs)
            if index.beyond(None, line, self._z) > 0:
                says = report.drifted(
                    what, self.timeline.when(period), self.reference.name, index, lean(now.w, before.w)
                )
                place: dict[str, Any] = {"dataset": self.timeline.dataset.name, "period": period, "feature": name}
                found = self.result.add(
                    "drift", index, variant=report.OTHER_AMOUNTS, says=says, aside=True, is_screened=True, **place
                )
                self.result.raise_if(Alert(found, None, line, self._advice, among=self._comparisons))

    def of_output(self, now: Cells) -> None:
        """Always against the test table, since a model is surer of the rows that it learnt from."""
        test = self.inputs.test
        if test.has(SCORE) and self.timeline.dataset.has(SCORE):
            # Not from the cells: a large table's move each score to the middle of a bin, which can look like drift.
            before = self._before if self.reference is test else whole(self.inputs, test)
            self._psi("score_drift", number_bands(SCORE, before, self._now, is_plain=True))
        elif now.decision is not None and (tested := self.inputs.cells(test)).decision is not None:
            self._psi(
                "score_drift", self._coded(tested, tested.decision, now, now.decision, len(self.inputs.task.decisions))
            )

    def of_groups(self, now: Cells) -> None:
        before = self.inputs.cells(self.reference)
        for attribute in self.inputs.attributes:
            if (name := attribute.name) in now.groups and name in before.groups:
                binned = self._coded(before, before.groups[name], now, now.groups[name], len(attribute.groups))
                self._psi("mix_drift", binned, attribute=name)

    def _coded(self, before: Cells, earlier: Ints, now: Cells, later: Ints, size: int) -> Binned:
        periods = in_periods(now.weights, now.groups[PERIOD], later, size, self.timeline)
        return Binned(before.weights.by(earlier, size), periods)

    @property
    def _advice(self) -> str:
        return report.OTHER_PEOPLE if self.inputs.production else report.BADLY_SPLIT

    def _psi(
        self, metric: str, binned: Binned, feature: str | None = None, attribute: str | None = None
    ) -> list[Measurement]:
        add = partial(self.result.add, metric, dataset=self.timeline.dataset.name, feature=feature, attribute=attribute)
        what, found = report.drifting(self.inputs, feature, attribute), []
        against = "test" if metric == "score_drift" else self.reference.name
        for period, now, before in binned.pairs():
            index, upward = psi(now, before), lean(now.w[:-1], before.w[:-1]) if binned.ordered else 0.0
            found.append(
                add(index, period=period, says=report.drifted(what, self.timeline.when(period), against, index, upward))
            )
            self.result.alert(found[-1], self._advice, max=drift_alert(self.inputs))
        return found

    def _obstacle(self, name: str) -> str | None:
        tables = (self.reference, self.timeline.dataset)
        if lacking := [table.name for table in tables if not table.has(name)]:
            return report.NOT_IN_TABLE.format(lacking[0])
        others = [table for table in tables if not _is_amount(table, name) and table.schema[name] != nw.Boolean]
        if not others:
            return None
        if self.reference in others and self.reference.schema[name].is_temporal():
            return report.A_DATE
        distinct = self._before.sample.source[name].nunique()
        if len(others) == 2:
            is_free_text = distinct > min(max(len(self._before.sample) / 2, MOST_CATEGORIES), MOST_DISTINCT)
            return report.FREE_TEXT if is_free_text else None
        is_other_type = distinct > MOST_CATEGORIES and others[0].distinct(name)[name].notna().any()
        return report.OTHER_TYPE.format(others[0].name) if is_other_type else None


def _is_amount(dataset: Dataset, name: str) -> bool:
    return dataset.is_numeric(name) or dataset.schema[name] == nw.Duration


def _share(people: Weights, at: int) -> Estimate:
    return rate(np.arange(len(people.n)) == at % len(people.n), people)


def _ends(usual: Estimate) -> tuple[float, float]:
    share = usual.value or 0
    return min(share / 2, share - LEAST_CHANGE), max(share * 2, share + LEAST_CHANGE)
