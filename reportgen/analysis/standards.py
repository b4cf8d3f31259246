"""The limits that the release was held to, for figures on what happened after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from reportgen.core.fairness import DEFAULT_LIMITS, Definition, definitions_for, standard_of
from reportgen.core.limits import picks, resolve
from reportgen.core.result import Bound, Measurement
from reportgen.data.inputs import Inputs
from reportgen.results import Key
from reportgen.spec.limits import Limit


@dataclass(frozen=True)
class Standards:
    """What the release itself was held to."""

    definition: Definition | None
    overall: Mapping[str, Sequence[Limit]]
    by_group: Mapping[str, Sequence[Limit]]

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        fairness, performance = standard_of(inputs.spec), inputs.spec.checks.get("performance")
        definition = definitions_for(inputs.task).get(fairness.definition or "")
        return cls(definition, performance.limits if performance else {}, fairness.limits)

    @property
    def group_metrics(self) -> set[str]:
        return {"impact_ratio", *self.by_group, *(self.definition.metrics if self.definition else ())}

    def bound(self, measurement: Measurement) -> Bound | None:
        key, default = at_release(measurement.key), Bound(measurement)
        is_defined = key.metric == "impact_ratio" or (self.definition and self.definition.covers(key.metric, key.label))
        if measurement.group and is_defined:
            default = Bound(measurement, *DEFAULT_LIMITS[key.metric])
        limits = (self.by_group if measurement.group else self.overall).get(key.metric, ())
        bound = resolve(default, [limit for limit in limits if picks(limit, key)])
        return None if (bound.min, bound.max) == (None, None) else bound


def at_release(key: Key) -> Key:
    return replace(key, dataset="test", period=None)
