"""From a spec to the inputs of the checks, and the pack's description of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import narwhals as nw

from reportgen.data.dataset import Dataset, N, check_numbers
from reportgen.data.groups import Attribute, make_attribute
from reportgen.data.inputs import Inputs
from reportgen.data.people import who_rows_are, with_people
from reportgen.data.predictions import apply_model
from reportgen.errors import InputError, Problem, SpecKey, suggest
from reportgen.io.engines import OWN, Frame, Lazy, count_rows, engine_of, is_lazy, names_in, together
from reportgen.io.tables import Uses, open_table
from reportgen.io.tables.base import LoadedTable, name_key
from reportgen.io.written import written
from reportgen.results import ModelRecord, Subject, TableRecord
from reportgen.spec import Spec, TableOptions, named_columns
from reportgen.text.values import match_key
from reportgen.text.words import capital, count, in_sentence, quoted, series

ROLES = ("test", "train", "production", "shared")

_THEIRS = f"{OWN}joined_"


def load_inputs(spec: Spec, folder: Path, created: datetime, *, trust: bool, progress: Callable[[str], None]) -> Inputs:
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
    return Inputs(spec, folder, datasets, joined, task, attributes, predictor, audited, created, trust)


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

    dates, ids = ([name for name in names if name] for names in ([data.time], [data.id, data.person]))
    has_model = bool(spec.model and spec.model.is_callable) or "baseline" in spec.checks

    def read(role: str, options: TableOptions, key: SpecKey) -> Dataset:
        table = open_table(options, folder, key, Uses({*expected, *dates}, dates, ids, has_model))
        frame, record = nw.from_native(table.frame), table_record(role, options, table, spec.min_people)
        if not record.rows or not record.columns:
            raise InputError("This table has no rows. Check the file and any row filter.", key=key)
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
    return {role: with_people(each, data) for role, each in (datasets | weighted).items()}, tuple(joined)


def _joined(datasets: dict[str, Dataset], extra: Dataset, on: str | None, index: int) -> dict[str, Dataset]:
    key = ("data", "join", index)
    if on is None:
        raise InputError("A join needs a column to match on. Set `data.id`, or `on` here.", key=key)
    if not extra.has(on):
        raise InputError(f"This table has no column {on!r} to match on. {suggest(on, extra.columns)}", key=key)
    holders = {role: dataset for role, dataset in datasets.items() if dataset.has(on) and role != "shared"}
    if not holders:
        raise InputError(f"No other table has the column {on!r}. {suggest(on, datasets['test'].columns)}", key=key)
    check_keys(extra.frame, on, key)
    return {role: join(dataset, extra, str(on), index) for role, dataset in holders.items()}


def _check_columns(spec: Spec, frames: dict[str, list[str]]) -> None:
    anywhere = [name for names in frames.values() for name in names]
    problems = []
    for name, key in _columns_in(spec):
        may_be_elsewhere = key[0] not in ("data", "model", "protected") or key[1:] in (("id",), ("time",), ("count",))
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
                raise InputError(message, key=("data", "weight"))


def _kind(frame: Frame, column: str) -> str:
    return "a number" if frame.collect_schema()[column].is_numeric() else "text"


def check_keys(extra: Frame, on: str, key: SpecKey) -> None:
    ids = extra.select(on).drop_nulls()
    if repeats := count_rows(ids) - count_rows(ids.unique()):
        message = f"{on!r} repeats in {repeats:,} rows of this table, which would double people. Keep one row for each."
        raise InputError(message, key=key)


def join(dataset: Dataset, other: Dataset, on: str, index: int) -> Dataset:
    """A column that both tables have is filled in where it is blank, and then has only its tidy values."""
    shared = [name for name in other.columns if name != on and dataset.has(name)]
    written_as = {name: form for name, form in other.written_as.items() if name != on} | dict(dataset.written_as)
    frame = dataset.frame.drop([written(name) for name in shared if dataset.has(written(name))])
    theirs = [*other.columns, *(written(name) for name in other.columns if not dataset.has(name))]
    extra = other.frame.select(*(name for name in theirs if other.has(name)))
    written_as = {name: form for name, form in written_as.items() if name not in shared}
    return replace(dataset, frame=_left_join(frame, dataset.name, extra, on, index), written_as=written_as)


def _with_keys_alike(frame: Frame, role: str, extra: Frame, on: str, key: SpecKey) -> tuple[Frame, Frame]:
    """Stored integers are the same ids as their digits. Any other spelling would match nothing, unnoticed."""
    if _kind(frame, on) == _kind(extra, on):
        return frame, extra
    texts, numbers = (frame, extra) if _kind(frame, on) == "text" else (extra, frame)
    as_text = nw.col(on).cast(nw.String)
    is_odd = ~as_text.str.contains(r"^0$|^-?[1-9]\d*$")
    if not numbers.collect_schema()[on].is_integer() or count_rows(texts.drop_nulls(on).filter(is_odd)):
        message = (
            f"{on!r} is {_kind(frame, on)} in the {role} table but {_kind(extra, on)} in this one, so rows would not "
            "match. Write them alike, or give both tables the same type under `types`."
        )
        raise InputError(message, key=key)
    return (frame, extra.with_columns(as_text)) if texts is frame else (frame.with_columns(as_text), extra)


def _left_join(frame: Frame, role: str, extra: Frame, on: str, index: int) -> Frame:
    key, matched = ("data", "join", index), Dataset.match_column(index)
    frame, extra = _with_keys_alike(frame, role, extra, on, key)
    theirs = extra.collect_schema().names()
    known: Frame = extra.drop_nulls(on)
    if is_lazy(extra) and not is_lazy(frame):
        # A small table stays in memory, and takes only its own people from the large one.
        ids, large = together(frame.select(on), known)
        known = nw.from_native(large.join(ids, on, "semi").collect().to_pandas())
    ours, others = together(frame, known)
    shared = [name for name in theirs if name != on and name in frame.collect_schema()]
    others = others.rename({name: _THEIRS + name for name in shared}).with_columns(nw.lit(1).alias(N))
    joined = ours.join(others, on, "left").with_columns((~nw.col(N).is_null()).alias(matched)).drop(N)
    joined = engine_of(joined).kept(joined) if is_lazy(frame) else joined
    for name in shared:
        joined = _filled(joined, name, role, key)
    return joined if is_lazy(frame) else joined.collect()


def _filled(joined: Lazy, name: str, role: str, key: SpecKey) -> Lazy:
    ours, theirs = nw.col(name), nw.col(_THEIRS + name)
    if not count_rows(joined.filter(~ours.is_null())):
        return joined.with_columns(theirs.alias(name)).drop(_THEIRS + name)
    kind = nw.Float64 if _kind(joined, name) == _kind(joined, _THEIRS + name) == "a number" else nw.String
    if count_rows(joined.filter(~ours.is_null() & ~theirs.is_null() & (ours.cast(kind) != theirs.cast(kind)))):
        message = f"This table and the {role} table disagree on {name!r}. `rename` one of the two columns."
        raise InputError(message, key=key)
    if not count_rows(joined.filter(ours.is_null() & ~theirs.is_null())):
        return joined.drop(_THEIRS + name)
    return joined.with_columns(nw.coalesce(ours.cast(kind), theirs.cast(kind)).alias(name)).drop(_THEIRS + name)


def describe(inputs: Inputs) -> Subject:
    task, spec = inputs.task, inputs.spec
    outcome = quoted(spec.data.target) if spec.data.target else "the outcome"
    predicts = {
        "binary": f"whether {outcome} is {quoted(task.classes[-1]) if task.classes else ''}",
        "multiclass": f"{outcome}, as one of {series(map(quoted, task.classes), 'or')}",
        "regression": f"{outcome}, as an amount",
    }[task.kind]
    are_classes = task.kind == "binary" and task.decisions == task.classes
    favourable = series(
        (quoted((task.class_words if are_classes else task.decisions)[code]) for code in task.cut.favourable or ()),
        "or",
    )
    if task.kind == "regression" and spec.data.favourable:
        favourable = f"A {spec.data.favourable[0].lower()} prediction"
    words = spec.data.words
    if task.kind == "binary" and words.positive:
        predicts = f"which people {words.positive}"
    if favourable and words.favourable:
        favourable = f"Being {words.favourable} ({'a prediction of ' * are_classes}{in_sentence(favourable)})"
    return Subject(
        task=task.kind,
        predicts=capital(predicts),
        rule=task.rule_text,
        favourable=favourable or None,
        protected=tuple(map(str, spec.protected)),
        model=_model(inputs),
        tables=(*(dataset.record for dataset in inputs.datasets.values()), *inputs.joined),
        seed=spec.seed,
        min_people=spec.min_people,
        scope=f"{count(inputs.test.rows, 'test row')}. {who_rows_are(inputs.test, spec.data)}",
        weight=spec.data.weight,
        recoded=tuple(_recoded(spec)),
        permitted={str(name): how.permitted for name, how in spec.protected.items() if how.permitted},
        received={
            name: forms for name, forms in inputs.received.items() if set(forms) - {name} and inputs.knows_features
        },
    )


def _recoded(spec: Spec) -> Iterator[str]:
    tables = [*(table for _, table in spec.data if isinstance(table, TableOptions)), *spec.data.join]
    return (name for name in spec.protected if any(match_key(name) in map(match_key, t.recode) for t in tables))


def _model(inputs: Inputs) -> ModelRecord | None:
    options = inputs.spec.model
    if options is None:
        return None
    if inputs.audited is None:
        columns = filter(None, (options.score, *(options.scores or {}).values(), options.decision))
        kind = f"Not supplied; its output was read from {series(map(quoted, columns))}"
        features = tuple(options.features) if options.features else None
        return ModelRecord(kind=kind, features=features, inputs_basis="declared" if features else None)
    audited, facts = inputs.audited, inputs.audited.model.facts
    notes = (*facts.notes, *([f"{audited.unsteadiness.says}."] if audited.unsteadiness else []))
    return replace(facts, notes=notes, outputs_sha256=audited.outputs_sha256, reproduces=audited.reproduces)
