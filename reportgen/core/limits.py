"""Resolve the limit on a measurement, and tell when a figure is clear of a limit beyond doubt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from reportgen.core.result import Alert, Bound, CheckResult, Measurement, Trigger
from reportgen.results import Key, Metric
from reportgen.spec import Limit
from reportgen.stats.estimates import cautious_z, clearances, comparisons_at, differ, z_for
from reportgen.text.values import match_key

_Item = TypeVar("_Item")


def picks(limit: Limit, key: Key) -> bool:
    found = key.key_fields()
    return all(found[name] and match_key(found[name]) == match_key(typed) for name, typed in limit.selectors.items())


def reaches(limit: Limit, measurement: Measurement) -> bool:
    """A figure that is shown only for comparison must be asked for by name."""
    names = {"dataset", "variant"} if measurement.key.variant is None else {"variant"}
    if measurement.is_permitted and limit.attribute is None:
        return False
    return picks(limit, measurement.key) and not (measurement.aside and names.isdisjoint(limit.selectors))


def tightest(metric: Metric, default: Ends, limits: Sequence[Limit]) -> Ends:
    """A side that the limits leave open keeps its default, so a ceiling removes no floor."""
    ends = [limit.ends(metric) for limit in limits]
    floors, ceilings = [low for low, _ in ends if low is not None], [high for _, high in ends if high is not None]
    low, high = max(floors, default=default[0]), min(ceilings, default=default[1])
    if low is not None and high is not None and low > high:
        return max(floors, default=None), min(ceilings, default=None)
    return low, high


def resolve(default: Bound, limits: Sequence[Limit]) -> Bound:
    return Bound(default.measurement, *tightest(default.measurement.metric, (default.min, default.max), limits))


def limits_on(result: CheckResult, limits: Mapping[str, Sequence[Limit]]) -> dict[str, Bound]:
    """By id, the limit on each measurement that has one. A plan's trigger holds beside the spec's limit."""
    bounds: dict[str, Bound] = {limit.measurement.id: limit for limit in result.limits}
    for each in result.measurements:
        if applying := [limit for limit in limits.get(each.key.metric, ()) if reaches(limit, each)]:
            default = bounds.get(each.id, Bound(each))
            applying += [Limit(min=default.min, max=default.max)] if isinstance(default, Trigger) else []
            bounds[each.id] = resolve(default, applying)
    return bounds


def uncovered(alerts: Iterable[Alert], limits: Mapping[str, Bound]) -> list[Alert]:
    """A limit takes an alert's place only on the sides that it bounds."""
    found = []
    for alert in alerts:
        limit = limits.get(alert.measurement.id)
        if limit and not (alert.stands or isinstance(limit, Trigger)):
            low, high = alert.min if limit.min is None else None, alert.max if limit.max is None else None
            alert = replace(alert, min=low, max=high)
        found += [alert] if (alert.min, alert.max) != (None, None) else []
    return found


def family(key: Key) -> tuple[str | None, ...]:
    """Figures that differ only in group, segment, period or feature are compared together."""
    return key.metric, key.dataset, key.attribute, key.label, key.variant


def tier(measurement: Measurement) -> tuple[bool, ...]:
    """A check's screens of one kind. Thousands by period must not drown the few on the whole table."""
    key, group = measurement.key, measurement.group
    return key.period is None, key.feature is None, group is not None and len(group.parts) > 1


def _is_screen(bound: Bound) -> bool:
    return isinstance(bound, Alert) and bound.sides is not None


def widths(bounds: Sequence[Bound]) -> list[int]:
    """For each, the number of intervals that must hold together."""
    # The impact ratios' benchmark counts too, though its own is exactly 1: the data chose it from among the groups.
    sets = [tier(each.measurement) if _is_screen(each) else family(each.measurement.key) for each in bounds]
    sizes = Counter(name for name, each in zip(sets, bounds, strict=True) if not each.among)
    return [
        b.among or sizes[name] * (SCREEN_SHARES if _is_screen(b) else 1) for name, b in zip(sets, bounds, strict=True)
    ]


def breach(bound: Bound, comparisons: int) -> float:
    """Above 0 if it is broken beyond doubt, and the higher the further out."""
    if not (isinstance(bound, Alert) and bound.sides):
        return excess(bound, z_for(comparisons))
    return distance if (distance := excess(bound)) > 0 and differ(*bound.sides, z_for(comparisons)) else 0.0


def clear_gaps(limits: Sequence[Bound]) -> dict[str, tuple[int, bool]]:
    """For each limit on a gap that the estimate breaks: how far to widen it, and whether it then excludes parity."""
    gaps = [each for each in limits if each.measurement.sides]
    sizes, found = Counter(tier(each.measurement) for each in gaps), {}
    for each in (bound.measurement for bound in gaps if excess(bound) > 0):
        comparisons = comparisons_at(cautious_z(each.sides or (), z_for(sizes[tier(each)] * GAP_SHARES)))
        parity = float(each.metric.unit == "ratio")
        found[each.id] = comparisons, each.estimate.beyond(parity, parity, z_for(comparisons)) > 0
    return found


def clearly_broken(bounds: Iterable[Bound], least: int = 0) -> list[Bound]:
    """Those that will be judged broken. The furthest out comes first."""
    judged = [
        each for each in bounds if each.measurement.value is not None and each.measurement.estimate.people >= least
    ]
    return _outside(judged, [breach(*each) for each in zip(judged, widths(judged), strict=True)])


def shown_already(result: CheckResult, limits: Mapping[str, Sequence[Limit]], least: int) -> list[Measurement]:
    """The measurements that will hold the release as the result stands, beyond doubt."""
    bounds = limits_on(result, limits)
    judged = [each for each in bounds.values() if each.measurement.is_about(least)]
    found = [*clearly_broken(judged), *clearly_broken(uncovered(result.alerts, bounds), least)]
    found += [bounds[name] for name, (_, is_clear) in clear_gaps(judged).items() if is_clear]
    return [each.measurement for each in found if all(side.is_about(least) for side in each.measurement.needs)]


def excess(bound: Bound, z: float = 0.0) -> float:
    """How far the measurement lies beyond its bound, or with `z` how far its whole interval does."""
    return bound.measurement.estimate.beyond(bound.min, bound.max, z)


def clear(
    measurements: Sequence[Measurement], min: float | None = None, max: float | None = None, searched: int = 0
) -> list[Measurement]:
    """For a sentence that picks figures out: those clear of a range, allowing for them all, the clearest first."""
    return _outside(measurements, clearances([each.estimate for each in measurements], min, max, searched))


def _outside(items: Sequence[_Item], distances: Sequence[float]) -> list[_Item]:
    return [item for item, by in sorted(zip(items, distances, strict=True), key=lambda pair: -pair[1]) if by > 0]


Ends = tuple[float | None, float | None]
SCREEN_SHARES, GAP_SHARES = 60, 10
"""Into how many shares the pack's 5% of false alarms is cut, of which each `tier` gets one however large it is."""
