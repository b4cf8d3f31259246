"""Nothing runs without trust; with it, a user's own code is a model like any other."""

import io
import json
import os
import pickle
import subprocess
import sys
import warnings
import zipfile
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.base
import skops.io
from models.test_model_cases import NUMBERS, TABLE, X, Y, assert_scores, encoded, load, refused
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, StandardScaler
from sklearn.utils import check_array

FITTED = GaussianNB().fit(NUMBERS, Y["binary"])


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


class LeavesAMark:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return os.mkdir, (str(self.mark),)


@pytest.mark.parametrize("protocol", [0, 4])
@pytest.mark.parametrize("name", ["m.pkl", "m.joblib", "m", "m.skops", "m.json", "m.onnx", "m.txt", "m.cbm"])
def test_a_pickle_is_not_opened(name, protocol, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(LeavesAMark(tmp_path / "mark"), protocol))
    message = refused(tmp_path / name, key=("model", "path"))
    assert protocol == 0 or ("--trust" in message and "run any code" in message)
    if name not in ("m.pkl", "m.joblib", "m"):
        refused(tmp_path / name, trust=True)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    "estimator",
    [
        encoded(HistGradientBoostingClassifier(max_iter=3)),
        encoded(HistGradientBoostingClassifier(max_iter=3, categorical_features=[0]), OrdinalEncoder()),
        encoded(GradientBoostingClassifier(n_estimators=2)),
        encoded(TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=5)),
    ],
)
def test_ordinary_skops_files_need_no_trust(estimator, tmp_path):
    skops.io.dump(estimator.fit(X, Y["binary"]), tmp_path / "m.skops")
    assert_scores(load(tmp_path / "m.skops"), estimator.predict_proba(X))
    assert load(estimator).facts.sha256


def test_a_skops_file_with_other_types_needs_trust(tmp_path):
    fitted = make_pipeline(FunctionTransformer(pd.isna), LogisticRegression()).fit(NUMBERS, Y["binary"])
    skops.io.dump(fitted, tmp_path / "m.skops")
    assert "isna" in refused(tmp_path / "m.skops") and "--trust" in refused(tmp_path / "m.skops")
    assert_scores(load(tmp_path / "m.skops", trust=True), fitted.predict_proba(NUMBERS))


@pytest.mark.parametrize(("field", "value"), [("left", 9999), ("right", 0), ("feature_idx", 2)])
def test_a_tree_that_points_outside_itself_is_refused(field, value, tmp_path):
    fitted = HistGradientBoostingClassifier(max_iter=1).fit(NUMBERS, Y["binary"])
    fitted._predictors[0][0].nodes[field][0] = value
    skops.io.dump(fitted, tmp_path / "m.skops")
    assert "nodes or columns that it does not have" in refused(tmp_path / "m.skops")


@pytest.mark.parametrize(("name", "dump"), [("m.joblib", joblib.dump), ("m.skops", skops.io.dump)])
def test_another_release_of_scikit_learn(name, dump, tmp_path, monkeypatch):
    def save_as(version):
        with monkeypatch.context() as patch:
            patch.setattr(sklearn.base, "__version__", version)
            dump(FITTED, tmp_path / name)
        return tmp_path / name

    message = refused(save_as("1.2.2"), trust=True, key=("model", "path"))
    assert f"scikit-learn 1.2.2, and {sklearn.__version__} is installed" in message
    patch_release = ".".join([*sklearn.__version__.split(".")[:2], "99"])
    assert patch_release in load(save_as(patch_release), trust=True).facts.notes[0]


def test_a_missing_library_gets_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    (tmp_path / "m.json").write_text('{"learner": {"gradient_booster": {}}}')
    (tmp_path / "m.pkl").write_bytes(b"cxgboost\nXGBClassifier\n.")
    for name in ("m.json", "m.pkl"):
        assert "`pip install xgboost`" in refused(tmp_path / name, trust=True)


def test_files_that_are_no_model(tmp_path):
    for content, reason in [("", "is empty"), ("a,b\n1,2", "not a model"), ("version https://git-lfs", "git lfs pull")]:
        (tmp_path / "m.bin").write_text(content)
        assert reason in refused(tmp_path / "m.bin")
    assert "Did you mean 'm.bin'?" in refused(tmp_path / "n.bin")
    assert "no MLmodel file" in refused(tmp_path)


def test_no_heavy_library_is_imported_until_used():
    heavy = {"xgboost", "lightgbm", "catboost", "onnx", "onnxruntime", "mlflow", "skops", "sklearn"}
    script = f"import sys, reportgen.io.models; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_call_imports_from_each_specs_own_folder(tmp_path):
    for factor in (2, 3):
        folder = tmp_path / str(factor)
        folder.mkdir()
        code = f"open(__file__ + '.ran', 'w').close()\ndef points(rows): return rows.branch * {factor}"
        (folder / "scorecard.py").write_text(code)
        assert "--trust" in refused(None, call="scorecard:points", folder=folder, key=("model", "call"))
        assert not (folder / "scorecard.py.ran").exists()
        model = load(None, call="scorecard:points", folder=folder, trust=True)
        assert_scores(model, TABLE["branch"].to_numpy() * factor)
        assert (model.output, model.is_regressor, model.facts.file) == ("number", False, "scorecard.py")
        assert model.features == ("branch",)
    assert "Did you mean 'points'?" in refused(None, call="scorecard:point", folder=folder, trust=True)
    assert "cannot be found" in refused(None, call="scorecards:points", folder=folder, trust=True)
    assert "package.module:function" in refused(None, call="scorecard.py", folder=folder, trust=True)


