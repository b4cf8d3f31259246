import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import finding, measure, run, value

from reportgen.analysis.perturbation import jittered

rng = np.random.default_rng(1)
PEOPLE = pd.DataFrame(
    {
        "x": rng.normal(size=1500),
        "z": rng.integers(1, 6, 1500),
        "kind": rng.choice(["u", "v"], 1500),
        "sex": rng.choice(["F", "M"], 1500),
    }
)


def tried(rule, test=PEOPLE, *, columns=None, **options):
    model = {"fitted": lambda rows: np.where(rule(rows), 0.9, 0.1), "threshold": 0.5, "features": ["x", "z", "kind"]}
    return built(model, test, columns, options)


def built(model, test, columns=None, options=None):
    data, spec = {"favourable": 1, "task": "binary", "positive": 1}, {"columns": columns or {}}
    return run({"robustness": options or {}}, test, model, protected=["sex"], data=data, spec=spec)


def answer(pack):
    return " ".join(each.text for section in pack.sections if section.id == "robustness" for each in section.answer)


def test_noise_matches_the_closed_form():
    # A standard normal changes sign under noise of deviation s with chance arctan(s) / pi.
    many = PEOPLE.sample(40_000, replace=True, random_state=0).assign(x=np.random.default_rng(0).normal(size=40_000))
    flips = value(tried(lambda rows: rows.x > 0, many, noise=0.5, sample=40_000), "noise_flip_rate")
    assert flips == pytest.approx(math.atan(0.5) / math.pi, abs=0.005)
    assert value(tried(lambda rows: rows.x > 0, noise=0.5, exact="x"), "noise_flip_rate") == 0


def test_only_an_erratic_model_is_a_concern():
    assert finding(tried(lambda rows: np.sin(rows.x * 500) > 0), "noise_flip_rate").status == "concern"
    assert not [each for each in tried(lambda rows: rows.x > 0).findings if each.check == "robustness"]


def test_the_fragile_input_and_group_are_named():
    test = PEOPLE.assign(kind=np.where(PEOPLE.sex == "F", "u", "v"))
    pack = tried(lambda rows: rows.kind == "u", test)
    assert [value(pack, "unseen_flip_rate", group=name) for name in "FM"] == [1, 0]
    assert value(pack, "blank_flip_rate", feature="kind") == pytest.approx((test.sex == "F").mean())
    assert value(pack, "blank_flip_rate", feature="x") == 0
    assert "sex “F” change clearly more often than others’ under blanks and new categories" in answer(pack)


def test_a_blank_does_not_disturb_the_type_of_another_column():
    pack = tried(lambda rows: rows.z.astype(str) == "3")
    assert value(pack, "blank_flip_rate", feature="kind") == 0


def test_a_model_that_rejects_faults_is_said_to():
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(PEOPLE[["x", "kind"]], (PEOPLE.x > 0) * 1)
    pack = built({"fitted": model}, PEOPLE)
    assert "A blank in “x” or “kind” stops the model" in answer(pack)
    assert "A new category in “kind” stops the model" in answer(pack)
    assert {each.metric for each in pack.measures if each.check == "robustness"} == {"noise_flip_rate"}


@pytest.mark.parametrize(("change", "share"), [("up", 1), ("any", 1), ("down", 0)])
def test_gaming_keeps_to_the_declared_direction(change, share):
    assert value(tried(lambda rows: rows.x > 1, columns={"x": {"change": change}}), "gaming_rate") == share


def test_gaming_equals_a_count_by_hand():
    test = PEOPLE[:1200]
    pack = tried(lambda rows: rows.x + rows.z > 4, test, columns={"z": {"change": "up"}, "x": {"change": "fixed"}})
    refused = test[test.x + test.z <= 4]
    assert measure(pack, "gaming_rate").n == len(refused)
    assert value(pack, "gaming_rate") == pytest.approx((refused.x + 5 > 4).mean())


def test_gaming_finds_a_win_that_takes_two_changes():
    def score(rows):
        return 0.06 * rows.z + 0.25 * (rows.kind == "u")

    model = {"fitted": score, "threshold": 0.54, "features": ["z", "kind"]}
    pack = built(model, PEOPLE, {"z": {"change": "up"}, "kind": {"change": "any"}})
    assert value(pack, "gaming_rate") == 1
    assert value(pack, "gaming_rate", feature="z") < 0.6


def test_a_direction_on_unordered_text_is_not_guessed():
    assert "no order" in answer(tried(lambda rows: rows.kind == "u", columns={"kind": {"change": "up"}}))


@given(st.lists(st.one_of(st.floats(-1e6, 1e6), st.just(0.0), st.just(math.nan)), min_size=1))
def test_noise_leaves_zeros_and_blanks_as_they_are(numbers):
    values = np.array(numbers)
    moved = values[jittered(values, 1, np.random.default_rng(0))]
    assert ((moved == 0) == (values == 0)).all()
    assert (np.isnan(moved) == np.isnan(values)).all()


def test_numbers_that_the_model_reads_as_categories_get_no_noise():
    table = PEOPLE.assign(branch=np.arange(len(PEOPLE)) % 100 + 1).assign(y=lambda rows: rows.branch % 2)
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(table[["branch"]], table.y)
    pack = run("robustness", table, {"fitted": model}, data={"target": "y"})
    assert not [each for each in (*pack.measures, *pack.findings) if each.metric == "noise_flip_rate"]


def test_a_model_that_rejects_every_blank_is_not_asked_about_each_input():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 40))).add_prefix("x")
    blanks = []

    def strict(rows):
        if rows.isna().any(axis=None):
            blanks.append(len(rows))
            raise ValueError("a blank")
        return 1 / (1 + np.exp(-rows.x0))

    model = {"fitted": strict, "features": list(table), "threshold": 0.5}
    pack = run("robustness", table, model, data={"task": "binary", "positive": 1})
    (section,) = (each for each in pack.sections if each.id == "robustness")
    assert "A blank in any of 8 inputs tried stops the model with an error." in [each.text for each in section.answer]
    assert len(blanks) == 9
