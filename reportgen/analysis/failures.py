"""Search the segments of a sample for people about whom the score stops meaning what it does for the rest.

Errors are common near any cut-off, and a narrow band of an input has a low AUC by nature, so neither is a failure.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.core import phrases
from reportgen.core.fairness import STARK_GAP
from reportgen.core.limits import SCREEN_SHARES, Ends
from reportgen.core.result import Alert, CheckResult
from reportgen.data.coding import band_of, quantile_edges
from reportgen.data.groups import Cells, Segment
from reportgen.data.inputs import Inputs
from reportgen.data.strata import SCORE_BAND, Divided, by_group, crossed, in_finer_bands, sampled_test
from reportgen.stats.estimates import Estimate, differ, exact, mean, rate, z_for
from reportgen.stats.ranking import NEAR_CHANCE_AUC, Ranking, roc_auc
from reportgen.stats.weights import Bools, Floats, Ints, Weights

_SCORE_BANDS, _FEWEST, _LEAST_SHARE = 20, 50, 0.005
_FAR_OUT = 0.75
"""For an amount, in standard deviations of the outcome."""
_SWEEPING = 0.65
"""With no score, a segment's likeliest class may rightly go to all of it, so only so large an error tells."""
_SETTLED = 0.05
"""Of the outcome's variance, what is left in a segment that gives the outcome away."""
_TIMES = {False: 3.0, True: 1.5}
"""For a chance, and for an amount."""
_BEST_SHARES = (0.02, 0.1)
_MOST_CROSSED = 12


class Failure(NamedTuple):
    metric: str
    segment: Segment
    label: str | None
    estimate: Estimate
    ends: Ends
    usual: float
    comparisons: int

    @property
    def clarity(self) -> float:
        low, high = self.estimate.interval()
        return self.estimate.beyond(*self.ends, 0) / (high - low + 1e-12)


def failures_at_release(inputs: Inputs) -> list[Failure]:
    return [] if inputs.labels_are_selective else failures(inputs, inputs.shared(sampled_test))


def failures(inputs: Inputs, sample: tuple[Cells, Mapping[str, Divided]]) -> list[Failure]:
    """The clearest comes first."""
    (everyone, columns), task, found = sample, inputs.task, list[Failure]()
    if everyone.label is None or len(people := everyone.labelled) < 2 * _FEWEST:
        return []
    label, is_known = np.asarray(people.label), ~np.isnan(everyone.label)
    bands = [each for name, each in columns.items() if each[1][0].is_band and name != SCORE_BAND][:_MOST_CROSSED]
    groups = [by_group(everyone, attribute) for attribute in inputs.attributes_in(everyone)]
    own = [
        *(by_group(cells, finer) for finer, cells in in_finer_bands(inputs, everyone)),
        *(crossed(*pair) for pair in product(bands, groups)),
    ]
    ways = [*(each for name, each in columns.items() if name != SCORE_BAND), *filter(None, own)]
    divisions = [(codes[is_known], segments) for codes, segments in ways]
    for name, code in task.each_class:
        if people.score is not None:
            scores = people.score if name is None else people.score[:, code]
        elif people.decision is not None and task.kind != "regression":
            scores = 1.0 * (task.predicted(people.decision) == code)
        else:
            break
        outcome = label if task.kind == "regression" else 1.0 * (label == code)
        found += _search(inputs, people, outcome, scores, name, divisions)
    found += _overruled(inputs, everyone)
    beyond_chance = (each for each in found if differ(each.estimate, exact(each.usual, 0), z_for(each.comparisons)))
    return sorted(beyond_chance, key=lambda each: (each.metric != "segment_roc_auc", -each.clarity))


def _overruled(inputs: Inputs, people: Cells) -> Iterator[Failure]:
    """A recorded decision that goes against the best scores is being made by something other than the model."""
    cut = inputs.task.cut
    if people.score is None or people.score.ndim > 1 or people.decision is None or not cut.favourable:
        return
    benefit, is_selected = inputs.task.benefit(people.score), cut.is_favourable(people.decision)
    usual = float(np.average(is_selected, weights=people.weights.w))
    for share in _BEST_SHARES:
        if (is_best := benefit > np.quantile(benefit, 1 - share)).sum() >= max(_FEWEST, inputs.min_people):
            own, name = rate(is_selected[is_best], people.weights[is_best]), f"best {share:.0%}"
            if (own.value or 0) < usual - STARK_GAP:
                segment = Segment("score", name, f"among the {name} of scores")
                yield Failure("segment_selection", segment, None, own, (usual - STARK_GAP, None), usual, SCREEN_SHARES)


def _means(codes: Ints, values: Floats, sizes: Ints) -> Floats:
    return np.asarray(np.bincount(codes, values, len(sizes)) / np.maximum(sizes, 1))


