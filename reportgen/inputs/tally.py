"""People in coded form: the grouped sums of a whole table, or the rows of a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.inputs.groups import Attribute, Group, who
from reportgen.stats.mass import Floats, Ints, Mass


@dataclass(frozen=True, eq=False)
class Tally:
    """Each cell holds people who are alike in every array. A part that the table lacks is None."""

    mass: Mass
    label: Floats | None
    """The class's code, or the amount for regression. NaN where the outcome is not known."""
    decision: Ints | None
    score: Floats | None
    """Higher means more likely positive. Multiclass: a column per class."""
    groups: Mapping[str, Ints]
    """Codes into `Attribute.groups`."""
    source: pd.DataFrame
    positions: Ints
    binned: Floats | None = None
    """Where a large table's scores were binned, the middle of each cell's bin, on its side of every cut-off."""

    @property
    def frame(self) -> pd.DataFrame:
        """The columns behind the cells: every column for a sample, and those grouped by for sums."""
        return self.source.take(self.positions).reset_index(drop=True)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> "Tally":
        def part(values: NDArray[Any] | None) -> Any:
            return None if values is None else values[index]

        groups = {name: codes[index] for name, codes in self.groups.items()}
        parts = part(self.label), part(self.decision), part(self.score)
        return Tally(self.mass[index], *parts, groups, self.source, self.positions[index], part(self.binned))

    @property
    def labelled(self) -> "Tally":
        """Those whose outcome is known."""
        if self.label is None:
            return replace(self[:0], label=np.empty(0))
        return self[~np.isnan(self.label)]

    def parts(self, codes: Ints) -> list[tuple[int, "Tally"]]:
        """The cells that share each code, in order of code."""
        order = np.argsort(codes, kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        return [(int(code), self[cells]) for code, cells in zip(present, np.split(order, starts[1:]), strict=False)]

    def split(self, *attributes: Attribute) -> list[tuple[Group, "Tally"]]:
        """The groups of one attribute, or the intersections of several, that have anyone in them."""
        shape = [len(attribute.groups) for attribute in attributes]
        codes = np.ravel_multi_index([self.groups[attribute.name] for attribute in attributes], shape)
        everyone = self.mass.people
        return [
            (_group(attributes, np.unravel_index(code, shape), part.mass.people, everyone), part)
            for code, part in self.parts(np.asarray(codes))
        ]


def _group(attributes: Sequence[Attribute], codes: Sequence[Any], rows: int, everyone: int) -> Group:
    members = [(attribute, attribute.groups[code]) for attribute, code in zip(attributes, codes, strict=True)]
    return Group(tuple((attribute.name, value) for attribute, value in members), who(members), rows, rows / everyone)
