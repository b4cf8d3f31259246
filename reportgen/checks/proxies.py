"""Can a protected attribute be worked out from the other inputs?"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from reportgen.checks.base import Check, NotAssessed, Reading, Sheet, sentence
from reportgen.checks.coded_sample import LEAST_ROWS, attributes_in, code_columns, memberships, rows_for, sample_of
from reportgen.checks.deciding import input_name
from reportgen.results import Metric, Section, Sentence, Table, row
from reportgen.spec.limits import CheckOptions
from reportgen.spec.naming import called
from reportgen.stats.confusion import average
from reportgen.stats.estimates import Estimate, undefined, z_for
from reportgen.stats.ranking import Ranking, roc_auc
from reportgen.stats.recovery import FOLDS, Recovery
from reportgen.wording import capital, count, figure, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute
    from reportgen.inputs.tally import Tally
    from reportgen.spec.root import Spec
    from reportgen.stats.coded import Coded
    from reportgen.stats.mass import Bools, Floats, Mass

CHANCE = 0.5
_WORTH_NAMING = 0.55
_LEAST_MEMBERS = 20
_MOST_GROUPS = 12
_MOST_MEASURED = 8
_MOST_NAMED = 3
_DEGREES = ((0.9, "almost give away"), (0.75, "largely reveal"), (0.6, "partly reveal"), (0.0, "say a little about"))

METRICS = {
    "recoverability": Metric(
        "Recoverability",
        "number",
        "How often the other inputs tell a member of a protected group from someone outside it. 0.5 is a coin toss; "
        "1 is always.",
        additive=False,
    )
}


class ProxiesOptions(CheckOptions):
    """How well the other inputs recover each protected attribute, and which of them do it."""

    rows: int | None = Field(None, ge=LEAST_ROWS)
    """The most rows sampled. The default is 6,000, or fewer beyond 100 inputs."""


@dataclass(frozen=True)
class _Recovered:
    overall: Reading
    easiest: Reading | None = None
    """The group that is easiest to pick out."""
    proxies: Sequence[Reading] = ()


def run(inputs: Inputs, options: ProxiesOptions) -> Sheet:
    if not inputs.attributes:
        raise NotAssessed("No protected attribute is named. Add `protected`.")
    # Unless they are known to be inputs, protected columns are taken to be there only for the audit.
    features = [name for name in inputs.traits if inputs.knows_features or name not in inputs.spec.protected]
    if not features:
        raise NotAssessed("The test table holds none of the model’s inputs. Add them to it.")
    people = sample_of(inputs, rows_for(inputs, options.rows, 6_000, 600_000))
    frame, sheet = people.frame, Sheet("proxies", METRICS)
    columns = code_columns(inputs, frame, features)
    found = [_recover(sheet, inputs, options, people, a, columns) for a in attributes_in(inputs, people)]
    sheet.sections.append(_section(inputs.spec, found, "inputs" if inputs.knows_features else "columns"))
    sheet.method = (
        f"On {count(len(people), 'sampled test row')}, each group is told from everyone else under {FOLDS}-fold "
        "cross-validation, by a ridge regression on the group’s rate at each level of each input, with the strongest "
        f"pairs of inputs added. The figure is the ROC AUC, averaged over the {_MOST_GROUPS} largest groups at most."
    )
    return sheet


def _auc(guess: Floats, is_member: Bools, mass: Mass) -> Estimate:
    """Every row also helps to fit the other folds' guesses, which can double the variance."""
    auc = roc_auc(Ranking.of(guess, is_member, mass))
    return replace(auc, bounds=lambda z: auc.interval(z * math.sqrt(2)))


def _mean(aucs: list[Estimate]) -> Estimate:
    return replace(average(aucs, aucs[0].n, are_separate=False), fewest=min(auc.fewest or 0 for auc in aucs))


