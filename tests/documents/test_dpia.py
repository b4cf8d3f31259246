from dataclasses import replace

import pytest
from legal_support import DEMO, RATED, SIGNED, concerns, concluded, evidence, sections, statement, statements
from support import DECLARED

from reportgen.documents.conclusion import conclude
from reportgen.documents.evidence import screen
from reportgen.results import Measure, Sentence, Table
from reportgen.spec.declarations import read_declarations
from reportgen.spec.dpia import Criteria, Dpia, Triggers
from reportgen.spec.frameworks import built_in_names
from reportgen.spec.governance import Governance
from reportgen.spec.limits import AcceptedRisk


def screened(*met, **more):
    blocks = {"triggers": Triggers, "criteria": Criteria}
    return {key: {name: name in met for name in block.model_fields} for key, block in blocks.items()} | more


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ({}, "open"),
        ({"triggers": {"public_monitoring": True}}, "required"),
        (screened("automated_evaluation", not_needed_because="We would rather not."), "required"),
        ({"criteria": {"scoring": True, "large_scale": True}}, "expected"),
        ({"criteria": {"scoring": True}, "not_needed_because": "Small."}, "open"),
        (screened("scoring"), "possible"),
        (screened("scoring", not_needed_because="Small."), "not_needed"),
        (screened(), "not_needed"),
        (screened(solely_automated=True), "open"),
        (screened(special_category_columns=["race"]), "open"),
    ],
)
def test_screening(answers, outcome):
    assert screen(Dpia.model_validate(answers)).outcome == outcome


@pytest.mark.parametrize(
    ("dpia", "is_met"),
    [
        ("DPIA-014, in the register.", True),
        ("TODO", False),
        (screened(), True),
        (screened("scoring"), False),
        (screened("automated_evaluation"), False),
        (screened("automated_evaluation", sign_off=SIGNED), True),
        ({"sign_off": {**SIGNED, "by": None}}, False),
        ({"sign_off": {**SIGNED, "date": "2027-01-03"}}, False),
        ({"elsewhere": "DPIA-014", "sign_off": {**SIGNED, "decision": "rejected"}}, False),
    ],
)
def test_the_checklist_follows_the_dpia(dpia, is_met):
    results = concluded(**DECLARED | {"dpia": dpia})
    assert ("checklist/dpia" not in results.finding_by_id) == is_met
    assert results.verdict == ("pass" if is_met else "review")


def test_open_legal_questions_do_not_change_the_verdict():
    results = concluded(**DECLARED, frameworks=built_in_names())
    assert results.verdict == "pass"
    assert sum(each.basis == "missing" for each in statements(results, "dpia")) > 20


def test_with_no_declarations_only_measurements_are_shown():
    results = concluded(frameworks=built_in_names())
    shown = [each for start in ("dpia", "eu_ai_act", "checklist") for each in statements(results, start)]
    assert [each.label for each in shown if each.basis == "declared"] == []
    assert [each.label for each in shown if each.basis == "derived"] == ["The model’s rule"]
    measured = {each.evidence for each in shown if each.basis == "measured"}
    assert measured == {"data", "fairness", "sources", "model-card"}
    tables = [b for s in results.sections if s.chapter == "legal" for b in s.blocks if isinstance(b, Table)]
    states = {row[0]: row[2] for table in tables for row in table.rows}
    assert set(states.values()) == {"Measured", "Partly", "Missing"}
    assert (states["MEASURE 2.11"], states["MEASURE 2.10"], states["MEASURE 2.5"]) == ("Measured", "Missing", "Partly")
    assert statement(results, "dpia", "Prior consultation").basis == "missing"


def test_findings_enter_the_register_even_when_accepted():
    (failed,) = (finding for finding in evidence(True).findings if finding.status == "fail")
    risk = AcceptedRisk(id=failed.id, by="Risk", why="For now.", until="2030-01-01")
    results = concluded(evidence(True), [risk], dpia={"sign_off": SIGNED})
    entry = statement(results, "dpia", "R1")
    assert (entry.basis, entry.evidence) == ("measured", "fairness")
    assert failed.brief in entry.text and "Accepted by Risk" in entry.text
    assert "R1" in statement(results, "dpia", "Not covered").text
    assert not [each for each in statements(concluded(), "dpia") if each.label.startswith("R1")]


def test_prior_consultation_is_ruled_out_only_when_every_risk_is_rated():
    def flag(risks):
        return statement(concluded(evidence(True), dpia={"risks": risks}), "dpia", "Prior consultation")

    assert flag({"breach": RATED}).basis == "missing"
    assert flag({"fairness": RATED}).text.startswith("Not indicated")
    assert "not yet fully in place" in flag({"fairness": RATED}).text
    assert "not yet" not in flag({"fairness": {**RATED, "status": "implemented"}}).text


HIGH = {"breach": {**RATED, "residual": "high"}}
AUTOMATED = {"solely_automated": True, "article_22": "none"}


