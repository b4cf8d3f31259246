"""Decisions, classes and model-card facts of scikit-learn models."""

import numpy as np
import pytest
import sklearn
from models.test_model_cases import NUMBERS, TABLE, X, Y, assert_scores, encoded, load, refused
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, LinearSVC

FIXED = FixedThresholdClassifier(GaussianNB(), threshold=0.8)


@pytest.mark.parametrize(
    "estimator",
    [
        encoded(FIXED),
        FixedThresholdClassifier(encoded(GaussianNB()), threshold=0.8),
        GridSearchCV(encoded(FIXED), {"fixedthresholdclassifier__threshold": [0.7, 0.8]}, cv=2),
        encoded(TunedThresholdClassifierCV(GaussianNB(), scoring="recall", cv=2, thresholds=5)),
        encoded(SVC(probability=True, class_weight={1: 4}, random_state=0)),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_model_with_its_own_rule_is_asked(estimator):
    model = load(estimator.fit(X, Y["binary"]))
    assert_scores(model, estimator.predict_proba(X))
    assert list(model.decide(TABLE)) == [str(label) for label in estimator.predict(X)]
    assert (estimator.predict(X) != model.score(TABLE).argmax(axis=1)).any()


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize(
    "final",
    [
        LinearSVC(),
        RandomForestClassifier(2, random_state=0),
        HistGradientBoostingClassifier(max_iter=3),
        CalibratedClassifierCV(GaussianNB(), cv=2),
        GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=2),
    ],
)
def test_no_second_call_where_the_top_score_decides(final, task):
    pipeline = encoded(final).fit(X, Y[task])
    model = load(pipeline)
    assert model.decide is None
    assert list(model.score(TABLE).argmax(axis=1)) == list(pipeline.predict(X))


def test_a_subclass_may_decide_otherwise():
    class Strict(LogisticRegression):
        def predict(self, rows):
            return np.zeros(len(rows), dtype=int)

    assert set(load(Strict().fit(NUMBERS, Y["binary"])).decide(TABLE)) == {"0"}


def test_margins():
    fitted = LinearSVC().fit(NUMBERS, Y["binary"])
    margin = fitted.decision_function(NUMBERS)
    assert load(fitted).output == "margin"
    assert_scores(load(fitted), np.column_stack([-margin, margin]))

    # Three classes make three pairs, which would pass for a column per class.
    by_pair = SVC(decision_function_shape="ovo").fit(NUMBERS, Y["multiclass"])
    assert_scores(load(by_pair), SVC().fit(NUMBERS, Y["multiclass"]).decision_function(NUMBERS))
    assert by_pair.decision_function_shape == "ovo"


def test_a_model_with_no_score():
    fitted = VotingClassifier([("a", GaussianNB()), ("b", LinearSVC())]).fit(NUMBERS, Y["binary"])
    model = load(fitted, classes=["repaid", "defaulted"])
    assert (model.output, model.score) == ("label", None)
    assert list(model.decide(TABLE)) == list(np.where(fitted.predict(NUMBERS), "defaulted", "repaid"))


def test_classes_keep_the_models_order():
    fitted = GaussianNB().fit(NUMBERS, Y["binary"].map({0: "repaid", 1: "defaulted"}))
    assert load(fitted).classes == ("defaulted", "repaid")
    assert "would swap" in refused(fitted, classes=["repaid", "defaulted"], key=("model", "classes"))
    assert "has 2 classes" in refused(fitted, classes=["a", "b", "c"])
    assert "regressor" in refused(LinearRegression().fit(NUMBERS, Y["regression"]), classes=["a", "b"])


@pytest.mark.parametrize(
    ("thing", "reason"),
    [
        (LogisticRegression(), "not been fitted"),
        (encoded(LogisticRegression()), "not been fitted"),
        (GridSearchCV(GaussianNB(), {}), "not been fitted"),
        (LogisticRegression, "is a class"),
        ({"model": 1, "scaler": 2}, "keys are 'model', 'scaler'"),
        (OneHotEncoder().fit(X), "not a model"),
        (LinearRegression().fit(NUMBERS, NUMBERS), "2 targets"),
        (RandomForestClassifier(1).fit(NUMBERS, NUMBERS > 0), "several targets"),
    ],
)
def test_what_is_no_usable_model(thing, reason):
    assert reason in refused(thing, key=("model",))


def test_facts_are_repeatable_and_hold_chosen_settings_only():
    def facts(depth):
        forest = RandomForestClassifier(3, max_depth=depth, criterion="entropy", random_state=0, n_jobs=1)
        return load(encoded(forest, OneHotEncoder(drop=["nurse"])).fit(X, Y["binary"])).facts

    assert facts(2) == facts(2)
    assert len(facts(2).sha256) == 64 and facts(2).sha256 != facts(3).sha256
    assert facts(2).kind == "RandomForestClassifier in a scikit-learn pipeline"
    assert facts(2).library == f"scikit-learn {sklearn.__version__}"
    assert facts(2).parameters == {
        "criterion": "entropy",
        "max_depth": "2",
        "n_estimators": "3",
        "random_state": "0",
        "ColumnTransformer.remainder": "passthrough",
        "OneHotEncoder.drop": "set (not shown)",
    }


def test_facts_hold_nothing_private():
    class Vendor(ClassifierMixin, BaseEstimator):
        def __init__(self, api_key=None, home=None, depth=1):
            self.api_key, self.home, self.depth = api_key, home, depth

        def fit(self, rows, labels):
            self.classes_ = np.array([0, 1])
            return self

        def predict(self, rows):
            return np.ones(len(rows), dtype=int)

    steps = SimpleImputer(strategy="constant", fill_value="nurse"), FunctionTransformer(lambda rows: rows)
    facts = load(make_pipeline(*steps, Vendor(918273, "/home/ann", 4)).fit(X, Y["binary"])).facts
    assert facts.parameters["depth"] == "4" and facts.sha256 is None
    assert not any(secret in repr(facts) for secret in ("918273", "/home", "nurse", "0x"))
