import numpy as np
import pandas as pd
import pytest
from explaining import FEATURES, applicants, encoded, inputs_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from reportgen.analysis.perturbation import background_of
from reportgen.analysis.shapley import shapley
from reportgen.data.features import Feature

NUMBERS = ["income", "debts", "noise"]


def explained(table, model, target="y", rows=40, walks=32, **data):
    background = background_of(inputs_of(table, model, target, **data))
    return background, shapley(background, background.probe.pool[:rows], np.random.default_rng(0), walks)


def in_users_columns(values):
    """The encoder puts the three jobs first."""
    return np.column_stack([values[:, 3], values[:, 4], values[:, :3].sum(axis=1), values[:, 5]])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_boosters_agree_with_shap_and_add_up(library):
    shap, module = pytest.importorskip("shap"), pytest.importorskip(library)
    booster = {
        "xgboost": lambda: module.XGBClassifier(n_estimators=20, n_jobs=1),
        "lightgbm": lambda: module.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1),
        "catboost": lambda: module.CatBoostClassifier(20, verbose=0, thread_count=1, allow_writing_files=False),
    }[library]()
    table = applicants()
    model = encoded(booster).fit(table[FEATURES], table.y)
    background, found = explained(table, model)
    rows = background.probe.pool[:40]
    assert (found.walks, found.scale) == (0, "log-odds")
    theirs = shap.TreeExplainer(booster).shap_values(model[0].transform(rows))
    np.testing.assert_allclose(found.values, in_users_columns(theirs), atol=1e-5)
    np.testing.assert_allclose(expit(found.base + found.values.sum(axis=1)), model.predict_proba(rows)[:, 1], atol=1e-5)


def test_a_linear_model_has_the_closed_form_of_shap():
    shap, table = pytest.importorskip("shap"), applicants()
    model = encoded(LogisticRegression(), StandardScaler()).fit(table[FEATURES], table.y)
    background, found = explained(table, model)
    everyone = model[0].transform(background.probe.pool)
    theirs = shap.LinearExplainer(model[1], shap.maskers.Independent(everyone, len(everyone))).shap_values(
        everyone[:40]
    )
    np.testing.assert_allclose(found.values, in_users_columns(theirs), atol=1e-9)


def test_sampling_agrees_with_shap_on_a_forest():
    shap, table = pytest.importorskip("shap"), applicants(200)
    model = RandomForestClassifier(8, max_depth=4, random_state=0).fit(table[NUMBERS], table.y)
    background, found = explained(table, model, rows=5, walks=4000)
    pool = background.probe.pool
    theirs = shap.TreeExplainer(model, shap.maskers.Independent(pool, len(pool))).shap_values(pool[:5])[..., 1]
    np.testing.assert_allclose(found.values, theirs, atol=0.01)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.predict_proba(pool[:5])[:, 1])


@pytest.mark.parametrize("bare", [False, True])
def test_rounds_after_the_best_one_are_left_out(bare):
    table, held = applicants(), applicants(seed=1)
    model = XGBClassifier(n_estimators=60, learning_rate=0.8, early_stopping_rounds=10, n_jobs=1)
    model.fit(table[NUMBERS], table.y, eval_set=[(held[NUMBERS], held.y)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    background, found = explained(table, model.get_booster() if bare else model)
    assert not found.walks
    margins = model.predict(background.probe.pool[:40], output_margin=True)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), margins, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "target", "data", "scale"),
    [
        (encoded(XGBClassifier(n_estimators=5), sparse_threshold=1), "y", {"favourable": 0}, "log-odds"),
        (
            encoded(XGBRegressor(n_estimators=5, objective="count:poisson")),
            "count",
            {"task": "regression"},
            "logarithm",
        ),
        (encoded(Ridge(), sparse_threshold=1), "amount", {"favourable": "low", "weight": "w"}, "score"),
    ],
)
def test_exact_values_add_up_on_their_own_scale(model, target, data, scale):
    table = applicants().assign(count=lambda t: t.debts * 3, w=lambda t: t.debts + 1)
    background, found = explained(table, model.fit(table[FEATURES], table[target]), target, **data)
    link = {"log-odds": expit, "logarithm": np.exp, "score": np.positive}[scale]
    assert (found.walks, found.scale) == (0, scale)
    np.testing.assert_allclose(link(found.base + found.values.sum(axis=1)), background.outputs[:40], rtol=1e-4)


def test_sampled_values_of_a_product_split_it_evenly_and_skip_unused_inputs():
    table = pd.DataFrame([(a, b, c) for a in (0, 1) for b in (0, 1) for c in range(10)], columns=["a", "b", "c"])
    table["y"] = table.a * table.b + table.c / 100
    background, found = explained(table, lambda rows: 1.0 * rows.a * rows.b + 0 * rows.c, walks=2000, task="regression")
    both = (background.probe.pool.a * background.probe.pool.b == 1).to_numpy()
    np.testing.assert_allclose(found.values[both, :2], 0.375, atol=0.025)
    assert not found.values[:, 2].any()


@given(st.integers(0, 10_000), st.sampled_from([1e-4, 1, 1e6]), st.sampled_from([0, -50, 2000]))
def test_a_grid_stays_in_range_and_shows_nobodys_own_value(seed, scale, shift):
    values = (np.random.default_rng(seed).lognormal(size=300) + shift) * scale
    grid = Feature("x", pd.Series(values), np.ones(300), False, 10).grid(20)
    assert len(grid) >= 10
    assert values.min() < grid[0] < grid[-1] < values.max()
    assert not set(grid) & set(values)
