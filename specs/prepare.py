"""Make what the example specs need from the downloads in specs/data/.

Usage: python specs/prepare.py adult|compas|titanic ...
"""

import sys
from pathlib import Path

import joblib
import pandas as pd
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

DATA, MODELS = Path(__file__).parent / "data", Path(__file__).parent / "models"


def deidentified(original: str, copy: str, columns: str) -> pd.DataFrame:
    if not (DATA / copy).exists():
        pd.read_csv(DATA / original, dtype=str, keep_default_na=False)[columns.split()].to_csv(DATA / copy, index=False)
    return pd.read_csv(DATA / copy)


def adult() -> None:
    from xgboost import XGBClassifier

    names = (
        "age workclass fnlwgt education education_num marital_status occupation relationship race sex "
        "capital_gain capital_loss hours_per_week native_country income"
    )
    people = pd.read_csv(DATA / "adult.data", names=names.split(), skipinitialspace=True, na_values="?")
    inputs = people.drop(columns=["income", "fnlwgt"])
    words = list(inputs.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    model = make_pipeline(
        make_column_transformer((encoder, words), remainder="passthrough"),
        XGBClassifier(n_estimators=150, max_depth=5, learning_rate=0.1, random_state=0),
    )
    joblib.dump(model.fit(inputs, (people["income"] == ">50K").astype(int)), MODELS / "adult.joblib")


def compas() -> None:
    columns = (
        "sex age age_cat race juv_fel_count juv_misd_count juv_other_count priors_count days_b_screening_arrest "
        "c_charge_degree is_recid decile_score score_text two_year_recid"
    )
    deidentified("compas-scores-two-years.csv", "compas-two-years-deidentified.csv", columns)


def titanic() -> None:
    columns = "pclass survived sex age sibsp parch fare cabin embarked boat body"
    people = deidentified("titanic3.csv", "titanic3-deidentified.csv", columns)
    numbers = ["pclass", "age", "sibsp", "parch", "fare"]
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["sex"]), (SimpleImputer(strategy="median"), numbers)),
        RandomForestClassifier(60, min_samples_leaf=8, random_state=0),
    )
    skops.io.dump(model.fit(people[["sex", *numbers]], people["survived"]), MODELS / "titanic.skops")


if __name__ == "__main__":
    steps = {"adult": adult, "compas": compas, "titanic": titanic}
    if not sys.argv[1:] or not steps.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    MODELS.mkdir(exist_ok=True)
    for name in sys.argv[1:]:
        steps[name]()
