import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import finding, measure, run, value

from reportgen.checks.dependence.audit import Traces, chi_square
from reportgen.data.features import code
from reportgen.stats.weights import Weights

CHECKS = ("dependence", "proxies", "individual_fairness")
BINARY = {"target": "y", "favourable": 1}
MODELS = {
    "linear": lambda: LogisticRegression(),
    "forest": lambda: RandomForestClassifier(20, min_samples_leaf=10, random_state=0),
    "boosted": lambda: HistGradientBoostingClassifier(max_iter=30, random_state=0),
}


def people(rows=3000, seed=0):
    """`hours` is lower for women, `cost` is U-shaped in age, and `noise` and `flag` are unrelated to everything."""
    rng = np.random.default_rng(seed)
    sex, age = rng.choice(["F", "M"], rows), rng.integers(20, 71, rows)
    frame = pd.DataFrame(
        {
            "sex": sex,
            "age": age,
            "noise": rng.normal(1000, 1, rows),
            "flag": (rng.random(rows) < 0.9).astype(int),
            "hours": rng.normal(size=rows) + (sex == "M"),
            "cost": ((age - 45) / 15) ** 2 + rng.normal(0, 0.5, rows),
            "skill": rng.normal(size=rows),
            "region": rng.choice(["north", "south", "east"], rows),
        }
    )
    merit = frame.hours + frame.cost + frame.skill + (frame.region == "east") + rng.normal(size=rows)
    return frame.assign(y=(merit > 1.8).astype(int))


def fit(estimator, frame, features=("hours", "cost", "skill", "region")):
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["region"]), remainder="passthrough")
    return make_pipeline(encoder, estimator).fit(frame[list(features)], frame.y)


def formula(function, frame, features, options=None, *, checks=None, data=None, **more):
    """Audit a regression model that is a plain function."""
    model = {"fitted": lambda rows: np.asarray(function(rows), float), "features": list(features)}
    data = {"task": "regression", **(data or {})}
    return run(checks or {"dependence": options or {}}, frame, model, data=data, **more)


def answer(pack):
    return " ".join(s.text for section in pack.sections if section.id == "dependence" for s in section.answer)


@pytest.fixture(scope="module", params=MODELS)
def planted(request):
    model = fit(MODELS[request.param](), people(seed=1))
    protected = {"sex": {}, "age": {"bins": [30, 60]}, "noise": {"bins": [1000]}, "flag": {}}
    return run("dependence", people(), model, protected=protected, data=BINARY)


def test_noise_and_a_majority_flag_score_next_to_nothing(planted):
    top = max(m.value for m in planted.measures if m.metric == "direct")
    for name in ("noise", "flag"):
        assert value(planted, "direct", feature=name) == 0
        assert value(planted, "total", feature=name) < 0.05 * top
    assert "“noise” or “flag”" in answer(planted)


def test_a_linear_proxy_is_found_with_its_direction_and_carrier(planted):
    assert measure(planted, "total", feature="sex").low > 0.01 > value(planted, "placebo", feature="sex")
    for metric in ("total_shift", "indirect_shift", "selection_shift"):
        assert measure(planted, metric, group="F").high < 0 < measure(planted, metric, group="M").low
    assert "receive “sex”, but its output is linked to it through “hours”. As a result, people with sex “F”" in answer(
        planted
    )


def test_a_u_shaped_proxy_is_found_with_its_direction_and_carrier(planted):
    assert measure(planted, "total_shift", group="30 to under 60").high < 0
    assert min(measure(planted, "total_shift", group=group).low for group in ("under 30", "60 and over")) > 0
    assert "does not receive “age”, but its output is linked to it through “cost”." in answer(planted)


def test_a_trace_inside_one_band_is_found():
    pack = formula(lambda x: x.cost, people(), ["cost"], protected={"age": {"bins": [45]}})
    assert value(pack, "total", feature="age") > 0.25


