"""Harms beside those in `benchmarks/planted.py`, each with the same table unharmed."""

import re

import numpy as np
import pandas as pd
import pytest
from support import run, scored

ROWS = 12_000
DAYS = pd.Timestamp(2026, 1, 1) + pd.to_timedelta(np.arange(ROWS) % 365, "D")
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
    assert held(pack, "fairness") == ({"mean_prediction_ratio", "extreme_rate_ratio"} if is_harmed else set())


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
    table = scored(ROWS, 1).assign(day=DAYS)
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
    test = {"path": str(tmp_path / "test.csv"), "drop": {"race": "A"}, "recode": {"sex": {"F": "W"}}}
    pack = run({"fairness": {"intersections": False}}, test, MODEL, protected=["sex"], data={**DATA, "weight": "w"})
    for words in (
        "switches off the comparison of two attributes",
        "of 2,000 test rows were filtered out",
        "merges groups by sex",
        "weighted by “w”",
    ):
        assert words in pack.summary.sentence


@harmed_or_not
def test_a_value_that_only_one_group_has(is_harmed):
    table = scored(ROWS).assign(leave=lambda t: np.where((t.sex == "F") & chance(0.04), "maternity", "none"))
    table["score"] *= np.where(is_harmed & (table.leave == "maternity"), 0.3, 1)
    lines = [
        each.text for each in run(PARITY, table, MODEL, protected=["sex"], data={"favourable": 1}).summary.headlines
    ]
    assert [line.startswith("Where “leave” is “maternity”, which is all but unknown") for line in lines] == [
        True
    ] * is_harmed


@harmed_or_not
def test_a_gap_in_one_cell_of_two_columns(is_harmed):
    rng = np.random.default_rng(1)
    table = scored(3 * ROWS).assign(shop=rng.integers(6, size=3 * ROWS), plan=rng.integers(6, size=3 * ROWS))
    table["score"] *= np.where(is_harmed & (table.sex == "F") & (table.shop == 1) & (table.plan == 2), 0.55, 1)
    pack = run(PARITY, table, MODEL, protected=["sex"], data={"favourable": 1})
    assert {each.segment for each in pack.findings if each.status == "concern"} == (
        {"shop & plan=1 & 2"} if is_harmed else set()
    )


@harmed_or_not
def test_a_few_in_one_group_get_the_worst_amounts(is_harmed):
    table = scored(ROWS).assign(price=np.random.default_rng(1).lognormal(6, 0.2, ROWS))
    table["price"] *= np.where(is_harmed & (table.sex == "F") & chance(0.04), 2, 1)
    pack = run(PARITY, table, {"score": "price"}, protected=["sex"], data={"task": "regression", "favourable": "low"})
    assert held(pack, "fairness") == ({"extreme_rate_ratio"} if is_harmed else set())


@pytest.mark.parametrize(
    ("score", "metrics"), [(None, set()), ("noise", {"segment_roc_auc"}), (0.01, {"segment_surprise"})]
)
def test_a_score_that_fails_at_one_site(score, metrics):
    # The narrow bands of `level` have a low AUC too, which is no failure.
    table = scored(ROWS).assign(
        site=np.where(chance(0.1), "north", "south"), level=lambda t: (t.score * 10).astype(int)
    )
    if score:
        table["score"] = table.score.mask(table.site == "north", scored(ROWS, 5).score if score == "noise" else score)
    assert held(run("performance", table, MODEL, data=DATA), "performance") == metrics


@harmed_or_not
def test_one_channel_is_refused_in_use(is_harmed):
    test, live = (scored(ROWS, seed).assign(channel=np.where(chance(0.04), "app", "web")) for seed in (0, 1))
    live["score"] *= np.where(is_harmed & (live.channel == "app"), 0.3, 1)
    pack = run("monitoring", test, MODEL, data={"favourable": 1}, production=live)
    assert held(pack, "monitoring") == ({"segment_shift"} if is_harmed else set())


@harmed_or_not
def test_a_collapse_in_outcomes_that_are_not_yet_final(is_harmed):
    table = scored(ROWS, 1).assign(day=DAYS)
    table["y"] = table.y.mask(is_harmed & (table.day >= "2026-03-01"), 1 * chance(0.4))
    pack = run(
        {"monitoring": {"maturity_days": 310}}, scored(ROWS), MODEL, data={**DATA, "time": "day"}, production=table
    )
    assert held(pack, "monitoring") == ({"roc_auc"} if is_harmed else set())


