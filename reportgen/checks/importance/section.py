"""The importance check's part of the pack."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.checks.base import Sheet, sentence
from reportgen.checks.importance.curves import Curves, accumulated, is_correlated
from reportgen.checks.importance.measuring import Measured
from reportgen.inputs.feature_values import spelt
from reportgen.inputs.groups import Attribute, Group
from reportgen.inputs.study import Study
from reportgen.results import Block, Chart, Panel, Point, Section, Sentence, Series, Table, Unit, row
from reportgen.spec.naming import called
from reportgen.stats.estimates import Estimate
from reportgen.stats.mass import Ints
from reportgen.wording import count, figure, quoted, series

_BARS, _COLUMNS, _VALUES, _GROUPS, _ATTRIBUTES, _TABLE_ROWS = 10, 4, 8, 4, 3, 16
_FEWEST_IN_CURVE = 30
Lines = Callable[[Curves, list[Any]], list[Series]]


def write(sheet: Sheet, found: Measured) -> None:
    sheet.sections.append(
        Section(
            id="importance",
            chapter="dependence",
            check="importance",
            title="What the model uses most",
            question="Which inputs matter most, and which way do they move the score?",
            answer=tuple(_answer(found)),
            blocks=(_ranking(found), *_effects(found), *_by_group(found)),
            cannot_show=(
                "What causes the outcome in real life. Inputs that carry the same information share the credit, and "
                "changing one alone can make up people who could not exist."
            ),
            next_step=(
                "Ask someone who knows the field whether each leading input, and its direction, can be justified."
            ),
        )
    )


def _unit(study: Study) -> Unit:
    return "share" if study.is_chance else "amount"


def _answer(found: Measured) -> Iterator[Sentence]:
    used = [name for name in found.ranked if found.shares[name].value]
    if not used:
        yield Sentence("No input moved the score of anyone sampled.")
        return
    leaders = [found.shares[name] for name in used[:3]]
    listed = series(
        f"{quoted(called(found.spec, name))} ({share.text})" for name, share in zip(used, leaders, strict=False)
    )
    yield sentence(f"The most influence on the scores comes from {listed}.", *leaders)
    if found.losses:
        name, loss = max(found.losses.items(), key=lambda item: item[1].value or 0)
        if loss.estimate.interval()[0] > 0:
            yield sentence(
                f"Shuffling {quoted(called(found.spec, name))} costs the most accuracy: {loss.text} of "
                f"{found.yardstick}.",
                loss,
            )
        else:
            yield sentence("Shuffling the input that seems most needed does not clearly cost any accuracy.", loss)
    for curves, swing in found.swings[:1]:
        averages, unit = curves.average(), _unit(found.study)
        low, high = (f"{figure(averages[end].value or 0, unit)} (at {_shown(curves, end)})" for end in curves.ends())
        if swing.value:
            yield sentence(
                f"If only {quoted(called(found.spec, curves.feature.name))} is changed, {found.study.output_name} "
                "runs on average from "
                f"{low} to {high}.",
                swing,
            )
    if protected := [quoted(called(found.spec, each.name)) for each in found.attributes if each.name in used]:
        kind = "attribute" if len(protected) == 1 else "attributes"
        yield Sentence(f"The model uses the protected {kind} {series(protected)} directly.")


def _shown(curves: Curves, place: int) -> str:
    text = spelt(curves.grid[place], is_number=curves.feature.is_number)
    return text if curves.feature.is_number else quoted(text)


def _ranking(found: Measured) -> Chart:
    needed = sorted(found.losses, key=lambda name: -(found.losses[name].value or 0))[:3]
    names = [name for place, name in enumerate(found.ranked) if place < _BARS or name in needed]
    shares = Series("", tuple(found.shares[name].point(called(found.spec, name)) for name in names))
    panels = [Panel("bars", (shares,), "Share of influence on the scores", "share")]
    if found.losses:
        losses = Series("", tuple(found.losses[name].point(called(found.spec, name)) for name in names))
        panels.append(Panel("bars", (losses,), f"Fall in {found.yardstick} when shuffled", "number"))
    rest = len(found.ranked) - len(names)
    caption = "Influence is measured by Shapley values. Lines are 95% intervals."
    more = f" Figures for {count(rest, 'further input')} are in measures.csv." if rest else ""
    return Chart("The leading inputs", caption + more, tuple(panels))


def _shortened(curves: Curves) -> Curves:
    """Of many categories, those that move the most people's scores furthest, and the two that the answer may quote."""
    if curves.feature.is_number or len(curves.grid) <= _VALUES:
        return curves
    averages = np.average(curves.outputs, axis=0, weights=curves.mass.w)
    sizes = np.sort(np.bincount(curves.feature.codes))[::-1][: len(averages)]
    effects = sizes * (averages - np.average(averages, weights=sizes)) ** 2
    effects[list(curves.ends())] = np.inf
    return curves.at(np.sort(np.argsort(-effects, kind="stable")[:_VALUES]))


def _left_out(found: Measured, drawn: Sequence[Curves]) -> str:
    """A caption's words on the categories that a chart does not show."""
    features = [each for each in drawn if not each.feature.is_number and each.feature.codes.max() >= len(each.grid)]
    names = series(quoted(called(found.spec, each.feature.name)) for each in features)
    return names and f" Not every category of {names} is shown: the rarest are left out, then those that matter least."


