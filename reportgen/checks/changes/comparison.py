"""What differs between two releases, and how the later is judged more leniently, from their published results alone."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

from reportgen.core.check import COMPARISONS
from reportgen.results import CheckRecord, Finding, Measure, Results
from reportgen.spec import Limit
from reportgen.stats.estimates import Bounds, Estimate, clearances, gap

# Each of these says again what another figure says.
_MIRRORS = {"fnr", "tnr", "fdr", "for", "gini", "shortfall"}

Range = tuple[float | None, float | None]


class Loosening(NamedTuple):
    name: str
    """The same in every release, for accepting it by."""
    kind: Literal["stage", "protected", "permitted", "min_people", "check", "option", "limit"]
    check: str = ""
    subject: str = ""
    """The attribute, option or metric."""
    was: Any = None
    now: Any = None


@dataclass(frozen=True, eq=False)
class Move:
    old: Measure
    new: Measure
    change: Estimate

    @property
    def is_exact(self) -> bool:
        """The group that others are compared with has an exact ratio, but it need not be the same in both packs."""
        return self.old.low is None and self.new.low is None


@dataclass(frozen=True)
class Differences:
    loosened: list[Loosening]
    moves: list[Move]
    """Every figure that both packs show."""
    beyond_noise: list[Move]
    """The headline figures among them that clearly moved, the clearest first."""
    opened: list[Finding]
    closed: list[Finding]


def compare(old: Results, new: Results) -> Differences:
    moves = [
        Move(before, now, gap(_estimate(now), _estimate(before)))
        for now in new.measures
        if (before := old.measure_by_id.get(now.id))
        and None not in (before.value, now.value)
        and now.check not in COMPARISONS
        and now.segment is None
    ]
    ran = {check.name for check in new.checks if check.state != "left_out"} - set(COMPARISONS)
    was_open, is_open = ({f.id: f for f in each.findings if _is_open(f) and f.check in ran} for each in (old, new))
    return Differences(
        loosened=loosenings(old, new),
        moves=moves,
        beyond_noise=_beyond_noise(moves, new),
        opened=[
            f for name, f in is_open.items() if name not in was_open or f.status == "fail" != was_open[name].status
        ],
        closed=[f for name, f in was_open.items() if name not in is_open],
    )


def _is_open(finding: Finding) -> bool:
    return finding.holds_release and finding.status != "not_assessed"


def _estimate(measure: Measure) -> Estimate:
    value, low = measure.value or 0.0, measure.low
    if low is None:
        return Estimate(value, measure.n or 0)
    stored = NormalDist().inv_cdf(0.5 + (measure.confidence or 0.95) / 2)
    high = math.inf if measure.high is None else measure.high

    def bounds(z: float) -> Bounds:
        return value - (value - low) * z / stored, value + (high - value) * z / stored

    return Estimate(value, measure.n or 0, bounds)


def _beyond_noise(moves: list[Move], new: Results) -> list[Move]:
    """Judged figures, and the overall and per-group ones that others are derived from."""
    has_selection = any(move.new.metric == "selection_rate" for move in moves)

    def is_headline(measure: Measure) -> bool:
        is_mirror = measure.metric in _MIRRORS or (measure.metric == "positive_rate" and has_selection)
        is_derived = is_mirror or measure.metric.endswith(("_gap", "_ratio", "_range", "_mean", "_variance"))
        is_main = measure.dataset == "test" and not (measure.variant or measure.period or new.is_intersection(measure))
        return is_main and (measure.id in new.finding_by_id or not is_derived)

    candidates = [move for move in moves if is_headline(move.new) and not move.is_exact]

    found = zip(candidates, clearances([move.change for move in candidates], 0, 0), strict=True)
    # By the interval's reach as a share of the change, since the figures have different units.
    ranks = {
        move: (move.new.id not in new.finding_by_id, -by / abs(move.change.value or 1)) for move, by in found if by > 0
    }
    return sorted(ranks, key=ranks.__getitem__)


def loosenings(old: Results, new: Results) -> list[Loosening]:
    found: dict[str, Loosening] = {}
    for each in (*_settings(old, new), *_checks(old, new)):
        found.setdefault(each.name, each)
    return list(found.values())


def _settings(old: Results, new: Results) -> Iterator[Loosening]:
    if new.stage == "design" != old.stage:
        yield Loosening("stage", "stage", was=old.stage)
    for name in (name for name in old.subject.protected if name not in new.subject.protected):
        yield Loosening(f"protected {name}", "protected", subject=name)
    for name in (n for n in new.subject.permitted if n in old.subject.protected and n not in old.subject.permitted):
        yield Loosening(f"permitted {name}", "permitted", subject=name)
    if new.subject.min_people > old.subject.min_people:
        yield Loosening("min_people", "min_people", was=old.subject.min_people, now=new.subject.min_people)


def _checks(old: Results, new: Results) -> Iterator[Loosening]:
    records = {check.name: check for check in new.checks}
    for before in old.checks:
        if (now := records.get(before.name)) is None:
            if before.state == "ran" and before.name in old.plugins:
                yield Loosening(before.name, "check", before.name, before.title, now="gone")
        elif before.state == "ran" and now.state in ("switched_off", "no_inputs"):
            yield Loosening(before.name, "check", before.name, before.title, now=now.state)
        elif now.state == "ran":
            yield from _options(before, now)
            yield from _judged_limits(old, new, before.name)
            yield from _stated_limits(old, before, now)


def _options(before: CheckRecord, now: CheckRecord) -> Iterator[Loosening]:
    for key in sorted((before.options.keys() | now.options.keys()) - {"limits"}):
        was, value = before.options.get(key), now.options.get(key)
        is_stricter = (key == "definition" and was is None) or (key == "intersections" and value is None)
        if was != value and not is_stricter:
            yield Loosening(f"{before.name}.{key}", "option", before.name, key, was, value)


def _is_within(inner: Range, outer: Range) -> bool:
    (low, high), (floor, ceiling) = ((-inf if a is None else a, inf if b is None else b) for a, b in (inner, outer))
    return low >= floor and high <= ceiling


def _judged_limits(old: Results, new: Results, check: str) -> Iterator[Loosening]:
    """Limits as they were applied, defaults included. Periods differ between releases, so they are passed over."""

    def limited(findings: tuple[Finding, ...]) -> dict[tuple[Any, ...], Range]:
        return {_timeless(f): (f.min, f.max) for f in findings if f.check == check and f.has_limit}

    applied = limited(new.findings)
    measured = {_timeless(measure) for measure in new.measures if measure.check == check}
    for key, was in limited(old.findings).items():
        now = applied.get(key)
        # A group can become the reference, whose gap from itself is not judged.
        is_reference = now is None and any(other[:3] == key[:3] for other in applied) and _has_no_interval(new, key)
        if key in measured and not is_reference and not (now and _is_within(now, was)):
            yield Loosening(f"{check}.{key[0]}", "limit", check, key[0], was, now)


def _timeless(key: Any) -> tuple[Any, ...]:
    return key.metric, key.dataset, key.attribute, key.group, key.feature, key.label, key.variant, key.segment


def _has_no_interval(results: Results, key: tuple[Any, ...]) -> bool:
    return all(measure.low is None for measure in results.measures if _timeless(measure) == key)


def _stated_limits(old: Results, before: CheckRecord, now: CheckRecord) -> Iterator[Loosening]:
    """Limits as the specs state them, which also covers those that reached no figure last time."""

    def stated(options: Mapping[str, Any], metric: str) -> list[Limit]:
        return [Limit.model_validate(each) for each in options.get("limits", {}).get(metric, ())]

    judged = {f.metric for f in old.findings if f.check == before.name and f.has_limit}
    for metric in sorted(before.options.get("limits", {}).keys() - judged):
        for was in stated(before.options, metric):
            wider = [each for each in stated(now.options, metric) if each.selectors.items() <= was.selectors.items()]
            if not any(_is_within((each.min, each.max), (was.min, was.max)) for each in wider):
                kept = (wider[0].min, wider[0].max) if wider else None
                yield Loosening(f"{before.name}.{metric}", "limit", before.name, metric, (was.min, was.max), kept)
