"""Judge measurements against their limits, in words. The whole interval must clear a limit, or break it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

from reportgen.core.limits import breach, clear_gaps, excess, family, limits_on, reaches, uncovered, widths
from reportgen.core.phrases import subject
from reportgen.core.result import MINOR_SHARE, Alert, Bound, Measurement, Trigger
from reportgen.core.runner import CheckRun
from reportgen.judge.suppression import Why
from reportgen.judge.verdict import not_assessed
from reportgen.results import Finding, Key, Status
from reportgen.spec import Limit
from reportgen.stats.estimates import z_for
from reportgen.text.values import finite
from reportgen.text.words import capital, count, figure, in_sentence, interval, limit_text, quoted

_SLACK = 1e-12

_BEYOND_REACH = 10_000_000


@dataclass(frozen=True)
class Judgement:
    bound: Bound
    status: Status
    comparisons: int
    """The number of intervals that must hold together, for which this one is widened."""
    withheld: Why | None
    has_judged_peer: bool = True
    """Whether the limit was assessed on any figure of this one's family."""
    is_clear: bool = False
    """Inconclusive as to the limit, but the estimate breaks it and the interval excludes parity."""

    @property
    def measurement(self) -> Measurement:
        return self.bound.measurement

    @property
    def interval(self) -> tuple[float, float]:
        return self.measurement.estimate.interval(z_for(self.comparisons))

    @property
    def estimate_meets(self) -> bool:
        return _meets(self.measurement, self.bound)

    @property
    def holds_release(self) -> bool:
        group, stand_in = self.measurement.group, self.measurement.stand_in
        if self.is_clear or (isinstance(self.bound, Trigger) and self.status == "inconclusive" and self.breaks):
            return True
        if self.status in ("inconclusive", "not_assessed") and group:
            # An estimate that the pack shows merged with the small groups is as good as published.
            is_unseen = self.withheld is not None and (stand_in is None or _meets(stand_in, self.bound))
            is_minor = group.share < MINOR_SHARE and self.has_judged_peer and (self.estimate_meets or is_unseen)
            return not (len(group.parts) > 1 or is_minor)
        return self.status != "pass"

    @property
    def severity(self) -> float:
        """How far the interval lies beyond the limit, relative to it. Zero for a withheld figure."""
        if self.withheld or self.measurement.value is None:
            return 0.0
        (low, high), bound = self.interval, self.bound
        if self.status == "inconclusive":
            low = high = self.measurement.value
        beyond = [(bound.min - high) / (abs(bound.min) or 1)] if bound.min is not None else []
        beyond += [(low - bound.max) / (abs(bound.max) or 1)] if bound.max is not None else []
        return round(min(max(beyond), _BEYOND_REACH), 6)

    @property
    def breaks(self) -> bool:
        return excess(self.bound) > _SLACK


def status_of(low: float, high: float, bound: Bound) -> Status:
    floor = -float("inf") if bound.min is None else bound.min - _SLACK
    ceiling = float("inf") if bound.max is None else bound.max + _SLACK
    if floor <= low and high <= ceiling:
        return "pass"
    return "fail" if high < floor or low > ceiling else "inconclusive"


def _meets(measurement: Measurement, bound: Bound) -> bool:
    return measurement.value is not None and status_of(measurement.value, measurement.value, bound) == "pass"


def _is_judgeable(bound: Bound, withheld: Mapping[str, Why]) -> bool:
    return bound.measurement.value is not None and withheld.get(bound.measurement.id) != "small"


def _against_limits(bounds: Collection[Bound], withheld: Mapping[str, Why]) -> Iterator[Judgement]:
    judged = [bound for bound in bounds if _is_judgeable(bound, withheld)]
    sizes = {bound.measurement.id: size for bound, size in zip(judged, widths(judged), strict=True)}
    families, gaps = {family(bound.measurement.key) for bound in judged}, clear_gaps(judged)
    for bound in bounds:
        measurement, name = bound.measurement, bound.measurement.id
        if name not in sizes:
            yield Judgement(bound, "not_assessed", 1, withheld.get(name), family(measurement.key) in families)
            continue
        status = status_of(*measurement.estimate.interval(z_for(sizes[name])), bound)
        found = Judgement(bound, status, sizes[name], withheld.get(name))
        if status == "inconclusive" and name in gaps:
            # Where parity decides whether it holds the release, the interval shown is the one that decided.
            comparisons, is_clear = gaps[name]
            found = replace(found, is_clear=is_clear, comparisons=sizes[name] if found.holds_release else comparisons)
        yield found