@pytest.mark.parametrize(
    ("dpia", "expected"),
    [
        ({"completed": "2026-03-02"}, ["dpia/late"]),
        ({"completed": "2026-03-01"}, []),
        ({"sign_off": SIGNED}, ["dpia/late"]),
        ({"sign_off": SIGNED, "completed": "2026-01-01"}, []),
        (screened(completed="2026-06-01"), []),
        ({"risks": HIGH}, ["dpia/prior_consultation"]),
        ({"risks": HIGH, "authority_consulted": "2027-05-01"}, ["dpia/prior_consultation"]),
        ({"risks": HIGH, "authority_consulted": "2026-02-01"}, []),
        ({"sign_off": {"decision": "rejected"}}, ["dpia/rejected"]),
        (AUTOMATED, ["dpia/article_22"]),
        ({**AUTOMATED, "law": "uk"}, []),
    ],
)
def test_concerns(dpia, expected):
    results = concluded(**DECLARED | {"dpia": {"elsewhere": "Filed.", **dpia}}, deployed="2026-03-01")
    assert concerns(results) == expected
    assert results.verdict == ("review" if expected else "pass")
    assert [line.status for line in sections(results, "dpia")[0].findings] == ["concern"] * len(expected)


def with_measure(check, metric, value, **key):
    added = Measure(check=check, metric=metric, id=f"{check}/{metric}", value=value, low=None, high=None, n=50, **key)
    return replace(evidence(), measures=(*evidence().measures, added))


@pytest.mark.parametrize(
    ("period", "is_late"),
    [
        *((period, True) for period in ("2026-02", "2025-12", "2025-Q4", "2025", "2026-W09", "2026-03-09")),
        *((period, False) for period in ("2026-03", "2026-Q1", "2026", "2026-W11", "2026-03-10", "rows 1-2000")),
    ],
)
def test_production_data_show_a_late_dpia(period, is_late):
    base = with_measure("monitoring", "rows", 50, dataset="production", period=period)
    assert concerns(concluded(base, dpia={"completed": "2026-03-10"})) == ["dpia/late"] * is_late


@pytest.mark.parametrize("items", [0, 2])
def test_a_plan_in_the_spec_is_a_monitoring_plan(items):
    results = concluded(with_measure("monitoring", "plan_items", items))
    assert ("checklist/monitoring_plan" in results.finding_by_id) == (items == 0)
    assert statement(results, "checklist", "A monitoring plan").basis == ("declared" if items else "missing")


@pytest.mark.parametrize(("law", "has_eu", "has_uk"), [("eu", True, False), ("uk", False, True), (None, True, True)])
def test_the_eu_and_the_uk_differ(law, has_eu, has_uk):
    results = concluded(dpia={"law": law, "solely_automated": True})
    text = " ".join(b.text for s in sections(results, "dpia") for b in s.blocks if isinstance(b, Sentence))
    assert ("SCHUFA" in text, "22A to 22D" in text) == (has_eu, has_uk)
    assert any(each.label == "Exception relied on" for each in statements(results, "dpia")) == has_eu


def test_special_categories_are_questioned():
    subject = evidence().subject
    model = replace(subject.model, features=("health_score", "trace", "income"))
    base = replace(evidence(), subject=replace(subject, model=model))
    denied = statements(concluded(base, dpia={"special_category_data": False}), "dpia")
    assert any(each.text.startswith("By name, health_score may") for each in denied)
    for condition, basis in (("research", "missing"), ("explicit_consent", "derived")):
        results = concluded(base, dpia={"special_category_columns": "health_score", "article_9": condition})
        assert statement(results, "dpia", "Special-category inputs").basis == basis


def test_no_dpia_needed_leaves_only_the_screening():
    assert [section.id for section in sections(concluded(dpia=screened()), "dpia")] == ["dpia"]
    assert not sections(concluded(frameworks=[]), "dpia")


def test_a_pack_can_be_concluded_again():
    base, governance = evidence(True), read_declarations(DEMO / "declarations.yaml")
    risks = [AcceptedRisk(id=f.id, by="Risk", why="For now.", until="2030-01-01") for f in base.findings]
    first = conclude(base, governance, risks, {})
    assert conclude(first, Governance.model_validate(base.declarations), (), {}) == conclude(base, Governance(), (), {})
    assert conclude(first, Governance.model_validate(first.declarations), risks, {}) == first


@pytest.mark.parametrize(
    ("dpia", "expected"),
    [
        ({"article_9": "research"}, ["dpia/special_inputs"]),
        ({"article_9": ["research", "explicit_consent"]}, []),
        ({"article_9": "research", "solely_automated": False}, []),
        ({"article_6": "recognised_legitimate_interest"}, ["dpia/article_22b"]),
        ({"article_6": ["recognised_legitimate_interest", "contract"]}, []),
    ],
)
def test_grounds_on_which_no_machine_may_decide(dpia, expected):
    subject = evidence().subject
    base = replace(evidence(), subject=replace(subject, model=replace(subject.model, features=("health",))))
    answers = {"solely_automated": True, "special_category_columns": "health", **dpia}
    assert concerns(concluded(base, dpia=answers)) == expected
