"""Pick the gap to narrow, and try other cut-offs and retrained copies on it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import nearest_value
from reportgen.analysis.refitting import CannotRefit, Refitter, blinded
from reportgen.checks.alternatives import AlternativesOptions, Method, report
from reportgen.checks.alternatives.disparity import CutOff, Disparity, Way, WayComparer, definition_for, merit_of, sweep
from reportgen.checks.alternatives.report import TEST_ROWS, Alternatives, Retrained
from reportgen.core.result import CheckResult
from reportgen.data import Cells, Inputs
from reportgen.data.features import amounts
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.stats.weights import Bools, Floats, Ints

UNCHANGED = "refitted unchanged"
STRONG = 0.25
_MOST_PROXIES = 3
_BINS = 10

MOST_GROWTH = 5
_NEIGHBOURS, _NEIGHBOUR_POOL = 5, 1000


def run(result: CheckResult, inputs: Inputs, options: AlternativesOptions) -> None:
    wanted = inputs.need_attributes(options.attribute, ("checks", "alternatives", "attribute"))
    people = inputs.cells(inputs.test)
    if people.decision is None:
        raise NotAssessed(report.NO_DECISIONS)
    if not inputs.task.cut.favourable:
        raise NotAssessed(report.NO_FAVOURABLE)
    if people.score is None and not options.refit:
        raise NotAssessed(report.NO_SCORE_TO_CUT)
    if strangers := [name for name in options.proxies or () if name not in inputs.features]:
        message = f"The model does not take {listing(strangers)}. Its inputs are {listing(inputs.features)}."
        raise InputError(message, key=("checks", "alternatives", "proxies"))
    definition, audited = definition_for(inputs), inputs.task.cut.is_favourable(people.decision)
    disparities = [found for each in inputs.attributes if (found := Disparity.of(inputs, each, definition))]
    if not (candidates := [each for each in disparities if each.attribute in wanted]):
        raise NotAssessed(report.TOO_SMALL)
    disparity = max(candidates, key=lambda each: each.certain(each.gap(people, audited), worse=True))
    others, comparer = [each for each in disparities if each is not disparity], WayComparer(result, disparity, people)
    now, swept = comparer.audited(), sweep(comparer)
    if best := _best(disparity, list(swept.values()), options.max_cost):
        comparer.look_elsewhere(best, others, len(swept))
    retrained = _retrain(result, disparity, others, list(swept), options) if options.refit else None
    Alternatives(disparity, definition, options.max_cost, now, swept, best, retrained).write(
        result, refit=options.refit
    )


def _best(disparity: Disparity, ways: list[Way], max_cost: float) -> Way | None:
    def is_worthwhile(way: Way) -> bool:
        change, cost = way.gap_change, way.accuracy_change
        if change is None or cost is None or cost.value is None:
            return False
        return cost.value >= -max_cost and disparity.certain(change.estimate) > 0

    # Selecting everyone closes any gap, so the smallest move that is enough comes first. `ways` are nearest first.
    worthwhile = list(filter(is_worthwhile, ways))
    enough = [way for way in worthwhile if disparity.meets_usual_mark(way.gap.value)]
    return max(enough[:1] or worthwhile, key=lambda way: disparity.better * (way.gap.value or 0), default=None)


def _retrain(
    result: CheckResult,
    disparity: Disparity,
    others: list[Disparity],
    shown: list[CutOff],
    options: AlternativesOptions,
) -> Retrained | None:
    inputs, omit = disparity.inputs, partial(result.cannot_assess, "refit", holds_release=False)
    # A sample of nearly everyone would give back the few who are left out of it.
    people = inputs.sample(inputs.test, TEST_ROWS if inputs.test.rows > 2 * TEST_ROWS else 2 * TEST_ROWS)
    comparer = WayComparer(result, disparity, people, [cutoff.selects(people) for cutoff in shown])
    try:
        found = search(comparer, options.methods, options.proxies, options.max_cost, options.sample)
    except NotAssessed as lack:
        omit(report.NONE_TRIED.format(lack))
        return None
    for name, reason in found.failures.items():
        omit(report.ONE_NOT_TRIED.format(name, reason), variant=name)
    if found.chosen:
        comparer.look_elsewhere(found.chosen, others, 1)
    return found


@dataclass(frozen=True)
class _Plan:
    name: str
    dropped: Sequence[str] = ()
    reweighed: bool = False
    topped_up: Literal["groups", "outcomes", "both"] | None = None
    synthetic: bool = False


def _strongest_proxies(disparity: Disparity, people: Cells, names: Sequence[str]) -> list[str]:
    groups = disparity.places[people.groups[disparity.attribute.name]]
    strength = {
        name: association(column.levels(_BINS, 1, len(people)), groups)
        for name, column in disparity.inputs.coded(people.frame, names).items()
    }
    return sorted((name for name in names if strength[name] >= STRONG), key=lambda name: -strength[name])[
        :_MOST_PROXIES
    ]


def _plans(methods: Collection[Method], protected: Sequence[str], proxies: Sequence[str]) -> Iterator[_Plan]:
    yield _Plan(UNCHANGED)
    both = [*protected, *proxies]
    without = "without " + " or ".join(["protected inputs"] * bool(protected) + ["proxies"] * bool(proxies))
    if "drop" in methods and protected and proxies:
        yield _Plan("without protected inputs", protected)
    if "drop" in methods and both:
        yield _Plan(without, both)
    if "reweigh" in methods:
        yield _Plan("reweighed", reweighed=True)
    if "reweigh" in methods and "drop" in methods and both:
        yield _Plan(f"reweighed, {without}", both, reweighed=True)
    if "oversample" in methods:
        yield _Plan("small groups oversampled", topped_up="groups")
        yield _Plan("rare outcome oversampled", topped_up="outcomes")
    if "synthesise" in methods:
        yield _Plan("synthetic rows added", topped_up="both", synthetic=True)


@dataclass(frozen=True)
class _Trainer:
    refitter: Refitter
    disparity: Disparity
    people: Cells

    def selections(self, plan: _Plan, frames: Sequence[pd.DataFrame], share: float) -> list[Bools]:
        """Fit by this plan, and say whom the copy selects in each frame.

        Topping up an outcome shifts every score, so such a copy gets the cut-off that selects `share` of the first.
        """
        inputs = self.disparity.inputs
        frame, rng = self.people.frame[list(inputs.features)], inputs.random(f"alternatives/{plan.name}")
        groups, merit = self.people.groups[self.disparity.attribute.name], merit_of(self.people, inputs)
        labels, rows = np.asarray(self.people.label), np.arange(len(frame))
        weights: Floats | None = reweighing(groups, merit) if plan.reweighed else None
        if weights is not None and not self.refitter.takes_weights:
            rows, weights = rng.choice(rows, len(rows), p=weights / weights.sum()), None
        outcomes = labels.astype(int) if inputs.task.kind == "multiclass" else merit
        kinds = {"groups": groups, "outcomes": outcomes, "both": groups * (outcomes.max() + 1) + outcomes}
        if plan.topped_up:
            rows = np.concatenate([rows, top_up(kinds[plan.topped_up], rng)])
        training = frame.take(rows).reset_index(drop=True)
        blendable = [
            name for name in inputs.features if inputs.predictor and name not in inputs.predictor.model.categorical
        ]
        numbers = {name: values for name in blendable if (values := amounts(frame[name])) is not None}
        if plan.synthetic and numbers:
            picks = blended(np.column_stack([*numbers.values()]), kinds["both"], rows[len(frame) :], rng)
            for name, own in zip(numbers, picks.T, strict=True):
                training[name] = frame[name].take(np.concatenate([rows[: len(frame)], own])).array
        blind = partial(blinded, names=plan.dropped, source=frame)

        copy = self.refitter.fit(blind(training), labels[rows], weights=weights)
        if plan.topped_up in ("outcomes", "both") and copy.model.score:
            benefits = [copy.benefit(blind(each)) for each in frames]
            return [each >= np.quantile(benefits[0], 1 - share) for each in benefits]
        return [inputs.task.cut.is_favourable(copy.decided(blind(each))[1]) for each in frames]


def search(
    comparer: WayComparer, methods: Collection[Method], declared: Sequence[str] | None, max_cost: float, most_rows: int
) -> Retrained:
    """Raises NotAssessed if it cannot refit. `comparer` holds test rows, which play no part in choosing."""

    disparity, inputs = comparer.disparity, comparer.disparity.inputs
    refitter = Refitter.of(inputs)
    fitting, validation = _split(disparity, most_rows)
    protected = [name for name in inputs.features if name in inputs.spec.protected]
    others = [name for name in inputs.features if name not in protected]
    if declared is None:
        declared = _strongest_proxies(disparity, fitting, others)
    proxies = [name for name in declared if name in others and "drop" in methods]
    found, trainer = Retrained(len(fitting), len(validation), proxies), _Trainer(refitter, disparity, fitting)
    frames, standing, share = [validation.frame, comparer.people.frame], {}, 0.0
    tested: dict[str, Bools] = {}
    for plan in _plans(methods, protected, proxies):
        try:
            held_out, tested[plan.name] = trainer.selections(plan, frames, share)
        except CannotRefit as reason:
            if plan.name == UNCHANGED:
                raise
            found.failures[plan.name] = str(reason)
            continue
        share = float(held_out.mean()) if plan.name == UNCHANGED else share
        gap = disparity.gap(validation, held_out).value
        accuracy = disparity.overall("accuracy", validation, held_out).value
        standing[plan.name] = (-np.inf if gap is None else disparity.better * gap, accuracy or 0)
    # The audited model may have been trained on the validation rows, so the unchanged copy stands in for it there.
    affordable = [name for name in standing if standing[name][1] >= standing[UNCHANGED][1] - max_cost]
    best = max(affordable, key=lambda name: standing[name][0])
    # Of two copies that decide almost alike the later is withheld, so the chosen one goes first.
    ways = {name: comparer.measure(name, tested[name]) for name in dict.fromkeys([best, *tested])}
    found.ways, found.chosen = [ways[name] for name in tested], None if best == UNCHANGED else ways[best]
    return found


def _split(disparity: Disparity, most_rows: int) -> tuple[Cells, Cells]:
    inputs, train = disparity.inputs, disparity.inputs.train
    if train is None or not train.has(inputs.spec.data.target, disparity.attribute.name, *inputs.features):
        raise NotAssessed(report.NO_TRAINING)
    if inputs.labels_are_selective:
        raise NotAssessed(report.NO_COST)
    people = inputs.sample_rows(train, most_rows).labelled
    if len(people) < report.FEWEST_TO_REFIT:
        raise NotAssessed(report.FEW_TRAINING)
    return people[len(people) // 4 :], people[: len(people) // 4]


def _table(first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """Counts by both codes, and the counts that independence would give."""
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    return counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)


def association(first: Ints, second: Ints) -> float:
    """Cramér's V, less what chance alone gives."""
    counts, expected = _table(first, second)
    rows, columns = int(counts.any(axis=1).sum()) - 1, int(counts.any(axis=0).sum()) - 1
    chi2 = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    return float(np.sqrt(max(chi2 - rows * columns, 0) / len(first) / max(min(rows, columns), 1)))


