"""Ever coarser versions of a table, each with the k that it reaches and the information that it costs."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading
from reportgen.checks.reidentification.audit import Audit, Found
from reportgen.spec.anonymise import Coarser
from reportgen.stats.anonymity import combine
from reportgen.wording import series

if TYPE_CHECKING:
    from reportgen.inputs.generalising import Level

_MOST_RUNGS = 4


@dataclass(frozen=True)
class Rung:
    change: str
    found: Found
    loss: Reading


def _declared(audit: Audit, steps: Sequence[Mapping[str, Coarser]]) -> Iterator[list[Level]]:
    ways: dict[str, Coarser] = {}
    for index, step in enumerate(steps):
        ways |= step
        key = ("checks", "reidentification", "ladder", index)
        yield [each.level(ways.get(each.name), key) for each in audit.quasi]


def _automatic(audit: Audit) -> list[list[Level]]:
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


def ladder(audit: Audit, steps: Sequence[Mapping[str, Coarser]] | None) -> list[Rung]:
    rungs = []
    before: list[Coarser | None] = [None] * len(audit.quasi)
    for number, levels in enumerate(_automatic(audit) if steps is None else _declared(audit, steps), 1):
        variant, classes = f"step {number}", combine(level.codes for level in levels)
        change = series(level.words for level, way in zip(levels, before, strict=True) if level.way != way)
        loss = audit.add("information_loss", float(np.mean([level.loss for level in levels])), variant)
        rungs.append(Rung(change or "no change", audit.measure(classes, variant), loss))
        before = [level.way for level in levels]
    return rungs
