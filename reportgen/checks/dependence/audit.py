"""Plan and run the changes: neutralise each column, take out its trace, and do the same for a shuffled copy."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd
import scipy

from reportgen.analysis.perturbation import Change, Probe
from reportgen.checks.dependence import DependenceOptions
from reportgen.data import Attribute, Coded, Inputs, Prediction, Predictor
from reportgen.data.features import by_first_appearance, mid_ranks
from reportgen.stats.weights import Floats, Ints, Weights

CARRIERS_TRIED = 8
_LEAST_PER_BIN = 20
_MOST_BINS = 20
_GROUP_FLOOR = 200
# The chance that a column which leaves no trace is linked to any input at all.
FALSE_LINK = 0.001
_LEAST_PER_LEVEL = 5
_MOST_LEVELS = 500


@dataclass(frozen=True)
class Subjects:
    """The people on whom a change is tried, each once per run."""

    people: Ints
    weights: Weights
    runs: int

    @property
    def rows(self) -> Ints:
        return np.tile(self.people, self.runs)


@dataclass(frozen=True)
class Moved:
    """The output as it is, less the output after a change. Arrays have a row per run and a column per person."""

    difference: Floats
    """With a last axis for the model's outputs."""
    gain: Floats
    changed: Floats
    selected: Floats

    @property
    def squared(self) -> Floats:
        return np.asarray((self.difference**2).sum(axis=-1))


@dataclass
class Traced:
    """One column, and what moved when it was neutralised."""

    name: str
    index: int | None
    """Its place among the model's inputs."""
    attribute: Attribute | None
    subjects: Subjects
    neutral: Change
    direct: Moved
    total: Moved | None = None
    placebo: Moved | None = None
    is_linked: bool = False
    unseen: float = 0.0
    carried: dict[str, Moved] = field(default_factory=dict)

    @property
    def weights(self) -> Weights:
        return self.subjects.weights

    @property
    def strength(self) -> float:
        return float(np.average(self.direct.squared.mean(axis=0), weights=self.weights.w))

    @property
    def is_received(self) -> bool:
        """As it is, or in another form."""
        return bool(self.neutral.donors)


