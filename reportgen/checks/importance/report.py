from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.analysis.perturbation import Background
from reportgen.analysis.shapley import Shapley
from reportgen.checks.importance import ImportanceOptions
from reportgen.checks.importance.partial_dependence import CORRELATED, Curves, accumulated, is_correlated
from reportgen.core.phrases import output_name, shapley_method
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Attribute, Group, Inputs
from reportgen.data.features import spelt
from reportgen.results import Block, Chart, Panel, Point, Sentence, Series, Table, Unit, row
from reportgen.stats.estimates import Estimate
from reportgen.stats.weights import Ints
from reportgen.text.words import count, figure, quoted, series

_BARS, _COLUMNS, _VALUES, _GROUPS, _ATTRIBUTES, _TABLE_ROWS = 10, 4, 8, 4, 3, 16
_FEWEST_IN_CURVE = 30
_LOCAL = "Realistic changes only (ALE)"
Lines = Callable[[Curves, list[Any]], list[Series]]
NO_OUTCOMES = "Permutation importance needs test rows with known outcomes that differ. See `data.target`."


@dataclass
class Importance:
    inputs: Inputs
    background: Background
    shapley: Shapley
    shares: dict[str, Measurement] = field(default_factory=dict)
    """By feature, in order of Shapley importance."""
    pushes: dict[Group, dict[str, Measurement]] = field(default_factory=dict)
    scored_by: str = ""
    losses: dict[str, Measurement] = field(default_factory=dict)
    swings: list[tuple[Curves, Measurement]] = field(default_factory=list)

    @property
    def output(self) -> str:
        return f"the {output_name(self.background.predictor)}"


def _unit(background: Background) -> Unit:
    return "share" if background.is_chance else "amount"


def write(result: CheckResult, found: Importance, options: ImportanceOptions) -> None:
    result.section(
        "Which inputs matter most, and which way do they move the score?",
        _answer(found),
        (_ranking(found), *_effects(found), *_by_group(found)),
        cannot_show="What causes the outcome in real life. Inputs that carry the same information share the credit, "
        "and changing one alone can make up people who could not exist.",
        next_step="Ask someone who knows the field whether each leading input, and its direction, can be justified.",
    )
    how = shapley_method(found.shapley.scale, found.shapley.walks)
    result.method = f"Shapley values for {count(len(found.shapley.values))} in the test table are {how}."
    for loss in list(found.losses.values())[:1]:
        result.method += (
            f" Permutation importance is the fall in {found.scored_by} over {count(options.repeats, 'shuffle')} among "
            f"{count(loss.estimate.n)} with a known outcome; its interval allows for both the people and the shuffles."
        )
    for curves, _ in found.swings[:1]:
        result.method += (
            f" Partial dependence gives {count(len(curves.outputs))} each of up to {options.curve_points} common or "
            "rounded values in turn. Accumulated local effects (ALE) are added for a number whose rank has a "
            f"correlation ratio of {CORRELATED} or more with another input."
        )


def _answer(found: Importance) -> Iterator[Sentence]:
    used = [name for name in found.shares if found.shares[name].value]
    if not used:
        yield Sentence("No input moved the score of anyone sampled.")
        return
    leaders = [found.shares[name] for name in used[:3]]
    listed = series(f"{found.inputs.called(name)} ({share.text})" for name, share in zip(used, leaders, strict=False))
    yield sentence(f"The most influence on the scores comes from {listed}.", *leaders)
    if found.losses:
        name, loss = max(found.losses.items(), key=lambda item: item[1].value or 0)
        if loss.estimate.interval()[0] > 0:
            text = f"Shuffling {found.inputs.called(name)} costs the most accuracy: {loss.text} of {found.scored_by}."
            yield sentence(text, loss)
        else:
            yield sentence("Shuffling the input that seems most needed does not clearly cost any accuracy.", loss)
    for curves, swing in found.swings[:1]:
        averages, unit = curves.average(), _unit(found.background)
        low, high = (f"{figure(averages[end].value or 0, unit)} (at {_shown(curves, end)})" for end in curves.ends())
        if swing.value:
            yield sentence(
                f"If only {found.inputs.called(curves.feature.name)} is changed, {found.output} runs on average from "
                f"{low} to {high}.",
                swing,
            )
    if protected := [found.inputs.called(each.name) for each in found.inputs.attributes if each.name in used]:
        kind = "attribute" if len(protected) == 1 else "attributes"
        yield Sentence(f"The model uses the protected {kind} {series(protected)} directly.")