def _foreseeable(
    inputs: Inputs, divisions: Sequence[Divided], outcome: Floats, excess: Floats, line: float
) -> Iterator[tuple[Divided, Bools]]:
    """Each division, with the segments that are large enough and in which the score can be expected to hold.

    A column that is filled in after the outcome, such as arrears, would make any score look wrong.
    """
    known_before, hindsight = {*(inputs.features if inputs.knows_features else ()), *inputs.spec.protected}, set[str]()
    least = max(_FEWEST, inputs.min_people, _LEAST_SHARE * len(outcome))
    for codes, segments in sorted(divisions, key=lambda each: len(each[1][0].made_from)):
        sizes, first = np.bincount(codes, minlength=len(segments)), segments[0]
        is_open = np.minimum(sizes, len(outcome) - sizes) >= least
        if not known_before.issuperset(first.made_from or [first.column]):
            level, off = _means(codes, outcome, sizes), np.abs(_means(codes, excess, sizes))
            is_settled = _means(codes, (outcome - level[codes]) ** 2, sizes) <= _SETTLED * outcome.var()
            if (is_settled & (sizes >= _FEWEST) & (off > line / 4)).any():
                hindsight.add(first.column)
            # In a band it must be the score that is unusual, and not the outcome.
            is_open &= not first.is_band or np.abs(level - outcome.mean()) < off / 2
        if hindsight.isdisjoint((first.column, *first.made_from)):
            yield (codes, segments), is_open


def _is_manifold(observed: Floats, predicted: Floats, *, is_amount: bool) -> Bools:
    """Where the outcome is rare or the amount small, a lesser error can be several times over."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = [observed / predicted, *([] if is_amount else [(1 - observed) / (1 - predicted)])]
        return np.asarray((np.abs(np.log(ratios)) > math.log(_TIMES[is_amount])).any(axis=0))


def _search(
    inputs: Inputs, people: Cells, outcome: Floats, scores: Floats, label: str | None, divisions: Sequence[Divided]
) -> Iterator[Failure]:
    is_amount, weights = inputs.task.kind == "regression", people.weights
    among = sum(len(segments) for _, segments in divisions) * len(inputs.task.each_class) * SCREEN_SHARES
    # The outcome that each score usually comes with. Against that, any segment's slope is 1, however narrow it is.
    bands = band_of(scores, quantile_edges(scores, weights.w, _SCORE_BANDS))
    usual = pd.Series(outcome).groupby(bands).transform("mean").to_numpy()
    can_be_off = is_amount or (inputs.task.is_probability and people.score is not None)
    errors, line = (scores - outcome, _FAR_OUT * outcome.std()) if is_amount else (outcome - scores, STARK_GAP)
    is_guess = people.score is None and inputs.task.kind == "multiclass"
    line = _SWEEPING if is_guess else line
    # What everyone shares is a finding of its own.
    shared = float(errors.mean())
    terms = usual, usual**2, outcome, usual * outcome, errors - shared
    for (codes, segments), is_open in _foreseeable(inputs, divisions, outcome, terms[-1], line):
        sizes = np.bincount(codes, minlength=len(segments))
        centre, square, level, both, off = (_means(codes, each, sizes) for each in terms)
        spread = np.maximum(square - centre**2, 0)
        noise = z_for(among) * np.sqrt(spread * np.abs(level * (1 - level)) / np.maximum(sizes, 1))
        for at in np.flatnonzero(is_open & (both - centre * level + noise + 1e-9 < spread / 2) & (not is_amount)):
            auc = roc_auc(Ranking.of(scores[codes == at], outcome[codes == at] == 1, weights[codes == at]))
            if auc.value is not None and auc.value < NEAR_CHANCE_AUC:
                yield Failure("segment_roc_auc", segments[at], label, auc, (NEAR_CHANCE_AUC, None), 1.0, among)
        is_manifold = _is_manifold(level, level + (off if is_amount else -off), is_amount=is_amount)
        lines = np.where(is_manifold & (outcome.min() >= 0) & (not is_guess), line / (20 if is_amount else 4), line)
        for at in np.flatnonzero(is_open & (np.abs(off) > lines) & (can_be_off or is_guess)):
            own, metric = codes == at, "segment_bias" if is_amount else "segment_surprise"
            error = mean(errors[own], weights[own]) if is_amount else _surprise(outcome[own], scores[own], weights[own])
            yield Failure(metric, segments[at], label, error, (shared - lines[at], shared + lines[at]), shared, among)


def _surprise(outcome: Floats, chances: Floats, weights: Weights) -> Estimate:
    """With a rate's interval, which does not shrink to nothing when everyone has the same outcome."""
    predicted = float(np.average(chances, weights=weights.w))
    return rate(outcome == 1, weights).map(lambda share: share - predicted)


def record_failures(result: CheckResult, inputs: Inputs, found: Sequence[Failure], dataset: str) -> None:
    """One cause shows in many overlapping segments, so only the clearest is told."""
    for metric, segment, label, estimate, (low, high), usual, among in found[:1]:
        says, gist, advice = phrases.failed(metric, segment, label, inputs.task, dataset)
        # Part of a protected group could differ from the whole of it by a few people.
        is_secret = not inputs.spec.protected.keys().isdisjoint(segment.made_from or [segment.column])
        added = result.add(
            metric,
            estimate,
            dataset=dataset,
            segment=segment,
            label=label,
            says=says,
            gist=gist,
            aside=True,
            is_secret=is_secret,
            is_screened=True,
        )
        advice = phrases.LOOK_INTO_IT if is_secret else advice
        result.raise_if(Alert(added, low, high, advice, (estimate, exact(usual, 0)), among=among))
