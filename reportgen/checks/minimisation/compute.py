"""What the tables hold that is not needed: identifiers, special categories, idle columns and old records."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import narwhals as nw

from reportgen.analysis.refitting import CannotRefit, Refitter
from reportgen.checks.minimisation import report
from reportgen.checks.minimisation.identifiers import Identifier, may_be_special, recognise
from reportgen.checks.minimisation.options import MinimisationOptions
from reportgen.checks.minimisation.removal import FEWEST, Removal, Without, by_refitting, by_shuffling, least_useful
from reportgen.checks.minimisation.report import SAMPLED, Holdings
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.inputs import Inputs
from reportgen.data.periods import day_number
from reportgen.spec.base import named_columns
from reportgen.stats.estimates import exact

_REFIT_ROWS = 20_000
_MOST_INPUTS, _MOST_REFIT_INPUTS = 500, 60

# Naming a column here describes or protects it, and is no reason to hold it.
_NOT_USES = {"columns", "anonymise", "reidentification", "membership", "memorisation"}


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
        add(
            "identifier_columns",
            dataset.name,
            found,
            len(dataset.columns),
            report.BEFORE_RELEASE * (dataset.name == "shared"),
        )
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
        found = dataset.totals(old=(day < oldest).fill_null(False).cast(nw.Int64).sum(), undated=day.null_count())
        if undated := int(found["undated"]):
            result.add("undated_count", exact(undated, dataset.rows), dataset=name)
            omit("undated_count", report.undated(undated, name), variant="retention")
        if undated < dataset.rows:
            old, says = exact(found["old"], dataset.rows - undated), report.too_old(found["old"], name, days)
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
    refitter, train = Refitter.of(inputs), inputs.sample(inputs.train, _REFIT_ROWS).labelled if inputs.train else None
    if train is None or len(train) < FEWEST:
        raise CannotRefit(report.NO_TRAINING)
    return by_refitting(inputs, refitter, train)
