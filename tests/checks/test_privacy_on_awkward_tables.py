"""All four privacy checks, and a release, on tables of every shape and type."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import run

from reportgen.commands.anonymise import anonymise
from reportgen.render.exports import results_json

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def mixed(rows, seed, task="binary", wide=0):
    rng = np.random.default_rng(seed)
    blank = rng.random(rows) < 0.1
    table = pd.DataFrame(
        {
            "amount": np.where(blank, np.nan, rng.normal(size=rows)),
            "whole": pd.Series(rng.integers(0, 50, rows), dtype="Int64").mask(blank),
            "word": pd.Series(rng.choice(["NA", "<b>", "年"], rows)).mask(blank),
            "kind": pd.Categorical(rng.choice(["p", "q"], rows), ["p", "q", "unused"]),
            "flag": rng.random(rows) < 0.5,
            "day": pd.Series(pd.date_range("2020-01-01", periods=rows, tz="UTC")).mask(blank),
            "same": 1,
            "empty": np.nan,
            **{f"x{number}": rng.normal(size=rows).round(1) for number in range(wide)},
        }
    )
    y = {"binary": np.arange(rows) % 2, "multiclass": np.arange(rows) % 3, "regression": rng.normal(size=rows)}[task]
    return table.assign(y=rng.permutation(y), w=rng.integers(0, 3, rows) + (np.arange(rows) == 0))


def as_text(frame):
    return frame.astype(object).map(str)


def pack_of(rows, task, wide=0):
    train, test = mixed(rows, 0, task, wide), mixed(rows, 1, task, wide)
    names = list(train)[:-2]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    steps = make_column_transformer(
        (make_pipeline(FunctionTransformer(as_text), encoder), names[:8]), remainder="passthrough"
    )
    tree = (DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier)(random_state=0)
    checks = {
        "reidentification": {"quasi_identifiers": names[:8], "sensitive": "y"},
        "membership": {"sensitive": names[:8]},
        "minimisation": {"retention_days": 30},
        "memorisation": {"outputs": train[: rows // 2]},
    }
    data = {"target": "y", "task": task, "weight": "w", "time": "day"}
    model = make_pipeline(steps, tree).fit(train[names], train["y"])
    return run(checks, test, model, protected=["word"], data=data, train=train, shared=test)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("rows", [6, 40, 240])
def test_every_type_of_column_and_task(task, rows):
    ran = {check.name for check in pack_of(rows, task).checks if check.state == "ran"}
    assert ran == {"reidentification", "minimisation", "memorisation", *["membership"] * (rows > 6)}


def test_a_wide_table_gives_the_same_bytes_twice(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    assert results_json(pack_of(160, "binary", 60).results) == results_json(pack_of(160, "binary", 60).results)


def test_a_release_of_every_type_of_column(tmp_path):
    table = mixed(200, 0)
    for quasi, kept in ((list(table)[:8], ["y"]), (["y"], list(table)[:8])):
        anonymise(table, out=tmp_path / "out.csv", replace=True, k=4, quasi_identifiers=quasi, keep=kept)
        assert pd.read_csv(tmp_path / "out.csv").groupby(quasi, dropna=False).size().min() >= 4
