"""Cut an input into bands in which a change can be seen, and count the people in them before and in each period."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import band_of, banded, encode, quantile_edges, spellings, usual
from reportgen.data.dataset import COUNT, PERSON, Dataset, N, W, heads_in, scrambled
from reportgen.data.features import FEW_VALUES, spelt
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.people import followed, weights_of
from reportgen.data.periods import PERIOD, Timeline, undivided
from reportgen.data.sums import EXACT_ROWS
from reportgen.io.engines import OWN, as_number
from reportgen.stats.weights import Bools, Floats, Ints, Weights
from reportgen.text.values import as_text, match_key

EDGE_ROWS = 20_000
MOST_CATEGORIES = 20
_MOST_SPECIAL = 3
_LEAST_TAIL = 0.02
# Rare categories are banded by how many times as common they have become.
_GROWTH = np.array([1 / 4, 2 / 3, 3 / 2, 4])
_HALF = f"{OWN}half"
_FEWEST = 5
_CLEAR = 4.0
"""Standard errors. A bin that was picked for a smaller change would only add noise to the index."""


@dataclass(frozen=True)
class Binned:
    """One thing's people in the same bins: in the reference table, and in the one that is watched."""

    before: Weights
    now: Mapping[str | None, Weights]
    """By period, after None for the whole table. Blanks have the last bin."""
    ordered: int = 0
    """How many of the bins, from the first, run from low to high."""
    values: Mapping[int, str] = field(default_factory=dict)
    """The bins that hold one value, which enough people share for it to be named."""
    usual: int | None = None
    """The bin of a number that most people have, such as 0."""

    for_index: Mapping[str | None, tuple[Weights, Weights]] = field(default_factory=dict)
    """By period, now and before, where the index takes other bins."""

    def pairs(self) -> Iterator[tuple[str | None, Weights, Weights]]:
        """Each period, with its people and the reference table's in the index's bins."""
        return ((period, *self.for_index.get(period, (now, self.before))) for period, now in self.now.items())


def in_periods(weights: Weights, periods: Ints, bins: Ints, size: int, timeline: Timeline) -> dict[str | None, Weights]:
    count = max(len(timeline.names), 1)
    table = weights.by(periods * size + bins, count * size)
    whole = table.by(np.tile(np.arange(size), count), size)
    return {None: whole} | {name: table[at * size : (at + 1) * size] for at, name in enumerate(timeline.names)}


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts one table's people by period and bin."""

    inputs: Inputs
    timeline: Timeline
    dataset: Dataset
    """The table as it was loaded."""

    @cached_property
    def sample(self) -> Cells:
        return self.inputs.sample(self.dataset, EDGE_ROWS)

    def sampled(self, name: str) -> Floats:
        values = self.sample.source[name]
        values = values.dt.total_seconds() // 1 if values.dtype.kind == "m" else values
        return np.asarray(values.to_numpy(float, na_value=np.nan)[self.sample.positions])

    @cached_property
    def _repeats(self) -> dict[str | None, tuple[float, float]]:
        """In each period, the people for each row, and the design effect if all of a person's rows are alike."""
        dataset = self.timeline.dataset
        sums = dataset.sums({PERIOD: nw.col(PERIOD), PERSON: followed(dataset, EXACT_ROWS)})
        everyone, periods = weights_of(sums), sums[PERIOD].to_numpy(int)
        parts = {None: everyone} | {name: everyone[periods == at] for at, name in enumerate(self.timeline.names)}
        return {name: (own.people / max(own.rows, 1), own.worst_effect) for name, own in parts.items()}

    def as_people(self, period: str | None, rows: Weights) -> Weights:
        share, effect = self._repeats[period] if self.dataset.has(PERSON) else (1.0, 1.0)
        return Weights(rows.n * share, rows.w, rows.w2 * effect)

    def _people(self, rows: Weights, periods: Ints, bins: Ints, size: int) -> dict[str | None, Weights]:
        found = in_periods(rows, periods, bins, size, self.timeline)
        return {period: self.as_people(period, own) for period, own in found.items()}

    def people(self, sums: pd.DataFrame, bins: Ints, size: int) -> dict[str | None, Weights]:
        return self._people(weights_of(sums), sums[PERIOD].to_numpy(int), bins, size)

    def _column(self, name: str) -> Floats:
        frame = self.timeline.dataset.frame
        assert isinstance(frame, nw.DataFrame)
        is_duration = self.timeline.dataset.schema[name] == nw.Duration
        values = frame.select(as_number(frame, name))[name] if is_duration else frame[name].cast(nw.Float64)
        return np.asarray(values.to_numpy(), float)

    @cached_property
    def _rows(self) -> tuple[Ints, Weights]:
        dataset = self.timeline.dataset
        n, w = (self._column(name) if name and dataset.has(name) else 1.0 for name in (COUNT, dataset.weight))
        ones = np.ones(len(periods := self._column(PERIOD).astype(np.int64)))
        return periods, Weights(ones * n, ones * n * w, ones * n * w * w)

    def of_number(self, name: str, edges: Floats) -> dict[str | None, Weights]:
        dataset, size = self.timeline.dataset, len(edges) + 2
        if dataset.is_lazy:
            band = banded(as_number(dataset.frame, name), list(edges)).fill_null(size - 1)
            sums = dataset.sums({PERIOD: nw.col(PERIOD), "bin": band})
            return self.people(sums, sums["bin"].to_numpy(int), size)
        # In memory, building that expression for each of hundreds of inputs takes far longer than the counting.
        periods, rows = self._rows
        return self._people(rows, periods, band_of(self._column(name), edges), size)

    def by_value(self, name: str) -> pd.DataFrame:
        dataset = self.timeline.dataset
        halves = {_HALF: scrambled(PERSON, 1) < 0.5} if dataset.has(PERSON) else {}
        return dataset.sums({PERIOD: nw.col(PERIOD), name: nw.col(name), **halves})


