"""The figures of one table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.checks.base import Reading, Sheet
from reportgen.stats.anonymity import combine
from reportgen.stats.estimates import exact
from reportgen.stats.mass import Ints
from reportgen.wording import count, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.dataset import Dataset
    from reportgen.inputs.generalising import Field
    from reportgen.inputs.lookalikes import Cells, Crowds

_SIZES = {"2 to 4": (2, 5), "5 to 9": (5, 10), "10 to 19": (10, 20), "20 or more": (20, np.inf)}

# By metric, and by sensitive column where there is one.
Found = dict[tuple[str, str | None], Reading]


@dataclass
class Audit:
    sheet: Sheet
    dataset: Dataset
    person: str | None
    """The id column, if anyone has several rows."""
    known: Mapping[str, str]
    """Each quasi-identifier, and what a reader would call it."""
    secret: Mapping[str, str]
    """The same for the sensitive columns."""
    target: int
    min_people: int
    found: Found = field(default_factory=dict)
    """The figures of the table as it is."""

    @property
    def table(self) -> str:
        return self.dataset.name

    @cached_property
    def cells(self) -> Cells | None:
        """None where they are too many to hold. Then only the sizes of the classes are measured."""
        from reportgen.inputs.lookalikes import Cells, fits_in_memory

        columns = self.dataset, [*self.known, *self.secret], self.person
        return Cells.of(*columns) if fits_in_memory(*columns) else None

    @cached_property
    def quasi(self) -> list[Field]:
        return [self.cells.field(name) for name in self.known] if self.cells else []

    @cached_property
    def sensitive(self) -> list[Field]:
        return [self.cells.field(name) for name in self.secret] if self.cells else []

    def __post_init__(self) -> None:
        classes = combine(each.codes for each in self.quasi) if self.cells else None
        self._crowds = crowds = (
            self.cells.crowds(classes) if self.cells and classes is not None else self._in_engine(len(self.known))
        )
        self.people, heads = int(crowds.people.sum()), crowds.sizes * crowds.classes
        self.found = self._sizes(crowds, None) | ({} if classes is None else self._variety(classes, None))
        self.found["average_risk", None] = self.add("average_risk", crowds.classes.sum() / heads.sum())
        self.add("worst_risk", 1 / crowds.sizes[0])
        self.add("classes", crowds.classes.sum())
        for name, (low, high) in _SIZES.items():
            share = heads[(low <= crowds.sizes) & (crowds.sizes < high)].sum() / heads.sum()
            self.add("class_size_share", share, variant=name)

    def _in_engine(self, columns: int) -> Crowds:
        from reportgen.inputs.lookalikes import Crowds

        return Crowds.in_engine(self.dataset, list(self.known)[:columns], self.person)

    def add(self, metric: str, value: float, variant: str | None = None, *, n: int = 0, **key: Any) -> Reading:
        estimate = exact(value, n or self.people)
        return self.sheet.add(metric, estimate, dataset=self.table, variant=variant, aside=bool(variant), **key)

    def _where(self, variant: str | None) -> str:
        return f"in the {self.table} table" + (f" at {variant}" if variant else "")

    def measure(self, classes: Ints, variant: str) -> Found:
        assert self.cells
        return self._sizes(self.cells.crowds(classes), variant) | self._variety(classes, variant)

    def _sizes(self, crowds: Crowds, variant: str | None) -> Found:
        k, unique, where = crowds.sizes[0], crowds.people_under(2), self._where(variant)
        figures = {
            "k": (k, f"the smallest set of look-alikes {where} has {count(k)}"),
            "unique_count": (unique, f"{count(unique)} {where} can be singled out by {series(self.known.values())}"),
            "unique_share": (unique / self.people, ""),
            "at_risk_share": (crowds.people_under(self.target) / self.people, ""),
        }
        return {(name, None): self.add(name, value, variant, says=says) for name, (value, says) in figures.items()}

    def _variety(self, classes: Ints, variant: str | None) -> Found:
        assert self.cells
        found: Found = {}

        def add(metric: str, value: float, feature: str, **rest: Any) -> None:
            found[metric, feature] = self.add(metric, value, variant, feature=feature, **rest)

        for each in self.sensitive:
            mix = self.cells.mix(classes, each.codes)
            distinct, top, sizes = mix.distinct, mix.top_share, self.cells.sizes(classes)
            fewest = f"{count(distinct.min(), 'value')} of {quoted(self.secret[each.name])}"
            says = f"the least varied set of look-alikes {self._where(variant)} has {fewest}"
            add("l", distinct.min(), each.name, says=says)
            add("t", round(mix.distance(ordered=each.is_number).max(), 12), each.name)
            add("disclosed_count", self.cells.people(distinct[classes] == 1), each.name)
            if (is_large := sizes >= self.min_people).any():
                highest = top[is_large].max()
                add("top_share", highest, each.name, n=int(sizes[is_large & (top == highest)].max()))
        return found

    def climb(self) -> Iterator[tuple[str, Reading]]:
        """The share of unique people as each quasi-identifier is added, in the spec's order."""
        if self.cells:
            so_far = accumulate((each.codes for each in self.quasi[:-1]), lambda a, b: combine([a, b]))
            steps = [*map(self.cells.crowds, so_far)]
        else:
            steps = [*map(self._in_engine, range(1, len(self.known)))]
        for (column, name), crowds in zip(self.known.items(), (*steps, self._crowds), strict=True):
            yield name, self.add("unique_share", crowds.people_under(2) / self.people, "so far", feature=column)
