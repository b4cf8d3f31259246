"""The ways in which a release is judged more leniently than the one before."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

from reportgen.results import CheckRecord, Finding, Results
from reportgen.spec.limits import Limit
from reportgen.wording import capital, in_sentence, limit_text, quoted

Range = tuple[float | None, float | None]


def loosenings(old: Results, new: Results) -> dict[str, str]:
    """A sentence for each, without its full stop, by a stable name."""
    found: dict[str, str] = {}
    for name, text in (*_settings(old, new), *_checks(old, new)):
        found.setdefault(name, text)
    return found


def _settings(old: Results, new: Results) -> Iterator[tuple[str, str]]:
    if new.stage == "design" != old.stage:
        yield "stage", f"The stage went back from {old.stage} to design, which requires less"
    for name in old.subject.protected:
        if name not in new.subject.protected:
            yield f"protected {name}", f"Groups are no longer compared by {quoted(name)}"
    if (least := new.subject.min_people) > old.subject.min_people:
        yield "min_people", f"Groups under {least} people now go unjudged, up from {old.subject.min_people}"


def _checks(old: Results, new: Results) -> Iterator[tuple[str, str]]:
    records = {check.name: check for check in new.checks}
    for before in (check for check in old.checks if check.name in records):
        now = records[before.name]
        if before.state == "ran" and now.state in ("switched_off", "no_inputs"):
            how = "was switched off" if now.state == "switched_off" else "no longer has its inputs"
            yield before.name, f"The check {quoted(before.title)} ran last time and {how}"
        elif now.state == "ran":
            yield from _options(before, now)
            yield from _judged_limits(old, new, before.name)
            yield from _stated_limits(old, before, now)


def _options(before: CheckRecord, now: CheckRecord) -> Iterator[tuple[str, str]]:
    for key in sorted((before.options.keys() | now.options.keys()) - {"limits"}):
        was, value = before.options.get(key), now.options.get(key)
        is_stricter = (key == "definition" and was is None) or (key == "intersections" and value is None)
        if was != value and not is_stricter:
            ends = ("its default" if each is None else quoted(str(each)) for each in (was, value))
            yield (
                f"{before.name}.{key}",
                "The setting `checks.{}.{}` changed from {} to {}".format(before.name, key, *ends),
            )


def _is_within(inner: Range, outer: Range) -> bool:
    (low, high), (floor, ceiling) = ((-inf if a is None else a, inf if b is None else b) for a, b in (inner, outer))
    return low >= floor and high <= ceiling


def _words(old: Results, check: str, metric: str, was: Range, now: Range | None) -> tuple[str, str]:
    about = old.metrics.get(f"{check}/{metric}")
    title, unit = (in_sentence(about.title), about.unit) if about else (metric, "number")
    how = f"was loosened to {limit_text(*now, unit)}" if now else "was removed or narrowed"
    return f"{check}.{metric}", capital(f"the limit on {title} ({limit_text(*was, unit)}) {how}")


def _judged_limits(old: Results, new: Results, check: str) -> Iterator[tuple[str, str]]:
    """Limits as they were applied, defaults included. Periods differ between releases, so they are passed over."""

    def limited(findings: tuple[Finding, ...]) -> dict[tuple[Any, ...], Range]:
        return {_timeless(f): (f.min, f.max) for f in findings if f.check == check and (f.min, f.max) != (None, None)}

    applied, measured = (
        limited(new.findings),
        {_timeless(measure) for measure in new.measures if measure.check == check},
    )
    for key, was in limited(old.findings).items():
        now = applied.get(key)
        # A group can become the reference, whose gap from itself is not judged.
        is_reference = now is None and any(other[:3] == key[:3] for other in applied) and _has_no_interval(new, key)
        if key in measured and not is_reference and not (now and _is_within(now, was)):
            yield _words(old, check, key[0], was, now)


def _timeless(key: Any) -> tuple[Any, ...]:
    return key.metric, key.dataset, key.attribute, key.group, key.feature, key.label, key.variant


def _has_no_interval(results: Results, key: tuple[Any, ...]) -> bool:
    return all(measure.low is None for measure in results.measures if _timeless(measure) == key)


def _stated_limits(old: Results, before: CheckRecord, now: CheckRecord) -> Iterator[tuple[str, str]]:
    """Limits as the specs state them, which also covers those that reached no figure last time."""

    def stated(options: Mapping[str, Any], metric: str) -> list[Limit]:
        return [Limit.model_validate(each) for each in options.get("limits", {}).get(metric, ())]

    judged = {f.metric for f in old.findings if f.check == before.name and (f.min, f.max) != (None, None)}
    for metric in sorted(before.options.get("limits", {}).keys() - judged):
        for was in stated(before.options, metric):
            wider = [each for each in stated(now.options, metric) if each.selectors.items() <= was.selectors.items()]
            if not any(_is_within((each.min, each.max), (was.min, was.max)) for each in wider):
                yield _words(
                    old, before.name, metric, (was.min, was.max), (wider[0].min, wider[0].max) if wider else None
                )