def test_a_linear_model_gives_the_closed_form():
    # The variance is 4 × 1.25 + 1 = 6. Sex moves `hours` by a half, and so the output by 1.
    pack = formula(lambda x: 2 * x.hours + x.skill, people(8000), ["hours", "skill", "cost"], protected=["sex"])
    for metric, key, truth in [
        ("direct", {"feature": "hours"}, 5 / 6),
        ("direct", {"feature": "skill"}, 1 / 6),
        ("direct", {"feature": "cost"}, 0),
        ("total", {"feature": "sex"}, 1 / 12),
        ("total_shift", {"group": "F"}, -1),
    ]:
        found = measure(pack, metric, **key)
        # Half as wide again, since five 95% intervals do not all hold.
        assert abs(found.value - truth) <= 1.5 * (found.high - found.low) / 2
        assert found.value == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize(("how", "truth"), [("permutation", 1), ("median", 0.5), ("zero", 5)])
def test_ways_to_neutralise(how, truth):
    frame = people().assign(x=lambda f: f.skill + 3)
    pack = formula(lambda x: x.x, frame, ["x", "region"], {"neutralise": how, "repeats": 3})
    assert value(pack, "direct", feature="x") == pytest.approx(truth, rel=0.12)


def test_an_interaction_is_found_only_where_it_is_planted():
    frame = people().assign(other=lambda f: f.noise - 1000)
    pack = formula(lambda x: x.skill * x.other + x.hours, frame, ["skill", "other", "hours"], {"interactions": 3})
    assert value(pack, "interaction", feature="skill & other") == pytest.approx(1 / 2.25, rel=0.25)
    assert value(pack, "interaction", feature="skill & hours") == pytest.approx(0, abs=1e-12)


def test_direct_and_indirect_parts_can_cancel_and_are_both_shown():
    pack = formula(lambda x: x.hours - (x.sex == "M"), people(), ["hours", "sex"], protected=["sex"])
    assert value(pack, "direct_shift", group="F") == pytest.approx(0.5, abs=0.08)
    assert value(pack, "indirect_shift", group="F") == pytest.approx(-0.5, abs=0.08)
    assert "depends on “sex” as an input and through “hours”" in answer(pack)


def test_results_do_not_depend_on_units_labels_or_storage():
    frame = people(1200).assign(
        region=lambda f: f.region.where((f.sex == "M") | (f.skill < 0), "east"), cost=lambda f: (f.cost * 10).round()
    )
    recoded = frame.assign(
        hours=frame.hours * 8 + 64,
        cost=frame.cost.astype(int),
        region=frame.region.map({"north": 7, "south": 3, "east": 5}),
        sex=frame.sex.map({"F": 1, "M": 0}),
    )
    models = [
        (frame, lambda x: x.hours + x.cost / 8 + (x.region == "east")),
        (recoded, lambda x: (x.hours - 64) / 8 + x.cost / 8 + (x.region == 5)),
    ]
    checks = {"dependence": {}, "proxies": {}}
    first, second = (
        {
            (m.metric, m.feature, {"1": "F", "0": "M"}.get(m.group, m.group)): m.value
            for m in formula(model, rows, ["hours", "cost", "region"], checks=checks, protected=["sex"]).measures
        }
        for rows, model in models
    )
    assert first["carried", "region", None] > 0
    assert first == pytest.approx(second, abs=1e-9)


def test_weights_count():
    frame = people(4000).assign(w=lambda f: np.where(f.sex == "M", 3.0, 1.0))
    pack = formula(lambda x: x.hours, frame, ["hours"], protected=["sex"], data={"weight": "w"})
    assert value(pack, "total_shift", group="F") == pytest.approx(-0.75, abs=0.07)


def test_a_low_score_can_be_the_good_one():
    pack = formula(lambda x: x.hours, people(), ["hours"], protected=["sex"], data={"favourable": "low"})
    assert measure(pack, "total_shift", group="F").low > 0
    assert measure(pack, "selection_shift", group="F").low > 0