def whole(inputs: Inputs, dataset: Dataset) -> Tally:
    return Tally(inputs, undivided(dataset), dataset)


def _special(before: Floats, now: Floats, least: int) -> dict[float, float]:
    """Values that stand out from their neighbours, as 9999 does, each with its change in standard errors."""
    distinct, codes = np.unique(np.r_[before, now], return_inverse=True, equal_nan=True)
    was, is_now = (np.bincount(part, minlength=len(distinct)) for part in (codes[: len(before)], codes[len(before) :]))
    both, p, q = was + is_now, was / len(before), is_now / len(now)
    beside = np.maximum(np.r_[0, both[:-1]], np.r_[both[1:], 0])
    steps = np.diff(distinct)
    is_remote = np.fmax(np.r_[np.nan, steps], np.r_[steps, np.nan]) > 5 * np.nanmedian(np.r_[steps, np.inf])
    stands_out = (both >= 3 * beside) | is_remote | (p * 4 <= q) | (len(distinct) <= FEW_VALUES)
    is_end = np.isin(distinct, (distinct[0], np.nanmax(np.r_[distinct, -np.inf])))
    change = np.abs(p - q) / np.sqrt(both / len(before) / len(now))
    is_open = (
        stands_out & (is_end | (change > 2)) & np.isfinite(distinct) & (np.maximum(was, is_now) >= max(least, _FEWEST))
    )
    chosen = np.flatnonzero(is_open)[np.argsort(-change[is_open], kind="stable")[:_MOST_SPECIAL]]
    return dict(zip(distinct[chosen].tolist(), change[chosen].tolist(), strict=True))


def _margin(value: float, known: Floats) -> float:
    """How far a value's own bin reaches on each side."""
    gaps = np.abs(known - value)
    return float(min(gaps[gaps > 0].min(initial=np.inf) / 2, (abs(value) or 1) / 100))


def _is_rounding(value: float, known: Floats) -> bool:
    nearest = known[np.abs(known - value).argmin()]
    return bool(0 < abs(nearest - value) < _margin(nearest, known) and (known == nearest).sum() >= _FEWEST)


def number_bands(name: str, before: Tally, now: Tally, *, is_plain: bool = False) -> Binned:
    """About ten bands. Unless it `is_plain`, so has the rest of a mostly constant amount, and codes get their own."""
    values, weights = before.sampled(name), before.sample.weights.w
    edges, special, usual_value = quantile_edges(values, weights), dict[float, float](), []
    if len(known := values[np.isfinite(values)]) and not is_plain:
        special = _special(values, now.sampled(name), before.inputs.min_people)
        special = {value: change for value, change in special.items() if not _is_rounding(value, known)}
        is_other = (values != (middle := np.quantile(known, 0.5, method="lower"))) & np.isfinite(values)
        if is_other.sum() < len(known) / 2 and len(np.unique(values[is_other])) > 1:
            edges, usual_value = np.r_[edges, quantile_edges(values[is_other], weights[is_other])], [middle]

    def setting_apart(alone: Iterable[float]) -> Floats:
        return np.unique(np.r_[edges, [each + way * _margin(each, known) for each in alone for way in (-1, 1)]])

    fine = setting_apart([*special, *usual_value])
    coarse = setting_apart([*(value for value, change in special.items() if change > _CLEAR), *usual_value])
    bins, unit = (
        band_of(np.array([*special, *usual_value]), fine).tolist(),
        " seconds" * (before.dataset.schema[name] == nw.Duration),
    )
    found = Binned(
        before.of_number(name, fine)[None],
        now.of_number(name, fine),
        len(fine) + 1,
        {at: spelt(value, is_number=True) + unit for at, value in zip(bins, special, strict=False)},
        bins[-1] if usual_value else None,
    )
    if len(fine) == len(coarse):
        return found
    merged = band_of(np.r_[-np.inf, fine, np.nan], coarse)
    earlier = found.before.by(merged, len(coarse) + 2)
    return replace(
        found, for_index={period: (own.by(merged, len(coarse) + 2), earlier) for period, own in found.now.items()}
    )


