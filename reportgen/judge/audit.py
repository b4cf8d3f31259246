"""Whether published counts fix a secret one, and what else to withhold so that they do not.

Counts are whole and never negative, so a sum of 0 gives away every part of it, which linear algebra alone would miss.
A secret is safe if some other table of people gives the same published counts and another value for it. Integer
programming looks for such a table: the audit and the secondary suppression of statistical disclosure control.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from reportgen.stats.estimates import Floats, Ints

MOST_WHOLE = 100
"""In a search over more places than this, a table with fractions of people counts as another table."""
_GOOD_ENOUGH = {"mip_rel_gap": 0.5}


@dataclass(frozen=True)
class View:
    """Sums over the kinds of people at one place, which are published together unless withheld at a cost."""

    place: int
    sums: Ints
    """A row of 0s and 1s for each."""
    cost: float
    """Infinite if it cannot be withheld."""


@dataclass(frozen=True)
class Secret:
    place: int
    kinds: Ints


@dataclass(frozen=True)
class LinkedTables:
    counts: Ints
    """The people of each kind, with a row for each place. Each row's total is public."""
    sums: Sequence[tuple[int, Sequence[int]]]
    """Each place that others add up to, and those others."""
    views: Mapping[Hashable, View]


def protect(tables: LinkedTables, secrets: Sequence[Secret], scopes: Sequence[Sequence[int]]) -> set[Hashable]:
    """The views to withhold. `scopes` are sets of places in which to look first, since a small search is quick."""
    withheld: set[Hashable] = set()
    left = list(secrets)
    for places in [*scopes, range(len(tables.counts))]:
        inside = set(places)
        if here := [secret for secret in left if secret.place in inside]:
            search = _Programme(tables, places, withheld)
            left = [secret for secret in left if secret.place not in inside] + search.protect(here)
    return withheld


class _Programme:
    """Over changes of at most one person of each kind at each of some places."""

    def __init__(self, tables: LinkedTables, places: Sequence[int], withheld: set[Hashable]) -> None:
        self.tables, self.withheld, self.width = tables, withheld, tables.counts.shape[1]
        self.start = {place: at * self.width for at, place in enumerate(places)}
        self.size = len(places) * self.width
        self.names = [name for name, view in tables.views.items() if view.place in self.start and name not in withheld]
        self.lowest = -np.minimum(tables.counts[list(places)].ravel(), 1)
        rows: list[dict[int, float]] = [dict.fromkeys(range(at, at + self.width), 1) for at in self.start.values()]
        for total, members in tables.sums:
            signs = {self.start[p]: 1 if p != total else -1 for p in (total, *members) if p in self.start}
            rows += [{at + kind: sign for at, sign in signs.items()} for kind in range(self.width) if signs]
        equations = len(rows)
        # Each view has a variable that is at least the change in any of its sums.
        for index, name in enumerate(self.names):
            view = tables.views[name]
            for kinds in view.sums:
                cells = (self.start[view.place] + np.flatnonzero(kinds)).tolist()
                rows += [{**dict.fromkeys(cells, sign), self.size + index: -1} for sign in (1, -1)]
        self.rules = scipy.optimize.LinearConstraint(
            self._matrix(rows), np.where(np.arange(len(rows)) < equations, 0, -np.inf), 0
        )

    def _matrix(self, rows: Sequence[Mapping[int, float]]) -> Any:
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        parts = (
            [v for row in rows for v in row.values()],
            np.array([at for row in rows for at in row], np.int32),
            starts,
        )
        return scipy.sparse.csr_matrix(parts, (len(rows), self.size + len(self.names)), dtype=float)

    def _sums_of(self, secrets: Sequence[Secret]) -> Any:
        return self._matrix(
            [dict.fromkeys((self.start[s.place] + np.flatnonzero(s.kinds)).tolist(), 1) for s in secrets]
        )

    def _solve(self, costs: Floats, slack: Floats, *more: Any) -> Floats | None:
        bounds = scipy.optimize.Bounds(np.r_[self.lowest, 0 * slack], np.r_[np.ones(self.size), slack])
        # Without the demand for whole numbers it is far quicker, and nearly always gives them anyway.
        for integrality in (None, np.arange(len(costs)) < self.size):
            found = scipy.optimize.milp(
                costs, constraints=[self.rules, *more], bounds=bounds, integrality=integrality, options=_GOOD_ENOUGH
            )
            if found.x is None:
                return None
            if len(self.start) > MOST_WHOLE or np.allclose(found.x, found.x.round(), atol=1e-6):
                break
        return np.asarray(found.x)

    def _is_withheld(self) -> Floats:
        return np.array([name in self.withheld for name in self.names], float)

    def _fixed(self, secrets: list[Secret]) -> list[Secret]:
        """Pushing all of them at once, each with a random force, moves any that can move."""
        random, slack, failures = np.random.default_rng(0), self._is_withheld() * self.width, 0
        forces = np.empty(0)
        while secrets and failures < 2:
            sums = self._sums_of(secrets)
            forces = -forces if failures else random.uniform(1, 2, len(secrets)) * [self._way(s)[0] for s in secrets]
            change = self._solve(-(sums.T @ forces), slack)
            still = (
                secrets
                if change is None
                else [s for s, by in zip(secrets, sums @ change, strict=True) if abs(by) < 1e-6]
            )
            failures, secrets = (failures + 1) * (len(still) == len(secrets)), still
        return secrets

    def _way(self, secret: Secret) -> list[int]:
        counts = self.tables.counts[secret.place]
        return [way for way, room in ((1, counts @ (1 - secret.kinds)), (-1, counts @ secret.kinds)) if room]

    def protect(self, secrets: list[Secret]) -> list[Secret]:
        """Withholds what it can, and gives the secrets that need a wider search."""
        prices = np.array([self.tables.views[name].cost for name in self.names])
        slack, unmoved = np.isfinite(prices) * float(self.width), []
        fixed = self._fixed(secrets)
        while fixed:
            secret, *fixed = fixed
            costs = np.r_[np.zeros(self.size), np.nan_to_num(prices, posinf=0) * (1 - self._is_withheld())]
            moved = (scipy.optimize.LinearConstraint(way * self._sums_of([secret]), 1) for way in self._way(secret))
            changes = [change for rule in moved if (change := self._solve(costs, slack, rule)) is not None]
            if not changes:
                unmoved.append(secret)
                continue
            change = min(changes, key=lambda each: costs @ each)
            before = len(self.withheld)
            self.withheld.update(name for name in self.names if self._changes(self.tables.views[name], change))
            fixed = self._fixed(fixed) if len(self.withheld) > before else fixed
        return unmoved

    def _changes(self, view: View, change: Floats) -> bool:
        return bool(
            (abs(view.sums @ change[self.start[view.place] : self.start[view.place] + self.width]) > 1e-6).any()
        )
