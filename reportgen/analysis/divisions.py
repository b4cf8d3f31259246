"""The ways in which a table is divided, so that groups can be compared within each part."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from reportgen.data import strata
from reportgen.data.dataset import Dataset
from reportgen.data.groups import Attribute, Cells, Group, Segment
from reportgen.data.inputs import Inputs
from reportgen.data.periods import PERIOD
from reportgen.data.strata import Divided
from reportgen.stats.weights import Ints

_FAR_FROM_ALL = 1_000
_NEARLY_ALL, _FEWEST_ALONE = 0.95, 30


class Scope(NamedTuple):
    period: str | None = None
    segment: Segment | None = None

    @property
    def around(self) -> set["Scope"]:
        """The scopes of which this is a part."""
        return {Scope(self.period), Scope(segment=self.segment)} - {self}


@dataclass(frozen=True, eq=False)
class Division:
    """A table's cells, divided into the scopes within which groups are compared."""

    people: Cells
    codes: Ints
    scopes: Sequence[Scope]
    is_coarse: bool = False
    """People within a band still differ, so only a stark gap counts."""
    has_outcomes: bool = True
    """Whether figures on outcomes are compared too, and not only those on decisions."""
    is_secret: bool = False
    """Its figures could differ from published ones by a few people."""
    attribute: Attribute | None = None
    """The only one whose groups are compared. It may have finer bands than the spec's."""
    _splits: dict[object, dict[int, tuple[Group, Cells]]] = field(default_factory=dict, init=False)
    _places: dict[object, tuple[Ints, Ints]] = field(default_factory=dict, init=False)

    def split(self, scope: int, attributes: Sequence[Attribute]) -> dict[int, tuple[Group, Cells]]:
        """By `group_codes`."""
        if (name := (scope, *attributes)) not in self._splits:
            inside = self.people[self.codes == scope]
            found = inside.split(*attributes) if len(inside) else []
            self._splits[name] = {int(part.group_codes(attributes)[0]): (group, part) for group, part in found}
        return self._splits[name]

    def places(self, attributes: tuple[Attribute, ...]) -> tuple[Ints, Ints]:
        """The `group_codes` that anyone has, and each cell's place in a table of scopes by those groups."""
        if attributes not in self._places:
            every = self.people.group_codes(attributes)
            is_present = np.bincount(every) > 0
            places = self.codes * is_present.sum() + (np.cumsum(is_present) - 1)[every]
            self._places[attributes] = np.flatnonzero(is_present), places
        return self._places[attributes]


def with_periods(
    people: Cells, periods: Sequence[str], codes: Ints, segments: Sequence[Segment | None]
) -> Iterator[Division]:
    yield Division(people, codes, [Scope(None, segment) for segment in segments])
    if len(periods) > 1:
        scopes = [Scope(period, segment) for segment in segments for period in periods]
        yield Division(people, codes * len(periods) + people.groups[PERIOD], scopes)


def by_segment(inputs: Inputs, dataset: Dataset, people: Cells, columns: Mapping[str, Divided]) -> Iterator[Division]:
    """Of a sample. In production its outcomes may not be final."""
    is_near_all = 0 < dataset.rows - len(people) < _FAR_FROM_ALL
    for name, (codes, segments) in columns.items():
        scopes, has_outcomes = [Scope(None, each) for each in segments], dataset is inputs.test and dataset.has(name)
        yield Division(people, codes, scopes, is_coarse=True, has_outcomes=has_outcomes, is_secret=is_near_all)


def by_finer_bands(inputs: Inputs, dataset: Dataset, people: Cells) -> Iterator[Division]:
    for finer, cells in strata.in_finer_bands(inputs, people):
        if not finer.options.permitted:
            whole, is_test = np.zeros(len(people), np.int64), dataset is inputs.test
            yield Division(
                cells, whole, [Scope()], is_coarse=True, has_outcomes=is_test, is_secret=True, attribute=finer
            )


def in_bands(
    inputs: Inputs, dataset: Dataset, sample: tuple[Cells, Mapping[str, Divided]], done: Collection[str]
) -> Iterator[Division]:
    """The ways to divide a sample. The whole table is divided by the columns that are `done`."""
    (people, columns), attributes = sample, inputs.attributes_in(sample[0])
    yield from by_segment(inputs, dataset, people, {name: each for name, each in columns.items() if name not in done})
    few = [columns[name] for name in done if name in columns and name != inputs.spec.data.time][: strata.MOST_PAIRED]
    grouped = [strata.by_group(people, each) for each in attributes[: strata.MOST_PAIRED]]
    for pair in (*product(few, grouped), *combinations(grouped, 2)):
        if both := strata.crossed(*pair):
            # Its figures could be taken from those of the intersections.
            yield from (replace(each, is_secret=True) for each in by_segment(inputs, dataset, people, {"": both}))
    yield from by_finer_bands(inputs, dataset, people)
    for each in (attribute for attribute in attributes if not attribute.options.permitted):
        for codes, segments in (columns[name] for name in columns if dataset.has(name)):
            yield from _one_groups_own(people, each, codes, segments)


def _one_groups_own(
    people: Cells, attribute: Attribute, codes: Ints, segments: Sequence[Segment]
) -> Iterator[Division]:
    """Nobody else is on maternity leave, so women who are can be compared only with men as a whole."""
    groups, size = people.groups[attribute.name], len(attribute.groups)
    table = np.bincount(codes * size + groups, minlength=len(segments) * size).reshape(-1, size)
    is_own = (table >= _NEARLY_ALL * table.sum(axis=1, keepdims=True)) & (table >= _FEWEST_ALONE)
    for at, group in np.argwhere(is_own & (table.sum(axis=0) < len(codes) * 2 / 3)).tolist():
        segment = replace(segments[at], words=f"{segments[at].words}, which is all but unknown in other groups")
        compared = people[(groups != group) | (codes == at)]
        scopes = [Scope(None, segment)]
        yield Division(
            compared,
            np.zeros(len(compared), np.int64),
            scopes,
            is_coarse=True,
            has_outcomes=False,
            is_secret=True,
            attribute=attribute,
        )
