"""Turn rows of a table into what the model was trained on: its names, order, spellings and types.

Each column's treatment is settled at load. A call still looks at the distinct values of a text column, because the
training and production tables may hold spellings that the test table does not.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import listing
from reportgen.io.models.base import Adapter, Expected, refusal
from reportgen.io.models.reading import Input, find_column
from reportgen.io.written import READ_AS_BLANK, WrittenAs, as_trained
from reportgen.spec import ModelOptions
from reportgen.text.values import as_text, match_key

UNKNOWN, BLANK = -1, -2

# What pandas reads as blank by default, and so what a model trained from the same file saw as blank.
_BLANK_MARKERS = frozenset(map(str.casefold, READ_AS_BLANK))


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


class _Numbers:
    def __init__(self, column: str) -> None:
        self._column = column

    def __call__(self, values: pd.Series) -> Any:
        if values.dtype.kind in "mM":
            return None
        if values.dtype.kind in "biuf":  # Nullable and Arrow types, which not every library takes.
            return values.to_numpy(dtype=float, na_value=np.nan)
        codes, distinct = pd.factorize(values)
        return np.array([*map(self._number, distinct), np.nan])[codes]

    def _number(self, value: object) -> float:
        try:
            return np.nan if means_blank(value) else float(match_key(value))
        except ValueError:
            raise refusal(
                f"The model takes numbers in column {self._column!r}, but the table has {listing([value])}. "
                "If the data was encoded before training, save the encoder and the model as one pipeline."
            ) from None


class _Categories:
    def __init__(self, column: str, expected: Expected, values: pd.Series) -> None:
        self._column = column
        self._expected = expected
        self._vocabulary = Vocabulary(column, expected.categories, set(values.dropna().unique()))
        self._place = cache(self._vocabulary.place)
        known = self._vocabulary.known
        self.exact = frozenset(known)
        self._dtype = pd.CategoricalDtype(known) if expected.form == "category" else None
        self._numeric = bool(known) and all(isinstance(value, int | float | np.number | np.bool_) for value in known)
        # Booleans with blanks among them are objects in pandas, and an encoder that saw them so takes nothing else.
        if any(isinstance(value, bool | np.bool_) for value in known) and len(known) < len(expected.categories):
            self._numeric = False
        self.takes_plain_numbers = self._numeric and expected.form == "value"

    def __call__(self, values: pd.Series) -> Any:
        """The column as the model knows it, or None if it already is."""
        if self._dtype is not None:
            return self._as_category(values, self._dtype)
        if not self._numeric and values.dtype.kind == "O" and self.exact.issuperset(values.unique().tolist()):
            return None
        codes, distinct = pd.factorize(values)
        spellings = [*map(self._spelling, distinct.tolist()), self._blank()]  # A blank's code is -1: the last.
        if self._numeric and not any(isinstance(value, str) or value is None for value in spellings):
            return np.array(spellings, dtype=float)[codes]
        return pd.Series(np.array(spellings, dtype=object)[codes], index=values.index, dtype=object)

    def _as_category(self, values: pd.Series, dtype: pd.CategoricalDtype) -> Any:
        # Unordered dtypes compare equal whatever their order, so compare the categories themselves.
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.categories.equals(dtype.categories):
            return None
        codes, distinct = pd.factorize(values)
        blank = UNKNOWN if pd.isna(self._vocabulary.blank) else self._place(self._vocabulary.blank)
        places = np.array([*map(self._place, distinct.tolist()), BLANK])
        return pd.Categorical.from_codes(np.where(places == BLANK, blank, places)[codes], dtype=dtype, validate=False)

    def _spelling(self, value: Any) -> Any:
        place = self._place(value)
        if place >= 0:
            return self._vocabulary.known[place]
        if place == BLANK and self._expected.markers_are_blank:
            return self._blank()
        return value if isinstance(value, str) or self.takes_plain_numbers else as_text(value)

    def _blank(self) -> Any:
        blank = self._vocabulary.blank
        return "nan" if self._expected.form == "text" and pd.isna(blank) else blank

    def review(self, values: pd.Series) -> list[str]:
        """Refuse a column that the model mostly cannot read, and note lesser doubts."""
        complete = self._expected.complete
        if not complete and len(self._vocabulary.known) < 2:
            return []
        counts = [(value, self._place(value), rows) for value, rows in values.value_counts().items() if rows]
        unknown = {value: rows for value, place, rows in counts if place == UNKNOWN}
        filled = sum(rows for _, place, rows in counts if place != BLANK)
        unknown_rows = sum(unknown.values())
        if 2 * unknown_rows > filled and (complete or unknown_rows == filled):
            raise refusal(
                f"Most values of column {self._column!r} are unknown to the model. The table has {listing(unknown, 6)}"
                f"; the model knows {listing(self._vocabulary.known, 6)}. Recode the column as it was in training."
            )
        if unknown and complete:
            return [f"Column {self._column!r} holds some values that the model did not see in training."]
        return []


class Preparation:
    def __init__(
        self,
        adapter: Adapter,
        inputs: Sequence[Input],
        table: pd.DataFrame,
        options: ModelOptions,
        written_as: Mapping[str, WrittenAs],
    ) -> None:
        self._written_as = {item.name: written_as[item.column] for item in inputs if item.column in written_as}
        self._zeros_are_blank = bool(options.sparse)
        self._columns = [item.column for item in inputs]
        self._names = [item.name for item in inputs]
        self._as_array = adapter.takes_array or (adapter.names is None and adapter.width is not None)
        self._fixes: dict[str, _Numbers | _Categories] = {}
        self._fine_as_numbers: set[str] = set()
        self.notes: list[str] = []
        self.categories: dict[str, frozenset[Any]] = {}
        """By column, those that the model is known to have seen."""

        rows = self._select(table)
        expectations = adapter.expects(rows)
        orders = {
            find_column(name, self._columns) or name: tuple(order) for name, order in (options.categories or {}).items()
        }
        for position, name, column in inputs:
            expected = expectations.get(position)
            if expected is None:
                continue
            if expected.form == "category" and not expected.categories:
                expected = self._unrecorded_order(column, rows[name], orders.pop(column, None))
            self._plan(name, column, expected, rows[name])
        if orders:
            raise refusal(f"The model needs no order of categories for {listing(orders)}. Remove it.", "categories")

    def _plan(self, name: str, column: str, expected: Expected, values: pd.Series) -> None:
        fix = self._fixes[name] = (
            _Numbers(column) if expected.form == "number" else _Categories(column, expected, values)
        )
        if isinstance(fix, _Numbers) or fix.takes_plain_numbers:
            self._fine_as_numbers.add(name)
        if isinstance(fix, _Categories):
            self.categories[column] = fix.exact
            self.notes += fix.review(values)
            self._as_array &= expected.form != "category"

    def _unrecorded_order(self, column: str, values: pd.Series, declared: tuple[str, ...] | None) -> Expected:
        if declared:
            if len(set(declared)) < len(declared):
                raise refusal(f"List each category of {column!r} once.", "categories")
            self.notes.append(f"The model does not record the categories of {column!r}. The spec gives their order.")
            return Expected("category", declared)
        if isinstance(values.dtype, pd.CategoricalDtype):
            self.notes.append(f"The model does not record the categories of {column!r}. The table's order was assumed.")
            return Expected("category", tuple(values.dtype.categories))
        raise refusal(
            f"The model reads column {column!r} by category number, and does not record which category had which. "
            f"List them in their training order (`train[{column!r}].cat.categories`) under `model.categories`."
        )

    def _select(self, frame: pd.DataFrame) -> pd.DataFrame:
        try:
            # The shallow copy cuts pandas 2's link to the parent, which would warn on assignment.
            rows = frame[self._columns].copy(deep=False)
        except KeyError:
            absent = [column for column in self._columns if column not in frame]
            raise refusal(f"The model needs {listing(absent)}, which a table lacks.") from None
        if self._names != self._columns:
            rows.columns = pd.Index(self._names)
        # Pipelines that join on the index would repeat rows that share a label.
        rows.index = pd.RangeIndex(len(rows))
        for name, form in self._written_as.items():
            rows[name] = as_trained(rows[name], form)
        return rows

    def __call__(self, frame: pd.DataFrame) -> Any:
        rows = self._select(frame)
        for name, dtype in zip(self._names, rows.dtypes, strict=True):
            fix = self._fixes.get(name)
            if fix is None or (name in self._fine_as_numbers and _is_plain_number(dtype)):
                continue
            if (fixed := fix(rows[name])) is not None:
                rows[name] = fixed
        if self._zeros_are_blank:
            numbers = rows.select_dtypes(["number", "bool"]).astype(float)
            rows[numbers.columns] = numbers.mask(numbers == 0)
        return rows.to_numpy(copy=True) if self._as_array else rows


def means_blank(value: object) -> bool:
    return value.strip().casefold() in _BLANK_MARKERS if isinstance(value, str) else bool(pd.isna(value))


class Vocabulary:
    """The categories of one input, looked up by exact spelling first and by ever looser ones after."""

    def __init__(self, column: str, categories: Sequence[Any], in_table: Collection[Any]) -> None:
        self._column = column
        self.known = [value for value in categories if not pd.isna(value)]
        self._places = {value: place for place, value in enumerate(self.known)}
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_digits: dict[str, list[int]] = defaultdict(list)
        for place, value in enumerate(self.known):
            self._by_text[as_text(value)].append(place)
            self._by_key[match_key(value)].append(place)
            if isinstance(value, str) and value.strip().isdecimal():
                self._by_digits[value.strip().lstrip("0") or "0"].append(place)
        self.blank = self._blank_among(categories, in_table)
        """What the model saw where a value was missing."""

    def _blank_among(self, categories: Sequence[Any], in_table: Collection[Any]) -> Any:
        # scikit-learn's encoders tell None from NaN, and put NaN last.
        if blanks := [value for value in categories if pd.isna(value)]:
            return blanks[-1]
        # An empty string, or what `astype(str)` makes of a blank. "NA" and "None" may be real categories.
        # So is any of these that the table holds as a value.
        found = (self.known[place] for text in ("", "nan", "<NA>") for place in self._by_text.get(text, ()))
        return next((value for value in found if value not in in_table), np.nan)

    def place(self, value: Any) -> int:
        """The index in `known`, or else BLANK or UNKNOWN."""
        if (exact := self._places.get(value)) is not None:
            return exact
        key = match_key(value)
        places = self._by_text.get(as_text(value)) or self._by_key.get(key)
        if not places and isinstance(value, Real):  # The code "007", read as a number.
            places = self._by_digits.get(key)
        if not places:
            return BLANK if means_blank(value) else UNKNOWN
        if len(places) > 1:
            raise refusal(
                f"In column {self._column!r}, {as_text(value)!r} could be any of "
                f"{listing(self.known[place] for place in places)}, which the model tells apart. Use one of those."
            )
        return places[0]
