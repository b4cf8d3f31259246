"""People are counted, not rows, and a table of counts is its rows."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import make_every_table_large, measure, run, scored, value

import reportgen
from reportgen.commands.check import check

MODEL, DATA = {"score": "score", "threshold": 0.5}, {"target": "y", "favourable": 1}
CHECKS = {"data": {}, "performance": {}, "fairness": {"definition": "equalised_odds"}}


def visits(people=400, seed=0):
    rng, table = np.random.default_rng(seed), scored(people, seed).reset_index(names="who")
    table = table.loc[table.index.repeat(rng.integers(1, 26, people))].reset_index(drop=True)
    return table.assign(score=(table["score"] + rng.normal(0, 0.1, len(table))).clip(0.01, 0.99).round(2))


def figures(pack):
    return {m.id: np.array([m.value, m.low, m.high, m.n], float) for m in pack.measures}


def same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert one[name] == pytest.approx(other[name], rel=1e-6, abs=1e-9, nan_ok=True), name


@pytest.mark.parametrize("key", ["person", "id"])
def test_an_interval_is_as_wide_as_statsmodels_clustered_one(key):
    table = visits()
    found = measure(run("performance", table, MODEL, data={**DATA, key: "who"}), "selection_rate")
    fitted = sm.OLS(1.0 * (table["score"] >= 0.5), np.ones(len(table))).fit(
        cov_type="cluster", cov_kwds={"groups": table["who"]}
    )
    assert (found.value, found.n) == (pytest.approx(fitted.params.iloc[0]), 400)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * fitted.bse.iloc[0], rel=0.04)


def test_one_person_with_many_rows_is_never_a_group():
    table = pd.concat([visits(), visits(1).iloc[[0] * 25].assign(who=-1, race="Sami")])
    pack = run(CHECKS, table, MODEL, protected=["race"], data={**DATA, "person": "who"})
    assert "Sami" not in repr(pack.results)
    assert measure(pack, "selection_rate", check="fairness", group="(small groups)").withheld
    assert "They are about 401 people" in pack.subject.scope


def test_without_an_id_the_scope_says_that_rows_were_taken_for_people():
    assert "each row was taken as one person" in run("performance", visits(), MODEL, data=DATA).subject.scope


def as_counts(table):
    return table.groupby(list(table.columns)).size().reset_index(name="people")


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("more", [{}, {"weight": "w"}, {"task": "regression", "favourable": "high"}])
def test_a_table_of_counts_gives_the_figures_of_its_rows(more, is_large, tmp_path, monkeypatch):
    def table(seed):
        rows = scored(4000, seed)
        return rows.assign(
            score=rows["score"].round(1).clip(0.1, 0.9),
            w=rows["w"].round().clip(1, 3),
            day=pd.Timestamp(2026, 1, 1) + pd.to_timedelta(rows.index % 3 * 31, "D"),
        )

    checks = {"performance": {"slice_rows": 0}, "fairness": {}, "monitoring": {}}
    settings = {"model": {**MODEL, "features": ["w", "race"]}, "protected": ["sex", "race"]}
    data = {**DATA, "time": "day", **more}
    rows = run(checks, table(0), production=table(1), data=data, **settings)
    for seed in (0, 1):
        as_counts(table(seed)).to_parquet(tmp_path / f"{seed}.parquet")
    if is_large:
        make_every_table_large(monkeypatch)
    test, production = (str(tmp_path / f"{seed}.parquet") for seed in (0, 1))
    same(figures(rows), figures(run(checks, test, production=production, data={**data, "count": "people"}, **settings)))


def test_repeated_people_give_the_same_figures_on_duckdb(tmp_path, monkeypatch):
    visits().to_parquet(file := str(tmp_path / "visits.parquet"))
    checks = {"performance": {"slice_rows": 0}, "fairness": {}, "monitoring": {}}
    settings = {"protected": ["sex"], "data": {**DATA, "person": "who"}, "production": file}
    small = run(checks, file, {**MODEL, "features": ["race"]}, **settings)
    make_every_table_large(monkeypatch)
    same(figures(small), figures(run(checks, file, {**MODEL, "features": ["race"]}, **settings)))


@pytest.mark.parametrize("counts", [[1.5, 2], [-1, 5], [0, 0], ["a", "b"]])
def test_counts_that_are_not_whole_numbers_of_people_are_refused(counts):
    with pytest.raises(reportgen.InputError, match=r"data\.count"):
        run("performance", scored(2).assign(n=counts, y=[0, 1]), MODEL, data={**DATA, "count": "n"})


@pytest.mark.parametrize("word", ["NA", "?", "Unknown", "Prefer not to say", "not_stated", "Declined to answer"])
def test_not_knowing_is_not_a_group(word):
    table = scored()
    is_marked = table.index % 5 == 0
    blank, marked = (
        run("fairness", table.assign(sex=table["sex"].mask(is_marked, mark)), MODEL, protected=["sex"], data=DATA)
        for mark in (None, word)
    )
    same(figures(blank), figures(marked))
    kept = run(
        "fairness",
        table.assign(sex=table["sex"].mask(is_marked, word)),
        MODEL,
        protected={"sex": {"keep": [word]}},
        data=DATA,
    )
    assert value(kept, "people", group="unknown" if word == "Unknown" else word) == 400


@pytest.mark.parametrize(
    ("definition", "threshold"), [("demographic_parity", 0.5), ("demographic_parity", 0.06), ("equal_opportunity", 0.5)]
)
def test_groups_of_the_size_that_check_asks_for_mostly_pass_and_much_smaller_ones_do_not(
    definition, threshold, tmp_path
):
    scored(20_000).to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "spec.yaml").write_text(
        "{title: T, release: '1', data: {test: test.csv, target: y, favourable: 1}, protected: [sex], "
        f"model: {{score: score, threshold: {threshold}}}, checks: {{fairness: {{definition: {definition}}}}}}}"
    )
    lines = check(tmp_path / "spec.yaml", trust=False, policy=None, progress=lambda step: None)
    needed = int(re.search(r"need about ([\d,]+) people", repr(lines))[1].replace(",", ""))

    def passes(people, seed):
        table = scored(2 * people, seed).assign(sex=["F", "M"] * people)
        fairness = {"definition": definition, "benchmark_min_people": 1}
        pack = run({"fairness": fairness}, table, {**MODEL, "threshold": threshold}, protected=["sex"], data=DATA)
        return all(each.status == "pass" for each in pack.findings if each.has_limit)

    assert sum(passes(needed, seed) for seed in range(20)) >= 16
    assert sum(passes(needed // 4, seed) for seed in range(20)) <= 12
