"""Rates by group with intervals on the reference job, against Fairlearn's bootstrap. Prints seconds as JSON.

Fairlearn's time grows in step with its draws, so 20 are timed and scaled to 1,000. Both sides start from a frame.
"""

import json
import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.metrics import accuracy_score, precision_score

import reportgen

DRAWS = 20

if __name__ == "__main__":
    job = Path(sys.argv[1])
    test = pd.read_csv(job / "test.csv")
    people = test[["sex", "race", "income"]].assign(guess=joblib.load(job / "model.joblib").predict(test.iloc[:, :-1]))
    rates = {
        "selection": selection_rate,
        "tpr": true_positive_rate,
        "fpr": false_positive_rate,
        "precision": partial(precision_score, zero_division=0),
        "accuracy": accuracy_score,
    }

    def theirs():
        columns = {"y_true": people.income, "y_pred": people.guess, "sensitive_features": people[["sex", "race"]]}
        return MetricFrame(
            metrics=rates, **columns, n_boot=DRAWS, ci_quantiles=[0.025, 0.975], random_state=0
        ).by_group_ci

    def ours():
        data = {"test": people, "target": "income", "favourable": 1}
        return reportgen.build(data=data, model={"decision": "guess"}, protected=["sex", "race"], only="fairness")

    seconds = {
        f"Fairlearn, 1,000 draws (scaled from {DRAWS})": timeit.timeit(theirs, number=1) * 1000 / DRAWS,
        "`reportgen.build`, fairness only": statistics.median(timeit.repeat(ours, number=1, repeat=5)),
    }
    print(json.dumps(seconds))
