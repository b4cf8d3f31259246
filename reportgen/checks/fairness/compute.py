"""Compare the groups of each attribute and each pair, and set the chosen definition's limits on them."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from reportgen.checks.fairness import report
from reportgen.checks.fairness.comparison import Comparison, GroupComparer
from reportgen.checks.fairness.options import FairnessOptions
from reportgen.core.fairness import DEFAULT_LIMITS, Definition, chosen_definition, definitions_for
from reportgen.core.result import MINOR_SHARE, CheckResult, Measurement
from reportgen.data.inputs import Inputs
from reportgen.errors import NotAssessed
from reportgen.results import intersections
from reportgen.text.words import in_sentence

MOST_INTERSECTIONS = 300
_SCREENED = (
    "demographic_parity",
    "equal_opportunity",
    "equalised_odds",
    "predictive_parity",
    "calibration",
    "error_parity",
)


def run(result: CheckResult, inputs: Inputs, options: FairnessOptions) -> None:
    people, chosen = inputs.cells(inputs.test), chosen_definition(inputs.task, inputs.spec)
    inputs.need_attributes()
    if people.decision is None and people.score is None:
        raise NotAssessed(report.NO_OUTPUT)
    comparisons = list(_compare(result, inputs, options))
    _set_limits(result, comparisons, definitions_for(inputs.task), chosen)
    lacks = list(_lacks(inputs, options.definition))
    if chosen and not result.limits and not any(holds for *_, holds in lacks):
        lacks.append(("definition", report.UNMEASURED.format(chosen.title), True))
    for metric, message, holds in lacks:
        result.cannot_assess(metric, message, holds_release=holds, dataset="test")
    # A group that the test table lacks, or gives no weight, would otherwise go unjudged without a word.
    for attribute in inputs.attributes:
        for code, (name, share) in enumerate(zip(attribute.groups, attribute.shares, strict=False)):
            if share and code not in people.groups[attribute.name]:
                key = {"dataset": "test", "attribute": attribute.name, "group": name}
                message = report.ABSENT.format(attribute.describe(name))
                result.cannot_assess("comparison", message, holds_release=share >= MINOR_SHARE, **key)
    report.write(result, inputs, comparisons, chosen, options.rationale)


def _compare(result: CheckResult, inputs: Inputs, options: FairnessOptions) -> Iterator[Comparison]:
    comparer, named = GroupComparer(result, inputs), {attribute.name: attribute for attribute in inputs.attributes}
    pairs = [(named[a], named[b]) for a, b in intersections(named).values() if options.intersections]
    for attributes in [*combinations(inputs.attributes, 1), *pairs]:
        split = comparer.everyone.split(*attributes)
        name, large = split[0][0].attribute, sum(g.is_named and g.rows >= inputs.min_people for g, _ in split)
        omit = partial(result.cannot_assess, "comparison", dataset="test", attribute=name)
        if len(split) > MOST_INTERSECTIONS:
            omit(report.TOO_MANY.format(name, len(split), MOST_INTERSECTIONS), holds_release=False)
            continue
        if len(attributes) == 1 and large < 2:
            omit(report.TOO_FEW.format(name, inputs.min_people))
        yield from (comparer.compare(attributes, split, cut) for cut in inputs.task.cuts)


def _set_limits(
    result: CheckResult, comparisons: list[Comparison], definitions: dict[str, Definition], chosen: Definition | None
) -> None:
    """The chosen definition is judged. Under the others, only a gap beyond doubt is raised, as a concern."""
    screened = [definitions[name] for name in _SCREENED if name in definitions]
    for comparison in comparisons:
        for measurement in (r for row in comparison.rows for r in row.measurements.values() if not r.aside):
            metric, label = measurement.key.metric, measurement.key.label
            if chosen and chosen.covers(metric, label):
                result.limit(measurement, *DEFAULT_LIMITS[metric])
                continue
            # With two outcomes these two gaps mirror each other, and one finding is enough.
            is_mirror = metric == "tnr_gap" or (metric == "fpr_gap" and chosen and "tnr_gap" in chosen.metrics)
            if not is_mirror and (other := next((d for d in screened if d.covers(metric, label)), None)):
                result.alert(
                    measurement, report.STARK.format(in_sentence(other.title)), *_stark(measurement, comparison)
                )


def _stark(measurement: Measurement, comparison: Comparison) -> tuple[float | None, float | None]:
    """Beyond the default limit. Two attributes' gaps add up, so an intersection's may go twice as far."""
    low, high = DEFAULT_LIMITS[measurement.key.metric]
    if measurement.key.metric == "calibration_error":
        # A score that is equally miscalibrated for everyone is no gap between groups.
        usual = comparison.reference.get("calibration_error", measurement.key.label) if comparison.reference else None
        return None, (high or 0) * (1 + comparison.is_intersection) + ((usual.value or 0) if usual else 1)
    if not comparison.is_intersection:
        return low, high
    low, high = (end and (end**2 if measurement.metric.unit == "ratio" else 2 * end) for end in (low, high))
    return low, high


def _lacks(inputs: Inputs, definition: str | None) -> Iterator[tuple[str, str, bool]]:
    """What could not be compared, why, and whether that holds the release."""
    people, task, cut = inputs.cells(inputs.test), inputs.task, inputs.task.cut
    if cut.favourable is None:
        yield "selection_rate", report.NO_FAVOURABLE, definition == "demographic_parity" or task.kind != "multiclass"
    if people.decision is None:
        yield "decisions", report.NO_CUT_OFF, definition != "calibration"
    elif len(set(cut.is_favourable(people.decision) if cut.favourable else people.decision)) == 1:
        yield "decisions", report.ONE_SIDED, True
    sides = set(cut.positive), set(range(len(task.decisions))) - set(cut.positive)
    if (
        definition == "equal_opportunity"
        and task.kind == "binary"
        and cut.favourable
        and set(cut.favourable) not in sides
    ):
        yield "opportunity", report.CUT_ELSEWHERE, True
    if people.label is None or inputs.labels_are_selective:
        message = report.NO_OUTCOMES if people.label is None else report.SELECTIVE_OUTCOMES
        yield "error_rates", message, definition not in (None, "demographic_parity")
