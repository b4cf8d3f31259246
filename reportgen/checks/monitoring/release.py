"""Hold production to what the release was: to its limits, and to its own figures for everyone and for each group."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from reportgen.analysis import outcomes
from reportgen.analysis.gaps import WORSE_THAN_KNOWN
from reportgen.analysis.screening import FEWEST_TOUCHED
from reportgen.analysis.standards import Standards, at_release
from reportgen.checks.monitoring import report
from reportgen.checks.monitoring.plan import SERIOUS
from reportgen.core.fairness import (
    GAP,
    RARE_IF_CHOSEN,
    RARE_IF_NOT,
    times_as_often,
)
from reportgen.core.limits import SCREEN_SHARES, Ends, clearly_broken, tier
from reportgen.core.result import Alert, Bound, CheckResult, Measurement
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.periods import Timeline
from reportgen.results import Key
from reportgen.stats.estimates import Estimate, complement, differ, exact, gap, ratio, z_for
from reportgen.stats.ranking import NEAR_CHANCE_AUC

NEED_NO_OUTCOME = (
    "selection_rate",
    "positive_rate",
    "mean_prediction",
    "impact_ratio",
    "adverse_ratio",
    "extreme_rate",
)
# One harm shows in several figures. It is told by the first of these that shows it.
FOLLOWED = ("selection_rate", "roc_auc", "observed_ratio", "rmse", "accuracy", "tpr", "fpr")
SHIFT_IN_RISK = 0.05
_OWN_CHANGE = 3.0
"""Standard errors by which a group's change must differ from everyone's to be told apart from it."""


def _against_limit(bound: Bound, released: Measurement | None) -> Alert:
    """A limit that was already broken at release is reported there. Here it counts once it is clearly worse."""
    measurement, low, high = bound.measurement, bound.min, bound.max
    advice = report.beyond_threshold(bound)
    if released and released.value is not None:
        lowest, highest = released.estimate.interval()
        step = WORSE_THAN_KNOWN * (abs(released.value) if measurement.metric.unit in ("amount", "count") else 1)
        if low is not None and released.value < low:
            low = lowest - step
        if high is not None and released.value > high:
            high = highest + step
    return Alert(measurement, low, high, advice)


def drop_echoes(result: CheckResult, least: int) -> None:
    """The whole table is watched for a lasting change that no period is large enough to prove, and for no other."""
    keys = (bound.measurement.key for bound in clearly_broken(result.alerts, least))
    shown = {replace(key, period=None) for key in keys if key.period}
    result.alerts[:] = [each for each in result.alerts if each.measurement.key not in shown]


@dataclass(frozen=True)
class SettledOutcomes:
    """The periods whose outcomes can be relied on. None stands for the whole table."""

    final: Collection[str | None]
    is_even: bool
    """Whether outcomes are known about as often after every decision. Calibration does not need that."""

    def covers(self, metric: str, period: str | None) -> bool:
        if metric.startswith(NEED_NO_OUTCOME):
            return True
        return period in self.final and (self.is_even or metric == "observed_ratio")


class _Move(NamedTuple):
    now: Measurement
    was: Estimate
    ends: Ends
    is_rare: bool = False


@dataclass
class ReleaseComparison:
    result: CheckResult
    inputs: Inputs
    timeline: Timeline
    measurements: Sequence[Measurement]
    """The test table's. Other checks publish them, so they are in a result apart."""
    _shown: dict[Key, Measurement] = field(default_factory=dict, init=False)

    @cached_property
    def _by_key(self) -> dict[Key, Measurement]:
        return {each.key: each for each in self.measurements}

    def _then(self, now: Measurement) -> Measurement | None:
        found = self._by_key.get(at_release(now.key))
        return found if found and found.is_about(self.inputs.min_people) else None

    def hold_to(self, standards: Standards, trust: SettledOutcomes) -> None:
        known = [m for m in self.result.measurements if m.is_about(self.inputs.min_people) and m.key.feature is None]
        known = [m for m in known if trust.covers(m.key.metric, m.key.period)]
        for now in known:
            if bound := standards.bound(now):
                self.result.raise_if(_against_limit(bound, self._by_key.get(at_release(now.key))))
        for each in self.measurements:
            if each.key.metric in FOLLOWED and not each.group:
                self._published(each)
        followed = [m for metric in FOLLOWED for m in known if m.key.metric == metric and not m.key.variant]
        sizes, changes = Counter(map(self._tier, followed)), dict[object, float]()
        told: set[object] = set()
        for now in sorted(followed, key=lambda each: each.group is not None):
            key, among = now.key, sizes[self._tier(now)] * SCREEN_SHARES
            move = next((each for each in self._moves(now) if now.estimate.beyond(*each.ends, 0) > 0), None)
            if move is None or not differ(now.estimate, move.was, z_for(among)):
                continue
            place, harm = (
                (key.metric, key.period, key.label),
                (now.group and now.group.parts, key.period, key.metric == FOLLOWED[0]),
            )
            change = gap(now.estimate, move.was)
            if not now.group:
                changes[place] = change.value or 0
            elif place in changes and change.beyond(min(changes[place], 0), max(changes[place], 0), _OWN_CHANGE) <= 0:
                told.add(harm)
            if harm not in told or (not now.group and key.metric in SERIOUS):
                self._raise(move, among)
            told.add(harm)

    def hold_early_outcomes(self, people: Cells, early: int) -> None:
        """`people` have every outcome that is known, of which so many are not yet final."""
        figures = chain(
            outcomes.score_figures(people, self.inputs),
            outcomes.error_figures(people, self.inputs, self.inputs.task.cut),
        )
        figures = chain(figures, self._already_happened(people))
        for metric, label, estimate in figures:
            then = self._by_key.get(Key(check=self.result.check.name, metric=metric, dataset="test", label=label))
            if (
                metric in ("roc_auc", "rmse", "observed_ratio")
                and then
                and then.value is not None
                and estimate.value is not None
            ):
                place: dict[str, Any] = {"dataset": "production", "label": label, "variant": report.EARLY}
                says = report.figure_was(self.inputs, metric, label, None, report.WITH_EARLY)
                now = self.result.add(
                    metric, estimate.resting_on(early), says=says, aside=True, is_screened=True, **place
                )
                if metric == "observed_ratio":
                    low, high = None, self._calibration(now, then).ends[1]
                else:
                    # Early outcomes are not typical, so it takes twice the usual step.
                    step = 2 * SERIOUS[metric]
                    low, high = (then.value - step, None) if metric == "roc_auc" else (None, then.value * (1 + step))
                advice = report.moved(metric, is_compared=True)
                self.result.raise_if(
                    Alert(now, low, high, advice, (estimate, then.estimate), evidence=self._published(then))
                )

    def _already_happened(self, people: Cells) -> outcomes.Figures:
        """The rarer outcomes so far, over those predicted for everyone. Waiting can only add to them."""
        if self.inputs.task.kind == "binary":
            usual = 1.0 - self.inputs.rarer_outcomes.get(1, True)
            yield from outcomes.calibration_figures(
                replace(people, label=np.nan_to_num(np.asarray(people.label), nan=usual)), self.inputs
            )

    @staticmethod
    def _tier(measurement: Measurement) -> tuple[bool, ...]:
        return measurement.group is None, *tier(measurement)

    def _moves(self, now: Measurement) -> Iterator[_Move]:
        """The lines beyond which a figure is seriously worse than at release."""
        metric, then = now.key.metric, self._then(now)
        if metric == "observed_ratio":
            yield self._calibration(now, then)
        elif then is None:
            yield from [_Move(now, exact(NEAR_CHANCE_AUC, 0), (NEAR_CHANCE_AUC, None))] * (
                metric == "roc_auc" and not self._has_outcomes
            )
        elif metric == "rmse":
            yield _Move(now, then.estimate, (None, (then.value or 0) * (1 + SERIOUS[metric])))
        else:
            value, step = then.value or 0.0, SERIOUS.get(metric, GAP)
            is_low_bad, is_high_bad = metric != "fpr", metric == "fpr" or (metric == "selection_rate" and not now.group)
            lines = [(value - step, value + step, False)]
            if metric != "roc_auc" and abs((now.value or 0) - value) * now.estimate.n >= FEWEST_TOUCHED:
                lines.append((*times_as_often(value, RARE_IF_CHOSEN), True))
            for low, high, is_rare in lines:
                yield _Move(now, then.estimate, (low if is_low_bad else None, high if is_high_bad else None), is_rare)

    @cached_property
    def _has_outcomes(self) -> bool:
        return any(each.key.metric == "roc_auc" and each.value is not None for each in self.measurements)

    def _calibration(self, now: Measurement, then: Measurement | None) -> _Move:
        """It must be further from 1 than it was: by half as much again or, for a common outcome, by five points."""
        if then is None:
            return _Move(now, exact(1, 0), (1 / RARE_IF_NOT, RARE_IF_NOT))
        line, value = 1 + SERIOUS["rmse"], then.value or 0.0
        if base := self._by_key.get(replace(then.key, metric="base_rate", attribute=None, group=None)):
            line = min(RARE_IF_CHOSEN, 1 + SHIFT_IN_RISK / max(min(base.value or 0, 1 - (base.value or 0)), 1e-9))
        return _Move(now, then.estimate, (min(value, 1) / line, max(value, 1) * line))

    def _published(self, then: Measurement) -> Measurement:
        """With the other groups of its attribute, so that withholding sees what they would give back."""
        key, metric = then.key, f"{then.key.metric}_at_release"
        if key not in self._shown:
            for each in self.measurements:
                if replace(each.key, group=None) == replace(key, group=None):
                    place: dict[str, Any] = {"group": each.group, "label": key.label, "is_screened": bool(each.group)}
                    self._shown[each.key] = self.result.add(
                        metric, each.estimate, says=report.AT_RELEASE, aside=True, **place
                    )
        return self._shown[key]

    def _raise(self, move: _Move, among: int) -> None:
        now, key, then = move.now, move.now.key, self._then(move.now)
        earlier = self._published(then) if then else None
        advice = report.moved(key.metric, is_compared=then is not None)
        if not (move.is_rare and earlier):
            self.result.raise_if(
                Alert(now, *move.ends, advice, (now.estimate, move.was), evidence=earlier, among=among)
            )
            return
        is_rest = (move.was.value or 0) > 0.5
        ours, theirs = (complement(each) if is_rest else each for each in (now.estimate, move.was))
        says, gist = report.rarer_side(self.inputs, now, earlier, self.timeline.when(key.period), is_rest=is_rest)
        place: dict[str, Any] = {"dataset": key.dataset, "period": key.period, "group": now.group, "label": key.label}
        found = self.result.add(
            "change_ratio",
            ratio(ours, theirs),
            variant=key.metric,
            says=says,
            gist=gist,
            needs=(now, earlier),
            aside=True,
            is_screened=True,
            **place,
        )
        ends = 1 / RARE_IF_CHOSEN, RARE_IF_CHOSEN
        self.result.raise_if(Alert(found, *ends, advice, (now.estimate, move.was), among=among))
