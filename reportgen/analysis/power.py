"""How many people each group needs for the chosen definition of fairness to be settled."""

import math
from statistics import NormalDist

from reportgen.analysis import outcomes
from reportgen.analysis.groups import variances_of
from reportgen.analysis.standards import Standards
from reportgen.core.fairness import DEFAULT_LIMITS, standard_of
from reportgen.core.limits import tightest
from reportgen.core.metrics import COMPARES, GROUP_METRICS, STANDARDISED
from reportgen.data.inputs import Inputs
from reportgen.stats.estimates import Estimate, z_for

POWER = 0.9


def people_needed(inputs: Inputs, groups: int) -> int | None:
    """The size at which so many groups, if truly alike, would all pass nine times in ten. None if that is not known."""
    standards, everyone, task = Standards.of(inputs), inputs.cells(inputs.test), inputs.task
    figures = [
        *outcomes.decision_figures(everyone, task, task.cut),
        *outcomes.error_figures(everyone, inputs, task.cut),
    ]
    figures += outcomes.score_figures(everyone, inputs)
    definition, needed = standards.definition, []
    for metric in definition.metrics if definition else ():
        base = "selection_rate" if metric == "impact_ratio" else COMPARES.get(metric, metric)
        limits = [each for each in standards.by_group.get(metric, ()) if not each.selectors]
        low, high = tightest(GROUP_METRICS[metric], DEFAULT_LIMITS[metric], limits)
        for name, label, estimate in figures:
            if name == base and definition and definition.covers(metric, label) and estimate.value is not None:
                needed.append((estimate, _margin(inputs, metric, estimate.value, low, high)))
    if not needed or groups < 2 or min(margin for _, margin in needed) <= 0:
        return None
    # An impact ratio's benchmark is whichever group comes out highest, so any pair may be the one compared.
    pairs = groups * (groups - 1) if definition and "impact_ratio" in definition.metrics else 2 * (groups - 1)
    z = z_for(groups) - NormalDist().inv_cdf((1 - POWER) / pairs / len(needed))
    times = max(_times_as_many(estimate, margin, z, z_for(groups)) for estimate, margin in needed)
    least = max(inputs.min_people, standard_of(inputs.spec).benchmark_min_people)
    return max(int(float(f"{times * everyone.weights.people:.2g}")), least)


def _times_as_many(everyone: Estimate, margin: float, z: float, judged_at: float) -> float:
    """A group's size, over everyone's. A rate near 0% or 100% has a wider interval than its variance suggests."""
    low, high = everyone.interval(1.0)
    return max(2 * (z * (high - low) / 2 / margin) ** 2, 2 * judged_at**2 / margin / (everyone.size or math.inf))


def _margin(inputs: Inputs, metric: str, usual: float, low: float | None, high: float | None) -> float:
    """How far apart two groups' figures may lie."""
    ends = [end for end in (low, high) if end is not None]
    if GROUP_METRICS[metric].unit == "ratio":
        return usual * min((abs(math.log(end)) for end in ends if end > 0), default=0)
    if metric in STANDARDISED:
        return min(map(abs, ends)) * math.sqrt(variances_of(inputs.cells(inputs.test), inputs.task)[metric])
    return min(map(abs, ends)) - usual * (metric not in COMPARES)
