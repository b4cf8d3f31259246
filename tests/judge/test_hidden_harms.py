"""Harms beside those in `benchmarks/planted.py`, each with the same table unharmed."""

import numpy as np
import pandas as pd
import pytest
from support import run, scored

ROWS = 12_000
MODEL, DATA = {"score": "score", "threshold": 0.4}, {"target": "y", "favourable": 1}
PARITY = {"fairness": {"definition": "demographic_parity"}}
harmed_or_not = pytest.mark.parametrize("is_harmed", [False, True])


def held(pack, *checks):
    return {each.metric for each in pack.findings if each.holds_release and each.check in checks}


def chance(share, seed=9):
    return np.random.default_rng(seed).random(ROWS) < share


@harmed_or_not
def test_amounts_that_fall_on_one_side_of_the_cut_off(is_harmed):
    table = scored(ROWS)
    table["score"] *= np.where(is_harmed & (table.sex == "F") & (table.score < 0.55), 0.3, 1)
    pack = run(
        PARITY,
        table,
        {"score": "score", "threshold": 0.55},
        protected=["sex"],
        data={"task": "regression", "favourable": "high"},
    )
    assert held(pack, "fairness") == ({"mean_prediction_ratio"} if is_harmed else set())


@harmed_or_not
def test_the_harsher_of_two_unfavourable_decisions(is_harmed):
    table = scored(ROWS)
    harsh = np.where(chance(np.where(is_harmed & (table.sex == "F"), 0.6, 0.2)), "ban", "warn")
    table["action"] = np.where(table.score > 0.4, "allow", harsh)
    pack = run(PARITY, table, {"decision": "action"}, protected=["sex"], data={"favourable": "allow"})
    assert (
        any(
            "“F” were given “ban” 2." in line.text or "“F” were given “ban” 3." in line.text
            for line in pack.summary.headlines
        )
        == is_harmed
    )


@harmed_or_not
def test_a_gap_among_those_who_come_only_once(is_harmed):
    table = scored(ROWS).reset_index(names="who")
    table.loc[is_harmed & (table.sex == "F") & (table.who > 1500), "score"] *= 0.7
    table = pd.concat([table, *[table[:1500]] * 40])
    pack = run({"fairness": {}}, table, MODEL, protected=["sex"], data={"favourable": 1, "person": "who"})
    assert ("fairness/impact_ratio/test/sex=F/variant:each person once" in pack.finding_by_id) == is_harmed


@harmed_or_not
def test_recorded_decisions_that_are_a_lottery(is_harmed):
    table = scored(ROWS).assign(said=lambda t: 1 * (chance(0.4) if is_harmed else t.score > 0.4))
    pack = run("performance", table, {"score": "score", "decision": "said"}, data=DATA)
    assert held(pack, "performance") == ({"balanced_accuracy"} if is_harmed else set())


@harmed_or_not
def test_review_that_takes_back_most_approvals_and_contests_left_open(is_harmed):
    table = scored(ROWS, 1)
    is_approved = (table.score >= 0.4) & ~chance(0.7 if is_harmed else 0.05)
    is_open = chance(np.where(is_harmed & (table.sex == "F"), 0.6, 0.1), 3)
    table = table.assign(
        final=1 * is_approved, contested=~is_approved, upheld=np.where(is_open, np.nan, chance(0.2, 4))
    )
    options = {"final_decision": "final", "contested": "contested", "upheld": "upheld"}
    pack = run({"oversight": options}, scored(), MODEL, protected=["sex"], data=DATA, production=table)
    assert held(pack, "oversight") == ({"review_shift", "review_gain", "open_rate_gap"} if is_harmed else set())


@harmed_or_not
def test_a_gap_in_outcomes_that_are_not_yet_final(is_harmed):
    table = scored(ROWS, 1).assign(day=pd.Timestamp(2026, 1, 1) + pd.to_timedelta(np.arange(ROWS) % 365, "D"))
    table["y"] = table.y.mask(is_harmed & (table.sex == "F") & (table.day >= "2026-03-01"), 1 * chance(0.4))
    pack = run(
        {"monitoring": {"maturity_days": 310}},
        scored(ROWS),
        MODEL,
        protected=["sex"],
        data={**DATA, "time": "day"},
        production=table,
    )
    assert bool(held(pack, "monitoring")) == is_harmed


def test_enough_people_to_judge_do_not_go_unjudged_under_a_high_min_people():
    table = scored(ROWS).assign(race=lambda t: t.race.mask(t.index < 200, "D"))
    packs = (
        run(PARITY, table, MODEL, protected=["race"], data=DATA, spec={"min_people": least}) for least in (10, 300)
    )
    assert [held(pack, "fairness") for pack in packs] == [set(), {"small_groups"}]


def test_outcomes_said_to_be_for_the_approved_only_must_not_be_there_for_everyone():
    table, data = scored(), {**DATA, "labelled": "favourable_only"}
    assert held(run("data", table, MODEL, data=data), "data") == {"labelled"}
    assert held(run("data", table.assign(y=table.y * (table.score >= 0.4)), MODEL, data=data), "data") == set()


def test_page_one_says_what_the_spec_left_out(tmp_path):
    scored().to_csv(tmp_path / "test.csv", index=False)
    test = {"path": str(tmp_path / "test.csv"), "drop": {"race": "A"}}
    pack = run({"fairness": {"intersections": False}}, test, MODEL, protected=["sex"], data={**DATA, "weight": "w"})
    for words in (
        "switches off the comparison of two attributes",
        "of the test rows were filtered out",
        "weighted by “w”",
    ):
        assert words in pack.summary.sentence
