"""Privacy and monitoring on a table that DuckDB holds, whose scores are binned."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import finding, make_every_table_large, measure, run, value

from reportgen import InputError
from reportgen.analysis import equivalence
from reportgen.commands.anonymise import anonymise, rows
from reportgen.data import sums

MODEL = {"score": "score", "threshold": 0.5, "features": ["x", "town"]}
DATA = {"target": "y", "favourable": 1, "time": "when", "id": "id"}
QUASI = {"quasi_identifiers": ["sex", "town", "age"], "sensitive": ["y"]}


@pytest.fixture
def as_large(tmp_path, monkeypatch):
    make_every_table_large(monkeypatch)
    monkeypatch.setattr(sums, "EXACT_ROWS", 0)

    def as_large(table, name="table"):
        table.to_parquet(tmp_path / f"{name}.parquet")
        return str(tmp_path / f"{name}.parquet")

    return as_large


def people(size=6000, seed=0):
    """A third of them share one score, as those who reach one leaf of a tree do."""
    rng = np.random.default_rng(seed)
    score = np.where(rng.random(size) < 0.35, 0.3, rng.random(size))
    return pd.DataFrame(
        {
            "id": np.arange(size) + seed * size,
            "score": score,
            "y": (rng.random(size) < score).astype(int),
            "x": np.where(rng.random(size) < 0.1, np.nan, rng.normal(size=size)),
            "sex": rng.choice(["F", "M"], size),
            "town": rng.choice([*"ABCDEFGHIJKLMNOPQRS", None], size),
            "age": rng.integers(18, 80, size),
            "w": rng.lognormal(0, 0.3, size),
            "when": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 90, size), "D"),
            "final": (score >= 0.5) ^ (rng.random(size) < 0.1),
        }
    )


def values(pack):
    return {m.id: m.value for m in pack.measures if m.value is not None}


@pytest.mark.parametrize("weight", [{}, {"weight": "w"}])
def test_binning_makes_no_drift(as_large, weight):
    checks = {"monitoring": {"maturity_days": 20}, "oversight": {"final_decision": "final"}}
    small, big = (
        run(checks, people(), MODEL, protected=["sex"], data=DATA | weight, production=table)
        for table in (people(9000, 1), as_large(people(9000, 1)))
    )
    for name, exact in values(small).items():
        # Only these two are made from the binned scores.
        error = {"roc_auc": 1e-3, "calibration_error": 5e-3}.get(name.split("/")[1], 1e-9)
        assert values(big)[name] == approx(exact, abs=error), name
    assert not [f for f in big.findings if f.check == "monitoring" and f.holds_release]


@pytest.mark.parametrize("leaks", [False, True])
def test_membership_sees_the_scores_themselves(as_large, leaks):
    train = people(9000, 1)
    train["score"] = (train["score"] + train["y"]) / 2 if leaks else train["score"]
    pack = run("membership", people(), MODEL, data=DATA, train=as_large(train))
    assert (measure(pack, "attack_auc").low > 0.5) == leaks
    assert any(f.status == "concern" for f in pack.findings if f.check == "membership") == leaks


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("kind", [int, str])
def test_members_outside_the_sample_are_not_taken_for_non_members(as_large, is_large, kind):
    train = people(9000, 1).astype({"id": kind})
    test = pd.concat([train[:300], people(200).astype({"id": kind})])
    pack = run({"membership": {"rows": 500}}, test, MODEL, data=DATA, train=as_large(train) if is_large else train)
    assert "Set aside: 300 test rows" in next(check.method for check in pack.checks if check.name == "membership")


@pytest.mark.parametrize("repeats", [False, True])
def test_too_many_combinations_are_counted_where_they_lie(as_large, monkeypatch, repeats):
    table = people()
    if repeats:
        table["id"] = (table["id"] // 3).where(table.index % 7 > 0)
    options = {"reidentification": QUASI | {"limits": {"l": {"min": 1}}}}
    small = run(options, table, data={"id": "id"})
    assert values(run(options, as_large(table), data={"id": "id"})) == approx(values(small))
    monkeypatch.setattr(equivalence, "MOST_COMBINATIONS", 100)
    monkeypatch.delattr(equivalence.Combinations, "of")
    big = run(options, as_large(table), data={"id": "id"})
    expected = {m.id: m.value for m in small.measures if m.feature != "y" and "step" not in (m.variant or "")}
    assert values(big) == approx(expected)
    assert 0 < value(big, "unique_share") < 1
    assert finding(big, "l", dataset="test").holds_release


def test_a_large_table_is_anonymised_or_refused(as_large, monkeypatch):
    table, options = people(), {"k": 10, "l": 2, **QUASI, "keep": ["when"]}
    source = {"data": {"test": as_large(table), "id": "id"}}
    small, big = anonymise(table, id="id", **options), anonymise(source, **options)
    assert big.notes == small.notes
    assert big.table.to_csv() == small.table.to_csv()
    monkeypatch.setattr(equivalence, "MOST_COMBINATIONS", 100)
    with pytest.raises(InputError, match="over 100 different combinations"):
        anonymise(source, **options)
    monkeypatch.setattr(rows, "MOST_ROWS", 100)
    with pytest.raises(InputError, match="at most 100"):
        anonymise(source, **options)


def test_a_ledger_refuses_more_people_than_it_can_hold(as_large, monkeypatch, tmp_path):
    monkeypatch.setattr("reportgen.record.trainees.MOST_PEOPLE", 100)
    monkeypatch.setenv("REPORTGEN_LEDGER_KEY", "k" * 32)
    spec = {"ledger": str(tmp_path / "ledger.db")}
    with pytest.raises(InputError, match="at most 100 people"):
        run({}, people(), MODEL, data=DATA, train=as_large(people()), spec=spec, out=tmp_path / "pack")
