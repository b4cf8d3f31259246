"""An attacker who knows that counts are whole and never negative still fixes none about a few people."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from support import finding, measure, run, scored, selections, value

DATA = {"target": "y", "favourable": 1}
DIMENSIONS = ["sex", "race", "period"]
# Each rate's numerator and denominator. An outcome of -1 is not known.
RATES = {
    "selection_rate": ("d == 1", "d >= 0"),
    "positive_rate": ("d == 1", "d >= 0"),
    "label_coverage": ("y >= 0", "d >= 0"),
    "base_rate": ("y == 1", "y >= 0"),
    "accuracy": ("y == d", "y >= 0"),
    "tpr": ("y == 1 and d == 1", "y == 1"),
    "recall": ("y == 1 and d == 1", "y == 1"),
    "fpr": ("y == 0 and d == 1", "y == 0"),
    "precision": ("y == 1 and d == 1", "y >= 0 and d == 1"),
    "npv": ("y == 0 and d == 0", "y >= 0 and d == 0"),
}


def people(seed, blank):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([150, 300, 600]))
    table = pd.DataFrame(
        {
            "sex": rng.choice(["F", "M", "unknown"], rows, p=[0.49, 0.49, 0.02]),
            "race": rng.choice(list("ABCD"), rows, p=[0.55, 0.3, 0.11, 0.04]),
            "period": rng.choice(["2026-01", "2026-02", "2026-03"], rows, p=[0.6, 0.35, 0.05]),
            "d": (rng.random(rows) < rng.choice([0.06, 0.15, 0.4])).astype(int),
        }
    )
    table["race"] = table.race.where(table.race.map(table.race.value_counts()) >= 10, "(small groups)")
    table["y"] = pd.Series(np.where(rng.random(rows) < 0.85, table.d, 1 - table.d)).mask(rng.random(rows) < blank)
    return table.assign(when=table.period + "-15")


def fixed_counts(pack, table, dataset):
    """Solves for the people of each kind from all that the pack says of one table."""
    table = table.fillna({"y": -1})
    table = table[table.y >= 0] if f"The {dataset} table has" in str(pack.sections) else table  # They are set aside.
    cells = pd.DataFrame(
        itertools.product(*(table[name].unique() for name in (*DIMENSIONS, "y", "d"))), columns=[*DIMENSIONS, "y", "d"]
    )
    truth = table.groupby(list(cells)).size().reindex(pd.MultiIndex.from_frame(cells), fill_value=0).to_numpy()
    kinds = {test: cells.eval(test).to_numpy() for test in {*itertools.chain(*RATES.values()), "y < 0 and d == 1"}}
    few = {name: [each for each, n in table[name].value_counts().items() if n < 10] for name in DIMENSIONS}

    def inside(figure):
        wanted = (
            dict(zip(figure.attribute.split(" & "), figure.group.split(" & "), strict=True)) if figure.group else {}
        )
        wanted |= {"period": figure.period} if figure.period else {}
        tests = [cells[n].isin([v.split(" + ")[0], *few[n] * (" + " in v)]) for n, v in wanted.items()]
        by_decision = [cells.d == int(figure.label)] if figure.label else []
        return np.all([cells.d >= 0, *tests, *by_decision], axis=0)

    known, secrets = [], {}
    for figure in (m for m in pack.measures if m.dataset == dataset and not (m.variant or m.feature)):
        if figure.metric == "people":
            known.append(here := inside(figure))
            sets = [(kinds[top], kinds[bottom]) for top, bottom in RATES.values()]
            for top, bottom in [*sets, (kinds["y < 0 and d == 1"], cells.y.to_numpy() < 0)]:
                if 0 < (here & bottom) @ truth < 10 and 0 < top @ truth < len(table) and top.any():
                    secrets[(here & top).tobytes()] = here & top
        elif figure.metric in RATES and figure.value is not None:
            known += [inside(figure) & kinds[test] for test in RATES[figure.metric]]
    rules = LinearConstraint(np.array(known, float), np.array(known) @ truth, np.array(known) @ truth)
    left = list(secrets.values())
    assert left
    fixed = []
    while left:
        secret = left.pop()
        others = (milp(way * secret, constraints=rules, integrality=1, bounds=Bounds(0)).x.round() for way in (1, -1))
        other = next((each for each in others if secret @ each != secret @ truth), None)
        if other is None:
            fixed.append(cells[secret].drop_duplicates().to_dict("list"))
        else:
            left = [each for each in left if each @ other == each @ truth]
    return fixed


@pytest.mark.parametrize("blank", [0, 0.01, 0.1])
@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_fixed_in_groups_periods_or_known_outcomes(seed, blank):
    table = people(seed, blank)
    checks = {name: {} for name in ("data", "performance", "fairness", "local_law_144")}
    checks["monitoring"] = {"period": "month"}
    data = DATA | {"time": "when"}
    pack = run(checks, table, {"decision": "d"}, protected=["sex", "race"], data=data, production=table)
    assert fixed_counts(pack, table, "test") == []
    assert fixed_counts(pack, table, "production") == []
    assert value(pack, "selection_rate", check="performance") is not None


def test_the_attack_works_when_only_sums_and_differences_are_guarded(monkeypatch):
    monkeypatch.setattr("reportgen.judge.suppression.giveaways", lambda *given: [])
    tables = [people(seed, 0.1) for seed in range(2)]
    checks = {"data": {}, "fairness": {}}
    packs = (run(checks, table, {"decision": "d"}, protected=["sex", "race"], data=DATA) for table in tables)
    assert any(fixed_counts(pack, table, "test") for pack, table in zip(packs, tables, strict=True))


def test_two_withheld_groups_of_which_nobody_was_selected_take_a_third():
    table = selections(A=(600, 2000), B=(90, 600), C=(0, 50), D=(0, 4))
    checks = {"fairness": {"definition": "demographic_parity"}}
    pack = run(checks, table, {"decision": "selected"}, protected=["group"], data={"favourable": 1})
    assert measure(pack, "selection_rate", group="C + small groups").withheld
    assert finding(pack, "impact_ratio", group="C").status == "fail"
    assert value(pack, "selection_rate", group="A") == 0.3


def test_nothing_follows_about_the_one_person_with_no_outcome():
    def figures(**row):
        table = pd.concat([pd.DataFrame([row | {"race": "A", "w": 1.0}]), scored(600)], ignore_index=True)
        checks = {"data": {}, "performance": {}, "fairness": {}}
        pack = run(checks, table, {"score": "score", "threshold": 0.5}, protected=["sex"], data=DATA)
        assert value(pack, "label_coverage") == 600 / 601
        assert "1 row with no outcome" in str(pack.sections)
        return [m for m in pack.measures if m.metric != "predictive_power" and not m.metric.startswith("slice")]

    assert figures(sex="F", score=0.1) == figures(sex="M", score=0.9)


def test_a_few_with_no_outcome_stay_in_if_that_is_where_the_gap_is():
    table = selections(A=(500, 1000), B=(11, 30))
    table["y"] = pd.Series(table.index % 2).mask(table.index > 1020)
    pack = run({"fairness": {}}, table, {"decision": "selected"}, protected=["group"], data=DATA)
    assert value(pack, "selection_rate", group="B") == 11 / 30
    assert measure(pack, "accuracy", group="B").withheld


def hiring():
    table = selections(FA=(40, 100), MA=(60, 100), FB=(30, 80), MB=(2, 6), FRare=(1, 3))
    table["y"] = np.arange(len(table)) % 3 == 0
    return table.assign(**{"Gender": table.group.str[0], "Race/Ethnicity": table.group.str[1:]})


def test_local_law_144_can_show_every_category_while_the_rest_stays_withheld():
    checks = {"local_law_144": {"min_people": 1}, "fairness": {}, "data": {}}
    pack = run(checks, hiring(), {"decision": "selected"}, protected=["Gender", "Race/Ethnicity"], data=DATA)
    own = [m for m in pack.measures if m.check == "local_law_144"]
    assert not any(m.withheld for m in own)
    assert {m.group: m.value for m in own if m.metric == "selected"}["F & Rare"] == 1
    assert not [m for m in pack.measures if m.check != "local_law_144" and "Rare" in m.id]
    assert measure(pack, "base_rate", group="(small groups)").withheld
    assert measure(pack, "tpr", group="M & B").withheld


def test_a_release_is_held_if_the_local_law_144_tables_cannot_be_made():
    pack = run("local_law_144", hiring(), {"decision": "selected"}, protected=["Gender", "group"], data=DATA)
    assert finding(pack, "run", check="local_law_144").holds_release
