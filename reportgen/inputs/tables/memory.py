"""A data frame handed over in Python."""

import hashlib
from collections.abc import Collection

import narwhals as nw
import pandas as pd

from reportgen.inputs.tables.base import check_width, refusal
from reportgen.inputs.tables.names import name_key


def own_copy(value: object, expected: Collection[str]) -> pd.DataFrame:
    """The same dtypes and values, in a frame that is ours to change. An index that the spec names becomes a column."""
    if not isinstance(value, pd.DataFrame):
        other = nw.from_native(value, eager_only=True, pass_through=True)
        if not isinstance(other, nw.DataFrame):
            raise refusal(f"expected a path or a pandas, Polars or Arrow table, but got {type(value).__name__}.")
        value = other.to_pandas()
    assert isinstance(value, pd.DataFrame)
    check_width(value.shape[1])
    if value.columns.nlevels > 1:
        raise refusal("its columns have several levels. Give each column one name.")
    frame = value.reset_index(drop=True)
    frame.columns = [str(name) for name in value.columns]
    lacking = set(map(name_key, expected)) - set(map(name_key, frame.columns))
    for level, name in enumerate(value.index.names):
        if name is not None and name_key(str(name)) in lacking:
            frame[str(name)] = value.index.get_level_values(level)
    return frame


def content_hash(frame: pd.DataFrame) -> str:
    """Covers names, dtypes, values and their order."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        try:
            hashes = pd.util.hash_pandas_object(column, index=False)
        except TypeError:  # Lists and dicts cannot be hashed.
            hashes = pd.util.hash_pandas_object(column.map(repr), index=False)
        digest.update(repr((name, str(column.dtype))).encode() + hashes.to_numpy().tobytes())
    return digest.hexdigest()
