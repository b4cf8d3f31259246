"""Search for the smallest realistic change that gives the other decision."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Background, Probe
from reportgen.data import Feature
from reportgen.data.features import with_values
from reportgen.spec import Spec
from reportgen.stats.weights import Bools, Floats, Ints

_VALUES, _FINER_VALUES, _FEATURES, _BEAM = 30, 40, 12, 200
# Costs are in standard deviations. Touching an input at all costs something, so that fewer changes are preferred.
_PER_INPUT, _PER_CATEGORY = 0.5, 1.0
# Two values do not go together if chance would have put this many people in both, and next to nobody is.
_EXPECTED, _NEXT_TO_NOBODY = 7, 0.02
_NOT_A_CHOICE = re.compile(
    r"\b(age|birth\w*|born|dob|sex|gender|race|ethnic\w*|nationality|native|citizen\w*|religio\w*|disab\w*|marital|"
    r"married|relationship|pregnan\w*|child\w*|sibling\w*|spouse\w*|parents?|depend[ae]nts?)\b"
)


def freedom(name: str, spec: Spec) -> str:
    """How a person can change an input. One that the spec is silent on is fixed if its name says who they are."""
    column = spec.columns.get(name)
    if name in spec.protected or (column and column.special_category):
        return "fixed"
    if column and column.change:
        return column.change
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", f"{name} {spec.called(name)}").lower()
    return "fixed" if _NOT_A_CHOICE.search(words) else "any"


@dataclass(frozen=True)
class Counterfactuals:
    background: Background
    row: pd.DataFrame
    groups: Mapping[str, int]
    """The person's protected groups, which a change must suit too."""
    freedoms: Mapping[str, str]
    reverses: Callable[[Ints], Bools]
    """Which decisions count as the other one."""
    direction: int
    """The way in which the explained output has to move."""

    def smallest(self, most: int) -> dict[str, Any]:
        """The new values, which the model itself has confirmed. Empty if none were found."""
        free = [feature for feature in self.background.features if self.freedoms[feature.name] != "fixed"]
        found = self._best({feature.name: self._options(feature) for feature in free}, most)
        for feature in free:
            if feature.name in found and feature.is_number and pd.notna(own := self._own(feature)):
                found = self._tightened(found, feature, float(own))
        if not found:
            return {}
        decision = self.background.predictor.predict(self.changed(found)).decision
        return found if decision is not None and self.reverses(decision)[0] else {}

    def changed(self, values: Mapping[str, Any]) -> pd.DataFrame:
        probe = self._probe({name: [value] for name, value in values.items()})
        return probe.frame(np.array([[name in values for name in probe.features]], np.int64))

    def _own(self, feature: Feature) -> Any:
        return self.row[feature.name].iloc[0]

    def _options(self, feature: Feature) -> list[Any]:
        own, way = self._own(feature), self.freedoms[feature.name]
        values = [value for value in feature.grid(_VALUES) if pd.notna(value) and str(value).strip()]
        if way == "any":
            return [value for value in values if pd.isna(own) or value != own]
        if pd.isna(own) or feature.values.dtype.kind not in "iufb":  # Text has no up or down.
            return []
        return [value for value in values if (value > own if way == "up" else value < own)]

    def _probe(self, options: Mapping[str, Sequence[Any]]) -> Probe:
        """Pool row 0 is the person, and row `k` has the `k`th option of each feature."""
        return Probe(self.background.predictor, with_values(self.row, options))

    def _best(self, options: Mapping[str, Sequence[Any]], most: int) -> dict[str, Any]:
        """Every single change is tried. The most promising are then extended, one input at a time."""
        probe = self._probe(options)
        costs = np.column_stack(
            [self._costs(feature, probe.pool[feature.name]) for feature in self.background.features]
        )
        further = np.column_stack([_further(f, probe.pool[f.name], options) for f in self.background.features])
        width = len(probe.features)
        moves = np.array(
            [(j, k + 1) for j, name in enumerate(probe.features) for k in range(len(options.get(name, ())))], np.int64
        )
        beam, best, best_cost = np.zeros((1, width), np.int64), None, np.inf
        for step in range(most if len(moves) else 0):
            states = _extended(beam, moves)
            cost = costs[states, np.arange(width)].sum(axis=1)
            states, cost = states[cost < best_cost], cost[cost < best_cost]
            if not len(states):
                break
            prediction = probe.predict(states)
            assert prediction.decision is not None
            gains = self.direction * self.background.output(prediction)
            is_answer = self.reverses(prediction.decision) & self._are_realistic(probe, states)
            if is_answer.any():
                beyond = further[states[is_answer], np.arange(width)]
                is_answer[is_answer] = self.reverses(np.asarray(probe.predict(beyond).decision))
            if is_answer.any():
                chosen = np.flatnonzero(is_answer)[np.lexsort((-gains[is_answer], cost[is_answer]))[0]]
                best, best_cost = states[chosen], cost[chosen]
            if step == 0:
                promise = np.where(states > 0, gains[:, None], -np.inf).max(axis=0)
                moves = moves[np.isin(moves[:, 0], np.argsort(-promise, kind="stable")[:_FEATURES])]
                beam = states[states[:, np.unique(moves[:, 0])].any(axis=1)]
            else:
                is_open = ~is_answer & (cost + _PER_INPUT < best_cost)
                beam = states[is_open][np.lexsort((cost[is_open], -gains[is_open]))[:_BEAM]]
        if best is None:
            return {}
        return {name: options[name][k - 1] for name, k in zip(probe.features, best, strict=True) if k}

    def _costs(self, feature: Feature, values: pd.Series) -> Floats:
        costs = np.full(len(values), _PER_CATEGORY)
        if feature.is_number:
            numbers = values.to_numpy(float, na_value=np.nan)
            costs = np.nan_to_num(np.abs(numbers - numbers[0]) / feature.spread, nan=_PER_CATEGORY)
        return np.append(0, costs[1:] + _PER_INPUT)

    def _tightened(self, found: dict[str, Any], feature: Feature, own: float) -> dict[str, Any]:
        """Bring one number back towards the person's own, as far as still works."""
        far, name = float(found[feature.name]), feature.name
        finer = np.unique(feature.rounded(np.linspace(own, far, _FINER_VALUES)))
        nearer = sorted(finer[(finer - own) * (far - finer) > 0], key=lambda value: abs(value - own))
        if not nearer:
            return found
        probe = self._probe({**{other: [value] for other, value in found.items()}, name: nearer})
        states = np.tile([int(other in found) for other in probe.features], (len(nearer), 1))
        states[:, probe.features.index(name)] = np.arange(1, len(nearer) + 1)
        works = self.reverses(np.asarray(probe.predict(states).decision)) & self._are_realistic(probe, states)
        unbroken = np.logical_and.accumulate(works[::-1])[::-1]
        return {**found, name: nearer[int(unbroken.argmax())]} if unbroken.any() else found

    def _are_realistic(self, probe: Probe, states: Ints) -> Bools:
        """No new value may go with another of the person's in a way that the data rule out."""
        features, groups = self.background.features, self.background.people.groups
        theirs = [*(feature.bands() for feature in features), *(groups[name] for name in self.groups)]
        mine = [feature.bands(probe.pool[feature.name])[states[:, j]] for j, feature in enumerate(features)]
        mine += [np.full(len(states), code) for code in self.groups.values()]
        is_realistic = np.ones(len(states), bool)
        for j, k in product(np.flatnonzero(states.any(axis=0)), range(len(theirs))):
            if j != k:
                rows = np.flatnonzero(states[:, j])
                is_realistic[rows] &= ~_ruled_out(theirs[j], theirs[k], mine[j][rows], mine[k][rows])
        return is_realistic


