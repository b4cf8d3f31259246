"""Decide, in one pass over every check's measurements, which figures the pack may not show.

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

from reportgen.core.result import Census, CheckResult, Measurement
from reportgen.judge.disclosure import Place, Sum, giveaways, place_among, sums_among

Why = Literal["small", "complement"]
Family = tuple[str | None, ...]


@dataclass
class _Cell:
    """The figures of one family at one place. They give each other back, so they are shown or withheld together."""

    measurements: list[Measurement] = field(default_factory=list)
    is_benchmark: bool = False
    """Other groups are compared with it, so withholding it would take their comparisons too."""

    def people(self, metric: str) -> int:
        return max((m.estimate.n for m in self.measurements if m.key.metric == metric), default=0)

    @property
    def size(self) -> tuple[int, int]:
        group = self.measurements[0].group
        return group.people if group else 0, min(measurement.estimate.n for measurement in self.measurements)

    @property
    def is_free(self) -> bool:
        """A cell with an empty denominator follows from its margins, so withholding it hides nothing else."""
        return all(measurement.value is not None for measurement in self.measurements)


def _is_about_too_few(measurement: Measurement, least: int) -> bool:
    estimate, group, least = measurement.estimate, measurement.group, measurement.min_people or least
    if measurement.metric.headcount:
        return False
    in_small_group = group is not None and estimate.n <= group.people < least
    return in_small_group or (estimate.value is not None and 0 < min(estimate.n, estimate.fewest or estimate.n) < least)


def withhold(results: Sequence[CheckResult], least: int) -> dict[str, Why]:
    """The ids of the measurements to withhold, and why."""
    everything = [measurement for result in results for measurement in result.measurements]
    withheld: dict[str, Why] = {}
    # A table that the law wants in full has a smallest group of its own.
    for own in dict.fromkeys(measurement.min_people for measurement in everything if measurement.min_people):
        exempt = [replace(measurement, min_people=None) for measurement in everything if measurement.min_people == own]
        withheld |= _withhold(exempt, exempt, [], {}, own)
    usual = [measurement for measurement in everything if not measurement.min_people]
    return withheld | _withhold(
        usual, everything, [each for result in results for each in result.censuses], withheld, least
    )


def _withhold(
    measurements: Sequence[Measurement],
    everything: Sequence[Measurement],
    censuses: Sequence[Census],
    others: Mapping[str, Why],
    least: int,
) -> dict[str, Why]:
    small = {measurement.id for measurement in measurements if _is_about_too_few(measurement, least)}
    benchmarks = {other.id for m in measurements if m.group for other in m.needs if other.group not in (None, m.group)}
    families: dict[Family, dict[Place, _Cell]] = defaultdict(lambda: defaultdict(_Cell))
    for measurement in measurements:
        if measurement.metric.additive and not measurement.metric.headcount:
            cell = families[_families(measurement)[0]][_place(measurement)]
            cell.measurements.append(measurement)
            cell.is_benchmark |= measurement.id in benchmarks

    secret: dict[Family, set[Place]] = defaultdict(set)

    def tells_a_margin(measurement: Measurement) -> bool:
        """A small group's margin is secret even if no check publishes it."""
        margins = _families(measurement)[1:]
        is_empty = measurement.value is None and measurement.id in small
        return _is_secret(measurement, margins, secret) or bool(margins and is_empty)

    # Margins first, since a figure that gives a withheld margin back is withheld with it.
    for family in sorted(
        families, key=lambda name: max(len(_families(c.measurements[0])) for c in families[name].values())
    ):
        cells = families[family]
        inherited = {p for p, cell in cells.items() if any(map(tells_a_margin, cell.measurements))}
        primary = {p for p, cell in cells.items() if any(m.id in small for m in cell.measurements)}
        if primary or inherited:
            secret[family] = _with_complements(cells, primary | inherited, inherited, small, least)

    withheld = _taken(measurements, small, secret)
    if more := list(giveaways(everything, censuses, {**others, **withheld}, benchmarks, least)):
        for measurement in more:
            secret[_families(measurement)[0]].add(_place(measurement))
        withheld = _taken(measurements, small, secret)
    return withheld


def _is_secret(measurement: Measurement, among: Iterable[Family], secret: Mapping[Family, set[Place]]) -> bool:
    return any(_place(measurement) in secret.get(family, ()) for family in among)


def _taken(
    measurements: Sequence[Measurement], small: Collection[str], secret: Mapping[Family, set[Place]]
) -> dict[str, Why]:
    """The measurements at secret places, and those that would give them back."""
    withheld: dict[str, Why] = {}
    for measurement in measurements:
        own, *margins = _families(measurement)
        if measurement.id in small or any(withheld.get(other.id) == "small" for other in measurement.needs):
            withheld[measurement.id] = "small"
        elif measurement.value is None:
            # That a rate is undefined says that its denominator is empty, which is a margin.
            if _is_secret(measurement, margins, secret) or any(
                o.value is None and o.id in withheld for o in measurement.needs
            ):
                withheld[measurement.id] = "complement"
        elif (
            measurement.is_secret
            or _is_secret(measurement, [own, *margins], secret)
            or any(other.id in withheld for other in measurement.needs)
        ):
            withheld[measurement.id] = "complement"
    return withheld


def _families(measurement: Measurement) -> list[Family]:
    """The measurement's own family, then those that it also gives back."""
    key = measurement.key
    own, *margins = measurement.metric.reveals or (f"{key.check}/{key.metric}",)
    variants = dict.fromkeys((key.variant, None))
    return [
        (own, key.dataset, key.feature, key.variant),
        *((m, key.dataset, None, v) for m in margins for v in variants),
    ]


def _place(measurement: Measurement) -> Place:
    key, group = measurement.key, measurement.group
    parts = group.parts if group else ((key.attribute, key.group),) if key.attribute and key.group else ()
    return place_among(parts, key.period, key.label, measurement.segment)


def _with_complements(
    cells: dict[Place, _Cell], secret: set[Place], inherited: Collection[Place], small: Collection[str], least: int
) -> set[Place]:
    sums = sums_among({place: cell.measurements[0].group for place, cell in cells.items()})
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
        thin = {m.key.metric for place in hidden for m in cells[place].measurements if m.id in small}
        return any(0 < sum(cells[place].people(metric) for place in hidden) < least for metric in thin)

    def cover(among: Iterable[Sum]) -> bool:
        """Withhold the cheapest cell: no total or benchmark, one that starts no new gap, and then the smallest."""

        def cost(place: Place, each: Sum) -> tuple[object, ...]:
            new_gaps = sum(not unknown(other) for other in sums_at[place])
            # In a sum of two, withholding one takes the other.
            pairs = [other.members for other in sums_at[place] if len(other.members) == 2 and place in other.members]
            takes_benchmark = any(cells[taken].is_benchmark for taken in chain([place], *pairs))
            # Among one attribute's own groups the smallest goes regardless, since it is then shown merged.
            is_usual = not all(measurement.is_screened for measurement in cells[place].measurements)
            return is_usual, place == each.total, takes_benchmark and len(place) > 1, new_gaps, cells[place].size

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
