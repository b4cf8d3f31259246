"""One table, reached only through grouped sums and bounded samples, whatever engine holds it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.errors import InputError, SpecKey, listing
from reportgen.io.engines import OWN, ROW, Frame, count_rows, fingerprints, together, with_nan_for_none
from reportgen.io.written import WrittenAs, tidied
from reportgen.results import TableRecord
from reportgen.stats.weights import Floats

__all__ = ["DECISION", "HEADS", "OWN", "SCORE", "W2", "Dataset", "N", "W"]

SCORE, DECISION = f"{OWN}score", f"{OWN}decision"
N, W, W2 = f"{OWN}n", f"{OWN}w", f"{OWN}w2"
HEADS = f"{OWN}heads"
"""In sums over a table with repeated people: each row's share of its person. It adds up to at most the people."""
PERSON, PERSON_ROWS, COUNT = f"{OWN}person", f"{OWN}person_rows", f"{OWN}count"
"""Where people repeat: the number of a person's first row, and their rows. In a table of counts: the count."""
_MOST_SHUFFLED = 2_000_000

GLIMPSE = 50_000
_PRIME = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    frame: Frame
    record: TableRecord
    weight: str | None = None
    written_as: Mapping[str, WrittenAs] = field(default_factory=dict)
    """The columns that a model may have been trained to get in another form than the tidy one."""
    is_text: bool = False
    """Whether its types were read from text."""
    _distinct: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)
    _counts: dict[tuple[str, ...], int] = field(default_factory=dict, init=False)
    _samples: dict[int, tuple[int, pd.DataFrame]] = field(default_factory=dict, init=False)

    @cached_property
    def rows(self) -> int:
        """A row of a table of counts is as many rows as it stands for."""
        return int(self.totals(rows=nw.col(COUNT).sum())["rows"]) if self.has(COUNT) else self.record.rows

    @property
    def is_lazy(self) -> bool:
        """Whether an engine other than pandas holds it, because it is large."""
        return isinstance(self.frame, nw.LazyFrame)

    @cached_property
    def schema(self) -> nw.Schema:
        return self.frame.collect_schema()

    @property
    def columns(self) -> list[str]:
        """The user's columns."""
        return [name for name in self.schema if not name.startswith(OWN)]

    def has(self, *columns: str | None) -> bool:
        return all(column in self.schema for column in columns)

    def tidy(self, column: str) -> str:
        """The column that has this one's tidy values, such as dates, even if the model needs it as written."""
        return tidied(column) if self.has(tidied(column)) else column

    def is_numeric(self, column: str) -> bool:
        return self.schema[column].is_numeric()

    def sums(self, by: Sequence[str] | Mapping[str, nw.Expr], of: Mapping[str, nw.Expr] | None = None) -> pd.DataFrame:
        """A row per distinct combination, blanks included, with its rows (N), weight (W) and squared weight (W2).

        Each expression in `of` is summed too, times the weight.
        """
        keys = by if isinstance(by, Mapping) else {name: nw.col(name) for name in by}
        terms = dict(of or {})
        if self.weight:
            weight = nw.col(self.weight).cast(nw.Float64)
            terms = {W: weight, W2: weight * weight, **{name: weight * term for name, term in terms.items()}}
        counts = {N: nw.col(COUNT)} if self.has(COUNT) else {}
        terms = {name: term * counts[N] for name, term in terms.items()} if counts else terms
        terms |= {HEADS: 1 / nw.col(PERSON_ROWS).cast(nw.Float64)} if self.has(PERSON) else {}
        units = self._units(terms)
        # Rounding up keeps a small weight from vanishing.
        summed = {name: (term / units[name]).ceil().cast(nw.Int64) if units else term for name, term in terms.items()}
        totals = (
            nw.col(name).sum().cast(nw.Int64) if self.is_lazy else nw.col(name).sum() for name in (*counts, *terms)
        )
        rows = [] if counts else [nw.len().alias(N)]
        found = _to_pandas(self.frame.select(**keys, **counts, **summed).group_by(*keys).agg(*rows, *totals))
        if self.is_lazy:
            found = found.assign(**{name: found[name].fillna(0) * unit for name, unit in units.items()})
            found = found.sort_values(list(keys), ignore_index=True)
        return found if self.weight else found.assign(**{W: found[N].astype(float), W2: found[N].astype(float)})

    def _units(self, terms: Mapping[str, nw.Expr]) -> dict[str, float]:
        """Lazy engines add in no fixed order. Adding whole numbers of a unit gives the same total every time."""
        if not self.is_lazy or not terms:
            return {}
        largest = self.totals(**{name: term.abs().max() for name, term in terms.items()})
        return {
            name: 2.0 ** (math.frexp(self.record.rows * float(np.nan_to_num(top or 0)))[1] - 61)
            for name, top in largest.items()
        }

    def distinct(self, column: str) -> pd.DataFrame:
        """`sums` by one column, kept for the next caller."""
        if column not in self._distinct:
            self._distinct[column] = self.sums([column])
        return self._distinct[column]

    def some_values(self, column: str) -> pd.Series:
        """A column's distinct values, where it may have very many: for a large table, those in a sample."""
        values = self.sample(GLIMPSE, 0)[column].drop_duplicates() if self.is_lazy else self.distinct(column)[column]
        return values.dropna()

    def totals(self, **aggregates: nw.Expr) -> dict[str, Any]:
        """Whole-table aggregates, in one pass."""
        found = {name: values.iloc[0] for name, values in _to_pandas(self.frame.select(**aggregates)).items()}
        # DuckDB's sums of whole numbers are too wide for any integer type, and arrive as decimals.
        return {name: int(value) if isinstance(value, Decimal) else value for name, value in found.items()}

    def count_distinct(self, columns: Sequence[str]) -> int:
        if tuple(columns) not in self._counts:
            self._counts[tuple(columns)] = count_rows(fingerprints(self.frame.lazy(), columns).unique())
        return self._counts[tuple(columns)]

    def count_shared(self, other: "Dataset", columns: Sequence[str]) -> tuple[int, int]:
        """How many of these rows equal one of `other`'s in `columns`, and how many of its rows equal another of its."""

        def alike(dataset: Dataset) -> Frame:
            """Equal values hash alike only when they are stored alike."""
            kinds = {
                name: nw.Float64 if self.is_numeric(name) and other.is_numeric(name) else nw.String for name in columns
            }
            casts = {name: nw.col(name).cast(kind) for name, kind in kinds.items() if dataset.schema[name] != kind}
            chosen = dataset.frame.select(
                *columns, (nw.col(COUNT) if dataset.has(COUNT) else nw.lit(1)).cast(nw.Int64).alias(N)
            )
            return chosen.with_columns(**casts) if casts else chosen

        sides = [
            fingerprints(frame, columns, beside=N).with_columns(
                nw.col(N) * is_other, (nw.col(N) * (1 - is_other)).alias(W)
            )
            for is_other, frame in enumerate(together(alike(self), alike(other)))
        ]
        counts = nw.concat(sides).group_by("fingerprint").agg(nw.col(N, W).sum())
        theirs, ours = nw.col(N), nw.col(W)
        found = counts.select((ours * (theirs > 0).cast(nw.Int64)).sum(), (theirs * (theirs > 1).cast(nw.Int64)).sum())
        shared, repeated = _to_pandas(found).iloc[0]
        return int(shared), int(repeated)

    @staticmethod
    def match_column(join: int) -> str:
        """The column that says whether each row was found in a joined table."""
        return f"{OWN}matched{join}"

    def sample(self, rows: int, seed: int) -> pd.DataFrame:
        """At most `rows` rows in random order. A smaller sample with the same seed is the start of a larger one."""
        if not self.is_lazy:
            frame, random = _to_pandas(self.frame), np.random.default_rng(seed)
            # So many people fit only in a table of counts, where few are ever drawn twice.
            is_vast = self.rows > max(_MOST_SHUFFLED, len(frame))
            drawn = random.integers(self.rows, size=rows) if is_vast else random.permutation(self.rows)[:rows]
            if self.has(COUNT):
                drawn = np.searchsorted(np.cumsum(frame[COUNT].to_numpy()), drawn, side="right")
            return frame.take(drawn).reset_index(drop=True)
        if self._samples.get(seed, (-1,))[0] < rows:
            self._samples[seed] = max(rows, GLIMPSE), self._lowest_hashes(max(rows, GLIMPSE), seed)
        return self._samples[seed][1].iloc[:rows].copy()

    def glimpse(self) -> pd.DataFrame:
        """The whole table if it is in memory, or else a fixed sample."""
        return self.sample(GLIMPSE, 0) if self.is_lazy else self.frame.to_native()

    def _lowest_hashes(self, rows: int, seed: int) -> pd.DataFrame:
        """Hashing the row's number, not its values, keeps identical rows from being drawn together."""
        share = min((rows + 8 * math.sqrt(rows)) / self.rows, 1)
        hashed = self.frame.with_columns(scrambled(ROW, seed).alias(N))
        chance = nw.col(COUNT).cast(nw.Float64) * share if self.has(COUNT) else nw.lit(share, nw.Float64)
        found = self._collect(hashed.filter(nw.col(N) <= chance)).sort_values([N, ROW], ignore_index=True)
        if self.has(COUNT):
            times = np.ceil(found[COUNT].to_numpy() * share - found[N].to_numpy()).astype(np.int64)
            drawn = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(found)), times))
            found = found.take(drawn).reset_index(drop=True)
        return found.iloc[:rows].drop(columns=[N, ROW])

    def first_with_each(self, column: str, most: int) -> pd.DataFrame:
        """The first row that has each of a column's first values."""
        if not self.is_lazy:
            return _to_pandas(self.frame).drop_duplicates(column).head(most)
        firsts = _to_pandas(self.frame.group_by(column).agg(nw.col(ROW).min()).sort(ROW).head(most))[ROW]
        return self._collect(self.frame.filter(nw.col(ROW).is_in(firsts.tolist())).sort(ROW)).drop(columns=ROW)

    def _collect(self, rows: Frame) -> pd.DataFrame:
        return with_nan_for_none(_to_pandas(rows)) if self.is_text else _to_pandas(rows)

    def count_where(self, **conditions: nw.Expr) -> dict[str, int]:
        """The rows that meet each condition, in one pass."""
        hits = {name: each.fill_null(False).cast(nw.Int64) for name, each in conditions.items()}
        totals = {name: (each * nw.col(COUNT) if self.has(COUNT) else each).sum() for name, each in hits.items()}
        return {name: int(rows) for name, rows in self.totals(**totals).items()}

    def people_where(self, condition: nw.Expr) -> int:
        if not self.has(PERSON):
            return self.count_where(rows=condition)["rows"]
        return count_rows(self.frame.filter(condition).select(PERSON).unique())

    @property
    def people(self) -> int:
        return self.count_distinct([PERSON]) if self.has(PERSON) else self.rows


