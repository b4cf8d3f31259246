"""How often monitoring and oversight raise any alert when nothing has changed.

    python benchmarks/false_alarms.py --runs 200 --rows 1000 100000

Each run draws a fresh test table and 24 months of production data from one population.
"""

import argparse
import time
from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import reportgen
from reportgen.checks import NAMES

PERIODS = 24
TARGET = 0.05


def people(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """Inputs of several shapes, three protected attributes, and a small gap between the sexes that never changes."""

    def category(names: list[str], shares: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(rng.choice(len(names), rows, p=shares / shares.sum()), names)

    table = pd.DataFrame(
        {
            "normal": rng.normal(size=rows),
            "skewed": rng.lognormal(size=rows),
            "mostly_zero": rng.exponential(size=rows) * (rng.random(rows) < 0.04),
            "count": rng.poisson(1.5, rows),
            "with_blanks": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)),
            "flag": rng.random(rows) < 0.3,
            "region": category(list("NESW"), np.array([4.0, 3, 2, 1])),
            "long_tail": category([f"c{rank}" for rank in range(300)], 1 / np.arange(1, 301) ** 1.3),
            "sex": category(["F", "M"], np.ones(2)),
            "race": category(list("ABCD"), np.array([60.0, 25, 11, 4])),
            "age": rng.integers(18, 80, rows),
        }
    )
    score = 1 / (1 + np.exp(-1.5 * table["normal"] - 0.2 * (table["sex"] == "M")))
    outcome, decision = rng.random(rows) < score, score >= 0.5
    return table.assign(
        score=score,
        outcome=outcome.astype(int),
        reviewer=rng.integers(0, 10, rows),
        final=(decision ^ (rng.random(rows) < np.where(decision == outcome, 0.02, 0.15))).astype(int),
    )


def alerts(seed: int, rows: int, test_rows: int) -> list[str]:
    """The metrics on which one run raises anything that would hold a release."""
    rng = np.random.default_rng(seed)
    test, production = people(rng, test_rows), people(rng, rows * PERIODS)
    production["when"] = pd.date_range("2025-01-01", periods=PERIODS, freq="MS").repeat(rows)
    spec = {
        "data": {"test": test, "production": production, "target": "outcome", "favourable": 1, "time": "when"},
        "model": {"score": "score", "threshold": 0.5, "features": list(test.columns[:8])},
        "protected": {"sex": {}, "race": {}, "age": {"bins": [30, 60]}},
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
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000], help="rows a period")
    parser.add_argument("--test-rows", type=int, default=5_000)
    options = parser.parse_args()
    shares = []
    for rows in options.rows:
        start = time.process_time()
        seeds = range(options.first_seed, options.first_seed + options.runs)
        raised = [found for seed in seeds if (found := alerts(seed, rows, options.test_rows))]
        low, high = binomtest(len(raised), options.runs).proportion_ci()
        causes = dict(Counter(metric for found in raised for metric in found))
        print(
            f"{rows:,} rows a period: {len(raised)} of {options.runs} runs raised an alert (95% interval {low:.1%} to "
            f"{high:.1%}) {causes or ''} [{time.process_time() - start:.0f} s of CPU]"
        )
        shares.append(len(raised) / options.runs)
    raise SystemExit(max(shares) > TARGET)


if __name__ == "__main__":
    main()
