import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import finding, measure, run, scored, value

from reportgen.checks.alternatives import compute, disparity
from reportgen.errors import InputError
from reportgen.stats.weights import Weights

SCORE = {"score": "score", "threshold": 0.5}
OUTCOME = {"target": "y", "favourable": 1}


def own(pack, metric):
    return {each.variant: each for each in pack.measures if (each.check, each.metric) == ("alternatives", metric)}


def answer(pack):
    return " ".join(each.text for section in pack.sections if section.id == "alternatives" for each in section.answer)


def biased(rows, seed):
    """The proxy tracks sex and adds little to what skill says about the outcome."""
    rng = np.random.default_rng(seed)
    male, skill = rng.random(rows) < 0.7, rng.normal(size=rows)
    merit = 2 * skill + 0.8 * male - 1 + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "skill": skill,
            "proxy": male + rng.normal(0, 0.2, rows),
            "y": (merit > 0) * 1,
            "amount": merit,
            "grade": np.digitize(merit, [-2, 0]),
        }
    )


@pytest.mark.parametrize("favourable", [0, 1])
def test_every_cut_off_matches_a_direct_count(favourable):
    test = scored()
    data = {"target": "y", "favourable": favourable, "weight": "w"}
    pack = run("alternatives", test, SCORE, protected=["race"], data=data)
    ratios = own(pack, "lowest_impact_ratio")
    assert len(ratios) > 10
    for variant, ratio in ratios.items():
        flagged = test.score >= float(variant.split()[-1] if variant else 0.5)
        rates = (test.w * (flagged == favourable)).groupby(test.race).sum() / test.w.groupby(test.race).sum()
        assert ratio.value == pytest.approx(rates.min() / rates.max())
        accuracy = np.average(flagged == test.y, weights=test.w)
        assert own(pack, "decision_accuracy")[variant].value == pytest.approx(accuracy)
        chosen = test[flagged == favourable]
        assert own(pack, "bad_rate")[variant].value == pytest.approx(
            np.average(chosen.y != favourable, weights=chosen.w)
        )
        if variant:
            change = own(pack, "lowest_impact_ratio_change")[variant]
            assert change.value == pytest.approx(ratio.value - ratios[None].value)
    assert "none clearly narrows" in answer(pack)


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize(
    "definition", ["equal_opportunity", "predictive_equality", "equalised_odds", "predictive_parity"]
)
def test_the_gap_is_the_one_that_the_fairness_check_judges(definition, favourable):
    checks = {"alternatives": {}, "fairness": {"definition": definition}}
    pack = run(checks, scored(), SCORE, protected=["race"], data={"target": "y", "favourable": favourable})
    judged = [pack.measure_by_id[each.id] for each in pack.findings if each.check == "fairness" and each.max]
    assert value(pack, "widest_gap") == pytest.approx(max(abs(each.value) for each in judged))


def test_no_two_cut_offs_are_a_few_people_apart_in_any_group():
    test = scored(400)
    checks = {"alternatives": {}, "fairness": {"definition": "equalised_odds"}}
    pack = run(checks, test, SCORE, protected=["race"], data=OUTCOME)
    edges = sorted(float(variant.split()[-1] if variant else 0.5) for variant in own(pack, "widest_gap"))
    assert len(edges) > 2
    for low, high in itertools.pairwise(edges):
        assert test[(test.score >= low) & (test.score < high)].race.value_counts().min() >= 10


def test_a_cut_off_that_closes_the_gap_for_nothing_is_found():
    test = scored(4000)
    test["score"] = (0.2 + 0.4 * test.y + 0.2 * test.score - 0.15 * (test.sex == "F")).round(3)
    pack = run("alternatives", test, {"score": "score", "threshold": 0.55}, protected=["sex"], data=OUTCOME)
    assert "clearly improves that to" in answer(pack)
    assert "(still" not in answer(pack)
    assert answer(pack).count(". ") == 1
    table = next(s for s in pack.sections if s.id == "alternatives").blocks[-1]
    assert [row[0].split()[0] for row in table.rows] == ["As", "Cut-off"]


def test_without_outcomes_no_cost_is_claimed():
    pack = run(
        "alternatives", scored(), SCORE, protected=["sex"], data={"favourable": 1, "task": "binary", "positive": 1}
    )
    assert "cost cannot be measured" in answer(pack)


def refitted(final, target="y", favourable=1, test=None, **options):
    train, columns = biased(2000, 0), ["sex", "skill", "proxy"]
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(encoder, final).fit(train[columns], train[target])
    before = pickle.dumps(model)
    checks, data = {"alternatives": {"refit": True, **options}}, {"target": target, "favourable": favourable}
    test = biased(2000, 1) if test is None else test
    pack = run(checks, test, {"fitted": model}, protected=["sex"], data=data, train=train)
    assert pickle.dumps(model) == before
    return pack