def _recover(
    sheet: Sheet,
    inputs: Inputs,
    options: ProxiesOptions,
    people: Tally,
    attribute: Attribute,
    columns: dict[str, Coded],
) -> _Recovered:
    name, mass, least = attribute.name, people.mass, max(_LEAST_MEMBERS, inputs.min_people)
    others = [feature for feature in columns if feature != name]
    groups = [(g, inside) for g, inside in memberships(people, attribute) if least <= g.rows <= len(people) - least]
    groups = sorted((each for each in groups if each[0].is_named), key=lambda each: -each[0].rows)[:_MOST_GROUPS]
    if not (groups and others):
        why = f"it needs {least} people both in a group and outside it" if others else "there is no other input"
        return _Recovered(sheet.add("recoverability", undefined(why, len(people)), attribute=name))
    if len(groups) == 2 and sum(group.rows for group, _ in groups) == len(people):
        groups = groups[:1]
    recovery = Recovery([columns[feature] for feature in others], mass.w)
    together, alone = zip(*(recovery.guesses(inside) for _, inside in groups), strict=True)
    aucs = [_auc(guess, inside, mass) for guess, (_, inside) in zip(together, groups, strict=True)]
    overall = _mean(aucs)
    says = (
        f"{input_name(inputs, name)} can be recovered from the other inputs with a score of "
        f"{figure(overall.value or 0, 'number')}"
    )
    reading = sheet.add("recoverability", overall, attribute=name, says=says)
    by_group = [
        sheet.add("recoverability", auc, group=group)
        for auc, (group, _) in zip(aucs, groups, strict=True)
        if len(groups) > 1
    ]

    # Ranking every input exactly is slow on a wide table, so a correlation picks those worth measuring.
    promise = sum(_correlations(each, inside, mass) for each, (_, inside) in zip(alone, groups, strict=True))
    limited = {limit.feature for limit in options.limits.get("recoverability", ())}
    likeliest = np.argsort(-np.round(promise, 9), kind="stable")[:_MOST_MEASURED]
    singles = [
        sheet.add(
            "recoverability",
            _mean([_auc(each[:, index], inside, mass) for each, (_, inside) in zip(alone, groups, strict=True)]),
            attribute=name,
            feature=feature,
        )
        for index, feature in enumerate(others)
        if index in likeliest or feature in limited
    ]
    proxies = [r for r in singles if _beats_chance(r, len(others)) and (r.value or 0) >= _WORTH_NAMING]
    clear = [each for each in by_group if _beats_chance(each, len(by_group))]
    easiest = max(clear, key=lambda each: each.value or 0, default=None)
    return _Recovered(reading, easiest, sorted(proxies, key=lambda each: -(each.value or 0))[:_MOST_NAMED])


def _correlations(guesses: Floats, is_member: Bools, mass: Mass) -> Floats:
    target = is_member - np.average(is_member, weights=mass.w)
    return np.asarray((mass.w * target) @ guesses / np.sqrt((mass.w @ guesses**2) * (mass.w @ target**2) + 1e-12))


def _beats_chance(reading: Reading, comparisons: int = 1) -> bool:
    return reading.estimate.interval(z_for(comparisons))[0] > CHANCE


def _answer(spec: Spec, found: Sequence[_Recovered], noun: str) -> Iterator[Sentence]:
    measured = sorted((each for each in found if each.overall.value is not None), key=lambda e: -(e.overall.value or 0))
    hidden, subject = [], f"The other {noun}"
    for each in measured:
        overall, easiest, name = each.overall, each.easiest, quoted(called(spec, each.overall.key.attribute))
        if _beats_chance(overall, len(measured)):
            degree = next(words for floor, words in _DEGREES if (overall.value or 0) >= floor)
            led = f", chiefly through {quoted(called(spec, each.proxies[0].key.feature))}" if each.proxies else ""
            yield Sentence(f"{subject} {degree} {name}{led}.")
            subject = "They"
        elif not easiest:
            hidden.append(name)
        stands_out = easiest and (easiest.value or 0) >= (overall.value or 0) + 0.1
        if easiest and easiest.group and (stands_out or not _beats_chance(overall, len(measured))):
            yield sentence(f"{capital(easiest.group.who)} are the easiest to pick out.", easiest)
            subject = f"The other {noun}"
    if hidden:
        yield Sentence(f"The other {noun} were not shown to reveal {series(hidden, 'or')} better than chance.")
    if unmeasured := [quoted(called(spec, each.overall.key.attribute)) for each in found if each.overall.value is None]:
        yield Sentence(f"It could not be measured for {series(unmeasured)}.")


def _section(spec: Spec, found: Sequence[_Recovered], noun: str) -> Section:
    rows = tuple(
        row(
            called(spec, each.overall.key.attribute),
            ", ".join(called(spec, proxy.key.feature) for proxy in each.proxies) or "none found",
            each.proxies[0].bare if each.proxies else "",
            each.overall.cell,
        )
        for each in found
    )
    table = Table(
        f"How well the other {noun} reveal each attribute",
        ("Attribute", "Proxies, strongest first", "Strongest alone", "All together"),
        rows,
        "How often a member of a group is told from someone outside it: 0.5 is a coin toss, and 1 is always.",
        (1.3, 3.6, 1.4, 2.3),
    )
    return Section(
        id="proxies",
        chapter="dependence",
        check="proxies",
        title="Proxies for protected attributes",
        question=f"Can a protected attribute be worked out from the other {noun}?",
        answer=tuple(_answer(spec, found, noun)),
        blocks=(table,),
        cannot_show="Whether the model uses what they reveal. A stronger method or more data might recover more.",
        next_step=(
            "Leaving an attribute out does not hide it from the model while its proxies stay in. Ask whether "
            "each is needed."
            if any(each.proxies for each in found)
            else "Repeat this whenever an input is added."
        ),
    )


CHECK = Check("proxies", "Proxies", ProxiesOptions, METRICS, run)
