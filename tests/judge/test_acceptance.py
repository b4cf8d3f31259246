"""`worst`, as it is printed."""

import pytest
from support import finding, run, selections

import reportgen
from reportgen.render.front import line_of

RATIO, GAP = "fairness/impact_ratio/test/group=B", "fairness/selection_rate_gap/test/group=B"


def accepting(name, worst, **risk):
    """B is selected 0.616 times as often as A, which prints as 0.62, and 23.04 points less."""
    fairness = {"definition": "demographic_parity", "limits": {"selection_rate_gap": {"max": 0.1}}}
    risk = {"id": name, "worst": worst, "by": "Head of risk", "why": "A fix is due.", "until": "2999-01-01", **risk}
    table = selections(A=(3060, 5100), B=(1848, 5000))
    return run(
        {"fairness": fairness},
        table,
        {"decision": "selected"},
        protected=["group"],
        data={"favourable": 1},
        spec={"accepted": [risk]},
    )


@pytest.mark.parametrize(
    ("name", "worst", "is_excused"),
    [
        *((RATIO, worst, True) for worst in (0.62, "0.62", 0.6, 0.616)),
        *((RATIO, worst, False) for worst in (0.63, 0.618, 0.7)),
        *((GAP, worst, True) for worst in ("23.0 points", "−23.0 points", "-24 points", 0.23, -0.25, "25%")),
        *((GAP, worst, False) for worst in ("5 points", "22.9 points", 0.05, "0.5 points")),
    ],
)
def test_the_printed_figure_is_accepted_and_nothing_worse(name, worst, is_excused):
    assert accepting(name, worst).finding_by_id[name].is_excused == is_excused


@pytest.mark.parametrize(
    ("name", "worst", "message"),
    [
        (GAP, 5, "cannot reach 500 points. For 5 points, write `5 points`"),
        (RATIO, "62%", "plain number"),
        (RATIO, -1, "cannot reach"),
        (GAP, "a lot", "such as"),
        (RATIO, "0,62", "such as"),
        (RATIO, float("nan"), "such as"),
    ],
)
def test_a_ceiling_that_means_nothing_is_refused(name, worst, message):
    with pytest.raises(reportgen.InputError, match=message):
        accepting(name, worst)


def test_an_acceptance_shows_its_ceiling():
    (line,) = (each for each in accepting(GAP, "24 points").summary.headlines if each.accepted)
    assert "until 1 January 2999, if no worse than 24 points: A fix is due." in line_of(line).aside


def test_nobody_has_accepted_what_is_still_to_be_confirmed():
    assert not finding(accepting(RATIO, 0.6, by="TBC"), "impact_ratio", group="B").is_excused
