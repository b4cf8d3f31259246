"""What the reader is told first, and in whose words."""

from dataclasses import replace

import pytest
from legal_support import evidence
from support import run, scored, selections

from reportgen.judge.verdict import fold, summarise
from reportgen.results import Finding, Table
from reportgen.text.words import in_sentence

PARITY = {"fairness": {"definition": "demographic_parity"}}


def found(check, status="fail", metric="m", **more):
    return Finding(check=check, metric=metric, id=check, status=status, message=f"{check}.", brief=check, **more)


def by_group(table, checks=PARITY, **more):
    protected = {"group": {"names": {"B": "Black applicants"}}}
    return run(checks, table, {"decision": "selected"}, protected=protected, data={"favourable": 1}, **more)


def table_of(pack, title):
    (only,) = (b for s in pack.sections for b in s.blocks if isinstance(b, Table) and b.title == title)
    return only


def test_harm_to_people_leads_and_a_loosened_limit_is_never_crowded_out():
    others = ("monitoring", "robustness", "oversight", "membership", "proxies", "performance")
    findings = [found(check, severity=9) for check in (*others, "robustness")]
    findings += [found("fairness", severity=0.1), found("changes", "concern", "loosened")]
    summary = summarise(replace(by_group(selections(A=(9, 30), B=(9, 30))).results, findings=tuple(findings)))
    shown = ["fairness", "performance", "proxies", "membership", "monitoring", "changes"]
    assert [line.section for line in summary.headlines] == shown
    assert summary.more == 3


def test_related_findings_name_only_other_groups_and_periods_in_order():
    same = [found("fairness", metric=metric, attribute="race", group="B") for metric in ("tpr_gap", "fpr_gap")]
    assert fold(same, evidence(), brief=False)[0].text == "fairness. There is 1 related finding."
    periods = [found("monitoring", period=f"2026-{month:02}", severity=month) for month in (9, 10, 11)]
    assert fold(periods, evidence(), brief=False)[0].text.endswith("for September 2026 and October 2026.")


def test_the_pack_uses_the_users_words():
    words = {"favourable": "approved", "positive": "defaulted", "negative": "repaid"}
    data = {"target": "y", "favourable": 0, "words": words}
    pack = run(
        {"performance": {}, **PARITY}, scored(), {"score": "score", "threshold": 0.4}, protected=["sex"], data=data
    )
    assert (pack.subject.rule, pack.subject.favourable) == (
        "Scores of 0.4 or more predict “defaulted”",
        "Being approved (a prediction of “repaid”)",
    )
    assert "“1”" not in str(pack.sections)


@pytest.mark.parametrize(("selected", "clearest"), [(880, "None is clear"), (800, "group: B")])
def test_the_overview_marks_what_is_judged_and_names_only_a_clear_difference(selected, clearest):
    pack = by_group(selections(A=(900, 3000), B=(selected, 3000)))
    first = table_of(pack, "Each definition at a glance").rows[0]
    assert (first[0], first[2]) == ("Demographic parity (judged)", clearest)
    (answer,) = (" ".join(each.text for each in s.answer) for s in pack.sections if s.id == "fairness")
    assert answer.startswith("Black applicants were") == (selected == 800)


def test_what_changed_comes_first_and_includes_the_last_benchmark(tmp_path):
    by_group(selections(A=(900, 3000), B=(930, 3000)), out=tmp_path / "old")
    table = selections(A=(900, 3000), B=(450, 3000)).assign(old=lambda t: t.index % 2)
    checks = {**PARITY, "changes": {}, "baseline": {"model": {"decision": "old"}}}
    pack = by_group(table, checks, spec={"previous": tmp_path / "old"})
    assert [each.id for each in pack.sections if each.chapter == "changes"] == ["changes", "baseline"]
    moved = [cells[0] for cells in table_of(pack, "Figures that moved beyond noise").rows]
    assert moved == ["Impact ratio for group “B”", "Selection rate for group “B”"]


def test_a_favoured_group_too_small_to_be_the_benchmark_is_still_a_clear_difference():
    pack = by_group(selections(A=(3000, 10_000), B=(135, 150)))
    assert table_of(pack, "Each definition at a glance").rows[0][2] == "group: B"


def test_names_keep_their_capitals_in_a_sentence():
    assert list(map(in_sentence, ["R²", "F1", "Gini", "ROC AUC", "Recall"])) == [
        "R²",
        "F1",
        "Gini",
        "ROC AUC",
        "recall",
    ]


def test_findings_on_a_period_and_on_a_band_of_ages_fold_into_one_line():
    key = {"check": "monitoring", "metric": "impact_ratio", "attribute": "age", "status": "concern", "message": "Low."}
    findings = [
        Finding(**key, id="a", group="under 35", period="2026-03", severity=3),
        Finding(**key, id="b", group="35 to under 55"),
        Finding(**key, id="c", group="under 35", period="2026-04"),
    ]
    (line,) = fold(findings, run("data", scored()).results, brief=False)
    assert line.text == "Low. There are 2 related findings, for April 2026."
