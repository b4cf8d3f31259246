"""Divide a table by its columns' values or bands, within which groups are compared so that pooling hides no gap."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import band_of, in_order, quantile_edges, usual
from reportgen.data.dataset import Dataset
from reportgen.data.features import spelt
from reportgen.data.groups import Attribute, Cells, Segment, as_numbers, band_names
from reportgen.data.inputs import Inputs
from reportgen.io.engines import OWN
from reportgen.results import joined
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
_ENDS = (0.02, 0.1, 0.3, 0.7, 0.9, 0.98)
Divided = tuple[Ints, list[Segment]]
"""Each cell's segment, and the segments."""
_SAMPLED, _MOST_SAMPLED_CELLS = 50_000, 2_000_000
MOST_PAIRED, _MOST_IN_PAIR = 7, 150
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
SCORE_BAND = "band of the score"
_FINER = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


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


def _segments(inputs: Inputs, column: str, values: pd.Series, people: Cells) -> Divided:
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


def sampled_test(inputs: Inputs) -> tuple[Cells, dict[str, Divided]]:
    return _sampled(inputs, inputs.test)


def sampled_production(inputs: Inputs) -> tuple[Cells, dict[str, Divided]]:
    return _sampled(inputs, inputs.datasets["production"], inputs.shared(sampled_test)[0].source)


def _sampled(inputs: Inputs, dataset: Dataset, tested: pd.DataFrame | None = None) -> tuple[Cells, dict[str, Divided]]:
    """A sample, divided by each column that can divide it: into values, bands or months, or two at once."""
    people, time = inputs.sample(dataset, inputs.sample_size(_SAMPLED, _MOST_SAMPLED_CELLS)), inputs.spec.data.time
    model = inputs.spec.model
    frame, names = people.frame, [*_free_columns(inputs, dataset), *([time] if time and dataset.has(time) else [])]
    found = {
        name: _divided(inputs, name, frame[dataset.tidy(name)], people, None if tested is None else tested.get(name))
        for name in names
    }
    columns = {name: each for name, each in found.items() if each}
    if time and time in frame and (days := frame[dataset.tidy(time)]).dtype.kind == "M":
        name = f"weekday of {time}"
        week = [Segment(name, day, f"on {day}s") for day in _WEEKDAYS.split()]
        columns[name] = _with_blanks(inputs, name, days.dt.day_of_week.fillna(-1).to_numpy(int), week)
        if days.dt.hour.nunique() > 1:
            name = f"hour of {time}"
            hours = [Segment(name, str(hour), f"from {hour:02}:00 to {hour:02}:59") for hour in range(24)]
            columns[name] = _with_blanks(inputs, name, days.dt.hour.fillna(-1).to_numpy(int), hours)
    if people.score is not None and people.score.ndim == 1 and model and dataset.has(model.decision):
        # Where the decision is recorded beside the score, the same score may not get everyone the same decision.
        edges = quantile_edges(people.score, people.weights.w)
        tenths = [
            Segment(SCORE_BAND, str(at + 1), "among people with about the same score", is_band=True)
            for at in range(len(edges) + 1)
        ]
        columns[SCORE_BAND] = band_of(people.score, edges), tenths
    few = [name for name in few_valued(inputs, dataset) if name in columns][:MOST_PAIRED]
    pairs = {joined(pair): crossed(columns[pair[0]], columns[pair[1]]) for pair in combinations(few, 2)}
    return people, {name: each for name, each in pairs.items() if each} | columns


def by_group(people: Cells, attribute: Attribute) -> Divided:
    names = ((name, f"with {attribute.describe(name)}") for name in attribute.groups)
    return people.groups[attribute.name], [
        Segment(attribute.name, name, f"for people {words}") for name, words in names
    ]


def in_finer_bands(inputs: Inputs, people: Cells) -> Iterator[tuple[Attribute, Cells]]:
    """Each banded attribute with its bands divided further, and the sample coded by those."""
    for each in (attribute for attribute in inputs.attributes_in(people) if attribute.options.bins):
        values = people.source[each.name].take(people.positions)
        finer = each.with_edges(round_edges(as_numbers(values).to_numpy(float, na_value=np.nan), _FINER))
        yield finer, replace(people, groups={**people.groups, each.name: finer.encode(values)})


def crossed(first: Divided, second: Divided) -> Divided | None:
    if len(first[1]) * len(second[1]) > _MOST_IN_PAIR:
        return None
    return first[0] * len(second[1]) + second[0], [
        Segment(
            joined((a.column, b.column)),
            joined((a.value, b.value)),
            f"{a.words} and {b.words}",
            (a.column, b.column),
            a.is_band,
        )
        for a, b in product(first[1], second[1])
    ]


def _divided(inputs: Inputs, name: str, values: pd.Series, people: Cells, tested: pd.Series | None) -> Divided | None:
    """A number is cut where it was in the test table, so that the two can be compared."""
    where = f"where {inputs.called(name)} is"
    if values.dtype.kind == "M":
        codes, months = pd.factorize(values.dt.year * 100 + values.dt.month, sort=True)
        texts = [f"{int(month) // 100}-{int(month) % 100:02}" for month in months]
        opening = "in" if name == inputs.spec.data.time else f"{where} in"
        segments = [Segment(name, text, f"{opening} {spoken(text)}") for text in texts]
        return _with_blanks(inputs, name, codes, segments) if 1 < len(months) <= _MOST_VALUES else None
    if values.dtype.kind in "iuf" and values.nunique() > np.clip(
        len(values) / _USUAL_IN_VALUE, MOST_NUMBERS, _MOST_VALUES
    ):
        numbers = values.to_numpy(float, na_value=np.nan)
        usual = tested if tested is not None and tested.dtype.kind in "iuf" else values
        edges = round_edges(usual.to_numpy(float, na_value=np.nan), _ENDS)
        bands = [Segment(name, band, f"{where} {band}", is_band=True) for band in band_names(edges)] if edges else []
        return _with_blanks(inputs, name, band_of(numbers, edges), bands) if bands else None
    common = values.value_counts().head(_MOST_VALUES)
    if values.dtype.kind == "m" or not len(common := common[common >= _USUAL_IN_VALUE / 5]):
        return None
    is_kept = values.isin(common.index) | values.isna()
    return _segments(inputs, name, values if is_kept.all() else values.astype(object).where(is_kept, _OTHERS), people)


def _with_blanks(inputs: Inputs, column: str, codes: Ints, segments: list[Segment]) -> Divided:
    blank = Segment(column, "not given", f"where {inputs.called(column)} is not given")
    return np.where(codes < 0, len(segments), codes), [*segments, blank]
