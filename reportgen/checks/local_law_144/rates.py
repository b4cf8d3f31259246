"""Each category's rate and impact ratio."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from reportgen.checks.base import Reading, Sheet
from reportgen.checks.fairness.comparison import Benchmarking, impact_ratios
from reportgen.checks.fairness.metrics import METRICS as FAIRNESS
from reportgen.checks.fairness.metrics import SCORING
from reportgen.results import Metric
from reportgen.stats.estimates import Estimate, exact, proportion, undefined
from reportgen.stats.regression import weighted_median

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task
    from reportgen.stats.mass import Bools

SMALL_SHARE = 0.02
_MOST_CLASSES = 10
METRICS = {
    **{name: FAIRNESS[name] for name in ("people", "selected", "selection_rate", "scoring_rate", "impact_ratio")},
    "above_median": Metric("Above the median", "count", "The number who score above the median.", "lower", SCORING),
    "scoring_impact_ratio": Metric(
        "Impact ratio of scores", "ratio", "A group’s scoring rate divided by the highest.", "lower", additive=False
    ),
    "unknown": Metric("Unknown", "count", "The number of people whose category is not known.", headcount=True),
    "median_score": Metric("Median score", "amount", "The score in the middle of everyone’s.", additive=False),
}
_NAMES = {
    "selection": ("selected", "selection_rate", "impact_ratio"),
    "scoring": ("above_median", "scoring_rate", "scoring_impact_ratio"),
}


@dataclass(frozen=True, eq=False)
class Basis:
    """One way of counting people as chosen."""

    kind: Literal["selection", "scoring"]
    hit: Bools
    label: str | None = None
    """The class, for a tool that sorts people into more than two."""
    median: Reading | None = None


@dataclass(frozen=True)
class Category:
    group: Group
    chosen: Reading
    rate: Reading
    ratio: Reading
    is_excluded: bool


@dataclass(frozen=True)
class Ratios:
    basis: Basis
    attribute: str
    categories: tuple[Category, ...]
    benchmark: Reading | None
    unknown: int
    is_intersection: bool


def bases(sheet: Sheet, inputs: Inputs, people: Tally, kinds: Collection[str] | None) -> Iterator[Basis]:
    task, decision, score = inputs.task, people.decision, people.score
    if not task.cut.favourable:
        return
    if decision is not None and (not kinds or "selection" in kinds):
        yield Basis("selection", task.cut.is_favourable(decision))
        if len(task.decisions) > _MOST_CLASSES:
            message = f"Local Law 144’s tables for each class are made for at most {_MOST_CLASSES} classes."
            sheet.cannot_assess("classes", message, holds_release=False)
        elif len(task.decisions) > 2:
            yield from (Basis("selection", decision == code, name) for code, name in enumerate(task.decisions))
    if score is not None and score.ndim == 1 and (not kinds or "scoring" in kinds):
        # The median may be one person's own score, so it is rounded.
        shown = float(f"{weighted_median(task.orient(score), people.mass.n):.4g}")
        median = sheet.add("median_score", exact(shown, people.mass.people))
        benefit = task.benefit(score)
        yield Basis("scoring", benefit > weighted_median(benefit, people.mass.n), median=median)


def _is_unknown(group: Group) -> bool:
    from reportgen.inputs.groups import UNKNOWN

    return any(value == UNKNOWN for _, value in group.parts)


def measure(
    sheet: Sheet,
    task: Task,
    people: Tally,
    attributes: Sequence[Attribute],
    among: Sequence[Basis],
    *,
    excludes_small: bool,
) -> Iterator[Ratios]:
    """The unknown are measured too, though not shown, so that withholding sees every part of the whole."""
    split = replace(people, positions=np.arange(len(people))).split(*attributes)
    name, unknown = split[0][0].attribute, sum(group.rows for group, _ in split if _is_unknown(group))
    sheet.add("unknown", exact(unknown, people.mass.people), attribute=name)
    for group, part in split:
        sheet.add("people", exact(group.rows, group.rows), group=group)
        sheet.count(part, task, group=group)
    rule = Benchmarking(1, SMALL_SHARE if excludes_small else 0)
    for basis in among:
        (count_name, rate_name, ratio_name), counted = _NAMES[basis.kind], []
        for group, part in split:
            hits = part.mass[basis.hit[part.positions]].people
            chosen = sheet.add(count_name, exact(hits, group.rows), group=group, label=basis.label)
            rate = sheet.add(rate_name, proportion(hits, group.rows), group=group, label=basis.label)
            counted += [] if _is_unknown(group) else [(group, chosen, rate)]
        best, ratios = impact_ratios([rate for _, _, rate in counted], rule)
        categories = []
        for (group, chosen, rate), estimate in zip(counted, ratios, strict=True):
            is_excluded = group.share < rule.share
            value: Estimate = undefined("it is under 2% of the data", group.rows) if is_excluded else estimate
            needs = (rate, best) if best else (rate,)
            ratio = sheet.add(ratio_name, value, group=group, label=basis.label, needs=needs, aside=is_excluded)
            categories.append(Category(group, chosen, rate, ratio, is_excluded))
        yield Ratios(basis, name, tuple(categories), best, unknown, len(attributes) > 1)
