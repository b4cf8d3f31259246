"""Where a figure stands among the ways of dividing people, and which places add up to which."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from reportgen.inputs.groups import Group

Place = frozenset[tuple[str, str]]
"""A value on each dimension that divides people."""

_ATTRIBUTE = "attribute "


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
