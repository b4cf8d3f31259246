"""Decide, in one pass over every check's readings, which figures the pack may not show.

A figure about too few people is withheld. Groups add up to the whole, intersections to their groups, periods to the
table and classes to the total, so further figures are withheld until no sum or difference gives one back. Then
more are, until none is fixed by the counts being whole and never negative.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

import numpy as np

from reportgen.checks.base import Reading, Sheet
from reportgen.checks.census import Census
from reportgen.governance.disclosure import giveaways
from reportgen.governance.places import Place, Sum, place_among, sums_among

Why = Literal["small", "complement"]
Family = tuple[str | None, ...]


@dataclass
class _Cell:
    """The figures of one family at one place. They give each other back, so they are shown or withheld together."""

    readings: list[Reading] = field(default_factory=list)
    is_yardstick: bool = False
    """Other groups are compared with it, so withholding it would take their comparisons too."""

    def people(self, metric: str) -> int:
        return max((r.estimate.n for r in self.readings if r.key.metric == metric), default=0)

    @property
    def size(self) -> tuple[int, int]:
        group = self.readings[0].group
        return group.rows if group else 0, min(reading.estimate.n for reading in self.readings)

    @property
    def is_free(self) -> bool:
        """A cell with an empty denominator follows from its margins, so withholding it hides nothing else."""
        return all(reading.value is not None for reading in self.readings)


def _is_about_too_few(reading: Reading, least: int) -> bool:
    estimate, group, least = reading.estimate, reading.group, reading.min_people or least
    if reading.metric.headcount:
        return False
    in_small_group = group is not None and estimate.n <= group.rows < least
    return in_small_group or (estimate.value is not None and 0 < min(estimate.n, estimate.fewest or estimate.n) < least)


def withhold(sheets: Sequence[Sheet], least: int) -> dict[str, Why]:
    """The ids of the readings to withhold, and why."""
    everything = [reading for sheet in sheets for reading in sheet.readings]
    withheld: dict[str, Why] = {}
    # A table that the law wants in full has a smallest group of its own.
    for own in dict.fromkeys(reading.min_people for reading in everything if reading.min_people):
        exempt = [replace(reading, min_people=None) for reading in everything if reading.min_people == own]
        withheld |= _withhold(exempt, exempt, [], {}, own)
    usual = [reading for reading in everything if not reading.min_people]
    return withheld | _withhold(
        usual, everything, [each for sheet in sheets for each in sheet.censuses], withheld, least
    )


def _withhold(
    readings: Sequence[Reading],
    everything: Sequence[Reading],
    censuses: Sequence[Census],
    others: Mapping[str, Why],
    least: int,
) -> dict[str, Why]:
    small = {reading.id for reading in readings if _is_about_too_few(reading, least)}
    yardsticks = {other.id for r in readings if r.group for other in r.needs if other.group not in (None, r.group)}
    families: dict[Family, dict[Place, _Cell]] = defaultdict(lambda: defaultdict(_Cell))
    for reading in readings:
        if reading.metric.additive and not reading.metric.headcount:
            cell = families[_families(reading)[0]][_place(reading)]
            cell.readings.append(reading)
            cell.is_yardstick |= reading.id in yardsticks

    secret: dict[Family, set[Place]] = defaultdict(set)

    # Margins first, since a figure that gives a withheld margin back is withheld with it.
    for family in sorted(
        families, key=lambda name: max(len(_families(c.readings[0])) for c in families[name].values())
    ):
        cells = families[family]
        inherited = {
            p for p, cell in cells.items() if any(_is_secret(r, _families(r)[1:], secret) for r in cell.readings)
        }
        primary = {p for p, cell in cells.items() if any(r.id in small for r in cell.readings)}
        if primary or inherited:
            secret[family] = _with_complements(cells, primary | inherited, inherited, small, least)

    withheld = _taken(readings, small, secret)
    if more := list(giveaways(everything, censuses, {**others, **withheld}, yardsticks, least)):
        for reading in more:
            secret[_families(reading)[0]].add(_place(reading))
        withheld = _taken(readings, small, secret)
    return withheld


def _is_secret(reading: Reading, among: Iterable[Family], secret: Mapping[Family, set[Place]]) -> bool:
    return any(_place(reading) in secret.get(family, ()) for family in among)


def _taken(readings: Sequence[Reading], small: Collection[str], secret: Mapping[Family, set[Place]]) -> dict[str, Why]:
    """The readings at secret places, and those that would give them back."""
    withheld: dict[str, Why] = {}
    for reading in readings:
        own, *margins = _families(reading)
        if reading.id in small or any(withheld.get(other.id) == "small" for other in reading.needs):
            withheld[reading.id] = "small"
        elif reading.value is None:
            # That a rate is undefined says that its denominator is empty, which is a margin.
            if _is_secret(reading, margins, secret) or any(o.value is None and o.id in withheld for o in reading.needs):
                withheld[reading.id] = "complement"
        elif _is_secret(reading, [own, *margins], secret) or any(other.id in withheld for other in reading.needs):
            withheld[reading.id] = "complement"
    return withheld


def _families(reading: Reading) -> list[Family]:
    """The reading's own family, then those that it also gives back."""
    key = reading.key
    own, *margins = reading.metric.reveals or (f"{key.check}/{key.metric}",)
    variants = dict.fromkeys((key.variant, None))
    return [
        (own, key.dataset, key.feature, key.variant),
        *((m, key.dataset, None, v) for m in margins for v in variants),
    ]


