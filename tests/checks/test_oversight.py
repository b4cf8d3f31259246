import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint
from support import finding, measure, run, scored, value

from reportgen.errors import InputError

MODEL = {"score": "score", "threshold": 0.5}
COLUMNS = {"final_decision": "final", "reviewer": "by", "contested": "contested", "upheld": "upheld"}


@pytest.fixture
def cases():
    table, rng = scored(6000, 1), np.random.default_rng(2)
    said = table["score"] >= 0.5
    final = said ^ (rng.random(6000) < np.where(said == table["y"], 0.03, 0.25))
    contested = ~final & (rng.random(6000) < 0.1)
    return table.assign(
        said=said.astype(int),
        final=final.astype(int),
        by=rng.choice(["clerk-17", "clerk-04", "clerk-31"], 6000, p=[0.5, 0.3, 0.2]),
        contested=np.where(contested, "Yes", "no"),
        upheld=np.where(contested, rng.random(6000) < 0.2, np.nan),
    )


def review(cases, options=COLUMNS, model=MODEL, data=None, test=None):
    data = {"target": "y", "favourable": 1, **(data or {})}
    test = scored() if test is None else test
    return run({"oversight": options}, test, model, protected=["sex"], data=data, production=cases)


def concerns(pack):
    return {(f.metric, f.group) for f in pack.findings if f.check == "oversight" and f.holds_release}


def test_rates_match_plain_counts_and_sound_review_raises_nothing(cases):
    cases["final"] = cases["final"].where(cases.index >= 1500)
    pack, seen = review(cases), cases[1500:]
    changed, women = seen["final"] != seen["said"], seen["sex"] == "F"
    overall = measure(pack, "override_rate")
    assert (overall.low, overall.high) == pytest.approx(proportion_confint(changed.sum(), 4500, method="wilson"))
    assert value(pack, "review_rate") == 0.75
    assert value(pack, "relief_rate", group="F") == pytest.approx(changed[women & (seen["said"] == 0)].mean())
    assert value(pack, "followed_when_wrong") == pytest.approx(1 - changed[seen["said"] != seen["y"]].mean())
    assert value(pack, "contests") == (cases["contested"] == "Yes").sum()
    assert value(pack, "upheld_rate") == pytest.approx(cases["upheld"].mean())
    assert concerns(pack) == set()


def test_the_contest_rate_is_among_the_refused_and_needs_no_reviews(cases):
    contested = cases["contested"] == "Yes"
    assert value(review(cases), "contest_rate") == pytest.approx(contested[cases["final"] == 0].mean())
    assert concerns(review(cases.assign(upheld=1), {"contested": "contested", "upheld": "upheld"})) == {
        ("upheld_rate", None)
    }


def test_a_reviewer_who_always_agrees_is_picked_out_but_not_named(cases):
    cases["final"] = cases["final"].where(cases["by"] != "clerk-04", cases["said"])
    pack = review(cases)
    assert concerns(pack) == {("override_rate", "Reviewer 2")}
    assert value(pack, "followed_when_wrong", group="Reviewer 2") == 1
    assert "clerk" not in repr(pack.results)
    assert concerns(review(cases, {**COLUMNS, "name_reviewers": True})) == {("override_rate", "clerk-04")}


def test_a_reviewer_with_few_cases_is_neither_accused_nor_named(cases):
    cases.loc[:24, ["by", "final"]] = pd.DataFrame({"by": "new", "final": cases["said"]})
    cases.loc[25:27, "by"] = "rare-name"
    pack = review(cases, {**COLUMNS, "name_reviewers": True})
    assert concerns(pack) == set()
    assert measure(pack, "override_rate", group="Other reviewers").withheld
    assert "rare-name" not in repr(pack.results)


def test_rubber_stamping_is_a_concern_unless_the_model_is_never_wrong(cases):
    cases["final"] = cases["said"]
    assert ("override_rate", None) in concerns(review(cases))
    assert concerns(review(cases.assign(y=cases["said"]))) == set()