def _shown(curves: Curves, place: int) -> str:
    text = spelt(curves.grid[place], is_number=curves.feature.is_number)
    return text if curves.feature.is_number else quoted(text)


def _ranking(found: Importance) -> Chart:
    needed = sorted(found.losses, key=lambda name: -(found.losses[name].value or 0))[:3]
    names = [name for place, name in enumerate(found.shares) if place < _BARS or name in needed]
    shares = Series("", tuple(found.shares[name].point(found.inputs.spec.called(name)) for name in names))
    panels = [Panel("bars", (shares,), "Share of influence on the scores", "share")]
    if found.losses:
        losses = Series("", tuple(found.losses[name].point(found.inputs.spec.called(name)) for name in names))
        panels.append(Panel("bars", (losses,), f"Fall in {found.scored_by} when shuffled", "number"))
    rest = len(found.shares) - len(names)
    caption = "Influence is measured by Shapley values. Lines are 95% intervals."
    more = f" Figures for {count(rest, 'further input')} are in measures.csv." if rest else ""
    return Chart("The leading inputs", caption + more, tuple(panels))


def _shortened(curves: Curves) -> Curves:
    """Of many categories, those that move the most people's scores furthest, and the two that the answer may quote."""
    if curves.feature.is_number or len(curves.grid) <= _VALUES:
        return curves
    averages = np.average(curves.outputs, axis=0, weights=curves.weights.w)
    sizes = np.sort(np.bincount(curves.feature.codes))[::-1][: len(averages)]
    effects = sizes * (averages - np.average(averages, weights=sizes)) ** 2
    effects[list(curves.ends())] = np.inf
    return curves.at(np.sort(np.argsort(-effects, kind="stable")[:_VALUES]))


def _left_out(found: Importance, drawn: Sequence[Curves]) -> str:
    """A caption's words on the categories that a chart does not show."""
    features = [each for each in drawn if not each.feature.is_number and each.feature.codes.max() >= len(each.grid)]
    names = series(found.inputs.called(each.feature.name) for each in features)
    return names and f" Not every category of {names} is shown: the rarest are left out, then those that matter least."


def _places(curves: Curves, name: str) -> list[Any]:
    """Where each value stands on a chart."""
    if curves.feature.is_number:
        return [float(value) for value in curves.grid]
    return [f"{name}: {spelt(value, is_number=False)}" for value in curves.grid]


def _line(name: str, places: Sequence[Any], estimates: Sequence[Estimate]) -> Series:
    return Series(name, tuple(Point(x, e.value, *e.interval(), e.n) for x, e in zip(places, estimates, strict=True)))


