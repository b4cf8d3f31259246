"""No figure about a few people is published, or can be worked out from those that are."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import finding, measure, run, scored, selections, value

CORE = {"data": {}, "performance": {}, "fairness": {"definition": "demographic_parity"}}
# For each published rate, the (outcome, decision) cells in its numerator and in its denominator.
ALL = {(0, 0), (0, 1), (1, 0), (1, 1)}
RATES = {
    "base_rate": ({(1, 0), (1, 1)}, ALL),
    "selection_rate": ({(0, 1), (1, 1)}, ALL),
    "positive_rate": ({(0, 1), (1, 1)}, ALL),
    "accuracy": ({(0, 0), (1, 1)}, ALL),
    "tpr": ({(1, 1)}, {(1, 0), (1, 1)}),
    "recall": ({(1, 1)}, {(1, 0), (1, 1)}),
    "fpr": ({(0, 1)}, {(0, 0), (0, 1)}),
    "precision": ({(1, 1)}, {(0, 1), (1, 1)}),
    "npv": ({(0, 0)}, {(0, 0), (1, 0)}),
}


def by_group(table):
    return run(CORE, table, {"decision": "selected"}, protected=["group"], data={"favourable": 1})


def test_a_small_group_is_not_named_and_takes_the_next_smallest_with_it():
    pack = by_group(selections(A=(600, 2000), B=(90, 600), Rarename=(3, 4)))
    assert "Rarename" not in str(pack.results)
    assert value(pack, "selection_rate", group="A") == 0.3
    for group in ("B", "(small groups)"):
        hidden = measure(pack, "selection_rate", group=group)
        assert (hidden.value, hidden.low, hidden.high, hidden.n, hidden.withheld) == (None, None, None, None, True)


def test_a_group_withheld_to_protect_another_is_still_judged_and_shown_merged():
    pack = by_group(selections(A=(600, 2000), B=(90, 600), C=(3, 4)))
    assert value(pack, "selection_rate", group="B + small groups") == approx(93 / 604)
    failed = finding(pack, "impact_ratio", group="B")
    assert failed.status == "fail"
    assert "0.51 times" in failed.message
    small = finding(pack, "impact_ratio", group="(small groups)")
    assert (small.status, small.holds_release) == ("not_assessed", False)


def test_small_groups_that_are_enough_together_cost_nobody_else_their_figures():
    pack = by_group(selections(A=(600, 2000), B=(180, 600), C=(3, 8), D=(1, 7)))
    assert value(pack, "selection_rate", group="B") == 0.3
    assert value(pack, "selection_rate", group="(small groups)") == approx(4 / 15)


@pytest.mark.parametrize("seed", range(25))
def test_no_small_figure_follows_from_sums_and_differences(seed):
    """Every published rate gives two linear equations in the people of each cell. None may fix a small numerator."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(150, 900))
    table = scored(size, seed).assign(
        sex=rng.choice(["F", "M", "unknown"], size, p=[0.5, 0.49, 0.01]),
        race=rng.choice(list("ABCD"), size, p=rng.dirichlet([12, 5, 2, 1])),
    )
    table["decision"] = (table.score >= 0.4).astype(int)
    table["race"] = table.race.where(table.race.map(table.race.value_counts()) >= 10, "(small groups)")
    pack = run(CORE, table, {"decision": "decision"}, protected=["sex", "race"], data={"target": "y", "favourable": 1})

    places = sorted(set(zip(table.sex, table.race, strict=True)))
    cells = list(itertools.product(places, sorted(ALL)))
    counts = table.groupby(["sex", "race", "y", "decision"]).size()
    truth = np.array([counts.get((*place, *kind), 0) for place, kind in cells])
    groups = {each.group: each for each in pack.measures if each.metric == "people"}
    small = {name for name, each in groups.items() if each.value < 10 and " & " not in name}

    def vector(attribute, group, kinds):
        wanted = dict(zip(attribute.split(" & "), group.split(" & "), strict=True)) if group else {}
        allowed = {
            name: {text} if " + " not in text else {text.split(" + ")[0], *small} for name, text in wanted.items()
        }

        def is_in(sex, race):
            return sex in allowed.get("sex", [sex]) and race in allowed.get("race", [race])

        return np.array([is_in(*place) and kind in kinds for place, kind in cells], float)

    known = [vector(each.attribute, each.group, ALL) for each in groups.values()]
    secrets = []
    for each in (each for each in pack.measures if each.metric in RATES):
        top, bottom = (vector(each.attribute, each.group, kinds) for kinds in RATES[each.metric])
        if each.value is not None:
            assert each.n == bottom @ truth >= 10
            known += [top, bottom]
        elif 0 < bottom @ truth < 10:
            secrets.append(top)
    assert secrets
    basis = np.linalg.pinv(np.array(known)) @ np.array(known)
    assert not any(np.allclose(basis @ secret, secret, atol=1e-8) for secret in secrets)


def test_a_rare_class_is_not_named():
    table = pd.DataFrame({"y": ["a"] * 60 + ["b"] * 50 + ["c"] * 40 + ["Rareclass"] * 3})
    pack = run(CORE, table.assign(guess=np.roll(table.y, 5)), {"decision": "guess"}, data={"target": "y"})
    assert "Rareclass" not in str(pack.results)
    assert value(pack, "recall", label="a") == approx(55 / 60)


def with_three_strangers():
    table = scored()
    table.loc[:2, "race"] = "Rare"
    return table


@pytest.mark.parametrize("checks", [CORE, {"fairness": {}}])
def test_an_auc_does_not_give_back_the_outcomes_of_a_withheld_group(checks):
    """Its denominator is twice the positives times the negatives, and the merged group's positives are published."""
    model, data = {"score": "score", "threshold": 0.4}, {"target": "y", "favourable": 1}
    pack = run(checks, with_three_strangers(), model, protected=["race"], data=data)
    assert measure(pack, "roc_auc", group="C").withheld
    assert value(pack, "roc_auc", group="C + small groups") > 0.5


def test_a_base_rates_n_does_not_show_that_a_small_group_was_all_refused():
    table = with_three_strangers()
    table.loc[:2, "score"] = 0.9
    table["y"] = table.y.where(table.score < 0.4)
    model, data = {"score": "score", "threshold": 0.4}, {"target": "y", "favourable": 0}
    pack = run(CORE, table, model, protected=["race"], data=data)
    assert measure(pack, "base_rate", group="C").n is None


def test_the_benchmark_is_spared_so_that_the_other_ratios_can_be_shown():
    cells = {"FA": (300, 1000), "MA": (310, 1000), "FB": (100, 300), "MB": (120, 200), "FC": (1, 4), "MC": (30, 100)}
    cells |= {"FD": (150, 500), "MD": (150, 500)}
    table = selections(**cells).assign(sex=lambda t: t.group.str[0], race=lambda t: t.group.str[1])
    pack = run(CORE, table, {"decision": "selected"}, protected=["sex", "race"], data={"favourable": 1})
    assert measure(pack, "selection_rate", group="F & C").withheld
    assert value(pack, "impact_ratio", group="F & B") == approx((100 / 300) / (120 / 200))
