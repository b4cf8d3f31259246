import itertools
import math
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from reportgen import InputError
from reportgen.cli import app
from reportgen.commands.anonymise import anonymise

QUASI = ["age", "postcode", "sex"]


def people(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": np.where(rng.random(rows) < 0.04, np.nan, rng.integers(18, 90, rows)),
            "postcode": [
                f"{a}{b}" for a, b in zip(rng.choice(["N", "SE"], rows), rng.integers(10, 30, rows), strict=True)
            ],
            "sex": rng.choice(["F", "M", None], rows, p=[0.49, 0.49, 0.02]),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
            "illness": rng.choice(["none", "flu", "gout", "asthma"], rows, p=[0.6, 0.2, 0.1, 0.1]),
        }
    )


@pytest.mark.parametrize(
    ("k", "diversity", "kind"), [(2, None, "csv"), (5, 2, "csv"), (10, 3, "parquet"), (40, 4, "csv")]
)
def test_the_file_read_back_has_the_k_and_l_asked_for(tmp_path, k, diversity, kind):
    anonymity = pytest.importorskip("pycanon.anonymity")
    out, quasi = tmp_path / f"out.{kind}", [*QUASI, "joined"]
    release = anonymise(people(seed=k), out=out, k=k, l=diversity, quasi_identifiers=quasi, sensitive="illness")
    table = pd.read_csv(out) if kind == "csv" else pd.read_parquet(out)
    assert list(table) == [*quasi, "illness"] and table.notna().all(axis=None)
    assert len(table) == 600 - release.figures["suppressed"] >= 570
    assert anonymity.k_anonymity(table, quasi) == release.figures["k"] >= k
    if diversity:
        assert anonymity.l_diversity(table, quasi, ["illness"]) == release.figures["l"] >= diversity


@pytest.mark.parametrize("seed", range(4))
def test_no_other_generalisation_loses_less(seed):
    table = pd.DataFrame(np.random.default_rng(seed).binomial(40, 0.4, (300, 3)), columns=list("abc"))

    def bits(column):
        return -np.log2(column.map(column.value_counts(normalize=True)))

    losses = []
    for widths in itertools.product([1, 2, 5, 10, 1000], repeat=3):
        coarse = table // list(widths)
        kept = coarse.groupby(list("abc"))["a"].transform("size") >= 5
        if kept.sum() >= 270:
            losses.append(1 - np.mean([bits(coarse[c])[kept].sum() / bits(table[c]).sum() for c in "abc"]))
    ways = {name: [2, 5, 10] for name in "abc"}
    release = anonymise(table, k=5, quasi_identifiers=list("abc"), generalise=ways, max_suppressed=0.1)
    assert release.figures["information_loss"] == pytest.approx(min(losses))


def test_rows_keep_their_values_and_lose_their_order():
    table = people().assign(true_age=lambda t: t["age"])
    options = {
        "k": 5,
        "quasi_identifiers": ["age"],
        "keep": ["true_age"],
        "generalise": {"age": 10},
        "max_suppressed": 0,
    }
    released = anonymise(table, **options).table
    assert released.equals(anonymise(table[::-1], **options).table)
    bands = [f"{age // 10 * 10:g} to under {age // 10 * 10 + 10:g}" for age in released["true_age"].dropna()]
    assert released["age"].tolist() == bands + ["(blank)"] * table["age"].isna().sum()


def test_declared_groups_and_formulas(tmp_path):
    table = pd.DataFrame({"land": ["FR", "de", "ES", "US", "CA", "JP"], "note": "=1+1"})
    ways = {"land": {"groups": {"Europe": ["FR", "DE", "ES"]}}}
    anonymise(table, out=tmp_path / "o.csv", k=3, quasi_identifiers="land", keep="note", generalise=ways)
    assert pd.read_csv(tmp_path / "o.csv").value_counts().to_dict() == {("Europe", "'=1+1"): 3, ("(other)", "'=1+1"): 3}


