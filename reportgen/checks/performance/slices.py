"""Search for the people about whom the model is most often wrong, or for whom its score fails."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import scipy

from reportgen.analysis.outcomes import rankings
from reportgen.checks.performance import report
from reportgen.checks.performance.report import SliceCondition
from reportgen.core.fairness import STARK_GAP
from reportgen.core.limits import SCREEN_SHARES
from reportgen.core.result import Alert, CheckResult
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.strata import few_valued, round_edges
from reportgen.stats import estimates, ranking
from reportgen.stats.estimates import Estimate, z_for
from reportgen.stats.ranking import NEAR_CHANCE_AUC
from reportgen.stats.weights import Bools, Floats
from reportgen.text.values import as_text

_CANDIDATES = 5


_PAIRED = 40


_MOST_OVERLAP = 0.5


_LEAST_PEOPLE, _LEAST_SHARE = 30, 0.02
_SCORE_BANDS = 20


def _conditions(frame: pd.DataFrame, search: Bools, least: float) -> Iterator[SliceCondition]:
    """Each column's common values, or its ends, found from the search rows alone."""
    for name, values in frame.items():
        if (blank := values.isna().to_numpy()).any():
            yield SliceCondition(name, "blank", "", blank)
        if pd.api.types.is_datetime64_any_dtype(values):
            continue
        codes, distinct = pd.factorize(values)
        if pd.api.types.is_numeric_dtype(values) and len(distinct) > 5:
            numbers = values.to_numpy(float, na_value=np.nan)
            for edge in round_edges(numbers[search], [0.1, 0.25, 0.5, 0.75, 0.9]):
                yield SliceCondition(name, "up to", as_text(edge), numbers <= edge)
                yield SliceCondition(name, "over", as_text(edge), numbers > edge)
        else:
            # Values that differ only in stray spaces read alike, so they are one slice.
            merged, texts = pd.factorize(np.array([as_text(value) for value in distinct], object))
            codes = np.r_[merged, -1][codes]
            for code in np.flatnonzero(np.bincount(codes[search] + 1, minlength=1)[1:] >= least):
                yield SliceCondition(name, "equal", texts[code], codes == code)


def _search(
    conditions: list[SliceCondition], search: Bools, excess: Floats, least: float
) -> list[tuple[list[SliceCondition], Bools]]:
    """Rank single conditions and pairs by their excess error over its noise, then drop near-repeats."""

    def strength(totals: Floats, sizes: Floats) -> Floats:
        return np.where((sizes >= least) & (sizes <= len(excess) / 2), totals / np.sqrt(np.maximum(sizes, 1)), -np.inf)

    singles = np.array([excess[mask[search]].sum() / np.sqrt(max(mask[search].sum(), 1)) for *_, mask in conditions])
    best = [conditions[index] for index in np.argsort(-singles, kind="stable")[:_PAIRED]]
    members = np.array([mask[search] for *_, mask in best], float)
    strengths = strength((members * excess) @ members.T, members @ members.T)
    # A second condition has to earn its place.
    strengths = np.where(np.eye(len(best), dtype=bool), 1.1 * strengths, np.triu(strengths))
    chosen: list[tuple[list[SliceCondition], Bools]] = []
    for first, second in zip(
        *np.unravel_index(np.argsort(-strengths.round(6), axis=None, kind="stable"), strengths.shape), strict=True
    ):
        if strengths[first, second] <= 0 or len(chosen) == _CANDIDATES:
            break
        mask = best[first].holds & best[second].holds
        if all((mask & other).sum() <= _MOST_OVERLAP * min(mask.sum(), other.sum()) for _, other in chosen):
            chosen.append(([best[index] for index in dict.fromkeys((first, second))], mask))
    return chosen


def _least(inputs: Inputs, people: Cells) -> float:
    return max(_LEAST_PEOPLE, inputs.min_people, _LEAST_SHARE * len(people) / 2)


def conditions_on(inputs: Inputs, people: Cells) -> list[SliceCondition]:
    if len(people) < 4 * (least := _least(inputs, people)) or inputs.labels_are_selective:
        return []
    columns = dict.fromkeys((*inputs.features, *few_valued(inputs, inputs.test)))
    return list(_conditions(people.frame[list(columns)], np.arange(len(people)) % 2 == 0, least))


