"""Find one person's row, and the people with whom they are compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Background, Change
from reportgen.data import Cells, Dataset, Inputs
from reportgen.data.dataset import N
from reportgen.errors import InputError, listing, suggest
from reportgen.io.engines import ROW
from reportgen.stats.weights import Floats, Ints
from reportgen.text.values import as_text

_PEERS, _MOST_CELLS_READ = 20_000, 20_000_000

_TRIAL_ROWS = 500


@dataclass(frozen=True)
class Person:
    row: pd.DataFrame
    table: str
    reference: str


def find_person(inputs: Inputs, wanted: object, row: int | None, table: str | None) -> Person:
    tables = {name: each for name, each in inputs.datasets.items() if name != "shared"}
    if table is not None and table not in tables:
        raise InputError(f"The spec has no {table!r} table. {suggest(table, tables)}")
    column = inputs.spec.data.id
    if row is not None or column is None:
        person = _by_number(tables[table or "test"], as_text(wanted if row is None else row), column)
    else:
        person = _by_id([tables[table]] if table else list(tables.values()), column, as_text(wanted), inputs)
    if lacking := [name for name in inputs.features if name not in person.row]:
        raise InputError(f"The model needs {listing(lacking)}, which the {person.table} table lacks. Add the columns.")
    return person


def _collected(rows: nw.LazyFrame[Any]) -> pd.DataFrame:
    return rows.collect().to_pandas().reset_index(drop=True)


def _row_at(dataset: Dataset, number: int) -> nw.LazyFrame[Any]:
    """A large table's rows come in no fixed order, and those before the wanted one may not fit in memory."""
    if isinstance(dataset.frame, nw.DataFrame):
        return dataset.frame[number - 1 : number].lazy()
    places = dataset.frame.select(ROW).with_row_index(N, order_by=ROW).filter(nw.col(N) == number - 1)
    return dataset.frame.filter(nw.col(ROW) == int(_collected(places)[ROW].iloc[0]))


def _by_number(dataset: Dataset, typed: str, column: str | None) -> Person:
    if not typed.isdecimal() or not 1 <= int(typed) <= dataset.record.rows:
        hint = "" if column else " To find people by an identifier, name its column as `data.id`."
        raise InputError(
            f"There is no row {typed!r}: the {dataset.name} table has rows 1 to {dataset.record.rows:,}.{hint}"
        )
    row = _collected(_row_at(dataset, int(typed)))
    has_id = column is not None and column in row and pd.notna(row[column].iloc[0])
    reference = as_text(row[column].iloc[0]) if has_id else f"{dataset.name} row {int(typed)}"
    return Person(row, dataset.name, reference)


def _matches(dataset: Dataset, column: str, typed: str) -> Iterator[Person]:
    test = nw.col(column).cast(nw.String) == typed
    if dataset.is_numeric(column):
        try:
            number = Decimal(typed)
        except InvalidOperation:
            return
        if not number.is_finite() or abs(number) >= 2**64:
            return
        test = nw.col(column) == (int(number) if number == int(number) else float(number))
    rows = _collected(dataset.frame.lazy().filter(test).head(2))
    if len(rows) > 1:
        raise InputError(f"More than one row of the {dataset.name} table has this id. Pick one with `--row`.")
    if len(rows):
        yield Person(rows, dataset.name, as_text(rows[column].iloc[0]))


def _by_id(tables: list[Dataset], column: str, typed: str, inputs: Inputs) -> Person:
    found = [person for dataset in tables if dataset.has(column) for person in _matches(dataset, column, typed)]
    if not found:
        searched = " or ".join(dataset.name for dataset in tables)
        raise InputError(f"No row of the {searched} table has {column} {typed!r}. Check the id and any row filter.")
    compared = [*inputs.features, inputs.spec.model.decision if inputs.spec.model else None]
    if len({tuple(as_text(p.row[name].iloc[0]) for name in compared if name in p.row) for p in found}) > 1:
        holders = " and ".join(person.table for person in found)
        raise InputError(f"The {holders} tables have different rows with this id. Choose one with `--table`.")
    return found[0]


def peers(inputs: Inputs) -> Cells:
    """Test rows chosen and ordered by their contents, so that the order of the table makes no difference."""
    people = inputs.sample(inputs.test, max(_MOST_CELLS_READ // len(inputs.test.columns), _PEERS))
    protected = {f"group {name}": codes for name, codes in people.groups.items()}
    described = people.frame[list(inputs.features)].set_axis(range(len(inputs.features)), axis=1)
    # A large table may store as decimals what a small one stores as whole numbers.
    described = described.astype(dict.fromkeys(described.select_dtypes("number"), float))
    contents = pd.util.hash_pandas_object(
        described.assign(weight=people.weights.w, decision=people.decision, **protected), index=False
    )
    # Numbering equal rows spreads them through the order, where they would otherwise be taken all or none.
    numbered = pd.DataFrame({"contents": contents, "copy": contents.groupby(contents).cumcount()})
    return people[np.argsort(pd.util.hash_pandas_object(numbered, index=False).to_numpy(), kind="stable")[:_PEERS]]


def _relevance(background: Background) -> Floats:
    """How far the output moves on average when each input is swapped for someone else's."""
    rows = np.arange(min(len(background), _TRIAL_ROWS))
    swaps = (Change(rows, {column: np.roll(rows, 1)}) for column in range(len(background.features)))
    return np.asarray(np.abs(np.array(background.outputs_after(swaps)) - background.outputs[rows]).mean(axis=1))


def most_similar(background: Background, row: pd.DataFrame, people: int, *, is_among_them: bool) -> Ints:
    """By Gower's distance, with numbers a whole step apart at two standard deviations. Empty in a small table."""
    if len(background) < 2 * people:
        return np.arange(0)
    distances, differences = np.zeros(len(background)), np.zeros(len(background))
    for feature, weight in zip(background.features, _relevance(background), strict=True):
        own = row[feature.name]
        if feature.is_number:
            number = float(own.to_numpy(float, na_value=np.nan)[0])
            apart = np.minimum(np.abs(feature.numbers - number) / (2 * feature.spread), 1)
            apart = np.where(np.isnan(apart), np.isnan(feature.numbers) != np.isnan(number), apart)
        else:
            apart = 1.0 * (feature.codes != feature.bands(own)[0])
        distances += weight * apart
        differences += apart
    nearest = np.lexsort((differences, distances))
    return nearest[int(is_among_them and differences[nearest[0]] == 0) :][:people]
