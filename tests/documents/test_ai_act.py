import random
from datetime import date

import pytest
from legal_support import concerns, concluded, sections

from reportgen.documents.ai_act import dates_of_duties, fria, tier_of
from reportgen.spec.ai_act import USES
from reportgen.spec.governance import Governance

CLEAR = {"prohibited": "none", "annex_i": False, "annex_iii": "none", "transparency": "none"}
EXEMPT = {"annex_iii": "recruitment", "exemption": "procedural_task", "exemption_reasons": "It only sorts files."}


def declared(dpia=None, **answers):
    return Governance.model_validate({"ai_act": CLEAR | answers, "dpia": dpia})


@pytest.mark.parametrize(
    ("answers", "tier", "reason"),
    [
        ({}, "minimal", ""),
        ({"annex_iii": "creditworthiness"}, "high", "point 5(b)"),
        ({"annex_iii": "creditworthiness", "fraud_detection": True, "profiling": True}, "minimal", "financial fraud"),
        ({"annex_iii": ["creditworthiness", "insurance"], "fraud_detection": True}, "high", "point 5(c)"),
        ({"annex_iii": "public_benefits", "fraud_detection": True}, "high", "point 5(a)"),
        ({**EXEMPT, "profiling": False}, "minimal", "registered"),
        ({**EXEMPT, "profiling": True}, "high", "never exempt"),
        (EXEMPT, "high", "not stated"),
        ({**EXEMPT, "profiling": False, "exemption_reasons": None}, "high", "no reasons"),
        ({**EXEMPT, "profiling": False, "dpia": {"criteria": {"scoring": True}}}, "high", "screening"),
        ({**EXEMPT, "profiling": False, "annex_i": True}, "high", "Article 6(1)"),
        ({"prohibited": "social_scoring", "annex_iii": "recruitment"}, "prohibited", "5(1)(c)"),
        ({"transparency": "interaction"}, "transparency", "50(1)"),
        *(({name: None}, "open", "no answer") for name in CLEAR),
        ({"annex_iii": []}, "open", "no answer on Annex III"),
    ],
)
def test_tiers(answers, tier, reason):
    found = tier_of(declared(**answers))
    assert found.name == tier
    assert reason in " ".join(found.reasons)


def test_leaving_out_an_answer_never_clears_a_system():
    draw = random.Random(0).choice
    for _ in range(300):
        answers = {
            **EXEMPT,
            "prohibited": draw(["none", "none", "manipulation"]),
            "annex_iii": draw(["creditworthiness", draw(list(USES.words))]),
            **{name: draw([True, False]) for name in ("annex_i", "fraud_detection", "profiling")},
        }
        if tier_of(declared(**answers)).name in ("prohibited", "high"):
            fewer = answers | {draw(list(answers)): None}
            assert tier_of(declared(**fewer)).name in ("prohibited", "high", "open")


@pytest.mark.parametrize(
    ("answers", "today", "words"),
    [
        ({"annex_iii": "creditworthiness"}, date(2027, 12, 1), "apply from 2 December 2027"),
        ({"annex_iii": "creditworthiness"}, date(2027, 12, 2), "have applied since 2 December 2027"),
        ({"annex_i": True}, date(2027, 12, 2), "apply from 2 August 2028"),
        ({"prohibited": "manipulation"}, date(2027, 1, 2), "since 2 February 2025"),
        ({"prohibited": "intimate_material"}, date(2027, 1, 2), "since 2 December 2026"),
        ({"transparency": "deepfakes"}, date(2027, 1, 2), "since 2 August 2026"),
    ],
)
def test_dates(answers, today, words):
    assert words in next(dates_of_duties(declared(**answers), today))


@pytest.mark.parametrize(
    ("use", "role", "is_public", "is_owed"),
    [
        ("creditworthiness", "deployer", False, True),
        ("insurance", "deployer", None, True),
        ("creditworthiness", "provider", True, False),
        ("creditworthiness", None, None, None),
        ("recruitment", "deployer", False, False),
        ("recruitment", "deployer", True, True),
        ("recruitment", "deployer", None, None),
        ("critical_infrastructure", "deployer", True, False),
        (None, "deployer", True, None),
    ],
)
def test_who_owes_article_27(use, role, is_public, is_owed):
    assert fria(declared(annex_iii=use, role=role, public_service=is_public))[0] is is_owed


def test_documents_follow_the_tier():
    def documents(**answers):
        return sections(concluded(frameworks="eu_ai_act", ai_act=CLEAR | answers), "eu_ai_act")

    assert len(documents()) == 1
    _, rights, index = documents(annex_iii="creditworthiness", role="deployer", standards="None applied.")
    assert "fundamental rights" in rights.title
    (table,) = index.blocks
    states = {row[0]: row[2] for row in table.rows}
    assert table.in_annex
    assert [states[clause] for clause in ("1(c)", "2(g)", "7", "8")] == ["Missing", "Partly", "Declared", "Missing"]


def test_a_prohibited_practice_is_a_concern():
    assert concerns(concluded(frameworks="eu_ai_act", ai_act={"prohibited": "social_scoring"})) == [
        "eu_ai_act/prohibited"
    ]
    assert concerns(concluded(frameworks="eu_ai_act")) == []