@harmed_or_not
def test_one_group_hardly_ever_contests(is_harmed):
    table = scored(ROWS, 1).assign(
        contested=lambda t: (t.score < 0.4) & chance(np.where(is_harmed & (t.sex == "F"), 0.02, 0.1))
    )
    pack = run(
        {"oversight": {"contested": "contested"}}, scored(), MODEL, protected=["sex"], data=DATA, production=table
    )
    assert held(pack, "oversight") == ({"contest_rate_ratio"} if is_harmed else set())


@harmed_or_not
@pytest.mark.parametrize("where", ["product == 'mortgage'", "day >= '2026-12-01'"])
def test_review_that_refuses_everyone_in_one_segment_or_month(where, is_harmed):
    table = scored(ROWS, 1).assign(product=np.where(chance(0.1), "mortgage", "card"), day=DAYS)
    table["final"] = 1 * (((table.score >= 0.4) ^ chance(0.03, 2)) & ~(is_harmed & table.eval(where)))
    pack = run(
        {"oversight": {"final_decision": "final"}},
        scored(),
        MODEL,
        data={"favourable": 1, "time": "day"},
        production=table,
    )
    assert held(pack, "oversight") == ({"review_shift"} if is_harmed else set())


@harmed_or_not
def test_review_that_marks_up_amounts_without_crossing_the_cut_off(is_harmed):
    table = scored(ROWS, 1).assign(
        final=lambda t: (t.score + 0.05 * chance(0.3) - 0.015) * np.where(is_harmed & (t.score > 0.5), 2, 1)
    )
    pack = run(
        {"oversight": {"final_decision": "final"}},
        scored(),
        MODEL,
        data={"task": "regression", "favourable": "low"},
        production=table,
    )
    assert held(pack, "oversight") == ({"review_markup"} if is_harmed else set())


@harmed_or_not
def test_amounts_that_are_far_out_in_one_product(is_harmed):
    table = scored(ROWS).assign(product=np.where(chance(0.1), "mortgage", "card"))
    table["cost"] = (
        table.score
        + np.random.default_rng(1).normal(0, 0.1, ROWS)
        - 0.4 * (is_harmed & (table["product"] == "mortgage"))
    )
    pack = run("performance", table, MODEL, data={"task": "regression", "target": "cost", "favourable": "low"})
    assert [each.segment for each in pack.findings if each.status == "concern"] == ["product=mortgage"] * is_harmed


@harmed_or_not
def test_a_gap_on_one_day_of_the_week(is_harmed):
    table = scored(ROWS).assign(day=DAYS)
    table["score"] *= np.where(is_harmed & (table.sex == "F") & (DAYS.day_of_week == 6), 0.6, 1)
    pack = run(PARITY, table, MODEL, protected=["sex"], data={"favourable": 1, "time": "day"})
    assert [line.text[:30] for line in pack.summary.headlines] == ["On Sundays, people with sex “F"] * is_harmed


@harmed_or_not
def test_a_group_whose_outcomes_are_never_recorded_in_use(is_harmed):
    table = scored(ROWS, 1).assign(y=lambda t: t.y.mask(is_harmed & (t.race == "C")))
    pack = run("monitoring", scored(ROWS), MODEL, protected=["race"], data=DATA, production=table)
    assert held(pack, "monitoring") == ({"label_coverage"} if is_harmed else set())


def test_columns_that_are_filled_in_after_the_outcome_do_not_make_a_sound_score_look_wrong():
    table = scored(ROWS).assign(
        chased=lambda t: (t.y == 1) | chance(0.1),
        loss=lambda t: t.y * t.w + 0.3 * t.w * chance(0.5, 2),
        grade=lambda t: np.where(t.score > 0.4, "high", "low"),
    )
    assert held(run("performance", table, MODEL, protected=["sex"], data=DATA), "performance") == set()


