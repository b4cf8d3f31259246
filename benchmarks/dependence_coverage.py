"""How often do the intervals of the dependence and proxies checks hold the true value?

Usage: python benchmarks/dependence_coverage.py [ROWS] [RUNS]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import norm

import reportgen
from reportgen.core.check import NAMES
from reportgen.results import Results

CHECKS = ("dependence", "proxies")
# Sex moves `hours` by a half, and gives `job` to 70% of men and 30% of women. The model is their sum plus `skill`.
VARIANCE = 1 + 0.21 + 0.7**2 + 1
MOVED = 0.25 + 0.2 + 2 * 0.5 * 0.2
TRUTHS = {
    ("direct", None, None, "skill"): 1 / VARIANCE,
    ("total", None, None, "sex"): MOVED / (2 * VARIANCE),
    ("total", None, None, "noise"): 0,
    ("carried", "sex", None, "job"): 0.2 / (2 * VARIANCE),
    ("total_shift", "sex", "F", None): -0.7,
    ("selection_shift", "sex", "F", None): 0.7 * norm.cdf(-(0.5**0.5)) + 0.3 * 0.5 - 0.5,
    ("total_shift", "noise", "a", None): 0,
    ("recoverability", "noise", None, None): 0.5,
    ("recoverability", "sex", None, "job"): 0.7,
    ("recoverability", "sex", None, "hours"): norm.cdf(0.5**0.5),
}


def simulate(rows: int, seed: int) -> Results:
    rng = np.random.default_rng(seed)
    is_male = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "sex": np.where(is_male, "M", "F"),
            "noise": rng.choice(["a", "b"], rows, p=[0.1, 0.9]),
            "hours": rng.normal(size=rows) + is_male,
            "job": (rng.random(rows) < 0.3 + 0.4 * is_male).astype(int),
            "skill": rng.normal(size=rows),
        }
    )
    spec = {
        "data": {"test": frame, "task": "regression", "favourable": "high"},
        "model": {"fitted": lambda x: x.to_numpy().sum(axis=1), "features": ["hours", "job", "skill"], "threshold": 1},
        "protected": ["sex", "noise"],
        "checks": {name: name in CHECKS for name in NAMES},
    }
    return reportgen.build(spec, out=False)


def main(rows: int = 1000, runs: int = 200) -> None:
    held, measured = Counter(), Counter()
    for seed in range(runs):
        for measure in simulate(rows, seed).measures:
            key = (measure.metric, measure.attribute, measure.group, measure.feature)
            if key in TRUTHS and measure.value is not None:
                measured[key] += 1
                held[key] += measure.low <= TRUTHS[key] <= measure.high
    for key in TRUTHS:
        print(f"{' '.join(filter(None, key)):32}{held[key]:5} of {measured[key]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
