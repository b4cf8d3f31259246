"""Pick two groups, and record the simulation between them."""

import math
from itertools import product

import numpy as np

from reportgen.analysis.groups import Benchmarking
from reportgen.checks.feedback import FeedbackOptions, report
from reportgen.checks.feedback.report import EQUAL, Paths
from reportgen.checks.feedback.simulation import Pair, rules_of, shares_over_time
from reportgen.core.result import CheckResult
from reportgen.data import Attribute, Cells, Inputs
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.stats.estimates import Estimate, mean, rate


def run(result: CheckResult, inputs: Inputs, options: FeedbackOptions) -> None:
    pair = None
    try:
        pair = _choose_pair(inputs, options)
    except NotAssessed as lack:
        if not any(statement.basis == "declared" for statement in report.declarations(options)):
            raise
        result.cannot_assess("allocation_share", report.NOT_SIMULATED.format(lack), holds_release=False, dataset="test")
    report.write(result, inputs, options, pair, _simulate(result, inputs, pair, options) if pair else {})


def _outcome(inputs: Inputs, people: Cells) -> Estimate:
    known, task = people.labelled, inputs.task
    labels = np.asarray(known.label)
    if task.kind == "regression":
        return mean(labels, known.weights)
    return rate(np.isin(labels, (1,) if task.kind == "binary" else task.cut.favourable or ()), known.weights)


def _choose_pair(inputs: Inputs, options: FeedbackOptions) -> Pair:
    attributes = inputs.need_attributes(options.attribute, ("checks", "feedback", "attribute"))
    everyone = inputs.cells(inputs.test)
    if not len(everyone.labelled):
        raise NotAssessed(report.NO_OUTCOMES)
    if inputs.task.kind == "multiclass" and not inputs.task.cut.favourable:
        raise NotAssessed(report.NO_FAVOURABLE)
    if np.min(np.asarray(everyone.labelled.label)) < 0:
        raise NotAssessed(report.NEGATIVE)
    if options.start:
        attributes = [each for each in attributes if len({*map(each.find, options.start)} - {None}) == 2]
        if not attributes:
            message = f"{listing(options.start)} are not two groups of the attribute. Spell them as the pack does."
            raise InputError(message, key=("checks", "feedback", "start"))
    pairs = [pair for each in attributes if (pair := _pair(inputs, each, options))]
    if not pairs:
        raise NotAssessed(report.TOO_SMALL)
    # Beside a very small group, another's rate is withheld, and the simulation with it.
    return max(pairs, key=lambda pair: (not pair.has_small_group, pair.clarity))


def _pair(inputs: Inputs, attribute: Attribute, options: FeedbackOptions) -> Pair | None:
    rule = Benchmarking.of(inputs.spec)
    found = [(group, _outcome(inputs, people)) for group, people in inputs.cells(inputs.test).split(attribute)]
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


def _simulate(result: CheckResult, inputs: Inputs, pair: Pair, options: FeedbackOptions) -> Paths:
    metric = "recorded_mean" if inputs.task.kind == "regression" else "recorded_rate"
    everyone = inputs.cells(inputs.test)
    # Every group's rate is recorded, so that withholding can see what the two simulated ones would give back.
    result.add(metric, _outcome(inputs, everyone))
    rates = [result.add(metric, _outcome(inputs, part), group=group) for group, part in everyone.split(pair.attribute)]
    needs = [measurement for measurement in rates if measurement.group in pair.groups]
    paths = {}
    for suffix, (name, rule) in product(("", EQUAL), rules_of(options).items()):
        shares, variant = shares_over_time(pair, options.rounds, rule, equal=bool(suffix)), name + suffix
        paths[variant] = {
            index: result.add(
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
        result.add("allocation_ratio", odds, group=pair.groups[0], variant=variant, needs=needs)
    return paths
