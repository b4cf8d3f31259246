"""Who is in the data, and what happened to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet, sentence
from reportgen.checks.outcomes import classes_of
from reportgen.results import Block, Figure, Sentence, Table, row
from reportgen.stats.disparity import range_across
from reportgen.stats.estimates import exact, mean, proportion, rate, wilson, z_for
from reportgen.wording import capital, count, figure, percent, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally

UNDER_REPRESENTED = 0.8
UNEVEN_COVERAGE = 0.2
MOSTLY_UNKNOWN = 0.2
_MOST_CLASS_COLUMNS = 4


def _outcome_readings(
    sheet: Sheet, inputs: Inputs, people: Tally, dataset: str, group: Group | None, coverage: Sequence[Reading] = ()
) -> list[Reading]:
    """Their n is the number with a known outcome, which would give back a withheld `coverage`."""
    known = people.labelled
    if people.label is None or known.label is None:
        return []
    sheet.count(people, inputs.task, dataset=dataset, group=group)
    if inputs.task.kind == "regression":
        return [
            sheet.add(
                "mean_outcome",
                mean(known.label, known.mass),
                dataset=dataset,
                group=group,
                aside=dataset != "test",
                needs=coverage,
            )
        ]
    return [
        sheet.add(
            "base_rate",
            rate(known.label == code, known.mass),
            dataset=dataset,
            group=group,
            label=label,
            needs=coverage,
            aside=dataset != "test",
        )
        for label, code in classes_of(inputs.task)
    ]


def _coverage(sheet: Sheet, people: Tally, dataset: str, group: Group | None, set_aside: int = 0) -> Reading:
    assert people.label is not None
    everyone = people.mass.people + set_aside
    share = proportion(people.mass.people, everyone) if set_aside else rate(~np.isnan(people.label), people.mass)
    return sheet.add("label_coverage", share, dataset=dataset, group=group, aside=dataset != "test")


def set_aside(inputs: Inputs) -> Iterator[Sentence]:
    for dataset in inputs.datasets.values():
        if rows := inputs.set_aside(dataset):
            yield Sentence(
                f"The {dataset.name} table has {count(rows, 'row')} with no outcome. So few are left out of the "
                "figures on decisions and groups too, since the difference between two figures would show who they are."
            )


def outcomes(sheet: Sheet, inputs: Inputs) -> tuple[list[Sentence], list[Table]]:
    task, answer = inputs.task, []
    by_table = {}
    for dataset in filter(None, (inputs.test, inputs.train)):
        people = inputs.tally(dataset)
        if not len(people.labelled):
            continue
        by_table[dataset.name] = readings = _outcome_readings(sheet, inputs, people, dataset.name, None)
        coverage = _coverage(sheet, people, dataset.name, None, inputs.set_aside(dataset))
        shares = np.array([reading.value or 0 for reading in readings])
        if task.kind != "regression":
            shares = np.r_[shares, 1 - shares] if task.kind == "binary" else shares
            imbalance = len(shares) / (len(shares) - 1) * ((shares - 1 / len(shares)) ** 2).sum()
            sheet.add("imbalance", exact(imbalance, readings[0].estimate.n), dataset=dataset.name, needs=readings)
        if dataset is inputs.test:
            answer += [_outcome_sentence(inputs, readings)]
            answer += [sentence(f"The outcome is known for {coverage.text}.", coverage)] if coverage.value != 1 else []
    if task.kind != "multiclass" or "test" not in by_table:
        return answer, []
    rows = tuple(
        row(name, *(found[code].cell for found in by_table.values())) for code, name in enumerate(task.classes)
    )
    return answer, [Table("How common each class is", ("Class", *map(capital, by_table)), rows)]


def _outcome_sentence(inputs: Inputs, readings: list[Reading]) -> Sentence:
    first, rarest = readings[0], min(readings, key=lambda reading: reading.value or 0)
    if inputs.task.kind == "regression":
        return sentence(f"The mean outcome is {first.text}.", first)
    if inputs.task.kind == "multiclass":
        return sentence(f"The rarest class, {quoted(str(rarest.key.label))}, is {rarest.text} of the outcomes.", rarest)
    lopsided = min(first.value or 0, 1 - (first.value or 0)) < 0.1
    warning = " With classes so uneven, accuracy alone says little." if lopsided else ""
    return sentence(
        f"People {inputs.task.outcome_words[1]} are {first.text} of those with a known outcome.{warning}", first
    )


def groups(sheet: Sheet, inputs: Inputs) -> Iterator[Block]:
    everyone = inputs.tally(inputs.test)
    has_blanks = everyone.label is not None and len(everyone.labelled) < len(everyone)
    rows: list[dict[str, str | Figure]] = []
    for attribute in inputs.attributes:
        shares, covered = _shares(sheet, inputs, attribute, "test"), []
        train = _shares(sheet, inputs, attribute, "train") if inputs.train and inputs.train.has(attribute.name) else {}
        represented = _representation(sheet, inputs, attribute, {"test": shares, "train": train})
        for group, people in everyone.split(attribute):
            size = sheet.add("rows", exact(group.rows, group.rows), group=group, aside=True)
            cells: dict[str, str | Figure] = {"Group": f"{attribute.name}: {group.name}", "People": size.bare}
            cells["Share of test"] = shares[group.name].bare
            cells |= {"Share of train": train[group.name].bare} if group.name in train else {}
            cells |= {"Against the population": represented[group.name].cell} if group.name in represented else {}
            if has_blanks:
                covered.append(_coverage(sheet, people, "test", group))
                cells["Outcome known"] = covered[-1].bare
            for reading in _outcome_readings(sheet, inputs, people, "test", group, covered[-1:])[:_MOST_CLASS_COLUMNS]:
                cells[f"Class {reading.key.label}" if reading.key.label else reading.metric.title] = reading.cell
            rows.append(cells)
        if not inputs.labels_are_selective:
            _screen_coverage(sheet, inputs, attribute, covered)
    if rows:
        columns = tuple(dict.fromkeys(name for cells in sorted(rows, key=len, reverse=True) for name in cells))
        note = f"The base rate is the share of people {inputs.task.outcome_words[1]}." if "Base rate" in columns else ""
        widths = (
            2.6,
            *(2.3 if name in ("Base rate", "Mean outcome", "Against the population") else 1.2 for name in columns[1:]),
        )
        yield Table(
            "Who is in the data",
            columns,
            tuple(tuple(cells.get(name, "–") for name in columns) for cells in rows),
            note,
            widths,
        )


def _shares(sheet: Sheet, inputs: Inputs, attribute: Attribute, dataset: str) -> dict[str, Reading]:
    everyone, shares = inputs.tally(inputs.datasets[dataset]), {}
    mass = everyone.mass
    for group, people in everyone.split(attribute):
        share = wilson(min(people.mass.weight / mass.weight, 1.0), mass.effective, mass.people)
        says = f"{capital(group.who)} are {percent(share.value or 0)} of the {dataset} table"
        shares[group.name] = reading = sheet.add(
            "group_share", share, dataset=dataset, group=group, says=says, aside=dataset != "test"
        )
        if dataset == "test" and group.name == attribute.groups[-1]:
            advice = "Comparisons between the other groups leave them out, and may mislead."
            sheet.screens.append(Screen(reading, max=MOSTLY_UNKNOWN, advice=advice))
    return shares


def _representation(
    sheet: Sheet, inputs: Inputs, attribute: Attribute, shares: dict[str, dict[str, Reading]]
) -> dict[str, Reading]:
    """Each declared group's share of those whose group is known, against its share of the population."""
    on_test: dict[str, Reading] = {}
    for dataset in (name for name, found in shares.items() if found):
        everyone = inputs.tally(inputs.datasets[dataset])
        known = everyone[everyone.groups[attribute.name] != len(attribute.groups) - 1]
        for typed, expected in attribute.options.population.items():
            name = attribute.find(typed)
            if name not in attribute.groups[:-2] or name not in shares[dataset]:
                message = (
                    f"{quoted(typed)} is {percent(expected)} of the declared population by {attribute.name}, but the "
                    f"{dataset} table has too few such people to measure. Check the spelling, or collect more."
                )
                sheet.cannot_assess(
                    "representation_ratio", message, dataset=dataset, attribute=attribute.name, group=typed
                )
                continue
            group = shares[dataset][name].group
            share = rate(known.groups[attribute.name] == attribute.groups.index(name), known.mass)
            ratio = share.scaled(1 / expected)
            says = (
                f"{capital(group.who if group else name)} are {percent(share.value or 0)} of the {dataset} table and "
                f"{percent(expected)} of the population, a ratio of {figure(ratio.value or 0, 'ratio')}"
            )
            reading = sheet.add("representation_ratio", ratio, dataset=dataset, group=group, says=says)
            is_known = name in on_test and on_test[name].estimate.interval(z_for(len(on_test)))[1] < UNDER_REPRESENTED
            if not is_known:
                sheet.screens.append(Screen(reading, min=UNDER_REPRESENTED, advice="They are under-represented."))
            on_test |= {name: reading} if dataset == "test" else {}
    return on_test


def _screen_coverage(sheet: Sheet, inputs: Inputs, attribute: Attribute, covered: list[Reading]) -> None:
    large = [reading for reading in covered if reading.estimate.n >= inputs.min_people]
    spread = range_across([reading.estimate for reading in large])
    if spread.value is not None:
        says = f"The share whose outcome is known differs by {percent(spread.value)} between {attribute.name} groups"
        reading = sheet.add("label_coverage_range", spread, attribute=attribute.name, says=says, needs=large)
        sheet.screens.append(Screen(reading, max=UNEVEN_COVERAGE, advice="Their error rates may not be comparable."))
