import json
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen import InputError
from reportgen.record.ledger import spelling

KEY = "0123456789abcdef" * 2

WRITER = """
import os, sys
from dataclasses import replace
from pathlib import Path
from reportgen.record.ledger import Ledger, Release

path, name, people, last = sys.argv[1:]
ledger = Ledger.at(Path(path), None)
about = dict(title="Loans", model=None, id_column="id", rows_without_id=0, retraining_policy=None)

def until_killed(hashes):
    for index, each in enumerate(hashes):
        if index == int(last):
            os._exit(9)
        yield each

names = [f"{name}.{turn}" for turn in range(1 if int(last) >= 0 else 5)]
ids = {each: ["all", *(f"{each}-{n}" for n in range(int(people)))] for each in names}
entries = [ledger.entry(Release(release=each, **about), ids[each]) for each in names]
print(flush=True)
sys.stdin.read()
for entry in entries:
    ledger.add(replace(entry, people=until_killed(entry.people)), "2027-01-15")
"""


@pytest.fixture
def train(job, monkeypatch):
    monkeypatch.setenv("REPORTGEN_LEDGER_KEY", KEY)

    def build(ids, release="1.0", out=None, **keys):
        job.table.head(len(ids)).assign(id=ids).to_parquet(job.folder / "train.parquet")
        job.write(data={"train": "train.parquet", "id": "id"}, release=release, **{"ledger": "ledger.db", **keys})
        return job.build(out)

    return build


def releases(job, *ids):
    found = reportgen.erasure(ids, ledger=job.folder / "ledger.db")
    return [[each.release for each in affected] for affected in found.affected.values()]


def writers(job, *arguments):
    """Processes that all start to write at the same moment."""
    pipe, command = subprocess.PIPE, [sys.executable, "-c", WRITER, job.folder / "ledger.db"]
    started = [subprocess.Popen([*command, *map(str, each)], stdin=pipe, stdout=pipe) for each in arguments]
    for process in started:
        with process.stdout:
            process.stdout.readline()
    for process in started:
        process.stdin.close()
    return [process.wait() for process in started]


def test_it_lists_the_releases_and_their_policy(job, train, command, contents):
    first = train(["marker-a", "marker-b"], out="pack", governance={"retraining_policy": "Retrain within 90 days."})
    train(["marker-b", "marker-c", None], "2.0")
    assert releases(job, "marker-a", "marker-b", "marker-c", "marker-d") == [["1.0"], ["1.0", "2.0"], ["2.0"], []]
    code, said = command("erasure", "marker-b", "marker-d", "--spec", job.spec)
    assert code == 0
    for words in ("Retrain within 90 days.", "none declared", "marker-d: in no training", "1 training row with no id"):
        assert words in said
    job.write(ledger="ledger.db", governance={"retraining_policy": "Retrain yearly."})
    assert "now declares this retraining policy: Retrain yearly." in command("erasure", "x", "--spec", job.spec)[1]
    answer = json.loads(command("erasure", "marker-a", "--spec", job.spec, "--json")[1])
    assert answer["affected"]["marker-a"][0]["entry"] == first.provenance["ledger"]
    with closing(sqlite3.connect(job.folder / "ledger.db")) as database:
        hashes = [person.hex().encode() for (person,) in database.execute("SELECT person FROM people")]
    forwarded, kept = b"".join(contents(first.folder).values()), (job.folder / "ledger.db").read_bytes()
    assert not any(secret in forwarded for secret in (b"marker-", b"ledger.db", KEY.encode(), *hashes))
    assert not any(secret in kept for secret in (b"marker-", KEY.encode()))


@pytest.mark.parametrize(
    "stored",
    [[7, 8], ["7", "8"], [7.0, None], ["7.0", "x"], ["007", "x"], pd.Categorical([7, 8]), pd.array([7, None], "Int64")],
    ids=str,
)
def test_ids_match_however_they_were_stored(job, train, stored):
    train(stored)
    for asked in (7, "7", 7.0, "7.0", " 7 ", Decimal("7.00")):
        assert releases(job, asked) == [["1.0"]]
    assert releases(job, 70, "7.5", -7) == [[], [], []]


@given(st.integers(-(2**53) + 1, 2**53 - 1), st.uuids())
def test_spellings_of_one_id_agree_and_neighbours_differ(number, unique: uuid.UUID):
    assert spelling(number) == spelling(float(number)) == spelling(f"{number:020}") != spelling(number + 1)
    assert spelling(unique) == spelling(str(unique).upper()) == spelling(unique.hex) == spelling(unique.bytes)