def _places(curves: Curves, name: str) -> list[Any]:
    """Where each value stands on a chart."""
    if curves.feature.is_number:
        return [float(value) for value in curves.grid]
    return [f"{name}: {spelt(value, is_number=False)}" for value in curves.grid]


def _line(name: str, places: Sequence[Any], estimates: Sequence[Estimate]) -> Series:
    return Series(name, tuple(Point(x, e.value, *e.interval(), e.n) for x, e in zip(places, estimates, strict=True)))


def _overall(study: Study) -> Lines:
    def lines(curves: Curves, places: list[Any]) -> list[Series]:
        rows = len(curves.outputs)
        found = [_line("Average", places, curves.average())]
        if curves.feature.is_number and rows // 10 >= study.least:
            for name, share in (("Highest tenth of people", 0.9), ("Lowest tenth", 0.1)):
                edge = zip(places, curves.quantile(share), strict=False)
                found.append(Series(name, tuple(Point(x, float(y), n=rows // 10) for x, y in edge)))
        if curves.feature.is_number and is_correlated(curves.feature, study, rows):
            local = accumulated(curves, float(np.average(study.outputs[:rows], weights=curves.mass.w)))
            if local:
                found.append(_line("Realistic changes only (ALE)", [x for x, _ in local], [e for _, e in local]))
        return found

    return lines


def _panels(found: Measured, drawn: Sequence[Curves], lines: Lines) -> tuple[Panel, ...]:
    """A panel for each number, or one for all the categories."""
    study, named = found.study, {called(found.spec, each.feature.name): each for each in drawn}
    made = {name: lines(each, _places(each, name)) for name, each in named.items()}
    if drawn[0].feature.is_number:
        return tuple(Panel("lines", tuple(each), name, _unit(study)) for name, each in made.items())
    points: dict[str, list[Point]] = {}
    for line in (line for each in made.values() for line in each):
        points.setdefault(line.name, []).extend(line.points)
    return (Panel("dots", tuple(Series(name, tuple(each)) for name, each in points.items()), unit=_unit(study)),)


def _kinds(found: Measured) -> list[list[Curves]]:
    """The curves of numbers, then those of categories, where there are any."""
    kinds = ([_shortened(c) for c, _ in found.swings if c.feature.is_number is wanted] for wanted in (True, False))
    return [kind for kind in kinds if kind]


def _effects(found: Measured) -> Iterator[Chart]:
    first, *others = _kinds(found) or [[]]
    for place, drawn in enumerate(filter(None, [first[:3], first[3:], *others])):
        panels = _panels(found, drawn, _overall(found.study))
        caption = f"Shows {found.study.output_name}, when everyone is given each value and nothing else changes."
        if any("ALE" in line.name for panel in panels for line in panel.series):
            caption += " Where an input is tied to others, the ALE line moves people only to values near their own."
        caption += _left_out(found, drawn)
        kind = "numbers" if drawn[0].feature.is_number else "categories"
        yield Chart(
            f"How {'further' if place else 'the leading'} {kind} move the score", caption, panels, in_annex=place > 0
        )


def _drawable(found: Measured, attribute: Attribute, rows: int) -> list[tuple[Group, Ints]]:
    """The largest groups. Taking their curves from everyone's must not leave the curve of a few people."""
    least = found.study.least
    large = [each for each in found.groups(attribute, rows) if each[0].rows >= max(least, _FEWEST_IN_CURVE)]
    large = sorted(large, key=lambda each: -each[0].rows)[:_GROUPS]
    return large[:-1] if 0 < rows - sum(group.rows for group, _ in large) < least else large


def _group_lines(groups: Sequence[tuple[Group, Ints]]) -> Lines:
    return lambda curves, places: [_line(group.name, places, curves.among(rows).average()) for group, rows in groups]


def _by_group(found: Measured) -> Iterator[Block]:
    names = found.ranked[:_COLUMNS]
    largest = sorted(found.pushes, key=lambda group: -group.rows)[:_TABLE_ROWS]
    rows = [
        row(f"{called(found.spec, group.attribute)}: {group.name}", *(pushes[name].bare for name in names))
        for group, pushes in found.pushes.items()
        if group in largest
    ]
    if rows:
        scale = "" if found.scale == "score" else f", on the {found.scale} scale"
        note = f"Average Shapley values less everyone’s{scale}. Above 0, the input raises {found.study.output_name}."
        yield Table(
            "How the leading inputs push each group’s scores",
            ("Group", *(called(found.spec, name) for name in names)),
            tuple(rows),
            note,
            in_annex=True,
        )
    for attribute in found.attributes[:_ATTRIBUTES]:
        kinds = ([c for c in kind if c.feature.name != attribute.name] for kind in _kinds(found))
        drawn = next(filter(None, kinds), [])[:3]
        if drawn and len(groups := _drawable(found, attribute, len(drawn[0].outputs))) > 1:
            caption = f"Shows {found.study.output_name}, averaged within each of the largest groups." + _left_out(
                found, drawn
            )
            panels = _panels(found, drawn, _group_lines(groups))
            yield Chart(
                f"How leading inputs move the score, by {called(found.spec, attribute.name)}",
                caption,
                panels,
                in_annex=True,
            )
