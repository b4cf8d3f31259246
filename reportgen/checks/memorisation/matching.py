"""Which generated rows or texts repeat a record, exactly or nearly."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy

from reportgen.data.coding import combine, one_of_each
from reportgen.stats.estimates import Bools, Floats, Ints
from reportgen.text.values import match_key

FEWEST_TO_SPARE_ONE = 5
MOST_BLOCKS = 12
_FEWEST_AMOUNTS = 10

PHRASE, NEAR_SHARE = 3, 0.5
# Wording that more different records than this have is boilerplate, and gives nobody away.
MOST_HOLDERS = 20
_FEWEST_PHRASES = 5
_BATCH = 2_000
# Chinese and Japanese have no spaces, so each of their characters stands for a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _numbers(parts: Sequence[pd.Series]) -> Floats | None:
    """The column as numbers if the records hold numbers or dates. Whatever else a model wrote there matches nothing."""
    kind = parts[0].dtype.kind
    if kind not in "iufM":
        return None
    columns = []
    for given in parts:
        if kind == "M":
            cells = (pd.to_datetime(given, errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        else:
            cells = pd.to_numeric(given if given.dtype.kind in "iuf" else given.astype(object), errors="coerce")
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


class TextMatcher:
    """Texts are numbered through all the tables. Case, spacing and punctuation are ignored."""

    def __init__(self, tables: Sequence[pd.Series], passage: int) -> None:
        texts = [_WORD.findall(unicodedata.normalize("NFKC", str(text)).casefold()) for text in chain(*tables)]
        self._keys = pd.factorize(np.array([" ".join(words) for words in texts], object))[0]
        self._lengths = np.array([len(words) for words in texts])
        self._words = pd.util.hash_array(np.array([*chain(*texts)], object))
        self._owners = np.repeat(np.arange(len(texts)), self._lengths)
        self._half, self._whole = passage // 2, passage
        self._passages, self._halves = self._runs(passage), self._runs(self._half)
        self._phrases = self._matrix(self._runs(PHRASE))

    def _runs(self, length: int) -> Ints:
        """For each word, a code for the run of this many words that it starts, or 0 where its text ends first."""
        owners = self._owners
        starts = np.flatnonzero(owners[: max(len(owners) - length + 1, 0)] == owners[length - 1 :])
        hashes = np.zeros(len(starts), np.uint64)
        for offset in range(length):
            hashes = hashes * _MIXER + self._words[starts + offset]
        runs = np.zeros(len(owners), np.int64)
        runs[starts] = pd.factorize(hashes)[0] + 1
        return runs

    def _matrix(self, runs: Ints) -> Any:
        """Which texts have each run."""
        places, shape = (self._owners[runs > 0], runs[runs > 0]), (len(self._lengths), runs.max(initial=0) + 1)
        return scipy.sparse.csr_array((np.ones(len(places[0]), bool), places), shape).astype(np.int32)

    def _quotes(self, records: Ints) -> Ints:
        """The texts that share a passage with a record, where neither half of the passage is boilerplate."""
        is_telling = (self._matrix(self._halves)[records].sum(axis=0) <= MOST_HOLDERS)[self._halves]
        is_telling &= np.roll(is_telling, self._half - self._whole) & (self._passages > 0)
        known = self._passages[is_telling & np.isin(self._owners, records)]
        return self._owners[np.isin(self._passages, known)]

    def repeats(self, asked: Ints, records: Ints) -> tuple[Bools, Bools]:
        """A near repeat shares half of its own telling phrases with one record, or half of that record's."""
        exact = np.isin(self._keys[asked], self._keys[records]) & (self._lengths[asked] > 0)
        records = records[np.unique(self._keys[records], return_index=True)[1]]
        exact |= np.isin(asked, self._quotes(records))
        phrases = self._phrases[:, self._phrases[records].sum(axis=0) <= MOST_HOLDERS]
        near, sizes, theirs = exact.copy(), phrases.sum(axis=1), phrases[records].T.tocsr()
        for start in range(0, len(asked), _BATCH):
            shared = (phrases[asked[start : start + _BATCH]] @ theirs).tocoo()
            shorter = np.minimum(sizes[asked[start + shared.row]], sizes[records[shared.col]])
            near[start + shared.row[shared.data >= np.maximum(NEAR_SHARE * shorter, _FEWEST_PHRASES)]] = True
        return exact, near
