"""The concerns raised without a plan: a figure clearly worse than at release, or than the release's own limits."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from reportgen.checks.base import Bound, Reading, Screen, Sheet
from reportgen.checks.fairness import FairnessOptions
from reportgen.checks.fairness.definitions import DEFAULT_LIMITS, Definition, definitions_for
from reportgen.checks.monitoring.metrics import WATCHABLE
from reportgen.checks.monitoring.options import picks
from reportgen.results import Key
from reportgen.spec.limits import Limit
from reportgen.stats.estimates import z_for
from reportgen.wording import limit_text

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

# How far a figure must move from its value at release to be serious. For RMSE, as a share of that value.
SERIOUS = {"selection_rate": 0.1, "roc_auc": 0.05, "accuracy": 0.05, "rmse": 0.2}
WORSE_THAN_KNOWN = 0.05
NEED_NO_OUTCOME = ("selection_rate", "positive_rate", "mean_prediction", "impact_ratio")


@dataclass(frozen=True)
class Standards:
    """What the release itself was held to."""

    fairness: FairnessOptions
    definition: Definition | None
    overall: Mapping[str, Sequence[Limit]]
    by_group: Mapping[str, Sequence[Limit]]

    @classmethod
    def of(cls, inputs: Inputs) -> Standards:
        fairness, performance = inputs.spec.checks.get("fairness"), inputs.spec.checks.get("performance")
        fairness = fairness or FairnessOptions()
        overall, by_group = (
            {metric: limits for metric, limits in options.limits.items() if metric in WATCHABLE} if options else {}
            for options in (performance, fairness)
        )
        return cls(fairness, definitions_for(inputs.task).get(fairness.definition or ""), overall, by_group)

    @property
    def group_metrics(self) -> set[str]:
        return {"impact_ratio", *self.by_group, *(self.definition.metrics if self.definition else ())}

    def bound(self, reading: Reading) -> Bound | None:
        key = reading.key
        limits = (self.by_group if reading.group else self.overall).get(key.metric, ())
        if own := [limit for limit in limits if picks(limit, _at_release(key))]:
            return bound_of(reading, own)
        is_defined = self.definition and self.definition.covers(key.metric, key.label)
        if reading.group and (is_defined or key.metric == "impact_ratio"):
            return Bound(reading, *DEFAULT_LIMITS[key.metric])
        return None


def bound_of(reading: Reading, limits: Iterable[Limit]) -> Bound:
    """The tightest of some limits. On a signed gap, `max` alone limits its size."""
    is_signed = reading.metric.worse == "size"
    ends = [
        (-e.max if is_signed and e.min is None and e.max is not None and e.max >= 0 else e.min, e.max) for e in limits
    ]
    floors, ceilings = ([end for end in side if end is not None] for side in zip(*ends, strict=True))
    return Bound(reading, max(floors, default=None), min(ceilings, default=None))


def _at_release(key: Key) -> Key:
    return replace(key, dataset="test", period=None)


def needs_outcomes(metric: str) -> bool:
    return not metric.startswith(NEED_NO_OUTCOME)


def serious_move(released: Reading, low: float, high: float) -> tuple[float | None, float | None]:
    """The values that lie a serious step beyond a range."""
    metric = released.key.metric
    if metric == "rmse":
        return None, high * (1 + SERIOUS[metric])
    return low - SERIOUS[metric], high + SERIOUS[metric] if metric == "selection_rate" else None


def _against_limit(bound: Bound, released: Reading | None) -> Screen:
    """A limit that was already broken at release is reported there. Here it counts once it is clearly worse."""
    reading, low, high = bound.reading, bound.min, bound.max
    advice = f"That is beyond the threshold used at release ({limit_text(low, high, reading.metric.unit)})."
    if released and released.value is not None:
        lowest, highest = released.estimate.interval()
        step = WORSE_THAN_KNOWN * (abs(released.value) if reading.metric.unit in ("amount", "count") else 1)
        if low is not None and released.value < low:
            low = lowest - step
        if high is not None and released.value > high:
            high = highest + step
    return Screen(reading, low, high, advice)


def screen(sheet: Sheet, standards: Standards, release: Sequence[Reading], settled: Collection[str | None]) -> None:
    """`settled` holds the periods whose known outcomes can stand for everyone's, and None if the whole table's can."""
    at_release = {reading.key: reading for reading in release}
    for reading in (r for r in sheet.readings if r.value is not None and r.key.feature is None):
        key = reading.key
        if needs_outcomes(key.metric) and key.period not in settled:
            continue
        released = at_release.get(_at_release(key))
        screens = [_against_limit(bound, released)] if (bound := standards.bound(reading)) else []
        is_headline = key.metric in SERIOUS and not reading.group
        if is_headline and released and released.value is not None:
            advice = (
                f"That is clearly {'different from' if key.metric == 'selection_rate' else 'worse than'} the test data."
            )
            screens.append(Screen(reading, *serious_move(released, *released.estimate.interval()), advice))
        if screens:
            sheet.screens.append(max(screens, key=excess))


def alerted(sheet: Sheet, least: int) -> list[Reading]:
    """The figures whose screens are broken beyond doubt, in the families in which they will be judged."""
    families = defaultdict(list)
    for each in sheet.screens:
        key = each.reading.key
        families[key.metric, key.attribute, key.label, key.variant].append(each)
    return [bound.reading for screens in families.values() for bound in clearly_broken(screens, least)]


def drop_echoes(sheet: Sheet, least: int) -> None:
    """The whole table is screened for a lasting change that no period is large enough to prove, and for no other."""
    shown = {replace(reading.key, period=None) for reading in alerted(sheet, least) if reading.key.period}
    sheet.screens[:] = [each for each in sheet.screens if each.reading.key not in shown]


def clearly_broken(bounds: Sequence[Bound], least: int) -> list[Bound]:
    """Those broken beyond doubt, allowing for how many were looked at."""
    judged = [bound for bound in bounds if bound.reading.value is not None and bound.reading.estimate.n >= least]
    return [bound for bound in judged if excess(bound, z_for(len(judged))) > 0]


def excess(bound: Bound, z: float = 0.0) -> float:
    """How far the reading lies beyond its bound, or with `z` how far its whole interval does."""
    reading = bound.reading
    if reading.value is None:
        return -math.inf
    low, high = reading.estimate.interval(z) if z else (reading.value, reading.value)
    return max(
        -math.inf if bound.min is None else bound.min - high, -math.inf if bound.max is None else low - bound.max
    )