def _further(feature: Feature, values: pd.Series, options: Mapping[str, Sequence[Any]]) -> Ints:
    """For each option, the next one out. A change that fails if it is overdone a little is a quirk, not advice."""
    places, last = np.arange(len(values)), len(options.get(feature.name, ()))
    if not feature.is_number or not last:
        return places
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.where(places > 0, np.clip(places + (numbers > numbers[0]) - (numbers < numbers[0]), 1, last), 0)


def _extended(beam: Ints, moves: Ints) -> Ints:
    """Each state with each move on an input that it has not yet changed."""
    state, move = np.nonzero(beam[:, moves[:, 0]] == 0)
    states = beam[state]
    states[np.arange(len(states)), moves[move, 0]] = moves[move, 1]
    return np.asarray(states[~pd.DataFrame(states).duplicated().to_numpy()])


def _ruled_out(first: Ints, second: Ints, firsts: Ints, seconds: Ints) -> Bools:
    """For each pair of `firsts` and `seconds`, whether people who have the one as good as never have the other."""
    span = int(max(second.max(), seconds.max())) + 2

    def people(among: Ints, wanted: Ints) -> Ints:
        among = np.sort(among)
        return np.searchsorted(among, wanted, side="right") - np.searchsorted(among, wanted)

    expected = people(first, firsts) * people(second, seconds) / len(first)
    both = people(first * span + second, firsts * span + seconds)
    return np.asarray((expected >= _EXPECTED) & (both <= _NEXT_TO_NOBODY * expected))
