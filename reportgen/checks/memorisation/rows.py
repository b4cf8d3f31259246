"""Which generated rows repeat a record, exactly or nearly."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

from reportgen.deferred import pd
from reportgen.stats.anonymity import combine, one_of_each
from reportgen.stats.mass import Bools, Floats, Ints
from reportgen.values import match_key

FEWEST_TO_SPARE_ONE = 5
MOST_BLOCKS = 12
_FEWEST_AMOUNTS = 10


def _numbers(parts: Sequence[pd.Series]) -> Floats | None:
    """The column as numbers if the records hold numbers or dates. Whatever else a model wrote there matches nothing."""
    kind = parts[0].dtype.kind
    if kind not in "iufM":
        return None
    columns = []
    for cells in parts:
        if kind == "M":
            cells, given = (
                (pd.to_datetime(cells, errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds(),
                cells,
            )
        else:
            cells, given = (
                pd.to_numeric(cells if cells.dtype.kind in "iuf" else cells.astype(object), errors="coerce"),
                cells,
            )
        columns.append(np.where(cells.isna() & given.notna(), np.inf, cells.to_numpy(float, na_value=np.nan)))
    return np.concatenate(columns)


def _column(parts: Sequence[pd.Series], tolerance: float) -> tuple[Ints, Floats]:
    """Codes that are equal for equal values, and positions that are within 1 of each other for near ones."""
    numbers = _numbers(parts)
    if numbers is None:
        places, values = pd.factorize(pd.concat([part.astype(object) for part in parts]))
        codes = pd.factorize(np.array([*map(match_key, values), ""], object))[0][places]
        return codes, 2.0 * codes
    codes = np.asarray(np.unique(numbers, return_inverse=True)[1], np.int64)
    own = numbers[: len(parts[0])]
    if len(np.unique(own := own[np.isfinite(own)])) < _FEWEST_AMOUNTS:
        return codes, 2.0 * codes
    low, high = np.quantile(own, [0.1, 0.9])
    positions = numbers / (tolerance * ((high - low) or own.std()))
    beyond = np.abs(positions[np.isfinite(positions)]).max()
    return codes, np.nan_to_num(positions, nan=beyond + 2, posinf=beyond + 4, neginf=beyond + 6)


class RowMatcher:
    """Rows are numbered through all the tables, of which the first sets each column's type and spread."""

    def __init__(self, tables: Sequence[pd.DataFrame], tolerance: float) -> None:
        codes, positions = zip(
            *(_column([table[name] for table in tables], tolerance) for name in tables[0]), strict=True
        )
        self._keys, self._positions = combine(codes), np.column_stack(positions)

    def repeats(self, asked: Ints, records: Ints) -> tuple[Bools, Bools]:
        """A near repeat may also differ wholly in one column, or in one block of columns in a wide table."""
        exact = np.isin(self._keys[asked], self._keys[records])
        near, columns = exact.copy(), np.arange(self._positions.shape[1])
        distinct = self._positions[records[one_of_each(combine([self._keys[records]]))]]
        blocks = np.array_split(columns, min(len(columns), MOST_BLOCKS))
        for spared in blocks if len(columns) >= FEWEST_TO_SPARE_ONE else [columns[:0]]:
            tree = scipy.spatial.KDTree(np.delete(distinct, spared, axis=1), balanced_tree=False, compact_nodes=False)
            unmatched = np.delete(self._positions[asked[~near]], spared, axis=1)
            near[~near] = np.isfinite(tree.query(unmatched, p=np.inf, distance_upper_bound=1 + 1e-9)[0])
        return exact, near
