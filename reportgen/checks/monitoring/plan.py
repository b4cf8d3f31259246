"""The monitoring plan: its thresholds on the production figures, or thresholds to start one from."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reportgen.checks.monitoring import METRICS, PlanItem
from reportgen.checks.monitoring.statistics import MUCH_DRIFT, SOME_DRIFT, psi_by_chance
from reportgen.core.fairness import FOUR_FIFTHS
from reportgen.core.limits import clearly_broken, excess, picks, resolve
from reportgen.core.result import Bound, CheckResult, Measurement, Trigger
from reportgen.data import Inputs
from reportgen.data.coding import BINS
from reportgen.stats.estimates import Estimate, exact, z_for

# How far a figure must move from its value at release to be serious. For RMSE, as a share of that value.
SERIOUS = {"selection_rate": 0.1, "roc_auc": 0.05, "accuracy": 0.05, "rmse": 0.2}

USUAL_PERIOD_ROWS = 1_000
_PERIODS_PLANNED = 24
# A smaller group's ratio swings so much in one period that a threshold to suit it would catch nothing.
_STEADY_SHARE, _STEADY_ROWS = 0.1, 100


def serious_move(released: Measurement, low: float, high: float) -> tuple[float | None, float | None]:
    """The values that lie a serious step beyond a range."""
    metric = released.key.metric
    if metric == "rmse":
        return None, high * (1 + SERIOUS[metric])
    return low - SERIOUS[metric], high + SERIOUS[metric] if metric == "selection_rate" else None


def drift_alert(inputs: Inputs) -> float:
    """A test table that differs from the training table was at least tested, so it takes more to matter."""
    return SOME_DRIFT if inputs.production else MUCH_DRIFT


def _watched(result: CheckResult, item: PlanItem) -> list[Measurement]:
    """Everyone's figure where there is one, unless the item names an attribute or a group."""
    found = [
        each for each in result.find(item.metric) if picks(item, each.key) and (item.attribute or not each.is_permitted)
    ]
    return [measurement for measurement in found if measurement.group is None] or found


def bounds_of(result: CheckResult, item: PlanItem) -> tuple[list[Bound], list[Bound]]:
    """On the whole table, and on its periods."""
    bounds = [resolve(Bound(each), [item]) for each in _watched(result, item)]
    return [b for b in bounds if b.measurement.key.period is None], [b for b in bounds if b.measurement.key.period]


def judge_plan(result: CheckResult, plan: Sequence[PlanItem], least: int) -> list[PlanItem]:
    """Gives the items that reach no figure. A period is too small to prove a pass, so it is judged if it crosses."""
    judged: dict[Measurement, list[PlanItem]] = defaultdict(list)
    among: dict[Measurement, int] = {}
    for item in plan:
        wholes, periods = bounds_of(result, item)
        periods = [bound for bound in periods if bound.measurement.is_about(least)]
        crossed = [bound.measurement for bound in periods if excess(bound) > 0]
        among |= dict.fromkeys(crossed, len(periods))
        # An average that hides a bad period must not be shown as a pass.
        hidden = {replace(each.key, period=None) for each in crossed}
        kept = (b.measurement for b in wholes if b.measurement.key not in hidden or excess(b) > 0)
        for measurement in (*crossed, *kept):
            judged[measurement].append(item)
    for bound in (resolve(Bound(measurement), items) for measurement, items in judged.items()):
        result.limits.append(Trigger(bound.measurement, bound.min, bound.max, among=among.get(bound.measurement, 0)))
    return [item for item in plan if not bounds_of(result, item)[0]]


def worst_of(bounds: Sequence[Bound], least: int) -> Measurement | None:
    """The largest clear breach, or else the estimate nearest to one."""
    among = (
        clearly_broken(bounds, least) or [bound for bound in bounds if bound.measurement.estimate.n >= least] or bounds
    )
    return max(among, key=excess).measurement if among else None


def _ends(released: Measurement, rows: float) -> tuple[float | None, float | None]:
    """The range that a period of `rows` people like those tested seldom leaves, or a serious step if that is more."""
    estimate, value = released.estimate, released.value or 0.0
    tested = released.group.people / released.group.share if released.group else estimate.n
    stretch = z_for(_PERIODS_PLANNED) / z_for() * math.sqrt(1 + tested / rows)
    low, high = (value + (end - value) * stretch for end in estimate.interval())
    floor, ceiling = serious_move(released, value, value) if released.key.metric in SERIOUS else (FOUR_FIFTHS, None)
    return None if floor is None else min(floor, low), None if ceiling is None else max(ceiling, high)


class Proposal(NamedTuple):
    metric: str
    attribute: str | None
    ends: list[Measurement | None]


def propose(
    result: CheckResult, inputs: Inputs, release: Sequence[Measurement], rows: int
) -> tuple[list[Proposal], list[str]]:
    """Thresholds for a period of `rows`, and the attributes that get none because they are unequal already."""
    tested, proposals, unequal = inputs.cells(inputs.test).weights, list[Proposal](), []

    def add(metric: str, ends: Sequence[float | None], basis: Estimate, attribute: str | None = None) -> None:
        proposals.append(Proposal(metric, attribute, found := []))
        for side, end in zip(("min", "max"), ends, strict=True):
            # Two digits are all that a proposal deserves, and too few to give back the figure behind it.
            threshold = replace(exact(float(f"{end or 0:.2g}"), basis.n), fewest=basis.fewest)
            is_useful = end is not None and end > 0 and not (METRICS[metric].unit == "share" and end >= 1)
            add = partial(result.add, f"proposed_{metric}", attribute=attribute, variant=side, aside=True)
            found.append(add(threshold) if is_useful else None)

    for metric, things in (("drift", len(inputs.features)), ("score_drift", int(inputs.spec.model is not None))):
        if things:
            chance = psi_by_chance(BINS, rows, tested.effective, z_for(_PERIODS_PLANNED * things))
            add(metric, (None, max(chance, SOME_DRIFT)), exact(0, tested.people))
    known = [each for each in release if each.value is not None and each.key.label is None]
    for each in (m for m in known if m.key.metric in SERIOUS and m.group is None):
        add(each.key.metric, _ends(each, rows), each.estimate)
    for name in (attribute.name for attribute in inputs.attributes):
        ratios = [m for m in known if m.key.metric == "impact_ratio" and m.key.attribute == name]
        steady = [m for m in ratios if m.group and m.group.share >= _STEADY_SHARE and m.group.people >= _STEADY_ROWS]
        # A threshold set under an existing gap would read as approval of it.
        if any((each.value or 0) < FOUR_FIFTHS for each in steady):
            unequal.append(name)
        elif len(steady) > 1:
            lowest = min(steady, key=lambda each: _ends(each, rows)[0] or 0)
            add("impact_ratio", _ends(lowest, rows), lowest.estimate, name)
    return proposals, unequal
