import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.analysis.refitting import CannotRefit, Refitter
from reportgen.core.options import parse_spec
from reportgen.core.registry import Registry
from reportgen.data.loading import load_inputs
from reportgen.record.manifest import now

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.normal(size=400), "c": rng.choice(["u", "v"], 400)})
NUMBERS = X[["a", "b"]]
Y = np.where(X.a + rng.normal(size=400) > 0, "good", "bad")


def prepared(model, y=Y, **data):
    settings = {"data": {"test": X.assign(y=y), "target": "y", **data}, "model": {"fitted": model}}
    spec = parse_spec({"title": "t", "release": "1", **settings}, Registry())
    inputs = load_inputs(spec, Path(), now(), trust=True, progress=lambda _: None)
    return inputs, inputs.sample(inputs.test, 200)


def pipeline(final):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough"), final)


def test_a_copy_equals_a_fit_by_hand_and_leaves_the_model_alone():
    model = pipeline(LogisticRegression()).fit(X, Y)
    before = pickle.dumps(model)
    inputs, rows = prepared(model, positive="bad")
    weights = np.linspace(0.5, 1.5, 200)
    copy = Refitter.of(inputs).fit(rows.frame, rows.label, weights=weights, parameters={"C": 0.1})
    by_hand = pipeline(LogisticRegression(C=0.1))
    by_hand.fit(rows.frame[list(X)], rows.frame.y, logisticregression__sample_weight=weights)
    assert copy.predict(X).score == pytest.approx(by_hand.predict_proba(X)[:, 0])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("model", "y"), [(LinearRegression(), X.a * 2 + X.b**2), (LogisticRegression(), np.digitize(X.a, [-1, 1]) * 5)]
)
def test_regression_and_multiclass(model, y):
    inputs, rows = prepared(model.fit(NUMBERS, y), y)
    by_hand = clone(model).fit(rows.frame[["a", "b"]], rows.frame.y)
    expected = getattr(by_hand, "predict_proba", by_hand.predict)(NUMBERS)
    assert Refitter.of(inputs).fit(rows.frame, rows.label).predict(X).score == pytest.approx(expected)


def test_an_unseeded_search_gives_the_same_copy_twice():
    search = GridSearchCV(RandomForestClassifier(5), {"max_depth": [2]}, cv=2).fit(NUMBERS, Y)
    inputs, rows = prepared(search, positive="good")
    first, second = (Refitter.of(inputs).fit(rows.frame, rows.label).predict(X).score for _ in range(2))
    assert (first == second).all()


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_boosters_that_stopped_early(library, tmp_path, monkeypatch):
    module, y = pytest.importorskip(library), (Y == "good").astype(int)
    monkeypatch.chdir(tmp_path)
    kind = {"xgboost": "XGBClassifier", "lightgbm": "LGBMClassifier", "catboost": "CatBoostClassifier"}[library]
    own = {"allow_writing_files": False, "thread_count": 1} if library == "catboost" else {"n_jobs": 1}
    model = getattr(module, kind)(n_estimators=20, early_stopping_rounds=2, **own)
    inputs, rows = prepared(model.fit(NUMBERS[:300], y[:300], eval_set=[(NUMBERS[300:], y[300:])]), y)
    assert (Refitter.of(inputs).fit(rows.frame, rows.label).predict(X).decision == y).mean() > 0.65
    assert not list(tmp_path.iterdir())


def test_refusals_say_why():
    with pytest.raises(CannotRefit, match="does not record how it was trained"):
        Refitter.of(prepared(lambda rows: (rows.a > 0) * 0.9, (Y == "good") * 1)[0])
    inputs, rows = prepared(KNeighborsClassifier().fit(NUMBERS, Y), positive="good")
    with pytest.raises(CannotRefit, match="with weights"):
        Refitter.of(inputs).fit(rows.frame, rows.label, weights=np.ones(200))
    with pytest.raises(CannotRefit, match="outcomes"):
        Refitter.of(inputs).fit(rows.frame, np.ones(200))


def test_a_frozen_model_is_never_fitted():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(LogisticRegression().fit(NUMBERS, Y))
    with pytest.raises(CannotRefit, match="frozen"):
        Refitter.of(prepared(frozen, positive="good")[0])
