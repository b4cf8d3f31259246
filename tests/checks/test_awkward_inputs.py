"""Inputs that break tools of this kind, each with its right result."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from support import finding, measure, run, scored, selections, value

from reportgen import InputError

CORE = {"data": {}, "performance": {}, "fairness": {"definition": "demographic_parity"}}
ODDS = {**CORE, "fairness": {"definition": "equalised_odds"}}
CUT = {"score": "score", "threshold": 0.4}
LABELLED = {"target": "y", "favourable": 1}


def by_sex(table, model=CUT, checks=CORE, spec=None, **data):
    return run(checks, table, model, protected=["sex"], data=LABELLED | data, spec=spec)


def by_group(table, **options):
    return run(CORE, table, {"decision": "selected"}, protected=["group"], data={"favourable": 1}, **options)


def test_blanks_form_the_group_unknown():
    table = pd.DataFrame({"group": ["F", "F", "M", "M", None], "selected": [1, 0, 1, 1, 0]})
    pack = by_group(table, spec={"min_people": 1})
    for metric in ("rows", "people"):
        assert [value(pack, metric, group=group) for group in ("F", "M", "unknown")] == [2, 2, 1]
    assert [measure(pack, "selection_rate", group=group).n for group in ("F", "M", "unknown")] == [2, 2, 1]


def test_spellings_of_a_group_are_one_group_and_the_pack_says_so():
    table = selections(Male=(50, 100), Female=(50, 100))
    table.loc[:9, "group"], table.loc[10:19, "group"] = "male", "MALE "
    pack = by_group(table)
    assert value(pack, "people", group="Male") == 100
    assert "20 rows spelt a group in another case" in str(pack.sections)


@pytest.mark.parametrize(("label", "metric"), [(0, "tpr"), (1, "fpr")])
def test_a_group_with_one_outcome_has_undefined_rates_and_no_pass(label, metric):
    table = scored()
    smaller = table.sex.value_counts().idxmin()
    table.loc[table.sex == smaller, "y"] = label
    pack = by_sex(table, checks=ODDS)
    assert value(pack, metric, group=smaller) is None
    assert "positive outcome" in measure(pack, metric, group=smaller).note
    gap = finding(pack, f"{metric}_gap", group=smaller)
    assert (gap.status, gap.holds_release) == ("not_assessed", True)


def test_the_storage_of_an_attribute_does_not_matter():
    table = scored()
    flag = table.sex == "F"
    stored = [
        flag,
        flag.astype(int),
        flag.astype(float),
        flag.astype("category"),
        flag.astype(str),
        flag.astype("Int64"),
    ]
    values = [
        [m.value for m in by_sex(table.assign(sex=column)).measures if m.check == "fairness"] for column in stored
    ]
    assert all(each == values[0] for each in values)


def test_text_labels_need_positive():
    table = scored()
    words = table.assign(y=table.y.map({1: "approve", 0: "deny"}))
    with pytest.raises(InputError, match=r"The labels are 'approve', 'deny'. Set `positive`"):
        by_sex(words, favourable="approve")
    assert value(by_sex(words, favourable="approve", positive="approve"), "recall") == value(by_sex(table), "recall")


def test_when_one_means_defaulted_selection_and_opportunity_use_zero():
    table = scored()
    pack = by_sex(table, checks={"fairness": {"definition": "equal_opportunity"}}, favourable=0)
    assert value(pack, "selection_rate", group="F") == approx((table.score[table.sex == "F"] < 0.4).mean())
    assert {each.metric for each in pack.findings if each.max is not None} == {"tnr_gap"}


def test_favourable_is_never_guessed():
    pack = by_sex(scored(), favourable=None)
    assert not [m for m in pack.measures if m.metric in ("selection_rate", "impact_ratio")]
    assert finding(pack, "selection_rate").holds_release


@pytest.mark.parametrize("declared", ["all", "favourable_only"])
def test_labels_for_the_approved_only(declared):
    table = scored()
    table["y"] = table.y.where(table.score < 0.4)
    pack = by_sex(table, checks=ODDS, favourable=0, labelled=declared)
    assert measure(pack, "selection_rate", group="F").n == (table.sex == "F").sum()
    assert {each.status for each in pack.findings if each.metric in ("tpr_gap", "fpr_gap")} == {"not_assessed"}
    assert "only those on one side of the decision" in finding(pack, "error_rates").message
    assert value(pack, "label_coverage", group="F") == approx(table.y[table.sex == "F"].notna().mean())


def test_a_credit_score_works_once_its_direction_is_given():
    table = scored().eval("points = 850 - 550 * score")
    upside_down = by_sex(table, {"score": "points", "threshold": 620}, favourable=0)
    assert "upside down" in finding(upside_down, "roc_auc").message
    pack = by_sex(table, {"score": "points", "threshold": 620, "higher_means": "negative"}, favourable=0)
    assert value(pack, "roc_auc") == approx(value(by_sex(table), "roc_auc"))
    assert value(pack, "selection_rate") == approx((table.points >= 620).mean())
    assert value(pack, "calibration_error") is None


def test_a_bare_score_has_no_cut_off():
    pack = by_sex(scored(), {"score": "score"})
    assert value(pack, "roc_auc") > 0.6
    assert "model.threshold" in finding(pack, "decisions").message


def test_given_decisions_outrank_the_score():
    table = scored().eval("refused = score >= 0.2")
    pack = by_sex(table, {**CUT, "decision": "refused"})
    assert value(pack, "positive_rate") == approx(table.refused.mean())


def test_decisions_in_their_own_words_must_be_mapped():
    table = scored()
    table["outcome"] = np.where(table.score >= 0.4, "decline", "approve")
    with pytest.raises(InputError, match="positive_decisions"):
        by_sex(table, {"decision": "outcome"}, favourable="approve")
    pack = by_sex(table, {"decision": "outcome", "positive_decisions": "decline"}, favourable="approve")
    assert value(pack, "recall") == value(by_sex(table), "recall")
    assert value(pack, "selection_rate") == approx((table.score < 0.4).mean())


def test_bands_are_judged_at_each_cut_off():
    table = scored(6000)
    table.loc[(table.sex == "F") & table.score.between(0.2, 0.6), "score"] = 0.9
    bands = {"approve": {"below": 0.2}, "refer": {"below": 0.6}, "decline": {}}
    pack = by_sex(table, {"score": "score", "decisions": bands}, favourable="approve")
    women = table.score[table.sex == "F"]
    assert value(pack, "selection_rate", group="F") == approx((women < 0.2).mean())
    assert value(pack, "selection_rate", group="F", variant="approve or refer") == approx((women < 0.6).mean())
    assert finding(pack, "impact_ratio", group="F").status != "fail"
    assert finding(pack, "impact_ratio", group="F", variant="approve or refer").status == "fail"


def joined(table, extra):
    return by_sex(table.drop(columns="sex"), id="id", join=[{"frame": extra}])


def test_a_join_reports_its_match_rate_by_decision():
    table = scored().reset_index(names="id")
    known = table[(table.score < 0.4) | (table.id % 2 == 0)]
    pack = joined(table, known[["id", "sex"]].iloc[::-1])
    assert value(pack, "rows") == len(table)
    assert value(pack, "people", group="F") == (known.sex == "F").sum()
    assert value(pack, "people", group="unknown") == len(table) - len(known)
    assert [value(pack, "match_rate", label=decision) for decision in "01"] == approx([1, 0.5], abs=0.04)
    assert finding(pack, "match_rate_range").status == "concern"


def test_a_join_never_loses_or_doubles_rows():
    table = scored().reset_index(names="id")
    with pytest.raises(InputError, match="'id' is a number in the test table but text in this one"):
        joined(table, table[["sex"]].assign(id=table.id.map("{:04}".format)))
    with pytest.raises(InputError, match="'id' repeats in 5 rows"):
        joined(table, pd.concat([table, table[:5]])[["id", "sex"]])


def test_each_gap_names_both_groups_and_its_direction():
    pack = by_group(selections(A=(400, 1000), B=(200, 900), C=(480, 800)))
    assert [value(pack, "selection_rate_gap", group=group) for group in "ABC"] == approx([0, 200 / 900 - 0.4, 0.2])
    message = finding(pack, "impact_ratio", group="B").message
    assert message.startswith("People with group “B” were")
    assert "0.37 times as often as people with group “C”" in message


def test_identical_groups():
    half = scored()
    pack = by_sex(pd.concat([half.assign(sex="F"), half.assign(sex="M")]))
    assert {m.value for m in pack.measures if m.metric.endswith("_ratio") and m.metric != "observed_ratio"} == {1}
    assert {m.value for m in pack.measures if m.metric.endswith("_gap")} == {0}


def test_one_group_is_no_pass():
    pack = by_group(selections(A=(400, 1000)))
    assert finding(pack, "comparison").holds_release


def test_a_group_of_twelve_is_inconclusive():
    found = finding(by_group(selections(A=(620, 2000), B=(4, 12))), "impact_ratio", group="B")
    assert found.status == "inconclusive"
    assert "The estimate meets the limit" in found.message


def test_a_protected_attribute_that_is_no_input_never_reaches_the_model():
    table, seen = scored(), set()

    def model(frame):
        seen.update(frame)
        return frame["score"]

    pack = run(
        CORE, table.drop(columns=["w", "sex"]), {"fitted": model, "threshold": 0.4}, protected=["race"], data=LABELLED
    )
    assert seen == {"score"}
    assert value(pack, "people", group="A") == (table.race == "A").sum()


def test_a_model_without_probabilities_is_ranked_by_its_margin():
    table = scored()
    model = LinearSVC().fit(table[["score"]], table.y)
    pack = by_sex(table, model)
    assert value(pack, "roc_auc") == approx(value(by_sex(table), "roc_auc"))
    assert value(pack, "accuracy") == approx(model.score(table[["score"]], table.y))
    assert "not a probability" in measure(pack, "calibration_error").note


def test_the_positive_label_may_be_the_models_first_class():
    table = scored()
    table["y"] = table.y.map({1: "bad", 0: "good"})
    model = LogisticRegression().fit(table[["score"]], table.y)
    pack = by_sex(table, model, positive="bad", favourable="good")
    assert value(pack, "roc_auc") > 0.7
    assert value(pack, "selection_rate") == approx((model.predict(table[["score"]]) == "good").mean())


def test_undefined_and_infinite_ratios_leave_strict_json(tmp_path):
    pack = by_group(selections(A=(0, 500), B=(40, 400), C=(0, 15)), out=tmp_path / "pack")
    assert value(pack, "selection_rate_ratio", group="B") is None
    stored = json.loads((tmp_path / "pack/results.json").read_text(), parse_constant=pytest.fail)
    assert stored["format"] == 1
    assert len({each["id"] for each in stored["measures"]}) == len(stored["measures"])


def test_a_pack_does_not_grow_with_the_rows(tmp_path):
    sizes = []
    for rows in (1_000, 300_000):
        pack = run(CORE, scored(rows), CUT, protected=["sex", "race"], data=LABELLED, out=tmp_path / str(rows))
        sizes.append([(pack.folder / name).stat().st_size for name in ("pack.html", "results.json")])
    assert sizes[1] == approx(sizes[0], rel=0.15)


def test_labels_that_differ_between_tables_get_the_line_that_reconciles_them():
    train = scored().assign(y=lambda table: table.y.map({1: ">50K", 0: "<=50K"}))
    test, data = train.assign(y=train.y + "."), {"target": "y", "positive": ">50K"}
    with pytest.raises(InputError) as error:
        run("data", test, train=train, data=data)
    assert """under data.test: `recode: {y: {"<=50K.": "<=50K", ">50K.": ">50K"}}`""" in str(error.value)


def test_an_id_named_as_protected_gets_advice():
    with pytest.raises(InputError, match=r"50,000 different values.*looks like an identifier"):
        run("fairness", scored(50_000).reset_index(names="id"), CUT, protected=["id"])


def test_whole_number_targets_are_not_guessed():
    with pytest.raises(InputError, match="task: multiclass` or `task: regression"):
        run("performance", scored().assign(y=np.arange(2000) % 7), {"score": "score"}, data={"target": "y"})


@pytest.mark.parametrize(
    ("column", "bad"), [("score", np.nan), ("score", np.inf), ("w", np.nan), ("w", -1.0), ("w", 1e200)]
)
def test_unusable_scores_and_weights_are_refused_not_dropped(column, bad):
    table = scored()
    table.loc[3, column] = bad
    with pytest.raises(InputError, match=r"in 1 of the test table|must not be negative"):
        by_sex(table, weight="w")


def test_a_group_spelt_with_a_stray_stop_is_questioned():
    with pytest.raises(InputError, match=r'recode: {group: {"Male.": "Male"}}'):
        by_group(selections(**{"Male": (50, 100), "Male.": (5, 20), "Female": (50, 100)}))


def test_a_plan_item_typed_as_a_percentage_is_refused():
    plan = {"metric": "fpr", "max": 20, "owner": "Risk", "action": "Retrain."}
    with pytest.raises(InputError, match=r"For 20%, write 0\.2"):
        by_sex(scored(), checks={"monitoring": {"plan": plan}})


def test_a_column_that_restates_the_score_does_not_make_people_alike():
    table = scored()[["sex", "score"]].assign(noise=np.random.default_rng(5).normal(size=2000))
    table["band"] = np.where(table.score >= 0.4, "high", "low")
    pack = run("individual_fairness", table, CUT, protected=["sex"], data={"favourable": 1})
    assert value(pack, "consistency") == approx(0.5, abs=0.04)
