"""What the tables hold that is not needed: identifiers, special categories, idle columns and old records."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial

import numpy as np

from reportgen.analysis.perturbation import Change, Probe
from reportgen.analysis.refitting import CannotRefit, Refitter, blinded
from reportgen.analysis.scoring import Accuracy, RSquared, scorer_for
from reportgen.checks.minimisation import MinimisationOptions, report
from reportgen.checks.minimisation.identifiers import Identifier, may_be_special, recognise
from reportgen.checks.minimisation.report import FEWEST, SAMPLED, Holdings, Removal
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Cells, Inputs, Prediction, Predictor, Task
from reportgen.data.periods import day_number
from reportgen.spec import named_columns
from reportgen.stats.estimates import Estimate, exact, normal, rate, weighted_sum, z_for

_REFIT_ROWS = 20_000
_MOST_INPUTS, _MOST_REFIT_INPUTS = 500, 60

# Naming a column here describes or protects it, and is no reason to hold it.
_NOT_USES = {"columns", "anonymise", "reidentification", "membership", "memorisation"}
_ORDERING_CALLS = 28_000

# The model's output for each of some sets of inputs, given by position, when that set is taken away.
Without = Callable[["Cells", Sequence[Sequence[int]]], list["Prediction"]]


def run(result: CheckResult, inputs: Inputs, options: MinimisationOptions) -> None:
    held = _survey(result, inputs)
    if options.retention_days:
        _overdue(result, inputs, options.retention_days)
    report.write(result, inputs, options, held, _removable(result, inputs, options))


def _identifiers(result: CheckResult, inputs: Inputs) -> tuple[dict[str, Identifier], list[Measurement]]:
    everywhere: dict[str, Identifier] = {}
    exposed = []

    def add(metric: str, dataset: str | None, found: dict[str, Identifier], among: int, fix: str) -> None:
        measurement = result.add(
            metric, exact(len(found), among), dataset=dataset, says=report.identifying(found, dataset)
        )
        if fix and any(each.is_sure for each in found.values()):
            result.alert(measurement, fix, max=0)
            exposed.append(measurement)

    for dataset in inputs.datasets.values():
        sample = dataset.sample(SAMPLED, inputs.spec.seed)
        found = {name: each for name in dataset.columns if (each := recognise(sample[name]))}
        if (id_column := inputs.spec.data.id) and dataset.has(id_column):
            found[id_column] = Identifier("the declared id", True)
        fix = report.BEFORE_RELEASE if dataset.name == "shared" else ""
        add("identifier_columns", dataset.name, found, len(dataset.columns), fix)
        everywhere |= {name: each for name, each in found.items() if each.is_sure or name not in everywhere}
    if inputs.knows_features:
        used = {name: each for name, each in everywhere.items() if name in inputs.features}
        add("identifier_inputs", None, used, len(inputs.features), report.RETRAIN)
    return everywhere, exposed


def _survey(result: CheckResult, inputs: Inputs) -> Holdings:
    spec, tables = inputs.spec, inputs.datasets.values()
    held = list(dict.fromkeys(name for dataset in tables for name in dataset.columns))
    flags = {name: c.special_category for name, c in spec.columns.items() if "special_category" in c.model_fields_set}
    special, unused = [name for name in held if flags.get(name)], None
    result.add("special_category_columns", exact(len(special), len(held)), dataset=None)
    if inputs.knows_features:
        special_inputs = [name for name in special if name in inputs.features]
        result.add("special_category_inputs", exact(len(special_inputs), len(inputs.features)), dataset=None)
        uses = {name for name, key in named_columns(spec) if key[key[0] == "checks"] not in _NOT_USES}
        uses |= {*inputs.features, *(join.on for join in spec.data.join if join.on)}
        own = {name for dataset in tables if dataset.name != "shared" for name in dataset.columns}
        unused = [name for name in held if name in own - uses]
        result.add("unused_columns", exact(len(unused), len(own)), dataset=None)
    unflagged = [name for name in held if name not in flags and may_be_special(name)]
    return Holdings(*_identifiers(result, inputs), special, unflagged, unused)


def _overdue(result: CheckResult, inputs: Inputs, days: int) -> None:
    """A declared retention period is a limit: no record may be older."""
    if (column := inputs.spec.data.time) is None:
        result.cannot_assess("overdue_count", report.NO_DATES)
        return
    for name, dataset in inputs.datasets.items():
        omit = partial(result.cannot_assess, dataset=name, holds_release=False)
        if not dataset.has(column):
            omit("overdue_count", report.NO_DATES_IN.format(name, column))
            continue
        day, oldest = day_number(dataset, column), int(f"{inputs.created - timedelta(days):%Y%m%d}")
        found = dataset.count_where(old=day < oldest, undated=day.is_null())
        if undated := int(found["undated"]):
            result.add("undated_count", exact(undated, dataset.people), dataset=name)
            omit("undated_count", report.undated(undated, name), variant="retention")
        if undated < dataset.rows:
            old, says = (
                exact(found["old"], dataset.people_where(~day.is_null())),
                report.too_old(found["old"], name, days),
            )
            result.limit(result.add("overdue_count", old, dataset=name, says=says), max=0)


def _removable(result: CheckResult, inputs: Inputs, options: MinimisationOptions) -> Removal | str:
    """Or else why none was sought."""
    if inputs.predictor is None:
        return inputs.why_no_predictor(report.NO_MODEL)
    if not inputs.knows_features:
        return report.UNKNOWN_INPUTS
    if len(inputs.features) > _MOST_INPUTS:
        return report.TOO_WIDE.format(_MOST_INPUTS)
    if len(people := inputs.sample(inputs.test, options.rows)) < FEWEST:
        return report.TOO_FEW
    people, found = people.labelled if len(people.labelled) >= FEWEST else replace(people, label=None), None
    search = partial(least_useful, inputs, people, tolerance=options.tolerance)
    try:
        found = search(_refitting(inputs), refits=True) if options.refit else None
    except CannotRefit as reason:
        result.cannot_assess("removal_cost", report.NOT_REFITTED.format(reason), variant="refit", holds_release=False)
    found = found or search(by_shuffling(inputs.predictor, people), refits=False)
    if found.cost.value is None:
        return report.NOT_SOUGHT.format(found.cost.why)
    result.add("removable_inputs", exact(len(found.names), len(inputs.features)))
    result.add("removal_cost", found.cost, variant=None if found.names else "least useful input", aside=not found.names)
    return found


def _refitting(inputs: Inputs) -> Without:
    if len(inputs.features) > _MOST_REFIT_INPUTS:
        raise CannotRefit(report.TOO_WIDE_TO_REFIT.format(_MOST_REFIT_INPUTS))
    refitter, train = (
        Refitter.of(inputs),
        inputs.sample_rows(inputs.train, _REFIT_ROWS).labelled if inputs.train else None,
    )
    if train is None or len(train) < FEWEST:
        raise CannotRefit(report.NO_TRAINING)
    return by_refitting(inputs, refitter, train)


def _allowing_for_one(cost: Estimate) -> Estimate:
    """That an input moved none of these people does not rule out its moving one of the next as many."""
    unseen = normal(0, 0.5 / (cost.fewest or cost.n), cost.n)
    return replace(weighted_sum([(1, cost), (1, unseen)], cost.n), fewest=cost.fewest)


def _cost(people: Cells, before: Prediction, after: Prediction, task: Task) -> tuple[str, Estimate]:
    """Where there are no outcomes, the model's own answers take their place."""
    if people.label is not None:
        scorer = scorer_for(task, people, by_score=before.has_one_score)
    elif before.has_one_score and (task.kind == "regression" or before.decision is None):
        scorer = RSquared("R² against its present scores", np.asarray(before.score), people.weights)
    else:
        return "agreement with its present decisions", rate(before.decided != after.decided, people.weights)
    cost = scorer.fall(scorer.read(before), scorer.read(after))
    return scorer.name, cost if isinstance(scorer, Accuracy) else _allowing_for_one(cost)


