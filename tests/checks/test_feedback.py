import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import measure, run, selections, value

from reportgen.checks.feedback.simulation import first_share
from reportgen.errors import InputError


def simulated(options=None, **groups):
    test = selections(**groups)
    return run({"feedback": options or {}}, test, protected=["group"], data={"target": "selected"})


def section(pack):
    return next(each for each in pack.sections if each.id == "feedback")


def test_the_textbook_case_persists_and_is_said_to():
    pack = simulated({"start": {"A": 12, "B": 10}}, A=(300, 1000), B=(300, 1000))
    rules = ("proportional", "top-ranked", "exploration")
    proportional, top, exploring = (value(pack, "allocation_ratio", group="A", variant=rule) for rule in rules)
    assert proportional == pytest.approx(1.2)
    assert 1 < exploring < 1.2 < top
    assert "persist without growing, whether or not the two groups really differ" in section(pack).answer[2].text
    shown = [pack.measure_by_id[cell.measure].value for cell in section(pack).blocks[1].rows[0][1:]]
    assert shown == pytest.approx([12 / 22] * 3)


def test_a_real_difference_widens_the_gap_and_the_answer_holds_no_figure():
    text = section(simulated(A=(400, 1000), B=(200, 1000))).answer[2].text
    assert "would grow. If the two groups really do not differ, the gap in the first records would persist" in text
    assert "%" not in text


def test_one_round_by_hand_from_the_real_rates():
    # Records start at 20 and 10. Two thirds of 100 units then add records at 0.4, and one third at 0.2.
    share = measure(
        simulated({"rounds": 1}, A=(400, 1000), B=(200, 1000)), "allocation_share", group="A", variant="proportional"
    )
    assert share.value == pytest.approx((20 + 80 / 3) / (30 + 100 / 3))
    assert 0.5 < share.low < share.value < share.high < 1


@pytest.mark.parametrize("hits", [0, 300])
def test_equal_groups_have_no_gap(hits):
    pack = simulated(A=(hits, 1000), B=(hits, 1000))
    text, table = section(pack).answer[1].text, section(pack).blocks[1]
    assert [pack.measure_by_id[cell.measure].value for row in table.rows for cell in row[2:]] == [0.5] * 6
    assert "no finding about this model. No two groups’ recorded outcomes clearly differ" in text


def test_groups_that_differ_only_by_chance_are_never_named():
    for seed in range(20):
        hits = np.random.default_rng(seed).binomial(1000, 0.3, 4)
        said = section(simulated(**{name: (hit, 1000) for name, hit in zip("ABCD", hits, strict=True)}))
        assert "people with" not in repr((said.answer, said.blocks))


def test_declarations_are_shown_as_declared_or_missing():
    options = {"decisions_shape_labels": True, "optimises": "Arrests", "real_goal": "TODO"}
    items = section(simulated(options, A=(40, 100), B=(20, 100))).blocks[0].items
    assert [each.basis for each in items] == ["declared", "declared", "missing", "missing"]


def test_a_tiny_group_is_not_given_back():
    pack = simulated(A=(400, 1000), B=(200, 900), C=(1, 3))
    assert all(each.withheld for each in pack.measures if each.metric.startswith("allocation"))


def test_unknown_groups_are_refused():
    with pytest.raises(InputError, match="not two groups"):
        simulated({"start": {"A": 1, "Z": 2}}, A=(40, 100), B=(20, 100))


@given(st.floats(1, 100), st.floats(1, 100), st.floats(0.01, 1))
def test_equal_rates_lock_the_first_split_in(first, second, rate):
    assert np.allclose(first_share((first, second), (rate, rate), 30), first / (first + second))
