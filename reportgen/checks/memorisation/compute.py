"""Read the outputs and the records, and count the repeats beside those of records that the model never saw."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy

from reportgen.checks.memorisation import KINDS, MemorisationOptions, report
from reportgen.checks.memorisation.report import FEWEST_TO_SPARE_ONE, MOST_BLOCKS, MOST_HOLDERS, Repeats, Sources
from reportgen.core.result import CheckResult
from reportgen.data import Inputs
from reportgen.data.coding import combine, one_of_each
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.io.tables import read_table
from reportgen.stats.estimates import gap, proportion
from reportgen.stats.paired import rate_difference
from reportgen.stats.weights import Bools, Floats, Ints, Weights
from reportgen.text.values import match_key

SERIOUS_EXCESS = 0.005

_KEY = ("checks", "memorisation")
_PROSE_WORDS = 6
_FEWEST_AMOUNTS = 10

PHRASE, NEAR_SHARE = 3, 0.5
_FEWEST_PHRASES = 5
_BATCH = 2_000
# Chinese and Japanese have no spaces, so each of their characters stands for a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def run(result: CheckResult, inputs: Inputs, options: MemorisationOptions) -> None:
    sources = _read(inputs, options)
    exact, near = _compare(result, sources, options)
    # Near repeats include the exact ones, so one concern is enough.
    is_blatant = exact.favours_train and exact.excess.estimate.interval()[0] > SERIOUS_EXCESS
    if (telling := exact if is_blatant else near).favours_train:
        result.alert(telling.excess, report.ADVICE, max=SERIOUS_EXCESS)
    if inputs.train and inputs.train.rows > options.train_rows:
        message = report.PARTLY_SEARCHED.format(options.train_rows, inputs.train.rows)
        result.cannot_assess("exact_share", message, dataset="train", holds_release=bool(options.limits))
    report.write(result, options, sources, exact, near)


def _is_prose(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and any(len(str(matching).split()) >= _PROSE_WORDS for matching in cells.iloc[:200])


def _read(inputs: Inputs, options: MemorisationOptions) -> Sources:

    if options.outputs is None:
        raise NotAssessed(report.NO_OUTPUTS)
    if inputs.train is None:
        raise NotAssessed(report.NO_TRAINING)
    data, seed = inputs.spec.data, inputs.spec.seed
    table = read_table(options.outputs, inputs.folder, (*_KEY, "outputs"), expected=inputs.train.columns)
    outputs = table.frame.take(inputs.random("memorisation").permutation(len(table.frame))[: options.rows])
    if options.text and outputs.shape[1] == 1:
        outputs = outputs.set_axis([options.text], axis=1)
    tables = {
        "train": inputs.train.sample(options.train_rows, seed),
        "test": inputs.test.sample(options.rows, seed),
        "outputs": outputs,
    }
    shared = [name for name in inputs.train.columns if name in outputs and inputs.test.has(name)]
    columns = (
        [options.text]
        if options.text
        else options.columns or [n for n in shared if n not in (data.id, data.person, data.count, data.weight)]
    )
    if not columns:
        message = f"Its columns, {listing(outputs)}, are not in both train and test. `rename` them, or set `text`."
        raise InputError(message, key=(*_KEY, "outputs"))
    is_text = bool(options.text) or (len(columns) == 1 and _is_prose(tables["train"].get(columns[0], pd.Series([0]))))
    for role, frame in tables.items():
        if lacking := [name for name in columns if name not in frame]:
            message = f"The {role} table has no {listing(lacking)}. Train, test and outputs all need these columns."
            raise InputError(message, key=(*_KEY, "text" if options.text else "columns"))
        tables[role] = frame[list(dict.fromkeys(columns))].dropna(how="all")
        if tables[role].empty:
            raise InputError(f"The {role} table is blank in {listing(columns)}. Check the file.", key=_KEY)
    return Sources(tables["train"], tables["test"], tables["outputs"], is_text, table.name, table.sha256)


def _compare(result: CheckResult, sources: Sources, options: MemorisationOptions) -> Iterator[Repeats]:
    tables = [sources.train, sources.test, sources.outputs]
    matcher = (
        TextMatcher([table.iloc[:, 0] for table in tables], options.words)
        if sources.is_text
        else RowMatcher(tables, options.tolerance)
    )
    train, test, outputs = np.split(np.arange(sum(map(len, tables))), np.cumsum([len(tables[0]), len(tables[1])]))
    found, unseen = matcher.repeats(np.r_[outputs, test], train), matcher.repeats(outputs, test[: len(train)])
    seen = matcher.repeats(outputs, train[: len(test)])

    def favours_train(ours: Bools, theirs: Bools) -> bool:
        """Among as many training records as test records. Where few are repeated either way, it is presumed."""
        lead = rate_difference(ours, theirs, Weights.equal(len(ours)))
        return bool(lead.interval()[0] > 0 or theirs.sum() <= ours.sum() / 2)

    for kind, hits, ours, theirs in zip(KINDS, found, seen, unseen, strict=True):
        made, real = (proportion(int(part.sum()), len(part)) for part in np.split(hits, [len(outputs)]))

        share = result.add(f"{kind}_share", made, dataset=None)
        held_out = result.add(f"{kind}_share", real, variant="held out", aside=True)
        says = report.says(kind, share, held_out)
        excess = result.add(f"{kind}_excess", gap(made, real), dataset=None, says=says, needs=[share, held_out])
        yield Repeats(share, held_out, excess, favours_train(ours, theirs))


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
