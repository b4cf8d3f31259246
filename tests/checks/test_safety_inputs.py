"""The three checks on awkward inputs. `run` fails if any of them crashes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import run

CHECKS = {"robustness": {}, "feedback": {}, "alternatives": {"refit": True}}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "x": x,
            "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            "empty": np.nan,
            "whole": pd.array(rng.integers(0, 9, rows), "Int64"),
            "flag": rng.random(rows) < 0.5,
            "kind": pd.Categorical(rng.choice(["u", "v"], rows), ordered=True),
            "code": pd.Categorical(rng.choice([1, 2], rows)),
            "text": rng.choice(["p", "q", None], rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
            "sex": np.resize(["F", "M"], rows),
            "y": (x + rng.normal(size=rows) > 0) * 1,
            "grade": np.digitize(x + rng.normal(size=rows), [-1, 1]),
            "amount": np.exp(x),
            "w": rng.integers(0, 4, rows),
        }
    )


def states(model, rows=600, features=("x", "gappy"), test=None, **data):
    columns = {name: {"change": "any" if name in ("text", "code") else "up"} for name in features}
    test = table(rows) if test is None else test
    data = {"target": "y", "favourable": 1, **data}
    pack, again = (
        run(CHECKS, test, model, protected=["sex"], data=data, train=table(600, 1), spec={"columns": columns})
        for _ in range(2)
    )
    assert (pack.measures, pack.sections) == (again.measures, again.sections)
    return {check.name for check in pack.checks if check.state == "ran"}


def tree(kind, target):
    return kind(max_depth=4, random_state=0).fit(table(600, 1)[["x", "gappy"]], table(600, 1)[target])


@pytest.mark.parametrize("rows", [3, 25, 600])
def test_every_column_type(rows):
    features = list(table(1))[:9]
    model = {"fitted": lambda people: 1 / (1 + np.exp(-people.x)), "threshold": 0.5, "features": features}
    assert states(model, rows, features) == (set(CHECKS) if rows > 100 else {"robustness"})


def test_other_tasks_with_weights():
    assert states(
        {"fitted": tree(DecisionTreeClassifier, "grade")}, target="grade", favourable=[1, 2], weight="w"
    ) == set(CHECKS)
    assert states(
        {"fitted": tree(DecisionTreeRegressor, "amount")}, target="amount", favourable="low", weight="w"
    ) == set(CHECKS)


def test_labels_only_bands_and_selective_outcomes():
    model = tree(DecisionTreeClassifier, "y")
    assert states({"fitted": model.predict}) == set(CHECKS)
    bands = {"no": {"below": 0.3}, "refer": {"below": 0.6}, "yes": {}}
    assert states({"fitted": model, "decisions": bands}, favourable="yes") == set(CHECKS)
    assert states({"fitted": model}, labelled="favourable_only") == set(CHECKS)


def test_a_score_column_alone():
    assert states({"score": "x", "threshold": 0}) == {"feedback", "alternatives"}
    assert states({"score": "x"}) == {"feedback"}


def test_three_hundred_columns():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 300))).add_prefix("c")
    test = wide.assign(y=(wide.c0 > 0) * 1, sex=["F", "M"] * 150)
    spec = {"columns": {f"c{index}": {"change": "any"} for index in range(20)}}
    model = {"fitted": LogisticRegression().fit(wide, test.y)}
    pack = run("robustness", test, model, protected=["sex"], data={"target": "y", "favourable": 1}, spec=spec)
    assert {"noise_flip_rate", "gaming_rate"} <= {each.metric for each in pack.measures}
