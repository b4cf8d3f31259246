"""The figures of one table."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.checks.base import Reading, Sheet
from reportgen.stats.anonymity import combine
from reportgen.stats.estimates import exact
from reportgen.stats.mass import Floats, Ints
from reportgen.wording import count, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.generalising import Field
    from reportgen.inputs.lookalikes import Cells

_SIZES = {"2 to 4": (2, 5), "5 to 9": (5, 10), "10 to 19": (10, 20), "20 or more": (20, np.inf)}

# By metric, and by sensitive column where there is one.
Found = dict[tuple[str, str | None], Reading]


@dataclass
class Audit:
    sheet: Sheet
    table: str
    cells: Cells
    quasi: list[Field]
    sensitive: list[Field]
    target: int
    min_people: int
    found: Found = field(default_factory=dict)
    """The figures of the table as it is."""

    def __post_init__(self) -> None:
        self.people = self.cells.people()
        classes = combine(each.codes for each in self.quasi)
        sizes = self.cells.sizes(classes)
        self.found = self.measure(classes, sizes)
        self.found["average_risk", None] = self.add("average_risk", len(sizes) / sizes.sum())
        self.add("worst_risk", 1 / sizes.min())
        self.add("classes", len(sizes))
        for name, (low, high) in _SIZES.items():
            self.add("class_size_share", sizes[(low <= sizes) & (sizes < high)].sum() / sizes.sum(), variant=name)

    def add(self, metric: str, value: float, variant: str | None = None, *, n: int = 0, **key: Any) -> Reading:
        estimate = exact(value, n or self.people)
        return self.sheet.add(metric, estimate, dataset=self.table, variant=variant, aside=bool(variant), **key)

    def measure(self, classes: Ints, sizes: Floats, variant: str | None = None) -> Found:
        found: Found = {}

        def add(metric: str, value: float, feature: str | None = None, **rest: Any) -> None:
            found[metric, feature] = self.add(metric, value, variant, feature=feature, **rest)

        size_of, k = sizes[classes], sizes.min()
        unique = self.cells.people(size_of == 1)
        where = f"in the {self.table} table" + (f" at {variant}" if variant else "")
        columns = series(each.name for each in self.quasi)
        add("k", k, says=f"the smallest set of look-alikes {where} has {count(k)}")
        add("unique_count", unique, says=f"{count(unique)} {where} can be singled out by {columns}")
        add("unique_share", unique / self.people)
        add("at_risk_share", self.cells.people(size_of < self.target) / self.people)
        for each in self.sensitive:
            mix = self.cells.mix(classes, each.codes)
            distinct, top = mix.distinct, mix.top_share
            fewest = f"{count(distinct.min(), 'value')} of {quoted(each.name)}"
            add("l", distinct.min(), each.name, says=f"the least varied set of look-alikes {where} has {fewest}")
            add("t", round(mix.distance(ordered=each.is_number).max(), 12), each.name)
            add("disclosed_count", self.cells.people(distinct[classes] == 1), each.name)
            if (is_large := sizes >= self.min_people).any():
                highest = top[is_large].max()
                add("top_share", highest, each.name, n=int(sizes[is_large & (top == highest)].max()))
        return found

    def climb(self) -> list[tuple[str, Reading]]:
        """The share of unique people as each quasi-identifier is added, in the spec's order."""
        steps, classes = [], np.zeros(len(self.cells.rows), np.int64)
        for each in self.quasi:
            classes = combine([classes, each.codes])
            unique = self.cells.people(self.cells.sizes(classes)[classes] == 1)
            steps.append((each.name, self.add("unique_share", unique / self.people, "so far", feature=each.name)))
        return steps
