"""MLflow folders and a registry on the local disk."""

import importlib
import shutil
import sys

import numpy as np
import onnx
import pytest
from models.test_model_cases import NUMBERS, TABLE, TASKS, X, Y, assert_scores, encoded, load, own_scores, refused
from onnx import TensorProto, helper, numpy_helper
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

mlflow = pytest.importorskip("mlflow")
pytestmark = pytest.mark.filterwarnings("ignore")


def save(flavour, model, path, **options):
    importlib.import_module(f"mlflow.{flavour}").save_model(model, path=str(path), pip_requirements=[], **options)
    return path


@pytest.mark.parametrize("task", TASKS)
def test_scikit_learn_flavour(task, tmp_path):
    fitted = encoded(LinearRegression() if task == "regression" else GaussianNB()).fit(X, Y[task])
    pickled = save("sklearn", fitted, tmp_path / "pickled", serialization_format="cloudpickle")
    assert "--trust" in refused(pickled)
    assert_scores(load(pickled, trust=True), own_scores(fitted, X))
    if "skops" in mlflow.sklearn.SUPPORTED_SERIALIZATION_FORMATS:
        kinds = ["sklearn.compose._column_transformer._RemainderColsList"]
        safe = save("sklearn", fitted, tmp_path / "safe", serialization_format="skops", skops_trusted_types=kinds)
        assert_scores(load(safe), own_scores(fitted, X))


def test_native_flavours_need_no_trust(tmp_path):
    xgboost, lightgbm, catboost = map(pytest.importorskip, ["xgboost", "lightgbm", "catboost"])
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    trees = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(NUMBERS, Y["binary"])
    leaves = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1).fit(NUMBERS, Y["binary"])
    cats = catboost.CatBoostClassifier(3, verbose=0, allow_writing_files=False).fit(NUMBERS, Y["binary"])
    bayes = GaussianNB().fit(NUMBERS, Y["binary"])
    graph = skl2onnx.to_onnx(bayes, NUMBERS.to_numpy("float32"))
    cases = [("xgboost", trees, trees), ("lightgbm", leaves.booster_, leaves), ("catboost", cats, cats)]
    for flavour, saved, fitted in [*cases, ("onnx", graph, bayes)]:
        model = load(save(flavour, saved, tmp_path / flavour), features=list(NUMBERS))
        assert_scores(model, fitted.predict_proba(NUMBERS), within=1e-5)


def test_a_signature_names_the_inputs_of_a_model_fitted_on_an_array(tmp_path):
    fitted = GaussianNB().fit(NUMBERS.to_numpy(), Y["binary"])
    signature = mlflow.models.infer_signature(NUMBERS)
    folder = save("sklearn", fitted, tmp_path / "m", signature=signature, serialization_format="pickle")
    assert_scores(load(folder, trust=True), fitted.predict_proba(NUMBERS.to_numpy()))


@pytest.mark.usefixtures("recwarn")  # MLflow forces its advice on type hints past any filter.
def test_python_model(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    class Points(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model_input["branch"] * (model_input["job"] == "nurse")

    signature = mlflow.models.infer_signature(X.astype({"branch": float, "job": object}))
    mlflow.pyfunc.save_model(str(tmp_path / "m"), python_model=Points(), signature=signature, pip_requirements=[])
    assert "runs the code" in refused(tmp_path / "m")
    assert_scores(load(tmp_path / "m", trust=True), (TABLE["branch"] * (TABLE["job"] == "nurse")).to_numpy())


def test_the_hash_follows_the_content_and_files_must_be_inside(tmp_path):
    folder = save("sklearn", GaussianNB().fit(NUMBERS, Y["binary"]), tmp_path / "a", serialization_format="pickle")
    copy = shutil.copytree(folder, tmp_path / "b")
    assert load(copy, trust=True).facts.sha256 == load(folder, trust=True).facts.sha256
    (copy / "requirements.txt").write_text("numpy")
    assert load(copy, trust=True).facts.sha256 != load(folder, trust=True).facts.sha256
    (copy / "MLmodel").write_text((copy / "MLmodel").read_text().replace("model.pkl", "../a/model.pkl"))
    assert "not in the folder" in refused(copy, trust=True)


def test_registry_uri(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.delenv(name, raising=False)
    assert "Set MLFLOW_TRACKING_URI" in refused(None, path="models:/loans/1")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    fitted = GaussianNB().fit(NUMBERS, Y["binary"])
    folder = save("sklearn", fitted, tmp_path / "m", serialization_format="pickle")
    client = mlflow.MlflowClient()
    client.create_registered_model("loans")
    client.create_model_version("loans", folder.as_uri())
    capfd.readouterr()

    model = load(None, path="models:/loans/1", trust=True)
    assert_scores(model, fitted.predict_proba(NUMBERS))
    assert (model.facts.file, model.facts.sha256) == ("loans version 1", load(folder, trust=True).facts.sha256)
    assert "could not fetch models:/loans/2" in refused(None, path="models:/loans/2", trust=True)
    assert capfd.readouterr() == ("", "")


def test_an_onnx_graphs_weights_may_lie_in_its_hashed_folder_and_nowhere_else(tmp_path):
    weights = np.random.default_rng(0).normal(size=(2, 1)).astype("f")
    inputs, outputs = (
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, [None, w])] for n, w in (("X", 2), ("p", 1))
    )
    constant = helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(weights, "w"))
    graph = helper.make_graph([constant, helper.make_node("MatMul", ["X", "w"], ["p"])], "g", inputs, outputs)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (folder := tmp_path / "model").mkdir()
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location="w", size_threshold=0, convert_attribute=True
    )
    (folder / "MLmodel").write_text("flavors: {onnx: {data: m.onnx}}")
    assert_scores(load(folder, features=list(NUMBERS)), (NUMBERS.to_numpy() @ weights)[:, 0], within=1e-4)
    assert "weights in other files" in refused(folder / "m.onnx", features=list(NUMBERS))
    (folder / "w").rename(tmp_path / "w")
    model.graph.node[0].attribute[0].t.external_data[0].value = "../w"
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    assert "cannot be read" in refused(folder, features=list(NUMBERS))
