"""Set out the published figures as tables of counts, to find those that would fix a count about a few people.

Counts are whole and never negative, so a sum of 0 gives away every part of it, which linear algebra alone would miss.
A secret is safe if some other table of people gives the same published counts and another value for it. Integer
programming looks for such a table: the audit and the secondary suppression of statistical disclosure control.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy

from reportgen.core.result import Census, Measurement, Topic
from reportgen.data import Group
from reportgen.data.groups import Segment
from reportgen.stats.weights import Floats, Ints

MOST_WHOLE = 100
"""In a search over more places than this, a table with fractions of people counts as another table."""
_GOOD_ENOUGH = {"mip_rel_gap": 0.5}
Name = TypeVar("Name", bound=Hashable)

_HIT = np.array([[1, 0]])
_DECISIONS = "decisions"

Place = frozenset[tuple[str, str]]
"""A value on each dimension that divides people."""

_ATTRIBUTE = "attribute "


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


def giveaways(
    measurements: Sequence[Measurement],
    censuses: Iterable[Census],
    withheld: Mapping[str, str],
    benchmarks: Collection[str],
    least: int,
) -> Iterator[Measurement]:
    """The measurements to withhold as well."""
    by_dataset: dict[str | None, dict[Place, Census]] = defaultdict(dict)
    for census in censuses:
        by_dataset[census.dataset][place_of(census)] = census
    counted: dict[str | None, list[Measurement]] = defaultdict(list)
    alone: dict[Hashable, dict[Place, Measurement]] = defaultdict(dict)
    for measurement in (each for each in measurements if each.value is not None and not each.metric.headcount):
        key, place = measurement.key, place_of(measurement)
        own = by_dataset.get(key.dataset, {}).get(place)
        topics = _topics(measurement, own) if own else []
        if topics:
            counted[key.dataset].append(measurement)
        is_counted = bool(topics) and topics[0][0] == measurement.metric.reveals[0]
        if (
            not is_counted
            and measurement.metric.additive
            and measurement.metric.unit == "share"
            and measurement.estimate.n
        ):
            alone[key.check, key.metric, key.dataset, key.feature, key.label, key.variant][place] = measurement

    def cost(hidden: Sequence[Measurement]) -> float:
        """As few people's figures as can be, and if possible none that others are compared with."""
        if any(measurement.min_people for measurement in hidden):
            return math.inf
        if all(measurement.is_screened for measurement in hidden):
            # What a screen adds must not cost the pack its usual figures.
            return 0.01 * (10 if any(m.id in benchmarks for m in hidden) else 1)
        group = hidden[0].group
        breadth = 30 if group is None else 1 if len(group.parts) > 1 else 8
        size = math.log1p(group.people if group else hidden[0].estimate.n) / 30
        return (
            breadth * (1 if hidden[0].key.period else 3) * (4 if any(m.id in benchmarks for m in hidden) else 1) + size
        )

    for dataset, each in counted.items():
        yield from _among_kinds(each, by_dataset[dataset], withheld, cost, least)
    for rates in alone.values():
        yield from _in_one_rate(rates, withheld, cost)


def _topics(measurement: Measurement, census: Census) -> list[Topic]:
    """What it gives away. A figure about something else, such as another model's decisions, has none."""
    key, (own, *margins) = measurement.key, measurement.metric.reveals or ("",)
    if key.feature:
        return []
    variant = None if key.metric == "confusion" else key.variant
    if variant and (_DECISIONS, variant, None) not in census.sums:
        return []
    topics = [(name, variant if name != "labels" else None, None) for name in (own, *margins)]
    return [topic for topic in ([(own, None, key.label)] if own == "coverage" else topics) if topic in census.sums]


def _among_kinds(
    measurements: Sequence[Measurement],
    censuses: Mapping[Place, Census],
    withheld: Mapping[str, str],
    cost: Callable[[Sequence[Measurement]], float],
    least: int,
) -> Iterator[Measurement]:
    """Decisions, outcomes, errors and known outcomes all count the same people, so they are audited together."""
    shown: dict[tuple[Place, Topic], list[Measurement]] = defaultdict(list)
    small: dict[tuple[Place, Topic], Census] = {}
    secrets: dict[tuple[Place, bytes], Ints] = {}
    public = {place_of(m) for m in measurements if m.min_people and m.id not in withheld}
    for measurement in measurements:
        place = place_of(measurement)
        census = censuses[place]
        topics = _topics(measurement, census)
        for topic in topics if measurement.id not in withheld else ():
            shown[place, topic].append(measurement)
        if withheld.get(measurement.id) == "small" and not (topics[0][0] == _DECISIONS and place in public):
            small[place, topics[0]] = census
    for (place, topic), census in small.items():
        secrets |= {(place, kinds.tobytes()): kinds for kinds in _about_few(census, topic, least)}
    for place, census in censuses.items():
        # Selection rates count those with no outcome and error rates do not, so the difference is about them alone.
        if 0 < census.people(census.unlabelled.sum(axis=0)) < least and place not in public:
            secrets |= {(place, kinds.tobytes()): kinds for kinds in census.unlabelled}
    views = {name: (name[0], censuses[name[0]].sums[name[1]], each) for name, each in shown.items()}
    groups = {place: census.group for place, census in censuses.items()}
    counts = {place: census.counts for place, census in censuses.items()}
    yield from _protected(counts, sums_among(groups), views, [(place, k) for (place, _), k in secrets.items()], cost)


