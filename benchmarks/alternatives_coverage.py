"""How often the alternatives check's intervals hold the true value. Usage: python alternatives_coverage.py"""

import numpy as np

from reportgen.analysis.groups import lowest_ratio
from reportgen.checks.alternatives.disparity import paired_cells, paired_change, shares
from reportgen.stats.estimates import proportion
from reportgen.stats.weights import Weights

RUNS = 400
# Each group's size, and its selection rate before and after.
CASES = {
    "two groups, a wide gap": ([1500, 500], [0.4, 0.15], [0.45, 0.25]),
    "four equal groups": ([1000, 600, 150, 60], [0.3] * 4, [0.4] * 4),
    "a small group is worst off": ([2000, 600, 40], [0.3, 0.28, 0.1], [0.35, 0.33, 0.15]),
    "a small group stays behind": ([2000, 600, 40], [0.3, 0.28, 0.1], [0.4, 0.38, 0.11]),
    "the worst-off group changes": ([1000, 300, 300], [0.4, 0.25, 0.28], [0.42, 0.33, 0.3]),
}


def lowest(weights):
    rates = shares("selection", weights)
    return rates.min(axis=-1) / rates.max(axis=-1)


def main():
    rng = np.random.default_rng(0)
    for name, (sizes, before, after) in CASES.items():
        groups = np.repeat(np.arange(len(sizes)), sizes)
        level, change = min(before) / max(before), min(after) / max(after) - min(before) / max(before)
        held = np.zeros(2)
        for _ in range(RUNS):
            draw = rng.random(len(groups))
            old, new = ((draw < np.array(rates)[groups]) * 1 for rates in (before, after))
            cells = paired_cells(groups, 0 * groups, old, new, Weights.of_rows(np.ones(len(groups))), len(sizes))
            ratio = lowest_ratio([proportion(k, n) for k, n in zip(np.bincount(groups, old), sizes, strict=True)])
            ends = np.array([ratio.interval(), paired_change(lowest, cells, 1, rng).interval()])
            held += (ends[:, 0] <= [level, change]) & (ends[:, 1] >= [level, change])
        print(f"{name}: ratio {held[0] / RUNS:.1%}, change {held[1] / RUNS:.1%}")


if __name__ == "__main__":
    main()
