"""A model fitted on `pandas.read_csv` of a file, and audited on that file, gives its own scores."""

import io
import zlib

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from support import inputs_of, make_every_table_large, run, value
from xgboost import XGBClassifier

import reportgen
from reportgen import InputError
from reportgen.data.dataset import SCORE
from reportgen.io.engines import ROW
from reportgen.io.written import READ_AS_BLANK

CELLS = [
    [" Private", " Gov", " Self"],
    ["Male", " Male", "Male ", "male"],
    ["None", "Mild", "Severe"],
    ["None", "", "NA", "EU", " NA"],
    ["?", "a", "b", ""],
    [" ", "a", "", "b"],
    ["1", "2", "?"],
    ["1", "2", "?", "", "NA"],
    ["10%", "20%", "50%"],
    ["007", "012", "12"],
    ["01", "02", ""],
    ["True", "False", ""],
    ["true", "FALSE", "-"],
    ["$1,200.50", "$5.25", "$7.00"],
    ["Zo\u00eb", "Zoe\u0308", "Ann"],
]
DATA = {"target": "y", "favourable": 0}


def write(path, first, second, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    a, b, x = rng.integers(len(first), size=rows), rng.integers(len(second), size=rows), rng.normal(size=rows).round(3)
    y = rng.random(rows) < 1 / (1 + np.exp(2 * (a == 0) - 1.5 * (a == 1) + 1.5 * (b == 0) - (b == 2) - x))
    columns = {"a": np.array(first)[a], "b": np.array(second)[b], "x": x, "sex": rng.choice(["F", "M"], rows)}
    pd.DataFrame(columns).assign(y=y.astype(int)).to_csv(path, index=False)
    return str(path)


def scikit(encoder):
    steps = make_column_transformer((encoder, ["a", "b"]), remainder="passthrough")
    return lambda rows, y: (model := make_pipeline(steps, LogisticRegression()).fit(rows, y), model.predict_proba(rows))


def third_party(encoder):
    steps = encoder(cols=["a", "b"])
    return lambda rows, y: (model := make_pipeline(steps, LogisticRegression()).fit(rows, y), model.predict_proba(rows))


def booster(model, prepare):
    def fit(rows, y):
        rows = rows.assign(a=prepare(rows["a"]), b=prepare(rows["b"]))
        return model.fit(rows, y), model.predict_proba(rows)

    return fit


def as_category(cells):
    """The boosters take a column of numbers as it is, and need text as categories."""
    return cells if cells.dtype.kind in "if" else cells.astype(object).map(str, na_action="ignore").astype("category")


def function(rows, y):
    means = {name: y.groupby(rows[name]).mean() for name in "ab"}

    def score(given):
        return sum(given[name].map(means[name]).astype(float).fillna(0.1) for name in "ab") / 2 + 0 * given["x"]

    return score, np.column_stack([1 - score(rows), score(rows)])


FITS = {
    "one-hot": scikit(OneHotEncoder(handle_unknown="ignore")),
    "imputed one-hot": scikit(make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())),
    "strict one-hot": scikit(OneHotEncoder()),
    "target": scikit(TargetEncoder(cv=2)),
    "third-party target": third_party(ce.TargetEncoder),
    "third-party ordinal": third_party(ce.OrdinalEncoder),
    "third-party binary": third_party(ce.BinaryEncoder),
    "third-party one-hot": third_party(ce.OneHotEncoder),
    "lightgbm": booster(LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5), as_category),
    "xgboost": booster(XGBClassifier(n_estimators=5, enable_categorical=True), as_category),
    "catboost": booster(
        CatBoostClassifier(10, cat_features=["a", "b"], verbose=0, allow_writing_files=False, one_hot_max_size=9),
        lambda cells: cells.astype(object).map(str),
    ),
    "function": function,
}


def scores_of(path, model, **options):
    frame = inputs_of(path, {"fitted": model, **options}, data=DATA).test.frame
    return (frame.sort(ROW).collect() if ROW in frame.collect_schema() else frame)[SCORE].to_numpy()


def fitted(fit, path, **reading):
    table = pd.read_csv(path, **reading)
    model, chances = fit(table[["a", "b", "x"]], table["y"])
    return model, chances[:, 1]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("cells", CELLS, ids="|".join)
def test_scores_are_the_models_own(tmp_path, fit, cells):
    seed = zlib.crc32(f"{fit}{cells}".encode())
    path = write(tmp_path / "t.csv", cells, CELLS[seed % len(CELLS)], seed=seed)
    model, own = fitted(FITS[fit], path)
    np.testing.assert_allclose(scores_of(path, model), own, atol=1e-6)


@pytest.mark.parametrize("cells", CELLS, ids="|".join)
def test_every_kind_of_cell_in_a_large_file(tmp_path, monkeypatch, cells):
    make_every_table_large(monkeypatch)
    path = write(tmp_path / "t.csv", cells, CELLS[0])
    model, own = fitted(FITS["third-party target"], path)
    np.testing.assert_allclose(scores_of(path, model), own, atol=1e-6)


