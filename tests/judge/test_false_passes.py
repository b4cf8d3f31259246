"""Specs and tables that must not pass, though nothing in them plainly breaks a limit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import DECLARED, finding, measure, run, scored, selections

from reportgen.errors import InputError

PARITY = {"definition": "demographic_parity"}
OPPORTUNITY = {"definition": "equal_opportunity"}
DECIDED = {"decision": "selected"}


def audit(table, options=PARITY, model=DECIDED, protected=("group",), checks=(), spec=(), **data):
    checks = {"data": {}, "fairness": options, **dict(checks)}
    spec = {"governance": DECLARED, **dict(spec)}
    return run(checks, table, model, protected=protected, data={"favourable": 1, **data}, spec=spec)


def accepting(name, worst):
    return {"accepted": [{"id": name, "worst": worst, "by": "Risk", "why": "Reviewed.", "until": "2099-01-01"}]}


def test_a_ceiling_does_not_remove_the_default_floor():
    pack = audit(selections(A=(900, 3000), B=(450, 3000)), PARITY | {"limits": {"impact_ratio": {"max": 1.25}}})
    broken = finding(pack, "impact_ratio", group="B")
    assert (broken.status, broken.min, broken.max) == ("fail", 0.8, 1.25)


@pytest.mark.parametrize(("limit", "status"), [({"max": 0.99}, "concern"), ({"min": 0.1}, "pass")])
def test_a_limit_silences_a_concern_only_on_its_own_side(limit, status):
    table = scored().assign(score=lambda t: 1 - t.score)
    pack = run({"performance": {"limits": {"roc_auc": limit}}}, table, {"score": "score"}, data={"target": "y"})
    assert finding(pack, "roc_auc").status == status


@pytest.mark.parametrize(("selected", "verdict"), [(40, "review"), (54, "pass")])
def test_three_strangers_do_not_excuse_a_small_group(selected, verdict):
    groups = {"A": (1800, 6000), "B": (selected, 200)}
    assert audit(selections(**groups)).verdict == verdict
    assert audit(selections(**groups, C=(1, 3))).verdict == verdict


def test_a_definition_that_was_assessed_on_no_group_is_no_pass():
    table = selections(A=(1500, 3000), B=(50, 100))
    table["y"] = np.where(table.group == "A", table.selected, table.index >= 3095).astype(int)
    pack = audit(table, OPPORTUNITY, target="y")
    assert finding(pack, "tpr_gap", group="B").holds_release
    assert pack.verdict == "review"


@pytest.mark.parametrize(("threshold", "options"), [(40, OPPORTUNITY), (-1, PARITY)])
def test_a_cut_off_that_divides_nobody_is_no_pass(threshold, options):
    pack = audit(scored(), options, {"score": "score", "threshold": threshold}, ["sex"], target="y")
    assert pack.verdict == "review"
    assert "same side" in finding(pack, "decisions").message


def test_a_group_missing_from_the_test_table_is_no_pass():
    everyone = selections(A=(900, 3000), B=(900, 3000), C=(100, 1000))
    unweighted = audit(everyone.assign(w=1.0 * (everyone.group != "C")), weight="w")
    untested = audit(everyone[everyone.group != "C"], train=everyone, checks={"data": False})
    assert finding(unweighted, "comparison", group="C").holds_release
    assert finding(untested, "comparison", group="C").holds_release


def test_a_referral_does_not_count_as_an_opportunity():
    table = scored(6000)
    table["decision"] = np.select([table.score >= 0.6, table.score >= 0.3], ["decline", "refer"], "approve")
    model = {"decision": "decision", "positive_decisions": ["decline"]}
    assert audit(table, OPPORTUNITY, model, ["sex"], target="y", favourable="approve").verdict == "review"
    model["positive_decisions"].append("refer")
    assert audit(table, OPPORTUNITY, model, ["sex"], target="y", favourable="approve").verdict == "pass"


@pytest.mark.parametrize(("favourable", "verdict"), [(0, "review"), (1, "pass")])
def test_outcomes_for_the_refused_only_mean_that_favourable_is_flipped(favourable, verdict):
    table = selections(A=(2400, 3000), B=(2400, 3000))
    table["y"] = pd.Series(table.index % 2).where(table.selected == 1)
    assert audit(table, target="y", favourable=favourable, labelled="favourable_only").verdict == verdict


def test_outcomes_for_the_approved_only_are_noticed_among_several_classes():
    rng = np.random.default_rng(0)
    table = scored(6000).assign(selected=rng.choice(list("abc"), 6000), y=rng.choice(list("abc"), 6000))
    table["y"] = table.y.where(table.selected == "a")
    pack = audit(table, {"definition": "accuracy_parity"}, protected=["sex"], target="y", favourable=["a"])
    assert finding(pack, "error_rates").holds_release


def test_classes_counted_from_zero_are_not_matched_to_labels_from_one():
    table = pd.DataFrame({"x": np.arange(300.0), "y": np.repeat([1, 2, 3], 100)})
    model = LogisticRegression().fit(table[["x"]] / 300, table.y - 1)
    with pytest.raises(InputError, match=r"model\.classes"):
        run("performance", table, model, data={"target": "y"})


@pytest.mark.parametrize(("blanks", "verdict"), [(2500, "pass_with_exceptions"), (6000, "review")])
def test_an_accepted_share_of_blanks_lapses_as_it_grows(blanks, verdict):
    table = selections(A=(900, 3000), B=(900, 3000), unknown=(blanks * 0.3, blanks))
    assert audit(table, spec=accepting("data/group_share/test/group=unknown", 0.35)).verdict == verdict


@pytest.mark.parametrize(("noise", "is_excused"), [(0.65, True), (0.3, False), (2.0, False)])
def test_an_accepted_ratio_lapses_as_it_leaves_parity(noise, is_excused):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": ["A"] * 4000 + ["B"] * 3000, "score": rng.normal(size=7000)})
    table["y"] = table.score + rng.normal(size=7000) * np.where(table.group == "A", 1, noise)
    risk = accepting("fairness/rmse_ratio/test/group=B", 0.6)
    pack = audit(table, model={"score": "score"}, spec=risk, target="y", favourable="high")
    assert finding(pack, "rmse_ratio", group="B").is_excused == is_excused


def test_a_limit_on_a_change_does_not_skip_a_withheld_group(tmp_path):
    before = selections(A=(1800, 6000), B=(900, 3000))
    run({"fairness": PARITY}, before, DECIDED, protected=["group"], data={"favourable": 1}, out=tmp_path / "old")
    checks = {"changes": {"limits": {"fairness.selection_rate": {"min": -0.03}}}}
    now = selections(A=(1800, 6000), B=(750, 3000), C=(1, 3))
    pack = audit(
        now, PARITY | {"limits": {"impact_ratio": {"min": 0.5}}}, checks=checks, spec={"previous": tmp_path / "old"}
    )
    assert measure(pack, "selection_rate", group="B").withheld
    assert finding(pack, "fairness.selection_rate", group="B").holds_release


def test_a_limit_typed_as_a_percentage_is_refused():
    with pytest.raises(InputError, match=r"For 5%, write 0\.05"):
        audit(selections(A=(9, 30), B=(9, 30)), PARITY | {"limits": {"selection_rate_gap": {"max": 5}}})
