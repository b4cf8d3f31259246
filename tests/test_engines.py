"""pandas, DuckDB and Spark give the same counts, and what is approximated stays within its stated bound."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from support import make_every_table_large, measure, run, scored, value

import reportgen
from reportgen import InputError
from reportgen.data import sums

CORE = {"data": {"leakage_rows": 0}, "performance": {"slice_rows": 0}, "fairness": {"definition": "equalised_odds"}}
PROTECTED = {"sex": {}, "age": {"bins": [25, 40]}}
CUT = {"score": "score", "threshold": 0.4}
DATA = {"target": "y", "favourable": 0, "weight": "w", "id": "id"}


def people(rows=4000, seed=0):
    rng, table = np.random.default_rng(seed), scored(rows, seed)
    table = table.assign(
        id=np.arange(rows) + seed * 3900, age=rng.uniform(18, 70, rows), sex=table.sex.where(table.index % 40 > 0)
    )
    table.loc[::50, ["age", "y"]] = np.nan
    return table.assign(
        **{
            "x; DROP 'it'": rng.normal(size=rows),
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(table.index % 180, "D"),
        }
    )


def figures(pack):
    parts = {f"{m.id} {part}": getattr(m, part) for m in pack.measures for part in ("value", "low", "high", "n")}
    return {name: number for name, number in parts.items() if number is not None}


@pytest.fixture(params=["parquet", "csv", pytest.param("spark", marks=pytest.mark.spark)])
def as_large(request, tmp_path, monkeypatch):
    """Hands a small table to the engine that a large one would get."""
    make_every_table_large(monkeypatch)

    def as_large(table, name="test"):
        path = tmp_path / f"{name} [1]*.{request.param}"
        if request.param == "spark":
            return {"frame": request.getfixturevalue("spark").createDataFrame(table).repartition(4)}
        table.to_parquet(path) if request.param == "parquet" else table.to_csv(path, index=False)
        return {"path": str(path)}

    return as_large


def test_every_figure_is_the_same(as_large):
    test, train = people(), people(seed=1).drop(columns=["y", "sex"])
    steps = {"recode": {"race": {"A": "B"}}, "drop": {"age": {"min": 65}}, "rename": {"race": "race"}}
    late = test[["id", "y", "sex"]].iloc[100:]

    def build(place):
        data = DATA | {"join": [place(late, "late")]}
        return run(
            CORE,
            place(test.drop(columns=["y", "sex"]), "test") | steps,
            CUT,
            protected=PROTECTED,
            train=train,
            data=data,
        )

    small, big = build(lambda table, _: {"frame": table}), build(as_large)
    assert figures(big) == approx(figures(small), rel=1e-9, abs=1e-12)
    assert value(big, "overlap_share") > 0
    assert big.subject.tables[0].steps == small.subject.tables[0].steps


def test_the_model_is_applied_where_the_rows_are(as_large, tmp_path):
    table = people()
    known = table.dropna(subset="y")
    model = LogisticRegression().fit(known[["score", "x; DROP 'it'"]], known.y.astype(int))

    def recording(rows):
        (tmp_path / f"{os.getppid()}.process").touch()
        return model.predict_proba(rows)

    options = {"fitted": recording, "features": ["score", "x; DROP 'it'"], "threshold": 0.4}
    source = as_large(table)
    small, big = (run(CORE, each, options, protected=PROTECTED, data=DATA) for each in (table, source))
    assert figures(big) == approx(figures(small), rel=1e-9, abs=1e-12)
    assert len(list(tmp_path.glob("*.process"))) >= (3 if "frame" in source else 1)


def test_binned_scores_keep_counts_exact_and_auc_within_its_bound(as_large, monkeypatch):
    monkeypatch.setattr(sums, "EXACT_ROWS", 0)
    table = people(12_000)
    table["score"] = (table.score + np.random.default_rng(1).uniform(0, 1e-3, len(table))) ** 12
    model = {"score": "score", "threshold": 1e-5}
    small, big = (run(CORE, each, model, protected=PROTECTED, data=DATA) for each in (table, as_large(table)))
    for metric in ("accuracy", "precision", "recall"):
        assert value(big, metric) == approx(value(small, metric), rel=1e-9)
    assert value(big, "fpr", group="under 25") == approx(value(small, "fpr", group="under 25"), rel=1e-9)
    bound = float(big.checks[1].method.split("at most ")[1].split(";")[0])
    assert 0 < abs(value(big, "roc_auc") - value(small, "roc_auc")) <= bound < 1e-3
    assert measure(big, "roc_auc").low < measure(small, "roc_auc").low


def test_binned_regression_keeps_its_moments(as_large, monkeypatch):
    monkeypatch.setattr(sums, "EXACT_ROWS", 0)
    rng, table = np.random.default_rng(2), people(8000)
    table["score"] = rng.lognormal(10, 1, len(table))
    table["y"] = (table.score * rng.lognormal(0, 0.3, len(table))).where(table.y.notna())
    data = DATA | {"favourable": "high"}
    checks = CORE | {"fairness": {}}
    small, big = (
        run(checks, each, {"score": "score"}, protected=PROTECTED, data=data) for each in (table, as_large(table))
    )
    for metric, group in [("rmse", None), ("r2", None), ("mae", None), ("bias", "F"), ("mean_prediction", "M")]:
        assert value(big, metric, group=group) == approx(value(small, metric, group=group), rel=1e-7)
    assert value(big, "scoring_rate", group="F") == approx(value(small, "scoring_rate", group="F"), abs=1e-3)


def test_many_classes_keep_exact_counts(as_large, monkeypatch):
    monkeypatch.setattr(sums, "EXACT_ROWS", 0)
    rng = np.random.default_rng(3)
    chances = rng.dirichlet([1, 1, 1], 3000)
    table = pd.DataFrame(chances, columns=list("abc")).assign(y=[rng.choice(list("abc"), p=row) for row in chances])
    model = {"scores": {name: name for name in "abc"}}
    small, big = (run("performance", each, model, data={"target": "y"}) for each in (table, as_large(table)))
    assert [value(big, m) for m in ("accuracy", "roc_auc")] == approx(
        [value(small, m) for m in ("accuracy", "roc_auc")]
    )


def test_every_default_check_runs_and_repeats_exactly(as_large, request):
    test, train = people(1500), people(1500, seed=1)
    model = LogisticRegression().fit(train[["score", "w"]], train.y.fillna(0).astype(int))
    data = {"test": as_large(test), "train": train, "production": as_large(people(1500, seed=2), "live"), "time": "day"}
    spec = {"data": DATA | data, "model": model, "protected": {"sex": {}}}
    spec["checks"] = {"reidentification": {"quasi_identifiers": ["sex", "race"], "sensitive": ["y"]}}
    pack = reportgen.build(spec)
    assert [check.name for check in pack.checks if check.state == "crashed"] == []
    assert value(pack, "k") == test.groupby(["sex", "race"], dropna=False).size().min()
    if "spark" not in request.node.name:
        assert figures(reportgen.build(spec)) == figures(pack)


@pytest.mark.spark
def test_a_spark_table_is_named_in_the_spec(spark):
    spark.createDataFrame(people()).createOrReplaceTempView("applicants")
    assert value(run("data", {"table": "applicants"}), "rows") == 4000
    with pytest.raises(InputError, match="Spark could not read it"):
        run("data", {"table": "absent"})


@pytest.mark.spark
def test_a_model_that_cannot_reach_the_executors_gets_advice(spark):
    lock = threading.Lock()

    def model(rows):
        with lock:
            return rows["score"]

    with pytest.raises(InputError, match="score the table in Spark"):
        run("data", spark.createDataFrame(scored(50)), {"fitted": model, "features": ["score"]})


def test_a_single_precision_score_on_the_cut_off_has_reached_it(as_large):
    table = pd.DataFrame({"score": np.float32([0.7, 0.6] * 50), "share": np.float32([0.7, 0.7, 0.1, 0.1] * 25)})
    model, protected = {"score": "score", "threshold": 0.7}, {"share": {"bins": [0.7]}}
    for source in (table, as_large(table)):
        pack = run("fairness", source, model, protected=protected, data={"favourable": 1})
        assert value(pack, "selection_rate", group="0.7 and over") == 0.5


@pytest.mark.spark
@pytest.mark.parametrize("key", [{"person": "who"}, {"count": "times"}])
def test_people_counts_segments_and_durations_on_spark(spark, key):
    rows = np.arange(2000)
    table = scored().assign(who=rows // 4, times=1 + rows % 3, shop=rows % 5, wait=pd.to_timedelta(rows % 90, "D"))
    table["score"] = (table.score * np.where((table.sex == "F") & (table.shop == 0), 0.3, 1)).round(2)
    tables = table, table.assign(wait=table.wait * 2)
    model, data = {"score": "score", "threshold": 0.4, "features": ["wait"]}, {"target": "y", "favourable": 1, **key}
    small, large = (
        run({"fairness": {}, "monitoring": {}}, test, model, protected=["sex"], data=data, production=production)
        for test, production in (tables, map(spark.createDataFrame, tables))
    )
    for name in ("fairness/selection_rate/test/sex=F", "fairness/impact_ratio/test/sex=F/segment:shop=0"):
        one, other = (pack.measure_by_id[name] for pack in (small, large))
        assert (other.n, other.value) == (one.n, pytest.approx(one.value))
    assert large.finding_by_id["monitoring/drift/production/feature:wait"].holds_release
