"""The ways in which a table is divided, so that groups can be compared within each part."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from reportgen.data import strata
from reportgen.data.dataset import Dataset
from reportgen.data.groups import Attribute, Cells, Group, Segment, as_numbers
from reportgen.data.inputs import Inputs
from reportgen.data.periods import PERIOD
from reportgen.stats.weights import Ints

_SAMPLED, _MOST_SAMPLED_CELLS, _FAR_FROM_ALL = 50_000, 2_000_000, 1_000
_FINER = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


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
    """People within a band still differ, so only a stark gap in decisions counts."""
    is_secret: bool = False
    """Its figures could differ from published ones by a few people."""
    attribute: Attribute | None = None
    """One whose groups are compared in place of the spec's."""
    _splits: dict[object, dict[int, tuple[Group, Cells]]] = field(default_factory=dict, init=False)

    def split(self, scope: int, attributes: Sequence[Attribute]) -> dict[int, tuple[Group, Cells]]:
        """By `group_codes`."""
        if (name := (scope, *attributes)) not in self._splits:
            inside = self.people[self.codes == scope]
            found = inside.split(*attributes) if len(inside) else []
            self._splits[name] = {int(part.group_codes(attributes)[0]): (group, part) for group, part in found}
        return self._splits[name]


def with_periods(
    people: Cells, periods: Sequence[str], codes: Ints, segments: Sequence[Segment | None]
) -> Iterator[Division]:
    yield Division(people, codes, [Scope(None, segment) for segment in segments])
    if len(periods) > 1:
        scopes = [Scope(period, segment) for segment in segments for period in periods]
        yield Division(people, codes * len(periods) + people.groups[PERIOD], scopes)


def in_bands(inputs: Inputs, dataset: Dataset, done: Collection[str]) -> Iterator[Division]:
    """On a sample: by each column that is not `done`, and with each attribute's own bands cut finer."""
    people = inputs.sample(dataset, inputs.sample_size(_SAMPLED, _MOST_SAMPLED_CELLS))
    is_secret = 0 < dataset.rows - len(people) < _FAR_FROM_ALL
    for codes, segments in strata.banded(inputs, dataset, people, done):
        yield Division(people, codes, [Scope(None, each) for each in segments], is_coarse=True, is_secret=is_secret)
    for each in inputs.attributes_in(people):
        if each.options.bins and not each.options.permitted:
            values = people.source[each.name].take(people.positions)
            finer = each.with_edges(strata.round_edges(as_numbers(values).to_numpy(float, na_value=np.nan), _FINER))
            cells = replace(people, groups={each.name: finer.encode(values)})
            yield Division(
                cells, np.zeros(len(cells), np.int64), [Scope()], is_coarse=True, is_secret=True, attribute=finer
            )
