"""How often the intervals cover the truth, and how often the four-fifths limit passes or fails, by simulation.

Usage: python benchmarks/intervals.py [RUNS]

It prints the tables in docs/benchmarks.md, and exits 1 if a figure misses its target.
"""

import sys
from collections import Counter, defaultdict
from itertools import product

import numpy as np

from reportgen.analysis.groups import Benchmarking, impact_ratios
from reportgen.checks.fairness import CHECK, FairnessOptions
from reportgen.core.result import CheckResult
from reportgen.core.runner import CheckRun
from reportgen.data.groups import Group
from reportgen.judge.findings import judge
from reportgen.results import CheckRecord
from reportgen.stats.estimates import gap, rate, ratio
from reportgen.stats.weights import Weights

RATES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)
SIZES = (30, 100, 300, 1_000, 10_000)
FIVE_GROUPS = (2_000, 600, 150, 60, 40)
HITS = np.array([True, False])
rng = np.random.default_rng(0)


def draw(chance, size, runs, weighted):
    """An estimate per run. Weights are 1, 2 or 5, for 60%, 30% and 10% of the people."""
    weights, shares = (np.array([1.0, 2, 5]), [0.6, 0.3, 0.1]) if weighted else (np.ones(1), [1])
    people = rng.multinomial(size, shares, runs)
    hits = rng.binomial(people, chance)
    tally = np.stack([hits, people - hits], axis=1)
    return [rate(HITS, Weights(cell.sum(axis=1), cell @ weights, cell @ weights**2)) for cell in tally]


def share_covering(estimates, truth):
    intervals = [estimate.interval() for estimate in estimates if estimate.value is not None]
    return np.mean([low <= truth <= high for low, high in intervals])


def coverage(runs):
    found = defaultdict(list)
    for weighted, chance, size in product((False, True), RATES, SIZES):
        found["Rate", weighted].append(share_covering(draw(chance, size, runs, weighted), chance))
        for other_size, factor in product((size, 10_000), (1, 0.8)):
            group, other = draw(factor * chance, size, runs, weighted), draw(chance, other_size, runs, weighted)
            found["Ratio", weighted].append(share_covering(map(ratio, group, other), factor))
            found["Gap", weighted].append(share_covering(map(gap, group, other), (factor - 1) * chance))
    print("| Interval | Weights | Mean coverage | Lowest |\n|---|---|---|---|")
    for (name, weighted), shares in sorted(found.items()):
        print(f"| {name} | {'yes' if weighted else 'no'} | {np.mean(shares):.1%} | {min(shares):.1%} |")
    return all(0.93 <= np.mean(shares) <= 0.98 and min(shares) >= 0.9 for shares in found.values())


def outcomes(chances, sizes, runs, weighted=False):
    """The share of runs in which some group fails, and in which every group passes, by the build's own rules."""
    options, tally = FairnessOptions(), Counter()
    groups = [Group((("group", str(index)),), "", size, size / sum(sizes)) for index, size in enumerate(sizes)]
    rule = Benchmarking(options.benchmark_min_people, options.benchmark_min_share)
    record = CheckRecord(name="fairness", title="", state="ran")
    for rates in zip(
        *(draw(chance, size, runs, weighted) for chance, size in zip(chances, sizes, strict=True)), strict=True
    ):
        result = CheckResult(CHECK)
        selected = [result.add("selection_rate", each, group=group) for each, group in zip(rates, groups, strict=True)]
        for metric, estimate, own, _ in impact_ratios(selected, rule)[1]:
            result.limit(result.add(metric, estimate, group=own.group), min=0.8)
        statuses = {judgement.status for judgement in judge(CheckRun(options, record, result), {})}
        tally["fail"] += "fail" in statuses
        tally["pass"] += statuses == {"pass"}
    return {status: times / runs for status, times in tally.items()}


def decisions(runs):
    grid = list(product(RATES, SIZES, (False, True)))
    at_limit = [outcomes((chance, 0.8 * chance), (size, size), runs, w) for chance, size, w in grid]
    identical = [outcomes((chance, chance), (size, size), runs, w) for chance, size, w in grid]
    five = outcomes([0.3] * 5, FIVE_GROUPS, runs)
    rows = [
        ("True ratio exactly 0.8: fails (worst on the grid)", max(each["fail"] for each in at_limit), 0, 0.05),
        ("True ratio exactly 0.8: passes (worst on the grid)", max(each["pass"] for each in at_limit), 0, 0.05),
        ("Two identical groups: fails (worst on the grid)", max(each["fail"] for each in identical), 0, 0.01),
        ("Five identical groups of 2,000 down to 40, rate 30%: fails", five["fail"], 0, 0.01),
        ("Ratio 0.6, 1,000 a group, rate 30%: fails", outcomes((0.3, 0.18), (1_000, 1_000), runs)["fail"], 0.85, 1),
        ("Equal groups of 2,000, rate 30%: passes", outcomes((0.3, 0.3), (2_000, 2_000), runs)["pass"], 0.95, 1),
    ]
    print("\n| Case | Share of runs | Target |\n|---|---|---|")
    for name, share, least, most in rows:
        print(f"| {name} | {share:.1%} | {f'at least {least:.0%}' if least else f'at most {most:.0%}'} |")
    return all(least <= share <= most for _, share, least, most in rows)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2_000
    sys.exit(not all([coverage(runs), decisions(runs)]))
