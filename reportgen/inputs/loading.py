"""From a spec to the inputs of the checks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import narwhals as nw

from reportgen.errors import InputError, Problem, SpecKey, suggest
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.engines import count_rows, names_in
from reportgen.inputs.groups import Attribute, make_attribute
from reportgen.inputs.joining import check_keys, join
from reportgen.inputs.outputs import check_numbers
from reportgen.inputs.scoring import apply_model
from reportgen.inputs.tables import LoadedTable, open_table
from reportgen.inputs.tables.names import name_key
from reportgen.results import TableRecord
from reportgen.spec.base import named_columns
from reportgen.spec.root import Spec
from reportgen.spec.tables import TableOptions

ROLES = ("test", "train", "production", "shared")


def load_inputs(spec: Spec, folder: Path, *, trust: bool, progress: Callable[[str], None]) -> Inputs:
    progress("Reading the tables")
    datasets, joined = _read_tables(spec, folder)
    people = [dataset for dataset in datasets.values() if dataset.name != "shared"]
    _check_weights(people)
    attributes = _attributes(spec, people)

    progress("Scoring the rows")
    people, task, predictor, audited = apply_model(spec, folder, people, trust)
    if audited and spec.protected.keys() & audited.model.written_as.keys():
        attributes = _attributes(spec, people)
    datasets |= {dataset.name: dataset for dataset in people}
    return Inputs(spec, folder, datasets, joined, task, attributes, predictor, audited, trust)


def _attributes(spec: Spec, people: Sequence[Dataset]) -> tuple[Attribute, ...]:
    return tuple(make_attribute(name, how, people, spec.min_people) for name, how in spec.protected.items())


def table_record(role: str, options: TableOptions, table: LoadedTable, min_people: int = 1) -> TableRecord:
    frame = nw.from_native(table.frame).lazy()
    return TableRecord(
        role=role,
        name=table.name,
        sha256=table.sha256,
        rows=count_rows(frame),
        columns=len(names_in(frame)),
        source=options.source,
        steps=tuple(
            (
                step.discreetly if step.fewest is not None and step.fewest < min_people else step.action,
                step.rows_removed,
            )
            for step in table.steps
        ),
    )


def _columns_in(spec: Spec) -> Iterator[tuple[str, SpecKey]]:
    """The columns that the spec names after its tables have been read and reshaped."""
    return ((name, key) for name, key in named_columns(spec) if not (key[0] == "data" and key[1] in (*ROLES, "join")))


def _read_tables(spec: Spec, folder: Path) -> tuple[dict[str, Dataset], tuple[TableRecord, ...]]:
    data = spec.data
    expected = [name for name, _ in _columns_in(spec)] + [extra.on for extra in data.join if extra.on]

    dates, ids = ([name] if name else [] for name in (data.time, data.id))
    has_model = bool(spec.model and spec.model.is_callable) or "baseline" in spec.checks

    def read(role: str, options: TableOptions, key: SpecKey) -> Dataset:
        table = open_table(options, folder, key, expected=expected, dates=dates, ids=ids, has_model=has_model)
        frame, record = nw.from_native(table.frame), table_record(role, options, table, spec.min_people)
        if not record.rows or not record.columns:
            raise InputError(Problem("This table has no rows. Check the file and any row filter.", key))
        spelt = {name_key(name) for name in expected}
        expected.extend(name for name in names_in(frame) if name_key(name) not in spelt)
        return Dataset(role, frame, record, written_as=table.written_as, is_text=table.is_text)

    datasets = {role: read(role, options, ("data", role)) for role in ROLES if (options := getattr(data, role))}
    joined = []
    for index, extra in enumerate(data.join):
        table = read("joined", extra, ("data", "join", index))
        datasets |= _joined(datasets, table, extra.on or data.id, index)
        joined.append(table.record)
    _check_columns(spec, {role: dataset.columns for role, dataset in datasets.items()})
    weighted = {role: replace(each, weight=data.weight) for role, each in datasets.items() if each.has(data.weight)}
    return datasets | weighted, tuple(joined)


def _joined(datasets: dict[str, Dataset], extra: Dataset, on: str | None, index: int) -> dict[str, Dataset]:
    key = ("data", "join", index)
    if on is None:
        raise InputError(Problem("A join needs a column to match on. Set `data.id`, or `on` here.", key))
    if not extra.has(on):
        raise InputError(Problem(f"This table has no column {on!r} to match on. {suggest(on, extra.columns)}", key))
    holders = {role: dataset for role, dataset in datasets.items() if dataset.has(on) and role != "shared"}
    if not holders:
        raise InputError(Problem(f"No other table has the column {on!r}. {suggest(on, datasets['test'].columns)}", key))
    check_keys(extra.frame, on, key)
    return {role: join(dataset, extra, str(on), index) for role, dataset in holders.items()}


def _check_columns(spec: Spec, frames: dict[str, list[str]]) -> None:
    anywhere = [name for names in frames.values() for name in names]
    problems = []
    for name, key in _columns_in(spec):
        may_be_elsewhere = key[0] not in ("data", "model", "protected") or key[1:] in (("id",), ("time",))
        if may_be_elsewhere and name not in anywhere:
            problems.append(Problem(f"No table has a column {name!r}. {suggest(name, anywhere)}", key))
        elif not may_be_elsewhere and name not in frames["test"]:
            problems.append(Problem(f"The test table has no column {name!r}. {suggest(name, frames['test'])}", key))
    model, target = spec.model, spec.data.target
    if model and target and target in (model.score, model.decision, model.recorded):
        problems.append(
            Problem("The target cannot also be the model's output. Name another column.", ("data", "target"))
        )
    if problems:
        raise InputError(*problems)


def _check_weights(datasets: Sequence[Dataset]) -> None:
    for dataset in datasets:
        if dataset.weight:
            check_numbers(dataset, dataset.weight, ("data", "weight"))
            ends = dataset.totals(low=nw.col(dataset.weight).min(), high=nw.col(dataset.weight).max())
            if ends["low"] < 0 or not 0 < ends["high"] < 1e100:
                message = f"Weights in the {dataset.name} table must not be negative, all zero, or over 1e100."
                raise InputError(Problem(message, ("data", "weight")))