def test_a_small_group_that_loses_much_is_reported():
    frame = people(6000).assign(group=lambda f: np.where(f.index % 80 == 0, "few", "many"))
    frame["skill"] -= 1.0 * (frame.group == "few")
    pack = formula(lambda x: x.skill, frame, ["skill"], protected=["group"])
    assert value(pack, "total", feature="group") < 0.01
    assert "people with group “few” score" in answer(pack)


def test_only_heavy_reliance_is_a_concern():
    frame = people().assign(copy=lambda f: f.skill + 3 * (f.sex == "M"))
    heavy, sound = (formula(lambda x: x.iloc[:, 0], frame, [name], protected=["sex"]) for name in ("copy", "skill"))
    assert finding(heavy, "total", feature="sex").status == "concern"
    assert "through “copy”" in answer(heavy)
    assert not [each for each in sound.findings if each.metric == "total"]


def lending(share, penalty, **more):
    """Group B is `share` of the people, and its `area` is lower by `penalty`."""
    rng = np.random.default_rng(0)
    is_b = rng.random(6000) < share
    frame = pd.DataFrame({"race": np.where(is_b, "B", "A"), "area": rng.normal(size=6000) - penalty * is_b})
    model = {"fitted": lambda x: 1 / (1 + np.exp(-x.area)), "features": ["area"], "threshold": 0.4}
    data = {"task": "binary", "positive": 1, "favourable": 1, "words": {"favourable": "approved"}}
    return run("dependence", frame, model, protected=["race"], data=data, **more)


@pytest.mark.parametrize(("share", "named"), [(0.1, "B"), (0.9, "A")])
def test_a_large_effect_on_one_groups_decisions_reaches_page_one(share, named):
    pack = lending(share, 0.7, spec={"columns": {"area": {"name": "postcode area"}}})
    assert value(pack, "total", feature="race") < 0.1
    assert [(each.metric, each.group) for each in pack.findings if each.status == "concern"] == [
        ("selection_shift", named)
    ]
    assert "through “postcode area”" in pack.summary.headlines[0].text


@pytest.mark.parametrize("penalty", [0, 0.2])
def test_a_slight_effect_on_decisions_is_no_concern(penalty):
    assert not [each for each in lending(0.1, penalty).findings if each.status == "concern"]


def test_the_numbers_given_to_many_categories_make_no_difference():
    rng = np.random.default_rng(0)
    frame = people(2000)
    branch = rng.integers(0, 20, 2000) + 10 * (frame.sex == "F")
    frame["y"] = (rng.random(2000) < 0.2 + 0.02 * branch).astype(int)

    def figures(labels):
        table = frame.assign(branch=labels)
        model = make_pipeline(OneHotEncoder(), LogisticRegression(tol=1e-9)).fit(table[["branch"]], table.y)
        pack = run({name: {} for name in CHECKS}, table, {"fitted": model}, protected=["sex"], data=BINARY)
        return {each.id: each.value for each in pack.measures}

    assert figures(rng.permutation(30)[branch]) == pytest.approx(figures(branch.astype(str) + "b"), abs=1e-4)


def test_a_link_too_weak_to_see_does_not_pass_a_limit():
    limits = {"limits": {"total": {"feature": "sex", "max": 0.05}}}
    pack = formula(lambda x: x.hours, people(60), ["hours"], limits, protected=["sex"])
    assert finding(pack, "total", feature="sex").status == "inconclusive"


