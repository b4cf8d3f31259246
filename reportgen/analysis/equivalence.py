"""Equivalence classes: people who look alike on some columns, and how varied a sensitive value is among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.analysis.generalisation import Field
from reportgen.data.coding import combine, one_of_each
from reportgen.data.dataset import Dataset, N
from reportgen.io.engines import OWN, ROW
from reportgen.stats.estimates import Bools, Floats, Ints

MOST_COMBINATIONS = 2_000_000
_SIZE, _STRANGER = f"{OWN}size", f"{OWN}stranger"


def repeating(dataset: Dataset, id_column: str | None) -> str | None:
    """The id column, unless it is absent or shows that every row is a different person."""
    repeats = id_column and dataset.has(id_column) and dataset.count_distinct([id_column]) < dataset.rows
    return id_column if repeats else None


def fits_in_memory(dataset: Dataset, columns: Sequence[str], person: str | None) -> bool:
    """Whether a large table's `Combinations` are few enough to hold. A small table is held whole already."""
    is_small = not dataset.is_lazy or dataset.rows <= MOST_COMBINATIONS
    return is_small or dataset.count_distinct(_keys(columns, person)) <= MOST_COMBINATIONS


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
    def in_engine(cls, dataset: Dataset, columns: Sequence[str], person: str | None) -> Crowds:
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
class Combinations:
    """A table's distinct combinations of some columns. Someone with several rows still counts as one person."""

    frame: pd.DataFrame
    rows: Floats
    person: Ints | None
    """Whose each cell is. None where every row is a different person."""
    heads: Floats
    """The people in each cell."""

    @classmethod
    def of(cls, dataset: Dataset, columns: Sequence[str], id_column: str | None) -> Combinations:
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


@dataclass(frozen=True)
class Mix:
    """The rows that have each sensitive value in each class, in order of class and then of value."""

    classes: Ints
    values: Ints
    rows: Floats

    @classmethod
    def of(cls, classes: Ints, values: Ints, rows: Floats) -> Mix:
        pairs = combine([classes, values])
        each = one_of_each(pairs)
        return cls(classes[each], values[each], np.asarray(np.bincount(pairs, rows), float))

    @property
    def distinct(self) -> Ints:
        return np.bincount(self.classes)

    @property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.classes, prepend=-1))

    @property
    def _shares(self) -> Floats:
        return np.asarray(self.rows / np.bincount(self.classes, self.rows)[self.classes])

    @property
    def top_share(self) -> Floats:
        return np.maximum.reduceat(self._shares, self._starts)

    def distance(self, *, ordered: bool) -> Floats:
        """Each class's earth mover's distance from the whole table (Li, Li and Venkatasubramanian, 2007)."""
        overall = np.bincount(self.values, self.rows) / self.rows.sum()
        size = len(overall)
        if not ordered or size < 3:
            return np.asarray(np.bincount(self.classes, np.maximum(self._shares - overall[self.values], 0)), float)
        # A class's distribution function is flat between its own values, so each stretch is summed in closed form.
        curve, starts = np.cumsum(overall), self._starts
        area = np.r_[0, np.cumsum(curve)]
        running = np.cumsum(self.rows)
        level = (running - (running - self.rows)[starts][self.classes]) / np.add.reduceat(self.rows, starts)[
            self.classes
        ]
        begin, end = self.values, np.r_[self.values[1:], size]
        end[starts[1:] - 1] = size
        cross = np.clip(np.searchsorted(curve, level), begin, end)
        stretches = level * (2 * cross - begin - end) + area[begin] + area[end] - 2 * area[cross]
        return np.asarray((np.bincount(self.classes, stretches) + area[self.values[starts]]) / (size - 1))
