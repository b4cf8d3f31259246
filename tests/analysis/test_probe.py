import numpy as np
import pandas as pd
import pytest
from explaining import FEATURES, applicants, encoded, inputs_of
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from reportgen.analysis.perturbation import Probe


def logistic():
    return LogisticRegression(max_iter=500)


def boosted():
    return XGBClassifier(n_estimators=10, n_jobs=1)


CASES = {
    "dense": (lambda: encoded(boosted()), "y", True),
    "sparse": (lambda: encoded(boosted(), sparse_threshold=1), "y", True),
    "scaled": (lambda: encoded(logistic(), StandardScaler()), "y", True),
    "binned": (lambda: encoded(logistic(), KBinsDiscretizer(3, strategy="uniform")), "y", True),
    "margin": (lambda: encoded(LinearSVC(), StandardScaler()), "y", True),
    "classes": (lambda: encoded(RandomForestClassifier(5)), "grade", True),
    "regression": (lambda: encoded(Ridge()), "amount", True),
    "search": (lambda: GridSearchCV(encoded(Ridge()), {"ridge__alpha": [1, 2]}, cv=2), "amount", True),
    "cut outside": (lambda: FixedThresholdClassifier(encoded(logistic()), threshold=0.8), "y", True),
    "cut inside": (lambda: encoded(FixedThresholdClassifier(logistic(), threshold=0.8)), "y", True),
    "mixed later": (lambda: encoded(make_pipeline(PCA(3), logistic())), "y", True),
    "mixed at once": (lambda: encoded(logistic(), Normalizer()), "y", False),
    "own code": (lambda: encoded(logistic(), FunctionTransformer(lambda x: x / 2)), "y", False),
}


def assert_same_as_frames(table, model, target, *, is_quick):
    predictor = inputs_of(table, model, target).predictor
    probe = Probe(predictor, table)
    picks = np.random.default_rng(1).integers(len(table), size=(3000, len(FEATURES)))
    found, expected = probe.predict(picks), predictor.predict(probe.frame(picks))
    assert (probe._shortcut is not None) == is_quick
    np.testing.assert_allclose(found.score, expected.score, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(found.decision, expected.decision)


@pytest.mark.parametrize("case", CASES)
def test_gathered_rows_score_as_frames_do(case):
    make, target, is_quick = CASES[case]
    table = applicants(300)
    assert_same_as_frames(table, make().fit(table[FEATURES], table[target]), target, is_quick=is_quick)


@pytest.mark.parametrize("numbers", ["passthrough", SimpleImputer(add_indicator=True)])
@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_blanks_keep_their_meaning(numbers, sparse_threshold):
    table = applicants(300)
    table.loc[::7, "income"] = np.nan
    model = encoded(boosted(), numbers, sparse_threshold=sparse_threshold).fit(table[FEATURES], table.y)
    assert_same_as_frames(table, model, "y", is_quick=True)


def test_a_shortcut_that_disagrees_with_the_model_is_not_taken():
    table = applicants(300)
    model = encoded(logistic(), StandardScaler()).fit(table[FEATURES], table.y)
    assert_same_as_frames(table, model.decision_function, "y", is_quick=False)


def test_a_frame_keeps_each_columns_place_and_type():
    table = applicants(50).astype({"job": "category", "noise": "Float32"}).assign(flag=True, more=1.5)
    names = ["income", "job", "debts", "flag", "noise", "more"]
    probe = Probe(inputs_of(table, {"fitted": lambda rows: rows.income / 999, "features": names}).predictor, table)
    picks = np.random.default_rng(0).integers(50, size=(80, len(names)))
    expected = pd.DataFrame({name: table[name].array.take(picks[:, j]) for j, name in enumerate(names)})
    pd.testing.assert_frame_equal(probe.frame(picks), expected)
