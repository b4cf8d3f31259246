"""Search for the people about whom the model is most often wrong."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.checks.performance.report import SliceCondition
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.strata import round_edges
from reportgen.stats import estimates
from reportgen.stats.estimates import Estimate
from reportgen.stats.weights import Bools, Floats
from reportgen.text.values import as_text

_CANDIDATES = 5


_PAIRED = 40


_MOST_OVERLAP = 0.5


_LEAST_PEOPLE, _LEAST_SHARE = 30, 0.02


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


def weak_slices(inputs: Inputs, people: Cells) -> tuple[list[tuple[list[SliceCondition], Estimate]], Estimate] | None:
    """Each with its error in the confirming half, and then everyone's. None if no search could be made."""
    task, weights, is_amount = inputs.task, people.weights, inputs.task.kind == "regression"
    output = people.score if is_amount else None if people.decision is None else task.predicted(people.decision)
    least = max(_LEAST_PEOPLE, inputs.min_people, _LEAST_SHARE * len(people) / 2)
    search = np.arange(len(people)) % 2 == 0
    if output is None or people.label is None or len(people) < 4 * least or inputs.labels_are_selective:
        return None
    if not (conditions := list(_conditions(people.frame[list(inputs.features)], search, least))):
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
