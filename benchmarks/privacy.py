"""How often the membership check claims a leak, and the CPU time of re-identification on a million rows.

Usage: python benchmarks/privacy.py leaks [RUNS] | speed
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from reportgen.core.options import opened
from reportgen.core.registry import Registry
from reportgen.core.runner import run_check
from reportgen.pipeline import load
from reportgen.record.manifest import now

INPUTS = list("abc")


def run(name, spec):
    with opened(spec) as (document, parsed):
        inputs = load(document, parsed, now(), trust=False)
    check, start = Registry()[name], time.process_time()
    result = run_check(check, inputs, parsed.checks.get(name) or check.options())
    return result, time.process_time() - start


def people(rng, spread=1.0, noise=1.0, rows=1500):
    table = pd.DataFrame(rng.normal(0, spread, (rows, 3)), columns=INPUTS)
    outcome = 2 * table["a"] - table["b"] + rng.logistic(0, noise, rows) > 0
    return table.assign(y=outcome.astype(int), group=rng.choice(list("pqr"), rows, p=[0.7, 0.25, 0.05]))


def leaks(runs="200"):
    cases = {
        "regularised, drawn alike": (LogisticRegression(), {}, int(runs)),
        "regularised, inputs shifted": (LogisticRegression(), {"spread": 0.4}, int(runs) // 10),
        "regularised, noisier outcomes": (LogisticRegression(), {"noise": 3.0}, int(runs) // 10),
        "overfitted": (RandomForestClassifier(20, random_state=0), {}, int(runs) // 10),
    }
    for name, (model, shift, times) in cases.items():
        above = concerns = 0
        for seed in range(times):
            rng = np.random.default_rng(seed)
            train, test = people(rng), people(rng, **shift)
            data, fitted = {"train": train, "test": test, "target": "y"}, model.fit(train[INPUTS], train["y"])
            result, _ = run("membership", {"data": data, "model": fitted, "protected": ["group"]})
            above += result.measurements[0].estimate.interval()[0] > 0.5
            concerns += any(screen.measurement.estimate.interval()[0] > screen.max for screen in result.alerts)
        print(f"{name}: of {times} runs, {above} beat chance and {concerns} raised a concern")


def speed(rows=1_000_000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "postcode": pd.Series(rng.integers(10_000, 40_000, rows)).astype(str),
            "age": rng.integers(18, 90, rows),
            "sex": rng.choice(["F", "M"], rows),
            "job": rng.choice([f"job {letter}" for letter in "abcdefghijklmnopqrst"], rows),
            "children": rng.poisson(1, rows),
            "illness": rng.choice(list("abcdefgh"), rows),
        }
    )
    checks = {"reidentification": {"quasi_identifiers": list(table)[:-1], "sensitive": "illness"}}
    result, seconds = run("reidentification", {"stage": "design", "data": {"test": table}, "checks": checks})
    print(f"{seconds:.2f} s of CPU.", result.sections[0].answer[0].text)


if __name__ == "__main__":
    {"leaks": leaks, "speed": speed}[sys.argv[1]](*sys.argv[2:])