def reweighing(groups: Ints, outcomes: Ints) -> Floats:
    """Weights under which group and outcome are independent (Kamiran and Calders, 2012)."""
    counts, expected = _table(groups, outcomes)
    return np.asarray(expected[groups, outcomes] / counts[groups, outcomes])


def top_up(kinds: Ints, rng: np.random.Generator) -> Ints:
    """Extra rows that bring each kind up to the most common one, or to MOST_GROWTH times its own size."""
    sizes = np.bincount(kinds)
    extra = np.minimum(sizes.max(), MOST_GROWTH * sizes) - sizes
    return np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(kinds == kind)), more) for kind, more in enumerate(extra)]
    )


def blended(numbers: Floats, kinds: Ints, seeds: Ints, rng: np.random.Generator) -> Ints:
    """For each seed and column, the row whose value lies part of the way to a near neighbour of the same kind.

    This is SMOTE, except that each result is a real value, so whole numbers stay whole.
    """
    from sklearn.neighbors import NearestNeighbors

    known = np.ma.masked_invalid(numbers)
    scaled = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    partners = seeds.copy()
    for kind in np.unique(kinds[seeds]):
        own, pool = kinds[seeds] == kind, rng.permutation(np.flatnonzero(kinds == kind))[:_NEIGHBOUR_POOL]
        finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(pool))).fit(scaled[pool])
        near = finder.kneighbors(scaled[seeds[own]], return_distance=False)
        partners[own] = pool[near[np.arange(len(near)), rng.integers(near.shape[1], size=len(near))]]
    targets = numbers[seeds] + rng.random((len(seeds), 1)) * (numbers[partners] - numbers[seeds])
    picks = np.repeat(seeds[:, None], numbers.shape[1], axis=1)
    for column, (values, target) in enumerate(zip(numbers.T, targets.T, strict=True)):
        real, usable = np.flatnonzero(np.isfinite(values)), np.isfinite(target)
        picks[usable, column] = real[nearest_value(values[real], target[usable])]
    return picks
