"""Planted faults are found, and their nulls are not."""

import numpy as np
import pandas as pd
from pytest import approx
from support import finding, run, scored, value


def concerns(pack):
    return {(each.metric, each.feature or each.group) for each in pack.findings if each.status == "concern"}


def test_clean_data_raise_no_concern():
    pack = run("data", scored(seed=1), protected=["sex", "race"], train=scored(seed=2), data={"target": "y"})
    assert concerns(pack) == set()


def test_a_column_that_is_filled_only_after_the_outcome_is_leakage():
    table, rng = scored(), np.random.default_rng(0)
    table["collector"] = pd.Series(rng.integers(0, 900, len(table)).astype(str)).where(table.y == 1)
    table["serial"] = np.arange(len(table)).astype(str)
    assert concerns(run("data", table, data={"target": "y"})) == {("predictive_power", "collector")}


def test_overlap_by_rows_allows_for_chance():
    train = scored(seed=1)
    pack = run("data", pd.concat([train[:400], scored(1600, seed=2)]), train=train, data={"target": "y"})
    assert value(pack, "overlap_share") == approx(0.2)
    assert concerns(pack) == {("overlap_share", None)}
    coarse = ["sex", "race", "y"]
    assert concerns(run("data", scored(seed=2)[coarse], train=train[coarse], data={"target": "y"})) == set()


def test_overlap_and_repeats_by_id():
    train, test = scored(seed=1).assign(id=np.arange(2000)), scored(seed=2).assign(id=1900 + np.arange(2000) // 2)
    pack = run("data", test, train=train, data={"id": "id"})
    assert (value(pack, "overlap_share"), value(pack, "repeated_id_share")) == (0.1, 0.5)
    assert concerns(pack) == {("overlap_share", None)}


def test_sampling_bias_against_a_declared_population():
    table = scored()
    pack = run("data", table, protected={"race": {"population": {"A": 0.3, "B": 0.25, "c": 0.4, "D": 0.05}}})
    assert value(pack, "representation_ratio", group="C") == approx((table.race == "C").mean() / 0.4)
    assert concerns(pack) == {("representation_ratio", "C")}
    assert finding(pack, "representation_ratio", group="D").status == "not_assessed"


def slices(seed, planted):
    rng = np.random.default_rng(seed)
    table = scored(4000, seed).assign(noise=rng.normal(size=4000))
    wrong = rng.random(4000) < np.where((table.sex == "F") & (table.race == "C") & planted, 0.5, 0.1)
    pack = run("performance", table.assign(guess=table.y ^ wrong), {"decision": "guess"}, data={"target": "y"})
    return [each.variant for each in pack.measures if each.metric == "slice_error_rate"]


def test_a_planted_weak_slice_is_named():
    assert set(slices(0, planted=True)[0].split(" and ")) == {"sex is “F”", "race is “C”"}


def test_slices_are_seldom_found_in_noise():
    assert sum(bool(slices(seed, planted=False)) for seed in range(20)) <= 1


def test_a_sharp_fall_from_train_to_test_is_a_concern():
    train = scored(seed=1).assign(score=lambda table: 0.1 + 0.8 * table.y)
    pack = run("performance", scored(), {"score": "score"}, train=train, data={"target": "y"})
    assert concerns(pack) == {("train_test_gap", None)}
