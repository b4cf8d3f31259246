"""What the first release stored must open, whole, in every later one.

`format-1.tar.xz` was written by commit eaccca3 and is never made again. It holds a signed pack, its amendment, the
job that built them, and a ledger of that job and of five more whose ids are spelt in other ways.
"""

import json
import re
import tarfile
from pathlib import Path

import pytest

import reportgen

TITLE = "Stored loans model"


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def holds_all_of(later, earlier):
    """Later formats may add fields, and may not lose or change one."""
    if isinstance(earlier, dict):
        return all(name in later and holds_all_of(later[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) == len(earlier) and all(map(holds_all_of, later, earlier))
    return later == earlier


def test_it_verifies_with_its_signature_and_its_model(stored, command):
    key = f"Risk={stored / 'risk.key.pub'}"
    code, said = command(
        "verify", stored / "pack", "--require", "Risk", "--key", key, "--model", stored / "model.skops"
    )
    assert code == 0, said
    assert reportgen.verify(stored / "pack-r1") == []


def test_an_edit_to_it_is_still_noticed(stored):
    page = stored / "pack" / "pack.html"
    page.write_bytes(page.read_bytes().replace(b"Fail", b"Pass"))
    assert "pack.html" in " ".join(reportgen.verify(stored / "pack"))


@pytest.mark.parametrize("name", ["pack", "pack-r1"])
def test_it_renders_whole(stored, name):
    reportgen.redraw(stored / name, out=stored / "drawn", formats="html")
    earlier = results_in(stored / name)
    assert holds_all_of(results_in(stored / "drawn"), earlier)
    page = (stored / "drawn" / "pack.html").read_text()
    assert TITLE in page
    assert all(f'id="{section["id"]}"' in page for section in earlier["sections"] if section["check"])
    assert reportgen.verify(stored / "drawn") == []


def test_it_is_amended_and_keeps_its_figures(stored):
    (stored / "answers.yaml").write_text("harm: A loan is refused.\n")
    revision = reportgen.amend(
        stored / "pack-r1", declarations=stored / "answers.yaml", out=stored / "r2", formats="html"
    )
    assert revision.verdict == "fail"
    assert holds_all_of(results_in(stored / "r2")["measures"], results_in(stored / "pack")["measures"])
    page = (stored / "r2" / "pack.html").read_text()
    assert "A loan is refused." in page
    assert "To decide on small loans." in page


def test_it_serves_as_previous_and_diffs(stored, command):
    later = reportgen.build(
        stored / "spec.yaml",
        release="1.1",
        previous="pack",
        checks={"performance": {"limits": {"roc_auc": {"min": 0.5}}}},
        only="performance,fairness,changes",
        out=stored / "later",
        formats="html",
    )
    assert later.provenance["previous"]["release"] == "1.0"
    assert any(finding.check == "changes" and finding.holds_release for finding in later.findings)
    _, said = command("diff", stored / "pack", stored / "later")
    assert "0.95" in said


@pytest.mark.parametrize(
    ("typed", "release"),
    [
        ("130692544", "1.0"),
        ("1130692544", "commas"),
        ("30692544", "points"),
        ("000007", "zeros"),
        ("c000003", "codes"),
        ("500", "floats"),
        ("130 692 544", "1.0"),
        ("1,130,692,544", "commas"),
        ("30.692.544", "points"),
        ("500.0", "floats"),
    ],
)
def test_its_ledger_finds_each_person(stored, command, typed, release):
    code, said = command("erasure", typed, "--spec", stored / "spec.yaml", "--json")
    assert code == 0
    assert [entry["release"] for entry in json.loads(said)["affected"][typed]] == [release]


def test_it_is_made_again_from_its_spec_but_for_the_figures_whose_method_has_changed(stored):
    found = reportgen.examine(stored / "pack", spec=stored / "spec.yaml")
    assert found.problems and "built with reportgen 0.1.0" in found.notes[-1]
    now = reportgen.build(stored / "spec.yaml", out=False).measure_by_id
    changed = r"data/predictive_power|membership/|monitoring/(drift|moved_share)/.*feature:missed_payments"
    for was in json.loads((stored / "pack" / "results.json").read_text())["measures"]:
        if was["value"] is not None and not re.match(changed, was["id"]):
            assert now[was["id"]].value == pytest.approx(was["value"], rel=1e-5), was["id"]
