"""Which generated texts repeat a record, word for word or nearly."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import scipy

from reportgen.deferred import pd
from reportgen.stats.mass import Bools, Ints

PHRASE, NEAR_SHARE = 3, 0.5
# Wording that more different records than this have is boilerplate, and gives nobody away.
MOST_HOLDERS = 20
_FEWEST_PHRASES = 5
_BATCH = 2_000
# Chinese and Japanese have no spaces, so each of their characters stands for a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class TextMatcher:
    """Texts are numbered through all the tables. Case, spacing and punctuation are ignored."""

    def __init__(self, tables: Sequence[pd.Series], passage: int) -> None:
        texts = [_WORD.findall(unicodedata.normalize("NFKC", str(text)).casefold()) for text in chain(*tables)]
        self._keys = pd.factorize(np.array([" ".join(words) for words in texts], object))[0]
        self._lengths = np.array([len(words) for words in texts])
        self._words = pd.util.hash_array(np.array([*chain(*texts)], object))
        self._passages, self._phrases = self._runs(passage), self._runs(PHRASE)

    def _runs(self, length: int) -> Any:
        """A sparse matrix of which texts have each run of this many words."""
        owners = np.repeat(np.arange(len(self._lengths)), self._lengths)
        starts = np.flatnonzero(owners[: max(len(owners) - length + 1, 0)] == owners[length - 1 :])
        hashes = np.zeros(len(starts), np.uint64)
        for offset in range(length):
            hashes = hashes * _MIXER + self._words[starts + offset]
        runs, distinct = pd.factorize(hashes)
        shape = len(self._lengths), len(distinct) + 1
        return scipy.sparse.csr_array((np.ones(len(runs), bool), (owners[starts], runs)), shape).astype(np.int32)

    def repeats(self, asked: Ints, records: Ints) -> tuple[Bools, Bools]:
        """A near repeat shares half of its own telling phrases with one record, or half of that record's."""
        exact = np.isin(self._keys[asked], self._keys[records]) & (self._lengths[asked] > 0)
        records = records[np.unique(self._keys[records], return_index=True)[1]]
        holders = self._passages[records].sum(axis=0)
        exact |= self._passages[asked] @ ((holders > 0) & (holders <= MOST_HOLDERS)) > 0
        phrases = self._phrases[:, self._phrases[records].sum(axis=0) <= MOST_HOLDERS]
        near, sizes, theirs = exact.copy(), phrases.sum(axis=1), phrases[records].T.tocsr()
        for start in range(0, len(asked), _BATCH):
            shared = (phrases[asked[start : start + _BATCH]] @ theirs).tocoo()
            shorter = np.minimum(sizes[asked[start + shared.row]], sizes[records[shared.col]])
            near[start + shared.row[shared.data >= np.maximum(NEAR_SHARE * shorter, _FEWEST_PHRASES)]] = True
        return exact, near