@pytest.mark.parametrize(
    ("final", "target", "favourable"),
    [(LogisticRegression(), "y", 1), (LogisticRegression(), "grade", [2]), (LinearRegression(), "amount", "high")],
)
def test_a_planted_proxy_is_found_and_dropping_it_narrows_the_gap(final, target, favourable):
    pack = refitted(final, target, favourable, max_cost=0.05)
    changes = own(pack, "lowest_impact_ratio_change")
    assert changes["without protected inputs or proxies"].low > 0.1
    shares = own(pack, "selection_rate")
    assert shares["synthetic rows added"].value == pytest.approx(shares[None].value, abs=0.04)
    assert "Proxies: “proxy”." in next(s for s in pack.sections if s.id == "alternatives").blocks[-1].note


def test_the_choice_does_not_depend_on_the_test_rows():
    packs = [
        refitted(LogisticRegression(), test=test) for test in (biased(2000, 1), biased(2000, 2).assign(y=[0, 1] * 1000))
    ]
    first, second = (answer(pack).partition("best retrained model, ")[2].partition("”")[0] for pack in packs)
    assert first == second != ""


def test_a_model_that_takes_no_weights_is_reweighed_by_resampling():
    assert (
        own(refitted(KNeighborsClassifier(25, algorithm="brute"), methods="reweigh"), "lowest_impact_ratio_change")[
            "reweighed"
        ].low
        > 0
    )


def test_a_model_that_cannot_be_refitted_does_not_hold_the_release():
    gap = finding(run({"alternatives": {"refit": True}}, scored(), SCORE, protected=["sex"], data=OUTCOME), "refit")
    assert "cannot be refitted" in gap.message
    assert not gap.holds_release


def test_an_unknown_attribute_is_refused():
    with pytest.raises(InputError, match="not a protected attribute"):
        run({"alternatives": {"attribute": "sx"}}, scored(), SCORE, protected=["sex"], data=OUTCOME)


def test_the_paired_interval_matches_the_textbook_one():
    # 2,000 people who merit selection: 150 gain it and 100 lose it.
    counts = np.array([0, 0, 0, 0, 750, 150, 100, 1000, 0, 0, 0, 0], float)
    change = disparity.paired_change(
        lambda weights: disparity.shares("accuracy", weights[..., 0, :]),
        Weights(counts, counts, counts),
        1,
        np.random.default_rng(0),
    )
    half = 1.96 * math.sqrt(250 - 50**2 / 2000) / 2000
    assert change.interval() == pytest.approx((0.025 - half, 0.025 + half), abs=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_rebalancing(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, 3000, p=[0.6, 0.35, 0.05])
    outcomes = (rng.random(3000) < 0.2 + 0.3 * groups) * 1
    weights = compute.reweighing(groups, outcomes)
    assert np.bincount(groups, weights * outcomes) / np.bincount(groups, weights) == pytest.approx(outcomes.mean())
    assert compute.association(groups, outcomes) == pytest.approx(association(pd.crosstab(groups, outcomes)), abs=0.01)
    extra, sizes = compute.top_up(groups, rng), np.bincount(groups)
    assert list(sizes + np.bincount(groups[extra])) == [sizes[0], sizes[0], 5 * sizes[2]]
    numbers = rng.random((3000, 2)) + 10 * groups[:, None]
    picks = compute.blended(numbers, groups, extra, rng)
    assert (groups[picks] == groups[extra, None]).all()
    assert (picks != extra[:, None]).any()


def test_on_adult_an_alternative_narrows_the_gap_at_a_stated_cost(public_data):
    names = [
        "age",
        "work",
        "w",
        "school",
        "years",
        "marital",
        "job",
        "family",
        "race",
        "sex",
        "gain",
        "loss",
        "hours",
        "land",
        "y",
    ]
    train, test = (
        pd.read_csv(public_data / name, names=names, skipinitialspace=True, comment="|").assign(
            y=lambda rows: rows.y.str.startswith(">") * 1
        )
        for name in ("adult.data", "adult.test")
    )
    words, numbers = ["marital", "job", "family", "sex"], ["age", "years", "gain", "loss", "hours"]
    encoder = make_column_transformer((OneHotEncoder(), words), (StandardScaler(), numbers))
    model = make_pipeline(encoder, LogisticRegression()).fit(train[words + numbers], train.y)
    checks = {"alternatives": {"refit": True, "methods": "reweigh"}}
    pack = run(checks, test, {"fitted": model}, protected=["sex"], data=OUTCOME, train=train)
    assert measure(pack, "lowest_impact_ratio_change", variant="reweighed").low > 0.15
    assert -0.02 < value(pack, "accuracy_change", variant="reweighed") < 0
    assert f"losing {-100 * value(pack, 'accuracy_change', variant='reweighed'):.1f} points of accuracy" in answer(pack)
