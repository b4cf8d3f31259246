"""Divide a table by its columns' values or bands, within which groups are compared so that pooling hides no gap."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import band_of, in_order, usual
from reportgen.data.dataset import Dataset
from reportgen.data.features import spelt
from reportgen.data.groups import Cells, Segment, band_names
from reportgen.data.inputs import Inputs
from reportgen.io.engines import OWN
from reportgen.spec.base import named_columns
from reportgen.stats.weights import Floats, Ints
from reportgen.text.values import match_key
from reportgen.text.words import quoted, spoken

MOST_COLUMNS = 100
MOST_TEXTS, MOST_NUMBERS = 50, 12
_GLANCE = 5_000
# Columns are summed over together while their values make no more than so many combinations.
_MOST_TOGETHER = 300
_OTHERS = "(other values)"
_MOST_VALUES, _USUAL_IN_VALUE = 120, 150
_ENDS = (0.1, 0.3, 0.7, 0.9)


def _free_columns(inputs: Inputs, dataset: Dataset) -> list[str]:
    spec = inputs.spec
    outputs = {name for name, _ in named_columns(spec.model) if name not in inputs.features}
    taken = {
        *spec.data.roles,
        *spec.protected,
        *outputs,
        *(name for name, _ in named_columns(spec.checks.get("oversight"))),
    }
    return [name for name in dataset.columns if name not in taken and not dataset.schema[name].is_nested()]


def few_valued(inputs: Inputs, dataset: Dataset) -> dict[str, int]:
    """With the number of values of each. If they are very many, those that the model does not receive come first."""
    names = [name for name in _free_columns(inputs, dataset) if not dataset.schema[name].is_temporal()]
    sizes = dataset.sample(_GLANCE, 0)[names].nunique(dropna=False)
    few = [name for name in names if 1 < sizes[name] <= (MOST_NUMBERS if dataset.is_numeric(name) else MOST_TEXTS)]
    return {name: int(sizes[name]) for name in sorted(few, key=lambda name: name in inputs.features)[:MOST_COLUMNS]}


def strata(
    inputs: Inputs, columns: Mapping[str, int], cells_by: Callable[[Mapping[str, nw.Expr]], Cells]
) -> Iterator[tuple[Cells, Ints, list[Segment]]]:
    """For each column: cells that it divides, the segment of each, and the segments."""
    batches: list[list[str]] = []
    for name in columns:
        if not batches or math.prod(columns[each] for each in (*batches[-1], name)) > _MOST_TOGETHER:
            batches.append([])
        batches[-1].append(name)
    for batch in batches:
        people = cells_by({f"{OWN}stratum{at}": nw.col(name) for at, name in enumerate(batch)})
        for at, name in enumerate(batch):
            yield people, *_segments(inputs, name, people.source[f"{OWN}stratum{at}"].take(people.positions), people)


def _segments(inputs: Inputs, column: str, values: pd.Series, people: Cells) -> tuple[Ints, list[Segment]]:
    """Values that too few people have are pooled, so that they are not named."""
    positions, distinct = pd.factorize(values, use_na_sentinel=False)
    heads, spellings = np.bincount(positions, people.weights.heads), defaultdict[str, Counter[str]](Counter)
    texts = [spelt(value, is_number=False) for value in distinct]
    for text, size in zip(texts, heads, strict=True):
        spellings[match_key(text)][text] += int(size + 1e-6)
    large = in_order(
        usual(ways) for ways in spellings.values() if ways.total() >= inputs.min_people and _OTHERS not in ways
    )
    places = {match_key(text): place for place, text in enumerate(large)}
    codes = np.array([places.get(match_key(text), len(large)) for text in texts], np.int64)[positions]
    words = [*(f"is {quoted(text)}" for text in large), "has a rare value"]
    named = zip([*large, _OTHERS], words, strict=True)
    return codes, [Segment(column, value, f"where {inputs.called(column)} {said}") for value, said in named]


def round_edges(numbers: Floats, shares: Sequence[float]) -> list[float]:
    """Quantiles, rounded so that none is one person's value."""
    known = numbers[np.isfinite(numbers)]
    return sorted({float(f"{edge:.2g}") for edge in np.quantile(known, shares)}) if len(known) else []


def banded(
    inputs: Inputs, dataset: Dataset, people: Cells, done: Collection[str]
) -> Iterator[tuple[Ints, list[Segment]]]:
    """For each other column of a sample: each person's segment, and the segments. A date is divided into months."""
    time, frame = inputs.spec.data.time, people.frame
    for name in (*_free_columns(inputs, dataset), *[time] * bool(time and dataset.has(time))):
        if not name or name in done:
            continue
        values = frame[dataset.tidy(name)]
        if values.dtype.kind == "M":
            codes, months = pd.factorize(values.dt.year * 100 + values.dt.month, sort=True)
            texts = [f"{int(month) // 100}-{int(month) % 100:02}" for month in months]
            words = [
                f"in {spoken(text)}" if name == time else f"where {inputs.called(name)} is in {spoken(text)}"
                for text in texts
            ]
            if 1 < len(months) <= _MOST_VALUES:
                yield _with_blanks(
                    inputs, name, codes, [Segment(name, *each) for each in zip(texts, words, strict=True)]
                )
        elif values.dtype.kind in "iuf" and values.nunique() > min(len(values) / _USUAL_IN_VALUE, _MOST_VALUES):
            numbers = values.to_numpy(float, na_value=np.nan)
            if edges := round_edges(numbers, _ENDS):
                bands = [Segment(name, band, f"where {inputs.called(name)} is {band}") for band in band_names(edges)]
                yield _with_blanks(inputs, name, band_of(numbers, edges), bands)
        elif values.dtype.kind != "m":
            common = values.value_counts().head(_MOST_VALUES)
            if len(common := common[common >= _USUAL_IN_VALUE / 3]):
                yield _segments(
                    inputs,
                    name,
                    values.astype(object).where(values.isin(common.index) | values.isna(), _OTHERS),
                    people,
                )


def _with_blanks(inputs: Inputs, column: str, codes: Ints, segments: list[Segment]) -> tuple[Ints, list[Segment]]:
    blank = Segment(column, "not given", f"where {inputs.called(column)} is not given")
    return np.where(codes < 0, len(segments), codes), [*segments, blank]
