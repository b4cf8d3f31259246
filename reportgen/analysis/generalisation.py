"""Make a column coarser, and count the information that this costs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.coding import one_of_each
from reportgen.errors import InputError, Problem, SpecKey
from reportgen.spec.anonymise import Coarser
from reportgen.stats.estimates import Floats, Ints
from reportgen.text.values import as_text, match_key
from reportgen.text.words import count

BLANK_LABEL, OTHER, MASKED = "(blank)", "(other)", "*"
REMOVE = Coarser(remove=True)
_PERIODS = {"month": "M", "quarter": "Q", "year": "Y"}
_MOST_BANDS = 40
_MOST_PREFIXES = 5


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
    def of(cls, cells: pd.Series, rows: Floats) -> "Field":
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

    def levels(self, ways: list[Coarser] | None = None, key: SpecKey = ()) -> list["Level"]:
        """From the column as it is to its removal, each with fewer groups or less information than the last."""
        levels = [self.level(way, key) for way in (None, *(_usual_ways(self) if ways is None else ways))]
        by_loss = {round(level.loss, 9): level for level in reversed([levels[0], self.level(REMOVE), *levels[1:]])}
        return [by_loss[loss] for loss in sorted(by_loss)]

    def level(self, way: Coarser | None, key: SpecKey = ()) -> "Level":
        if way is None:
            return Level(self, None, np.arange(len(self.rows)))
        if way.remove or self.values.empty:
            return Level(self, way, np.zeros(len(self.rows), np.int64))
        if (way.width and not self.is_number) or (way.period and not self.is_date):
            option, kind = ("width", "number") if way.width else ("period", "date")
            message = f"A `{option}` needs {kind}s. Give {self.name!r} the type `{kind}` in the table's `types`."
            raise InputError(Problem(message, key))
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