def category_bands(name: str, before: Tally, now: Tally, tables: tuple[pd.DataFrame, pd.DataFrame]) -> Binned:
    """`tables` are from `Tally.by_value`. A rare category's share is mostly noise, so those are counted in bands."""
    spelt_as = spellings([before.dataset], name)
    sizes = Counter({key: ways.total() for key, ways in sorted(spelt_as.items())})
    common = [key for key, rows in sizes.most_common(MOST_CATEGORIES) if rows >= before.dataset.rows / 100]
    others = sorted({key for table in tables for key in map(match_key, table[name].dropna().unique()) if key})
    keys = list(dict.fromkeys([*common, *others]))
    codes = [encode(table[name], {key: at for at, key in enumerate(keys)}, blank=len(keys)) for table in tables]
    heads = np.array([np.bincount(own, heads_in(t), len(keys) + 1)[:-1] for own, t in zip(codes, tables, strict=True)])
    # Of the rare ones, the few that have grown most keep a bin, since one of them may be a code for an error.
    shares = heads / np.maximum(heads.sum(axis=1, keepdims=True), 1)
    growth = (shares[1] - shares[0]) / np.sqrt(heads.sum(axis=0) / np.maximum(heads.sum(axis=1), 1).prod() + 1e-300)
    is_named = heads.max(axis=0) + 1e-6 >= before.inputs.min_people
    grown = [
        at for at in np.argsort(-growth, kind="stable") if at >= len(common) and growth[at] > _CLEAR and is_named[at]
    ]
    own = [*range(len(common)), *grown[:_MOST_SPECIAL]]
    bins = np.full(len(keys) + 1, len(own))
    bins[own], bins[-1] = np.arange(len(own)), len(own) + 1
    earlier, later = (
        tally.people(table, bins[each], len(own) + 2)
        for tally, table, each in zip((before, now), tables, codes, strict=True)
    )
    texts = {match_key(value): as_text(value) for value in sorted(map(as_text, tables[1][name].dropna().unique()))}
    texts |= {key: usual(ways) for key, ways in spelt_as.items()}
    found = Binned(earlier[None], later, values={at: texts[keys[key]] for at, key in enumerate(own) if is_named[key]})
    is_rare = bins == len(own)
    if is_rare.sum() < 2 or shares[:, is_rare[:-1]].sum(axis=1).max() < _LEAST_TAIL:
        return found
    random = before.inputs.random(f"drift {name}")
    was, is_now = (_halves(table, each, is_rare, random) for table, each in zip(tables, codes, strict=True))
    return replace(found, for_index=dict(_by_growth(found, was, is_now, len(is_rare))))


@dataclass(frozen=True)
class _Halves:
    """The people in rare categories, divided at random. One half sorts the categories, and the other is counted."""

    periods: Ints
    codes: Ints
    sorting: Floats
    counted: Floats


def _halves(sums: pd.DataFrame, codes: Ints, is_rare: Bools, random: np.random.Generator) -> _Halves:
    """A person's rows stay together, or the same people would both choose a band and fill it."""
    parts = {PERIOD: sums[PERIOD].astype(int), "code": codes, _HALF: sums.get(_HALF, False), N: sums[N], W: sums[W]}
    cells = pd.DataFrame(parts)[is_rare[codes]].groupby([PERIOD, "code", _HALF], as_index=False).sum()
    rows = cells[N].to_numpy(np.int64)
    sorting = rows * cells[_HALF].to_numpy(bool) if _HALF in sums else random.binomial(rows, 0.5)
    counted = cells[W].to_numpy(float) * (1 - sorting / rows)
    return _Halves(cells[PERIOD].to_numpy(int), cells["code"].to_numpy(int), sorting.astype(float), counted)


def _by_growth(
    binned: Binned, before: _Halves, now: _Halves, size: int
) -> Iterator[tuple[str | None, tuple[Weights, Weights]]]:
    was, was_counted = (
        np.bincount(before.codes, part, size).astype(float) for part in (before.sorting, before.counted)
    )
    for at, (period, people) in enumerate(binned.now.items(), -1):
        inside = (now.periods == at) | (period is None)
        rows, counted = (
            np.bincount(now.codes[inside], p[inside], size).astype(float) for p in (now.sorting, now.counted)
        )
        if all(part.any() for part in (was, was_counted, rows, counted)):
            share = rows.sum() / (rows.sum() + was.sum())
            bands = band_of((rows / share + 1) / (was / (1 - share) + 1), _GROWTH)
            yield period, (_spread(people, bands, counted), _spread(binned.before, bands, was_counted))


def _spread(people: Weights, bands: Ints, counted: Floats) -> Weights:
    """With the bin before the last divided among these bands, as the counted half is."""
    shares, rare = np.bincount(bands, counted, len(_GROWTH) + 1) / counted.sum(), len(people.n) - 2
    parts = Weights(people.n[rare] * shares, people.w[rare] * shares, 2 * people.w2[rare] * shares)
    return people[:rare].then(parts).then(people[rare + 1 :])
