import numpy as np
import pandas as pd
import pytest
from explaining import FEATURES, applicants, encoded, inputs_of
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import finding, measure, run, value
from xgboost import XGBClassifier

from reportgen.analysis.lime import fit_surrogates
from reportgen.analysis.perturbation import background_of
from reportgen.analysis.shapley import kept
from reportgen.render.exports import results_json

QUICK = {"importance": {}, "explanations": {"samples": 500, "cases": 30}}


def test_surrogates_agree_with_lime_on_the_leading_reasons():
    tabular = pytest.importorskip("lime.lime_tabular")
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2000, 6)), columns=list("abcdef"))
    table["y"] = (table @ [3, -2, 1.2, 0.3, 0, 0] + random.logistic(size=2000) > 0).astype(int)
    rows = table.drop(columns="y").to_numpy()
    model = LogisticRegression().fit(rows, table.y)
    background = background_of(inputs_of(table, model))
    cases = background.probe.pool[:6]
    ours = fit_surrogates(background, cases, 5, 5000, random)
    lime = tabular.LimeTabularExplainer(rows, random_state=0)
    for place, case in enumerate(cases.to_numpy()):
        theirs = lime.explain_instance(case, model.predict_proba, num_features=6)
        weights = np.array([weight for _, weight in sorted(theirs.as_map()[1])])
        np.testing.assert_allclose(ours.weights[:, place].mean(axis=0), weights, atol=0.045)
        assert np.abs(ours.weights[:, place].mean(axis=0)).argmax() == np.abs(weights).argmax()
        assert ours.fidelity[:, place].mean() == pytest.approx(theirs.score, abs=0.05)


def test_a_smooth_model_has_reasons_that_hold():
    table = applicants()
    model = encoded(LogisticRegression(), StandardScaler()).fit(table[FEATURES], table.y)
    pack = run("explanations", table, {"fitted": model}, data={"target": "y"})
    assert measure(pack, "stability").low > 0.8
    assert value(pack, "faithfulness") > 0.9
    assert value(pack, "agreement") > 0.7
    assert not [each for each in pack.findings if each.status == "concern"]


def test_a_model_that_jumps_at_every_tiny_change_is_a_concern():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 9)), columns=list("abcdefghy"))
    model = {"fitted": lambda rows: np.sin(rows.to_numpy() * 1e4).sum(axis=1)}
    pack = run("explanations", table, model, data={"target": "y"})
    assert finding(pack, "stability").status == "concern"
    assert value(pack, "fidelity") < 0.05


def test_a_reason_that_changes_direction_is_not_kept():
    first = np.array([[3, -2, 1, 0.0], [3, -2, 1, 0], [3, 0.01, 0, 0], [0, 0, 0, 0]])
    second = np.array([[3, 2, 1, 0.0], [3, -2, 0, 1], [3, 0, 0.01, 0], [0, 0, 0, 0]])
    np.testing.assert_allclose(kept(first, second, 3), [2 / 3, 2 / 3, 1, 1])


def test_without_numbers_the_pack_says_that_tiny_changes_were_not_tried():
    table = applicants()
    model = encoded(LogisticRegression()).fit(table[["job"]], table.y)
    pack = run("explanations", table, {"fitted": model}, data={"target": "y"})
    assert value(pack, "stability", variant="surrogate") is None
    assert "Tiny changes were not tried" in results_json(pack.results)


def awkward(table):
    return table.assign(
        income=table.income.astype("Float64").mask(table.index % 9 == 0),
        job=table.job.mask(table.index % 11 == 0).astype("category"),
        flag=table.noise > 0,
        seen=pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index % 90, "D"),
        empty=np.nan,
        small=(table.index % 256).astype("uint8"),
    )


def by_hand(rows):
    return (
        rows.income.astype(float).fillna(0) / 10
        + rows.flag
        + (rows.job == "none")
        + rows.seen.dt.month
        + rows.small / 99
    )


CASES = {
    "classes": (lambda t: encoded(XGBClassifier(n_estimators=5)).fit(t[FEATURES], t.grade), {"target": "grade"}),
    "margin": (
        lambda t: encoded(LinearSVC(), StandardScaler()).fit(t[FEATURES], t.y),
        {"target": "y", "favourable": 0},
    ),
    "labels": (lambda t: encoded(LinearSVC(), StandardScaler()).fit(t[FEATURES], t.y).predict, {"target": "y"}),
    "low": (lambda t: encoded(Ridge()).fit(t[FEATURES], t.amount), {"target": "amount", "favourable": "low"}),
}


@pytest.mark.parametrize("rows", [12, 300])
@pytest.mark.parametrize("case", CASES)
def test_both_checks_find_income_in_every_kind_of_model(case, rows):
    make, data = CASES[case]
    table = applicants(300)
    pack = run(QUICK, table[:rows], {"fitted": make(table)}, data=data, protected=["sex"])
    assert value(pack, "shap_share", feature="income") > 0.3
    assert value(pack, "stability") > 0.7


def test_every_column_type_works(tmp_path):
    table = awkward(applicants(400))[["income", "job", "flag", "seen", "empty", "small", "amount"]]
    pack = run(
        QUICK,
        table,
        {"fitted": by_hand, "features": list(table)[:-1]},
        data={"target": "amount"},
        out=tmp_path / "pack",
    )
    assert value(pack, "swing", feature="flag") == pytest.approx(1)
    assert value(pack, "shap", feature="empty") == 0


def test_a_check_is_the_same_with_or_without_the_other():
    table = applicants(300)
    how = {
        "model": {"fitted": lambda rows: rows.income * rows.debts, "features": FEATURES},
        "data": {"target": "amount"},
    }
    both, alone = run(QUICK, table, **how), run({"explanations": QUICK["explanations"]}, table, **how)
    assert [each for each in both.measures if each.check == "explanations"] == list(alone.measures)


def test_no_rare_category_or_exact_value_reaches_the_pack():
    table = applicants(300).assign(income=lambda t: t.income * 1000 + 0.137)
    table["job"] = [f"secret{row // 3}" for row in range(300)]
    model = {"fitted": lambda r: r.income / 1e4 + r.job.str[6:].astype(int) / 20, "features": ["income", "job"]}
    text = results_json(run(QUICK, table, model, data={"target": "amount"}).results)
    assert "a rare value" in text
    assert "secret" not in text
    assert "00.137" not in text
