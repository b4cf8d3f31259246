"""The monitoring section's answer: what changed, in a few words. The figures are in its table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from reportgen.checks.base import Reading, sentence
from reportgen.checks.deciding import input_name
from reportgen.checks.monitoring.alerts import SERIOUS, alerted
from reportgen.checks.monitoring.drift import Drift
from reportgen.checks.monitoring.periods import UNDATED, Timeline
from reportgen.checks.monitoring.trends import between
from reportgen.results import Sentence
from reportgen.stats.estimates import z_for
from reportgen.wording import count, in_sentence, series

_MOST_NAMED = 3
_WHAT = {"score_drift": "the model’s output", "mix_drift": "the mix of people"}


def _since(timeline: Timeline, readings: Sequence[Reading]) -> str:
    periods = {reading.key.period for reading in readings} - {UNDATED}
    return next((f", first {timeline.when(name)}" for name in timeline.names if name in periods), "")


def _inputs(drift: Drift, found: Sequence[Reading]) -> Iterator[Sentence]:
    least = drift.inputs.min_people
    compared = [r for r in drift.sheet.readings if r.key.metric == "drift" and r.value is not None]
    compared = [r for r in compared if min(r.estimate.n, r.estimate.fewest or least) >= least]
    among = count(len({reading.key.feature for reading in compared}), "input")
    moved = sorted((r for r in found if r.key.feature), key=lambda r: (r.key.metric != "drift", -(r.value or 0)))
    if names := [input_name(drift.inputs, name) for name in dict.fromkeys(str(r.key.feature) for r in moved)]:
        yield Sentence(f"Of {among}, {series(names, most=_MOST_NAMED)} clearly shifted{_since(drift.timeline, moved)}.")
    elif not compared:
        yield Sentence("No input could be compared.")
    elif any(r.estimate.interval()[1] > drift.alert_level for r in compared if r.key.period is None):
        yield Sentence(f"Of {among}, none clearly shifted far, but the people are too few to rule it out.")
    else:
        yield Sentence(f"Of {among}, none clearly shifted far.")


def before_release(drift: Drift) -> Iterator[Sentence]:
    yield Sentence("With no production data, the test data were compared with the training data.")
    found = alerted(drift.sheet, drift.inputs.min_people)
    yield from _inputs(drift, found)
    if mixes := [str(reading.key.attribute) for reading in found if reading.key.metric == "mix_drift"]:
        yield Sentence(f"The mix of people by {series(mixes)} clearly differs.")


def _what(reading: Reading) -> str:
    key = reading.key
    if reading.group:
        return f"the differences by {key.attribute}"
    return _WHAT.get(key.metric, f"the {in_sentence(reading.metric.title)}")


def in_production(drift: Drift, settled: Collection[str | None]) -> Iterator[Sentence]:
    """`settled` holds the periods whose error rates were screened."""
    sheet, least = drift.sheet, drift.inputs.min_people
    found = alerted(sheet, least)
    trends = [r for r in sheet.readings if r.key.metric == "gap_widening" and r.value is not None]
    wider = [r for r in trends if r in found or r.estimate.interval(z_for(len(trends)))[0] > 0]
    yield Sentence("Yes." if found or wider else "No large change was found.")
    yield from _inputs(drift, found)
    if others := [r for r in found if not r.key.feature and r.key.metric != "gap_widening"]:
        yield Sentence(f"There was a clear change in {series(dict.fromkeys(map(_what, others)), most=4)}.")
    if wider:
        clearest = max(wider, key=lambda reading: reading.estimate.interval()[0])
        own, other = clearest.needs[0], clearest.needs[-1]
        yield sentence(f"The gap {between(own, other)} is widening.", clearest, own, other)
    errors = (r for r in sheet.readings if r.key.metric in SERIOUS.keys() - {"selection_rate"} and not r.group)
    if not any(r.value is not None and r.key.period in settled and r.estimate.n >= least for r in errors):
        yield Sentence("The outcomes known so far cannot show whether accuracy has changed.")
