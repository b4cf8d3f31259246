import json
import runpy
from pathlib import Path

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error
from support import finding, measure, run, value

from reportgen.checks.monitoring import MonitoringOptions
from reportgen.data.dataset import Dataset, N
from reportgen.data.periods import MATURE, PERIOD, divide
from reportgen.errors import InputError
from reportgen.io.engines import ROW
from reportgen.results import TableRecord
from reportgen.text.words import spoken

MODEL = {"score": "score", "threshold": 0.5, "features": ["x", "kind"]}
ACT = {"owner": "Model risk", "action": "Open a defect."}


def people(rows, seed, months=1):
    rng = np.random.default_rng(seed)
    total = rows * months
    score = rng.beta(1, 1, total).round(3)
    return pd.DataFrame(
        {
            "x": rng.normal(size=total),
            "kind": rng.choice(["a", "b", "c"], total),
            "sex": rng.choice(["F", "M"], total),
            "score": score,
            "y": (rng.random(total) < score).astype(float),
            "when": pd.date_range("2026-01-01", periods=months, freq="MS").repeat(rows) + pd.Timedelta(days=9),
        }
    )


@pytest.fixture
def live():
    return people(1000, 1, 8)


def watch(production, options=None, *, test=None, model=MODEL, checks=None, data=None, **more):
    test = people(4000, 0) if test is None else test
    data = {"target": "y", "favourable": 1, "time": "when", **(data or {})}
    tables = {} if production is None else {"production": production}
    checks = {"monitoring": options or {}, **(checks or {})}
    return run(checks, test, model, protected=["sex"], data=data, **tables, **more)


def alerts(pack):
    found = (f for f in pack.findings if f.check == "monitoring" and f.holds_release)
    return {(f.metric, f.period, f.feature or f.group) for f in found}


def in_month(table, month):
    return table["when"].dt.month == month


def words(pack):
    return " ".join(s.text for section in pack.sections if section.check == "monitoring" for s in section.answer)


def test_a_stable_model_raises_nothing_and_its_figures_match_other_libraries(live):
    pack, march = watch(live), live[in_month(live, 3)]
    key, decided = {"period": "2026-03", "dataset": "production"}, march["score"] >= 0.5
    assert alerts(pack) == set()
    assert value(pack, "roc_auc", **key) == pytest.approx(roc_auc_score(march["y"], march["score"]))
    women = march["sex"] == "F"
    assert value(pack, "accuracy", group="F", **key) == pytest.approx(accuracy_score(march["y"][women], decided[women]))
    lowest = min(value(pack, "impact_ratio", group=group, **key) for group in "FM")
    assert lowest == pytest.approx(demographic_parity_ratio(march["y"], decided, sensitive_features=march["sex"]))
    assert "No large change was found. Of 2 inputs, none clearly shifted far." in words(pack)


def test_the_null_simulation_raises_nothing():
    simulation = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "false_alarms.py"))
    assert simulation["alerts"](0, 1000, 5000) == []


def test_one_bad_month_is_named_though_the_average_hides_it(live):
    live.loc[in_month(live, 5), "x"] += 0.7
    pack = watch(live)
    assert alerts(pack) == {("drift", "2026-05", "x")}
    assert value(pack, "drift", feature="x") < 0.05
    assert "ran higher" in finding(pack, "drift", period="2026-05", feature="x").message


def test_a_lasting_shift_is_found_though_each_period_is_too_small_to_prove_it():
    pack = watch(people(8, 1, 120).eval("x = x + 0.6"), {"period": "month"})
    assert alerts(pack) == {("drift", None, "x")}
    assert "Yes. Of 2 inputs, “x” clearly shifted." in words(pack)


def test_a_large_table_does_not_cry_wolf_at_a_real_but_trivial_shift():
    pack = watch(people(40_000, 1, 2).eval("x = x + 0.1"), {"period": "month"}, test=people(40_000, 0))
    assert measure(pack, "drift", feature="x", period="2026-01").low > 0
    assert alerts(pack) == set()