@pytest.mark.parametrize("fit", ["one-hot", "third-party target", "function"])
@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (CELLS[0], {"skipinitialspace": True}),
        (CELLS[2], {"keep_default_na": False}),
        (["007", "012", "03"], {"dtype": {"a": str}}),
        (["10%", "20%", "50%"], {"converters": {"a": lambda text: int(text[:-1]) / 100}}),
    ],
)
def test_a_model_trained_on_tidy_cells_gets_those(tmp_path, fit, cells, reading):
    path = write(tmp_path / "t.csv", cells, ["p", "q", "r"])
    model, own = fitted(FITS[fit], path, **reading)
    np.testing.assert_allclose(scores_of(path, model), own, atol=1e-6)


def test_where_nothing_settles_it_the_spec_must(tmp_path):
    def by_length(rows):
        return rows["a"].str.len() / 20

    path = write(tmp_path / "t.csv", CELLS[0], ["p", "q", "r"])
    table = pd.read_csv(path)
    with pytest.raises(InputError, match=r"model\.reading: .* how 'a' is read"):
        scores_of(path, by_length)
    assert scores_of(path, by_length, reading="pandas").tolist() == by_length(table).tolist()
    assert scores_of(path, by_length, reading={"a": "tidy"}) == pytest.approx(by_length(table) - 0.05)
    table.assign(given=by_length(table)).to_csv(path, index=False)
    assert scores_of(path, by_length, recorded="given").tolist() == by_length(table).tolist()


def test_a_function_that_coerces_text_does_not_show_that_it_wants_numbers(tmp_path):
    path = write(tmp_path / "t.csv", ["250", "900", "1,200.50"], ["p", "q", "r"])
    with pytest.raises(InputError, match=r"model\.reading"):
        scores_of(path, lambda rows: pd.to_numeric(rows["a"], errors="coerce").fillna(0) / 2000)


@pytest.mark.parametrize("cells", [CELLS[1], CELLS[3], CELLS[6], CELLS[8], CELLS[9], CELLS[11]], ids="|".join)
def test_every_check_runs_on_cells_as_written(tmp_path, cells):
    path = write(tmp_path / "t.csv", cells, CELLS[1], 900)
    model = fitted(FITS["third-party target"], path)[0]
    for table in (path, pd.read_csv(path)):
        tables = dict.fromkeys(["test", "train", "production"], table)
        pack = reportgen.build(**tables, data=DATA, model=model, protected=["sex", "b"])
        assert not [check.name for check in pack.checks if check.state == "crashed"]


def test_one_rare_spelling_in_a_large_file_counts(tmp_path, monkeypatch):
    make_every_table_large(monkeypatch)
    monkeypatch.setattr("reportgen.data.predictions.GLIMPSE", 20)
    path = write(tmp_path / "t.csv", ["a", "b", "c"], ["p", "q", "r"], 2000)
    pd.read_csv(path).assign(a=lambda table: table["a"].mask(table.index == 1500, " a")).to_csv(path, index=False)
    model, own = fitted(FITS["one-hot"], path)
    np.testing.assert_allclose(scores_of(path, model), own, atol=1e-6)


def test_roles_keep_their_meaning_when_the_model_needs_cells_as_written(tmp_path):
    table = pd.read_csv(write(tmp_path / "t.csv", [" F", " M", "None"], ["p", "q", "r"]), keep_default_na=False)
    table.assign(day=["15/01/2026", "15/02/2026"] * 200).to_csv(path := tmp_path / "t.csv", index=False)

    def score(rows):
        return 0.3 + 0.4 * (rows["a"] == " F") + 0.1 * (rows["day"].str[3:5] == "02")

    earlier = {"fitted": lambda rows: 0.3 + 0.4 * (rows["a"] == "M"), "threshold": 0.5}
    pack = reportgen.build(
        data={**DATA, "test": str(path), "production": str(path), "time": "day"},
        model={"fitted": score, "features": ["a", "day"], "threshold": 0.5},
        protected=["a"],
        checks={"monitoring": {"period": "month"}, "baseline": {"model": earlier | {"features": ["a"]}}},
    )
    assert not [check.name for check in pack.checks if check.state == "crashed"]
    rates = {m.group: m.value for m in pack.measures if m.id.startswith("fairness/selection_rate/test/a=")}
    assert rates == {"F": 0, "M": 1, "None": 1}
    assert {m.period for m in pack.measures if m.check == "monitoring"} == {None, "2026-01", "2026-02"}
    assert value(pack, "gain_rate", group="M") == 1


def test_lists_reach_the_model_as_lists_and_the_checks_as_text():
    table = pd.DataFrame({"tags": [["a"], ["a", "b"]] * 50})
    model = {"fitted": lambda rows: rows["tags"].map(len) / 3, "features": ["tags"], "threshold": 0.5}
    pack = run({"fairness": {}, "data": {}}, table, model, protected=["tags"], data={"favourable": 1})
    assert [value(pack, "selection_rate", group=name) for name in ('["a"]', '["a", "b"]')] == [0, 1]


def test_these_are_the_words_that_pandas_reads_as_blank():
    words = [*READ_AS_BLANK, "none", "na", "?", "nil", "NAN", "-"]
    read = pd.read_csv(io.StringIO(pd.DataFrame({"n": 1, "word": words}).to_csv(index=False)))
    assert read["word"].isna().tolist() == [word in READ_AS_BLANK for word in words]