def judge(run: CheckRun, withheld: Mapping[str, Why]) -> list[Judgement]:
    """A judgement for every measurement that has a limit, and a concern for every alert that is clearly broken."""
    limits = limits_on(run.result, run.options.limits if run.options else {})
    judged = {judgement.measurement.id: judgement for judgement in _against_limits(limits.values(), withheld)}
    failed = {name: judgement for name, judgement in judged.items() if judgement.status == "fail"}
    alerts = [alert for alert in uncovered(run.result.alerts, limits) if _is_judgeable(alert, withheld)]
    broken = [
        Judgement(alert, "concern", size, withheld.get(alert.measurement.id))
        for alert, size in zip(alerts, widths(alerts), strict=True)
        if alert.measurement.id not in failed and breach(alert, size) > _SLACK
    ]
    concerns = _without_echoes(broken, [*failed.values(), *broken])
    return list((judged | {each.measurement.id: each for each in concerns}).values())


def _without_echoes(broken: Iterable[Judgement], known: Sequence[Judgement]) -> Iterator[Judgement]:
    """An intersection raises a concern only where neither of its groups already shows the gap."""
    shown = {
        (each.measurement.key.metric, side.group.parts)
        for each in known
        for side in (each.measurement, *each.measurement.needs)
        if side.group
    }
    for judgement in broken:
        group, metric = judgement.measurement.group, judgement.measurement.key.metric
        is_echo = group and len(group.parts) > 1 and any((metric, (part,)) in shown for part in group.parts)
        if judgement.bound.among or not is_echo:
            yield judgement


def idle_limits(run: CheckRun) -> Iterator[tuple[str, Limit]]:
    """The spec's limits that reach no measurement, and so were not assessed."""
    for metric, limits in run.options.limits.items() if run.options else ():
        measurements = run.result.find(metric)
        yield from (
            (metric, limit) for limit in limits if not any(reaches(limit, measurement) for measurement in measurements)
        )


def confidence(comparisons: int) -> float:
    return round(2 * NormalDist().cdf(z_for(comparisons)) - 1, 6)


def _side(judgement: Judgement) -> Literal["above", "below"] | None:
    bound, value = judgement.bound, judgement.measurement.value
    if judgement.status != "concern" or value is None:
        return None
    return "above" if bound.max is not None and value > bound.max else "below"


def finding(judgement: Judgement, shown: set[str], least: int) -> Finding:
    """`shown` holds the ids of the measurements that are not withheld."""
    measurement, bound = judgement.measurement, judgement.bound
    brief, message = _words(judgement, shown, least)
    return Finding(
        **measurement.key.key_fields(),
        id=measurement.id,
        status=judgement.status,
        message=message,
        brief=brief,
        min=None if isinstance(bound, Alert) else bound.min,
        max=None if isinstance(bound, Alert) else bound.max,
        holds_release=judgement.holds_release,
        severity=judgement.severity,
        is_clear=judgement.is_clear,
        side=_side(judgement),
    )


def _unsettled(judgement: Judgement, limit: str) -> str:
    if judgement.is_clear:
        return f"The gap is beyond chance and the estimate breaks the limit ({limit}), though its size is uncertain."
    if isinstance(judgement.bound, Trigger) and judgement.breaks:
        return f"That crosses the plan’s trigger ({limit}), though not beyond doubt."
    return f"It is too uncertain to say whether the limit ({limit}) is met."