def test_blanks_and_new_categories_are_found_and_the_category_is_not_named(live):
    live.loc[live.index[in_month(live, 2)][:150], "x"] = np.nan
    live.loc[live.index[in_month(live, 4)][:120], "kind"] = "secret"
    live.loc[in_month(live, 6), "kind"] = live["kind"].str.upper()
    pack = watch(live)
    assert {each for each in alerts(pack) if each[0] != "drift"} == {
        ("missing_share", "2026-02", "x"),
        ("new_category_share", "2026-04", "kind"),
    }
    assert value(pack, "new_category_share", period="2026-04", feature="kind") == 0.12
    assert "secret" not in repr(pack.results)


@pytest.mark.parametrize(
    ("before", "after", "has_moved"),
    [
        (["a"], ["a"], False),
        ([1, 2, 3], [1.001, 2.001, 3.001], False),
        ([1, 2, 3], [0.999, 1.999, 2.999], False),
        ([True, False], [1, 0], False),
        ([1, 2], ["1", "2"], False),
        ([1, 2], pd.array([1, None], "Int64"), True),
        ([5], [500], True),
        ([0, 1], [0, 2], True),
        ([1.5, 2.5], [None], True),
        ([np.nan], [1.5, 2.5], True),
        ([1.0, 2.0], [1.0, np.inf], True),
    ],
)
def test_drift_at_the_edges(before, after, has_moved):
    test, production = (
        people(600, 0).assign(x=pd.concat([pd.Series(values)] * (600 // len(values)), ignore_index=True))
        for values in (before, after)
    )
    drift = value(watch(production, test=test), "drift", feature="x")
    assert drift > 1 if has_moved else drift == 0


def test_weights_count_in_drift():
    test = people(1000, 0).assign(kind=["a", "b"] * 500, w=1.0)
    pack = watch(test.assign(w=[3.0, 1.0] * 500), test=test, data={"weight": "w"})
    assert value(pack, "drift", feature="kind") == pytest.approx(0.25 * np.log(3))


def test_a_shift_in_the_group_mix_and_in_the_score_is_named(live):
    live.loc[live.index[in_month(live, 2)][:700], "sex"] = "F"
    live.loc[in_month(live, 7), "score"] **= 2
    found = alerts(watch(live))
    assert {
        ("mix_drift", "2026-02", None),
        ("score_drift", "2026-07", None),
        ("selection_rate", "2026-07", None),
    } <= found
    assert {period for _, period, _ in found} == {"2026-02", "2026-07"}


@pytest.mark.parametrize("widens", [True, False])
def test_a_widening_gap_is_named_and_a_closing_one_is_not(live, widens):
    months = live["when"].dt.month - 1 if widens else 8 - live["when"].dt.month
    live["score"] = (live["score"] - 0.025 * months * (live["sex"] == "F")).clip(0)
    pack = watch(live, spec={"protected": {"sex": {"reference": "M"}}})
    found = measure(pack, "gap_widening", group="F")
    assert found.low < (0.175 if widens else -0.175) < found.high < found.low + 0.15
    assert (("gap_widening", None, "F") in alerts(pack)) == widens
    assert ("is widening" in words(pack)) == widens


def test_a_gap_known_at_release_is_raised_only_once_it_is_worse(live):
    test = people(4000, 0)
    for table in (test, live):
        table.loc[table["sex"] == "F", "score"] *= 0.7
    live.loc[in_month(live, 4) & (live["sex"] == "F"), "score"] *= 0.8
    found = alerts(watch(live, test=test))
    assert {each for each in found if each[0] == "impact_ratio"} == {("impact_ratio", "2026-04", "F")}
    (section,) = (each for each in watch(live, test=test).sections if each.id == "monitoring")
    title, *_, when = section.blocks[0].rows[1]
    assert title.startswith("Impact ratio for")
    assert when == "April 2026"


def test_a_ceiling_on_the_impact_ratio_leaves_its_floor(live):
    live.loc[in_month(live, 4) & (live["sex"] == "F"), "score"] *= 0.67
    pack = watch(live, checks={"fairness": {"limits": {"impact_ratio": {"max": 1.25}}}})
    assert value(pack, "impact_ratio", group="F", period="2026-04") == pytest.approx(0.5, abs=0.1)
    assert ("impact_ratio", "2026-04", "F") in alerts(pack)


def test_the_releases_definition_and_limits_are_watched(live):
    live.loc[in_month(live, 3) & (live["sex"] == "F"), "y"] = np.resize([0.0, 1.0], 8000)[
        in_month(live, 3) & (live["sex"] == "F")
    ]
    checks = {"fairness": {"definition": "equal_opportunity"}, "performance": {"limits": {"recall": {"min": 0.72}}}}
    found = {each[:2] for each in alerts(watch(live, checks=checks))}
    assert {("tpr_gap", "2026-03"), ("recall", "2026-03"), ("roc_auc", "2026-03")} <= found
    assert {period for _, period in found} == {"2026-03"}


def test_early_outcomes_raise_no_alert_and_maturity_leaves_them_out(live):
    live.loc[in_month(live, 8) & (live["y"] == 0) & (live["score"] < 0.5), "y"] = np.nan
    live.loc[in_month(live, 8) & (live["y"] == 1) & (live["score"] > 0.5), "y"] = np.nan
    pack = watch(live)
    assert value(pack, "accuracy", period="2026-08") < 0.05
    assert alerts(pack) == set()
    pack = watch(live, {"maturity_days": 31})
    assert [value(pack, "label_coverage", period=period) for period in ("2026-07", "2026-08")] == [1, 0]
    assert measure(pack, "accuracy").n == 7000
    assert measure(pack, "selection_rate").n == 8000
    assert ("accuracy", "2026-08", None) in alerts(watch(live, {"maturity_days": 31, "as_of": "2027-01-01"}))


def test_outcomes_of_the_approved_alone_give_no_error_rates(live):
    pack = watch(live.assign(y=live["y"].where(live["score"] >= 0.5)))
    assert value(pack, "accuracy") is None
    assert value(pack, "roc_auc") is None
    assert finding(pack, "error_rates").status == "not_assessed"
    assert alerts(pack) == set()


def test_a_table_without_outcomes_groups_or_an_input_says_so(live):
    pack = watch(live.drop(columns=["y", "sex", "kind", "when"]))
    assert value(pack, "selection_rate") == (live["score"] >= 0.5).mean()
    assert {f.metric for f in pack.findings if f.check == "monitoring"} == {"groups", "inputs_compared"}


def test_regression_and_multiclass(live):
    test = people(4000, 0)
    for table in (test, live):
        table["y"] = table["score"] * 10 + table["x"]
        table["score"] *= 10
    live.loc[in_month(live, 6), "y"] += 2
    data, checks = {"task": "regression", "favourable": "high"}, {"fairness": {"definition": "calibration"}}
    pack, june = watch(live, test=test, model={"score": "score"}, data=data, checks=checks), live[in_month(live, 6)]
    assert value(pack, "rmse", period="2026-06") == pytest.approx(root_mean_squared_error(june["y"], june["score"]))
    assert alerts(pack) == {("rmse", "2026-06", None)}
    test, live = (table.assign(y=table["kind"], said=table["kind"]) for table in (test, live))
    live.loc[in_month(live, 2), "said"] = "b"
    pack = watch(live, test=test, model={"decision": "said"}, data={"favourable": ["a"]})
    assert alerts(pack) == {(metric, "2026-02", None) for metric in ("score_drift", "accuracy", "selection_rate")}


@pytest.mark.parametrize(
    ("period", "sizes"),
    [
        ("day", {"2026-12-31": 20, "2027-01-03": 20, "2027-01-04": 20, "undated": 15}),
        ("week", {"2026-W53": 40, "2027-W01": 20, "undated": 15}),
        ("quarter", {"2026-Q4": 20, "2027-Q1": 40, "undated": 15}),
        ("year", {"2026": 20, "2027": 40, "undated": 15}),
        (24, {"rows 1-24": 24, "rows 25-48": 24, "rows 49-75": 27}),
    ],
)
@pytest.mark.parametrize("engine", ["pandas", "duckdb"])
def test_periods_are_the_same_on_every_engine(period, sizes, engine):
    when = pd.to_datetime(["2027-01-04 00:00", "2027-01-03 23:59", "2026-12-31 12:00", None]).repeat([20, 20, 20, 15])
    table = pd.DataFrame({"when": when})
    frame = nw.from_native(
        table if engine == "pandas" else pytest.importorskip("duckdb").from_df(table.reset_index(names=ROW))
    )
    record = TableRecord(role="production", name="", sha256="", rows=75, columns=1)
    timeline = divide(Dataset("production", frame, record), "when", MonitoringOptions(period=period, maturity_days=1))
    sums = timeline.dataset.sums([PERIOD])
    assert {timeline.names[code]: rows for code, rows in zip(sums[PERIOD], sums[N], strict=True)} == sizes
    assert timeline.dataset.sums([MATURE]).set_index(MATURE)[N][True] == 40


def test_a_tiny_period_is_withheld_with_one_that_would_give_it_back(live, tmp_path):
    pack = watch(live[:7003], out=tmp_path / "pack")
    withheld = [m.period for m in pack.measures if m.metric == "selection_rate" and not m.group and m.withheld]
    assert "2026-08" in withheld
    assert len(withheld) == 2
    assert measure(pack, "drift", feature="x", period="2026-08").withheld
    assert json.loads((tmp_path / "pack" / "results.json").read_text())["format"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "fortnight"}, "Use day, week"),
        ({"period": 10}, "800 periods, and the limit is 120"),
        ({"reference": "train"}, "no training table"),
        ({"plan": [{"metric": "drfit", "max": 1, **ACT}]}, "drift"),
        ({"plan": [{"metric": "drift", **ACT}]}, "needs `min`"),
        ({"plan": [{"metric": "drift", "max": 1, **ACT, "owner": "TODO"}]}, "who acts"),
    ],
)
def test_bad_options_are_refused(live, options, message):
    with pytest.raises(InputError, match=message):
        watch(live, options)


