"""How often monitoring and oversight raise any alert when nothing has changed.

    python benchmarks/false_alarms.py --rows 1000 100000 --runs 200 60

Each run draws a fresh test table and 24 months of production data from one population.
"""

import argparse
import time
from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import binomtest, poisson

import reportgen
from reportgen.core.check import NAMES

PERIODS = 24
TARGET = 0.05


def people(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """Inputs of several shapes, three protected attributes, and a small gap between the sexes that never changes."""

    def uniform() -> np.ndarray:
        return rng.random(rows, np.float32)

    def pick(shares: np.ndarray) -> np.ndarray:
        """From a look-up table, which is many times quicker than `choice`."""
        codes = np.searchsorted(np.cumsum(shares) / shares.sum(), (np.arange(2**16) + 0.5) / 2**16).astype(np.int16)
        return codes[rng.integers(0, 2**16, rows, np.uint16)]

    def category(names: list[str], shares: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(pick(shares), names)

    normal, sex = rng.standard_normal(rows, np.float32), category(["F", "M"], np.ones(2))
    # Stored to three decimals, as scores often are. Telling millions of scores apart would take most of the time.
    score = (1 / (1 + np.exp(-1.5 * normal - 0.2 * sex.codes))).round(3)
    outcome, decision = uniform() < score, score >= 0.5
    columns = {
        "normal": normal,
        "skewed": np.exp(rng.standard_normal(rows, np.float32)),
        "mostly_zero": np.maximum(uniform() - 0.96, 0),
        "count": pick(poisson.pmf(np.arange(12), 1.5)),
        "with_blanks": np.where(uniform() < 0.1, np.nan, uniform()),
        "flag": uniform() < 0.3,
        "region": category(list("NESW"), np.array([4.0, 3, 2, 1])),
        "long_tail": category([f"c{rank}" for rank in range(300)], 1 / np.arange(1, 301) ** 1.3),
        "sex": sex,
        "race": category(list("ABCD"), np.array([60.0, 25, 11, 4])),
        "age": category(["young", "middle", "old"], np.array([12.0, 30, 20])),
        "score": score,
        "outcome": outcome.astype(np.int8),
        "reviewer": pick(np.ones(10)),
        "final": (decision ^ (uniform() < np.where(decision == outcome, 0.02, 0.15))).astype(np.int8),
    }
    return pd.DataFrame(columns, copy=False)


def alerts(seed: int, rows: int, test_rows: int) -> list[str]:
    """The metrics on which one run raises anything that would hold a release."""
    rng = np.random.default_rng(seed)
    test, production = people(rng, test_rows), people(rng, rows * PERIODS)
    production["when"] = pd.date_range("2025-01-01", periods=PERIODS, freq="MS").repeat(rows)
    spec = {
        "data": {"test": test, "production": production, "target": "outcome", "favourable": 1, "time": "when"},
        "model": {"score": "score", "threshold": 0.5, "features": list(test.columns[:8])},
        "protected": {"sex": {}, "race": {}, "age": {}},
        "checks": {
            **dict.fromkeys(NAMES, False),
            "fairness": {"definition": "equalised_odds", "intersections": False},
            "monitoring": {"period": "month"},
            "oversight": {"final_decision": "final", "reviewer": "reviewer"},
        },
    }
    findings = reportgen.build(spec, out=False).findings
    return sorted({f.metric for f in findings if f.check in ("monitoring", "oversight") and f.holds_release})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, nargs="+", default=[200, 60], help="for each of --rows")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000], help="rows a period")
    parser.add_argument("--test-rows", type=int, default=5_000)
    options = parser.parse_args()
    if len(options.runs) != len(options.rows):
        parser.error("give as many --runs as --rows")
    shares = []
    for rows, runs in zip(options.rows, options.runs, strict=True):
        start = time.process_time()
        seeds = range(options.first_seed, options.first_seed + runs)
        raised = [found for seed in seeds if (found := alerts(seed, rows, options.test_rows))]
        low, high = binomtest(len(raised), runs).proportion_ci()
        causes = dict(Counter(metric for found in raised for metric in found))
        print(
            f"{rows:,} rows a period: {len(raised)} of {runs} runs raised an alert (95% interval {low:.1%} to "
            f"{high:.1%}) {causes or ''} [{time.process_time() - start:.0f} s of CPU]"
        )
        shares.append(len(raised) / runs)
    raise SystemExit(max(shares) > TARGET)


if __name__ == "__main__":
    main()
