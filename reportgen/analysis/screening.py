"""Search every group, pair, segment and period for a gap that is both large and beyond chance.

There can be tens of thousands of comparisons, so plain sums rule most of them out, and only the rest get intervals.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import narwhals as nw
import numpy as np

from reportgen.analysis.divisions import Division, Scope, in_bands, with_periods
from reportgen.analysis.screened import Form, GroupFigure, Terms, figures_for
from reportgen.core.fairness import attribute_sets, chosen_definition, standard_of
from reportgen.core.limits import SCREEN_SHARES, Ends, picks, tightest
from reportgen.core.metrics import GROUP_METRICS
from reportgen.data import strata
from reportgen.data.dataset import Dataset
from reportgen.data.groups import Attribute, Cells, Group
from reportgen.data.inputs import Inputs
from reportgen.data.strata import sampled_test
from reportgen.results import Key, joined
from reportgen.spec.limits import Limit
from reportgen.stats.estimates import Estimate, differ, z_for
from reportgen.stats.weights import Floats, Ints

FEWEST_TOUCHED = 5
MOST_CELLS = 30_000
"""Of groups times segments and periods, in one comparison."""
_FEWEST_IN_BENCHMARK, _BENCHMARK_SHARE, _MOST_BENCHMARKS = 30, 0.02, 12
# What plain sums must show for an interval to be worked out. No interval would clear a difference that fails this.
_WORTH_A_LOOK, _NEAR_ENOUGH, _SURELY_WITHIN = 2.0, 0.85, 1.3
CellsBy = Callable[[Mapping[str, nw.Expr], bool], Cells]
"""A table's cells by some further keys, with or without the scores."""


@dataclass(frozen=True, eq=False)
class Gap:
    """A group that is worse off than another, beyond a line and beyond chance."""

    division: Division
    at: int
    attributes: tuple[Attribute, ...]
    figure: GroupFigure
    form: Form
    groups: tuple[Group, Group]
    sides: tuple[Estimate, Estimate]
    ends: Ends
    comparisons: int
    clarity: float
    """Roughly, in standard errors."""

    @property
    def scope(self) -> Scope:
        return self.division.scopes[self.at]

    @property
    def estimate(self) -> Estimate:
        return self.form.estimate(*self.sides)

    @property
    def subject(self) -> tuple[object, ...]:
        """The same in any table and period."""
        return self.scope.segment and self.scope.segment.name, self.groups[0].parts, self.figure.name