def test_what_a_function_may_return():
    words = load(lambda rows: np.where(rows["branch"] > 15, "yes", "no"))
    assert (words.output, words.score) == ("label", None)
    assert list(words.decide(TABLE)) == list(np.where(TABLE["branch"] > 15, "yes", "no"))
    assert set(load(lambda rows: rows["branch"] > 15).decide(TABLE)) == {"True", "False"}

    share = TABLE["branch"].to_numpy() / 40
    named = load(lambda rows: pd.DataFrame({"bad": rows["branch"] / 40, "good": 1 - rows["branch"] / 40}))
    assert (named.output, named.classes) == ("probability", ("bad", "good"))
    assert_scores(named, np.column_stack([share, 1 - share]))

    bare = load(lambda rows: rows[["branch", "net income"]].to_numpy(), classes=["a", "b"])
    assert (bare.output, bare.classes) == ("margin", ("a", "b"))
    assert_scores(load(lambda rows: rows["branch"].sort_values()), TABLE["branch"].to_numpy())
    assert_scores(load(FITTED.predict_proba), FITTED.predict_proba(NUMBERS))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda rows: None, "one result for each row"),
        (lambda rows: [1, 2], "one result for each row"),
        (lambda rows: rows["branch"] * np.nan, "blank or infinite"),
        (lambda rows: rows["race"], "`model.features`"),
        (lambda rows: sys.exit(0), "SystemExit"),
    ],
)
def test_a_function_that_misbehaves(function, reason):
    assert reason in refused(function)


def test_chatter_is_kept_from_the_terminal(capfd, recwarn):
    def chatty(rows):
        print("scoring")
        warnings.warn("old", stacklevel=1)
        return rows["branch"]

    load(chatty).score(TABLE)
    print("ours")
    assert capfd.readouterr() == ("ours\n", "") and not recwarn.list


def with_step(function):
    model = make_pipeline(FunctionTransformer(), LogisticRegression()).fit(NUMBERS, Y["binary"])
    model[0].func = function
    return model


def test_a_listed_type_is_trusted_only_in_its_place(tmp_path):
    scorer = make_scorer(accuracy_score)
    inner = make_pipeline(StandardScaler(), GaussianNB(), memory=str(tmp_path / "cache"))
    fitting = make_scorer(accuracy_score)
    fitting._response_method = "fit"
    twice = with_step(scorer)
    twice[1].scoring = scorer  # One object in a usual place and in another.
    shadowed, searched = (GridSearchCV(GaussianNB(), {}, cv=2).fit(NUMBERS, Y["binary"]) for _ in range(2))
    shadowed.predict_proba, searched.param_grid = partial(check_array), {"step__memory": ["cache"]}
    reader = make_pipeline(CountVectorizer(input="filename"), GaussianNB())
    for model in (
        with_step(partial(fitting, inner, [[0.0], [1.0]])),
        with_step(accuracy_score),
        with_step(partial(check_array, [[1]])),
        GridSearchCV(inner, {}, scoring=fitting),
        *(twice, shadowed, searched, reader),
    ):
        skops.io.dump(model, tmp_path / "m.skops")
        assert "--trust" in refused(tmp_path / "m.skops")
    assert not (tmp_path / "cache").exists()


def test_a_listed_function_is_not_called_to_rebuild_an_object(tmp_path):
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(with_step(accuracy_score)))) as saved:
        files = {name: saved.read(name) for name in saved.namelist()}
    arguments = {"__loader__": "TupleNode", "__module__": "builtins", "__class__": "tuple", "content": []}
    call = f'"ConstructorFromReduceNode", "content": {json.dumps(arguments)}'.encode()
    with zipfile.ZipFile(tmp_path / "m.skops", "w") as forged:
        for name, content in files.items():
            forged.writestr(name, content.replace(b'"FunctionNode"', call))
    assert "accuracy_score" in refused(tmp_path / "m.skops") and "--trust" in refused(tmp_path / "m.skops")


def test_a_skops_files_cache_folder_is_never_used(tmp_path):
    fitted = make_pipeline(StandardScaler(), GaussianNB()).fit(NUMBERS, Y["binary"]).set_params(memory="cache")
    skops.io.dump(fitted, tmp_path / "m.skops")
    assert load(tmp_path / "m.skops").estimator.memory is None


@pytest.mark.parametrize("scoring", [None, "f1", make_scorer(accuracy_score), ["f1", "roc_auc"]])
def test_a_search_needs_no_trust(scoring, tmp_path):
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, scoring=scoring, cv=KFold(2))
    search.set_params(refit="f1" if isinstance(scoring, list) else True).fit(NUMBERS, Y["binary"])
    skops.io.dump(search, tmp_path / "m.skops")
    assert_scores(load(tmp_path / "m.skops"), search.predict_proba(NUMBERS))
