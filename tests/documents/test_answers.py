"""Which answers count, and that they are printed whole."""

import pytest
from legal_support import concluded, statements

PUT_OFF = [
    *("Not done", "TBC", "t.b.d.", "Legal to confirm", "To be decided", "Not yet written.", "In progress", "Pending"),
    *("Monthly checks. Thresholds TBD.", "Awaiting sign-off from Legal", "Required, but a year overdue", "Don't know"),
    *("Risk team to provide", "We haven't got one yet", "Will be written after launch"),
]
DENIED = ["We have no plan", "None", "N/A", "No.", "There is no monitoring", "We have no plan. It is on the roadmap."]
ANSWERED = [
    "Drift is checked monthly, and Model Risk acts above 0.25.",
    "There is no dashboard; an analyst reads each month's figures and reports to the committee.",
    "Not applicable: the model runs once, on a closed set of cases.",
    "Applicants ring the help desk to confirm their details and ask for a review.",
    "Loans that are overdue by 90 days count as defaults, and their rate is watched.",
    "Pending applications are sampled weekly by the quality team, who escalate any gap to the head of risk.",
]


def lacks(**answers):
    return {each.metric for each in concluded(**answers).findings if each.check == "checklist"}


@pytest.mark.parametrize("answer", PUT_OFF + DENIED + ANSWERED)
def test_an_answer_that_puts_off_or_denies_is_missing(answer):
    assert ("monitoring_plan" in lacks(monitoring_plan=answer)) == (answer not in ANSWERED)


def test_none_answers_a_question_that_does_not_ask_for_something_to_exist():
    shown = statements(concluded(caveats="None", out_of_scope="Legal to confirm"), "model-card")
    assert {each.basis for each in shown if each.label == "Other caveats"} == {"declared"}
    assert [each.text for each in shown if each.label == "Out of scope"] == [
        "What must it not be used for? The answer so far is “Legal to confirm”."
    ]


def test_saying_that_no_dpia_is_needed_does_not_outweigh_the_screening():
    assert "dpia" not in lacks(dpia="None needed")
    assert "dpia" in lacks(dpia={"elsewhere": "None needed", "triggers": {"automated_evaluation": True}})
    assert "dpia" in lacks(dpia="Not done")


def test_a_long_answer_is_printed_whole_beside_an_index():
    review = "The data and the binning were reviewed. " * 6 + "It is NOT FIT for thin files."
    shown = statements(concluded(frameworks=["us_model_risk"], independent_review=review), "us_model_risk")
    assert review in [each.text for each in shown]
