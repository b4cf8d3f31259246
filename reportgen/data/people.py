"""Tell people from rows: one person may have several rows, and one row may stand for several people."""

from dataclasses import replace

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.dataset import COUNT, PERSON, PERSON_ROWS, W2, Dataset, N, W, check_numbers, heads_in, scrambled
from reportgen.errors import InputError
from reportgen.io.engines import ROW, count_rows, engine_of
from reportgen.spec.root import DataOptions
from reportgen.stats.weights import UNFOLLOWED, Clusters, Floats, Weights
from reportgen.text.words import count, quoted

_MOST_COUNTED = 10**12


def with_people(dataset: Dataset, data: DataOptions) -> Dataset:
    if data.count and dataset.has(data.count):
        return _counted(dataset, data.count)
    return _repeated(dataset, data.who) if data.who and dataset.has(data.who) else dataset


def _counted(dataset: Dataset, column: str) -> Dataset:
    key, count = ("data", "count"), nw.col(column).cast(nw.Float64)
    check_numbers(dataset, column, key)
    found = dataset.totals(low=count.min(), total=count.sum(), part=(count - count.floor()).max())
    if found["low"] < 0 or found["part"]:
        message = (
            f"{column!r} in the {dataset.name} table must hold whole numbers from 0. For sample weights, use "
            "`data.weight`."
        )
        raise InputError(message, key=key)
    if not 0 < found["total"] <= _MOST_COUNTED:
        message = f"The counts in the {dataset.name} table must add up to between 1 and {_MOST_COUNTED:,}."
        raise InputError(message, key=key)
    frame = dataset.frame.with_columns(count.cast(nw.Int64).alias(COUNT))
    return replace(dataset, frame=frame.filter(count > 0) if found["low"] == 0 else frame)


def _repeated(dataset: Dataset, column: str) -> Dataset:
    """A row with a blank is a person of its own."""
    if dataset.count_distinct([column]) == dataset.rows:
        return dataset
    frame = dataset.frame
    if count_rows(known := frame.select(column).drop_nulls()) == count_rows(known.unique()):
        return dataset
    if isinstance(frame, nw.DataFrame):
        table = frame.to_native()
        codes = pd.factorize(table[column])[0]
        codes = np.where(codes < 0, len(table) + np.arange(len(table)), codes)
        _, firsts, places, rows = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
        return replace(
            dataset, frame=nw.from_native(table.assign(**{PERSON: firsts[places], PERSON_ROWS: rows[places]}))
        )
    people = frame.drop_nulls(column).group_by(column).agg(nw.col(ROW).min().alias(PERSON), nw.len().alias(PERSON_ROWS))
    filled = frame.join(people, column, "left").with_columns(
        nw.coalesce(PERSON, ROW).alias(PERSON), nw.col(PERSON_ROWS).fill_null(1)
    )
    return replace(dataset, frame=engine_of(frame).kept(filled))


def followed(dataset: Dataset, most_rows: int) -> nw.Expr:
    """The person, as a key for sums. Where that would give too many sums, only for a sample of people."""
    if not dataset.is_lazy or dataset.rows <= most_rows:
        return nw.col(PERSON)
    is_drawn = scrambled(PERSON, 0) < most_rows / dataset.rows / 3
    return nw.when(is_drawn).then(nw.col(PERSON)).otherwise(nw.lit(UNFOLLOWED, nw.Int64))


def weights_of(sums: pd.DataFrame) -> Weights:
    n, w, w2 = (sums[name].to_numpy(float) for name in (N, W, W2))
    if PERSON not in sums:
        return Weights(n, w, w2)
    person = sums[PERSON].to_numpy(np.int64)
    numbers = np.where(person == UNFOLLOWED, UNFOLLOWED, pd.factorize(person)[0])
    return Weights(n, w, w2, Clusters(numbers, w, w2, heads_in(sums)))


def one_row_each(rows: pd.DataFrame, weights: Floats, seed: int) -> tuple[pd.DataFrame, Floats]:
    """From rows in random order, one for each person. It takes the weight of all of theirs, so no mean is biased."""
    _, firsts, sizes = np.unique(rows[PERSON], return_index=True, return_counts=True)
    # Someone with many rows tends to come early, so the order is drawn again.
    order = np.random.default_rng(seed).permutation(len(firsts))
    return rows.take(firsts[order]).reset_index(drop=True), (weights[firsts] * sizes)[order]


def who_rows_are(dataset: Dataset, data: DataOptions) -> str:
    if dataset.has(COUNT):
        return f"Each line of the file stands for as many people as {quoted(str(data.count))} says."
    if dataset.has(PERSON):
        return f"They are about {count(dataset.people)}, told apart by {quoted(str(data.who))}."
    if dataset.has(data.who):
        return f"Each is about a different person, going by {quoted(str(data.who))}."
    return "No column tells people apart, so each row was taken as one person."