def _place(reading: Reading) -> Place:
    key, group = reading.key, reading.group
    parts = group.parts if group else ((key.attribute, key.group),) if key.attribute and key.group else ()
    return place_among(parts, key.period, key.label)


def _with_complements(
    cells: dict[Place, _Cell], secret: set[Place], inherited: Collection[Place], small: Collection[str], least: int
) -> set[Place]:
    sums = sums_among({place: cell.readings[0].group for place, cell in cells.items()})
    sums_at = defaultdict(list)
    for each in sums:
        for place in (each.total, *each.members):
            sums_at[place].append(each)

    def unknown(each: Sum) -> list[Place]:
        return [p for p in (each.total, *each.members) if p in secret and (p in inherited or cells[p].is_free)]

    def is_exposed(each: Sum) -> bool:
        hidden = unknown(each)
        if len(hidden) < 2 or each.total in secret:
            return len(hidden) == 1
        thin = {r.key.metric for place in hidden for r in cells[place].readings if r.id in small}
        return any(0 < sum(cells[place].people(metric) for place in hidden) < least for metric in thin)

    def cover(among: Iterable[Sum]) -> bool:
        """Withhold the cheapest cell: no total or yardstick, one that starts no new gap, and then the smallest."""

        def cost(place: Place, each: Sum) -> tuple[object, ...]:
            new_gaps = sum(not unknown(other) for other in sums_at[place])
            # In a sum of two, withholding one takes the other.
            pairs = [other.members for other in sums_at[place] if len(other.members) == 2 and place in other.members]
            takes_yardstick = any(cells[taken].is_yardstick for taken in chain([place], *pairs))
            # Among one attribute's own groups the smallest goes regardless, since it is then shown merged.
            return place == each.total, takes_yardstick and len(place) > 1, new_gaps, cells[place].size

        options = [
            (cost(place, each), place)
            for each in among
            for place in (*each.members, each.total)
            if place in cells and place not in secret and cells[place].is_free
        ]
        if options:
            secret.add(min(options, key=lambda option: option[0])[1])
        return bool(options)

    while True:
        changed = False
        for each in sums:
            while is_exposed(each) and cover([each]):
                changed = True
        if not changed and not any(cover(sums_at[place]) for place in _solvable([(s, unknown(s)) for s in sums])):
            return secret


def _solvable(equations: list[tuple[Sum, list[Place]]]) -> list[Place]:
    """The unknowns that several sums fix between them, though no one sum does."""
    equations = [(each, hidden) for each, hidden in equations if hidden]
    columns = {place: index for index, place in enumerate(dict.fromkeys(p for _, hidden in equations for p in hidden))}
    matrix = np.zeros((len(equations), len(columns)))
    for row, (each, hidden) in zip(matrix, equations, strict=True):
        for place in hidden:
            row[columns[place]] = -1 if place == each.total else 1
    # An unknown is fixed exactly when its unit vector lies in the row space.
    leverage = (
        (np.linalg.pinv(matrix @ matrix.T, 1e-9, hermitian=True) @ matrix * matrix).sum(axis=0) if columns else []
    )
    return [place for place, value in zip(columns, leverage, strict=True) if value > 1 - 1e-6]