@dataclass(frozen=True, eq=False)
class _Sums:
    """One figure by scope and group, with a variance that is never too large."""

    division: Division
    attributes: tuple[Attribute, ...]
    figure: GroupFigure
    codes: Ints
    """The groups that have anyone."""
    values: Floats
    variances: Floats
    rows: Floats

    @classmethod
    def of(
        cls, division: Division, attributes: tuple[Attribute, ...], figure: GroupFigure, terms: Terms | None
    ) -> "_Sums":
        weights, (codes, cells) = division.people.weights, division.places(attributes)
        shape = len(division.scopes), len(codes)

        def summed(values: Floats) -> Floats:
            return np.asarray(np.bincount(cells, values, math.prod(shape)), float).reshape(shape)

        if terms is None:
            found = [figure.estimate(people) for _, people in division.split(0, attributes).values()]
            values, rows = np.array([[each.value for each in found]], float), summed(weights.n)
            return cls(division, attributes, figure, codes, values, 1 / rows / 100, rows)
        (top, bottom), rows = terms, summed(weights.n * (terms[1] > 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            values = summed(weights.w * top) / (total := summed(weights.w * bottom))
            variances = summed(weights.w2 * (top - values.ravel()[cells] * bottom) ** 2) / total**2
            if figure.is_root:
                values, variances = np.sqrt(values), variances / (4 * values)
        return cls(division, attributes, figure, codes, values, variances, rows)

    @property
    def tier(self) -> tuple[bool, ...]:
        scope = self.division.scopes[0]
        return scope.period is None, scope.segment is None and not self.division.is_coarse, len(self.attributes) > 1

    def suspects(self, least: int, permitted: Collection[str]) -> Iterator[tuple[int, int, int, float]]:
        """A scope, a group, one that seems better off, and by how much: the best off, then the most surely so."""
        parts = np.unravel_index(self.codes, [len(each.groups) for each in self.attributes])
        is_named = np.all([part < len(a.groups) - 2 for part, a in zip(parts, self.attributes, strict=True)], axis=0)
        bands = next(
            (part for part, a in zip(parts, self.attributes, strict=True) if a.name in permitted), 0 * parts[0]
        )
        share = min(_BENCHMARK_SHARE, 0.5 / len(self.codes))
        for band in np.unique(bands):
            own = np.flatnonzero(bands == band)
            others = own[is_named[own]]
            others = others[np.argsort(-self.rows[:, others].sum(axis=0), kind="stable")[:_MOST_BENCHMARKS]]
            enough = np.maximum(share * self.rows[:, own].sum(axis=1, keepdims=True), max(_FEWEST_IN_BENCHMARK, least))
            with np.errstate(divide="ignore", invalid="ignore"):
                behind = self.figure.harm * (self.values[:, own, None] - self.values[:, None, others])
                clarity = behind / np.sqrt(self.variances[:, own, None] + self.variances[:, None, others] + 1e-18)
            is_open = (clarity > _WORTH_A_LOOK) & (self.rows[:, own, None] >= least)
            is_open &= (self.rows[:, others] >= enough)[:, None]
            for scope, group in np.argwhere(is_open.any(axis=2)).tolist():
                ranked = (np.where(is_open[scope, group], each[scope, group], -np.inf) for each in (behind, clarity))
                for other in dict.fromkeys(int(each.argmax()) for each in ranked):
                    yield scope, int(own[group]), int(others[other]), float(clarity[scope, group, other])

    def could_differ(self, at: int, groups: list[int], clarity: float, z: float) -> bool:
        """For two rates, the exact test never goes far beyond both the Wald and the score statistic."""
        if self.figure.needs_scores or clarity > _NEAR_ENOUGH * z:
            return True
        values, rows = self.values[at, groups], self.rows[at, groups]
        pooled = values @ rows / rows.sum()
        return bool(np.ptp(values) ** 2 > (_NEAR_ENOUGH * z) ** 2 * pooled * (1 - pooled) * (1 / rows).sum())


@dataclass
class Screener:
    inputs: Inputs
    dataset: Dataset
    columns: Mapping[str, int]
    """Those with few values."""
    cells_by: CellsBy
    figures: Sequence[GroupFigure]
    periods: Sequence[str] = ()
    limits: Mapping[str, Sequence[Limit]] = field(default_factory=dict)
    """The check's own. They move a line, as those of the fairness check do."""
    more: Sequence[Division] = ()
    """Further ways to divide the table."""
    divisions: list[Division] = field(default_factory=list, init=False)
    """Those that were searched."""
    _terms: dict[tuple[GroupFigure, Cells], Terms] = field(default_factory=dict, init=False)
    _lines: dict[object, Ends] = field(default_factory=dict, init=False)

    @cached_property
    def _permitted(self) -> set[str]:
        return {each.name for each in self.inputs.attributes if each.options.permitted}

    def gaps(self) -> list[Gap]:
        every = [each for scores in (False, True) for each in self._sums(scores)]
        sizes, scopes = Counter[object](), Counter[object]()
        self._terms.clear()
        for sums in every:
            sizes[sums.tier] += int((sums.rows >= self.inputs.min_people).sum())
        for tier, division in {(sums.tier, sums.division) for sums in every if not sums.figure.needs_scores} or {
            (sums.tier, sums.division) for sums in every
        }:
            scopes[tier] += len(division.scopes)
        usual = {
            (scope, sums.attributes, sums.figure): dict(zip(sums.codes.tolist(), values.tolist(), strict=True))
            for sums in every
            for scope, values in zip(sums.division.scopes, sums.values, strict=True)
            if None in scope and not sums.division.is_coarse
        }
        found: dict[object, Gap] = {}
        for sums in every:
            widths = sizes[sums.tier] * SCREEN_SHARES, scopes[sums.tier]
            for at, own, other, clarity in sums.suspects(self.inputs.min_people, self._permitted):
                if not sums.could_differ(at, [own, other], clarity, z_for(widths[0])):
                    continue
                around = (
                    usual.get((each, sums.attributes, sums.figure), {}) for each in sums.division.scopes[at].around
                )
                pairs = [
                    (each.get(sums.codes[own], math.nan), each.get(sums.codes[other], math.nan)) for each in around
                ]
                if (sums, at, own) not in found and (gap := self._judge(sums, at, own, other, clarity, pairs, *widths)):
                    found[sums, at, own] = gap
        return sorted(found.values(), key=lambda gap: self.figures.index(gap.figure))

    def _sums(self, scores: bool) -> Iterator[_Sums]:
        figures = [each for each in self.figures if each.needs_scores == scores]
        people = self.cells_by({}, scores) if figures else None
        if not people or (scores and people.score is None):
            return
        sets = [each for each in attribute_sets(self.inputs, people) if {a.name for a in each} - self._permitted]
        yield from self._sums_in(
            with_periods(people, self.periods, np.zeros(len(people), np.int64), [None]), sets, figures
        )
        singles = [each for each in sets if len(each) == 1]
        for division in self.more:
            own = [each for each in figures if each.terms and self._suits(each, division)]
            yield from self._sums_in([division], [(division.attribute,)] if division.attribute else singles, own)
        chosen = chosen_definition(self.inputs.task, self.inputs.spec)
        # Sums by score are large, so segments get them only where they are what is judged.
        if not scores or self.inputs.task.kind == "regression" or (chosen and "calibration_error" in chosen.metrics):
            for cells, codes, segments in strata.strata(
                self.inputs, self.columns, lambda by: self.cells_by(by, scores)
            ):
                yield from self._sums_in(with_periods(cells, self.periods, codes, segments), singles, figures)

    def _suits(self, figure: GroupFigure, division: Division) -> bool:
        if figure.needs_scores and division.people.score is None:
            return False
        if not division.is_coarse or figure.in_bands:
            return True
        return division.has_outcomes and (figure.is_judged or figure.metric == "bias")

    def _sums_in(
        self, divisions: Iterable[Division], sets: Sequence[tuple[Attribute, ...]], figures: Sequence[GroupFigure]
    ) -> Iterator[_Sums]:
        self.divisions += (divisions := list(divisions))
        for division, figure in product(divisions, figures):
            if figure.terms and (figure, division.people) not in self._terms:
                self._terms[figure, division.people] = figure.terms(division.people)
            terms = self._terms.get((figure, division.people))
            for attributes in sets if terms or len(division.scopes) == 1 else ():
                if len(division.scopes) * math.prod(len(each.groups) for each in attributes) <= MOST_CELLS:
                    yield _Sums.of(division, attributes, figure, terms)

    def _judge(
        self,
        sums: _Sums,
        at: int,
        own: int,
        other: int,
        clarity: float,
        around: Sequence[tuple[float, float]],
        comparisons: int,
        scopes: int,
    ) -> Gap | None:
        """`around` has the two groups' figures in each wider scope, which a part must be clearly worse than."""
        figure, values = sums.figure, (float(sums.values[at, own]), float(sums.values[at, other]))
        for form in (
            f for f in figure.forms if f.applies(*values) and (f.is_stark(*values) or not sums.division.is_coarse)
        ):
            value, (low, high) = form.value(*values), self._line(sums, own, form)
            is_above = high is not None and value > high + 1e-12
            usual = [form.value(*pair) for pair in around if not np.isnan(pair).any()]
            if not (is_above or (low is not None and value < low - 1e-12)) or any(
                (value > u) != is_above for u in usual
            ):
                continue
            # It must be clearly worse than in the wider scopes, which plain sums can often rule out.
            errors = np.sqrt(sums.variances[at, [own, other]]) * _SURELY_WITHIN * np.sign(values[0] - values[1])
            if any((form.value(values[0] - errors[0], values[1] + errors[1]) > u) != is_above for u in usual):
                continue
            split = sums.division.split(at, sums.attributes)
            (group, ours), (benchmark, theirs) = split[sums.codes[own]], split[sums.codes[other]]
            sides = figure.estimate(ours), figure.estimate(theirs)
            if min(each.people for each in sides) < self.inputs.min_people or not differ(*sides, z_for(comparisons)):
                return None
            is_slight = form.is_rare and abs(values[0] - values[1]) * sides[0].n < FEWEST_TOUCHED
            if not is_slight and all(form.estimate(*sides).beyond(each, each, z_for(scopes)) > 0 for each in usual):
                groups, ends = (group, benchmark), (low, high)
                return Gap(sums.division, at, sums.attributes, figure, form, groups, sides, ends, comparisons, clarity)
        return None

    def _line(self, sums: _Sums, own: int, form: Form) -> Ends:
        is_judged = self.dataset.name == "test" and sums.division.scopes[0].segment is None
        if (name := (sums.attributes, int(sums.codes[own]), sums.figure, form, is_judged)) not in self._lines:
            parts = np.unravel_index(sums.codes[own], [len(each.groups) for each in sums.attributes])
            key = Key(
                check="",
                metric=form.metric,
                attribute=joined(each.name for each in sums.attributes),
                group=joined(each.groups[part] for each, part in zip(sums.attributes, parts, strict=True)),
                label=sums.figure.label,
                variant=sums.figure.variant,
            )
            default, limits = form.ends(is_pair=len(sums.attributes) > 1), []
            # With two outcomes these two gaps mirror each other.
            names = (form.metric, *{"fpr_gap": ["tnr_gap"], "tpr_gap": ["fnr_gap"]}.get(form.metric, ()))
            for dataset, declared in (("test", standard_of(self.inputs.spec).limits), (self.dataset.name, self.limits)):
                limits += [
                    x for each in names for x in declared.get(each, ()) if picks(x, replace(key, dataset=dataset))
                ]
            low, high = tightest(GROUP_METRICS.get(form.metric, GROUP_METRICS["adverse_ratio"]), default, limits)
            if is_judged and form.kind == "gap":
                # The limit is on a gap from the reference group. Two others may lie further apart.
                low, high = low and min(low, default[0]), high and max(high, default[1])
            self._lines[name] = low, high
        return self._lines[name]


def gaps_at_release(inputs: Inputs) -> list[Gap]:
    def cells_by(by: Mapping[str, nw.Expr], scores: bool) -> Cells:
        return inputs.ranked(inputs.test) if scores and not by else inputs.cells(inputs.test, by, scores=scores)

    figures = figures_for(
        inputs, inputs.ranked(inputs.test), inputs.voice("test"), is_selective=inputs.labels_are_selective
    )
    columns = strata.few_valued(inputs, inputs.test)
    return Screener(
        inputs,
        inputs.test,
        columns,
        cells_by,
        figures,
        more=list(in_bands(inputs, inputs.test, inputs.shared(sampled_test), columns)),
    ).gaps()
