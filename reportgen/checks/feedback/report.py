from collections.abc import Iterator
from dataclasses import replace

from reportgen.analysis import outcomes
from reportgen.checks.feedback import FeedbackOptions
from reportgen.checks.feedback.simulation import EFFORT, Pair, rules_of
from reportgen.core.phrases import declared
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.results import Block, Chart, Guide, Panel, Sentence, Series, Statement, Statements, Table, row
from reportgen.text.words import count

_UNCHANGED = 0.0005
Paths = dict[str, dict[int, Measurement]]
"""For each variant, its measurements by round."""
NOT_SIMULATED = "No loop was simulated. {}"
NO_OUTCOMES = "The simulation starts from true outcomes. Set `data.target`."
NO_FAVOURABLE = "The simulation needs to know which classes to follow. Set `data.favourable`."
NEGATIVE = "The simulation adds outcomes up as records, so none may be negative."
TOO_SMALL = "The simulation needs two large groups with known outcomes. Add data, or merge groups."

EQUAL = ", equal true rates"
_CASES = {"": "If the recorded rates are true", EQUAL: "If the true rates are equal"}
_ASSUMPTIONS = (
    "It assumes that the groups are of equal size, that outcomes are recorded only where attention goes, that true "
    "rates never change and that no record is forgotten."
)

_METHOD = (
    f"A simulation of expected values, which does not use the model. Each round, {EFFORT:.0f} units of attention are "
    "shared between two groups, and each unit adds records at its group’s rate in the test table. The proportional "
    "rule follows the records so far; the top-ranked rule first gives {top:g}% to the leader; exploration first "
    "spreads {even:g}% evenly. Intervals cover the uncertainty in the two rates, not in the assumptions."
)


def write(result: CheckResult, inputs: Inputs, options: FeedbackOptions, pair: Pair | None, paths: Paths) -> None:
    answer, blocks = [Sentence(_standing(inputs, options))], list[Block]([Statements(tuple(declarations(options)))])
    if pair:
        result.method = _METHOD.format(top=options.to_top * 100, even=options.exploration * 100)
        is_ruled_out = options.decisions_shape_labels is False and not inputs.labels_are_selective
        answer += [] if is_ruled_out else _courses(pair, paths)
        blocks += [replace(_table(pair, paths, options), in_annex=is_ruled_out), _chart(pair, paths, options)]
    result.section(
        "Could the model’s decisions shape the records that it later learns from?",
        answer,
        blocks,
        cannot_show="Whether a loop exists, or how fast it runs. A simulation is no forecast for this model.",
        next_step="If decisions shape the records, keep some outcomes that they did not touch, and retrain on those.",
    )


def _standing(inputs: Inputs, options: FeedbackOptions) -> str:
    declarations = options.decisions_shape_labels
    if inputs.labels_are_selective:
        return f"Yes: {outcomes.SELECTIVE}." + (
            " The declaration below says otherwise." if declarations is False else ""
        )
    if declarations is None:
        return "Nobody has declared whether decisions shape future records."
    return f"It is declared that decisions {'' if declarations else 'do not '}shape future records."


def declarations(options: FeedbackOptions) -> Iterator[Statement]:
    shapes, key = options.decisions_shape_labels, "checks.feedback"
    answer, question = (
        None if shapes is None else "Yes." if shapes else "No.",
        "Do decisions affect which outcomes get recorded?",
    )
    yield declared("Decisions shape future labels", answer, question, f"{key}.decisions_shape_labels")
    yield declared("What the model optimises", options.optimises, "What is it trained to predict?", f"{key}.optimises")
    yield declared("What is really wanted", options.real_goal, "What is the goal behind that?", f"{key}.real_goal")
    if shapes or options.safeguards:
        yield declared("Safeguards", options.safeguards, "What keeps a loop in check?", f"{key}.safeguards")


def _course(path: dict[int, Measurement]) -> str:
    """What would become of the gap."""
    before, after = ((path[index].value or 0) - 0.5 for index in (0, max(path)))
    if abs(after - before) < _UNCHANGED:
        return "persist without growing" if abs(before) >= _UNCHANGED else "stay closed"
    return "reverse" if after < 0 else "grow" if after > before else "narrow"


def _courses(pair: Pair, paths: Paths) -> list[Sentence]:
    opening = "The simulation below is an illustration, and no finding about this model."
    if not pair.start and pair.clarity <= 0:
        return [Sentence(f"{opening} No two groups’ recorded outcomes clearly differ, so it starts from a chance gap.")]
    course, if_equal = _course(paths["proportional"]), _course(paths["proportional" + EQUAL])
    text = (
        f"If attention, such as checks or offers, were shared in proportion to recorded outcomes, the gap between "
        f"{pair.who[0]} and {pair.who[1]} would {course}"
    )
    if course == if_equal:
        text += ", whether or not the two groups really differ."
    else:
        text += f". If the two groups really do not differ, the gap in the first records would {if_equal}."
    return [
        Sentence(opening),
        sentence(text, paths["proportional"][0], otherwise="It is withheld, to protect a few people."),
    ]


def _table(pair: Pair, paths: Paths, options: FeedbackOptions) -> Table:
    ways = {
        "proportional": "In proportion to the records",
        "top-ranked": f"{options.to_top * 100:g}% goes first to the top-ranked group",
        "exploration": f"{options.exploration * 100:g}% is spread evenly, to explore",
    }
    rows = tuple(
        row(words, paths[name][0].bare, *(paths[name + suffix][options.rounds].cell for suffix in ("", EQUAL)))
        for name, words in ways.items()
    )
    title = f"Simulation: the share of attention on {pair.who[0]} after {count(options.rounds, 'round')}"
    note = f"The rest goes to {pair.who[1]}, so 50% is even. {_ASSUMPTIONS}"
    return Table(title, ("How attention is shared", "At the start", *_CASES.values()), rows, note, (3, 1.2, 2.4, 2.4))


def _chart(pair: Pair, paths: Paths, options: FeedbackOptions) -> Chart:
    def panel(title: str, suffix: str) -> Panel:
        lines = tuple(
            Series(
                name.capitalize(),
                tuple(measurement.point(index) for index, measurement in paths[name + suffix].items()),
            )
            for name in rules_of(options)
        )
        return Panel(
            "lines", lines, title, "share", x_label="Round", x_unit="count", guides=(Guide(0.5, "Even split"),)
        )

    title = f"Simulation: the share of attention on {pair.who[0]}, round by round"
    panels = tuple(panel(case, suffix) for suffix, case in _CASES.items())
    return Chart(title, f"Against {pair.who[1]}. {_ASSUMPTIONS}", panels, in_annex=True)
