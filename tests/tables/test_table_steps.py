"""The steps that a spec declares, on an eager engine and a lazy one."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

import duckdb
import narwhals as nw
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import ValidationError

from reportgen.errors import InputError
from reportgen.io.tables import read_table, transforms
from reportgen.io.tables.base import Step
from reportgen.spec.tables import TableOptions

PEOPLE = pa.table(
    {
        "n": [1, 2, 3, 4],
        "sex": ["Male", "MALE ", "f", None],
        "grade": [9.5, 10.0, float("nan"), 16.0],
        "ok": [True, False, True, False],
        "at": [datetime(2024, 1, 1), datetime(2024, 1, 31, 18), datetime(2024, 2, 1), None],
    }
)
STAGES = [
    transforms.rename,
    transforms.blank_markers,
    transforms.cast,
    transforms.recode,
    transforms.add_bands,
    transforms.filter_rows,
]


@pytest.fixture(params=["pandas", "pandas categories", "duckdb"])
def run(request):
    def run(**given):
        with duckdb.connect() as connection:
            if request.param == "duckdb":
                native = connection.from_arrow(PEOPLE)
            else:
                native = PEOPLE.to_pandas(strings_to_categorical="categories" in request.param)
            frame, steps = nw.from_native(native).lazy(), []
            for stage in STAGES:
                frame, taken = stage(frame, TableOptions(path="unused", **given))
                steps += taken
            result = frame.collect().to_pandas()
        return {name: [None if pd.isna(value) else value for value in result[name]] for name in result}, steps

    return run


@pytest.mark.parametrize(
    ("options", "column", "values"),
    [
        ({"rename": {"SEX": "gender"}}, "gender", ["Male", "MALE ", "f", None]),
        ({"rename": {"n": "ok", "ok": "n"}}, "ok", [1, 2, 3, 4]),
        ({"missing": ["male"]}, "sex", [None, None, "f", None]),
        ({"missing": {"grade": "10"}}, "grade", [9.5, None, None, 16]),
        ({"missing": "2"}, "n", [1, None, 3, 4]),
        ({"types": {"grade": "text"}}, "grade", ["9.5", "10", None, "16"]),
        ({"types": {"ok": "integer"}}, "ok", [1, 0, 1, 0]),
        ({"recode": {"sex": {"male": "m"}}}, "sex", ["m", "m", "f", None]),
        ({"recode": {"sex": {"male": "0", "F": "1"}}}, "sex", [0, 0, 1, None]),
        ({"recode": {"sex": {"f": None, "": "unstated"}}}, "sex", ["Male", "MALE ", None, "unstated"]),
        ({"recode": {"n": {"1": "2", "2": "1"}}}, "n", [2, 1, 3, 4]),
        ({"recode": {"grade": {"10": "ten"}}}, "grade", ["9.5", "ten", None, "16"]),
        ({"recode": {"ok": {"1": "yes", "false": "no"}}}, "ok", ["yes", "no", "yes", "no"]),
        ({"bands": {"b": {"column": "grade", "edges": [10, 16], "labels": list("FPA")}}}, "b", ["F", "P", None, "A"]),
        ({"bands": {"b": {"column": "n", "edges": "3", "labels": ["0", "1"]}}}, "b", [0, 0, 1, 1]),
    ],
)
def test_changes_to_columns(run, options, column, values):
    result, steps = run(**options)
    assert result[column] == values
    assert steps
    assert not any(step.rows_removed for step in steps)


@pytest.mark.parametrize(
    ("conditions", "matching"),
    [
        ({"sex": "male"}, [1, 2]),
        ({"n": ["1.0", "4"]}, [1, 4]),
        ({"ok": "true"}, [1, 3]),
        ({"grade": {"min": "10"}}, [2, 4]),
        ({"grade": {"above": "9.5", "below": "16"}}, [2]),
        ({"grade": {"blank": "true"}}, [3]),
        ({"sex": {"blank": "false"}}, [1, 2, 3]),
        ({"at": {"max": "2024-01-31"}}, [1, 2]),
        ({"at": {"above": "2024-01-31"}}, [3]),
        ({"at": "2024-02-01"}, [3]),
    ],
)
def test_keep_and_drop_share_out_every_row(run, conditions, matching):
    kept, (step,) = run(keep=conditions)
    assert (kept["n"], step.rows_removed) == (matching, 4 - len(matching))
    left, (step,) = run(drop=conditions)
    assert (left["n"], step.rows_removed) == ([n for n in (1, 2, 3, 4) if n not in matching], len(matching))


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"keep": {"grades": "1"}}, "Did you mean 'grade'"),
        ({"keep": {"sex": ["f", "mael"]}}, "no row has 'mael'"),
        ({"keep": {"n": {"min": "9"}}}, "leaves no rows"),
        ({"keep": {"n": {"min": "x"}}}, "must be a number"),
        ({"drop": {"sex": {"min": "1"}}}, "needs numbers or dates"),
        ({"rename": {"n": "sex"}}, "two columns called 'sex'"),
        ({"types": {"grade": "integer"}}, "not integers: '9.5'"),
        ({"types": {"n": "boolean"}}, "other than 0 and 1"),
        ({"bands": {"b": {"column": "sex", "edges": 1, "labels": [0, 1]}}}, "must hold numbers"),
    ],
)
def test_steps_that_cannot_be_taken(run, options, says):
    with pytest.raises(InputError, match=says):
        run(**options)


def test_one_file_split_in_two(tmp_path):
    (tmp_path / "t.csv").write_text("Part,Job,Y,Zip\ntrain,a,good,01\ntest,b,bad,02\ntrain,b,bad,03\n")
    shared = {"path": "t.csv", "rename": {"y": "label"}, "recode": {"label": {"good": "0", "bad": "1"}}}
    shared["types"] = {"job": "category", "zip": "integer"}
    train, test = (read_table(TableOptions(**shared, keep={"part": part}), tmp_path, ()) for part in ("train", "test"))
    assert train.frame[["label", "Zip"]].to_dict() == {"label": {0: 0, 1: 1}, "Zip": {0: 1, 1: 3}}
    assert train.frame["label"].dtype == "int64"
    assert list(test.frame["Job"].cat.categories) == ["a", "b"]
    assert test.steps[-1] == Step(
        "Kept only the rows where 'part' is 'test'", 2, 1, "Kept only the rows with certain values of 'part'"
    )


@pytest.mark.parametrize(
    ("values", "least"),
    [
        (pd.Series([0.3, 0.7], dtype="float32"), "0.7"),
        (pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"), "2024-01-02"),
        (pd.to_datetime(["2024-01-01T00:00+05:30", "2024-01-02T00:00+05:30"]), "2024-01-02"),
    ],
)
def test_a_bound_is_read_in_the_columns_precision_and_time_zone(values, least):
    options = TableOptions(frame=pd.DataFrame({"x": values, "n": [1, 2]}), keep={"x": {"min": least}})
    assert read_table(options, Path(), ()).frame["n"].tolist() == [2]


def test_recoding_does_not_round_long_numbers():
    options = TableOptions(frame=pd.DataFrame({"id": [2**53 + 1, 0]}), recode={"id": {"0": None}})
    assert read_table(options, Path(), ()).frame["id"].dropna().tolist() == [str(2**53 + 1)]


def test_recoding_keeps_a_frames_categories():
    frame = pd.DataFrame({"job": pd.Categorical(["a", "b"])})
    result = read_table(TableOptions(frame=frame, recode={"job": {"a": "c"}}), Path(), ()).frame
    assert (result["job"].tolist(), result["job"].dtype.name) == (["c", "b"], "category")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "exactly one of"),
        ("https://example.org/t.csv", "needs `sha256`"),
        ({"url": "file:///t.csv", "sha256": "0" * 64}, "goes in `path`"),
        ({"path": "t", "delimiter": "::"}, "one ASCII character"),
        ({"path": "t", "encoding": "zip"}, "not a text encoding"),
        ({"path": "t", "decimal": ",", "thousands": ","}, "must differ"),
        ({"path": "t", "keep": {"a": {}}}, "give a value"),
        ({"path": "t", "recode": {"a": {"m": "1", "M": "2"}}}, "recoded twice"),
        ({"path": "t", "bands": {"b": {"column": "a", "edges": [2, 1], "labels": [1, 2, 3]}}}, "must rise"),
        ({"path": "t", "bands": {"b": {"column": "a", "edges": [1], "labels": [1]}}}, "make 2 bands"),
    ],
)
def test_mistakes_in_the_options(options, says):
    with pytest.raises(ValidationError, match=says):
        TableOptions.model_validate(options)


def test_options_are_documented_and_light_to_import():
    assert all("description" in field for field in TableOptions.model_json_schema()["properties"].values())
    code = "import sys, reportgen.spec.tables; sys.exit('numpy' in sys.modules or 'pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
