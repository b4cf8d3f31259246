import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.neighbors import NearestNeighbors
from support import finding, measure, run, value

from reportgen.checks.individual_fairness.compute import nearest
from reportgen.data.features import code

DATA = {"target": "y", "favourable": 1}


def table(rows=2000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(sex=rng.choice(["F", "M"], rows), age=rng.integers(20, 60, rows), y=rng.integers(0, 2, rows))


def audit(frame, model, options=None, protected=("sex",), **data):
    return run({"individual_fairness": options or {}}, frame, model, protected=protected, data={**DATA, **data})


def rule(score, *features):
    return {"fitted": lambda rows: norm.cdf(score(rows)), "features": list(features), "threshold": 0.5}


def test_consistency_equals_that_from_scikit_learns_neighbours():
    frame = table().assign(given=lambda f: (f.a + f.b + f.y > 0.5).astype(int))
    ranks, decisions = frame[["a", "b"]].rank(), frame.given.to_numpy()
    near = NearestNeighbors(n_neighbors=5, metric="manhattan").fit(ranks).kneighbors(return_distance=False)
    pack = audit(frame, {"decision": "given"}, {"similar_on": ["a", "b"]})
    assert value(pack, "consistency") == pytest.approx((decisions[near] == decisions[:, None]).mean(), abs=0.01)


def test_a_lottery_is_no_more_consistent_than_chance():
    frame = table().assign(given=lambda f: f.y)
    pack = audit(frame, {"decision": "given"}, {"limits": {"consistency": {"min": 0.8}}})
    found = measure(pack, "consistency")
    assert found.low < 0.5 < found.high
    assert value(pack, "chance_consistency") == pytest.approx(0.5, abs=0.01)
    assert finding(pack, "consistency").status == "fail"


def test_a_protected_input_does_not_make_people_unalike():
    pack = audit(table(), rule(lambda x: np.where(x.sex == "M", 1, -1), "a", "sex"))
    assert value(pack, "consistency") == pytest.approx(0.5, abs=0.03)
    assert value(pack, "flip_rate") == 1


@pytest.mark.parametrize("weight", [None, "w"])
def test_flips_equal_a_count_of_those_between_the_two_cut_offs(weight):
    frame = table().assign(w=lambda f: np.where(f.a > 0, 3.0, 1.0))
    pack = audit(frame, rule(lambda x: x.a + 0.5 * (x.sex == "M"), "a", "sex"), weight=weight)
    between, weights = frame.a.between(-0.5, 0), frame.w if weight else None
    assert value(pack, "flip_rate") == pytest.approx(np.average(between, weights=weights))
    assert value(pack, "denied_rate") == pytest.approx(np.average(between & (frame.sex == "F"), weights=weights))
    assert value(pack, "denied_rate", group="M") == 0
    assert finding(pack, "flip_rate").status == "concern"


def test_a_banded_input_is_tried_in_every_other_band():
    frame = table()
    pack = audit(frame, rule(lambda x: x.a - (x.age >= 50), "a", "age"), protected={"age": {"bins": [30, 50]}})
    assert value(pack, "flip_rate") == pytest.approx(frame.a.between(0, 1).mean())


def test_an_ignored_input_flips_nothing_and_an_absent_one_exactly_nothing():
    ignored, absent = (audit(table(), rule(lambda x: x.a, *features)) for features in (["a", "sex"], ["a"]))
    assert value(ignored, "flip_rate") == value(absent, "flip_rate") == 0
    assert measure(ignored, "flip_rate").high > 0
    assert measure(absent, "flip_rate").high is None
    assert value(absent, "consistency") > 0.98
    assert not [each for each in ignored.findings if each.status == "concern"]


def test_recorded_decisions_cannot_pass_a_limit_on_flips():
    frame = table().assign(given=lambda f: f.y)
    pack = audit(frame, {"decision": "given"}, {"limits": {"flip_rate": {"max": 0.01}}})
    assert finding(pack, "flip_rate").status == "not_assessed"


def test_a_bare_score_needs_a_threshold():
    assert "model.threshold" in finding(audit(table(), {"score": "a"}), "run", check="individual_fairness").message


@given(st.integers(0, 1000), st.integers(1, 5))
def test_the_nearest_are_nearest_and_never_oneself(seed, neighbours):
    rng = np.random.default_rng(seed)
    number, kind = pd.Series(rng.permutation(50), dtype=float), pd.Series(rng.choice(["a", "b", "c"], 50))
    kinds, places = kind.to_numpy(object), number.to_numpy()
    distances = 2 * np.abs(places[:, None] - places) + 100 * (kinds[:, None] != kinds) + 999 * np.eye(50)
    found = np.take_along_axis(distances, nearest([code(number), code(kind)], 50, neighbours), axis=1)
    assert (np.sort(found) == np.sort(distances)[:, :neighbours]).all()
