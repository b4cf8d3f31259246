"""Accepted risks: whether one still covers its finding, and whether its `worst` means anything."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from reportgen.errors import Problem
from reportgen.results import Acceptance, Finding, Metric, Results
from reportgen.spec.limits import AcceptedRisk
from reportgen.text.deferrals import denies, puts_off
from reportgen.text.words import exactly, figure, in_sentence, read_figure


def accept(finding: Finding, risk: AcceptedRisk, value: float | None, metric: Metric | None, today: date) -> Finding:
    """`value` is the finding's own, even where the pack withholds it."""
    if finding.status == "pass" or finding.check == "pack":
        return finding
    lapsed, worst = None, risk.ceiling[0] if risk.ceiling else None
    ceiling = exactly(worst, metric.unit) if worst is not None and metric else ""
    if today > risk.until:
        lapsed = "its date has run out"
    elif puts_off(risk.by) or denies(risk.by) or puts_off(risk.why):
        lapsed = "it does not yet say who accepted it and why"
    elif value is None or metric is None:
        lapsed = None if worst is None else "the figure can no longer be measured"
    elif worst is None:
        lapsed = "it does not give the `worst` value accepted"
    elif _misfit(risk, metric):
        lapsed = f"the figure could never reach the {ceiling} accepted"
    elif _is_worse(value, worst, finding, metric) and not _prints_as(value, worst, finding, metric):
        lapsed = f"the figure is worse than the {ceiling} accepted"
    until = risk.until.isoformat()
    return replace(
        finding, accepted=Acceptance(worst=worst, by=risk.by, why=risk.why, until=until, lapsed=lapsed, ceiling=ceiling)
    )


def _is_worse(value: float, worst: float, finding: Finding, metric: Metric) -> bool:
    low, high = finding.min, finding.max
    if low is not None and high is not None:
        return max(low - value, value - high) > max(low - worst, worst - high)
    if metric.worse == "size":
        return abs(value) > abs(worst)
    if low is None and high is None and metric.unit == "ratio":
        # A concern about a ratio may be on either side of parity.
        return not min(worst, 1) <= value <= max(worst, 1)
    is_low = finding.side == "below" if finding.side else low is not None or (high is None and metric.worse == "lower")
    return value < worst if is_low else value > worst


def _prints_as(value: float, worst: float, finding: Finding, metric: Metric) -> bool:
    """Whoever accepts the figure that they were shown accepts the digits that it was rounded from."""
    if not math.isfinite(value) or metric.unit == "p":
        return False
    printed = read_figure(figure(value, metric.unit, against=(finding.min, finding.max)))[0]
    return math.isclose(*((abs(printed), abs(worst)) if metric.worse == "size" else (printed, worst)))


def _misfit(risk: AcceptedRisk, metric: Metric) -> str | None:
    if risk.ceiling is None:
        return None
    (worst, unit), what = risk.ceiling, in_sentence(metric.title)
    is_fraction, suffix = metric.unit in ("share", "points"), "%" if metric.unit == "share" else " points"
    if unit and not is_fraction:
        return f"The {what} is a plain number. Give `worst` as the pack prints it."
    if is_fraction and abs(worst) > 1:
        hint = (
            f"For {worst:g}{suffix}, write `{worst:g}{suffix}`." if unit is None and abs(worst) <= 100 else "Lower it."
        )
        return f"The {what} cannot reach {exactly(worst, metric.unit)}. {hint}"
    most = 1 if metric.unit == "p" else metric.at_most
    if (most is not None and worst > most) or (worst < 0 and metric.unit in ("share", "ratio", "p")):
        return f"The {what} cannot reach {exactly(worst, metric.unit)}. Give `worst` as the pack prints it."
    return None


def misfits(risks: Sequence[AcceptedRisk], results: Results) -> Iterator[Problem]:
    """A ceiling that the figure cannot reach would accept anything."""
    for index, risk in enumerate(risks):
        finding = results.finding_by_id.get(risk.id)
        if finding and (metric := results.metric_of(finding)) and (message := _misfit(risk, metric)):
            yield Problem(message, ("accepted", index, "worst"))


def figures_behind(results: Results) -> dict[str, float | None]:
    """The figure behind each finding. A withheld one is known only to be no worse than an acceptance that held."""
    values: dict[str, float | None] = {}
    for finding in results.findings:
        measure = results.measure_by_id.get(finding.id)
        if measure is None or finding.status == "not_assessed":
            values[finding.id] = None
        elif not measure.withheld:
            values[finding.id] = measure.value
        elif finding.accepted and finding.is_excused:
            values[finding.id] = finding.accepted.worst
    return values


def kept_risks(results: Results) -> dict[str, AcceptedRisk]:
    known = figures_behind(results)
    return {
        finding.id: AcceptedRisk(
            id=finding.id, worst=was.worst, by=was.by, why=was.why, until=date.fromisoformat(was.until)
        )
        for finding in results.findings
        if (was := finding.accepted) and finding.id in known
    }
