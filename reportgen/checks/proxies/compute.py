"""How well the other inputs recover each protected attribute, and which of them do it."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.checks.proxies import report
from reportgen.checks.proxies.options import ProxiesOptions
from reportgen.checks.proxies.recovery import Recovery
from reportgen.checks.proxies.report import Recovered
from reportgen.core.limits import clear
from reportgen.core.phrases import NO_INPUTS
from reportgen.core.result import CheckResult
from reportgen.data.features import Coded
from reportgen.data.groups import Attribute, Cells
from reportgen.data.inputs import Inputs
from reportgen.errors import NotAssessed
from reportgen.stats.errors import average
from reportgen.stats.estimates import Bools, Estimate, Floats, Weights, undefined
from reportgen.stats.ranking import CHANCE, Ranking, roc_auc

_WORTH_NAMING = 0.55
_LEAST_MEMBERS = 20
_MOST_MEASURED = 8
_MOST_NAMED = 3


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
    others, add = (
        [feature for feature in columns if feature != name],
        partial(result.add, "recoverability", attribute=name),
    )
    usable = [
        each for each in people.members(attribute) if each[0].is_named and least <= each[0].rows <= len(people) - least
    ]
    usable = sorted(usable, key=lambda each: -each[0].rows)[: report.MOST_GROUPS]
    if not (usable and others):
        return Recovered(add(undefined(report.TOO_FEW.format(least) if others else report.NO_OTHER, len(people))))
    is_two_sided = len(usable) == 2 and sum(group.rows for group, _ in usable) == len(people)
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
