"""Judge one check's readings against its limits. The whole interval must clear a limit, or break it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from reportgen.checks.base import Bound, Reading, Screen
from reportgen.checks.running import Run
from reportgen.governance.withholding import Why
from reportgen.results import Key, Status
from reportgen.spec.limits import Limit
from reportgen.stats.estimates import z_for
from reportgen.values import match_key

MINOR_SHARE = 0.05
_SLACK = 1e-12


@dataclass(frozen=True)
class Judgement:
    bound: Bound
    status: Status
    comparisons: int
    """The number of intervals that must hold together, for which this one is widened."""
    withheld: Why | None

    @property
    def reading(self) -> Reading:
        return self.bound.reading

    @property
    def interval(self) -> tuple[float, float]:
        return self.reading.estimate.interval(z_for(self.comparisons))

    @property
    def estimate_meets(self) -> bool:
        value = self.reading.value
        return value is not None and status_of(value, value, self.bound) == "pass"

    @property
    def holds_release(self) -> bool:
        group = self.reading.group
        if self.status in ("inconclusive", "not_assessed") and group:
            is_minor = group.share < MINOR_SHARE and (self.estimate_meets or self.withheld is not None)
            return not (len(group.parts) > 1 or is_minor)
        return self.status != "pass"

    @property
    def severity(self) -> float:
        """How far the interval lies beyond the limit, relative to it. Zero for a withheld figure."""
        if self.withheld or self.reading.value is None:
            return 0.0
        (low, high), bound = self.interval, self.bound
        if self.status == "inconclusive":
            low = high = self.reading.value
        beyond = [(bound.min - high) / (abs(bound.min) or 1)] if bound.min is not None else []
        beyond += [(low - bound.max) / (abs(bound.max) or 1)] if bound.max is not None else []
        return round(max(beyond), 6)


def status_of(low: float, high: float, bound: Bound) -> Status:
    floor = -float("inf") if bound.min is None else bound.min - _SLACK
    ceiling = float("inf") if bound.max is None else bound.max + _SLACK
    if floor <= low and high <= ceiling:
        return "pass"
    return "fail" if high < floor or low > ceiling else "inconclusive"


def reaches(limit: Limit, reading: Reading) -> bool:
    selectors = limit.selectors
    if reading.aside and not selectors.keys() & {"dataset", "variant"}:
        return False
    if reading.aside and reading.key.variant is not None and "variant" not in selectors:
        return False
    return all(
        (value := getattr(reading.key, name)) is not None and match_key(value) == match_key(typed)
        for name, typed in selectors.items()
    )


def _tightest(reading: Reading, limits: Sequence[Limit]) -> Bound:
    floors = [limit.min for limit in limits if limit.min is not None]
    ceilings = [limit.max for limit in limits if limit.max is not None]
    if reading.metric.worse == "size":
        floors += [-limit.max for limit in limits if limit.min is None and limit.max is not None and limit.max >= 0]
    return Bound(reading, max(floors, default=None), min(ceilings, default=None))


def _bounds(run: Run) -> list[Bound]:
    bounds = {bound.reading.id: bound for bound in run.sheet.limits}
    limits = run.options.limits if run.options else {}
    for reading in run.sheet.readings:
        if applying := [limit for limit in limits.get(reading.key.metric, ()) if reaches(limit, reading)]:
            bounds[reading.id] = _tightest(reading, applying)
    return list(bounds.values())


def family(key: Key) -> tuple[str | None, ...]:
    """Figures that differ only in group, period or feature are compared together."""
    return key.metric, key.dataset, key.attribute, key.label, key.variant


def _judge_all(bounds: Sequence[Bound], withheld: Mapping[str, Why]) -> Iterator[Judgement]:
    def is_judgeable(reading: Reading) -> bool:
        return reading.value is not None and withheld.get(reading.id) != "small"

    sizes = Counter(family(b.reading.key) for b in bounds if is_judgeable(b.reading) and b.reading.estimate.bounds)
    for bound in bounds:
        reading, comparisons = bound.reading, max(sizes[family(bound.reading.key)], 1)
        status: Status = "not_assessed"
        if is_judgeable(reading):
            status = status_of(*reading.estimate.interval(z_for(comparisons)), bound)
        yield Judgement(bound, status, comparisons, withheld.get(reading.id))


def judge(run: Run, withheld: Mapping[str, Why]) -> list[Judgement]:
    """A judgement for every reading that has a limit, and a concern for every screen that is clearly broken."""
    limited = list(_judge_all(_bounds(run), withheld))
    has_limit = {judgement.reading.id for judgement in limited}
    screens: list[Screen] = [screen for screen in run.sheet.screens if screen.reading.id not in has_limit]
    broken = [judgement for judgement in _judge_all(screens, withheld) if judgement.status == "fail"]
    concerns = _without_echoes(broken, [*(j for j in limited if j.status == "fail"), *broken])
    return [*limited, *(Judgement(each.bound, "concern", each.comparisons, each.withheld) for each in concerns)]


def _without_echoes(broken: Iterable[Judgement], known: Sequence[Judgement]) -> Iterator[Judgement]:
    """An intersection raises a concern only where neither of its attributes already shows the gap."""
    shown = {(each.reading.key.metric, each.reading.key.attribute) for each in known}
    for judgement in broken:
        group, metric = judgement.reading.group, judgement.reading.key.metric
        if not (group and len(group.parts) > 1 and any((metric, name) in shown for name, _ in group.parts)):
            yield judgement


def idle_limits(run: Run) -> Iterator[tuple[str, Limit]]:
    """The spec's limits that reach no reading, and so were not assessed."""
    for metric, limits in run.options.limits.items() if run.options else ():
        readings = [reading for reading in run.sheet.readings if reading.key.metric == metric]
        yield from ((metric, limit) for limit in limits if not any(reaches(limit, reading) for reading in readings))
