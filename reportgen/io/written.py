"""Cells as they were written, for a model that was trained on them before any tidying."""

import json
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.io.engines import OWN

WrittenAs = Literal["text", "integer", "float", "nested"]
"""What `pandas.read_csv` makes of a column. `nested` is for lists and records, which the checks get as JSON."""

# The default `na_values` of `pandas.read_csv`.
READ_AS_BLANK = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>", "N/A", "NA"),
    *("NULL", "NaN", "None", "n/a", "nan", "null"),
)


def written(column: str) -> str:
    """The column that holds this one's cells as written, where tidying changed them."""
    return f"{OWN}written_{column}"


def tidied(column: str) -> str:
    """The column that holds this one's tidy values, once the cells as written have taken their place."""
    return f"{OWN}tidied_{column}"


def as_trained(cells: pd.Series, form: WrittenAs) -> pd.Series:
    """A column that another table holds as numbers already is left as it is."""
    if cells.dtype.kind != "O":
        return cells
    if form == "nested":
        return cells.astype(object).map(json.loads, na_action="ignore")
    is_blank = cells.isna() | cells.isin(READ_AS_BLANK)
    if form == "text":
        return cells.mask(is_blank, np.nan)
    numbers = pd.to_numeric(cells.astype(object).mask(is_blank, np.nan))
    return numbers.astype(float) if form == "float" else numbers