class DependenceAudit:
    def __init__(self, inputs: Inputs, predictor: Predictor, options: DependenceOptions) -> None:

        self.options, self.features = options, predictor.features
        self.people = inputs.need_sample(options.rows or inputs.sample_size(10_000, 1_000_000))
        self.probed = options.probed_rows or inputs.sample_size(3_000, 60_000)
        self.frame, self.received = self.people.frame, inputs.received
        pool = self.frame[list(self.features)]
        coded = inputs.coded(pool, self.features)
        self.traces = Traces([*coded.values()], self.people.weights, inputs.random("dependence"))
        numbers = {name for name in pool if pool[name].dtype.kind in "iuf"} - predictor.model.categorical
        self._zeroed = [name for name in pool if options.neutralise == "zero" and name in numbers]
        if self._zeroed:
            zeros = pool[:1].assign(**dict.fromkeys(self._zeroed, 0)).astype(pool.dtypes)
            pool = pd.concat([pool, zeros], ignore_index=True)
        self.probe = Probe(predictor, pool, predictor.predict(self.frame))
        self._before = self._outputs(self.probe.before)
        self.scores = self._before[:, :-3]
        self.benefit, decisions, self.selected = self._before[:, -3:].T
        self.decisions = decisions.astype(np.int64) if decisions.min() >= 0 else None
        self.columns: list[Traced] = []

    def run(self, attributes: Sequence[Attribute]) -> None:
        self.columns = self._neutralise(attributes)
        self._trace(self._worth_tracing())

    def _outputs(self, found: Prediction) -> Floats:
        """One matrix: the scores, then the benefit, the decision and whether it is favourable."""
        task, benefit = self.probe.predictor.task, self.probe.predictor.benefit_of(found)
        decisions = np.full(len(benefit), -1) if found.decision is None else found.decision
        scores = np.eye(len(task.decisions))[decisions] if found.score is None else found.score
        return np.asarray(np.column_stack([scores, benefit, decisions, task.cut.is_favourable(decisions)]), float)

    def _moved(self, trials: Sequence[tuple[Subjects, Change]]) -> Iterator[Moved]:
        for (subjects, change), after in zip(trials, self.probe.after(c for _, c in trials), strict=True):
            by = (self._before[change.rows] - self._outputs(after)).reshape(subjects.runs, len(subjects.people), -1)
            yield Moved(by[..., :-3], by[..., -3], 1.0 * (by[..., -2] != 0), by[..., -1])

    def _subjects(self, rows: int, groups: Ints | None = None) -> Subjects:
        """The first rows of the sample. Small groups give more than their share, and are weighted back."""
        size, weights = len(self.people), self.people.weights.w
        runs = self.options.repeats or min(max(rows // size, 1), 5)
        groups = np.zeros(size, np.int64) if groups is None else groups
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        floor = min(_GROUP_FLOOR, rows // len(members))
        taken = [each[: max(round(rows * len(each) / size), floor, 1)] for each in members]
        scaled = [weights[t] * weights[m].sum() / weights[t].sum() for t, m in zip(taken, members, strict=True)]
        people = np.concatenate(taken)
        order = np.argsort(people)
        return Subjects(people[order], Weights.of_rows(np.concatenate(scaled)[order]), runs)

    def _neutral(self, places: Sequence[int], subjects: Subjects) -> Change:
        """The forms of one attribute take their values from the same row."""
        size = len(subjects.rows)
        if not places:
            return Change(subjects.rows, {})
        if self.options.neutralise == "permutation":
            return Change(subjects.rows, dict.fromkeys(places, self.traces.anyone(size)))
        row = len(self.people) if self.features[places[0]] in self._zeroed else self.traces.typical(places[0])
        return Change(subjects.rows, dict.fromkeys(places, np.full(size, row)))

    def _neutralise(self, attributes: Sequence[Attribute]) -> list[Traced]:
        protected = {attribute.name: attribute for attribute in attributes}
        places = {name: index for index, name in enumerate(self.features)}
        names, usual = list(dict.fromkeys([*protected, *self.features])), self._subjects(self.probed // 3)
        tried = [
            self._subjects(self.probed, self.people.groups[name]) if name in protected else usual for name in names
        ]
        forms = ([places[form] for form in self.received.get(name, (name,))] for name in names)
        trials = [(each, self._neutral(own, each)) for own, each in zip(forms, tried, strict=True)]
        found = zip(names, trials, self._moved(trials), strict=True)
        return [Traced(name, places.get(name), protected.get(name), *trial, moved) for name, trial, moved in found]

    def strongest_inputs(self) -> list[Traced]:
        return sorted((column for column in self.columns if column.index is not None), key=lambda c: -c.strength)

    def _worth_tracing(self) -> list[Traced]:
        needing = ("total", "placebo", "total_changes", "placebo_changes")
        limited = {limit.feature for metric in needing for limit in self.options.limits.get(metric, ())}
        strongest = [column.name for column in self.strongest_inputs() if not column.attribute][: self.options.traced]
        return [c for c in self.columns if c.attribute or None in limited or c.name in (*limited, *strongest)]

    def _basis(self, column: Traced) -> Ints:
        """Rank bins or common categories. A protected attribute's bins never cross its groups."""
        bins = self.traces.bins
        if column.attribute is None:
            assert column.index is not None
            return self.traces.columns[column.index].levels(bins, _LEAST_PER_BIN, _MOST_BINS)
        groups = self.people.groups[column.name]
        within = np.zeros(len(groups), np.int64)
        if column.attribute.options.bins:
            values = pd.to_numeric(self.frame[column.name].astype(object), errors="coerce")
            for group in np.unique(groups):
                inside = groups == group
                ranks = np.nan_to_num(mid_ranks(pd.factorize(values[inside], sort=True)[0]))
                within[inside] = ranks * max(round(bins * inside.mean()), 1)
        return by_first_appearance(groups * bins + within)

    def _trace(self, columns: Sequence[Traced]) -> None:
        traces, strengths = self.traces, {column.index: column.strength for column in self.columns}
        trials, tried = [], []
        for column in columns:
            subjects, basis = column.subjects, self._basis(column)
            rows, shuffled = subjects.rows, traces.random.permutation(basis)
            links = traces.linked(basis, column.neutral.donors)
            moves = {index: traces.donors(index, basis, rows) for index in links}
            # The placebo also moves the inputs that the real column is linked to, to show how much of that is noise.
            sham = {
                i: traces.donors(i, shuffled, rows)
                for i in sorted(links | traces.linked(shuffled, column.neutral.donors))
            }
            suspects = sorted(links, key=lambda index: -links[index] * strengths[index]) if column.attribute else []
            column.is_linked, column.unseen = bool(links), traces.unseen(basis)
            tried.append(suspects[:CARRIERS_TRIED])
            whole, singles = {**column.neutral.donors, **moves} if links else {}, ({i: moves[i]} for i in tried[-1])
            trials += [(subjects, Change(rows, donors)) for donors in (whole, sham, *singles)]
        outcomes = self._moved(trials)
        for column, suspects in zip(columns, tried, strict=True):
            total, column.placebo = next(outcomes), next(outcomes)
            column.total = total if column.is_linked else column.direct
            column.carried = {self.features[index]: next(outcomes) for index in suspects}

    def interactions(self) -> tuple[dict[tuple[str, str], Floats], Weights]:
        """For each pair, the squared part of their joint effect that is not the sum of their separate effects."""
        subjects = self._subjects(self.probed // 3)
        chosen = sorted(c.index or 0 for c in self.strongest_inputs()[: self.options.interactions])
        donors = {index: self._neutral([index], subjects).donors[index] for index in chosen}
        pairs = list(combinations(chosen, 2))
        sets = [*((index,) for index in chosen), *pairs]
        outcomes = self._moved([(subjects, Change(subjects.rows, {i: donors[i] for i in each})) for each in sets])
        moved = {each: outcome.difference for each, outcome in zip(sets, outcomes, strict=True)}
        # Four independent draws of the joint term enter the contrast, and the spread is twice the variance.
        return {
            (self.features[a], self.features[b]): ((moved[a, b] - moved[a,] - moved[b,]) ** 2).sum(axis=-1) / 2
            for a, b in pairs
        }, subjects.weights


def _table(basis: Ints, levels: Ints, weights: Floats) -> Floats:
    height, width = int(basis.max()) + 1, int(levels.max()) + 1
    return np.asarray(np.bincount(basis * width + levels, weights, height * width), float).reshape(height, width)


def chi_square(counts: Floats) -> tuple[float, int]:
    """A test statistic for independence, and its degrees of freedom.

    Pearson's statistic overshoots when one row falls in a rare cell, and the likelihood ratio when many cells are
    thin, so this is the smaller of the two.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    pearson = ((counts - expected) ** 2 / expected).sum()
    likelihood = 2 * scipy.special.xlogy(counts, counts / expected).sum()
    return max(float(min(pearson, likelihood)), 0.0), (counts.shape[0] - 1) * (counts.shape[1] - 1)


@dataclass(frozen=True)
class _Lineup:
    """Rows in order of value, with their running weight."""

    rows: Ints
    running: Floats

    def at(self, weight: Floats) -> Ints:
        return self.rows[np.minimum(np.searchsorted(self.running, weight, side="right"), len(self.rows) - 1)]


class Traces:
    """Finds the trace that one column leaves in the others, and takes it out without leaving their real values.

    A basis divides the rows into bins of the column. A trace is any difference between an input's distribution within
    a bin and its pooled distribution. Removing it gives each row a donor: the row whose value of that input it takes.
    """

    def __init__(self, columns: Sequence[Coded], weights: Weights, random: np.random.Generator) -> None:
        self.columns, self.weights, self.random = columns, weights, random
        self.bins = int(np.clip(weights.effective // 100, 3, 10))
        self._levels = [column.levels(self.bins, _LEAST_PER_LEVEL, _MOST_LEVELS) for column in columns]
        self._lineups = [self._line_up(column, levels) for column, levels in zip(columns, self._levels, strict=True)]
        self._everyone = _Lineup(np.arange(len(weights.w)), np.cumsum(weights.w))

    def _line_up(self, column: Coded, levels: Ints) -> _Lineup:
        # Each column breaks its ties in its own random order, or the same people would move in all of them.
        shuffled = self.random.permutation(len(levels))
        keys = column.ranks if column.ranks is not None and column.is_continuous else levels
        rows = shuffled[np.argsort(keys[shuffled], kind="stable")]
        return _Lineup(rows, np.cumsum(self.weights.w[rows]))

    def anyone(self, size: int) -> Ints:
        """Rows drawn at random, by weight."""
        return self._everyone.at(self.random.random(size) * self.weights.weight)

    def typical(self, index: int) -> int:
        """A row that holds the column's median or, for a category, its commonest value."""
        column, weights = self.columns[index], self.weights.w
        if column.ranks is None or not column.known.any():
            return int(np.argmax(column.codes == np.bincount(column.codes, weights).argmax()))
        rows = np.argsort(column.ranks, kind="stable")
        return int(rows[np.searchsorted(np.cumsum(weights[rows]), weights[column.known].sum() / 2)])

    def linked(self, basis: Ints, own: Collection[int]) -> dict[int, float]:
        """The inputs that bear the basis's trace beyond doubt, each with the strength of the link."""
        bins = self.weights.by(basis, int(basis.max()) + 1)
        # Each bin counts for its own effective size, since weights often differ by group.
        weights = self.weights.w * (bins.w / np.where(bins.w2 > 0, bins.w2, 1))[basis]
        others = [index for index in range(len(self.columns)) if index not in own]
        found = {}
        for index in others:
            statistic, freedom = chi_square(_table(basis, self._levels[index], weights))
            if freedom and scipy.special.chdtrc(freedom, statistic) < FALSE_LINK / len(others):
                found[index] = statistic - freedom
        return found

    def unseen(self, basis: Ints) -> float:
        """About the largest share of an input's variance that the basis could explain and still go unlinked."""
        freedom = max(int(np.count_nonzero(np.bincount(basis))) - 1, 1) * (self.bins - 1)
        critical = scipy.special.chdtri(freedom, FALSE_LINK / len(self.columns))
        return float(critical - freedom) / self.weights.effective

    def donors(self, index: int, basis: Ints, rows: Ints) -> Ints:
        """For these rows, donors that give the input its pooled distribution within every bin."""
        column, lineup = self.columns[index], self._lineups[index]
        if not column.is_continuous:
            return self._reassign(self._levels[index], lineup, basis, rows)
        known = column.known
        donors = rows if known.all() else self._reassign((~known).astype(np.int64), lineup, basis, rows)
        matched = lineup.at(self._pooled_places(column, lineup, basis)[rows])
        return np.where(known[rows] & known[donors], matched, donors)

    def _pooled_places(self, column: Coded, lineup: _Lineup, basis: Ints) -> Floats:
        """Each row's quantile within its bin, as a running weight in the whole lineup."""
        in_order = lineup.rows[: column.known.sum()]
        rows = in_order[np.argsort(basis[in_order].astype(np.int16), kind="stable")]
        weights, bins = self.weights.w[rows], basis[rows]
        sizes = np.bincount(bins, weights)
        quantiles = (np.cumsum(weights) - weights / 2 - (np.cumsum(sizes) - sizes)[bins]) / sizes[bins]
        places = np.zeros(len(basis))
        places[rows] = quantiles * sizes.sum()
        return places

    def _reassign(self, levels: Ints, lineup: _Lineup, basis: Ints, rows: Ints) -> Ints:
        """Move as few rows as possible: only a level's surplus in a bin, and only to the levels that the bin lacks."""
        table = _table(basis, levels, self.weights.w)
        sizes = table.sum(axis=0)
        excess = table - np.outer(table.sum(axis=1), sizes) / sizes.sum()
        # Drawn for every row, so that later draws do not depend on how many moved.
        leave, where, whose = self.random.random((3, len(rows)))
        cells = basis[rows], levels[rows]
        moves = leave * table[cells] < excess[cells] - 1e-9 * table[cells]
        room = np.cumsum(np.maximum(-excess, 0), axis=1)[basis[rows[moves]]]
        target = (room <= where[moves, None] * room[:, -1:]).sum(axis=1)
        donors = rows.copy()
        donors[moves] = lineup.at(np.cumsum(sizes)[target] - whose[moves] * sizes[target])
        return donors
