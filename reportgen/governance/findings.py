"""Put judgements, and whatever could not be judged, into words."""

from collections.abc import Iterator
from statistics import NormalDist

from reportgen.checks.base import Bound, Reading, Screen
from reportgen.checks.monitoring.periods import spoken
from reportgen.checks.running import Run
from reportgen.governance.judging import Judgement, idle_limits
from reportgen.results import Finding, Key
from reportgen.stats.estimates import z_for
from reportgen.values import finite
from reportgen.wording import capital, count, figure, in_sentence, interval, limit_text, quoted

_BEYOND_REACH = 10_000_000


def confidence(comparisons: int) -> float:
    return round(2 * NormalDist().cdf(z_for(comparisons)) - 1, 6)


def not_assessed(key: Key, message: str, *, holds_release: bool = True) -> Finding:
    return Finding(
        **key.key_fields(),
        id=key.spelling(),
        status="not_assessed",
        message=message,
        brief=message,
        holds_release=holds_release,
    )


def subject(reading: Reading) -> str:
    """`the recall for women in March 2026`."""
    key, group = reading.key, reading.group
    parts = [
        f"the {in_sentence(reading.metric.title)}",
        key.feature and f"of {quoted(key.feature)}",
        key.label and f"for {quoted(key.label)}",
        f"for {group.who}" if group else key.attribute and f"by {key.attribute}",
        key.period and f"in {spoken(key.period)}",
        key.dataset not in (None, "test") and f"in the {key.dataset} table",
        key.variant and f"({key.variant})",
    ]
    return " ".join(part for part in parts if part)


def finding(judgement: Judgement, shown: set[str], least: int) -> Finding:
    """`shown` holds the ids of the readings that are not withheld."""
    reading, bound = judgement.reading, judgement.bound
    brief, message = _words(judgement, shown, least)
    return Finding(
        **reading.key.key_fields(),
        id=reading.id,
        status=judgement.status,
        message=message,
        brief=brief,
        min=None if isinstance(bound, Screen) else bound.min,
        max=None if isinstance(bound, Screen) else bound.max,
        holds_release=judgement.holds_release,
        severity=judgement.severity,
    )


def _words(judgement: Judgement, shown: set[str], least: int) -> tuple[str, str]:
    reading, bound, unit = judgement.reading, judgement.bound, judgement.reading.metric.unit
    what, limit = capital(subject(reading)), limit_text(bound.min, bound.max, unit)
    if judgement.status == "not_assessed":
        why = f"it rests on fewer than {least} people" if judgement.withheld else reading.estimate.why
        text = (
            f"{what} is {'withheld' if judgement.withheld else 'undefined'}: {why}. The limit ({limit}) "
            "was not assessed."
        )
        return text, text
    outcome = {
        "pass": f"It meets the limit ({limit}).",
        "fail": f"The limit is {limit}.",
        "inconclusive": f"It is too uncertain to say whether the limit ({limit}) is met.",
        "concern": bound.advice if isinstance(bound, Screen) else "",
    }[judgement.status]
    if judgement.withheld or reading.value is None:
        stand_in = reading.stand_in
        state = {"fail": "is out of bounds", "concern": "stands out"}.get(judgement.status, "was judged")
        opening = f"{what} {state}; the figure is withheld to protect a few other people"
        text = f"{stand_in.says if stand_in and stand_in.id in shown and stand_in.says else opening}. {outcome}"
        return text, text
    ends = (bound.min, bound.max)
    precise = figure(reading.value, unit, against=ends)
    says = capital(reading.says.replace(reading.text, precise) if reading.says else f"{what} is {precise}")
    low, high = judgement.interval
    level = f"{confidence(judgement.comparisons) * 100:.3g}%".replace("100%", "over 99.9%")
    spread = f" ({level} interval {interval(low, finite(high), unit, against=ends)})" if reading.estimate.bounds else ""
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
    reading, (low, high) = judgement.reading, judgement.interval
    value, growths = reading.value or 0.0, []
    for end in _crossed(judgement.bound, low, high):
        reach = value - low if end < value or finite(high) is None else high - value
        growths.append((reach / abs(end - value)) ** 2 if end != value else float("inf"))
    growth = (max if judgement.estimate_meets else min)(growths, default=float("inf"))
    more = (reading.group.rows if reading.group else reading.estimate.n) * (growth - 1)
    if more > _BEYOND_REACH:
        return "It is so close to the limit that more people are unlikely to settle it."
    people = count(max(float(f"{more:.2g}"), 1), "more person", "more people")
    where = " in this group, and others in proportion," if reading.group and reading.needs else ""
    return f"About {people}{where} would settle it."


def unjudged(run: Run) -> Iterator[Finding]:
    """What a check did not do: run at all, assess a part of its job, or find a figure for a limit."""
    record = run.record
    if record.state != "ran":
        message = f"{record.title} was not assessed. {record.reason}"
        yield not_assessed(
            Key(check=record.name, metric="run"), message, holds_release=record.state == "crashed" or run.was_demanded
        )
    yield from (not_assessed(gap.key, gap.message, holds_release=gap.holds_release) for gap in run.sheet.gaps)
    for metric, limit in idle_limits(run):
        about = run.check.metrics[metric]
        where = "".join(f", {name} {quoted(value)}" for name, value in limit.selectors.items())
        why = record.reason or "These inputs give no such figure; measures.csv lists those there are."
        message = (
            f"The limit on {in_sentence(about.title)} ({limit_text(limit.min, limit.max, about.unit)}{where}) was not "
            f"assessed. {why}"
        )
        yield not_assessed(Key(check=record.name, metric=metric, **limit.selectors), message)
