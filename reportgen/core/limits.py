"""Resolve the limit on a measurement, and tell when a figure is clear of a limit beyond doubt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from reportgen.core.result import Bound, Measurement
from reportgen.results import Key
from reportgen.spec import Limit
from reportgen.stats.estimates import clearances, z_for
from reportgen.text.values import match_key

_Item = TypeVar("_Item")


def picks(limit: Limit, key: Key) -> bool:
    found = key.key_fields()
    return all(found[name] and match_key(found[name]) == match_key(typed) for name, typed in limit.selectors.items())


def reaches(limit: Limit, measurement: Measurement) -> bool:
    """A figure that is shown only for comparison must be asked for by name."""
    names = {"dataset", "variant"} if measurement.key.variant is None else {"variant"}
    return picks(limit, measurement.key) and not (measurement.aside and names.isdisjoint(limit.selectors))


def resolve(default: Bound, limits: Sequence[Limit]) -> Bound:
    """The tightest of the limits. A side that they leave open keeps its default, so a ceiling removes no floor."""
    ends = [limit.ends(default.measurement.metric) for limit in limits]
    floors, ceilings = [low for low, _ in ends if low is not None], [high for _, high in ends if high is not None]
    low, high = max(floors, default=default.min), min(ceilings, default=default.max)
    if low is not None and high is not None and low > high:
        low, high = max(floors, default=None), min(ceilings, default=None)
    return Bound(default.measurement, low, high)


def family(key: Key) -> tuple[str | None, ...]:
    """Figures that differ only in group, period or feature are compared together."""
    return key.metric, key.dataset, key.attribute, key.label, key.variant


def clearly_broken(bounds: Iterable[Bound], least: int = 0) -> list[Bound]:
    """Those that will be judged broken, each interval being widened for its family. The furthest out comes first."""
    judged = [each for each in bounds if each.measurement.value is not None and each.measurement.estimate.n >= least]
    sizes = Counter(family(each.measurement.key) for each in judged)
    return _outside(judged, [excess(each, z_for(sizes[family(each.measurement.key)])) for each in judged])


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
