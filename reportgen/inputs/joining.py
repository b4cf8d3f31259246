"""Add the columns of a table that has one row per person. No row is lost or doubled."""

import pandas as pd

from reportgen.errors import InputError, Problem, SpecKey, listing
from reportgen.inputs.dataset import Dataset


def _kind(values: pd.Series) -> str:
    return "a number" if pd.api.types.is_numeric_dtype(values) else "text"


def check_keys(extra: pd.DataFrame, on: str, key: SpecKey) -> None:
    ids = extra[on]
    if repeats := int(ids.dropna().duplicated().sum()):
        message = f"{on!r} repeats in {repeats:,} rows of this table, which would double people. Keep one row for each."
        raise InputError(Problem(message, key))


def join(frame: pd.DataFrame, role: str, extra: pd.DataFrame, on: str, index: int) -> pd.DataFrame:
    """A column that both tables have is filled in where it is blank."""
    key = ("data", "join", index)
    if _kind(frame[on]) != _kind(extra[on]):
        message = (
            f"{on!r} is {_kind(frame[on])} in the {role} table but {_kind(extra[on])} in this one, so no "
            "rows would match. "
            f"Give both tables `types: {{{on}: text}}`."
        )
        raise InputError(Problem(message, key))
    known = extra.dropna(subset=[on]).set_index(on)
    added = known.reindex(frame[on]).set_axis(frame.index)
    shared = [name for name in added if name in frame]
    for name in shared:
        both = frame[name].notna() & added[name].notna()
        if (frame[name][both].astype(object) != added[name][both].astype(object)).any():
            message = f"This table and the {role} table disagree on {listing([name])}. `rename` one of the two columns."
            raise InputError(Problem(message, key))
        added[name] = frame[name].astype(object).where(frame[name].notna(), added[name].astype(object)).infer_objects()
    return frame.assign(**added, **{Dataset.match_column(index): frame[on].isin(known.index)})
