"""Each category's rate and impact ratio, as 6 RCNY 5-301 sets them out."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.analysis.groups import Benchmarking, impact_ratios
from reportgen.checks.local_law_144 import NAME, LocalLaw144Options, report
from reportgen.checks.local_law_144.report import Category, RateBasis, Ratios
from reportgen.core.result import CheckResult
from reportgen.data import Attribute, Cells, Group, Inputs, Task
from reportgen.data.groups import UNKNOWN, make_attribute
from reportgen.errors import InputError, NotAssessed, suggest
from reportgen.stats.errors import weighted_median
from reportgen.stats.estimates import exact, rate, undefined

_USUAL_NAMES = {"sex": r"(?<![a-z])(sex|gender)(?![a-z])", "race": r"(?<![a-z])race|ethnic"}

SMALL_SHARE = 0.02
_MOST_CLASSES = 10
_NAMES = {
    "selection": ("selected", "selection_rate", "impact_ratio"),
    "scoring": ("above_median", "scoring_rate", "scoring_impact_ratio"),
}


def run(result: CheckResult, inputs: Inputs, options: LocalLaw144Options) -> None:
    if NAME not in inputs.spec.checks:
        raise NotAssessed(report.NOT_NAMED)
    sex, race = _attribute(inputs, "sex", options.sex), _attribute(inputs, "race", options.race)
    if sex is race:
        raise InputError("`sex` and `race` must be different attributes.", key=("checks", NAME, "race"))
    pair, people = tuple(each for each in inputs.attributes if each in (sex, race)), inputs.cells(inputs.test)
    if options.min_people and options.min_people < inputs.min_people:
        result.min_people = options.min_people
        sex, race = (make_attribute(each.name, each.options, [inputs.test], options.min_people) for each in (sex, race))
        pair = tuple(sex if each.name == sex.name else race for each in pair)
        people = replace(inputs, attributes=pair).everyone_in(inputs.test)
    result.count(people, inputs.task)
    if not (bases := list(_bases(result, inputs, people, options.rates))):
        raise NotAssessed(report.NO_OUTPUT)
    for rates in sorted(set(options.rates or ()) - {basis.kind for basis in bases}):
        result.cannot_assess(f"{rates}_rate", report.NO_RATES.format(rates))
    if people.binned is not None and result.find("median_score"):
        result.cannot_assess("exact_median", report.BINNED, holds_release=False)
    rule = Benchmarking(1, SMALL_SHARE if options.exclude_small else 0)
    tables = [t for each in ((sex,), (race,), pair) for t in _ratios(result, inputs.task, people, each, bases, rule)]
    report.write(result, inputs, options, sorted(tables, key=lambda table: bases.index(table.basis)))


def _attribute(inputs: Inputs, role: str, typed: str | None) -> Attribute:
    by_name = {attribute.name: attribute for attribute in inputs.attributes}
    if typed is not None and typed not in by_name:
        message = f"{typed!r} is not a protected attribute. {suggest(typed, by_name)}"
        raise InputError(message, key=("checks", NAME, role))
    alike = [name for name in by_name if re.search(_USUAL_NAMES[role], name.lower())]
    if not typed and len(alike) > 1:
        alike = [name for name in alike if name.lower() in ("sex", "gender", "race", "ethnicity", "race_ethnicity")][:1]
    name = typed or next(iter(alike), None)
    if name is None or not inputs.test.has(name):
        raise NotAssessed(report.NO_ATTRIBUTE.format(role))
    return by_name[name]


def _bases(result: CheckResult, inputs: Inputs, people: Cells, kinds: Collection[str] | None) -> Iterator[RateBasis]:
    task, decision, score = inputs.task, people.decision, people.score
    if not task.cut.favourable:
        return
    if decision is not None and (not kinds or "selection" in kinds):
        yield RateBasis("selection", task.cut.is_favourable(decision))
        if len(task.decisions) > _MOST_CLASSES:
            result.cannot_assess("classes", report.MANY_CLASSES.format(_MOST_CLASSES), holds_release=False)
        elif len(task.decisions) > 2:
            yield from (RateBasis("selection", decision == code, name) for code, name in enumerate(task.decisions))
    if score is not None and score.ndim == 1 and (not kinds or "scoring" in kinds):
        # The median may be one person's own score, so it is rounded.
        shown = float(f"{weighted_median(task.orient(score), people.weights.n):.4g}")
        result.add("median_score", exact(shown, people.weights.people))
        benefit = task.benefit(score)
        yield RateBasis("scoring", benefit > weighted_median(benefit, people.weights.n))


def _is_unknown(group: Group) -> bool:

    return any(value == UNKNOWN for _, value in group.parts)


def _ratios(
    result: CheckResult,
    task: Task,
    people: Cells,
    attributes: Sequence[Attribute],
    bases: Sequence[RateBasis],
    rule: Benchmarking,
) -> Iterator[Ratios]:
    """The unknown are measured too, though not shown, so that suppression sees every part of the whole."""
    split = replace(people, positions=np.arange(len(people))).split(*attributes)
    name, unknown = split[0][0].attribute, sum(group.people for group, _ in split if _is_unknown(group))
    result.add("unknown", exact(unknown, people.weights.people), attribute=name)
    for group, part in split:
        result.add("people", exact(group.people, group.people), group=group)
        result.count(part, task, group=group)
    for basis in bases:
        (count_name, rate_name, ratio_name), counted, categories = _NAMES[basis.kind], [], []
        add = partial(result.add, label=basis.label)
        for group, part in split:
            is_hit = basis.hit[part.positions]
            hits = part.weights[is_hit].people
            chosen = add(count_name, exact(hits, group.people), group=group)
            share = add(rate_name, rate(is_hit, part.weights.unweighted), group=group)
            counted += [] if _is_unknown(group) else [(group, chosen, share)]
        _, ratios = impact_ratios([share for *_, share in counted], rule)
        for (group, chosen, share), contrast in zip(counted, ratios, strict=True):
            is_excluded = group.share < rule.share
            estimate = undefined(report.EXCLUDED, group.people) if is_excluded else contrast.estimate
            ratio = add(ratio_name, estimate, group=group, needs=(share, contrast.other), aside=is_excluded)
            categories.append(Category(group, chosen, share, ratio, is_excluded))
        yield Ratios(basis, name, tuple(categories), unknown, len(attributes) > 1)