def test_relief_for_one_group_only_is_a_concern(cases):
    cases.loc[(cases["sex"] == "M") & (cases.index % 3 == 0), "final"] = 1
    assert concerns(review(cases)) >= {("relief_rate_gap", "F"), ("impact_ratio", "F")}


def test_automation_bias_is_undefined_where_only_the_finally_approved_have_outcomes(cases):
    found = measure(review(cases.assign(y=cases["y"].where(cases["final"] == 1))), "followed_when_wrong")
    assert found.value is None
    assert "depends on the final decision" in found.note


def test_settling_a_referral_is_no_override(cases):
    model = {"score": "score", "decisions": {"decline": {"below": 0.4}, "refer": {"below": 0.6}, "approve": {}}}
    cases["final"] = np.where(cases["said"], "approve", "decline")
    found = measure(review(cases, model=model, data={"favourable": "approve"}), "override_rate")
    assert (found.value, found.n) == (0, ((cases["score"] < 0.4) | (cases["score"] >= 0.6)).sum())


def test_amounts_are_overridden_when_they_cross_the_cut_off_and_classes_when_they_change(cases):
    moved = cases.assign(final=cases["score"] + 0.1005)
    pack = review(moved, data={"task": "regression", "favourable": "high"})
    assert value(pack, "override_rate") == pytest.approx(cases["score"].between(0.4, 0.4999).mean())
    classes = cases.assign(y=cases["race"], said=cases["race"], final="A")
    pack = review(classes, model={"decision": "said"}, data={"favourable": ["A"]}, test=classes)
    assert value(pack, "override_rate") == pytest.approx((cases["race"] != "A").mean())


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"final": "maybe"}, COLUMNS, "'maybe'.*recode"),
        ({"contested": 7}, COLUMNS, "may hold only"),
        ({}, {"reviewer": "by"}, "needs `final_decision`"),
        ({}, {"final_decision": "w"}, "production table has no column"),
    ],
)
def test_bad_columns_are_refused(cases, changes, options, message):
    with pytest.raises(InputError, match=message):
        review(cases.drop(columns="w").assign(**changes), options)


def test_without_its_columns_it_says_what_to_add_and_holds_nothing(cases):
    for pack, key in ((review(cases, {}), "final_decision"), (review(cases, model={"score": "score"}), "threshold")):
        (lack,) = (f for f in pack.findings if f.check == "oversight")
        assert key in lack.message
        assert not lack.holds_release
    assert (
        finding(
            review(cases, {**COLUMNS, "limits": {"review_rate": {"min": 0.9, "group": "F"}}}), "review_rate", group="F"
        ).status
        == "pass"
    )


def test_outcomes_that_are_not_yet_final_are_left_out(cases):
    cases["when"] = pd.to_datetime(["2026-01-01", "2026-06-01"]).repeat(3000)
    checks = {"oversight": COLUMNS, "monitoring": {"maturity_days": 90}}
    pack = run(checks, scored(), MODEL, data={"target": "y", "favourable": 1, "time": "when"}, production=cases)
    wrong = cases[:3000].query("said != y")
    found = measure(pack, "followed_when_wrong")
    assert (found.n, found.value) == (len(wrong), pytest.approx((wrong["final"] == wrong["said"]).mean()))
    assert measure(pack, "override_rate").n == 6000


def test_named_reviewers_come_in_order(cases):
    (section,) = (s for s in review(cases, {**COLUMNS, "name_reviewers": True}).sections if s.check == "oversight")
    assert [row[0] for row in section.blocks[1].rows] == ["clerk-04", "clerk-17", "clerk-31"]


@pytest.mark.parametrize("model", [{"threshold": 0.5}, {"threshold": 0.5, "higher_means": "negative"}])
def test_a_score_on_the_cut_off_gets_the_decision_that_it_gets_elsewhere(cases, model):
    cases["score"] = cases["score"].round(1)
    checks = {"monitoring": {}, "performance": {}}
    pack = run(checks, cases, MODEL | model, data={"target": "y", "favourable": 1}, production=cases)
    assert value(pack, "accuracy", dataset="production") == pytest.approx(value(pack, "accuracy", dataset="test"))