def test_a_calendar_needs_dates(live):
    with pytest.raises(InputError, match=r"data\.time"):
        watch(live.drop(columns="when"), {"period": "month"})


PLAN = [
    {"metric": "drift", "max": 0.25, **ACT},
    {"metric": "roc_auc", "min": 0.8, **ACT},
    {"metric": "impact_ratio", "min": 0.8, **ACT},
    {"metric": "fpr_gap", "max": 0.1, **ACT},
    {"metric": "accuracy", "min": 0.7, "group": "F", **ACT},
]


def test_a_sound_model_passes_its_plan(live):
    pack = watch(live, {"plan": PLAN})
    judged = [f for f in pack.findings if f.check == "monitoring"]
    assert {(f.metric, f.status) for f in judged} == {(item["metric"], "pass") for item in PLAN}
    assert value(pack, "plan_items") == 5
    assert not [m for m in pack.measures if m.metric.startswith("proposed")]


def test_one_period_fails_the_plan_and_the_average_is_no_pass(live):
    live.loc[in_month(live, 5), "x"] += 1
    live.loc[in_month(live, 2), "x"] += 0.45
    pack = watch(live, {"plan": PLAN})
    assert pack.verdict == "fail"
    assert [(f.period, f.status) for f in pack.findings if f.feature == "x"] == [("2026-05", "fail")]


