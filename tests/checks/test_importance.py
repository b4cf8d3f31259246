import numpy as np
import pandas as pd
import pytest
from explaining import FEATURES, applicants, encoded, inputs_of
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import finding, measure, run, value
from xgboost import XGBClassifier

from reportgen import InputError
from reportgen.core.registry import Registry
from reportgen.core.runner import run_check
from reportgen.results import Chart


@pytest.fixture(scope="module")
def fitted():
    train, test = applicants(1500, seed=1), applicants(1500).astype({"debts": float})
    model = encoded(XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1)).fit(train[FEATURES], train.y)
    return (
        test,
        model,
        run({"importance": {"repeats": 20}}, test, {"fitted": model}, protected=["sex"], data={"target": "y"}),
    )


def regression(table, function, options=None, features=None, protected=(), **data):
    model = {"fitted": function, **({"features": features} if features else {})}
    data = {"target": "y", "task": "regression", **data}
    return run({"importance": options or {}}, table, model, data=data, protected=protected)


def lines(pack, title, name):
    charts = [b for s in pack.sections for b in s.blocks if isinstance(b, Chart) and title in b.title]
    return {(p.title, s.name): s.points for c in charts for p in c.panels for s in p.series if name in s.name}


def test_permutation_importance_agrees_with_scikit_learn(fitted):
    test, model, pack = fitted
    theirs = permutation_importance(model, test[FEATURES], test.y, scoring="roc_auc", n_repeats=10, random_state=0)
    ours = [value(pack, "permutation", feature=name) for name in FEATURES]
    np.testing.assert_allclose(ours, theirs.importances_mean, atol=0.012)


