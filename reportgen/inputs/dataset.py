"""One table, reached only through grouped sums and bounded samples, whatever engine holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.results import TableRecord

# Columns that the build adds start with this, so they cannot be mistaken for the user's.
OWN = "__rg_"
SCORE, DECISION = f"{OWN}score", f"{OWN}decision"
N, W, W2 = f"{OWN}n", f"{OWN}w", f"{OWN}w2"


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    frame: nw.DataFrame[Any] | nw.LazyFrame[Any]
    record: TableRecord
    weight: str | None = None
    _distinct: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    @property
    def rows(self) -> int:
        return self.record.rows

    @cached_property
    def schema(self) -> nw.Schema:
        return self.frame.collect_schema()

    @property
    def columns(self) -> list[str]:
        """The user's columns."""
        return [name for name in self.schema if not name.startswith(OWN)]

    def has(self, *columns: str | None) -> bool:
        return all(column in self.schema for column in columns)

    def is_numeric(self, column: str) -> bool:
        return self.schema[column].is_numeric()

    def column(self, name: str) -> nw.Expr:
        """A column in which NaN is null, as it is in pandas and in no other engine."""
        is_lazy_float = isinstance(self.frame, nw.LazyFrame) and self.schema[name].is_float()
        return nw.col(name).fill_nan(None) if is_lazy_float else nw.col(name)

    def sums(self, by: Sequence[str] | Mapping[str, nw.Expr]) -> pd.DataFrame:
        """A row per distinct combination, blanks included, with its rows (N), weight (W) and squared weight (W2)."""
        keys = by if isinstance(by, Mapping) else {name: self.column(name) for name in by}
        if self.weight is None:
            counts = _to_pandas(self.frame.select(**keys).group_by(*keys).agg(nw.len().alias(N)))
            return counts.assign(**{W: counts[N].astype(float), W2: counts[N].astype(float)})
        weight = nw.col(self.weight).cast(nw.Float64)
        weighted = self.frame.select(**keys, **{W: weight, W2: weight * weight})
        return _to_pandas(weighted.group_by(*keys).agg(nw.len().alias(N), nw.col(W, W2).sum()))

    def distinct(self, column: str) -> pd.DataFrame:
        """`sums` by one column, kept for the next caller."""
        if column not in self._distinct:
            self._distinct[column] = self.sums([column])
        return self._distinct[column]

    def totals(self, **aggregates: nw.Expr) -> dict[str, Any]:
        """Whole-table aggregates, in one pass."""
        return {name: values.iloc[0] for name, values in _to_pandas(self.frame.select(**aggregates)).items()}

    def count_distinct(self, columns: Sequence[str]) -> int:
        return int(_to_pandas(self.frame.select(*columns).unique().select(nw.len())).iloc[0, 0])

    def count_shared(self, other: "Dataset", columns: Sequence[str]) -> tuple[int, int]:
        """How many of these rows equal one of `other`'s in `columns`, and how many of its rows equal another of its."""

        def side(dataset: Dataset, is_other: int) -> nw.LazyFrame[Any]:
            both_numeric = [name for name in columns if self.is_numeric(name) and other.is_numeric(name)]
            keys = {
                name: dataset.column(name).cast(nw.Float64 if name in both_numeric else nw.String) for name in columns
            }
            return (
                dataset.frame.lazy()
                .select(**keys)
                .with_columns(nw.lit(is_other).alias(N), nw.lit(1 - is_other).alias(W))
            )

        counts = nw.concat([side(self, 0), side(other, 1)]).group_by(*columns).agg(nw.col(N, W).sum())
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
        frame = _to_pandas(self.frame)
        return frame.take(np.random.default_rng(seed).permutation(len(frame))[:rows]).reset_index(drop=True)

    def with_columns(self, columns: Mapping[str, Any]) -> "Dataset":
        return replace(self, frame=nw.from_native(_to_pandas(self.frame).assign(**columns), eager_only=True))


def _to_pandas(frame: nw.DataFrame[Any] | nw.LazyFrame[Any]) -> pd.DataFrame:
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()