def test_the_model_sees_only_real_values_and_types():
    rng = np.random.default_rng(0)
    frame = people(600).assign(
        hours=lambda f: f.hours.mask((f.sex == "F") & (rng.random(600) < 0.3)),
        region=lambda f: f.region.mask(f.hours > 1).astype("category"),
        children=lambda f: (f.age // 20).astype("Int64").mask(f.skill > 1),
        joined=lambda f: pd.Timestamp("2020-01-01") + pd.to_timedelta(f.age, unit="D"),
        member=lambda f: f.age > 40,
        empty=np.nan,
    )
    features, seen = ["hours", "region", "children", "joined", "member", "empty", "sex"], []

    def model(rows):
        seen.append(rows)
        return rows.hours.fillna(-3) + rows.member

    pack = formula(model, frame, features, checks={name: {} for name in CHECKS}, protected=["sex"])
    assert value(pack, "total_shift", group="F") < -0.5
    for rows in seen[1:]:
        assert rows.dtypes.equals(seen[0].dtypes)
        assert all(rows[name].dropna().isin(frame[name]).all() for name in features)


@pytest.mark.parametrize("kind", ["multiclass", "margin", "labels"])
def test_other_kinds_of_model(kind):
    frame, data = people(1500), BINARY
    if kind == "multiclass":
        frame["y"] = pd.cut(frame.hours + frame.skill, [-9, 0, 1, 9], labels=["low", "mid", "top"]).astype(str)
        model, data = fit(LogisticRegression(), frame), {"target": "y", "favourable": ["top"]}
    elif kind == "margin":
        model = fit(RidgeClassifier(), frame)
    else:
        frame["y"] = frame.y.map({0: "no", 1: "yes"})
        model = {"fitted": lambda x: np.where(x.hours > 0.5, "yes", "no"), "features": ["hours", "skill"]}
        data = {"target": "y", "positive": "yes", "favourable": "yes"}
    pack = run({name: {} for name in CHECKS}, frame, model, protected=["sex"], data=data)
    assert measure(pack, "selection_shift", group="F").high < 0
    assert value(pack, "total_changes", feature="sex") > 0.05


def test_what_is_missing_is_named():
    frame = people(200)
    packs = {
        "can be called": run("dependence", frame, {"score": "skill", "threshold": 0}, data=BINARY),
        "at least 50": formula(lambda x: x.skill, frame[:20], ["skill"]),
        "same output": formula(lambda x: 0 * x.skill, frame, ["skill"]),
    }
    for words, pack in packs.items():
        assert words in finding(pack, "run", check="dependence").message


def test_a_wide_table_traces_the_strongest_and_whatever_a_limit_names():
    rng = np.random.default_rng(0)
    frame, asked = pd.DataFrame(rng.normal(size=(400, 300))).add_prefix("x"), []

    def model(rows):
        asked.append(len(rows))
        return rows.x299 + rows.x0 / 2

    pack = formula(model, frame, list(frame), {"traced": 2, "limits": {"total": {"feature": "x150", "max": 0.5}}})
    assert {m.feature for m in pack.measures if m.metric == "total"} == {"x0", "x150", "x299"}
    assert sum(m.metric == "direct" for m in pack.measures) == 300
    assert sum(asked) < 70_000


def test_the_test_statistic_is_the_smaller_of_scipys_two():
    counts = np.array([[30.0, 5, 1], [20, 12, 9]])
    both = [chi2_contingency(counts, lambda_=kind).statistic for kind in ("pearson", "log-likelihood")]
    assert chi_square(counts) == pytest.approx((min(both), 2))


@given(st.integers(0, 1000), st.sampled_from(["number", "category", "blanks", "mostly zero"]))
def test_donors_even_out_the_bins_and_move_few_people(seed, kind):
    rng, rows = np.random.default_rng(seed), np.arange(4000)
    basis = rng.integers(0, 3, 4000)
    amount = pd.Series(rng.normal(size=4000) + basis)
    values = {
        "number": amount,
        "category": (amount > 1).astype(str),
        "blanks": amount.mask(rng.random(4000) < 0.15 * basis),
        "mostly zero": amount.where(amount > 1.5, 0),
    }[kind]
    traces = Traces([code(values)], Weights.of_rows(np.ones(4000)), rng)
    assert list(traces.linked(basis, ())) == [0]
    moved = values.take(traces.donors(0, basis, rows)).reset_index(drop=True)
    mark = (lambda v: v == "True") if kind == "category" else pd.isna if kind == "blanks" else (lambda v: v > 1.5)
    assert np.ptp(mark(moved).groupby(basis).mean()) < 0.07
    if kind == "category":
        fewest = (mark(values).groupby(basis).transform("mean") - mark(values).mean()).abs().mean()
        assert (moved != values).mean() == pytest.approx(fewest, abs=0.025)


def test_adult(public_data):
    from xgboost import XGBClassifier

    names = [
        "age",
        "workclass",
        "fnlwgt",
        "education",
        "education_num",
        "marital_status",
        "occupation",
        "relationship",
        "race",
        "sex",
        "capital_gain",
        "capital_loss",
        "hours_per_week",
        "native_country",
        "y",
    ]
    train, test = (
        pd.read_csv(public_data / name, names=names, skipinitialspace=True, comment="|").assign(
            y=lambda f: f.y.str.startswith(">").astype(int)
        )
        for name in ("adult.data", "adult.test")
    )
    text = list(train.select_dtypes(exclude="number"))
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text), remainder="passthrough"
    )
    model = make_pipeline(encoder, XGBClassifier(n_estimators=200, max_depth=6, learning_rate=0.1, n_jobs=1))
    model.fit(train[names[:-1]], train.y)
    pack = run({"dependence": {}, "proxies": {}}, test, model, protected=["sex"], data=BINARY)
    assert "“marital_status”" in answer(pack)
    assert "“relationship”" in answer(pack)
    assert measure(pack, "selection_shift", group="Female").high < 0
    proxies = [m for m in pack.measures if m.metric == "recoverability" and m.feature]
    assert max(proxies, key=lambda m: m.value).feature == "relationship"


