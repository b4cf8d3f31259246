"""Pick the gap to narrow, and try other cut-offs and retrained copies on it."""

from functools import partial

from reportgen.checks.alternatives import report
from reportgen.checks.alternatives.comparing import CutOff, Way, WayComparer, sweep
from reportgen.checks.alternatives.disparity import Disparity, definition_for
from reportgen.checks.alternatives.options import AlternativesOptions
from reportgen.checks.alternatives.report import TEST_ROWS, Alternatives, Retrained
from reportgen.checks.alternatives.retraining import search
from reportgen.core.result import CheckResult
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError, NotAssessed, Problem, listing


def run(result: CheckResult, inputs: Inputs, options: AlternativesOptions) -> None:
    wanted = inputs.need_attributes(options.attribute, ("checks", "alternatives", "attribute"))
    people = inputs.cells(inputs.test)
    if people.decision is None:
        raise NotAssessed(report.NO_DECISIONS)
    if not inputs.task.cut.favourable:
        raise NotAssessed(report.NO_FAVOURABLE)
    if people.score is None and not options.refit:
        raise NotAssessed(report.NO_SCORE_TO_CUT)
    if strangers := [name for name in options.proxies or () if name not in inputs.features]:
        message = f"The model does not take {listing(strangers)}. Its inputs are {listing(inputs.features)}."
        raise InputError(Problem(message, ("checks", "alternatives", "proxies")))
    definition, audited = definition_for(inputs), inputs.task.cut.is_favourable(people.decision)
    disparities = [found for each in inputs.attributes if (found := Disparity.of(inputs, each, definition))]
    if not (candidates := [each for each in disparities if each.attribute in wanted]):
        raise NotAssessed(report.TOO_SMALL)
    disparity = max(candidates, key=lambda each: each.certain(each.gap(people, audited), worse=True))
    others, comparer = [each for each in disparities if each is not disparity], WayComparer(result, disparity, people)
    now, swept = comparer.audited(), sweep(comparer)
    if best := _best(disparity, list(swept.values()), options.max_cost):
        comparer.look_elsewhere(best, others, len(swept))
    retrained = _retrain(result, disparity, others, list(swept), options) if options.refit else None
    Alternatives(disparity, definition, options.max_cost, now, swept, best, retrained).write(
        result, refit=options.refit
    )


def _best(disparity: Disparity, ways: list[Way], max_cost: float) -> Way | None:
    def is_worthwhile(way: Way) -> bool:
        change, cost = way.gap_change, way.accuracy_change
        if change is None or cost is None or cost.value is None:
            return False
        return cost.value >= -max_cost and disparity.certain(change.estimate) > 0

    # Selecting everyone closes any gap, so the smallest move that is enough comes first. `ways` are nearest first.
    worthwhile = list(filter(is_worthwhile, ways))
    enough = [way for way in worthwhile if disparity.meets_usual_mark(way.gap.value)]
    return max(enough[:1] or worthwhile, key=lambda way: disparity.better * (way.gap.value or 0), default=None)


def _retrain(
    result: CheckResult,
    disparity: Disparity,
    others: list[Disparity],
    shown: list[CutOff],
    options: AlternativesOptions,
) -> Retrained | None:
    inputs, omit = disparity.inputs, partial(result.cannot_assess, "refit", holds_release=False)
    # A sample of nearly everyone would give back the few who are left out of it.
    people = inputs.sample(inputs.test, TEST_ROWS if inputs.test.rows > 2 * TEST_ROWS else 2 * TEST_ROWS)
    comparer = WayComparer(result, disparity, people, [cutoff.selects(people) for cutoff in shown])
    try:
        found = search(comparer, options.methods, options.proxies, options.max_cost, options.sample)
    except NotAssessed as lack:
        omit(report.NONE_TRIED.format(lack))
        return None
    for name, reason in found.failures.items():
        omit(report.ONE_NOT_TRIED.format(name, reason), variant=name)
    if found.chosen:
        comparer.look_elsewhere(found.chosen, others, 1)
    return found
