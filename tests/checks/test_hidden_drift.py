"""Change that a plain stability index cannot see, each with its null, in memory and on DuckDB."""

import numpy as np
import pandas as pd
import pytest
from support import make_every_table_large, run, scored, value

ROWS = 6000


def some(rng, share, new, usual):
    return np.where(rng.random(ROWS) < share, new, usual)


COLUMNS = {
    "code": lambda rng, changed: some(rng, 0.01 + 0.03 * changed, 9999, rng.normal(50, 9, ROWS).round(2)),
    "code beside the range": lambda rng, changed: some(rng, 0.02 * changed, -1, rng.poisson(6, ROWS)),
    "flag": lambda rng, changed: some(rng, 0.005 + 0.025 * changed, 1, 0),
    "category": lambda rng, changed: some(rng, 0.003 + 0.025 * changed, "ERR", rng.choice(list("abc"), ROWS)),
    "blank": lambda rng, changed: some(rng, 0.002 + 0.025 * changed, np.nan, rng.random(ROWS)),
    "amount": lambda rng, changed: some(rng, 0.04, rng.lognormal(5 + 0.6 * changed, 0.5, ROWS), 0),
    "areas": lambda rng, changed: [f"a{n}" for n in rng.integers(200 if changed else 400, size=ROWS)],
    "duration": lambda rng, changed: pd.to_timedelta(rng.integers(90, size=ROWS) + 30 * changed, "D"),
}


def watched(test, production, options=None, **data):
    model = {"score": "score", "threshold": 0.5, "features": ["v"]}
    return run({"monitoring": options or {}}, test, model, production=production, data={"favourable": 1, **data})


def raised(pack):
    return {each.feature for each in pack.findings if each.check == "monitoring" and each.holds_release}


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("kind", COLUMNS)
def test_it_is_seen_only_where_it_happened(kind, is_large, tmp_path, monkeypatch):
    rng, files = np.random.default_rng(0), [str(tmp_path / f"{number}.parquet") for number in range(3)]
    for file, changed in zip(files, (0, 0, 1), strict=True):
        scored(ROWS).assign(v=COLUMNS[kind](rng, changed)).to_parquet(file)
    if is_large:
        make_every_table_large(monkeypatch)
    assert raised(watched(files[0], files[1])) == set()
    assert raised(watched(files[0], files[2])) == {"v"}


def test_the_index_over_many_categories_is_near_its_true_value():
    # Half of the areas have three quarters of the people where they had half: (1/4) ln 3.
    rng = np.random.default_rng(0)
    areas = [rng.integers(200, size=60_000) + 200 * (rng.random(60_000) < share) for share in (0.5, 0.75)]
    test, production = (scored(60_000).assign(v=[f"a{n}" for n in each]) for each in areas)
    assert value(watched(test, production), "drift", feature="v") == pytest.approx(np.log(3) / 4, rel=0.2)


def test_a_few_people_with_many_rows_are_not_drift():
    def table(seed):
        people = (
            scored(300, seed).reset_index(names="who").assign(v=lambda t: [f"a{n}" for n in (t.w * 40).astype(int)])
        )
        return people.loc[people.index.repeat(25)]

    assert raised(watched(table(0), table(1), person="who")) == set()


def test_a_limit_on_drift_does_not_pass_over_an_input_that_it_cannot_see():
    table = scored().assign(v=lambda t: [f"note {n}" for n in t.index], u=1)
    found = watched(table, table, {"limits": {"drift": {"max": 0.1}}}).finding_by_id
    assert found["monitoring/inputs_compared/production"].holds_release
    assert not watched(table, table).finding_by_id["monitoring/inputs_compared/production"].holds_release


def test_a_period_whose_estimate_crosses_a_trigger_needs_review_and_a_plan_silences_nothing():
    def table(seed, shift=0.0):
        rows = scored(ROWS, seed).assign(day=pd.Timestamp(2026, 1, 1) + pd.to_timedelta(np.arange(ROWS) % 6 * 31, "D"))
        return rows.assign(v=np.random.default_rng(seed).normal(size=ROWS) + shift * (rows.day.dt.month == 3))

    def status(shift, most):
        plan = {"metric": "drift", "max": most, "owner": "Model risk", "action": "Pause it."}
        found = watched(table(0), table(1, shift), {"plan": plan}, time="day").finding_by_id
        march = found.get("monitoring/drift/production/period:2026-03/feature:v")
        return march and (march.status, march.holds_release)

    assert status(0, 0.03) is None
    assert status(0.25, 0.03) == ("inconclusive", True)
    assert status(1, 5) == ("concern", True)


def test_a_live_model_without_outcomes_says_that_its_accuracy_is_unknown():
    table = scored().assign(v=1)
    assert "accuracy in use is unknown" in watched(table, table.drop(columns="y"), target="y").summary.sentence
    assert "unknown" not in watched(table, table, target="y").summary.sentence