def scrambled(column: str, seed: int) -> nw.Expr:
    """A number from 0 to 1 that looks random, for each of a column's row numbers, on any engine."""
    a, b, c = (int(number) for number in np.random.default_rng(seed).integers(2**30, _PRIME, 3))
    first = ((nw.col(column) % _PRIME) * a + (nw.col(column) // 2**32) * b) % _PRIME
    return ((first * ((first + c) % _PRIME) + b) % _PRIME).cast(nw.Float64) / _PRIME


def heads_in(sums: pd.DataFrame) -> Floats:
    """For each row of some sums, a floor on its people that can be added up."""
    return np.asarray(sums[HEADS if HEADS in sums else N], float)


def _to_pandas(frame: Frame) -> pd.DataFrame:
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()


def refuse_blanks(dataset: Dataset, column: str, blanks: int, key: SpecKey) -> None:
    if blanks:
        message = (
            f"{column!r} is blank or infinite in {blanks:,} of the {dataset.name} table's {dataset.rows:,} rows. "
            "Fill them in, or leave them out with the table's row filter."
        )
        raise InputError(message, key=key)


def check_numbers(dataset: Dataset, column: str, key: SpecKey, *, blanks: bool = False) -> None:
    if not (dataset.is_numeric(column) or dataset.schema[column] == nw.Boolean):
        values = dataset.some_values(column)
        words = [value for value in values[:200] if not str(value).lstrip("-").replace(".", "", 1).isdigit()]
        message = (
            f"{column!r} in the {dataset.name} table must hold numbers, but it holds text such as "
            f"{listing((words or list(values))[:3])}. Use the table's `missing` or `types` option."
        )
        raise InputError(message, key=key)
    number = nw.col(column).cast(nw.Float64)
    unusable = (number.abs() == float("inf")).fill_null(False) | (number.is_null() & (not blanks))
    refuse_blanks(dataset, column, int(dataset.totals(rows=unusable.cast(nw.Int64).sum())["rows"]), key)
