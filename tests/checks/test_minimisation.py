import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import finding, measure, run, value

from reportgen.checks.minimisation.identifiers import may_be_special, recognise

X = ["signal", "noise", "static"]
TARGET = {"target": "y"}


def people(rows=4000, seed=0, task="binary"):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=X)
    amount = 2 * table["signal"] + rng.normal(size=rows)
    y = {"binary": (amount > 0).astype(int), "multiclass": np.digitize(amount, [-1, 1]), "regression": amount}[task]
    return table.assign(y=y)


def listed(pack, title):
    (section,) = [each for each in pack.sections if each.id == "minimisation"]
    return next(found for looked_for, found in section.blocks[0].rows if looked_for.startswith(title))


def going(pack):
    return set(listed(pack, "Inputs that could go").replace(" and", ",").split(", "))


@pytest.mark.parametrize(
    ("name", "shape", "holds"),
    [
        ("x", "p{}@example.org", "email addresses"),
        ("x", "+44 20 7946 0{}", "phone numbers"),
        ("x", "(202) 555-0{}", "phone numbers"),
        ("x", "{}-45-6789", "social security numbers"),
        ("x", "QQ 12 34 {:.2} C", "national insurance numbers"),
        ("x", "GB82 WEST 1234 5698 765{}", "bank account numbers"),
        ("x", "192.0.2.{}", "IP addresses"),
        ("x", "123e4567-e89b-12d3-a456-426614174{}", "unique keys"),
        ("lastName", "Name{}", "names"),
        ("customer_id", "C{}", "reference numbers"),
        ("notes", "rang on day {} about the late parcel", "free text"),
        ("x", "ref{}", "a different value for nearly everyone"),
    ],
)
def test_identifiers_are_recognised(name, shape, holds):
    assert recognise(pd.Series([shape.format(str(n)) for n in range(100, 200)], name=name)).holds == holds


def test_published_test_cards_pass_the_check_digit_and_their_neighbours_do_not():
    cards = pd.Series([4111111111111111, 4242424242424242, 5555555555554444, 378282246310005, 6011111111111117])
    assert recognise(cards).holds == "card numbers"
    assert recognise(cards + 1) is None


def test_ordinary_columns_are_left_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "paid": rng.normal(size=500),
            "phone_brand": rng.choice(list("abcdefg"), 500),
            "region_id": rng.integers(0, 12, 500),
            "day": pd.date_range("2020-01-01", periods=500),
            "blank": None,
        }
    )
    assert [recognise(cells) for _, cells in table.items()] == [None] * 5
    assert [may_be_special(name) for name in ("Ethnicity", "trace", "sex", "healthScore")] == [True, False, False, True]


def test_an_identifier_is_a_concern_only_as_an_input_or_in_a_shared_table():
    table = people(300).assign(contact=[f"p{n}@example.org" for n in range(300)])
    held = run("minimisation", table, {"score": "signal", "features": X}, data=TARGET)
    assert value(held, "identifier_columns") == 1 and "example.org" not in repr(held.results)
    assert not [each for each in held.findings if each.check == "minimisation"]
    used = run("minimisation", table, {"score": "signal", "features": ["contact"]}, data=TARGET, shared=table)
    assert finding(used, "identifier_inputs").status == finding(used, "identifier_columns").status == "concern"


def test_special_and_unused_columns():
    table = people(300).assign(sex=["F", "M"] * 150, religion="a", ward=1, health=2, race=3)
    columns = {"ward": {"special_category": True}, "race": {"special_category": False}}
    model = {"score": "signal", "features": [*X, "ward"]}
    pack = run("minimisation", table, model, data=TARGET, protected=["sex"], spec={"columns": columns})
    assert (value(pack, "special_category_columns"), value(pack, "special_category_inputs")) == (1, 1)
    assert listed(pack, "Named like") == "religion and health"
    assert listed(pack, "Held but not used") == "religion, health and race"


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_noise_can_go_and_signal_cannot(task):
    train, model = people(40_000, 1, task), LinearRegression() if task == "regression" else LogisticRegression()
    test = people(9000, 0, task).assign(w=np.tile([1, 2], 4500))
    pack = run("minimisation", test, model.fit(train[X], train["y"]), data={**TARGET, "weight": "w"})
    assert going(pack) == {"noise", "static"} and measure(pack, "removal_cost").high < 0.005


def test_inputs_that_can_each_go_cannot_all_go():
    """Shuffling an input of variance v that has a slope of 1 adds 2v to the squared error."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, [1] + [0.05] * 10, (9000, 11))).add_prefix("x")
    model = LinearRegression().fit(table, table.sum(axis=1))
    for data in ({"target": "y"}, {"task": "regression"}):
        pack = run({"minimisation": {"tolerance": 0.017}}, table.assign(y=table.sum(axis=1)), model, data=data)
        assert value(pack, "removable_inputs") == 3
        assert value(pack, "removal_cost") == pytest.approx(3 * 2 * 0.05**2 / 1.025, rel=0.1)


def test_refitting_finds_that_one_of_two_copies_can_go():
    train, test = (people(3000, seed, "regression").assign(copy=lambda t: t["signal"]) for seed in (0, 1))
    model = LinearRegression().fit(train[["signal", "copy"]], train["y"])
    shuffled, refitted = (
        run({"minimisation": {"refit": r}}, test, model, data=TARGET, train=train) for r in (False, True)
    )
    assert (value(shuffled, "removable_inputs"), value(refitted, "removable_inputs")) == (0, 1)
    assert (
        "data.train"
        in finding(
            run({"minimisation": {"refit": True}}, test, model, data=TARGET), "removal_cost", variant="refit"
        ).message
    )


@pytest.mark.parametrize("rule", [{}, {"threshold": 0}])
def test_without_outcomes_the_models_own_answers_are_the_yardstick(rule):
    model = {"fitted": lambda rows: rows["signal"], "features": X, **rule}
    assert going(run("minimisation", people()[X], model, data={"task": "binary"})) == {"noise", "static"}


def test_a_few_rows_do_not_show_that_an_input_can_go():
    table = people(150)
    pack = run("minimisation", table, LogisticRegression().fit(table[X], table["y"]), data=TARGET)
    assert value(pack, "removable_inputs") == 0


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_records_past_retention_fail(monkeypatch, zone):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(pd.Timestamp("2026-03-01T12:00Z").timestamp())))
    table = people(4).assign(day=pd.to_datetime(["2026-01-29", "2026-01-30", "2026-02-20", None]).tz_localize(zone))

    def check(days, data):
        return run({"minimisation": {"retention_days": days}}, table, {"score": "signal"}, data={**TARGET, **data})

    late = check(30, {"time": "day"})
    assert (value(late, "overdue_count"), value(late, "undated_count"), late.verdict) == (1, 1, "fail")
    assert finding(check(31, {"time": "day"}), "overdue_count").status == "pass"
    assert finding(check(30, {}), "overdue_count").holds_release
