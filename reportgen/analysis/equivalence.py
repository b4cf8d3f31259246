"""Equivalence classes: people who look alike on some columns, their sensitive values, and ways to coarsen them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data import Dataset
from reportgen.data.coding import combine, one_of_each
from reportgen.data.dataset import N
from reportgen.errors import InputError, SpecKey
from reportgen.io.engines import OWN, ROW
from reportgen.spec.anonymise import Coarser
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import as_text, match_key
from reportgen.text.words import count

MOST_COMBINATIONS = 2_000_000
_SIZE, _STRANGER = f"{OWN}size", f"{OWN}stranger"
BLANK_LABEL, OTHER, MASKED = "(blank)", "(other)", "*"
REMOVE = Coarser(remove=True)
_PERIODS = {"month": "M", "quarter": "Q", "year": "Y"}
_MOST_BANDS = 40
_MOST_PREFIXES = 5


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


@dataclass(frozen=True, eq=False)
class Field:
    """One column of a table's cells, coded by its distinct values. A blank is a value, and comes last."""

    name: str
    codes: Ints
    values: pd.Series
    """Without the blank."""
    rows: Floats
    """By code."""

    @classmethod
    def of(cls, cells: pd.Series, rows: Floats) -> Field:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        codes, values = pd.factorize(cells, sort=True)
        codes = np.where(codes < 0, len(values), codes).astype(np.int64)
        return cls(str(cells.name), codes, pd.Series(values), np.asarray(np.bincount(codes, rows), float))

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @property
    def is_date(self) -> bool:
        return bool(self.values.dtype.kind == "M")

    @cached_property
    def texts(self) -> pd.Series:
        return self.values.astype(str) if self.is_date else self.values.astype(object).map(as_text).astype(str)

    @cached_property
    def bits(self) -> float:
        return float((self.rows * surprise(self.rows)).sum())

    def levels(self, ways: list[Coarser] | None = None, key: SpecKey = ()) -> list[Level]:
        """From the column as it is to its removal, each with fewer groups or less information than the last."""
        levels = [self.level(way, key) for way in (None, *(_usual_ways(self) if ways is None else ways))]
        by_loss = {round(level.loss, 9): level for level in reversed([levels[0], self.level(REMOVE), *levels[1:]])}
        return [by_loss[loss] for loss in sorted(by_loss)]

    def level(self, way: Coarser | None, key: SpecKey = ()) -> Level:
        if way is None:
            return Level(self, None, np.arange(len(self.rows)))
        if way.remove or self.values.empty:
            return Level(self, way, np.zeros(len(self.rows), np.int64))
        if (way.width and not self.is_number) or (way.period and not self.is_date):
            option, kind = ("width", "number") if way.width else ("period", "date")
            message = f"A `{option}` needs {kind}s. Give {self.name!r} the type `{kind}` in the table's `types`."
            raise InputError(message, key=key)
        groups, names = pd.factorize(_coarse(self, way), sort=True)
        return Level(self, way, np.r_[groups, len(names)][: len(self.rows)].astype(np.int64))


@dataclass(frozen=True, eq=False)
class Level:
    field: Field
    way: Coarser | None
    groups: Ints
    """For each of the field's codes."""

    @property
    def codes(self) -> Ints:
        return self.groups[self.field.codes]

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def kept(self) -> Floats:
        """The share of the column's entropy that one row with each of the field's codes still carries."""
        field = self.field
        if not field.bits:
            return np.asarray(np.ones(len(field.rows)) / field.rows.sum())
        return surprise(np.asarray(np.bincount(self.groups, field.rows), float))[self.groups] / field.bits

    @cached_property
    def loss(self) -> float:
        return max(round(1 - float((self.kept * self.field.rows).sum()), 12), 0.0)

    @property
    def words(self) -> str:
        """Quotes no value of the data."""
        name, way = self.field.name, self.way
        if way is None or way.remove:
            return f"{name} {'removed' if way else 'as it is'}"
        if way.width or way.period:
            return f"{name} in bands of {way.width:,.12g}" if way.width else f"{name} by {way.period}"
        if way.prefix:
            return f"{name} cut to {count(way.prefix, 'character')}"
        return f"{name} values under {way.rare * 100:g}% pooled" if way.rare else f"{name} grouped"

    def labels(self) -> list[str]:
        """What a release shows for each group."""
        field, way = self.field, self.way
        if way and way.remove:
            return [MASKED]
        shown = [each for each in one_of_each(self.groups) if each < len(field.values)]
        values = (_coarse(field, way) if way and shown else field.texts).iloc[shown]
        if way and way.width:
            return [
                *(f"{band * way.width:.12g} to under {(band + 1) * way.width:.12g}" for band in values),
                BLANK_LABEL,
            ]
        return [*map(str, values), BLANK_LABEL]


def _coarse(field: Field, way: Coarser) -> pd.Series:
    if way.width:
        # Rounding first keeps 0.3 in the band that starts at 0.3, and adding zero turns -0 into 0.
        return pd.Series(np.floor((field.values.to_numpy(float) / way.width).round(9)) + 0.0)
    if way.period == "decade":
        return (field.values.dt.year // 10 * 10).astype(str) + "s"
    if way.period:
        return field.values.dt.tz_localize(None).dt.to_period(_PERIODS[way.period])
    if way.prefix:
        return field.texts.str[: way.prefix] + MASKED
    if way.rare:
        return field.texts.where(field.rows[: len(field.values)] >= way.rare * field.rows.sum(), OTHER)
    names = {match_key(value): name for name, values in (way.groups or {}).items() for value in values}
    return field.texts.map(lambda text: names.get(match_key(text), OTHER))


def _usual_ways(field: Field) -> list[Coarser]:
    if len(field.values) <= 2:
        return []
    if field.is_date:
        return [Coarser(period="month"), Coarser(period="quarter"), Coarser(period="year"), Coarser(period="decade")]
    if field.is_number:
        return [Coarser(width=width) for width in _widths(field)]
    lengths = field.texts.str.len()
    if lengths.max() <= 12 and field.texts.str.contains(r"[0-9]").mean() > 0.9:
        return [Coarser(prefix=length) for length in range(min(lengths.max() - 1, _MOST_PREFIXES), 0, -1)]
    return [Coarser(rare=share) for share in (0.01, 0.05, 0.2)]


def _widths(field: Field) -> list[float]:
    """Round widths that cut the bulk of the values into a few bands, or a few dozen."""
    values = field.values.to_numpy(float)
    is_finite = np.isfinite(values)
    values, running = values[is_finite], np.cumsum(field.rows[: len(values)][is_finite])
    if len(values) < 2:
        return []
    low, high = values[np.searchsorted(running, running[-1] * np.array([0.01, 0.99]))]
    span = (high - low) or values[-1] - values[0]
    power = math.floor(math.log10(span))
    widths = [float(f"{digit}e{exponent}") for exponent in range(power - 2, power + 1) for digit in (1, 2, 5)]
    return [width for width in widths if span / _MOST_BANDS <= width <= span]


def surprise(counts: Floats) -> Floats:
    """The bits that it takes to name each value, given how many people have it."""
    return np.asarray(np.log2(counts.sum() / counts))
