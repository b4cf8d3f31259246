"""How well the other inputs recover each protected attribute, and which of them do it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.checks.proxies import ProxiesOptions, report
from reportgen.checks.proxies.report import FOLDS, Recovered
from reportgen.core.limits import clear
from reportgen.core.phrases import NO_INPUTS
from reportgen.core.result import CheckResult
from reportgen.data import Attribute, Cells, Coded, Inputs
from reportgen.errors import NotAssessed
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.errors import average
from reportgen.stats.estimates import Estimate, undefined
from reportgen.stats.ranking import CHANCE, Ranking, roc_auc
from reportgen.stats.weights import Bools, Floats, Ints, Weights

_WORTH_NAMING = 0.55
_LEAST_MEMBERS = 20
_MOST_MEASURED = 8
_MOST_NAMED = 3
_PRIOR_ROWS = 3.0
_RIDGE = 0.01
_COARSE = 4
_MOST_PAIRED = 20
_PAIRS = 3
# Chi-square on the 16 cells of a pair. Chance gives it for fewer than one pair in a million.
_CLEAR_PAIR = 60.0


def run(result: CheckResult, inputs: Inputs, options: ProxiesOptions) -> None:
    attributes = inputs.need_attributes()
    # Unless they are known to be inputs, protected columns are taken to be there only for the audit.
    if not (features := [name for name in inputs.traits if inputs.knows_features or name not in inputs.spec.protected]):
        raise NotAssessed(NO_INPUTS)
    people = inputs.need_sample(options.rows or inputs.sample_size(6_000, 600_000))
    columns, limits = inputs.coded(people.frame, features), options.limits.get("recoverability", ())
    found = [
        _recover(result, inputs, people, each, columns, {limit.feature for limit in limits}) for each in attributes
    ]
    report.write(result, inputs, found, len(people))


def _auc(guess: Floats, is_member: Bools, weights: Weights) -> Estimate:
    """Every row also helps to fit the other folds' guesses, which can double the variance."""
    auc = roc_auc(Ranking.of(guess, is_member, weights))
    return replace(auc, bounds=lambda z: auc.interval(z * math.sqrt(2)))


def _mean(aucs: list[Estimate]) -> Estimate:
    return replace(average(aucs, aucs[0].n, are_separate=False), fewest=min(auc.fewest or 0 for auc in aucs))


def _recover(
    result: CheckResult,
    inputs: Inputs,
    people: Cells,
    attribute: Attribute,
    columns: dict[str, Coded],
    limited: set[Any],
) -> Recovered:
    name, weights, least = attribute.name, people.weights, max(_LEAST_MEMBERS, inputs.min_people)
    others = [feature for feature in columns if feature != name]
    add = partial(result.add, "recoverability", attribute=name)
    usable = [
        each
        for each in people.members(attribute)
        if each[0].is_named and least <= each[0].people <= len(people) - least
    ]
    usable = sorted(usable, key=lambda each: -each[0].people)[: report.MOST_GROUPS]
    if not (usable and others):
        return Recovered(add(undefined(report.TOO_FEW.format(least) if others else report.NO_OTHER, len(people))))
    is_two_sided = len(usable) == 2 and sum(group.people for group, _ in usable) == len(people)
    groups, members = zip(*usable[:1] if is_two_sided else usable, strict=True)
    recovery = Recovery([columns[feature] for feature in others], weights.w)
    together, alone = zip(*map(recovery.guesses, members), strict=True)
    aucs = [_auc(guess, inside, weights) for guess, inside in zip(together, members, strict=True)]
    overall = add(_mean(aucs), says=report.RECOVERED.format(inputs.called(name)))
    by_group = [add(auc, group=group) for auc, group in zip(aucs, groups, strict=True) if len(groups) > 1]
    # Ranking every input exactly is slow on a wide table, so a correlation picks those worth measuring.
    promise = sum(_correlations(each, inside, weights) for each, inside in zip(alone, members, strict=True))
    likeliest = np.argsort(-np.round(promise, 9), kind="stable")[:_MOST_MEASURED]
    singles = [
        add(
            _mean([_auc(each[:, index], inside, weights) for each, inside in zip(alone, members, strict=True)]),
            feature=feature,
        )
        for index, feature in enumerate(others)
        if index in likeliest or feature in limited
    ]
    proxies = [each for each in clear(singles, max=CHANCE, searched=len(others)) if (each.value or 0) >= _WORTH_NAMING]
    easiest = max(clear(by_group, max=CHANCE), key=lambda each: each.value or 0, default=None)
    return Recovered(overall, easiest, sorted(proxies, key=lambda each: -(each.value or 0))[:_MOST_NAMED])


