"""Simulate attention that follows the records, from two groups' real rates."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import NotAssessed, Reading, Sheet
from reportgen.checks.deciding import attributes_named, fairness_options
from reportgen.checks.feedback.options import FeedbackOptions
from reportgen.errors import InputError, Problem, listing
from reportgen.stats.allocation import EFFORT, first_share
from reportgen.stats.estimates import Bounds, Estimate, gap, mean, rate, widened_z, z_for

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Floats

EQUAL = ", equal true rates"
CASES = {"": "If the recorded rates are true", EQUAL: "If the true rates are equal"}
ASSUMPTIONS = (
    "It assumes that the groups are of equal size, that outcomes are recorded only where attention goes, that true "
    "rates never change and that no record is forgotten."
)


@dataclass(frozen=True)
class Pair:
    """Two groups, of which the first starts with more records."""

    attribute: Attribute
    groups: tuple[Group, Group]
    rates: tuple[Estimate, Estimate]
    among: int
    """The number of groups that they were picked from."""
    start: tuple[float, float] | None
    has_small_group: bool


def _outcome(inputs: Inputs, people: Tally) -> Estimate:
    known, task = people.labelled, inputs.task
    labels = np.asarray(known.label)
    if task.kind == "regression":
        return mean(labels, known.mass)
    return rate(np.isin(labels, (1,) if task.kind == "binary" else task.cut.favourable or ()), known.mass)


def choose_pair(inputs: Inputs, options: FeedbackOptions) -> Pair:
    attributes, everyone = attributes_named(inputs, options.attribute, "feedback"), inputs.tally(inputs.test)
    if not attributes:
        raise NotAssessed("No protected attribute is named. Add `protected`.")
    if not len(everyone.labelled):
        raise NotAssessed("The simulation starts from true outcomes. Set `data.target`.")
    if inputs.task.kind == "multiclass" and not inputs.task.cut.favourable:
        raise NotAssessed("The simulation needs to know which classes to follow. Set `data.favourable`.")
    if np.min(np.asarray(everyone.labelled.label)) < 0:
        raise NotAssessed("The simulation adds outcomes up as records, so none may be negative.")
    if options.start:
        attributes = [each for each in attributes if len({*map(each.find, options.start)} - {None}) == 2]
        if not attributes:
            message = f"{listing(options.start)} are not two groups of the attribute. Spell them as the pack does."
            raise InputError(Problem(message, ("checks", "feedback", "start")))
    pairs = [pair for each in attributes if (pair := _pair(inputs, each, options))]
    if not pairs:
        raise NotAssessed("The simulation needs two large groups with known outcomes. Add data, or merge groups.")
    # Beside a very small group, another's rate is withheld, and the simulation with it.
    return max(pairs, key=lambda pair: (not pair.has_small_group, gap(*pair.rates).interval(z_for(pair.among))[0]))


def _pair(inputs: Inputs, attribute: Attribute, options: FeedbackOptions) -> Pair | None:
    rule = fairness_options(inputs).benchmarking
    found = [(group, _outcome(inputs, people)) for group, people in inputs.tally(inputs.test).split(attribute)]
    start = {attribute.find(name): records for name, records in (options.start or {}).items()}
    usable = [
        (group, outcome)
        for group, outcome in found
        if outcome.value is not None
        and (group.name in start if start else rule.admits(group) and outcome.n >= rule.people)
    ]
    if len(usable) < 2:
        return None
    usable.sort(key=lambda each: -(start.get(each[0].name) or each[1].value or 0))
    (first, high), (second, low) = usable[0], usable[-1]
    records = (start[first.name], start[second.name]) if start else None
    has_small = any(0 < outcome.n < inputs.min_people for _, outcome in found)
    return Pair(attribute, (first, second), (high, low), len(usable), records, has_small)


def rules_of(options: FeedbackOptions) -> dict[str, dict[str, float]]:
    return {
        "proportional": {},
        "top-ranked": {"to_top": options.to_top},
        "exploration": {"evenly": options.exploration},
    }


def _shares(pair: Pair, rounds: int, rule: dict[str, float], *, equal: bool) -> list[Estimate]:
    """The intervals come from running it again at the ends of the two rates' joint interval."""

    def path(first: float, second: float) -> Floats:
        rates = ((first + second) / 2,) * 2 if equal else (first, second)
        return first_share(pair.start or (first * EFFORT / 2, second * EFFORT / 2), rates, rounds, **rule)

    @cache
    def corners(z: float) -> Floats:
        ends = [np.maximum(each.interval(widened_z(z, pair.among)), 0) for each in pair.rates]
        return np.array([path(*corner) for corner in product(*ends)])

    def estimate(index: int, value: float) -> Estimate:
        def bounds(z: float) -> Bounds:
            return float(corners(z)[:, index].min()), float(corners(z)[:, index].max())

        return Estimate(value, sum(each.n for each in pair.rates), bounds)

    return [estimate(*each) for each in enumerate(path(*(each.value or 0 for each in pair.rates)).tolist())]


def simulate(sheet: Sheet, inputs: Inputs, pair: Pair, options: FeedbackOptions) -> dict[str, dict[int, Reading]]:
    """For each variant, its readings by round."""
    metric, everyone = (
        "recorded_mean" if inputs.task.kind == "regression" else "recorded_rate",
        inputs.tally(inputs.test),
    )
    # Every group's rate is recorded, so that withholding can see what the two simulated ones would give back.
    sheet.add(metric, _outcome(inputs, everyone))
    rates = [sheet.add(metric, _outcome(inputs, part), group=group) for group, part in everyone.split(pair.attribute)]
    needs = [reading for reading in rates if reading.group in pair.groups]
    paths = {}
    for suffix, (name, rule) in product(("", EQUAL), rules_of(options).items()):
        shares, variant = _shares(pair, options.rounds, rule, equal=bool(suffix)), name + suffix
        paths[variant] = {
            index: sheet.add(
                "allocation_share",
                shares[index],
                group=pair.groups[0],
                period=None if index == options.rounds else f"round {index}",
                variant=variant,
                aside=index != options.rounds,
                needs=needs,
            )
            for index in sorted({1, *(round(options.rounds * part) for part in (0, 0.25, 0.5, 1))})
        }
        odds = shares[-1].map(lambda share: share / (1 - share) if share < 1 else math.inf)
        sheet.add("allocation_ratio", odds, group=pair.groups[0], variant=variant, needs=needs)
    return paths
