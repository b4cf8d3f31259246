"""What the simulation and the declarations say, for the page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.checks import outcomes
from reportgen.checks.base import Reading, sentence
from reportgen.checks.feedback.options import FeedbackOptions
from reportgen.checks.feedback.simulation import ASSUMPTIONS, CASES, EQUAL, Pair, rules_of
from reportgen.results import (
    Chart,
    Guide,
    Panel,
    Sentence,
    Series,
    Statement,
    Table,
    row,
)
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_UNCHANGED = 0.0005


def standing(inputs: Inputs, options: FeedbackOptions) -> str:
    declared = options.decisions_shape_labels
    if inputs.labels_are_selective:
        return f"Yes: {outcomes.SELECTIVE}." + (" The declaration below says otherwise." if declared is False else "")
    if declared is None:
        return "Nobody has declared whether decisions shape future records."
    return f"It is declared that decisions {'' if declared else 'do not '}shape future records."


def declared(options: FeedbackOptions) -> Iterator[Statement]:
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


def _course(path: dict[int, Reading]) -> str:
    """What becomes of the gap."""
    before, after = ((path[index].value or 0) - 0.5 for index in (0, max(path)))
    if abs(after - before) < _UNCHANGED:
        return "persists without growing" if abs(before) >= _UNCHANGED else "stays closed"
    return "reverses" if after < 0 else "widens" if after > before else "narrows"


def courses(pair: Pair, paths: dict[str, dict[int, Reading]]) -> list[Sentence]:
    start, (first, second) = paths["proportional"][0], pair.groups
    course, if_equal = _course(paths["proportional"]), _course(paths["proportional" + EQUAL])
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


def shares_table(pair: Pair, paths: dict[str, dict[int, Reading]], options: FeedbackOptions) -> Table:
    ways = {
        "proportional": "In proportion to the records",
        "top-ranked": f"{options.to_top * 100:g}% goes first to the top-ranked group",
        "exploration": f"{options.exploration * 100:g}% is spread evenly, to explore",
    }
    rows = tuple(
        row(words, paths[name][0].bare, *(paths[name + suffix][options.rounds].cell for suffix in ("", EQUAL)))
        for name, words in ways.items()
    )
    return Table(
        f"Simulation: the share of attention on {pair.groups[0].who} after {count(options.rounds, 'round')}",
        ("How attention is shared", "At the start", *CASES.values()),
        rows,
        f"The rest goes to {pair.groups[1].who}, so 50% is even. {ASSUMPTIONS}",
        (3, 1.2, 2.4, 2.4),
    )


def shares_chart(pair: Pair, paths: dict[str, dict[int, Reading]], options: FeedbackOptions) -> Chart:
    def panel(title: str, suffix: str) -> Panel:
        lines = tuple(
            Series(name.capitalize(), tuple(reading.point(index) for index, reading in paths[name + suffix].items()))
            for name in rules_of(options)
        )
        return Panel(
            "lines", lines, title, "share", x_label="Round", x_unit="count", guides=(Guide(0.5, "Even split"),)
        )

    return Chart(
        f"Simulation: the share of attention on {pair.groups[0].who}, round by round",
        f"Against {pair.groups[1].who}. {ASSUMPTIONS}",
        tuple(panel(title, suffix) for suffix, title in CASES.items()),
        in_annex=True,
    )