def _words(judgement: Judgement, shown: set[str], least: int) -> tuple[str, str]:
    measurement, bound, unit = judgement.measurement, judgement.bound, judgement.measurement.metric.unit
    what, limit = capital(subject(measurement)), limit_text(bound.min, bound.max, unit)
    if judgement.status == "not_assessed":
        why = f"it rests on fewer than {least} people" if judgement.withheld else measurement.estimate.why
        text = (
            f"{what} is {'withheld' if judgement.withheld else 'undefined'}: {why}. The limit ({limit}) "
            "was not assessed."
        )
        return text, text
    outcome = {
        "pass": f"It meets the limit ({limit}).",
        "fail": f"The limit is {limit}.",
        "inconclusive": _unsettled(judgement, limit),
        "concern": bound.advice if isinstance(bound, Alert) else "",
    }[judgement.status]
    if isinstance(bound, Alert) and bound.evidence and bound.evidence.id in shown:
        outcome = f"{capital(bound.evidence.said())}. {outcome}"
    if judgement.withheld or measurement.value is None:
        stand_in = measurement.stand_in
        state = "is out of bounds" if judgement.status == "fail" else "stands out"
        is_shown = judgement.status in ("fail", "concern") or judgement.is_clear
        gist = capital(measurement.gist) or f"{what} {state}"
        opening = f"{f'{gist}; the figure' if is_shown else what} is withheld to protect a few other people"
        text = f"{stand_in.said() if stand_in and stand_in.id in shown and stand_in.says else opening}. {outcome}"
        return text, text
    ends = (bound.min, bound.max)
    precise = "infinite" if math.isinf(measurement.value) else figure(measurement.value, unit, against=ends)
    says = capital(measurement.said(precise) if measurement.says else f"{what} is {precise}")
    low, high = judgement.interval
    level = f"{confidence(judgement.comparisons) * 100:.3g}%".replace("100%", "over 99.9%")
    spread = (
        f" ({level} interval {interval(low, finite(high), unit, against=ends)})" if measurement.estimate.bounds else ""
    )
    if judgement.status == "inconclusive" and not judgement.is_clear:
        side = "meets" if judgement.estimate_meets else "breaks"
        settle = (
            f"The estimate {side} the limit ({limit}), but the interval reaches both sides. {_to_settle(judgement)}"
        )
        return f"{says}. {outcome}", f"{says}{spread}. {settle}"
    return f"{says}. {outcome}", f"{says}{spread}. {outcome}"


def _crossed(bound: Bound, low: float, high: float) -> list[float]:
    return [end for end in (bound.min, bound.max) if end is not None and low <= end <= high]


def _to_settle(judgement: Judgement) -> str:
    """An interval narrows with the square root of the sample, so this is how far the sample must grow."""
    measurement, (low, high) = judgement.measurement, judgement.interval
    value, growths = min(measurement.value or 0.0, _BEYOND_REACH), []
    for end in _crossed(judgement.bound, low, high):
        reach = value - low if end < value or finite(high) is None else high - value
        growths.append((reach / abs(end - value)) ** 2 if end != value else float("inf"))
    growth = (max if judgement.estimate_meets else min)(growths, default=float("inf"))
    more = (measurement.group.people if measurement.group else measurement.estimate.n) * (growth - 1)
    if more > _BEYOND_REACH:
        return "It is so close to the limit that more people are unlikely to settle it."
    people = count(max(float(f"{more:.2g}"), 1), "more person", "more people")
    where = " in this group, and others in proportion," if measurement.group and measurement.needs else ""
    return f"About {people}{where} would settle it."


def unjudged(run: CheckRun) -> Iterator[Finding]:
    """What a check did not do: run at all, assess a part of its job, or find a figure for a limit."""
    record = run.record
    if record.state != "ran":
        message = f"{record.title} was not assessed. {record.reason}"
        yield not_assessed(Key(check=record.name, metric="run"), message, holds_release=run.holds_release)
    yield from (not_assessed(o.key, o.message, holds_release=o.holds_release) for o in run.result.omissions)
    for metric, limit in idle_limits(run):
        about = run.result.check.metrics[metric]
        where = "".join(f", {name} {quoted(value)}" for name, value in limit.selectors.items())
        why = record.reason or "These inputs give no such figure; measures.csv lists those there are."
        message = (
            f"The limit on {in_sentence(about.title)} ({limit_text(limit.min, limit.max, about.unit)}{where}) was not "
            f"assessed. {why}"
        )
        yield not_assessed(Key(check=record.name, metric=metric, **limit.selectors), message)
