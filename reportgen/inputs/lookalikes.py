"""A table as classes of people who look alike on some columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.inputs.dataset import OWN, Dataset, N
from reportgen.inputs.engines import ROW
from reportgen.inputs.generalising import Field
from reportgen.stats.anonymity import Mix, combine, one_of_each
from reportgen.stats.mass import Bools, Floats, Ints

MOST_CELLS = 2_000_000
_SIZE, _STRANGER = f"{OWN}size", f"{OWN}stranger"


def repeating(dataset: Dataset, id_column: str | None) -> str | None:
    """The id column, unless it is absent or shows that every row is a different person."""
    repeats = id_column and dataset.has(id_column) and dataset.count_distinct([id_column]) < dataset.rows
    return id_column if repeats else None


def fits_in_memory(dataset: Dataset, columns: Sequence[str], person: str | None) -> bool:
    """Whether a large table's `Cells` are few enough to hold. A small table is held whole already."""
    is_small = not dataset.is_lazy or dataset.rows <= MOST_CELLS
    return is_small or dataset.count_distinct(_keys(columns, person)) <= MOST_CELLS


def _keys(columns: Sequence[str], person: str | None) -> list[str]:
    return list(dict.fromkeys([*columns, *filter(None, [person])]))


@dataclass(frozen=True)
class Crowds:
    """How large a table's classes are, by size from the smallest."""

    sizes: Floats
    classes: Floats
    people: Floats
    """Those whose smallest class has each size."""

    @classmethod
    def in_engine(cls, dataset: Dataset, columns: Sequence[str], person: str | None) -> "Crowds":
        """For a large table. Only a row for each size comes back, however many people are unique."""

        def by_size(frame: nw.LazyFrame[Any]) -> pd.Series:
            return frame.group_by(_SIZE).agg(nw.len().alias(N)).collect().to_pandas().set_index(_SIZE)[N].sort_index()

        frame = dataset.frame.lazy()
        if person:
            stranger = nw.when(nw.col(person).is_null()).then(nw.col(ROW)).alias(_STRANGER)
            frame = frame.select(*_keys(columns, person), stranger).unique()
        classes = by_size(frame.group_by(*columns).agg(nw.len().alias(_SIZE)))
        sizes = classes.index.to_numpy(float)
        if not person:
            return cls(sizes, classes.to_numpy(float), sizes * classes.to_numpy(float))
        sized = frame.with_columns(nw.len().over(*columns).alias(_SIZE))
        people = by_size(sized.group_by(person, _STRANGER).agg(nw.col(_SIZE).min()))
        return cls(sizes, classes.to_numpy(float), people.reindex(classes.index, fill_value=0).to_numpy(float))

    def people_under(self, size: float) -> int:
        return int(self.people[self.sizes < size].sum())


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's distinct combinations of some columns. Someone with several rows still counts as one person."""

    frame: pd.DataFrame
    rows: Floats
    person: Ints | None
    """Whose each cell is. None where every row is a different person."""
    heads: Floats
    """The people in each cell."""

    @classmethod
    def of(cls, dataset: Dataset, columns: Sequence[str], id_column: str | None) -> "Cells":
        """Give `id_column` only if it is `repeating`: it makes a cell for each person."""
        frame = dataset.sums(_keys(columns, id_column))
        rows = frame[N].to_numpy(float)
        if id_column is None:
            return cls(frame, rows, None, rows)
        person = pd.factorize(frame[id_column])[0]
        # Rows without an id cannot be told to be one person's.
        strangers = len(frame) + np.arange(len(frame))
        return cls(frame, rows, combine([np.where(person < 0, strangers, person)]), np.where(person < 0, rows, 1.0))

    def field(self, name: str) -> Field:
        return Field.of(self.frame[name], self.rows)

    def sizes(self, classes: Ints) -> Floats:
        """The people in each class."""
        once = slice(None) if self.person is None else one_of_each(combine([classes, self.person]))
        return np.asarray(np.bincount(classes[once], self.heads[once]), float)

    def crowds(self, classes: Ints) -> Crowds:
        sizes = self.sizes(classes).astype(np.int64)
        smallest, heads = sizes[classes], self.heads
        if self.person is not None:
            smallest, heads = np.full(self.person.max() + 1, sizes.max()), heads[one_of_each(self.person)]
            np.minimum.at(smallest, self.person, sizes[classes])
        distinct, counts = np.unique(sizes, return_counts=True)
        people = np.bincount(smallest, heads, sizes.max() + 1)[distinct]
        return Crowds(distinct.astype(float), counts.astype(float), np.asarray(people, float))

    def people(self, among: Bools | None = None) -> int:
        """The people who have a row in any of these cells."""
        heads = self.heads if among is None else self.heads * among
        if self.person is None:
            return int(heads.sum())
        each = np.zeros(self.person.max() + 1)
        np.maximum.at(each, self.person, heads)
        return int(each.sum())

    def mix(self, classes: Ints, values: Ints) -> Mix:
        return Mix.of(classes, values, self.rows)
