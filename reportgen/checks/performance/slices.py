"""Search half of a sample for the slices where the model is worst, and confirm them on the other half."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Sheet
from reportgen.deferred import pd
from reportgen.results import Block, Figure, Sentence, Table
from reportgen.spec.naming import called
from reportgen.stats.estimates import Estimate, gap, mean_loss, rate, z_for
from reportgen.stats.mass import Bools, Floats, Mass
from reportgen.values import as_text
from reportgen.wording import count, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_LEAST_PEOPLE = 30
_LEAST_SHARE = 0.02
_CANDIDATES = 5
_PAIRED = 40
_MOST_OVERLAP = 0.5


def _conditions(frame: pd.DataFrame, search: Bools, least: float) -> Iterator[tuple[str, str, Bools]]:
    """Each column's common values, or its ends, found from the search rows alone."""
    for name, values in frame.items():
        if (blank := values.isna().to_numpy()).any():
            yield name, f"{name} is blank", blank
        if pd.api.types.is_datetime64_any_dtype(values):
            continue
        codes, distinct = pd.factorize(values)
        if pd.api.types.is_numeric_dtype(values) and len(distinct) > 5:
            numbers = values.to_numpy(float, na_value=np.nan)
            known = numbers[search & np.isfinite(numbers)]
            # Rounded, so that a cut-off is not one person's value.
            for edge in sorted(
                {float(f"{q:.2g}") for q in np.quantile(known, [0.1, 0.25, 0.5, 0.75, 0.9])} if len(known) else ()
            ):
                yield name, f"{name} is up to {as_text(edge)}", numbers <= edge
                yield name, f"{name} is over {as_text(edge)}", numbers > edge
        else:
            # Values that differ only in stray spaces read alike, so they are one slice.
            merged, texts = pd.factorize(np.array([as_text(value) for value in distinct], object))
            codes = np.r_[merged, -1][codes]
            for code in np.flatnonzero(np.bincount(codes[search] + 1, minlength=1)[1:] >= least):
                yield name, f"{name} is {quoted(texts[code])}", codes == code


def _search(
    conditions: list[tuple[str, str, Bools]], search: Bools, excess: Floats, least: float
) -> list[tuple[str, Bools]]:
    """Rank single conditions and pairs by their excess error over its noise, then drop near-repeats."""

    def strength(totals: Floats, sizes: Floats) -> Floats:
        return np.where((sizes >= least) & (sizes <= len(excess) / 2), totals / np.sqrt(np.maximum(sizes, 1)), -np.inf)

    singles = np.array([excess[mask[search]].sum() / np.sqrt(max(mask[search].sum(), 1)) for _, _, mask in conditions])
    best = [conditions[index] for index in np.argsort(-singles, kind="stable")[:_PAIRED]]
    members = np.array([mask[search] for _, _, mask in best], float)
    strengths = strength((members * excess) @ members.T, members @ members.T)
    # A second condition has to earn its place.
    strengths = np.where(np.eye(len(best), dtype=bool), 1.1 * strengths, np.triu(strengths))
    chosen: list[tuple[str, Bools]] = []
    for first, second in zip(
        *np.unravel_index(np.argsort(-strengths.round(6), axis=None, kind="stable"), strengths.shape), strict=True
    ):
        if strengths[first, second] <= 0 or len(chosen) == _CANDIDATES:
            break
        mask = best[first][2] & best[second][2]
        if all((mask & other).sum() <= _MOST_OVERLAP * min(mask.sum(), other.sum()) for _, other in chosen):
            chosen.append((" and ".join(dict.fromkeys((best[first][1], best[second][1]))), mask))
    return chosen


def worst_slices(sheet: Sheet, inputs: Inputs, rows: int) -> tuple[list[Block], str]:
    """The evidence, and a sentence for the method."""
    task, people = inputs.task, inputs.sample(inputs.test, rows).labelled
    is_regression = task.kind == "regression"
    output = people.score if is_regression else people.decision
    least = max(_LEAST_PEOPLE, inputs.min_people, _LEAST_SHARE * len(people) / 2)
    if output is None or people.label is None or len(people) < 4 * least or inputs.labels_are_selective:
        return [], ""
    predicted = (
        task.cut.is_positive(people.decision) if task.kind == "binary" and people.decision is not None else output
    )
    loss = np.abs(predicted - people.label) if is_regression else (predicted != people.label).astype(float)
    search, mass = np.arange(len(people)) % 2 == 0, people.mass
    frame = people.frame[list(inputs.features)].rename(columns=partial(called, inputs.spec))
    conditions = list(_conditions(frame, search, least))
    if not conditions:
        return [], ""
    weights = mass.w[search] / mass.w[search].mean()
    candidates = _search(
        conditions, search, weights * (loss[search] - np.average(loss[search], weights=weights)), least
    )

    def error(keep: Bools) -> Estimate:
        among: Mass = mass[keep & ~search]
        return mean_loss(loss[keep & ~search], among) if is_regression else rate(loss[keep & ~search] > 0, among)

    metric = "slice_mae" if is_regression else "slice_error_rate"
    table: list[tuple[str | Figure, ...]] = []
    for description, mask in candidates:
        inside = error(mask)
        if inside.n >= inputs.min_people and gap(inside, error(~mask)).interval(z_for(len(candidates)))[0] > 0:
            table.append(
                (
                    f"Where {description}",
                    f"{inside.n:,}",
                    sheet.add(metric, inside, variant=description, aside=True).cell,
                )
            )
    method = (
        "Weak slices were sought, among single conditions and pairs, in half of a sample of "
        f"{count(len(people), 'row')}. "
        "They are reported only if worse than everyone else in the other half, allowing for the number tried."
    )
    if not table:
        return [Sentence("A search for slices where the model is worse found none that held up on fresh rows.")], method
    overall = sheet.add(metric, error(np.ones(len(people), bool)), variant="everyone", aside=True)
    table.append(("Everyone", f"{overall.estimate.n:,}", overall.cell))
    note = "Found in half of the rows; the figures are from the other half."
    return [
        Table(
            "Where the model is weakest", ("Slice", "People", overall.metric.title), tuple(table), note, (6, 1.2, 2.7)
        )
    ], method