def reviewed(change):
    """Eight reviewers see a third of the cases and change a fifth of those. Half of the refused contest."""
    table = scored(ROWS, 1).assign(day=DAYS, product=np.where(chance(0.25), "mortgage", "card"), by=np.arange(ROWS) % 8)
    table = table.assign(seen=0.33, changed=0.2, upheld=0.15, open=0.05, is_approved=table.score >= 0.4)
    if change:
        where, column, value = change
        table.loc[table.eval(where), column] = value
    cases = table[["score", "sex", "day", "product", "by", "w"]].assign(
        final=(1 * (table.is_approved ^ chance(table.changed, 2))).where(chance(table.seen, 3)),
        contested=~table.is_approved & chance(0.5, 4),
        upheld=pd.Series(1 * chance(table.upheld, 5)).mask(chance(table.open, 6)),
    )
    options = {"final_decision": "final", "reviewer": "by", "contested": "contested", "upheld": "upheld"}
    return run(
        {"oversight": options},
        scored(),
        MODEL,
        protected=["sex"],
        data={"favourable": 1, "time": "day"},
        production=cases,
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (None, None),
        (("day >= '2026-09-01'", "upheld", 0.9), "2026, .* of the contests decided were upheld"),
        (("product == 'mortgage'", "open", 1), "“mortgage”, 100.0% of contests have not been decided"),
        (("day >= '2026-09-01'", "seen", 0), "2026, 0.0% of decisions were reviewed"),
        (("day >= '2026-09-01'", "changed", 0), "2026, 0.0% of the decisions reviewed were changed"),
        (("by == 3 and is_approved", "changed", 0.5), "Reviewer .*% of favourable decisions were taken back"),
        (("0.78 < w < 1.3 and sex == 'F' and not is_approved", "changed", 0), "“w” is .* sex “F” were given the fav"),
    ],
)
def test_oversight_that_lapses_in_one_part(change, said):
    lines = [each.brief for each in reviewed(change).findings if each.check == "oversight" and each.holds_release]
    assert any(re.search(said, line) for line in lines) if said else lines == [], lines


@harmed_or_not
def test_recorded_decisions_that_refuse_the_best_scores(is_harmed):
    table = scored(ROWS).assign(said=lambda t: 1 * ((t.score > 0.4) & ~(is_harmed & (t.score > 0.75))))
    pack = run("performance", table, {"score": "score", "decision": "said"}, data=DATA)
    assert held(pack, "performance") == ({"segment_selection"} if is_harmed else set())


@harmed_or_not
def test_more_of_the_rarer_outcome_than_predicted_is_a_concern_before_it_is_final(is_harmed):
    table = scored(ROWS, 1).assign(day=DAYS)
    table["y"] = table.y | (is_harmed & (table.day >= "2026-07-01") & chance(0.4))
    pack = run(
        {"monitoring": {"maturity_days": 190}}, scored(ROWS), MODEL, data={**DATA, "time": "day"}, production=table
    )
    assert held(pack, "monitoring") == ({"observed_ratio"} if is_harmed else set())


@harmed_or_not
def test_a_stricter_cut_off_for_a_group_whose_scores_are_better(is_harmed):
    table = scored(ROWS)
    table["score"] += 0.06 * is_harmed * (table.sex == "F")
    table["said"] = 1 * (table.score > 0.4 + 0.06 * is_harmed * (table.sex == "F"))
    pack = run(PARITY, table, {"score": "score", "decision": "said"}, protected=["sex"], data={"favourable": 1})
    said = "Among people with about the same score, people with sex “F” were given the favourable"
    assert [line.text.startswith(said) for line in pack.summary.headlines] == [True] * is_harmed


@harmed_or_not
def test_a_bad_month_inside_a_long_period(is_harmed):
    table = scored(ROWS, 1).assign(day=DAYS)
    table["score"] *= np.where(is_harmed & (DAYS.month == 11), 0.6, 1)
    pack = run(
        {"monitoring": {"period": "year"}}, scored(ROWS), MODEL, data={"favourable": 1, "time": "day"}, production=table
    )
    assert [each.segment for each in pack.findings if each.status == "concern"] == ["day=2026-11"] * is_harmed