def by_shuffling(predictor: Predictor, pool: Cells) -> Without:
    """Each person is given the next person's values, which says as little about them as no value would."""
    probe = Probe(predictor, pool.source)

    def without(people: Cells, sets: Sequence[Sequence[int]]) -> list[Prediction]:
        rows = people.positions
        return list(probe.after(Change(rows, dict.fromkeys(columns, np.roll(rows, 1))) for columns in sets))

    return without


def by_refitting(inputs: Inputs, refitter: Refitter, train: Cells) -> Without:
    """A copy is fitted with the inputs held at one value, so that the others can take over their work."""
    frame, weights = train.frame[list(inputs.features)], refitter.weights_for(inputs, train)

    def predict(people: Cells, columns: Sequence[int]) -> Prediction:
        known, asked = (blinded(table, frame.columns[list(columns)], frame) for table in (frame, people.frame))
        return refitter.fit(known, np.asarray(train.label), weights=weights).predict(asked)

    return lambda people, sets: [predict(people, columns) for columns in sets]


def least_useful(inputs: Inputs, people: Cells, without: Without, tolerance: float, *, refits: bool) -> Removal:
    """Inputs that could all go together. Two copies of one fact can each go alone, so the whole set is tested.

    Some rows put the inputs in order; others test how far down that order the cuts can go.
    """
    size, task = len(inputs.features), inputs.task
    ordering = len(people) // 3 if refits else min(len(people) // 3, max(_ORDERING_CALLS // size, FEWEST))
    first, rest = people[:ordering], people[ordering:]
    whole, *singles = without(first, [[], *([j] for j in range(size))])
    # The upper end of each cost favours inputs that surely do nothing over those that were lucky.
    order = np.argsort([_cost(first, whole, single, task)[1].interval()[1] for single in singles], kind="stable")
    (before,), z = without(rest, [[]]), z_for(math.ceil(math.log2(size + 1)))

    @cache
    def cost_of(going: int) -> tuple[str, Estimate]:
        return _cost(rest, before, without(rest, [order[:going].tolist()])[0], task)

    def is_costly(going: int) -> bool:
        return not cost_of(going)[1].interval(z)[1] <= tolerance

    going = bisect_left(range(1, size + 1), True, key=is_costly)
    scale, cost = cost_of(max(going, 1))
    is_unsettled = going < size and not (cost_of(going + 1)[1].value or 0) > tolerance
    return Removal([inputs.features[j] for j in order[:going]], cost, scale, is_unsettled, ordering, refits)