def test_neither_repeated_rows_nor_blanks_nor_spellings_make_a_class_safe():
    table = pd.DataFrame({"id": [1, 1, 1, 2, 3, 4], "zip": list("aaabbb"), "ill": ["HIV", "hiv", None, "x", "y", "y"]})
    options = {"k": 3, "quasi_identifiers": "zip", "max_suppressed": 0.5}
    assert len(anonymise(table, **options).table) == 6
    assert anonymise(table, id="id", **options).table["zip"].tolist() == ["b"] * 3
    assert anonymise(table, l=2, sensitive="ill", **options).table["zip"].tolist() == ["b"] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 5000}, "only 600 people"),
        ({"l": 9, "sensitive": "illness"}, "only 4 different values"),
        ({"l": 2}, "needs `sensitive`"),
        ({"keep": "id", "id": "id"}, "identifies people"),
        ({"keep": "ilness"}, "Did you mean 'illness'"),
        ({"generalise": {"sex": "year"}}, "needs dates"),
        ({"epsilon": 1}, "Keep one kind"),
        ({"table": "train"}, "no train table"),
        ({"out": "out.xlsx"}, "ends in .csv"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        anonymise(people(), **{"k": 5, "quasi_identifiers": QUASI, **options})


def test_the_command_takes_the_checks_columns_and_loses_nothing(tmp_path):
    people().to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "spec.yaml").write_text(
        "title: t\nrelease: 1\ndata: {test: people.csv}\nmodel: absent.joblib\n"
        "checks: {reidentification: {quasi_identifiers: [age, sex], sensitive: illness}}\n"
    )

    def command(name, *more):
        return CliRunner().invoke(app, ["anonymise", str(tmp_path / "spec.yaml"), "--out", str(tmp_path / name), *more])

    assert "Add an `anonymise` block" in str(command("out.csv").exception)
    assert command("out.csv", "--k", "7").exit_code == 0
    assert pd.read_csv(tmp_path / "out.csv").groupby(["age", "sex"]).size().min() >= 7
    assert "already exists" in str(command("out.csv", "--k", "7").exception)
    assert "would be lost" in str(command("people.csv", "--k", "7", "--replace").exception)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "people.csv", "spec.yaml"]


def test_noise_is_fresh_and_as_large_as_epsilon_demands():
    """The noise cannot be seeded, so each bound is over six standard errors wide."""
    pytest.importorskip("opendp")
    table = pd.DataFrame({"cell": np.arange(3000).repeat(60)})
    first, second = (anonymise(table, epsilon=1, rows_per_person=2, counts={"cell": list(range(3000))}) for _ in "ab")
    errors, ratio = first.table["noisy_count"][:-1] - 60, math.exp(-1 / 2)
    assert not first.table.equals(second.table)
    assert errors.abs().mean() == pytest.approx(2 * ratio / (1 - ratio**2), abs=0.25)
    assert first.figures["margin"] == next(m for m in itertools.count() if 2 * ratio ** (m + 1) / (1 + ratio) <= 0.05)
    assert (errors.abs() <= first.figures["margin"]).mean() > 0.935


def test_categories_come_from_the_spec_and_each_person_counts_once():
    pytest.importorskip("opendp")
    table = pd.DataFrame({"id": [0] * 50 + [1, 2, 3], "sex": ["F"] * 51 + ["secret", None], "age": 30})
    # At this epsilon the chance of any noise at all is under one in ten million.
    release = anonymise(table, id="id", epsilon=20, counts={"sex": ["f", "M"], "age": {"bins": [30]}})
    counts = release.table.set_index(["sex", "age"])["noisy_count"]
    assert len(counts) == 9 and counts[counts > 0].to_dict() == {("f", "30 and over"): 2, ("(other)", "30 and over"): 2}
    with pytest.raises(InputError, match="would give people away"):
        anonymise(table, epsilon=1, counts={"sex": {}})


def test_without_opendp_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.prelude", None)
    with pytest.raises(InputError, match=r"reportgen\[opendp\]"):
        anonymise(people(), epsilon=1, counts={"sex": ["F"]})
