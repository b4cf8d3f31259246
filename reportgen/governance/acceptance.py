"""Accepted risks, which hold only while they are in date and the finding is no worse."""

from dataclasses import replace
from datetime import date

from reportgen.results import Acceptance, Finding, Metric
from reportgen.spec.limits import AcceptedRisk
from reportgen.wording import figure


def accept(finding: Finding, risk: AcceptedRisk, value: float | None, metric: Metric | None, today: date) -> Finding:
    """`value` is the finding's own, even where the pack withholds it."""
    if finding.status == "pass" or finding.check == "pack":
        return finding
    lapsed = None
    if today > risk.until:
        lapsed = "its date has run out"
    elif value is None or metric is None:
        lapsed = None if risk.worst is None else "the figure can no longer be measured"
    elif risk.worst is None:
        lapsed = "it does not give the `worst` value accepted"
    elif _is_worse(value, risk.worst, finding, metric):
        lapsed = f"the figure is worse than the {figure(risk.worst, metric.unit)} accepted"
    acceptance = Acceptance(worst=risk.worst, by=risk.by, why=risk.why, until=risk.until.isoformat(), lapsed=lapsed)
    return replace(finding, accepted=acceptance)


def _is_worse(value: float, worst: float, finding: Finding, metric: Metric) -> bool:
    low, high = finding.min, finding.max
    if low is not None and high is not None:
        return max(low - value, value - high) > max(low - worst, worst - high)
    if low is None and high is None and metric.unit == "ratio":
        # A concern about a ratio may be on either side of parity.
        return not min(worst, 1) <= value <= max(worst, 1)
    if low is not None or (high is None and metric.worse == "lower"):
        return value < worst
    return abs(value) > abs(worst) if high is None and metric.worse == "size" else value > worst
