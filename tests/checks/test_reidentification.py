import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy, wasserstein_distance
from support import finding, measure, run, value

from reportgen import InputError
from reportgen.analysis.equivalence import Combinations, Mix
from reportgen.data.coding import combine
from reportgen.data.dataset import Dataset
from reportgen.results import TableRecord


def audit(table, quasi, sensitive=(), *, data=None, tables=None, **options):
    options = {"quasi_identifiers": quasi, "sensitive": list(sensitive), **options}
    return run({"reidentification": options}, table, data=data, spec={"stage": "design"}, **(tables or {}))


def own_findings(pack):
    return [each for each in pack.findings if each.check == "reidentification"]


def test_the_worked_release(public_data):
    table, quasi = public_data / "worked/release.csv", ["postcode", "birth_year", "sex"]
    pack = audit(table, quasi, ["condition"], ladder=[{"birth_year": 10}, {"sex": "remove"}])
    assert [value(pack, name) for name in ("k", "unique_count", "unique_share")] == [1, 53, 0.0265]
    assert [value(pack, "k", variant=step) for step in ("step 1", "step 2")] == [16, 35]
    assert round(value(pack, "top_share", feature="condition", variant="step 1"), 2) == 0.83
    assert value(pack, "unique_share", feature="birth_year", variant="so far") == 0
    assert value(audit(table, ["postcode", "sex"]), "unique_count") == 0
    assert max(m.value for m in audit(table, quasi).measures if m.metric == "k") == 16


@pytest.mark.parametrize(
    ("k", "rows", "classes", "t"), [(3, 18_203, 2_837, 0.713564), (10, 7_303, 462, 0.634945), (20, 2_428, 89, 0.668451)]
)
def test_the_published_adult_table(public_data, k, rows, classes, t):
    places = {0: "age", 3: "education", 6: "occupation", 7: "relationship", 9: "sex", 13: "country", 14: "income"}
    adult = pd.read_csv(public_data / "adult.data", header=None, skipinitialspace=True, na_values="?", usecols=places)
    adult, quasi = adult.rename(columns=places), list(places.values())[:-1]
    whole = audit(adult, quasi, target_k=k)
    assert [value(whole, name) for name in ("k", "classes", "unique_count")] == [1, 15_093, 10_154]
    assert round(len(adult) * (1 - value(whole, "at_risk_share"))) == rows
    kept = audit(adult[adult.groupby(quasi, dropna=False)["income"].transform("size") >= k], quasi, ["income"])
    assert (value(kept, "k"), value(kept, "classes"), value(kept, "l", feature="income")) == (k, classes, 1)
    assert value(kept, "t", feature="income") == pytest.approx(t, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_k_l_and_t_equal_pycanon(seed):
    anonymity = pytest.importorskip("pycanon.anonymity")
    rng = np.random.default_rng(seed)
    rows = rng.integers(15, 300)
    table = pd.DataFrame(
        {
            "a": rng.integers(0, rng.integers(2, 5), rows),
            "b": rng.choice(["x", "y", "z"], rows),
            "word": rng.choice(list("pqrst"), rows, p=rng.dirichlet(np.full(5, 3))),
            "amount": rng.integers(0, rng.integers(2, 12), rows) ** 2,
        }
    )
    pack, quasi = audit(table, ["a", "b"], ["word", "amount"]), ["a", "b"]
    assert value(pack, "k") == anonymity.k_anonymity(table, quasi)
    for name in ("word", "amount"):
        assert value(pack, "l", feature=name) == anonymity.l_diversity(table, quasi, [name])
        assert value(pack, "t", feature=name) == pytest.approx(anonymity.t_closeness(table, quasi, [name]))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), min_size=1, max_size=60))
def test_the_ordered_distance_is_wassersteins(pairs):
    classes, values = (combine([np.array(column)]) for column in zip(*pairs, strict=True))
    expected = [wasserstein_distance(values[classes == c], values) / max(values.max(), 1) for c in np.unique(classes)]
    assert Mix.of(classes, values, np.ones(len(pairs))).distance(ordered=True) == pytest.approx(expected)


