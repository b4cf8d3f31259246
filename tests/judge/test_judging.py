"""Limits, accepted risks, stages and the verdict."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint
from support import DECLARED, finding, measure, run, scored, selections

import reportgen

PARITY = {"definition": "demographic_parity"}
SOUND = selections(A=(900, 3000), B=(900, 3000))
UNFAIR = selections(A=(900, 3000), B=(450, 3000))
RISK = {
    "id": "fairness/impact_ratio/test/group=B",
    "worst": 0.45,
    "by": "Risk",
    "why": "Reviewed.",
    "until": "2030-01-01",
}


def audit(table, options=PARITY, protected=("group",), **spec):
    checks = {"data": {}, "fairness": options}
    settings = {"governance": DECLARED, **spec}
    return run(checks, table, {"decision": "selected"}, protected=protected, data={"favourable": 1}, spec=settings)


def test_a_sound_and_fully_declared_release_passes():
    assert audit(SOUND).verdict == "pass"


def test_a_broken_limit_fails_whatever_else_is_missing():
    assert audit(UNFAIR, governance={}).verdict == "fail"


@pytest.mark.parametrize("key", DECLARED)
@pytest.mark.parametrize("answer", [None, "TODO"])
def test_each_required_declaration_holds_the_release(key, answer):
    pack = audit(SOUND, governance=DECLARED | {key: answer})
    assert pack.verdict == "review"
    assert any(f"governance.{key}" in each.message for each in pack.findings)


def test_stages_require_more_as_they_go():
    early = {
        key: DECLARED[key] for key in ("owner", "decision", "harm", "label_meaning", "lawful_basis", "minimisation")
    }
    early["affected_groups"] = "Everyone."
    checks = {"data": {}, "fairness": PARITY}
    no_model = run(checks, SOUND, protected=["group"], spec={"stage": "design", "governance": early})
    assert no_model.verdict == "pass"
    assert audit(SOUND, governance=early).verdict == "review"
    assert audit(SOUND, stage="live").verdict == "review"


@pytest.mark.parametrize("options", [{}, False])
def test_no_definition_means_review(options):
    assert audit(SOUND, options).verdict == "review"


def test_a_stark_gap_under_another_definition_reaches_page_one():
    pack = audit(UNFAIR, {})
    assert finding(pack, "impact_ratio", group="B").status == "concern"
    assert "0.50 times as often" in pack.summary.headlines[0].text


def test_a_partial_pack_cannot_pass():
    spec = {"data": {"test": SOUND, "favourable": 1}, "model": {"decision": "selected"}, "protected": ["group"]}
    pack = reportgen.build(spec, checks={"fairness": PARITY}, governance=DECLARED, only="data,fairness")
    assert (pack.verdict, finding(pack, "partial").holds_release) == ("review", True)


def test_a_crashed_check_loses_nothing_else_and_leaks_nothing(monkeypatch):
    monkeypatch.setattr("reportgen.checks.fairness.compute._compare", lambda *_: {}["a secret value"])
    spec = {"data": {"test": SOUND, "favourable": 1}, "model": {"decision": "selected"}, "protected": ["group"]}
    pack = reportgen.build(spec, checks={"fairness": PARITY}, governance=DECLARED)
    assert pack.verdict == "review"
    assert finding(pack, "run", check="fairness").holds_release
    assert measure(pack, "rows").value == 6000
    assert "a secret value" not in str(pack.results)


def test_the_interval_shown_is_the_widened_one_that_was_judged():
    pack = audit(
        selections(A=(90, 300), B=(90, 300), C=(90, 300), D=(90, 300)), {"limits": {"selection_rate": {"min": 0.245}}}
    )
    shown = measure(pack, "selection_rate", group="A")
    assert (shown.low, shown.high) == approx(proportion_confint(90, 300, 0.05 / 4, "wilson"))
    assert proportion_confint(90, 300, method="wilson")[0] > 0.245
    assert finding(pack, "selection_rate", group="A").status == "inconclusive"


def test_the_people_said_to_settle_a_finding_about_do():
    message = finding(audit(selections(A=(150, 500), B=(135, 500))), "impact_ratio", group="B").message
    people = 500 + int(message.split("About ")[1].split()[0].replace(",", ""))

    def status(size):
        table = selections(A=(round(0.3 * size), size), B=(round(0.27 * size), size))
        return finding(audit(table), "impact_ratio", group="B").status

    assert (status(int(0.75 * people)), status(int(1.3 * people))) == ("inconclusive", "pass")


@pytest.mark.parametrize(("selected", "verdict"), [(13, "pass"), (8, "review"), (0, "fail")])
def test_a_small_unsettled_group_holds_the_release_only_if_its_estimate_breaks_the_limit(selected, verdict):
    assert audit(pd.concat([SOUND, selections(C=(selected, 45))])).verdict == verdict


def test_unsettled_intersections_are_listed_and_failing_ones_count():
    table = SOUND.assign(other=np.where(np.arange(6000) % 3 == 0, "x", "y"))
    table["third"] = np.where(np.arange(6000) % 2 == 0, "p", "q")
    pack = audit(table[np.arange(6000) % 5 < 2], protected=("group", "other", "third"))
    assert any(each.status == "inconclusive" and " & " in each.attribute for each in pack.findings)
    assert not any(each.holds_release for each in pack.findings if " & " in (each.attribute or ""))
    crossed = pd.concat([UNFAIR.assign(other="x"), UNFAIR.assign(other="y", group=UNFAIR.group[::-1].to_numpy())])
    pack = audit(crossed, protected=("group", "other"))
    assert {each.attribute for each in pack.findings if each.status == "fail"} == {"group & other"}


def test_a_tiny_or_unknown_group_is_never_the_benchmark():
    pack = audit(pd.concat([SOUND, selections(C=(25, 25), unknown=(450, 500))]))
    assert measure(pack, "impact_ratio", group="A").value == 1


def test_a_lone_max_limits_a_gap_in_both_directions():
    pack = audit(UNFAIR, {"limits": {"selection_rate_gap": {"max": 0.05}}})
    assert measure(pack, "selection_rate_gap", group="B").value == approx(-0.15)
    assert finding(pack, "selection_rate_gap", group="B").status == "fail"


def test_opposite_gaps_do_not_cancel():
    table = scored(8000)
    table["score"] = np.where(table.sex == "F", 0.1 + 0.8 * table.y, table.score)
    checks = {"fairness": {"definition": "equalized_odds"}}
    pack = run(checks, table, {"score": "score", "threshold": 0.4}, protected=["sex"], data={"target": "y"})
    assert {each.metric for each in pack.findings if each.status == "fail"} == {"tpr_gap", "fpr_gap"}


def test_a_limit_replaces_the_default_only_where_it_reaches():
    table = selections(A=(900, 3000), B=(450, 3000), C=(450, 3000))
    pack = audit(table, PARITY | {"limits": {"impact_ratio": {"min": 0.3, "group": "b"}}})
    assert [finding(pack, "impact_ratio", group=group).status for group in "BC"] == ["pass", "fail"]


@pytest.mark.parametrize("limits", [{"tpr_gap": {"max": 0.1}}, {"selection_rate": {"min": 0.1, "group": "Z"}}])
def test_a_limit_that_reaches_nothing_is_not_a_pass(limits):
    assert audit(SOUND, PARITY | {"limits": limits}).verdict == "review"


def test_training_figures_are_judged_only_when_named():
    def statuses(limit):
        checks = {"performance": {"limits": {"roc_auc": limit}}}
        pack = run(checks, scored(), {"score": "score"}, train=scored(seed=1), data={"target": "y"})
        return {each.dataset: each.status for each in pack.findings if each.metric == "roc_auc"}

    assert statuses({"min": 0.6}) == {"test": "pass"}
    assert statuses([{"min": 0.6}, {"max": 0.6, "dataset": "train"}]) == {"test": "pass", "train": "fail"}


def test_rounding_never_hides_which_side_of_the_limit_a_figure_is():
    message = finding(audit(selections(A=(3000, 10_000), B=(2397, 10_000))), "impact_ratio", group="B").message
    assert "0.799 times" in message


def test_an_accepted_finding_keeps_its_status_and_stays_on_page_one():
    pack = audit(UNFAIR, accepted=[RISK])
    assert pack.verdict == "pass_with_exceptions"
    assert [(line.status, line.accepted.by) for line in pack.summary.headlines] == [("fail", "Risk")]


@pytest.mark.parametrize(
    "change", [{"worst": 0.55}, {"worst": None}, {"until": "2020-01-01"}, {"id": "fairness/other"}]
)
def test_an_acceptance_lapses(change):
    assert audit(UNFAIR, accepted=[RISK | change]).verdict == "fail"
