"""What the tables hold: identifiers, special categories, columns with no use, and records kept too long."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from reportgen.checks.base import Bound, Reading, Screen, Sheet
from reportgen.checks.minimisation.identifiers import Identifier, may_be_special, recognise
from reportgen.deferred import nw
from reportgen.inputs.clock import now
from reportgen.spec.base import named_columns
from reportgen.stats.estimates import exact
from reportgen.wording import count, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

SAMPLED = 1_000
# Naming a column here describes or protects it, and is no reason to hold it.
_NOT_USES = {"columns", "anonymise", "reidentification", "membership", "memorisation"}


@dataclass(frozen=True)
class Holdings:
    identifiers: dict[str, Identifier]
    exposed: list[Reading]
    """Counts of identifiers that reach the model or the shared table, where there are any."""
    special: list[str]
    unflagged: list[str]
    """Columns whose names suggest a special category, and about which the spec is silent."""
    unused: list[str] | None
    """None where the model's inputs are not known."""


def _identifiers(sheet: Sheet, inputs: Inputs) -> tuple[dict[str, Identifier], list[Reading]]:
    everywhere: dict[str, Identifier] = {}
    exposed = []

    def screen(
        metric: str, dataset: str | None, found: dict[str, Identifier], among: int, where: str, fix: str
    ) -> None:
        listed = series(f"{quoted(name)} ({each.holds})" for name, each in found.items())
        says = f"{count(len(found), 'column')} {where} could identify people" + (f": {listed}" if found else "")
        reading = sheet.add(metric, exact(len(found), among), dataset=dataset, says=says)
        if fix and any(each.is_sure for each in found.values()):
            sheet.screens.append(Screen(reading, max=0, advice=fix))
            exposed.append(reading)

    for dataset in inputs.datasets.values():
        sample = dataset.sample(SAMPLED, inputs.spec.seed)
        found = {name: each for name in dataset.columns if (each := recognise(sample[name]))}
        if (id_column := inputs.spec.data.id) and dataset.has(id_column):
            found[id_column] = Identifier("the declared id", True)
        fix = "Remove identifiers before it is released." if dataset.name == "shared" else ""
        screen("identifier_columns", dataset.name, found, len(dataset.columns), f"in the {dataset.name} table", fix)
        everywhere |= {name: each for name, each in found.items() if each.is_sure or name not in everywhere}
    if inputs.knows_features:
        used = {name: each for name, each in everywhere.items() if name in inputs.features}
        screen(
            "identifier_inputs",
            None,
            used,
            len(inputs.features),
            "among the model’s inputs",
            "Retrain it without identifiers.",
        )
    return everywhere, exposed


def survey(sheet: Sheet, inputs: Inputs) -> Holdings:
    spec, tables = inputs.spec, inputs.datasets.values()
    held = list(dict.fromkeys(name for dataset in tables for name in dataset.columns))
    flags = {name: c.special_category for name, c in spec.columns.items() if "special_category" in c.model_fields_set}
    special, unused = [name for name in held if flags.get(name)], None
    sheet.add("special_category_columns", exact(len(special), len(held)), dataset=None)
    if inputs.knows_features:
        special_inputs = [name for name in special if name in inputs.features]
        sheet.add("special_category_inputs", exact(len(special_inputs), len(inputs.features)), dataset=None)
        uses = {name for name, key in named_columns(spec) if key[key[0] == "checks"] not in _NOT_USES}
        uses |= {*inputs.features, *(join.on for join in spec.data.join if join.on)}
        own = {name for dataset in tables if dataset.name != "shared" for name in dataset.columns}
        unused = [name for name in held if name in own - uses]
        sheet.add("unused_columns", exact(len(unused), len(own)), dataset=None)
    unflagged = [name for name in held if name not in flags and may_be_special(name)]
    return Holdings(*_identifiers(sheet, inputs), special, unflagged, unused)


def overdue(sheet: Sheet, inputs: Inputs, days: int) -> Iterator[Reading]:
    """A declared retention period is a limit: no record may be older."""
    column = inputs.spec.data.time
    if column is None:
        sheet.cannot_assess("overdue_count", "Retention was not assessed. Add `data.time`, the date of each record.")
        return
    oldest_allowed = now().date() - timedelta(days)
    for dataset in inputs.datasets.values():
        if not dataset.has(column):
            message = f"Retention was not assessed for the {dataset.name} table, which has no {quoted(column)}."
            sheet.cannot_assess("overdue_count", message, dataset=dataset.name, holds_release=False)
            continue
        # Whole days as numbers compare alike in every engine, with or without a time zone.
        time = nw.col(dataset.tidy(column)).dt
        year, month, day = (part.cast(nw.Float64) for part in (time.year(), time.month(), time.day()))
        is_old = (year * 10_000 + month * 100 + day < int(f"{oldest_allowed:%Y%m%d}")).fill_null(False)
        found = dataset.totals(old=is_old.cast(nw.Int64).sum(), undated=nw.col(dataset.tidy(column)).null_count())
        if undated := int(found["undated"]):
            sheet.add("undated_count", exact(undated, dataset.rows), dataset=dataset.name)
            message = (
                f"The age of {count(undated, 'record')} in the {dataset.name} table is not known: the date is blank."
            )
            sheet.cannot_assess(
                "undated_count", message, dataset=dataset.name, variant="retention", holds_release=False
            )
        if undated < dataset.rows:
            says = (
                f"the {dataset.name} table has {count(found['old'], 'record')} older than the declared "
                f"{count(days, 'day')}"
            )
            reading = sheet.add(
                "overdue_count", exact(found["old"], dataset.rows - undated), dataset=dataset.name, says=says
            )
            sheet.limits.append(Bound(reading, max=0))
            yield reading