AWKWARD = {
    "sixty groups": lambda f: f.assign(sex=(f.index % 60).astype(str)),
    "one group": lambda f: f.assign(sex="F"),
    "blank groups": lambda f: f.assign(sex=f.sex.mask(f.skill > 1), age=f.age.mask(f.cost > 2)),
    "a rare group": lambda f: f.assign(sex=f.sex.mask(f.index < 3, "secret")),
    "one heavy weight": lambda f: f.assign(w=np.where(f.index == 0, 1e6, f.index % 3)),
    "fifty rows": lambda f: f[:50],
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_sound_and_repeatable_figures(case):
    frame = AWKWARD[case](people(900).assign(w=1.0))
    model = {
        "fitted": lambda x: x.hours.to_numpy() + (x.sex == "M").to_numpy(),
        "features": ["hours", "sex", "age", "region"],
        "decisions": {"decline": {"below": 0}, "refer": {"below": 1}, "approve": {}},
    }
    checks = {**{name: {} for name in CHECKS}, "dependence": {"neutralise": "zero"}}
    settings = {
        "protected": {"sex": {}, "age": {"bins": [40]}},
        "data": {"target": "y", "favourable": "approve", "weight": "w"},
    }
    pack, again = (run(checks, frame, model, **settings) for _ in range(2))
    assert {m.check for m in pack.measures} == set(CHECKS)
    assert pack.measures == again.measures
    assert all(m.low <= m.value <= m.high and m.n >= 10 for m in pack.measures if m.low is not None)
    assert "secret" not in repr((pack.measures, pack.sections))


def test_a_lightgbm_model_keeps_its_categories():
    lightgbm = pytest.importorskip("lightgbm")
    frame = people(1500).assign(
        region=lambda f: f.region.mask((f.sex == "M") & (f.skill > 0), "east").astype("category")
    )
    frame["y"] = (frame.region == "east").astype(int)
    model = lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1).fit(frame[["region", "cost"]], frame.y)
    assert "through “region”" in answer(run("dependence", frame, model, protected=["sex"], data=BINARY))
