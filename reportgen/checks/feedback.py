"""Could the model's decisions feed back into the records that it learns from?"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from reportgen.checks import outcomes
from reportgen.checks.base import Check, NotAssessed, Reading, Sheet, sentence
from reportgen.checks.deciding import attributes_named, fairness_options
from reportgen.errors import InputError, Problem, listing
from reportgen.results import (
    Block,
    Chart,
    Guide,
    Metric,
    Panel,
    Section,
    Sentence,
    Series,
    Statement,
    Statements,
    Table,
    row,
)
from reportgen.spec.answers import Answer, Answers
from reportgen.spec.base import Text
from reportgen.spec.limits import CheckOptions
from reportgen.stats.allocation import EFFORT, first_share
from reportgen.stats.estimates import Bounds, Estimate, gap, mean, rate, z_for
from reportgen.stats.tradeoff import widened
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Floats

METRICS = {
    "recorded_rate": Metric("Recorded rate", "share", "The share recorded with the outcome.", reveals=outcomes.LABELS),
    "recorded_mean": Metric("Recorded mean", "amount", "The average recorded outcome.", reveals=outcomes.LABELS),
    "allocation_share": Metric(
        "Simulated share of attention",
        "share",
        "In a simulation of two groups of equal size, the share of attention on the one that starts with more records.",
        additive=False,
    ),
    "allocation_ratio": Metric(
        "Simulated attention ratio", "ratio", "That group’s simulated attention divided by the other’s.", additive=False
    ),
}
_EQUAL = ", equal true rates"
_CASES = {"": "If the recorded rates are true", _EQUAL: "If the true rates are equal"}
_ASSUMPTIONS = (
    "It assumes that the groups are of equal size, that outcomes are recorded only where attention goes, that true "
    "rates never change and that no record is forgotten."
)
_UNCHANGED = 0.0005


class FeedbackOptions(CheckOptions, Answers):
    """What is declared about feedback loops, and a simulation of one between two groups."""

    decisions_shape_labels: bool | None = None
    """Whether the model's decisions affect which outcomes get recorded, or what they are."""
    optimises: Answer = None
    """What the model is trained to predict. Markdown."""
    real_goal: Answer = None
    """What is really wanted, and how it differs from that. Markdown."""
    safeguards: Answer = None
    """What keeps a loop in check, such as a share of decisions made at random. Markdown."""
    attribute: Text | None = None
    """The protected attribute to simulate. By default, the one whose groups' outcomes differ most clearly."""
    start: dict[Text, Annotated[float, Field(gt=0)]] | None = Field(None, min_length=2, max_length=2)
    """Two groups, with the records that each starts with. By default they follow from the groups' rates."""
    rounds: int = Field(20, ge=1, le=1000)
    """How many times attention is shared out."""
    to_top: float = Field(0.5, gt=0, le=1)
    """Under the top-ranked rule, the share that goes to the leading group before the rest is shared in proportion."""
    exploration: float = Field(0.2, gt=0, le=1)
    """Under exploration, the share that is spread evenly, whatever the records say."""


@dataclass(frozen=True)
class _Pair:
    """Two groups, of which the first starts with more records."""

    attribute: Attribute
    groups: tuple[Group, Group]
    rates: tuple[Estimate, Estimate]
    among: int
    """The number of groups that they were picked from."""
    start: tuple[float, float] | None
    has_small_group: bool


def run(inputs: Inputs, options: FeedbackOptions) -> Sheet:
    sheet = Sheet("feedback", METRICS)
    answer = [Sentence(_standing(inputs, options))]
    blocks: list[Block] = [Statements(tuple(_statements(options)))]
    try:
        pair = _choose(inputs, options)
    except NotAssessed as lack:
        if not any(statement.basis == "declared" for statement in _statements(options)):
            raise
        sheet.cannot_assess("allocation_share", f"No loop was simulated. {lack}", holds_release=False, dataset="test")
    else:
        sheet.method = _METHOD.format(top=options.to_top * 100, even=options.exploration * 100)
        paths = _simulate(sheet, inputs, pair, options)
        ruled_out = options.decisions_shape_labels is False and not inputs.labels_are_selective
        answer += [] if ruled_out else _findings(pair, paths)
        blocks.append(replace(_table(pair, paths, options), in_annex=ruled_out))
        blocks.append(_chart(pair, paths, options))
    sheet.sections.append(
        Section(
            id="feedback",
            chapter="monitoring",
            check="feedback",
            title="Feedback loops",
            question="Could the model’s decisions shape the records that it later learns from?",
            answer=tuple(answer),
            blocks=tuple(blocks),
            cannot_show="Whether a loop exists, or how fast it runs. A simulation is no forecast for this model.",
            next_step=(
                "If decisions shape the records, keep some outcomes that they did not touch, and retrain on those."
            ),
        )
    )
    return sheet


