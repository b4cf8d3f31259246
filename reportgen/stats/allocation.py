"""Two groups share some attention, and outcomes are recorded only where it goes."""

import numpy as np

from reportgen.stats.mass import Floats

EFFORT = 100.0
Pair = tuple[float, float]


def first_share(start: Pair, rates: Pair, rounds: int, *, to_top: float = 0.0, evenly: float = 0.0) -> Floats:
    """The first group's expected share of attention, at the start and after each round.

    `to_top` of the attention goes to whichever has more records, `evenly` to both alike, and the rest follows the
    records in proportion. Entry 0 is the split of the starting records, so it is the same under every rule.
    """

    def split(first: float, second: float) -> float:
        return first / (first + second) if first + second else 0.5

    def allotted(first: float, second: float) -> float:
        leads = 0.5 if np.isclose(first, second, 1e-12, 0) else float(first > second)
        return to_top * leads + evenly / 2 + (1 - to_top - evenly) * split(first, second)

    first, second = start
    shares, share = [split(first, second)], allotted(first, second)
    for _ in range(rounds):
        first, second = first + EFFORT * share * rates[0], second + EFFORT * (1 - share) * rates[1]
        share = allotted(first, second)
        shares.append(share)
    return np.array(shares)
