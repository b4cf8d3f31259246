"""Is the gap between any group and the reference group widening?"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.monitoring.periods import Timeline, spoken
from reportgen.stats.estimates import z_for
from reportgen.stats.mass import Floats
from reportgen.stats.trend import FEWEST_PERIODS, widening
from reportgen.wording import figure, in_sentence

WIDER = 0.02
_FEWEST_PEOPLE = 20


def _variances(rates: list[Reading]) -> Floats:
    """From the rate over all periods, so that a period whose rate is 0 by chance does not look exact."""
    sizes = np.array([rate.estimate.n for rate in rates])
    values = np.array([rate.value for rate in rates], float)
    usual = (sizes @ values + 1) / (sizes.sum() + 2)
    # Wilson's interval gives back the effective size, which is under the headcount where there are weights.
    ends = np.array([rate.estimate.interval()[int(value < 0.5)] for rate, value in zip(rates, values, strict=True)])
    effective = z_for() ** 2 * ends * (1 - ends) / (ends - values) ** 2
    return np.asarray(usual * (1 - usual) / effective)


def between(own: Reading, other: Reading) -> str:
    assert own.group and other.group
    return f"in {in_sentence(own.metric.title)} between {own.group.who} and {other.group.who}"


def _change(points: float) -> str:
    size = figure(points, "points")
    return f"widened by {size.lstrip('+')}" if points > 0 else f"changed by {size}"


def measure_widening(
    sheet: Sheet, timeline: Timeline, references: Mapping[str, str], rates: Mapping[str, Collection[str]], least: int
) -> None:
    """`rates` gives each rate to follow, with the periods in which it can be trusted."""
    times = dict(zip(timeline.names, timeline.times, strict=False))
    lines: dict[tuple[str, str | None, str, str | None], dict[str, Reading]] = defaultdict(dict)
    wholes = {}
    followed = (r for r in sheet.readings if r.key.metric in rates and r.key.attribute in references)
    for reading in (r for r in followed if r.value is not None):
        key = reading.key
        line = key.metric, key.label, str(key.attribute), key.group
        if key.period is None:
            wholes[line] = reading
        elif (
            key.period in times and key.period in rates[key.metric] and reading.estimate.n >= max(least, _FEWEST_PEOPLE)
        ):
            lines[line][key.period] = reading
    tests = len({line[:3] for line in lines})
    for (metric, label, attribute, group), own in lines.items():
        other_line = metric, label, attribute, references[attribute]
        periods = [period for period in own if period in lines.get(other_line, ())]
        if group == references[attribute] or len(periods) < FEWEST_PERIODS:
            continue
        ours, theirs = ([line[period] for period in periods] for line in (own, lines[other_line]))
        estimate = widening(
            np.array([times[period] for period in periods], float),
            np.array([(a.value or 0) - (b.value or 0) for a, b in zip(ours, theirs, strict=True)]),
            _variances(ours) + _variances(theirs),
            sum(reading.estimate.n for reading in ours),
            tests,
        )
        whole, other = wholes[metric, label, attribute, group], wholes[other_line]
        says = (
            f"From {spoken(periods[0])} to {spoken(periods[-1])}, the gap {between(whole, other)} "
            f"{_change(estimate.value or 0)}"
        )
        reading = sheet.add(
            "gap_widening",
            estimate,
            dataset=whole.key.dataset,
            group=whole.group,
            label=label,
            variant=None if metric == "selection_rate" else metric,
            says=says,
            needs=[*ours, *theirs],
        )
        # Where few are selected, fewer points are serious.
        serious = min(WIDER, max(whole.value or 0, other.value or 0) / 10)
        sheet.screens.append(Screen(reading, max=serious, advice="The gap is widening, by more than chance explains."))
