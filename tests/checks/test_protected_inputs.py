"""A protected attribute that the model receives, in any form, and one that it is permitted to."""

import numpy as np
import pandas as pd
import pytest
from support import inputs_of, run, value

import reportgen

DATA = {"target": "y", "favourable": 1}
FORMS = {
    "race": [
        lambda t, rng: 1 * (t.race == "C"),
        lambda t, rng: t.race.map({"A": "k7", "B": "k2", "C": "k2"}),
        lambda t, rng: 1 * ((t.race == "B") ^ (rng.random(len(t)) < 0.005)),
    ],
    "age": [
        lambda t, rng: t.age >= 60,
        lambda t, rng: 2026 - t.age - rng.random(len(t)),
        lambda t, rng: (t.age - 45) ** 2,
    ],
    "sex": [
        lambda t, rng: np.where(
            rng.random(len(t)) < 0.1, "Dr", np.where(t.sex == "M", "Mr", rng.choice(["Ms", "Mrs"], len(t)))
        )
    ],
}
NEAR_MISSES = [
    lambda t, rng: t.age + rng.normal(0, 6, len(t)),
    lambda t, rng: (t.sex == "F") ^ (rng.random(len(t)) < 0.1),
    lambda t, rng: (t.sex == "F") & (rng.random(len(t)) < 0.1),
    lambda t, rng: rng.random(len(t)) < 0.001,
    lambda t, rng: t.race + pd.Series(rng.integers(40, size=len(t))).astype(str),
    lambda t, rng: np.arange(len(t)),
    lambda t, rng: 0,
]
PROTECTED = {"race": {}, "sex": {}, "age": {"bins": [30, 60]}}


def people(rows=4000):
    rng = np.random.default_rng(0)
    columns = {
        "race": rng.choice(list("ABC"), rows),
        "sex": rng.choice(list("FM"), rows),
        "age": rng.integers(18, 80, rows),
    }
    table = pd.DataFrame(columns).assign(x=rng.random(rows))
    return table.assign(y=1 * (rng.random(rows) < table.x), score=table.x)


def received(form):
    table = people().assign(v=lambda t: form(t, np.random.default_rng(1)))
    found = inputs_of(table, {"score": "score", "features": ["x", "v"]}, protected=PROTECTED, data=DATA).received
    return {name for name, forms in found.items() if forms}


@pytest.mark.parametrize(("attribute", "form"), [(name, form) for name, forms in FORMS.items() for form in forms])
def test_another_form_of_an_attribute_is_recognised(attribute, form):
    assert received(form) == {attribute}


@pytest.mark.parametrize("form", NEAR_MISSES)
def test_a_proxy_is_not_said_to_be_the_attribute(form):
    assert received(form) == set()


def flipped(bonus, protected=("race",), checks=None, rows=4000):
    table = people(rows).assign(is_b=lambda t: 1 * (t.race == "B"), is_c=lambda t: 1 * (t.race == "C"))
    spec = {
        "data": {"test": table, **DATA},
        "model": {"features": ["x", "is_b", "is_c"], "threshold": 0.5},
        "protected": protected,
        "checks": checks or {},
    }
    return reportgen.build(
        spec, model=lambda t: (0.8 * t.x + 0.1 - bonus * t.is_c).to_numpy(), only=["individual_fairness", "dependence"]
    )


def held(pack):
    return {each.id for each in pack.findings if each.holds_release and each.status in ("concern", "fail")}


def test_one_hot_columns_are_flipped_together_and_no_limit_clears_the_concern():
    pack = flipped(0.04, checks={"individual_fairness": {"limits": {"flip_rate": {"max": 0.5}}}})
    # The decision turns on race where x is between 0.5 and 0.55.
    assert value(pack, "flip_rate") == pytest.approx(0.05, abs=0.012)
    assert value(pack, "reversed_rate", group="C") == pytest.approx(0.05 / 0.55, abs=0.035)
    assert held(pack) == {"individual_fairness/flip_rate/test/by:race"}
    assert "The model receives “race” (as “is_b” and “is_c”)" in pack.summary.headlines[0].text
    assert "does not receive" not in repr(pack.sections)


def test_an_input_that_changes_nothing_is_no_concern_and_one_that_seldom_does_is():
    assert held(flipped(0)) == set()
    assert held(flipped(0.0002, rows=20_000)) == {"individual_fairness/flip_rate/test/by:race"}


def test_a_declared_protected_input_that_cannot_be_tried_holds_the_release():
    pack = run(
        "individual_fairness",
        people(),
        {"score": "score", "threshold": 0.5, "features": ["x", "sex"]},
        protected=["sex"],
        data=DATA,
    )
    assert pack.finding_by_id["individual_fairness/protected_input/by:sex"].holds_release


def test_a_permitted_attribute_is_shown_and_others_are_judged_within_its_bands():
    table, protected = people(20_000), {"sex": {}, "age": {"bins": [30, 60], "permitted": "The law allows it."}}
    table["score"] = table.x * np.where(table.age < 30, 0.7, 1)
    settings = {"model": {"score": "score", "threshold": 0.5}, "protected": protected, "data": {"favourable": 1}}
    pack = run({"fairness": {"definition": "demographic_parity"}}, table, **settings)
    assert held(pack) == set()
    assert value(pack, "impact_ratio", group="under 30") == pytest.approx(4 / 7, abs=0.03)
    assert "Differences by age are declared to be permitted" in pack.summary.sentence
    table["score"] *= np.where((table.age < 30) & (table.sex == "F"), 0.85, 1)
    pack = run({"fairness": {"definition": "demographic_parity"}}, table, **settings)
    assert held(pack) == {"fairness/impact_ratio/test/sex & age=F & under 30"}


@pytest.mark.parametrize("reason", [True, "Legal to confirm", "no"])
def test_permission_needs_a_reason(reason):
    with pytest.raises(reportgen.InputError, match="permitted"):
        flipped(0, {"race": {"permitted": reason}})


def test_a_policy_forbids_permission_unless_it_leaves_it_open(tmp_path):
    spec = {"data": {"test": people(), **DATA}, "protected": {"sex": {"permitted": "The law allows it."}}}
    (policy := tmp_path / "policy.yaml").write_text("{name: P, protected: [sex]}")
    with pytest.raises(reportgen.InputError, match=r"protected\.sex\.permitted"):
        reportgen.build(spec, policy=policy)
    policy.write_text("{name: P, protected: [sex], spec_may_set: protected.sex.permitted}")
    assert reportgen.build(spec, policy=policy).subject.permitted == {"sex": "The law allows it."}


def test_an_attribute_that_is_used_only_for_cases_that_the_test_table_lacks():
    tables = {"test": people().assign(broker=0), "production": people().assign(broker=lambda t: 1 * (t.index < 200))}
    spec = {
        "data": {**tables, **DATA},
        "model": {"features": ["x", "sex", "broker"], "threshold": 0.5},
        "protected": ["sex"],
    }
    pack = reportgen.build(
        spec, model=lambda t: (t.x * (1 - 0.3 * t.broker * (t.sex == "F"))).to_numpy(), only=["individual_fairness"]
    )
    assert held(pack) == {"individual_fairness/flip_rate/production/by:sex"}