def test_a_plan_item_that_cannot_be_measured_holds_the_release_only_once_it_is_live(live):
    plan = {"plan": [{"metric": "drift", "feature": "sex", "max": 0.1, **ACT}, PLAN[1]]}
    assert alerts(watch(live.assign(y=np.nan), plan)) == {("drift", None, "sex"), ("roc_auc", None, None)}
    pack = watch(None, plan)
    assert alerts(pack) == set()
    assert value(pack, "plan_items") == 2


def test_proposed_thresholds_follow_the_periods_size_and_are_no_plan(live):
    small, large = (watch(None, {"period": rows}) for rows in (100, 100_000))
    assert value(small, "proposed_drift", variant="max") > value(large, "proposed_drift", variant="max") == 0.1
    assert value(small, "proposed_roc_auc", variant="min") < value(large, "proposed_roc_auc", variant="min")
    assert "proposal" in words(small)
    assert not [m for m in small.measures if m.metric == "plan_items"]
    limits = {m.metric.removeprefix("proposed_"): m for m in small.measures if m.metric.startswith("proposed")}
    seen = [m for m in watch(live, {"period": 100}).measures if m.metric in limits and m.period and m.value is not None]
    seen = [m for m in seen if m.group is None or m.metric == "impact_ratio"]
    crossed = [(m.value > limits[m.metric].value) == (limits[m.metric].variant == "max") for m in seen]
    assert len(seen) > 500
    assert np.mean(crossed) < 0.01