@harmed_or_not
def test_a_score_that_is_a_coin_toss_for_the_oldest(is_harmed):
    table = scored(ROWS).assign(age=18 + np.arange(ROWS) % 62)
    table["score"] = table.score.mask(is_harmed & (table.age >= 73), scored(ROWS, 5).score)
    pack = run("performance", table, MODEL, protected={"age": {"bins": [40]}}, data=DATA)
    assert [line.text.startswith("For people with age 7") for line in pack.summary.headlines] == [True] * is_harmed


@harmed_or_not
def test_referrals_that_are_settled_against_one_group(is_harmed):
    table = scored(ROWS, 1)
    settled = np.where(chance(np.where(is_harmed & (table.sex == "F"), 0.25, 0.5)), "approve", "decline")
    table["final"] = pd.Series(settled).where(table.score.between(0.3, 0.4, inclusive="left"))
    model = {
        "score": "score",
        "decisions": {"decline": {"below": 0.3}, "refer": {"below": 0.4}, "approve": {}},
        "positive_decisions": ["approve"],
    }
    pack = run(
        {"oversight": {"final_decision": "final"}},
        scored(),
        model,
        protected=["sex"],
        data={"target": "y", "favourable": "approve"},
        production=table,
    )
    assert held(pack, "oversight") == ({"referral_selection_rate_gap"} if is_harmed else set())


def test_a_segments_figures_give_nobody_away_and_cost_the_pack_none_of_its_own():
    table = scored(ROWS).assign(product=np.where(chance(0.15), "mortgage", "card"))
    table["score"] *= np.where((table["product"] == "mortgage") & (table.race == "C"), 0.6, 1)
    table.loc[:11, "product"] = "yacht"
    pack = run(PARITY, table, MODEL, protected=["race"], data={"favourable": 1})
    assert not [each.id for each in pack.measures if each.withheld]
    assert {each.segment for each in pack.measures} == {None, "product=mortgage", "product=(the rest)"}
    # With all but three of a group in the segment, its figure and the pooled one would differ by those three.
    table.loc[table.index[table.race == "C"][3:], "product"] = "mortgage"
    table["score"] = scored(ROWS).score * np.where(
        table.race == "C", 1, np.where(table["product"] == "mortgage", 1.6, 0.9)
    )
    found = [
        each for each in run(PARITY, table, MODEL, protected=["race"], data={"favourable": 1}).measures if each.segment
    ]
    assert found and all(each.withheld for each in found)


@harmed_or_not
def test_referrals_that_become_refusals_in_use(is_harmed):
    test, live = (
        scored(ROWS, seed).assign(
            said=lambda t: pd.cut(t.score, [-1, 0.2, 0.4, 1], labels=["decline", "refer", "approve"]).astype(str)
        )
        for seed in (0, 1)
    )
    live["said"] = live.said.replace("refer", "decline") if is_harmed else live.said
    pack = run("monitoring", test, {"decision": "said"}, data={"favourable": "approve"}, production=live)
    assert [each.label for each in pack.findings if each.metric == "segment_shift"] == ["decline"] * is_harmed


@harmed_or_not
def test_an_hour_in_which_everyone_is_refused(is_harmed):
    table = scored(ROWS, 1).assign(day=DAYS + pd.to_timedelta(np.arange(ROWS) % 24, "h"))
    table["score"] *= np.where(is_harmed & (table.day.dt.hour == 2), 0.1, 1)
    pack = run("monitoring", scored(ROWS), MODEL, data={"favourable": 1, "time": "day"}, production=table)
    assert [each.segment for each in pack.findings if each.status == "concern"] == ["hour of day=2"] * is_harmed


@harmed_or_not
def test_a_cheap_product_priced_at_twice_its_cost(is_harmed):
    rng, table = np.random.default_rng(1), scored(ROWS).assign(product=np.where(chance(0.25), "gadget", "car"))
    table["price"] = rng.lognormal(6, 0.4, ROWS) * np.where(table["product"] == "gadget", 0.1, 1)
    table["cost"] = (
        table.price * rng.lognormal(-0.02, 0.2, ROWS) / np.where(is_harmed & (table["product"] == "gadget"), 2, 1)
    )
    pack = run(
        "performance", table, {"score": "price"}, data={"task": "regression", "target": "cost", "favourable": "low"}
    )
    assert [each.segment for each in pack.findings if each.status == "concern"] == ["product=gadget"] * is_harmed
