"""The audited model is the real one: its offset, its recorded scores, its inputs, and its noise."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse, special
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import finding, inputs_of, run, value

import reportgen
from reportgen import InputError
from reportgen.commands.explain import explain
from reportgen.data.dataset import SCORE

_rng = np.random.default_rng(0)
X = pd.DataFrame({"a": _rng.integers(2, size=3000), "b": _rng.integers(2, size=3000), "x": _rng.normal(size=3000)})
START = _rng.normal(-1.5, 1, 3000)
Y = (_rng.random(3000) < special.expit(2 * X.a - 2 * X.b + X.x + START)).astype(int)
CLAIMS = _rng.poisson(np.exp(0.5 * X.x + START))
TABLE = X.assign(y=Y, sex=_rng.choice(["F", "M"], 3000))
DATA = {"target": "y", "favourable": 0}
AMOUNTS = {"target": "y", "task": "regression", "favourable": "low"}
LINEAR = LogisticRegression().fit(X, Y)


def scores_of(table, model, data=DATA, **options):
    return inputs_of(table, {"fitted": model, **options}, data=data, protected=["sex"]).test.frame[SCORE].to_numpy()


def with_offset(library, is_count):
    y, inverse = (CLAIMS, np.exp) if is_count else (Y, special.expit)
    if library == "xgboost":
        rows = xgboost.DMatrix(X, y, base_margin=START)
        model = xgboost.train(
            {"objective": "count:poisson" if is_count else "binary:logistic", "max_depth": 2}, rows, 30
        )
        return model, model.predict(rows)
    if library == "wrapper":
        last = xgboost.XGBRegressor(objective="count:poisson") if is_count else xgboost.XGBClassifier()
        model = make_pipeline(StandardScaler(), last.set_params(n_estimators=30, max_depth=2))
        model.fit(X, y, **{f"{model.steps[-1][0]}__base_margin": START})
        return model, model.predict(X, base_margin=START) if is_count else model.predict_proba(X, base_margin=START)[
            :, 1
        ]
    if library == "lightgbm":
        settings = {"objective": "poisson" if is_count else "binary", "verbose": -1, "num_leaves": 4}
        model = lightgbm.train(settings, lightgbm.Dataset(X, y, init_score=START), 60)
        return model, inverse(model.predict(X, raw_score=True) + START)
    kind, loss = (catboost.CatBoostRegressor, "Poisson") if is_count else (catboost.CatBoostClassifier, "Logloss")
    rows = catboost.Pool(X, y, baseline=START)
    model = kind(40, 0.2, 2, loss_function=loss, verbose=0, allow_writing_files=False).fit(rows)
    return model, inverse(model.predict(rows, prediction_type="RawFormulaVal"))


@pytest.mark.parametrize("is_count", [False, True])
@pytest.mark.parametrize("library", ["xgboost", "wrapper", "lightgbm", "catboost"])
def test_an_offset_is_asked_for_and_then_used(library, is_count):
    model, own = with_offset(library, is_count)
    table, data = (
        TABLE.assign(y=CLAIMS if is_count else Y, s=START, exposure=np.exp(START)),
        AMOUNTS if is_count else DATA,
    )
    with pytest.raises(InputError, match=r"model\.offset: This booster"):
        scores_of(table, model, data)
    np.testing.assert_allclose(scores_of(table, model, data, offset="s"), own, rtol=1e-4)
    np.testing.assert_allclose(scores_of(table, model, data, exposure="exposure"), own, rtol=1e-4)
    assert len(scores_of(table, model, data, offset=False)) == len(table)
    with pytest.raises(InputError, match=r"Name it in `model\.exposure`"):
        scores_of(table, model, data, offset="exposure")


def test_an_exposure_is_noticed_under_any_name():
    years = _rng.uniform(0.2, 1.9, 3000)
    claims = _rng.poisson(years * np.exp(0.5 * X.x))
    model = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, n_estimators=40)
    model.fit(X, claims, init_score=np.log(years))
    with pytest.raises(InputError, match="with 'years' added"):
        scores_of(TABLE.assign(y=claims, years=years), model, AMOUNTS)


@pytest.mark.parametrize(("others", "is_train_given"), [(1, False), (1.6, True)])
def test_nothing_is_asked_of_a_booster_trained_on_a_sample(others, is_train_given):
    train = pd.concat([TABLE[Y == 1], TABLE[Y == 0][: int(others * Y.sum())]])
    for model in (
        lightgbm.LGBMClassifier(verbose=-1),
        catboost.CatBoostClassifier(60, verbose=0, allow_writing_files=False),
    ):
        model.fit(train[list(X)], train.y)
        assert inputs_of(TABLE, model, data=DATA, train=train if is_train_given else None).predictor


def test_every_check_runs_with_an_offset():
    model = {"fitted": with_offset("xgboost", False)[0], "offset": "s"}
    pack = reportgen.build(test=TABLE.assign(s=START), data=DATA, model=model, protected=["sex"])
    assert not [check.name for check in pack.checks if check.state == "crashed"]
    assert pack.subject.model.features == ("a", "b", "x", "s")
    with pytest.raises(InputError, match="add the offset in a function"):
        scores_of(TABLE.assign(s=START), LINEAR, offset="s")


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (xgboost.XGBClassifier(n_estimators=1), None),
        (xgboost.XGBClassifier(n_estimators=20, scale_pos_weight=5), None),
        (xgboost.XGBClassifier(n_estimators=20), 1 + 4 * Y),
        (lightgbm.LGBMClassifier(n_estimators=20, verbose=-1), 1 + 4 * Y),
        (catboost.CatBoostClassifier(20, auto_class_weights="Balanced", verbose=0, allow_writing_files=False), None),
    ],
)
def test_nothing_is_asked_of_a_booster_that_is_off_for_another_reason(model, weights):
    model.fit(X, Y, sample_weight=weights)
    for table in (TABLE, TABLE.assign(y=Y | (X.x > 0)), TABLE.assign(y=np.nan)):
        np.testing.assert_allclose(scores_of(table, model), model.predict_proba(X)[:, 1], atol=1e-6)


@pytest.mark.parametrize("outcomes", [Y, np.nan], ids=["outcomes", "none"])
def test_sparse_training_is_asked_about(outcomes):
    matrix, table = sparse.csr_matrix(X.to_numpy()), TABLE.assign(y=outcomes)
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=3).fit(matrix, Y)
    with pytest.raises(InputError, match=r"model\.sparse"):
        scores_of(table, model)
    np.testing.assert_allclose(scores_of(table, model, sparse=True), model.predict_proba(matrix)[:, 1])
    np.testing.assert_allclose(
        scores_of(table, model, sparse=False, offset=False), model.predict_proba(X.to_numpy())[:, 1]
    )


def test_a_value_that_stood_for_blank_is_asked_about():
    rows = X[["x"]].mask(pd.Series(START > -1), -999)
    y = _rng.random(3000) < np.where(START > -1, 0.5, special.expit(3 * X.x))
    model = xgboost.XGBClassifier(n_estimators=20, max_depth=2, missing=-999).fit(rows, y)
    table = rows.assign(y=y, sex="F")
    own = scores_of({"frame": table, "missing": [-999]}, model.get_booster())
    np.testing.assert_allclose(own, model.predict_proba(rows)[:, 1])
    with pytest.raises(InputError, match="with -999 for a blank"):
        scores_of(table, model.get_booster())


def test_recorded_scores_must_be_reproduced():
    own = pd.Series(LINEAR.predict_proba(X)[:, 1])
    model = {"fitted": LINEAR, "recorded": "given"}
    pack = run("data", TABLE.assign(given=own.round(3).mask(X.index < 500)), model, data=DATA)
    assert "in every row that has one (2,500)" in pack.subject.model.reproduces
    assert pack.subject.model.reproduces in pack._repr_html_()
    assert run("data", TABLE.assign(given=own.map("{:.3g}".format).astype(float)), model, data=DATA)
    for given, says in [
        (own.mask(X.index == 7, own + 0.001), "in 1 of the test table's 3,000 rows"),
        (1 - own, "does not reproduce"),
        (own.round(), "rounded too far"),
        (np.nan, "blank in every row"),
    ]:
        with pytest.raises(InputError, match=says):
            run("data", TABLE.assign(given=given), model, data=DATA)
    with pytest.raises(InputError, match="production table's"):
        run("data", TABLE.assign(given=own), model, data=DATA, production=TABLE.assign(given=own / 2))


def test_recorded_classes():
    table = TABLE.assign(y=np.digitize(X.x, [-0.5, 0.5]))
    model = {"fitted": LogisticRegression().fit(X, table.y), "recorded": "given"}
    given = model["fitted"].predict(X)
    assert "classes" in run("data", table.assign(given=given), model, data=DATA).subject.model.reproduces
    with pytest.raises(InputError, match="does not reproduce"):
        run("data", table.assign(given=given[::-1]), model, data=DATA)


@pytest.mark.parametrize(
    ("score", "says"),
    [
        (lambda rows: special.expit(rows["a"] + np.random.normal(size=len(rows))), "is random"),  # noqa: NPY002
        (lambda rows: special.expit(rows["a"] - rows["a"].mean() + 0 * rows["x"]), "depends on the batch"),
        (lambda rows: rows["a"] / 2 + np.random.default_rng(0).random(len(rows)) / 2, "depends on the batch"),
    ],
)
def test_noise_is_reported_and_never_credited_to_an_input(score, says):
    model = {"fitted": score, "features": ["a", "x", "sex"], "threshold": 0.5}
    pack, again = (
        reportgen.build(test=TABLE, train=TABLE, data=DATA, model=model, protected=["sex"]) for _ in range(2)
    )
    assert not [check.name for check in pack.checks if check.state == "crashed"]
    assert says in finding(pack, "unsteady_rate").message and says in pack.subject.model.notes[-1]
    assert finding(pack, "unsteady_rate").holds_release
    assert not [m for m in pack.measures if m.check in ("dependence", "importance", "explanations")]
    assert [m.value for m in pack.measures if m.metric.endswith("flip_rate")] == [None]
    assert pack.measures == again.measures
    with pytest.raises(InputError, match="cannot be explained"):
        explain(row=1, test=TABLE, data=DATA, model=model)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("labels", [2, 3])
def test_a_multi_label_model_is_refused(labels):
    y = np.column_stack([Y, X.a, X.b])[:, :labels]
    trees = xgboost.XGBClassifier(n_estimators=2).fit(X, y)
    for model in (MLPClassifier((3,), max_iter=20, random_state=0).fit(X, y), trees, trees.get_booster()):
        with pytest.raises(InputError, match=r"several targets|3 scores a row"):
            scores_of(TABLE, model)


def test_an_outlier_detector_is_audited_on_its_scores():
    forest, table = IsolationForest(n_estimators=20, random_state=0).fit(X), TABLE.assign(y=(X.x.abs() > 1.5) * 1)
    pack = run("performance", table, {"fitted": forest, "higher_means": "negative", "threshold": 0}, data=DATA)
    assert value(pack, "roc_auc") == pytest.approx(roc_auc_score(table.y, -forest.decision_function(X)))
    assert value(pack, "accuracy") == pytest.approx(np.mean((forest.predict(X) == -1) == table.y))


def test_inputs_are_measured_or_called_assumed():
    table = TABLE.assign(email=[f"p{at}@example.org" for at in range(3000)])

    def built(model, table=table):
        return run("minimisation", table, {"fitted": model, "threshold": 0.5}, protected=["sex"], data=DATA)

    measured = built(lambda rows: special.expit(rows["a"] + rows["x"]))
    assert (measured.subject.model.features, measured.subject.model.inputs_basis) == (("a", "x"), "measured")
    assert value(measured, "identifier_inputs") == 0
    for pack in (
        built(lambda rows: LINEAR.predict_proba(rows.drop(columns="email"))),
        built(LogisticRegression().fit(X.to_numpy(), Y), TABLE),
    ):
        assert pack.subject.model.inputs_basis == "assumed"
        assert not {"identifier_inputs", "removable_inputs", "unused_columns"} & {m.metric for m in pack.measures}
        assert "Are those its inputs?" in pack._repr_html_() and "None is an input" not in pack._repr_html_()