def _correlations(guesses: Floats, is_member: Bools, weights: Weights) -> Floats:
    target = is_member - np.average(is_member, weights=weights.w)
    return np.asarray(
        (weights.w * target) @ guesses / np.sqrt((weights.w @ guesses**2) * (weights.w @ target**2) + 1e-12)
    )


class Recovery:
    """Guess who is in a group from other columns, always on rows that the guess was not fitted to.

    Each column is replaced by the group's rate at its level. A ridge regression combines those, and pairs of columns
    that clearly explain what is left add their cells. It is close to boosted trees, in a small part of the time.
    """

    def __init__(self, columns: Sequence[Coded], weights: Floats) -> None:
        self.weights = weights / weights.mean()
        bins = max(round(0.7 * len(weights) ** (1 / 3)), 4)
        levels = np.column_stack([column.levels(bins, 2, len(weights)) for column in columns])
        widths = levels.max(axis=0) + 1
        self._cells, self._size = levels + np.cumsum(widths) - widths, int(widths.sum())
        coarse = np.column_stack([column.levels(_COARSE, 2, _COARSE - 1) for column in columns])
        self._coarse = np.minimum(coarse, _COARSE - 1)

    def guesses(self, is_member: Bools) -> tuple[Floats, Floats]:
        """Each row's score from all the columns together, and from each column alone."""
        # Folds take turns within the members and within the rest, so that all have the same rate.
        folds = np.where(is_member, np.cumsum(is_member), np.cumsum(~is_member)) % FOLDS
        # Rounded, so that the last bits of a sum cannot break a tie.
        found = out_of_fold(folds, partial(self._guess, is_member)).round(9)
        return found[:, 0], found[:, 1:]

    def _guess(self, is_member: Bools, fit: Bools, held: Bools) -> Floats:
        weights = self.weights[fit]
        target = is_member[fit] - np.average(is_member[fit], weights=weights)
        known, alone = self._rates(fit, held, target)
        scaled = known * np.sqrt(weights)[:, None]
        penalty = _RIDGE * float(weights @ target**2) * np.eye(known.shape[1])
        links = (weights * target) @ known
        slopes = np.linalg.solve(scaled.T @ scaled + penalty, links)
        paired = self._coarse[:, np.argsort(-links, kind="stable")[:_MOST_PAIRED]]
        return np.column_stack([alone @ slopes + self._from_pairs(paired, fit, target - known @ slopes)[held], alone])

    def _rates(self, fit: Bools, held: Bools, target: Floats) -> tuple[Floats, Floats]:
        """A fitted row's rates leave that row out, or a column of identifiers would look perfect."""
        cells, weights = self._cells[fit], self.weights[fit]
        own = weights * target
        sums, sizes = (np.bincount(cells.ravel(), np.repeat(v, cells.shape[1]), self._size) for v in (own, weights))
        padded = sizes + _PRIOR_ROWS
        return (sums[cells] - own[:, None]) / (padded[cells] - weights[:, None]), (sums / padded)[self._cells[held]]

    def _from_pairs(self, coarse: Ints, fit: Bools, left: Floats) -> Floats:
        weights, width = self.weights[fit], coarse.shape[1]
        flags = np.eye(_COARSE)[coarse[fit]].reshape(len(left), -1)
        sums, noise = ((flags.T * v) @ flags for v in (weights * left, (weights * left) ** 2))
        evidence = sums**2 / (noise + np.mean(left**2) + 1e-12)
        strength = np.triu(evidence.reshape(width, _COARSE, width, _COARSE).sum(axis=(1, 3)), 1).round(6)
        target, added = np.zeros(len(fit)), np.zeros(len(fit))
        target[fit] = left
        for place in np.argsort(-strength, axis=None, kind="stable")[:_PAIRS]:
            first, second = divmod(int(place), width)
            if strength[first, second] > _CLEAR_PAIR:
                cells = coarse[:, first] * _COARSE + coarse[:, second]
                added += level_means(cells, target - added, self.weights * fit, 0, _PRIOR_ROWS)
        return added