def test_no_threshold_is_proposed_under_an_existing_gap():
    test = people(4000, 0)
    assert value(watch(None, test=test), "proposed_impact_ratio", variant="min") <= 0.8
    test.loc[test["sex"] == "F", "score"] *= 0.7
    assert not [m for m in watch(None, test=test).measures if m.metric == "proposed_impact_ratio"]


def test_without_production_data_train_is_compared_with_test():
    pack = watch(None, train=people(3000, 2).eval("x = x - 1"))
    assert alerts(pack) == {("drift", None, "x")}
    assert measure(pack, "drift", feature="kind").dataset == "test"


def test_two_schools_differ_in_where_pupils_live(public_data):
    pupils = pd.read_csv(public_data / "student-por.csv", sep=";")
    first, second = (pupils[pupils["school"] == school] for school in ("GP", "MS"))
    pack = run("monitoring", first, {"score": "G2"}, data={"target": "G3", "task": "regression"}, production=second)
    p, q = (table["address"].value_counts(normalize=True) for table in (first, second))
    assert value(pack, "drift", feature="address") == pytest.approx(((p - q) * np.log(p / q)).sum())
    assert ("drift", None, "address") in alerts(pack)
    assert ("drift", None, "health") not in alerts(pack)


def test_the_answer_is_short_and_in_the_readers_words(live):
    live.loc[live["when"].dt.month >= 5, "x"] += 1
    live.loc[in_month(live, 7), "score"] **= 2
    pack = watch(live, {"plan": PLAN[:1]}, spec={"columns": {"x": {"name": "yearly income"}}})
    section = next(each for each in pack.sections if each.id == "monitoring")
    assert [each.text for each in section.answer[:3]] == [
        "Yes.",
        "Of 2 inputs, “yearly income” clearly shifted, first in May 2026.",
        "There was a clear change in the model’s output, the selection rate, the calibration and the accuracy.",
    ]
    assert section.blocks[0].rows[0][::4] == ("Selection rate", "July 2026")
    message = finding(pack, "drift", feature="x", period="2026-06").message
    assert message.startswith("In June 2026, “yearly income” ran higher than in the test data: a large shift")
    assert "stayed close to the test data" in finding(pack, "drift", feature="kind").message


def test_the_answer_owns_up_to_what_was_not_shown(live):
    assert "too few to rule it out" in words(watch(live[:25]))
    assert "cannot show whether accuracy has changed" in words(watch(live.assign(y=np.nan)))
    assert "cannot show" not in words(watch(live))


@pytest.mark.parametrize(
    ("period", "said"),
    [
        ("2026-03-04", "4 March 2026"),
        ("2026-W09", "week 9 of 2026"),
        ("2026-11", "November 2026"),
        ("2026-Q4", "the fourth quarter of 2026"),
        ("2026", "2026"),
        ("rows 1-5000", "rows 1 to 5,000"),
    ],
)
def test_periods_in_a_sentence(period, said):
    assert spoken(period) == said
