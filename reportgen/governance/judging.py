"""Judge one check's readings against its limits. The whole interval must clear a limit, or break it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from reportgen.checks.base import MINOR_SHARE, Bound, Reading, Screen
from reportgen.checks.running import Run
from reportgen.governance.withholding import Why
from reportgen.results import Key, Status
from reportgen.spec.limits import Limit
from reportgen.stats.estimates import z_for
from reportgen.values import match_key

_SLACK = 1e-12


@dataclass(frozen=True)
class Judgement:
    bound: Bound
    status: Status
    comparisons: int
    """The number of intervals that must hold together, for which this one is widened."""
    withheld: Why | None
    has_judged_peer: bool = True
    """Whether the limit was assessed on any figure of this one's family."""

    @property
    def reading(self) -> Reading:
        return self.bound.reading

    @property
    def interval(self) -> tuple[float, float]:
        return self.reading.estimate.interval(z_for(self.comparisons))

    @property
    def estimate_meets(self) -> bool:
        return _meets(self.reading, self.bound)

    @property
    def holds_release(self) -> bool:
        group, stand_in = self.reading.group, self.reading.stand_in
        if self.status in ("inconclusive", "not_assessed") and group:
            # An estimate that the pack shows merged with the small groups is as good as published.
            is_unseen = self.withheld is not None and (stand_in is None or _meets(stand_in, self.bound))
            is_minor = group.share < MINOR_SHARE and self.has_judged_peer and (self.estimate_meets or is_unseen)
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


def _meets(reading: Reading, bound: Bound) -> bool:
    return reading.value is not None and status_of(reading.value, reading.value, bound) == "pass"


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


def _tightest(reading: Reading, limits: Sequence[Limit], default: Bound) -> Bound:
    """A side that the spec leaves open keeps its default, so that adding a ceiling does not remove a floor."""
    floors = [limit.min for limit in limits if limit.min is not None]
    ceilings = [limit.max for limit in limits if limit.max is not None]
    if reading.metric.worse == "size":
        floors += [-limit.max for limit in limits if limit.min is None and limit.max is not None and limit.max >= 0]
    low, high = max(floors, default=default.min), min(ceilings, default=default.max)
    if low is not None and high is not None and low > high:
        low, high = max(floors, default=None), min(ceilings, default=None)
    return Bound(reading, low, high)


def _bounds(run: Run) -> list[Bound]:
    bounds = {bound.reading.id: bound for bound in run.sheet.limits}
    limits = run.options.limits if run.options else {}
    for reading in run.sheet.readings:
        if applying := [limit for limit in limits.get(reading.key.metric, ()) if reaches(limit, reading)]:
            bounds[reading.id] = _tightest(reading, applying, bounds.get(reading.id, Bound(reading)))
    return list(bounds.values())


def family(key: Key) -> tuple[str | None, ...]:
    """Figures that differ only in group, period or feature are compared together."""
    return key.metric, key.dataset, key.attribute, key.label, key.variant


def _judge_all(bounds: Sequence[Bound], withheld: Mapping[str, Why]) -> Iterator[Judgement]:
    def is_judgeable(reading: Reading) -> bool:
        return reading.value is not None and withheld.get(reading.id) != "small"

    # The impact ratios' benchmark counts too, though its own is exactly 1: the data chose it from among the groups.
    sizes = Counter(family(bound.reading.key) for bound in bounds if is_judgeable(bound.reading))
    for bound in bounds:
        reading, comparisons = bound.reading, max(sizes[family(bound.reading.key)], 1)
        status: Status = "not_assessed"
        if is_judgeable(reading):
            status = status_of(*reading.estimate.interval(z_for(comparisons)), bound)
        yield Judgement(bound, status, comparisons, withheld.get(reading.id), sizes[family(reading.key)] > 0)


def judge(run: Run, withheld: Mapping[str, Why]) -> list[Judgement]:
    """A judgement for every reading that has a limit, and a concern for every screen that is clearly broken."""
    judged = {judgement.reading.id: judgement for judgement in _judge_all(_bounds(run), withheld)}
    failed = {name: judgement for name, judgement in judged.items() if judgement.status == "fail"}
    screens = [_beyond(s, judged.get(s.reading.id)) for s in run.sheet.screens if s.reading.id not in failed]
    live = [screen for screen in screens if (screen.min, screen.max) != (None, None)]
    broken = [judgement for judgement in _judge_all(live, withheld) if judgement.status == "fail"]
    concerns = _without_echoes(broken, [*failed.values(), *broken])
    return list((judged | {each.reading.id: replace(each, status="concern") for each in concerns}).values())


def _beyond(screen: Screen, limited: Judgement | None) -> Screen:
    """A limit takes a screen's place only on the sides that it bounds."""
    limit = limited.bound if limited else Bound(screen.reading)
    return replace(screen, min=screen.min if limit.min is None else None, max=screen.max if limit.max is None else None)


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
