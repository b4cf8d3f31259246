"""Judge measurements against their limits, in words. The whole interval must clear a limit, or break it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

from reportgen.core.limits import family, reaches, resolve
from reportgen.core.phrases import subject
from reportgen.core.result import MINOR_SHARE, Alert, Bound, Measurement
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
        return round(max(beyond), 6)


def status_of(low: float, high: float, bound: Bound) -> Status:
    floor = -float("inf") if bound.min is None else bound.min - _SLACK
    ceiling = float("inf") if bound.max is None else bound.max + _SLACK
    if floor <= low and high <= ceiling:
        return "pass"
    return "fail" if high < floor or low > ceiling else "inconclusive"


def _meets(measurement: Measurement, bound: Bound) -> bool:
    return measurement.value is not None and status_of(measurement.value, measurement.value, bound) == "pass"


def _bounds(run: CheckRun) -> list[Bound]:
    bounds: dict[str, Bound] = {limit.measurement.id: limit for limit in run.result.limits}
    limits = run.options.limits if run.options else {}
    for each in run.result.measurements:
        if applying := [limit for limit in limits.get(each.key.metric, ()) if reaches(limit, each)]:
            bounds[each.id] = resolve(bounds.get(each.id, Bound(each)), applying)
    return list(bounds.values())


def _judge_all(bounds: Sequence[Bound], withheld: Mapping[str, Why]) -> Iterator[Judgement]:
    def is_judgeable(measurement: Measurement) -> bool:
        return measurement.value is not None and withheld.get(measurement.id) != "small"

    # The impact ratios' benchmark counts too, though its own is exactly 1: the data chose it from among the groups.
    sizes = Counter(family(bound.measurement.key) for bound in bounds if is_judgeable(bound.measurement))
    for bound in bounds:
        measurement, comparisons = bound.measurement, max(sizes[family(bound.measurement.key)], 1)
        status: Status = "not_assessed"
        if is_judgeable(measurement):
            status = status_of(*measurement.estimate.interval(z_for(comparisons)), bound)
        yield Judgement(bound, status, comparisons, withheld.get(measurement.id), sizes[family(measurement.key)] > 0)


def judge(run: CheckRun, withheld: Mapping[str, Why]) -> list[Judgement]:
    """A judgement for every measurement that has a limit, and a concern for every alert that is clearly broken."""
    judged = {judgement.measurement.id: judgement for judgement in _judge_all(_bounds(run), withheld)}
    failed = {name: judgement for name, judgement in judged.items() if judgement.status == "fail"}
    alerts = [_beyond(a, judged.get(a.measurement.id)) for a in run.result.alerts if a.measurement.id not in failed]
    live = [alert for alert in alerts if (alert.min, alert.max) != (None, None)]
    broken = [judgement for judgement in _judge_all(live, withheld) if judgement.status == "fail"]
    concerns = _without_echoes(broken, [*failed.values(), *broken])
    return list((judged | {each.measurement.id: replace(each, status="concern") for each in concerns}).values())


def _beyond(alert: Alert, limited: Judgement | None) -> Alert:
    """A limit takes an alert's place only on the sides that it bounds."""
    limit = limited.bound if limited else Bound(alert.measurement)
    return replace(alert, min=alert.min if limit.min is None else None, max=alert.max if limit.max is None else None)


def _without_echoes(broken: Iterable[Judgement], known: Sequence[Judgement]) -> Iterator[Judgement]:
    """An intersection raises a concern only where neither of its attributes already shows the gap."""
    shown = {(each.measurement.key.metric, each.measurement.key.attribute) for each in known}
    for judgement in broken:
        group, metric = judgement.measurement.group, judgement.measurement.key.metric
        if not (group and len(group.parts) > 1 and any((metric, name) in shown for name, _ in group.parts)):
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
    )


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
        "inconclusive": f"It is too uncertain to say whether the limit ({limit}) is met.",
        "concern": bound.advice if isinstance(bound, Alert) else "",
    }[judgement.status]
    if judgement.withheld or measurement.value is None:
        stand_in = measurement.stand_in
        state = {"fail": "is out of bounds", "concern": "stands out"}.get(judgement.status, "was judged")
        opening = f"{what} {state}; the figure is withheld to protect a few other people"
        text = f"{stand_in.said() if stand_in and stand_in.id in shown and stand_in.says else opening}. {outcome}"
        return text, text
    ends = (bound.min, bound.max)
    precise = figure(measurement.value, unit, against=ends)
    says = capital(measurement.said(precise) if measurement.says else f"{what} is {precise}")
    low, high = judgement.interval
    level = f"{confidence(judgement.comparisons) * 100:.3g}%".replace("100%", "over 99.9%")
    spread = (
        f" ({level} interval {interval(low, finite(high), unit, against=ends)})" if measurement.estimate.bounds else ""
    )
    if judgement.status == "inconclusive":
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
    value, growths = measurement.value or 0.0, []
    for end in _crossed(judgement.bound, low, high):
        reach = value - low if end < value or finite(high) is None else high - value
        growths.append((reach / abs(end - value)) ** 2 if end != value else float("inf"))
    growth = (max if judgement.estimate_meets else min)(growths, default=float("inf"))
    more = (measurement.group.rows if measurement.group else measurement.estimate.n) * (growth - 1)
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
