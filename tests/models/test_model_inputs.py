"""The model sees the columns, spellings and types that it was trained on."""

import numpy as np
import pandas as pd
import pytest
from models.test_model_cases import NUMBERS, TABLE, TYPED, X, Y, assert_scores, encoded, load, refused
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

from reportgen.errors import InputError

LABELS = Y["binary"]
PIPELINE = encoded(GaussianNB()).fit(X, LABELS)


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def test_inputs_are_matched_by_name():
    table = TABLE.rename(columns={"net income": "Net_Income", "job": "JOB"})
    model = load(PIPELINE, table)
    assert model.features == ("Net_Income", "JOB", "branch")
    assert_scores(model, PIPELINE.predict_proba(X), table)
    assert_scores(load(PIPELINE, features=["job", "branch", "net income"]), PIPELINE.predict_proba(X))


def test_other_columns_are_named_and_can_be_stood_in_for():
    table = TABLE.rename(columns={"net income": "net incomes"})
    assert "Is 'net incomes' meant for 'net income'?" in refused(PIPELINE, table)
    assert "in the model's order" in refused(PIPELINE, table, features=["job", "net incomes", "branch"])
    model = load(PIPELINE, table, features=["net incomes", "job", "branch"])
    assert_scores(model, PIPELINE.predict_proba(X), table)
    assert "'net incomes' for 'net income'" in model.facts.notes[-1]
    assert "could be any of 'Job', 'JOB'" in refused(PIPELINE, TABLE.rename(columns={"job": "Job", "race": "JOB"}))
    assert "does not take 'race'" in refused(PIPELINE, features=[*X, "race"], key=("model", "features"))


def test_a_model_without_names():
    fitted = GaussianNB().fit(NUMBERS.to_numpy(), LABELS)
    expected = fitted.predict_proba(NUMBERS.to_numpy())
    assert "its 2 inputs, and the table has 3 columns" in refused(fitted)
    assert "takes 2 inputs" in refused(fitted, features=["branch"])
    assert_scores(load(fitted, features=list(NUMBERS)), expected)
    model = load(fitted, NUMBERS.assign(y=1))
    assert_scores(model, expected)
    assert model.facts.inputs_basis == "assumed"


def test_columns_that_a_pipeline_discards_are_not_inputs():
    columns = make_column_transformer((one_hot(), ["job"]), (StandardScaler(), ["net income"]))
    train = X.assign(race="b", customer=range(300))[["customer", "race", "job", "net income"]]
    fitted = make_pipeline(columns, GaussianNB()).fit(train.assign(job=" " + X["job"]), LABELS)
    model = load(fitted)
    assert model.features == ("job", "net income")
    assert_scores(model, fitted.predict_proba(train.assign(job=" " + X["job"])))


@pytest.mark.parametrize(
    "estimator",
    [
        encoded(GaussianNB()),
        encoded(GaussianNB(), OrdinalEncoder(encoded_missing_value=-1)),
        encoded(GaussianNB(), TargetEncoder()),
        encoded(GaussianNB(), make_pipeline(SimpleImputer(strategy="constant", fill_value="gap"), one_hot())),
        CalibratedClassifierCV(encoded(GaussianNB()), cv=2),
        HistGradientBoostingClassifier(max_iter=5, categorical_features=["job"]),
        make_pipeline(
            make_column_transformer((StandardScaler(), [0]), remainder="passthrough"),
            make_column_transformer((one_hot(), [1]), remainder="passthrough"),
            GaussianNB(),
        ),
    ],
)
def test_values_are_respelt_as_in_training(estimator):
    train = X.assign(job=X["job"].map({"nurse": " Nurse", "clerk": " Clerk"}))
    table = TABLE.assign(job=TABLE["job"].replace("smith", "NA"))
    estimator.fit(train, LABELS)
    assert_scores(load(estimator, table), estimator.predict_proba(train), table)


def test_respelling_passes_custom_steps_only_where_they_leave_the_column_alone():
    def fit(step, train):
        return make_pipeline(FunctionTransformer(step), encoded(GaussianNB())).fit(train, LABELS)

    spaced = X.assign(job=" " + X["job"])
    adds_a_column = fit(lambda rows: rows.assign(double=rows["branch"] * 2), spaced)
    assert_scores(load(adds_a_column), adds_a_column.predict_proba(spaced))
    recodes = fit(lambda rows: rows.assign(job=rows["job"].map({"nurse": "NURSE", "clerk": "CLERK"})), X)
    assert_scores(load(recodes), recodes.predict_proba(X))


def test_a_category_called_none_stays_apart_from_blanks():
    train = X.assign(job=X["job"].map({"nurse": "None", "clerk": "clerk"}))
    fitted = encoded(GaussianNB()).fit(train, LABELS)
    assert_scores(load(fitted, train), fitted.predict_proba(train), train)


def test_later_tables_are_respelt_too():
    model = load(PIPELINE)
    for table in (TABLE.assign(job=TABLE["job"].str.upper()), TYPED, TABLE.convert_dtypes(), TABLE.astype(str)):
        assert_scores(model, PIPELINE.predict_proba(X), table)
    with pytest.raises(InputError, match="needs 'job'"):
        model.score(TABLE.drop(columns="job"))


def test_codes_stored_as_text_or_as_numbers():
    def fit(train):
        return make_pipeline(make_column_transformer((one_hot(), ["branch"])), GaussianNB()).fit(train, LABELS)

    padded = X.assign(branch="0" + X["branch"].astype(str))
    assert_scores(load(fit(padded)), fit(padded).predict_proba(padded))
    assert_scores(load(fit(X), TABLE.astype(str)), fit(X).predict_proba(X), TABLE.astype(str))


def test_blank_markers_among_numbers():
    train = NUMBERS.mask(NUMBERS == 10)
    fitted = HistGradientBoostingClassifier(max_iter=5).fit(train, LABELS)
    table = TABLE.assign(branch=TABLE["branch"].astype(str).replace("10", "NA"))
    assert_scores(load(fitted, table), fitted.predict_proba(train), table)
    assert "numbers in column 'branch'" in refused(fitted, TABLE.assign(branch="north"))


def test_unknown_values():
    assert "Most values of column 'job'" in refused(PIPELINE, TABLE.assign(job=TABLE["job"].str[0]))
    few = TABLE.assign(job=TABLE["job"].replace("smith", "pilot"))
    model = load(PIPELINE, few)
    assert_scores(model, PIPELINE.predict_proba(few[list(X)]), few)
    assert "did not see in training" in model.facts.notes[-1] and "pilot" not in repr(model.facts)


def test_spellings_that_the_model_tells_apart():
    train = X.assign(job=X["job"].replace("smith", "Nurse"))
    fitted = encoded(GaussianNB()).fit(train, LABELS)
    assert_scores(load(fitted, train), fitted.predict_proba(train), train)
    assert "could be any of 'Nurse', 'nurse'" in refused(fitted, train.assign(job="NURSE"))


def test_any_index_no_rows_and_no_mutation():
    def careless(rows):
        rows.loc[:, "branch"] = 0
        return rows

    fitted = make_pipeline(FunctionTransformer(careless), encoded(GaussianNB())).fit(X.copy(), LABELS)
    table = TABLE.assign(job=TABLE["job"].str.upper()).set_axis([7] * 300)
    before = table.copy(deep=True)
    model = load(fitted, table)
    assert_scores(model, fitted.predict_proba(X.copy()), table)
    pd.testing.assert_frame_equal(table, before)
    assert model.score(table[:0]).shape == (0, 2)
    np.testing.assert_allclose(model.score(table[:1]), model.score(table)[:1])