def test_many_wide_columns_do_not_overflow():
    columns = np.random.default_rng(0).integers(0, 1_000_000, (12, 50)).repeat(2, axis=1)
    assert (combine(columns) == np.unique(columns.T, axis=0, return_inverse=True)[1].ravel()).all()


@pytest.mark.parametrize("kind", ["float64", "Int64", "string", "category", "boolean", "datetime64[ns]"])
def test_a_blank_is_a_value_in_every_type(kind):
    cells = pd.Series([0] * 5 + [1] * 4 + [None], dtype="Int64")
    table = pd.DataFrame({"a": pd.to_datetime(cells, unit="D") if "date" in kind else cells.astype(kind), "s": 1})
    pack = audit(table, ["a"], ["s"])
    assert [value(pack, name) for name in ("k", "classes", "unique_count", "average_risk")] == [1, 3, 1, 0.3]


def test_rows_of_one_person_do_not_hide_them():
    table = pd.DataFrame({"id": ["a"] * 6 + ["b", "c", None, None], "zip": ["N1"] * 6 + ["N2"] * 4})
    assert value(audit(table, ["zip"]), "k") == 4
    pack = audit(table, ["zip"], data={"id": "id"})
    assert (value(pack, "k"), value(pack, "unique_count"), measure(pack, "k").n) == (1, 1, 5)


def test_unique_people_are_a_concern_only_in_a_shared_table():
    table = pd.DataFrame({"age": np.arange(40), "sex": ["F", "M"] * 20})
    assert not own_findings(audit(table, ["age"], tables={"train": table}))
    (concern,) = own_findings(audit(table, ["age"], tables={"shared": table}))
    assert (concern.metric, concern.dataset, concern.status) == ("unique_count", "shared", "concern")
    assert not own_findings(audit(table, ["age", "sex"], tables={"shared": table[["sex"]]}))
    assert finding(audit(table, ["age"], tables={"shared": table[["sex"]]}), "k").holds_release
    (failure,) = own_findings(
        audit(table, ["age"], tables={"shared": table}, limits={"k": {"min": 5, "dataset": "shared"}})
    )
    assert failure.status == "fail"


def test_the_ladder_reports_entropy_lost_and_stops_at_the_target():
    table = pd.DataFrame({"age": np.arange(20, 80).repeat(2), "sex": ["F", "M"] * 60})
    declared = audit(table, ["age", "sex"], ladder=[{"age": 10}])
    assert value(declared, "information_loss", variant="step 1") == pytest.approx(
        (1 - entropy([1] * 6) / entropy([1] * 60)) / 2
    )
    assert [m.value for m in audit(table, ["age", "sex"]).measures if m.metric == "k"] == [1, 2, 5, 10]


def test_no_value_of_the_data_reaches_the_pack():
    table = pd.DataFrame({"zip": ["QQ1"] * 30 + ["QQ2", "QQ3"], "ill": ["gout"] * 31 + ["yaws"]})
    assert not any(word in repr(audit(table, ["zip"], ["ill"]).results) for word in ("QQ", "gout", "yaws"))


def test_a_lazy_table_gives_the_same_classes():
    table = pd.DataFrame({"id": [1, 1, 2, 3, 4], "a": [0.5, 0.5, np.nan, np.nan, np.nan]})
    record = TableRecord(role="test", name="t", sha256="", rows=5, columns=2)
    cells = Combinations.of(Dataset("test", nw.from_native(duckdb.from_df(table)), record), ["a"], "id")
    assert cells.sizes(cells.field("a").codes).tolist() == [1, 3]


def test_what_is_missing_or_wrong_is_named():
    table = pd.DataFrame({"a": ["x", "y"], "b": [1, 2]})
    (gap,) = own_findings(audit(table, []))
    assert "quasi_identifiers" in gap.message and not gap.holds_release
    with pytest.raises(InputError, match="listed twice"):
        audit(table, ["a"], ["a"])
    with pytest.raises(InputError, match="needs numbers"):
        audit(table, ["a"], ladder=[{"a": 10}])
