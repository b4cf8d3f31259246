"""Plan and run the changes: neutralise each column, take out its trace, and do the same for a shuffled copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import NotAssessed
from reportgen.checks.coded_sample import attributes_in, code_columns, rows_for, sample_of
from reportgen.checks.dependence.options import DependenceOptions
from reportgen.checks.dependence.trials import Bench, Outcome, Subjects, Trial
from reportgen.deferred import pd
from reportgen.stats.coded import by_first_appearance, mid_ranks
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.stats.traces import Traces

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute
    from reportgen.inputs.predictor import Predictor

CARRIERS_TRIED = 8
_LEAST_PER_BIN = 20
_MOST_BINS = 20
_GROUP_FLOOR = 200


@dataclass
class Audited:
    """One column, and what moved when it was neutralised."""

    name: str
    index: int | None
    """Its place among the model's inputs."""
    attribute: Attribute | None
    neutral: Trial
    direct: Outcome
    total: Outcome | None = None
    placebo: Outcome | None = None
    is_linked: bool = False
    unseen: float = 0.0
    carried: dict[str, Outcome] = field(default_factory=dict)

    @property
    def mass(self) -> Mass:
        return self.neutral.subjects.mass

    @property
    def strength(self) -> float:
        return float(np.average(self.direct.squared.mean(axis=0), weights=self.mass.w))


class Audit:
    def __init__(self, inputs: Inputs, predictor: Predictor, options: DependenceOptions) -> None:
        from reportgen.inputs.probe import Probe

        self.options, self.features = options, predictor.features
        self.people = sample_of(inputs, rows_for(inputs, options.rows, 10_000, 1_000_000))
        self.probed = rows_for(inputs, options.probed_rows, 3_000, 60_000)
        self.frame = self.people.frame
        pool = self.frame[list(self.features)]
        coded = code_columns(inputs, pool, self.features)
        self.traces = Traces([*coded.values()], self.people.mass, inputs.random("dependence"))
        numbers = {name for name in pool if pool[name].dtype.kind in "iuf"} - predictor.model.categorical
        self._zeroed = [name for name in pool if options.neutralise == "zero" and name in numbers]
        if self._zeroed:
            zeros = pool[:1].assign(**dict.fromkeys(self._zeroed, 0)).astype(pool.dtypes)
            pool = pd.concat([pool, zeros], ignore_index=True)
        self.bench = Bench(Probe(predictor, pool), self.traces.columns)
        if not np.ptp(self.bench.scores, axis=0).any():
            raise NotAssessed("The model gives every sampled person the same output, so nothing can be compared.")
        self.columns = self._neutralise(attributes_in(inputs, self.people))
        self._trace(self._worth_tracing())

    def _subjects(self, rows: int, groups: Ints | None = None) -> Subjects:
        """The first rows of the sample. Small groups give more than their share, and are weighted back."""
        size, weights = len(self.people), self.people.mass.w
        runs = self.options.repeats or min(max(rows // size, 1), 5)
        groups = np.zeros(size, np.int64) if groups is None else groups
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        floor = min(_GROUP_FLOOR, rows // len(members))
        taken = [each[: max(round(rows * len(each) / size), floor, 1)] for each in members]
        scaled = [weights[t] * weights[m].sum() / weights[t].sum() for t, m in zip(taken, members, strict=True)]
        people = np.concatenate(taken)
        order = np.argsort(people)
        return Subjects(people[order], Mass.of_rows(np.concatenate(scaled)[order]), runs)

    def _neutral(self, index: int | None, subjects: Subjects) -> Trial:
        size = len(subjects.rows)
        if index is None:
            return Trial(subjects, {})
        if self.options.neutralise == "permutation":
            return Trial(subjects, {index: self.traces.anyone(size)})
        row = len(self.people) if self.features[index] in self._zeroed else self.traces.typical(index)
        return Trial(subjects, {index: np.full(size, row)})

    def _neutralise(self, attributes: Sequence[Attribute]) -> list[Audited]:
        protected = {attribute.name: attribute for attribute in attributes}
        places = {name: index for index, name in enumerate(self.features)}
        names, usual = list(dict.fromkeys([*protected, *self.features])), self._subjects(self.probed // 3)
        trials = [
            self._neutral(
                places.get(name), self._subjects(self.probed, self.people.groups[name]) if name in protected else usual
            )
            for name in names
        ]
        return [
            Audited(name, places.get(name), protected.get(name), trial, outcome)
            for name, trial, outcome in zip(names, trials, self.bench.run(trials), strict=True)
        ]

    def strongest_inputs(self) -> list[Audited]:
        return sorted((column for column in self.columns if column.index is not None), key=lambda c: -c.strength)

    def _worth_tracing(self) -> list[Audited]:
        needing = ("total", "placebo", "total_changes", "placebo_changes")
        limited = {limit.feature for metric in needing for limit in self.options.limits.get(metric, ())}
        strongest = [column.name for column in self.strongest_inputs() if not column.attribute][: self.options.traced]
        return [c for c in self.columns if c.attribute or None in limited or c.name in (*limited, *strongest)]

    def _basis(self, column: Audited) -> Ints:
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

    def _trace(self, columns: Sequence[Audited]) -> None:
        traces, strengths = self.traces, {column.index: column.strength for column in self.columns}
        trials, tried = [], []
        for column in columns:
            subjects, basis = column.neutral.subjects, self._basis(column)
            rows, shuffled = subjects.rows, traces.random.permutation(basis)
            links = traces.linked(basis, column.index)
            moves = {index: traces.donors(index, basis, rows) for index in links}
            # The placebo also moves the inputs that the real column is linked to, to show how much of that is noise.
            sham = {i: traces.donors(i, shuffled, rows) for i in sorted(links | traces.linked(shuffled, column.index))}
            suspects = sorted(links, key=lambda index: -links[index] * strengths[index]) if column.attribute else []
            column.is_linked, column.unseen = bool(links), traces.unseen(basis)
            tried.append(suspects[:CARRIERS_TRIED])
            trials += [Trial(subjects, {**column.neutral.donors, **moves} if links else {}), Trial(subjects, sham)]
            trials += [Trial(subjects, {index: moves[index]}) for index in tried[-1]]
        outcomes = iter(self.bench.run(trials))
        for column, suspects in zip(columns, tried, strict=True):
            total, column.placebo = next(outcomes), next(outcomes)
            column.total = total if column.is_linked else column.direct
            column.carried = {self.features[index]: next(outcomes) for index in suspects}

    def interactions(self) -> tuple[dict[tuple[str, str], Floats], Mass]:
        """For each pair, the squared part of their joint effect that is not the sum of their separate effects."""
        subjects = self._subjects(self.probed // 3)
        chosen = sorted(c.index or 0 for c in self.strongest_inputs()[: self.options.interactions])
        donors = {index: self._neutral(index, subjects).donors[index] for index in chosen}
        pairs = list(combinations(chosen, 2))
        sets = [*((index,) for index in chosen), *pairs]
        outcomes = self.bench.run([Trial(subjects, {index: donors[index] for index in each}) for each in sets])
        moved = {each: outcome.difference for each, outcome in zip(sets, outcomes, strict=True)}
        # Four independent draws of the joint term enter the contrast, and the yardstick is twice the variance.
        return {
            (self.features[a], self.features[b]): ((moved[a, b] - moved[a,] - moved[b,]) ** 2).sum(axis=-1) / 2
            for a, b in pairs
        }, subjects.mass