def _standing(inputs: Inputs, options: FeedbackOptions) -> str:
    declared = options.decisions_shape_labels
    if inputs.labels_are_selective:
        return f"Yes: {outcomes.SELECTIVE}." + (" The declaration below says otherwise." if declared is False else "")
    if declared is None:
        return "Nobody has declared whether decisions shape future records."
    return f"It is declared that decisions {'' if declared else 'do not '}shape future records."


def _statements(options: FeedbackOptions) -> Iterator[Statement]:
    shapes = options.decisions_shape_labels
    for key, label, text, wanted in (
        (
            "decisions_shape_labels",
            "Decisions shape future labels",
            None if shapes is None else "Yes." if shapes else "No.",
            "Do decisions affect which outcomes get recorded?",
        ),
        ("optimises", "What the model optimises", options.optimises, "What is it trained to predict?"),
        ("real_goal", "What is really wanted", options.real_goal, "What is the goal behind that?"),
        ("safeguards", "Safeguards", options.safeguards, "What keeps a loop in check?"),
    ):
        if text or shapes or key != "safeguards":
            yield (
                Statement(label, "declared", text)
                if text
                else Statement(label, "missing", wanted, f"checks.feedback.{key}")
            )


def _outcome(inputs: Inputs, people: Tally) -> Estimate:
    known, task = people.labelled, inputs.task
    labels = np.asarray(known.label)
    if task.kind == "regression":
        return mean(labels, known.mass)
    return rate(np.isin(labels, (1,) if task.kind == "binary" else task.cut.favourable or ()), known.mass)


def _choose(inputs: Inputs, options: FeedbackOptions) -> _Pair:
    attributes, everyone = attributes_named(inputs, options.attribute, "feedback"), inputs.tally(inputs.test)
    if not attributes:
        raise NotAssessed("No protected attribute is named. Add `protected`.")
    if not len(everyone.labelled):
        raise NotAssessed("The simulation starts from true outcomes. Set `data.target`.")
    if inputs.task.kind == "multiclass" and not inputs.task.cut.favourable:
        raise NotAssessed("The simulation needs to know which classes to follow. Set `data.favourable`.")
    if np.min(np.asarray(everyone.labelled.label)) < 0:
        raise NotAssessed("The simulation adds outcomes up as records, so none may be negative.")
    if options.start:
        attributes = [each for each in attributes if len({*map(each.find, options.start)} - {None}) == 2]
        if not attributes:
            message = f"{listing(options.start)} are not two groups of the attribute. Spell them as the pack does."
            raise InputError(Problem(message, ("checks", "feedback", "start")))
    pairs = [pair for each in attributes if (pair := _pair(inputs, each, options))]
    if not pairs:
        raise NotAssessed("The simulation needs two large groups with known outcomes. Add data, or merge groups.")
    # Beside a very small group, another's rate is withheld, and the simulation with it.
    return max(pairs, key=lambda pair: (not pair.has_small_group, gap(*pair.rates).interval(z_for(pair.among))[0]))


def _pair(inputs: Inputs, attribute: Attribute, options: FeedbackOptions) -> _Pair | None:
    rule = fairness_options(inputs).benchmarking
    found = [(group, _outcome(inputs, people)) for group, people in inputs.tally(inputs.test).split(attribute)]
    start = {attribute.find(name): records for name, records in (options.start or {}).items()}
    usable = [
        (group, outcome)
        for group, outcome in found
        if outcome.value is not None
        and (group.name in start if start else rule.admits(group) and outcome.n >= rule.people)
    ]
    if len(usable) < 2:
        return None
    usable.sort(key=lambda each: -(start.get(each[0].name) or each[1].value or 0))
    (first, high), (second, low) = usable[0], usable[-1]
    records = (start[first.name], start[second.name]) if start else None
    has_small = any(0 < outcome.n < inputs.min_people for _, outcome in found)
    return _Pair(attribute, (first, second), (high, low), len(usable), records, has_small)


def _rules(options: FeedbackOptions) -> dict[str, dict[str, float]]:
    return {
        "proportional": {},
        "top-ranked": {"to_top": options.to_top},
        "exploration": {"evenly": options.exploration},
    }


def _shares(pair: _Pair, rounds: int, rule: dict[str, float], *, equal: bool) -> list[Estimate]:
    """The intervals come from running it again at the ends of the two rates' joint interval."""

    def path(first: float, second: float) -> Floats:
        rates = ((first + second) / 2,) * 2 if equal else (first, second)
        return first_share(pair.start or (first * EFFORT / 2, second * EFFORT / 2), rates, rounds, **rule)

    @cache
    def corners(z: float) -> Floats:
        ends = [np.maximum(each.interval(widened(z, pair.among)), 0) for each in pair.rates]
        return np.array([path(*corner) for corner in product(*ends)])

    def estimate(index: int, value: float) -> Estimate:
        def bounds(z: float) -> Bounds:
            return float(corners(z)[:, index].min()), float(corners(z)[:, index].max())

        return Estimate(value, sum(each.n for each in pair.rates), bounds)

    return [estimate(*each) for each in enumerate(path(*(each.value or 0 for each in pair.rates)).tolist())]


