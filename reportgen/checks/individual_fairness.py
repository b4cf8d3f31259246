"""Are people who are alike treated alike?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from reportgen.checks.base import Check, NotAssessed, Reading, Screen, Sheet, sentence
from reportgen.checks.coded_sample import LEAST_ROWS, attributes_in, code_columns, memberships, rows_for, sample_of
from reportgen.checks.deciding import input_name
from reportgen.errors import InputError, Problem
from reportgen.results import Metric, Section, Sentence, Table, row
from reportgen.spec.base import Column
from reportgen.spec.limits import CheckOptions
from reportgen.spec.naming import called
from reportgen.stats.estimates import Estimate, exact, rate, undefined, wilson
from reportgen.stats.likeness import nearest
from reportgen.wording import count, percent, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute
    from reportgen.inputs.probe import Probe
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Floats, Ints, Mass

OFTEN = 0.05
_MOST_ALTERNATIVES = 10
_CANDIDATES_EACH = 3

METRICS = {
    "consistency": Metric(
        "Consistency", "share", "How often the people most like a person got the same decision as they did.", "lower"
    ),
    "chance_consistency": Metric(
        "Consistency by chance", "share", "How often two people picked at random got the same decision.", additive=False
    ),
    "flip_rate": Metric(
        "Flip rate", "share", "The share of people whose decision would differ in some other group, all else the same."
    ),
    "denied_rate": Metric(
        "Denied by a flip",
        "share",
        "The share of people who did not get the favourable decision, but would in some other group, all "
        "else the same.",
    ),
}


class IndividualFairnessOptions(CheckOptions):
    """Whether near neighbours get the same decision, and whether a protected input alone changes it."""

    neighbours: int = Field(5, ge=1, le=25)
    """How many of the most similar people each person is compared with."""
    similar_on: list[Column] | None = Field(None, min_length=1)
    """The columns that make two people alike. The default is every input that is not protected."""
    rows: int | None = Field(None, ge=LEAST_ROWS, le=20_000)
    """The most people examined. The default is 2,000, or fewer beyond 20 inputs."""


@dataclass(frozen=True)
class _Flips:
    overall: Reading
    denied: Reading | None = None


def run(inputs: Inputs, options: IndividualFairnessOptions) -> Sheet:
    rows = rows_for(inputs, options.rows, 2_000, 40_000)
    pool = sample_of(inputs, _CANDIDATES_EACH * rows)
    if pool.decision is None:
        lack = "`model`" if pool.score is None else "`model.threshold` or `model.decision`"
        raise NotAssessed(f"It needs the model’s decisions. Add {lack}.")
    alike = options.similar_on or [name for name in inputs.traits if name not in inputs.spec.protected]
    if absent := [name for name in alike if not inputs.test.has(name)]:
        message = f"The test table has no column {absent[0]!r}. Add it, or compare people on other columns."
        raise InputError(Problem(message, ("checks", "individual_fairness", "similar_on")))
    if not (alike or inputs.predictor):
        raise NotAssessed("The test table holds none of the model’s inputs. Add them to it.")
    sheet, rows = Sheet("individual_fairness", METRICS), min(rows, len(pool))
    consistency = _consistency(sheet, inputs, pool, rows, alike, options.neighbours)
    flips = list(_flips(sheet, inputs, pool[:rows]))
    sheet.sections.append(_section(inputs, options, consistency, flips))
    on = (
        series(input_name(inputs, name) for name in options.similar_on)
        if options.similar_on
        else count(len(alike), "unprotected column")
    )
    sheet.method = (
        f"Each of {count(rows, 'sampled person', 'sampled people')} is compared with the nearest {options.neighbours} "
        f"among {len(pool):,}. The distance is Gower’s on ranks over {on}: a number adds the gap in percentile, and a "
        "different category adds 100. For flips, a protected input is set in turn to a real value from each other "
        f"group (the {_MOST_ALTERNATIVES} largest at most). Intervals are Wilson’s; for consistency, on "
        "half the people, "
        "because they share neighbours."
    )
    return sheet


def _share(agreement: Floats, mass: Mass) -> Estimate:
    return wilson(min(float(np.average(agreement, weights=mass.w)), 1.0), mass.effective / 2, mass.people)


def _consistency(
    sheet: Sheet, inputs: Inputs, pool: Tally, rows: int, alike: Sequence[str], neighbours: int
) -> tuple[Reading, Reading]:
    people, frame, decisions = pool[:rows], pool.frame, pool.decision
    assert decisions is not None
    shares = np.bincount(decisions, pool.mass.w) / pool.mass.weight
    chance = sheet.add("chance_consistency", _share(shares[decisions[:rows]], people.mass))
    if not alike:
        return sheet.add("consistency", undefined("every input is protected", rows)), chance
    near = nearest([*code_columns(inputs, frame, alike).values()], rows, neighbours)
    agreement = np.average(decisions[near] == decisions[:rows, None], axis=1, weights=pool.mass.w[near])
    overall = _share(agreement, people.mass)
    says = f"People got the same decision as those most like them {percent(overall.value or 0)} of the time"
    reading = sheet.add("consistency", overall, says=says)
    for attribute in attributes_in(inputs, people):
        for group, inside in memberships(people, attribute):
            sheet.add("consistency", _share(agreement[inside], people.mass[inside]), group=group, aside=True)
    return reading, chance


def _flips(sheet: Sheet, inputs: Inputs, people: Tally) -> Iterator[_Flips]:
    from reportgen.inputs.probe import Probe

    probe = Probe(inputs.predictor, people.frame) if inputs.predictor else None
    for attribute in attributes_in(inputs, people):
        name = attribute.name
        if inputs.knows_features and name not in inputs.features:
            says = f"The model does not receive {input_name(inputs, name)}, so changing it alone changes no decision"
            yield _Flips(sheet.add("flip_rate", exact(0, len(people)), attribute=name, says=says))
            continue
        if probe and name in probe.features:
            outcome = _in_other_groups(probe, people, attribute, inputs)
        elif probe:
            outcome = "the model’s inputs are not known"
        else:
            outcome = "the model’s results change by themselves" if inputs.audited else "the model cannot be called"
        if isinstance(outcome, str):
            yield _Flips(sheet.add("flip_rate", undefined(outcome, len(people)), attribute=name))
            continue
        own, others, cut = outcome[0], outcome[1:], inputs.task.cut
        hits = {"flip_rate": (others != own).any(axis=0)}
        if cut.favourable:
            hits["denied_rate"] = ~cut.is_favourable(own) & cut.is_favourable(others).any(axis=0)
        readings = []
        for metric, hit in hits.items():
            share = rate(hit, people.mass)
            says = (
                f"Changing only {input_name(inputs, name)} changes the decision for "
                f"{percent(share.value or 0)} of people"
            )
            readings.append(sheet.add(metric, share, attribute=name, says=says if metric == "flip_rate" else ""))
            for group, inside in memberships(people, attribute):
                sheet.add(metric, rate(hit[inside], people.mass[inside]), group=group, aside=True)
        advice = "People who differ in nothing else are treated differently, which needs a legal justification."
        sheet.screens.append(Screen(readings[0], max=OFTEN, advice=advice))
        yield _Flips(*readings)


def _in_other_groups(probe: Probe, people: Tally, attribute: Attribute, inputs: Inputs) -> Ints | str:
    """A row of decisions as they are, then one as a member of each group. Or else why there are none."""
    groups = sorted(memberships(people, attribute), key=lambda each: (-each[0].rows, int(each[1].argmax())))
    members = [inside for group, inside in groups if group.is_named][:_MOST_ALTERNATIVES]
    if len(groups) < 2 or not members:
        return "the sample has no second group"
    random, weights = inputs.random(f"flips {attribute.name}"), people.mass.w
    moved = np.array([np.ones(len(people), bool), *(~inside for inside in members)])
    picks = probe.unchanged(np.nonzero(moved)[1])
    picks[len(people) :, probe.features.index(attribute.name)] = np.concatenate(
        [random.choice(len(people), (~inside).sum(), p=weights * inside / weights[inside].sum()) for inside in members]
    )
    answers = probe.predict(picks).decision
    if answers is None:
        return "the model gives only a score, and the spec has no `model.threshold`"
    decisions = np.tile(answers[: len(people)], (len(moved), 1))
    decisions[moved] = answers
    return decisions


def _answer(inputs: Inputs, consistency: Reading, chance: Reading, flips: Sequence[_Flips]) -> Iterator[Sentence]:
    if consistency.value is None:
        yield Sentence("Every input is protected, so there is nothing else on which people could be alike.")
    else:
        yield sentence(
            f"{consistency.says}, against {chance.text} for two people picked at random.", consistency, chance
        )
    tried = [each.overall for each in flips if each.overall.estimate.bounds]
    for reading in sorted(tried, key=lambda each: -(each.value or 0))[:3]:
        none = f"Changing only {input_name(inputs, reading.key.attribute)} changed no decision in the sample"
        yield sentence(f"{reading.says if reading.value else none}.", reading)
    names = [
        (input_name(inputs, each.overall.key.attribute), each.overall) for each in flips if each.overall not in tried
    ]
    if unused := [name for name, reading in names if reading.value is not None]:
        verb = "does not receive" if inputs.audited else "is declared not to receive"
        yield Sentence(f"The model {verb} {series(unused, 'or')}, so changing only that flips no decision.")
    if untried := [(name, reading) for name, reading in names if reading.value is None]:
        why = series(dict.fromkeys(str(reading.estimate.why) for _, reading in untried))
        yield Sentence(f"Changing only {series((name for name, _ in untried), 'or')} was not tried: {why}.")


def _section(
    inputs: Inputs, options: IndividualFairnessOptions, consistency: tuple[Reading, Reading], flips: Sequence[_Flips]
) -> Section:
    tried = [each for each in flips if each.overall.estimate.bounds]
    rows = tuple(
        row(
            called(inputs.spec, each.overall.key.attribute),
            each.overall.cell,
            *([each.denied.cell] if each.denied else []),
        )
        for each in tried
    )
    denied = [f"Would be {inputs.task.cut.selected} only in another group"] if inputs.task.cut.favourable else []
    columns = ("Input changed", "Decision changes", *denied)
    table = Table(
        "When only a protected input changes", columns, rows, "Shares of all people.", (1, 2, 2)[: len(columns)]
    )
    on = (
        series(input_name(inputs, name) for name in options.similar_on)
        if options.similar_on
        else "every unprotected input, all counting equally"
        if inputs.knows_features
        else "every unprotected column that does not restate the model’s output, since its inputs are not known"
    )
    distance = f"“Most like” means the nearest {count(options.neighbours)} on {on}."
    return Section(
        id="individual-fairness",
        chapter="fairness",
        check="individual_fairness",
        title="Like cases",
        question="Are people who are alike treated alike?",
        answer=tuple(_answer(inputs, *consistency, flips)),
        blocks=(*([Sentence(distance)] if consistency[0].value is not None else []), *([table] if rows else [])),
        cannot_show=(
            "Whether these people are alike in the ways that ought to count. Changing one input misses the effect of "
            "any other input that copies it or stands in for it."
        ),
        next_step=(
            "Find out whether the law allows each protected input in this decision, and try the model without it."
            if any(each.overall.value for each in tried)
            else "Agree which columns make two cases alike, and list them in `checks.individual_fairness.similar_on`."
        ),
    )


CHECK = Check("individual_fairness", "Individual fairness", IndividualFairnessOptions, METRICS, run)
