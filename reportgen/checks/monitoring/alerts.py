"""Judge production figures: by the plan where there is one, and by what the release itself was and was held to."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from reportgen.checks.monitoring import report
from reportgen.checks.monitoring.options import WATCHABLE
from reportgen.checks.monitoring.plan import SERIOUS, serious_move
from reportgen.core.fairness import DEFAULT_LIMITS, Definition, definitions_for, standard_of
from reportgen.core.limits import clearly_broken, excess, picks, resolve
from reportgen.core.result import Alert, Bound, CheckResult, Measurement
from reportgen.data.inputs import Inputs
from reportgen.results import Key
from reportgen.spec.limits import Limit

WORSE_THAN_KNOWN = 0.05
NEED_NO_OUTCOME = ("selection_rate", "positive_rate", "mean_prediction", "impact_ratio")


@dataclass(frozen=True)
class Standards:
    """What the release itself was held to."""

    definition: Definition | None
    overall: Mapping[str, Sequence[Limit]]
    by_group: Mapping[str, Sequence[Limit]]

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        fairness = standard_of(inputs.spec)
        overall, by_group = (
            {metric: limits for metric, limits in options.limits.items() if metric in WATCHABLE} if options else {}
            for options in (inputs.spec.checks.get("performance"), fairness)
        )
        return cls(definitions_for(inputs.task).get(fairness.definition or ""), overall, by_group)

    @property
    def group_metrics(self) -> set[str]:
        return {"impact_ratio", *self.by_group, *(self.definition.metrics if self.definition else ())}

    def bound(self, measurement: Measurement) -> Bound | None:
        key, default = _at_release(measurement.key), Bound(measurement)
        is_defined = key.metric == "impact_ratio" or (self.definition and self.definition.covers(key.metric, key.label))
        if measurement.group and is_defined:
            default = Bound(measurement, *DEFAULT_LIMITS[key.metric])
        limits = (self.by_group if measurement.group else self.overall).get(key.metric, ())
        bound = resolve(default, [limit for limit in limits if picks(limit, key)])
        return None if (bound.min, bound.max) == (None, None) else bound


def _at_release(key: Key) -> Key:
    return replace(key, dataset="test", period=None)


def _against_limit(bound: Bound, released: Measurement | None) -> Alert:
    """A limit that was already broken at release is reported there. Here it counts once it is clearly worse."""
    measurement, low, high = bound.measurement, bound.min, bound.max
    advice = report.beyond_threshold(bound)
    if released and released.value is not None:
        lowest, highest = released.estimate.interval()
        step = WORSE_THAN_KNOWN * (abs(released.value) if measurement.metric.unit in ("amount", "count") else 1)
        if low is not None and released.value < low:
            low = lowest - step
        if high is not None and released.value > high:
            high = highest + step
    return Alert(measurement, low, high, advice)


def raise_alerts(
    result: CheckResult, standards: Standards, release: Sequence[Measurement], settled: Collection[str | None]
) -> None:
    """`settled` holds the periods whose known outcomes can stand for everyone's, and None if the whole table's can."""
    at_release = {measurement.key: measurement for measurement in release}
    for measurement in (m for m in result.measurements if m.value is not None and m.key.feature is None):
        key = measurement.key
        if not key.metric.startswith(NEED_NO_OUTCOME) and key.period not in settled:
            continue
        released = at_release.get(_at_release(key))
        alerts = [_against_limit(bound, released)] if (bound := standards.bound(measurement)) else []
        is_headline = key.metric in SERIOUS and not measurement.group
        if is_headline and released and released.value is not None:
            advice = report.DIFFERENT if key.metric == "selection_rate" else report.WORSE
            alerts.append(Alert(measurement, *serious_move(released, *released.estimate.interval()), advice))
        if alerts:
            result.alerts.append(max(alerts, key=excess))


def drop_echoes(result: CheckResult, least: int) -> None:
    """The whole table is watched for a lasting change that no period is large enough to prove, and for no other."""
    keys = (bound.measurement.key for bound in clearly_broken(result.alerts, least))
    shown = {replace(key, period=None) for key in keys if key.period}
    result.alerts[:] = [each for each in result.alerts if each.measurement.key not in shown]
