"""Whether the outcomes known so far can stand for everyone's."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.monitoring.periods import PERIOD, Timeline

if TYPE_CHECKING:
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Ints

# How often outcomes are known for the worst-covered part, relative to the best.
NEXT_TO_NONE, NEARLY_ALL = 0.1, 0.8
_TELLING = 30


def _coverage(people: Tally, codes: Ints) -> dict[int, float]:
    """How often the outcome is known under each code, relative to the code under which it is known most."""
    if people.label is None:
        return {}
    rows, known = (np.bincount(codes, people.mass.n * keep) for keep in (True, ~np.isnan(people.label)))
    shares = {int(code): float(known[code] / rows[code]) for code in np.flatnonzero(rows)}
    best = max((share for code, share in shares.items() if rows[code] >= min(_TELLING, rows.max())), default=0)
    return {code: share / best for code, share in shares.items()} if best else {}


def still_arriving(people: Tally, timeline: Timeline) -> list[str]:
    """The latest periods, if they have some outcomes but clearly fewer than an earlier one has."""
    shares = _coverage(people, people.groups[PERIOD])
    latest = takewhile(lambda code: shares.get(code, 0) < NEARLY_ALL, reversed(range(len(timeline.times))))
    return [timeline.names[code] for code in sorted(latest) if shares.get(code)]


def evenness(people: Tally, decisions: Ints | None) -> float:
    """The coverage of the worst-covered decision. In use, often only the approved ever get an outcome."""
    if decisions is None:
        return 1.0
    rows = np.bincount(decisions, people.mass.n)
    return min((share for code, share in _coverage(people, decisions).items() if rows[code] >= _TELLING), default=1.0)
