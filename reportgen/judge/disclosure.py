"""Set out the published figures as tables of counts, to find those that would fix a count about a few people."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from reportgen.core.result import Census, Measurement, Topic
from reportgen.data.groups import Group
from reportgen.judge.audit import LinkedTables, Secret, View, protect
from reportgen.stats.estimates import Ints

Name = TypeVar("Name", bound=Hashable)

_HIT = np.array([[1, 0]])
_DECISIONS = "decisions"

Place = frozenset[tuple[str, str]]
"""A value on each dimension that divides people."""

_ATTRIBUTE = "attribute "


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
        by_dataset[census.dataset][place_of(census.group, census.period)] = census
    counted: dict[str | None, list[Measurement]] = defaultdict(list)
    alone: dict[Hashable, dict[Place, Measurement]] = defaultdict(dict)
    for measurement in (each for each in measurements if each.value is not None and not each.metric.headcount):
        key, place = measurement.key, place_of(measurement.group, measurement.key.period)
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
        group = hidden[0].group
        breadth = 30 if group is None else 1 if len(group.parts) > 1 else 8
        size = math.log1p(group.rows if group else hidden[0].estimate.n) / 30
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
    public = {place_of(m.group, m.key.period) for m in measurements if m.min_people and m.id not in withheld}
    for measurement in measurements:
        place = place_of(measurement.group, measurement.key.period)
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
        if 0 < census.unlabelled.sum(axis=0) @ census.counts < least and place not in public:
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
    few = [whole for whole in wholes if 0 < whole @ census.counts < least]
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


def place_of(group: "Group | None", period: str | None, label: str | None = None) -> Place:
    return place_among(group.parts if group else (), period, label)


def place_among(parts: tuple[tuple[str, str], ...], period: str | None, label: str | None) -> Place:
    others = [(name, value) for name, value in (("period", period), ("label", label)) if value is not None]
    return frozenset([*((_ATTRIBUTE + name, value) for name, value in parts), *others])


def sums_among(groups: Mapping[Place, "Group | None"]) -> list[Sum]:
    """Groups add up to the whole and to a merged group, intersections to their groups, and periods to the table."""
    merged, lines = [], defaultdict(list)
    for place, group in groups.items():
        members = group.members if group else ()
        if members:
            rest = place - place_of(group, None)
            merged.append(Sum(place, tuple(p for member in members if (p := rest | place_of(member, None)) in groups)))
        for part in sorted(place):
            if not (members and part[0].startswith(_ATTRIBUTE)):
                lines[place - {part}, part[0]].append(place)
    return [*merged, *(Sum(total, tuple(members)) for (total, _), members in lines.items())]
