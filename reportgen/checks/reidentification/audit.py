"""The figures of one table, as it is and in ever coarser versions."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from reportgen.analysis.equivalence import Combinations, Crowds, Field, Level, fits_in_memory
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Dataset
from reportgen.data.coding import combine
from reportgen.spec.anonymise import Coarser
from reportgen.stats.estimates import exact
from reportgen.stats.weights import Ints
from reportgen.text.words import series

_SIZES = {"2 to 4": (2, 5), "5 to 9": (5, 10), "10 to 19": (10, 20), "20 or more": (20, np.inf)}

# By metric, and by sensitive column where there is one.
Found = dict[tuple[str, str | None], Measurement]

_MOST_RUNGS = 4


@dataclass
class TableAudit:
    result: CheckResult
    dataset: Dataset
    person: str | None
    """The id column, if anyone has several rows."""
    known: Mapping[str, str]
    """Each quasi-identifier, and what a reader would call it."""
    secret: Mapping[str, str]
    """The same for the sensitive columns."""
    target: int
    min_people: int
    says: Callable[["TableAudit", str, float, str | None, str | None], str]
    """Takes the metric, the value, the variant and the feature."""
    found: Found = field(default_factory=dict)
    """The figures of the table as it is."""

    @property
    def table(self) -> str:
        return self.dataset.name

    @cached_property
    def cells(self) -> Combinations | None:
        """None where they are too many to hold. Then only the sizes of the classes are measured."""

        columns = self.dataset, [*self.known, *self.secret], self.person
        return Combinations.of(*columns) if fits_in_memory(*columns) else None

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
        self.found = self._sizes(crowds, None) | dict(() if classes is None else self._variety(classes, None))
        self.found["average_risk", None] = self.add("average_risk", crowds.classes.sum() / heads.sum())
        self.add("worst_risk", 1 / crowds.sizes[0])
        self.add("classes", crowds.classes.sum())
        for name, (low, high) in _SIZES.items():
            share = heads[(low <= crowds.sizes) & (crowds.sizes < high)].sum() / heads.sum()
            self.add("class_size_share", share, variant=name)

    def _in_engine(self, columns: int) -> Crowds:

        return Crowds.in_engine(self.dataset, list(self.known)[:columns], self.person)

    def add(
        self, metric: str, value: float, variant: str | None = None, feature: str | None = None, n: int = 0
    ) -> Measurement:
        estimate, says = exact(value, n or self.people), self.says(self, metric, value, variant, feature)
        return self.result.add(
            metric, estimate, dataset=self.table, variant=variant, feature=feature, aside=bool(variant), says=says
        )

    def measure(self, classes: Ints, variant: str) -> Found:
        assert self.cells
        return self._sizes(self.cells.crowds(classes), variant) | dict(self._variety(classes, variant))

    def _sizes(self, crowds: Crowds, variant: str | None) -> Found:
        unique, at_risk = crowds.people_under(2), crowds.people_under(self.target)
        figures = {"k": crowds.sizes[0], "unique_count": unique, "unique_share": unique / self.people}
        figures["at_risk_share"] = at_risk / self.people
        return {(name, None): self.add(name, value, variant) for name, value in figures.items()}

    def _variety(self, classes: Ints, variant: str | None) -> Iterator[tuple[tuple[str, str], Measurement]]:
        assert self.cells
        for each in self.sensitive:
            mix, sizes = self.cells.mix(classes, each.codes), self.cells.sizes(classes)
            distinct, top, add = mix.distinct, mix.top_share, partial(self.add, variant=variant, feature=each.name)
            yield ("l", each.name), add("l", distinct.min())
            yield ("t", each.name), add("t", round(mix.distance(ordered=each.is_number).max(), 12))
            yield ("disclosed_count", each.name), add("disclosed_count", self.cells.people(distinct[classes] == 1))
            if (is_large := sizes >= self.min_people).any():
                highest = top[is_large].max()
                people = int(sizes[is_large & (top == highest)].max())
                yield ("top_share", each.name), add("top_share", highest, n=people)

    def climb(self) -> Iterator[tuple[str, Measurement]]:
        """The share of unique people as each quasi-identifier is added, in the spec's order."""
        if self.cells:
            so_far = accumulate((each.codes for each in self.quasi[:-1]), lambda a, b: combine([a, b]))
            steps = [*map(self.cells.crowds, so_far)]
        else:
            steps = [*map(self._in_engine, range(1, len(self.known)))]
        for (column, name), crowds in zip(self.known.items(), (*steps, self._crowds), strict=True):
            yield name, self.add("unique_share", crowds.people_under(2) / self.people, "so far", feature=column)


@dataclass(frozen=True)
class Rung:
    change: str
    found: Found
    loss: Measurement


def _declared(audit: TableAudit, steps: Sequence[Mapping[str, Coarser]]) -> Iterator[list[Level]]:
    ways: dict[str, Coarser] = {}
    for index, step in enumerate(steps):
        ways |= step
        key = ("checks", "reidentification", "ladder", index)
        yield [each.level(ways.get(each.name), key) for each in audit.quasi]


def _automatic(audit: TableAudit) -> list[list[Level]]:
    """Coarsen whichever column has the most values left, as Sweeney's Datafly does, until the target is reached."""

    def is_enough(levels: list[Level]) -> bool:
        assert audit.cells
        return bool(audit.cells.sizes(combine(level.codes for level in levels)).min() >= audit.target)

    if (audit.found["k", None].value or 0) >= audit.target:
        return []
    remaining, path = [each.levels() for each in audit.quasi], []
    while unfinished := [levels for levels in remaining if len(levels) > 1]:
        max(unfinished, key=lambda levels: levels[0].size).pop(0)
        path.append([levels[0] for levels in remaining])
    path = path[: bisect_left(path, True, key=is_enough) + 1]
    shown = np.unique(np.ceil(np.arange(1, _MOST_RUNGS + 1) * len(path) / _MOST_RUNGS)).astype(int)
    return [path[step - 1] for step in shown if step]


def ladder(audit: TableAudit, steps: Sequence[Mapping[str, Coarser]] | None) -> list[Rung]:
    rungs = []
    before: list[Coarser | None] = [None] * len(audit.quasi)
    for number, levels in enumerate(_automatic(audit) if steps is None else _declared(audit, steps), 1):
        variant, classes = f"step {number}", combine(level.codes for level in levels)
        change = series(level.words for level, way in zip(levels, before, strict=True) if level.way != way)
        loss = audit.add("information_loss", float(np.mean([level.loss for level in levels])), variant)
        rungs.append(Rung(change or "no change", audit.measure(classes, variant), loss))
        before = [level.way for level in levels]
    return rungs