def _simulate(sheet: Sheet, inputs: Inputs, pair: _Pair, options: FeedbackOptions) -> dict[str, dict[int, Reading]]:
    """For each variant, its readings by round."""
    metric, everyone = (
        "recorded_mean" if inputs.task.kind == "regression" else "recorded_rate",
        inputs.tally(inputs.test),
    )
    # Every group's rate is recorded, so that withholding can see what the two simulated ones would give back.
    sheet.add(metric, _outcome(inputs, everyone))
    rates = [sheet.add(metric, _outcome(inputs, part), group=group) for group, part in everyone.split(pair.attribute)]
    needs = [reading for reading in rates if reading.group in pair.groups]
    paths = {}
    for suffix, (name, rule) in product(("", _EQUAL), _rules(options).items()):
        shares, variant = _shares(pair, options.rounds, rule, equal=bool(suffix)), name + suffix
        paths[variant] = {
            index: sheet.add(
                "allocation_share",
                shares[index],
                group=pair.groups[0],
                period=None if index == options.rounds else f"round {index}",
                variant=variant,
                aside=index != options.rounds,
                needs=needs,
            )
            for index in sorted({1, *(round(options.rounds * part) for part in (0, 0.25, 0.5, 1))})
        }
        odds = shares[-1].map(lambda share: share / (1 - share) if share < 1 else math.inf)
        sheet.add("allocation_ratio", odds, group=pair.groups[0], variant=variant, needs=needs)
    return paths


def _course(path: dict[int, Reading]) -> str:
    """What becomes of the gap."""
    before, after = ((path[index].value or 0) - 0.5 for index in (0, max(path)))
    if abs(after - before) < _UNCHANGED:
        return "persists without growing" if abs(before) >= _UNCHANGED else "stays closed"
    return "reverses" if after < 0 else "widens" if after > before else "narrows"


def _findings(pair: _Pair, paths: dict[str, dict[int, Reading]]) -> list[Sentence]:
    start, (first, second) = paths["proportional"][0], pair.groups
    course, if_equal = _course(paths["proportional"]), _course(paths["proportional" + _EQUAL])
    text = (
        f"In a simulation where attention, such as checks or offers, is shared in proportion to recorded outcomes, "
        f"the gap between {first.who} and {second.who} {course}"
    )
    if course == if_equal:
        text += ", whether or not the two groups really differ."
    else:
        text += f". If the two groups really do not differ, the gap in the first records {if_equal}."
    if not pair.start and start.estimate.interval()[0] <= 0.5:
        text += " The starting gap is small enough to be chance."
    return [sentence(text, start, otherwise="The simulation is withheld, to protect a few people.")]


def _table(pair: _Pair, paths: dict[str, dict[int, Reading]], options: FeedbackOptions) -> Table:
    ways = {
        "proportional": "In proportion to the records",
        "top-ranked": f"{options.to_top * 100:g}% goes first to the top-ranked group",
        "exploration": f"{options.exploration * 100:g}% is spread evenly, to explore",
    }
    rows = tuple(
        row(words, paths[name][0].bare, *(paths[name + suffix][options.rounds].cell for suffix in ("", _EQUAL)))
        for name, words in ways.items()
    )
    return Table(
        f"Simulation: the share of attention on {pair.groups[0].who} after {count(options.rounds, 'round')}",
        ("How attention is shared", "At the start", *_CASES.values()),
        rows,
        f"The rest goes to {pair.groups[1].who}, so 50% is even. {_ASSUMPTIONS}",
        (3, 1.2, 2.4, 2.4),
    )


def _chart(pair: _Pair, paths: dict[str, dict[int, Reading]], options: FeedbackOptions) -> Chart:
    def panel(title: str, suffix: str) -> Panel:
        lines = tuple(
            Series(name.capitalize(), tuple(reading.point(index) for index, reading in paths[name + suffix].items()))
            for name in _rules(options)
        )
        return Panel(
            "lines", lines, title, "share", x_label="Round", x_unit="count", guides=(Guide(0.5, "Even split"),)
        )

    return Chart(
        f"Simulation: the share of attention on {pair.groups[0].who}, round by round",
        f"Against {pair.groups[1].who}. {_ASSUMPTIONS}",
        tuple(panel(title, suffix) for suffix, title in _CASES.items()),
        in_annex=True,
    )


_METHOD = (
    f"A simulation of expected values, which does not use the model. Each round, {EFFORT:.0f} units of attention are "
    "shared between two groups, and each unit adds records at its group’s rate in the test table. The "
    "proportional rule "
    "follows the records so far; the top-ranked rule first gives {top:g}% to the leader; exploration first spreads "
    "{even:g}% evenly. Intervals cover the uncertainty in the two rates, not in the assumptions."
)

CHECK = Check("feedback", "Feedback loops", FeedbackOptions, METRICS, run)
