"""One model, saved in each format, gives the same scores."""

import hashlib
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from models.test_model_cases import (
    NUMBERS,
    TABLE,
    TASKS,
    TYPED,
    X,
    Y,
    assert_scores,
    encoded,
    load,
    own_scores,
    refused,
)
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC, LinearSVC

xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm")
catboost = pytest.importorskip("catboost")

CLASSES = {"binary": ("0", "1"), "multiclass": ("0", "1", "2"), "regression": None}
CATBOOST = {"iterations": 15, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHTGBM = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}
XGBOOST = {"n_estimators": 8, "enable_categorical": True, "n_jobs": 1}
RECORDS_CATEGORIES = hasattr(xgboost.Booster, "get_categories")
ORDER = {} if RECORDS_CATEGORIES else {"categories": {"job": ["smith", "nurse", "clerk"], "branch": [20, 30, 10]}}


def onnx_exporter():
    """It lags scikit-learn, and cannot be imported beside the newest."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)


def assert_same(sources, expected, task, within=1e-12, **options):
    for source in sources:
        model = load(source, **options)
        assert_scores(model, expected, within=within)
        assert (model.classes, model.is_regressor) == (CLASSES[task], task == "regression")
        assert model.output == ("number" if task == "regression" else "probability")
        assert model.features == ("net income", "job", "branch")


def dumped(estimator, folder):
    joblib.dump(estimator, folder / "m.joblib", compress=3)
    (folder / "m.pkl").write_bytes(pickle.dumps(estimator))
    return [estimator, folder / "m.joblib", folder / "m.pkl"]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", ["linear", "forest"])
def test_scikit_learn(task, family, tmp_path):
    if family == "linear":
        final = LinearRegression() if task == "regression" else LogisticRegression(max_iter=500)
    else:
        final = (RandomForestRegressor if task == "regression" else RandomForestClassifier)(4, random_state=0)
    pipeline = encoded(final).fit(X, Y[task])
    expected = own_scores(pipeline, X)
    skops.io.dump(pipeline, tmp_path / "m.skops")
    graph = onnx_exporter().to_onnx(
        pipeline, X[:1].astype({"net income": "float32", "branch": "float32", "job": object})
    )
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())

    assert_same(dumped(pipeline, tmp_path), expected, task, trust=True)
    assert_same([tmp_path / "m.skops"], expected, task)
    assert_same([tmp_path / "m.onnx", graph], expected, task, within=1e-5)
    facts = load(tmp_path / "m.skops").facts
    assert (facts.file, facts.sha256) == ("m.skops", hashlib.sha256((tmp_path / "m.skops").read_bytes()).hexdigest())


@pytest.mark.parametrize("task", TASKS)
def test_xgboost_with_categories_and_early_stopping(task, tmp_path):
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    fitted = kind(**XGBOOST | {"n_estimators": 99}, learning_rate=0.6, early_stopping_rounds=3)
    fitted.fit(TYPED[:200], Y[task][:200], eval_set=[(TYPED[200:], Y[task][200:])], verbose=False)
    assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    files = [tmp_path / "m.json", tmp_path / "m.ubj"]
    for file in files:
        fitted.save_model(file)
    expected = own_scores(fitted, TYPED)
    assert_same([*files, fitted.get_booster()], expected, task, within=1e-7, **ORDER)
    assert_same(dumped(fitted, tmp_path), expected, task, trust=True, **ORDER)
    assert f"best {fitted.best_iteration + 1} of" in load(files[0], **ORDER).facts.notes[0]


@pytest.mark.parametrize("task", TASKS)
def test_lightgbm_with_categories_and_early_stopping(task, tmp_path):
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    fitted = kind(**LIGHTGBM | {"n_estimators": 200}, learning_rate=0.6)
    stop = lightgbm.early_stopping(3, verbose=False)
    fitted.fit(TYPED[:200], Y[task][:200], eval_set=[(TYPED[200:], Y[task][200:])], callbacks=[stop])
    assert fitted.best_iteration_ < 200
    fitted.booster_.save_model(tmp_path / "m.txt")
    expected = own_scores(fitted, TYPED)
    assert_same([tmp_path / "m.txt", fitted.booster_], expected, task)
    assert_same(dumped(fitted, tmp_path), expected, task, trust=True)
    assert load(tmp_path / "m.txt").facts.parameters["learning_rate"] == "0.6"


@pytest.mark.parametrize("task", TASKS)
def test_catboost_with_categories_and_early_stopping(task, tmp_path):
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    fitted = kind(**CATBOOST | {"iterations": 99}, learning_rate=0.8, cat_features=["job", "branch"])
    fitted.fit(X[:200], Y[task][:200], eval_set=(X[200:], Y[task][200:]), early_stopping_rounds=3)
    assert fitted.tree_count_ < 99
    fitted.save_model(str(tmp_path / "m.cbm"))
    fitted.save_model(str(tmp_path / "m.json"), format="json", pool=catboost.Pool(X, cat_features=["job", "branch"]))
    expected = own_scores(fitted, X)
    assert_same([tmp_path / "m.cbm", tmp_path / "m.json"], expected, task, within=1e-9)
    assert_same(dumped(fitted, tmp_path), expected, task, trust=True)


def test_catboost_keeps_its_labels_threshold_and_link(tmp_path):
    fitted = catboost.CatBoostClassifier(**CATBOOST).fit(NUMBERS, Y["binary"].map({0: "no", 1: "yes"}))
    assert load(fitted).decide is None
    fitted.set_probability_threshold(0.7)
    fitted.save_model(str(tmp_path / "m.cbm"))
    model = load(tmp_path / "m.cbm")
    assert model.classes == ("no", "yes")
    assert list(model.decide(TABLE)) == list(np.where(model.score(TABLE)[:, 1] > 0.7, "yes", "no"))

    counts = catboost.CatBoostRegressor(**CATBOOST, loss_function="Poisson").fit(NUMBERS, Y["multiclass"])
    counts.save_model(str(tmp_path / "m.cbm"))
    assert_scores(load(tmp_path / "m.cbm"), counts.predict(NUMBERS, prediction_type="Exponent"))


def test_catboost_gets_the_spellings_it_was_trained_on():
    train = X.assign(job=(" " + X["job"]).replace(" smith", "nan"))
    fitted = catboost.CatBoostClassifier(**CATBOOST, cat_features=["job", "branch"]).fit(train, Y["binary"])
    table = TABLE.assign(job=TABLE["job"].replace("smith", "NA"), branch=TABLE["branch"].astype(float))
    assert_scores(load(fitted, table), fitted.predict_proba(train), table)
    assert "'job' are unknown" in refused(fitted, TABLE.assign(job=TABLE["job"].str[0]))


@pytest.mark.parametrize(
    ("objective", "task", "output"),
    [
        ("multi:softmax", "multiclass", "probability"),
        ("binary:logitraw", "binary", "margin"),
        ("binary:hinge", "binary", "label"),
    ],
)
def test_xgboost_objectives_that_give_no_probability(objective, task, output, tmp_path):
    fitted = xgboost.XGBClassifier(**XGBOOST, objective=objective).fit(NUMBERS, Y[task])
    fitted.save_model(tmp_path / "m.ubj")
    for model in (load(fitted), load(tmp_path / "m.ubj")):
        assert model.output == output
        if output == "label":
            assert list(model.decide(TABLE)) == [str(label) for label in fitted.predict(NUMBERS)]
        elif output == "margin":
            margin = fitted.predict(NUMBERS, output_margin=True)
            assert_scores(model, np.column_stack([-margin, margin]))
        else:
            assert_scores(model, fitted.predict_proba(NUMBERS), within=1e-6)


def test_xgboost_that_records_no_categories_needs_their_order(tmp_path):
    fitted = xgboost.XGBClassifier(**XGBOOST).fit(TYPED, Y["binary"])
    saved = json.loads(fitted.get_booster().save_raw("json"))
    saved["learner"]["gradient_booster"]["model"].pop("cats", None)
    (tmp_path / "m.json").write_text(json.dumps(saved | {"version": [2, 0, 3]}))
    assert "`model.categories`" in refused(tmp_path / "m.json")
    model = load(tmp_path / "m.json", categories={"Job": ["smith", "nurse", "clerk"], "branch": [20, 30, 10]})
    assert_scores(model, fitted.predict_proba(TYPED), within=1e-7)
    assert "saved with XGBoost 2.0.3" in model.facts.notes[0]

    (tmp_path / "m.json").write_text(json.dumps(saved | {"version": [99, 0, 0]}))
    assert "pip install xgboost==99.0.0" in refused(tmp_path / "m.json")


@pytest.mark.skipif(not RECORDS_CATEGORIES, reason="XGBoost records categories from 3.1")
@pytest.mark.parametrize(
    "names", [["forgé", "infirmière", "clerc"], ["smith", "nurse", "employé"], ["铁匠", "护士", "职"]]
)
def test_xgboost_categories_beyond_ascii(names):
    train = TYPED.assign(job=TYPED["job"].cat.rename_categories(names))
    fitted = xgboost.XGBClassifier(**XGBOOST).fit(train, Y["binary"])
    table = train.astype({"job": str})
    assert_scores(load(fitted, table), fitted.predict_proba(train), table)


def test_lightgbm_with_an_ordered_category_and_a_declared_integer():
    train = X.astype({"job": pd.CategoricalDtype(["smith", "clerk", "nurse"], ordered=True)})
    fitted = lightgbm.LGBMClassifier(**LIGHTGBM).fit(train, Y["binary"], categorical_feature=["branch"])
    assert_scores(load(fitted), fitted.predict_proba(train))


def test_categories_get_their_codes_whatever_the_frame_holds():
    fitted = lightgbm.LGBMClassifier(**LIGHTGBM).fit(TYPED, Y["binary"])
    model = load(fitted)
    for table in (TABLE.astype({"job": "category", "branch": str}), TABLE[TABLE["job"] == "nurse"], TYPED):
        assert_scores(model, fitted.predict_proba(TYPED)[table.index], table)
        assert list(model.prepare(table)["job"].cat.categories) == ["smith", "nurse", "clerk"]


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_one_tensor_and_word_labels(zipmap):
    labels = Y["multiclass"].map({0: "low", 1: "mid", 2: "high"})
    fitted = LogisticRegression(max_iter=500).fit(NUMBERS.to_numpy(), labels)
    graph = onnx_exporter().to_onnx(fitted, NUMBERS.to_numpy("float32")[:1], options={"zipmap": zipmap})
    assert "`model.features`" in refused(graph)
    model = load(graph, features=list(NUMBERS))
    assert model.classes == ("high", "low", "mid")
    assert_scores(model, fitted.predict_proba(NUMBERS.to_numpy()), within=1e-5)
    assert list(model.decide(TABLE)) == list(fitted.predict(NUMBERS.to_numpy()))


@pytest.mark.parametrize("kind", [LinearSVC, SVC])
def test_onnx_margins_and_fixed_batch_size(kind):
    fitted = kind().fit(NUMBERS.to_numpy(), Y["binary"])
    shape = [("X", onnx_exporter().common.data_types.FloatTensorType([7, 2]))]
    model = load(onnx_exporter().convert_sklearn(fitted, initial_types=shape), features=list(NUMBERS))
    margin = fitted.decision_function(NUMBERS.to_numpy())
    assert (model.output, model.classes) == ("margin", ("0", "1"))
    assert_scores(model, np.column_stack([-margin, margin]), within=1e-5)


def test_onnx_gets_the_spellings_it_was_trained_on():
    train = X.assign(job=" " + X["job"].str.title())
    fitted = encoded(LogisticRegression(max_iter=500)).fit(train, Y["binary"])
    graph = onnx_exporter().to_onnx(fitted, train[:1].astype({"job": object}))
    assert_scores(load(graph), fitted.predict_proba(train), within=1e-5)
    assert "Most values of column 'job'" in refused(graph, TABLE.assign(job="other"))
    assert "whole numbers" in refused(graph, TABLE.assign(branch=0.5))


def test_damaged_files_are_reported_and_nothing_is_printed(tmp_path, capfd):
    linear = LogisticRegression().fit(NUMBERS, Y["binary"])
    catboost.CatBoostClassifier(**CATBOOST).fit(NUMBERS, Y["binary"]).save_model(str(tmp_path / "m.cbm"))
    whole = {
        "m.cbm": (tmp_path / "m.cbm").read_bytes(),
        "m.txt": lightgbm.LGBMClassifier(**LIGHTGBM).fit(NUMBERS, Y["binary"]).booster_.model_to_string().encode(),
        "m.json": xgboost.XGBClassifier(**XGBOOST).fit(NUMBERS, Y["binary"]).get_booster().save_raw("json"),
        "m.onnx": onnx_exporter().to_onnx(linear, NUMBERS.to_numpy("float32")).SerializeToString(),
        "m.skops": skops.io.dumps(linear),
        "m.pkl": pickle.dumps(linear),
    }
    capfd.readouterr()
    for name, data in whole.items():
        (tmp_path / name).write_bytes(data[: len(data) // 2])
        message = refused(tmp_path / name, trust=True, key=("model", "path"))
        assert name in message and "cannot be read" in message
    assert capfd.readouterr() == ("", "")