@pytest.mark.parametrize("name", ["income", "debts", "job"])
def test_partial_dependence_equals_scikit_learns(fitted, name):
    test, model, pack = fitted
    ours = {m.variant: m.value for m in pack.measures if (m.metric, m.feature) == ("partial_dependence", name)}
    grid = list(ours) if name == "job" else [float(x) for x in ours]
    how = {"categorical_features": [name]} if name == "job" else {}
    if "custom_values" not in partial_dependence.__doc__:
        pytest.skip("needs scikit-learn 1.7")
    theirs = partial_dependence(model, test[FEATURES], [name], custom_values={name: grid}, **how)
    assert len(ours) >= 3
    np.testing.assert_allclose(list(ours.values()), theirs["average"][0], atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_permutation_interval_covers_the_closed_form(weighted):
    """Shuffling x in y = 2x + z + noise costs 2 * 4 * Var(x) / Var(y) of R²."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(40):
        table = pd.DataFrame(random.normal(size=(300, 2)), columns=["x", "z"])
        table = table.assign(y=2 * table.x + table.z + random.normal(size=300), w=random.uniform(0.2, 2, 300))
        model = {"fitted": lambda r: 2 * r.x + r.z, "features": ["x", "z"]}
        inputs, check = inputs_of(table, model, **({"weight": "w"} if weighted else {})), Registry()["importance"]
        (loss,) = run_check(check, inputs, check.options(curves=0, shapley_rows=20)).find("permutation", feature="x")
        low, high = loss.estimate.interval()
        covered += low <= 8 / 6 <= high
        assert high - low < 0.7
    assert covered >= 36


def test_weights_count_as_repeated_rows():
    table = applicants(400).assign(y=lambda t: t.amount, w=lambda t: np.where(t.income > 55, 4, 1))
    model = LinearRegression().fit(table[["income", "debts"]], table.y)
    weighted = regression(table, model, {"repeats": 30}, weight="w")
    repeated = regression(table.loc[table.index.repeat(table.w)], model, {"repeats": 30})
    for metric, tolerance in (("shap", 1e-9), ("permutation", 0.05)):
        expected = value(repeated, metric, feature="income")
        assert value(weighted, metric, feature="income") == pytest.approx(expected, rel=tolerance)


def test_an_unused_input_gets_nothing_and_a_limit_can_hold_a_used_one():
    table = applicants().assign(y=lambda t: t.amount)
    limits = {"limits": {"shap_share": {"max": 0.2, "feature": "income"}}}
    pack = regression(table, lambda rows: rows.income + rows.debts, limits, FEATURES)
    assert [value(pack, metric, feature="noise") for metric in ("shap", "permutation")] == [0, 0]
    assert finding(pack, "shap_share", feature="income").status == "fail"


def test_groups_are_pushed_the_way_their_inputs_lie():
    table = applicants().assign(y=lambda t: t.amount)
    table["income"] += np.where(table.sex == "M", 20, 0)
    model = LinearRegression().fit(table[["income", "debts"]], table.y)
    pack = regression(table, model, protected=["sex"])
    expected = model.coef_[0] * (table.income[table.sex == "F"].mean() - table.income.mean())
    women = measure(pack, "shap_mean", feature="income", group="F")
    assert women.value == pytest.approx(expected)
    assert women.high < 0 < measure(pack, "shap_mean", feature="income", group="M").low
    assert set(lines(pack, "by sex", "")) >= {("income", "F"), ("income", "M")}


def test_ale_ignores_what_the_model_does_where_nobody_is():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.uniform(0, 10, 2000), "free": random.normal(size=2000)})
    table = table.assign(b=table.a + random.normal(0, 0.1, 2000), y=table.a)
    pack = regression(table, lambda r: r.a + r.free + 50 * ((r.a - r.b).abs() > 3))
    local = {title: points for (title, _), points in lines(pack, "move the score", "ALE").items()}
    assert set(local) == {"a", "b"}
    np.testing.assert_allclose([p.y for p in local["a"]], [p.x for p in local["a"]], atol=0.1)
    assert max(p.y - p.x for p in lines(pack, "move the score", "Average")["a", "Average"]) > 20


def test_a_feature_that_is_nearly_always_zero_has_a_useful_grid():
    random = np.random.default_rng(0)
    gain = np.where(random.random(3000) < 0.96, 0, random.lognormal(8, 1, 3000))
    pack = regression(pd.DataFrame({"gain": gain, "y": gain}), lambda rows: np.log1p(rows.gain))
    grid = [point.x for point in lines(pack, "move the score", "Average")["gain", "Average"]]
    assert grid[0] == 0
    assert len(grid) >= 15


def test_numbers_that_the_model_reads_as_categories_are_never_rounded():
    table = pd.DataFrame({"branch": np.r_[np.arange(1001, 1400, 7).repeat(3), [2001] * 30, [2003] * 30]})
    table["y"] = table.branch % 5 + 0.5
    pack = regression(table, make_pipeline(OneHotEncoder(), LinearRegression()).fit(table[["branch"]], table.y))
    assert {m.variant for m in pack.measures if m.metric == "partial_dependence"} == {"2001", "2003"}


def test_without_labels_only_permutation_is_missing():
    table = applicants()
    model = encoded(LogisticRegression(), StandardScaler()).fit(table[FEATURES], table.y)
    pack = run("importance", table[FEATURES], {"fitted": model})
    assert value(pack, "shap_share", feature="income") > 0.4
    assert not finding(pack, "permutation").holds_release


def test_a_curve_for_a_column_that_is_no_input_is_refused():
    with pytest.raises(InputError, match="not one of the model's inputs"):
        regression(applicants(), lambda rows: rows.income, {"curve_features": ["sex"]}, FEATURES)


@pytest.mark.parametrize("areas", [7, 15])
def test_a_small_category_that_matters_is_drawn_and_any_left_out_are_owned_up_to(areas):
    names = [f"area {number}" for number in range(areas)]
    table = pd.DataFrame({"area": np.repeat(names, 100 - np.arange(areas))})
    effects = {names[0]: 2, names[1]: -2, names[-1]: 1.5}
    model = {"fitted": lambda rows: rows.area.map(effects).fillna(0), "features": ["area"]}
    pack = run("importance", table, model, data={"task": "regression"})
    chart = next(each for each in pack.sections if each.id == "importance").blocks[1]
    assert f"area: {names[-1]}" in [point.x for point in chart.panels[0].series[0].points]
    assert ("Not every category of “area” is shown" in chart.caption) == (areas == 15)
