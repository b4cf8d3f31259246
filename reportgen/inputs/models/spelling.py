"""Find the category of a model's that a value in a table stands for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import listing
from reportgen.inputs.models.adapter import refusal
from reportgen.inputs.written import READ_AS_BLANK
from reportgen.values import as_text, match_key

UNKNOWN, BLANK = -1, -2

# What pandas reads as blank by default, and so what a model trained from the same file saw as blank.
_BLANK_MARKERS = frozenset(map(str.casefold, READ_AS_BLANK))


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