def _overall(background: Background) -> Lines:
    def lines(curves: Curves, places: list[Any]) -> list[Series]:
        rows = len(curves.outputs)
        found = [_line("Average", places, curves.average())]
        if curves.feature.is_number and rows // 10 >= background.least:
            for name, share in (("Highest tenth of people", 0.9), ("Lowest tenth", 0.1)):
                edge = zip(places, curves.quantile(share), strict=False)
                found.append(Series(name, tuple(Point(x, float(y), n=rows // 10) for x, y in edge)))
        if curves.feature.is_number and is_correlated(curves.feature, background, rows):
            local = accumulated(curves, float(np.average(background.outputs[:rows], weights=curves.weights.w)))
            if local:
                found.append(_line(_LOCAL, [x for x, _ in local], [e for _, e in local]))
        return found

    return lines


def _panels(found: Importance, drawn: Sequence[Curves], lines: Lines) -> tuple[Panel, ...]:
    """A panel for each number, or one for all the categories."""
    background, named = found.background, {found.inputs.spec.called(each.feature.name): each for each in drawn}
    made = {name: lines(each, _places(each, name)) for name, each in named.items()}
    if drawn[0].feature.is_number:
        return tuple(Panel("lines", tuple(each), name, _unit(background)) for name, each in made.items())
    points: dict[str, list[Point]] = {}
    for line in (line for each in made.values() for line in each):
        points.setdefault(line.name, []).extend(line.points)
    return (Panel("dots", tuple(Series(name, tuple(each)) for name, each in points.items()), unit=_unit(background)),)


def _kinds(found: Importance) -> list[list[Curves]]:
    """The curves of numbers, then those of categories, where there are any."""
    kinds = ([_shortened(c) for c, _ in found.swings if c.feature.is_number is wanted] for wanted in (True, False))
    return [kind for kind in kinds if kind]


def _effects(found: Importance) -> Iterator[Chart]:
    first, *others = _kinds(found) or [[]]
    for place, drawn in enumerate(filter(None, [first[:3], first[3:], *others])):
        panels = _panels(found, drawn, _overall(found.background))
        caption = f"Shows {found.output}, when everyone is given each value and nothing else changes."
        if any(line.name == _LOCAL for panel in panels for line in panel.series):
            caption += " Where an input is tied to others, the ALE line moves people only to values near their own."
        caption += _left_out(found, drawn)
        kind = "numbers" if drawn[0].feature.is_number else "categories"
        yield Chart(
            f"How {'further' if place else 'the leading'} {kind} move the score", caption, panels, in_annex=place > 0
        )


def _drawable(found: Importance, attribute: Attribute, rows: int) -> list[tuple[Group, Ints]]:
    """The largest groups. Taking their curves from everyone's must not leave the curve of a few people."""
    least = found.background.least
    large = [
        (g, np.flatnonzero(inside))
        for g, inside in found.background.people[:rows].members(attribute)
        if g.people >= max(least, _FEWEST_IN_CURVE)
    ]
    large = sorted(large, key=lambda each: -each[0].people)[:_GROUPS]
    return large[:-1] if 0 < rows - sum(group.people for group, _ in large) < least else large


def _group_lines(groups: Sequence[tuple[Group, Ints]]) -> Lines:
    return lambda curves, places: [_line(group.name, places, curves.among(rows).average()) for group, rows in groups]


def _by_group(found: Importance) -> Iterator[Block]:
    names = list(found.shares)[:_COLUMNS]
    largest = sorted(found.pushes, key=lambda group: -group.people)[:_TABLE_ROWS]
    rows = [
        row(f"{found.inputs.spec.called(group.attribute)}: {group.name}", *(pushes[name].bare for name in names))
        for group, pushes in found.pushes.items()
        if group in largest
    ]
    if rows:
        scale = "" if found.shapley.scale == "score" else f", on the {found.shapley.scale} scale"
        note = f"Average Shapley values less everyone’s{scale}. Above 0, the input raises {found.output}."
        columns = ("Group", *(found.inputs.spec.called(name) for name in names))
        yield Table("How the leading inputs push each group’s scores", columns, tuple(rows), note, in_annex=True)
    for attribute in found.inputs.attributes[:_ATTRIBUTES]:
        kinds = ([c for c in kind if c.feature.name != attribute.name] for kind in _kinds(found))
        drawn = next(filter(None, kinds), [])[:3]
        if drawn and len(groups := _drawable(found, attribute, len(drawn[0].outputs))) > 1:
            caption = f"Shows {found.output}, averaged within each of the largest groups." + _left_out(found, drawn)
            panels = _panels(found, drawn, _group_lines(groups))
            title = f"How leading inputs move the score, by {found.inputs.spec.called(attribute.name)}"
            yield Chart(title, caption, panels, in_annex=True)
