"""Each table's size, blanks and repeats, and the rows that train and test share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import Screen, Sheet, sentence
from reportgen.deferred import nw
from reportgen.results import Figure, Sentence, Table
from reportgen.stats.estimates import exact, proportion
from reportgen.wording import capital, percent

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.dataset import Dataset

_MOST_COLUMNS_LISTED = 40
_REPEATED_IDS = 0.05
_OVERLAP_BY_ID = 0.01
_OVERLAP_BEYOND_CHANCE = 0.05


def overview(sheet: Sheet, inputs: Inputs) -> Table:
    identifier = inputs.spec.data.id
    rows: list[tuple[str | Figure, ...]] = []
    for name, dataset in inputs.datasets.items():
        size = sheet.add("rows", exact(dataset.rows, dataset.rows), dataset=name, aside=name != "test")
        ids = dataset.count_distinct([identifier]) if identifier and dataset.has(identifier) else 0
        different = ids if ids == dataset.rows else dataset.count_distinct(dataset.columns)
        repeats = proportion(dataset.rows - different, dataset.rows)
        row: list[str | Figure] = [capital(name), size.bare, f"{len(dataset.columns):,}"]
        row.append(sheet.add("duplicate_share", repeats, dataset=name).bare)
        if identifier and dataset.has(identifier):
            blanks = int(dataset.totals(rows=nw.col(identifier).null_count())["rows"])
            share = proportion(dataset.rows - ids - max(blanks - 1, 0), dataset.rows)
            says = f"{percent(share.value or 0)} of the {name} rows repeat an id"
            reading = sheet.add("repeated_id_share", share, dataset=name, says=says)
            if name == "test":
                advice = (
                    "Intervals treat each row as a different person, so they are too narrow. Keep one row for each."
                )
                sheet.screens.append(Screen(reading, max=_REPEATED_IDS, advice=advice))
            row.append(reading.bare)
        elif identifier:
            row.append("–")
        rows.append(tuple(row))
    columns = ("Table", "Rows", "Columns", "Repeated rows", *(["Repeated ids"] if identifier else []))
    return Table("The tables", columns, tuple(rows))


def _kind(dataset: Dataset, column: str) -> str:
    dtype = dataset.schema[column]
    return (
        "number"
        if dtype.is_numeric()
        else "date"
        if dtype.is_temporal()
        else "yes or no"
        if dtype == nw.Boolean
        else "text"
    )


def columns(sheet: Sheet, inputs: Inputs) -> Table:
    data, test = inputs.spec.data, inputs.test
    blanks = {}
    for name, dataset in inputs.datasets.items():
        for column, nulls in dataset.totals(**{c: nw.col(c).null_count() for c in dataset.columns}).items():
            blanks[name, column] = sheet.add(
                "missing_share", proportion(nulls, dataset.rows), dataset=name, feature=column
            )
    roles = {data.target: "outcome", data.id: "id", data.time: "date", data.weight: "weight"}
    if model := inputs.spec.model:
        roles |= {model.score: "score", model.decision: "decision"}

    def role(column: str) -> str:
        found = [
            roles.get(column),
            "input" if inputs.knows_features and column in inputs.features else None,
            "protected" if column in inputs.spec.protected else None,
        ]
        return ", ".join(filter(None, found)) or "–"

    listed = sorted(test.columns, key=lambda column: -(blanks["test", column].value or 0))[:_MOST_COLUMNS_LISTED]
    rows = tuple(
        (
            c,
            _kind(test, c),
            role(c),
            *(blanks[name, c].bare if (name, c) in blanks else "–" for name in inputs.datasets),
        )
        for c in test.columns
        if c in listed
    )
    note = (
        f"The {len(listed)} columns with most blanks; measures.csv has all." if len(listed) < len(test.columns) else ""
    )
    heads = ("Column", "Type", "Role", *(f"Blank in {name}" for name in inputs.datasets))
    return Table("Columns", heads, rows, note, in_annex=True)


def overlap(sheet: Sheet, inputs: Inputs) -> Iterator[Sentence]:
    train, test, identifier = inputs.train, inputs.test, inputs.spec.data.id
    if train is None:
        return
    by_id = identifier is not None and train.has(identifier) and test.has(identifier)
    keys: Sequence[str] = [identifier] if identifier and by_id else [c for c in inputs.features if train.has(c)]
    if not keys:
        return
    shared, train_repeats = test.count_shared(train, keys)
    share = proportion(shared, test.rows)
    how = "have an id that is in the training table" if by_id else "equal a training row in every input"
    says = f"{percent(share.value or 0)} of the test rows {how}"
    if not shared:
        says = f"None of the test rows {how}"
    reading = sheet.add("overlap_share", share, says=says)
    # With few distinct rows, strangers match by chance about as often as training rows match each other.
    chance = train_repeats / train.rows
    advice = "The model may have been tested on people it learnt from, which flatters it."
    sheet.screens.append(
        Screen(reading, max=_OVERLAP_BY_ID if by_id else chance + _OVERLAP_BEYOND_CHANCE, advice=advice)
    )
    yield sentence(
        f"{says}." + ("" if by_id else f" So do {percent(chance)} of the training rows, among themselves."), reading
    )