def where_the_score_fails(
    result: CheckResult, inputs: Inputs, people: Cells, conditions: Sequence[SliceCondition]
) -> None:
    """Errors are common near any cut-off. A slice is a concern only where the score stops meaning what it does."""
    if not conditions or people.score is None or inputs.task.kind != "binary":
        return
    label, scores, among = np.asarray(people.label), people.score, len(conditions) * SCREEN_SHARES
    bands = pd.qcut(scipy.stats.rankdata(scores), _SCORE_BANDS, labels=False, duplicates="drop")
    usual = pd.Series(label).groupby(bands, dropna=False).transform("mean").to_numpy()
    # Beyond the shift that everyone shares, which is a finding of its own.
    surprise = (label - scores) - (label - scores).mean() if inputs.task.is_probability else 0 * label
    terms = np.array([np.ones(len(label)), usual, usual**2, label, usual * label, surprise])
    flat, astray, z = [], [], z_for(among)
    for condition in conditions:
        size, *sums = terms @ condition.holds
        if min(size, len(people) - size) >= _least(inputs, people):
            mean, square, rate, product, off = np.array(sums) / size
            # The slope of the outcome on what the score usually means is 1, however narrow the slice.
            spread = max(square - mean**2, 0)
            if product - mean * rate + z * math.sqrt(spread * rate * (1 - rate) / size) < spread / 2:
                flat += [
                    (ranking.roc_auc(order), condition) for _, order in rankings(people[condition.holds], inputs.task)
                ]
            if abs(off) > STARK_GAP:
                astray.append(
                    (estimates.mean((label - scores)[condition.holds], people.weights[condition.holds]), condition)
                )
    for auc, where in sorted(
        (each for each in flat if (each[0].value or 1) < NEAR_CHANCE_AUC), key=lambda each: each[0].interval()[1]
    )[:1]:
        name = report.described([where], inputs)
        found = result.add("slice_roc_auc", auc, variant=name, says=report.RANKED_WHERE.format(name), aside=True)
        advice = report.WRONG_WAY if auc.beyond(ranking.CHANCE, None) > 0 else report.COIN_TOSS
        result.raise_if(Alert(found, NEAR_CHANCE_AUC, None, advice, (auc, estimates.exact(1, 0)), among=among))
    for off, where in sorted(astray, key=lambda each: -each[0].beyond(0, 0, z))[:1]:
        name = report.described([where], inputs)
        found = result.add("slice_surprise", off, variant=name, says=report.astray(name, inputs.task), aside=True)
        result.raise_if(Alert(found, -STARK_GAP / 2, STARK_GAP / 2, report.MISCALIBRATED, among=among))


def weak_slices(
    inputs: Inputs, people: Cells, conditions: list[SliceCondition]
) -> tuple[list[tuple[list[SliceCondition], Estimate]], Estimate] | None:
    """Each with its error in the confirming half, and then everyone's. None if no search could be made."""
    task, weights, is_amount = inputs.task, people.weights, inputs.task.kind == "regression"
    output = people.score if is_amount else None if people.decision is None else task.predicted(people.decision)
    least, search = _least(inputs, people), np.arange(len(people)) % 2 == 0
    if output is None or people.label is None or not conditions:
        return None
    loss = np.abs(output - people.label) if is_amount else (output != people.label).astype(float)
    scaled = weights.w[search] / weights.w[search].mean()
    candidates = _search(conditions, search, scaled * (loss[search] - np.average(loss[search], weights=scaled)), least)

    def error(keep: Bools) -> Estimate:
        own, among = loss[keep & ~search], weights[keep & ~search]
        return estimates.mean_loss(own, among) if is_amount else estimates.rate(own > 0, among)

    worse = estimates.clearances([estimates.gap(error(mask), error(~mask)) for _, mask in candidates], None, 0)
    found = [(where, error(mask)) for (where, mask), by in zip(candidates, worse, strict=True) if by > 0]
    return [each for each in found if each[1].n >= inputs.min_people], error(np.ones(len(people), bool))