def test_long_ids_are_exact_or_refused(job, train):
    train([2**60 + 1, 2**60 + 3])
    assert releases(job, 2**60 + 1, 2**60 + 2) == [["1.0"], []]
    with pytest.raises(InputError, match="too large to be exact"):
        train([float(2**60), 0.5])


def test_a_rebuild_or_a_verification_adds_nothing(job, train):
    first, second = train([1, 2], out="one"), train([1, 2], out="two")
    assert first.provenance == second.provenance
    before = (job.folder / "ledger.db").read_bytes()
    assert reportgen.verify(first.folder, spec=job.spec) == []
    assert (job.folder / "ledger.db").read_bytes() == before
    assert releases(job, 1) == [["1.0"]]
    assert train([1, 3]).provenance["ledger"] != first.provenance["ledger"]


def test_a_wrong_key_is_an_error_and_never_not_found(job, train, monkeypatch, command):
    train([1, 2])
    for key, problem in ((KEY[::-1], "not the key of the ledger"), ("", "holds none"), ("short", "shorter")):
        monkeypatch.setenv("REPORTGEN_LEDGER_KEY", key)
        code, said = command("erasure", "1", "--spec", job.spec)
        assert (code, problem in said) == (2, True)
        with pytest.raises(InputError, match=problem):
            train([3], out="pack")
    assert not (job.folder / "pack").exists()
    (job.folder / "key").write_text(KEY + "\n")
    train([3], "2.0", ledger={"path": "ledger.db", "key_file": "key"})
    assert "Loans 2.0, built" in command("erasure", "3", "--spec", job.spec)[1]


@pytest.mark.parametrize(
    ("content", "problem"), [(None, "no ledger at"), (b"", "records no release"), (b"id\n1\n" * 99, "not a database")]
)
def test_a_missing_ledger_is_an_error(job, train, content, problem):
    if content is not None:
        (job.folder / "ledger.db").write_bytes(content)
    with pytest.raises(InputError, match=problem):
        releases(job, 1)
    assert (job.folder / "ledger.db").exists() == (content is not None)


def test_a_ledger_needs_ids_and_a_place_of_its_own(job, train):
    with pytest.raises(InputError, match="No training row has a value"):
        train([None, None])
    (job.folder / "pack").mkdir()
    with pytest.raises(InputError, match="inside the pack"):
        train([1], out="pack", ledger="pack/ledger.db")
    with closing(sqlite3.connect(job.folder / "other.db")) as database:
        database.execute("CREATE TABLE customers (id)")
    with pytest.raises(InputError, match="not a ledger"):
        train([1], ledger="other.db")
    job.write(ledger="ledger.db")
    with pytest.raises(InputError, match=r"ledger: .*Set `data\.train`"):
        job.build()


def test_concurrent_builds_lose_nothing(job, train):
    assert writers(job, *((name, 500, -1) for name in "abcd")) == [0] * 4
    names = [f"{name}.{turn}" for name in "abcd" for turn in range(5)]
    assert sorted(releases(job, "all")[0]) == names
    assert releases(job, *(f"{name}-499" for name in names)) == [[name] for name in names]


def test_an_interrupted_build_leaves_the_ledger_as_it_was(job, train):
    """The second is killed so late that SQLite has already written into the file."""
    assert writers(job, ("first", 10, 5)) == [9]
    train(["all"])
    size = (job.folder / "ledger.db").stat().st_size
    assert writers(job, ("killed", 120_000, 119_000)) == [9]
    assert (job.folder / "ledger.db").stat().st_size > size
    assert releases(job, "all", "killed.0-1", "first.0-1") == [["1.0"], [], []]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [("130 692 544", "130692544"), ("30.692.544", "30.692.544"), ("1e+05", "100000"), ("1,200", "1200")],
)
def test_an_id_with_separators_is_found_either_way(job, monkeypatch, stored, asked):
    monkeypatch.setenv("REPORTGEN_LEDGER_KEY", "k" * 32)
    job.table.assign(id=[stored, *(f"{n:,}".replace(",", " ") for n in range(2000, 3499))]).to_csv(
        job.folder / "train.csv", index=False
    )
    job.write(data={"train": "train.csv", "id": "id"}, ledger="ledger.db")
    job.build()
    found = reportgen.erasure([stored, asked, "7"], spec=job.spec).affected
    assert [len(found[each]) for each in (stored, asked, "7")] == [1, 1, 0]
