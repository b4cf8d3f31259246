"""The table and the helpers that the tests of models share."""

import os
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.errors import InputError
from reportgen.io.models import load_model
from reportgen.spec.base import InMemory
from reportgen.spec.model import ModelOptions

# The tests import these libraries themselves, before the product can switch their telemetry off.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1")

_random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "net income": _random.normal(size=300).round(3),
        "job": _random.choice(["nurse", "clerk", "smith"], 300),
        "branch": _random.choice([30, 10, 20], 300),
    }
)
_risk = X["net income"] + 2 * (X["job"] == "nurse") - 1.5 * (X["branch"] == 20) + _random.normal(size=300) / 2
Y = {"binary": (_risk > 0).astype(int), "multiclass": pd.Series(np.digitize(_risk, [-0.5, 1])), "regression": _risk}
TASKS = list(Y)
NUMBERS = X[["net income", "branch"]]
# Not in sorted order, which is what reading the file again would give.
TYPED = X.astype({"job": pd.CategoricalDtype(["smith", "nurse", "clerk"]), "branch": pd.CategoricalDtype([20, 30, 10])})
TABLE = pd.read_csv(StringIO(X[["branch", "job", "net income"]].assign(race="a", y=Y["binary"]).to_csv(index=False)))


def encoded(estimator, encoder=None):
    encoder = encoder or OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, ["job"]), remainder="passthrough"), estimator)


def load(source, table=TABLE, *, trust=False, not_inputs=("race", "y"), folder=Path(), **options):
    if isinstance(source, Path):
        options["path"], folder = source.name, source.parent
    elif source is not None:
        options["fitted"] = InMemory(source)
    return load_model(ModelOptions(**options), folder, table, trust=trust, not_inputs=not_inputs)


def refused(*arguments, key=None, **options):
    with pytest.raises(InputError) as caught:
        load(*arguments, **options)
    assert key in (None, caught.value.problems[0].key)
    return str(caught.value)


def own_scores(estimator, rows):
    return estimator.predict_proba(rows) if hasattr(estimator, "predict_proba") else estimator.predict(rows)


def assert_scores(model, expected, table=TABLE, within=1e-12):
    scores = model.score(table)
    assert scores.dtype == np.float64 and scores.shape == expected.shape
    np.testing.assert_allclose(scores, expected, rtol=0, atol=within)