def _about_few(census: Census, topic: Topic, least: int) -> Iterator[Ints]:
    """Those of a topic's sums that are part of a set of too few people: everyone here, or a rate's denominator."""
    wholes = [np.ones_like(census.counts)]
    if topic[0] in ("labels", "errors"):
        labels = census.sums["labels", None, None]
        wholes.append(labels.sum(axis=0))
    if topic[0] == "errors":
        is_positive = census.sums[_DECISIONS, topic[1], None][0]
        wholes += [*labels, wholes[1] * is_positive, wholes[1] * (1 - is_positive)]
    few = [whole for whole in wholes if 0 < census.people(whole) < least]
    sums = [*census.sums[topic], *wholes[1:]]
    if topic[0] == "errors" and len(census.sums[topic]) == 4:
        sums.append(sums[1] + sums[2])  # Those about whom the model was right.
    yield from (kinds for kinds in sums if any((kinds <= whole).all() and (kinds < whole).any() for whole in few))


def _in_one_rate(
    rates: Mapping[Place, Measurement], withheld: Mapping[str, str], cost: Callable[[Sequence[Measurement]], float]
) -> Iterator[Measurement]:
    def counts(measurement: Measurement) -> Ints:
        people, share = measurement.estimate.n, measurement.value or 0.0
        hits = np.clip(round(share * people), share > 0, people - (share < 1))  # With weights, only 0 and 1 are exact.
        return np.array([hits, people - hits])

    if secrets := [(place, _HIT[0]) for place, measurement in rates.items() if withheld.get(measurement.id) == "small"]:
        views = {
            place: (place, _HIT, [measurement])
            for place, measurement in rates.items()
            if measurement.id not in withheld
        }
        sums = sums_among({place: measurement.group for place, measurement in rates.items()})
        yield from _protected(
            {place: counts(measurement) for place, measurement in rates.items()}, sums, views, secrets, cost
        )


def _protected(
    counts: Mapping[Place, Ints],
    sums: Iterable[tuple[Place, Sequence[Place]]],
    views: Mapping[Name, tuple[Place, Ints, Sequence[Measurement]]],
    secrets: Sequence[tuple[Place, Ints]],
    cost: Callable[[Sequence[Measurement]], float],
) -> Iterator[Measurement]:
    if not secrets:
        return
    index, table = {place: at for at, place in enumerate(counts)}, np.array(list(counts.values()))
    # What holds for everyone, such as that nobody was refused, says nothing of a few.
    exists = table.any(axis=0)
    wanted = [Secret(index[place], k[exists]) for place, k in secrets if 0 < k[exists].sum() < exists.sum()]
    whole = [(index[total], [index[p] for p in members]) for total, members in sums if total in index]
    tables = LinkedTables(
        table[:, exists],
        [(total, members) for total, members in whole if table[total].sum() == table[members].sum()],
        {name: View(index[place], kinds[:, exists], cost(each)) for name, (place, kinds, each) in views.items()},
    )
    scopes = defaultdict(list)
    for place, at in index.items():
        scopes[frozenset(dimension for dimension, _ in place)].append(at)
    hidden = protect(tables, wanted, list(scopes.values())) if wanted else ()
    yield from (measurement for name, (_, _, each) in views.items() if name in hidden for measurement in each)


class Sum(NamedTuple):
    total: Place
    members: tuple[Place, ...]


def place_of(of: "Measurement | Census") -> Place:
    period = of.period if isinstance(of, Census) else of.key.period
    return place_among(of.group.parts if of.group else (), period, segment=of.segment)


def place_among(
    parts: tuple[tuple[str, str], ...],
    period: str | None = None,
    label: str | None = None,
    segment: "Segment | None" = None,
) -> Place:
    others = [(name, value) for name, value in (("period", period), ("label", label)) if value is not None]
    others += [(f"segment {segment.column}", segment.value)] if segment else []
    return frozenset([*((_ATTRIBUTE + name, value) for name, value in parts), *others])


def sums_among(groups: Mapping[Place, "Group | None"]) -> list[Sum]:
    """Groups add up to the whole and to a merged group, intersections to their groups, and periods to the table."""
    merged, lines = [], defaultdict(list)
    for place, group in groups.items():
        members = group.members if group else ()
        if group and members:
            rest = place - place_among(group.parts)
            merged.append(
                Sum(place, tuple(p for member in members if (p := rest | place_among(member.parts)) in groups))
            )
        for part in sorted(place):
            if not (members and part[0].startswith(_ATTRIBUTE)):
                lines[place - {part}, part[0]].append(place)
    return [*merged, *(Sum(total, tuple(members)) for (total, _), members in lines.items())]
