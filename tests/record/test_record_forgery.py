"""A pack that was altered and sealed again does not verify, and no command damages one."""

import json
import signal
import subprocess
import sys

import pytest

import reportgen
from reportgen import InputError
from reportgen.commands.anonymise import anonymise
from reportgen.record.manifest import canonical, sha256


def forge(pack, edits=(), **claims):
    for name, old, new in edits:
        assert old in (pack / name).read_bytes()
        (pack / name).write_bytes((pack / name).read_bytes().replace(old, new))
    manifest = json.loads((pack / "manifest.json").read_text()) | claims
    del manifest["digest"]
    manifest["files"] = {name: sha256((pack / name).read_bytes()) for name in manifest["files"]}
    (pack / "manifest.json").write_bytes(canonical({**manifest, "digest": sha256(canonical(manifest))}))


@pytest.mark.parametrize("claim", [{"verdict": "pass"}, {"release": "2.0"}, {"inputs": {"id": "x"}}])
def test_the_manifest_must_say_what_the_results_do(pack, command, claim):
    forge(pack, **claim)
    code, said = command("verify", pack)
    assert code == 1 and f"disagree on the {min(claim)}" in said and "verdict: pass" not in said


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("pack.html", b"needs review", b"is fine"), "pack.html is not what results.json gives"),
        (("measures.csv", b",pass,", b",fail,"), "measures.csv is not what results.json gives"),
        (("results.json", b"needs review", b"is fine"), "`summary` in results.json"),
        (("results.json", b'"declarations": {', b'"declarations": {"owner": "Risk", '), "not those of the spec"),
    ],
)
def test_making_it_again_shows_an_edit(built, pack, edit, says):
    assert reportgen.verify(pack, spec=built.parent / "spec.yaml") == []
    forge(pack, [edit])
    assert reportgen.verify(pack) == []
    assert says in " ".join(reportgen.verify(pack, spec=built.parent / "spec.yaml"))


def test_every_document_is_drawn_again_alike(job):
    job.build("pack", formats="all")
    assert reportgen.verify(job.folder / "pack", spec=job.spec) == []


def test_another_releases_wording_is_said_not_to_be_compared(pack, built, monkeypatch):
    monkeypatch.setattr("reportgen.commands.verify.library_versions", lambda: {"reportgen": "9.0"})
    found = reportgen.examine(pack, spec=built.parent / "spec.yaml")
    assert found.problems == [] and "NOT compared: it names reportgen" in found.notes[-1]


def test_a_key_that_is_given_must_have_signed(pack, tmp_path):
    risk, legal = (reportgen.keygen(tmp_path / name) for name in ("risk", "legal"))
    assert "Nobody has signed as Risk" in reportgen.verify(pack, keys={"Risk": risk})[0]
    reportgen.sign(pack, key=tmp_path / "risk", name="Head of risk", role="Risk", decision="approve")
    assert reportgen.verify(pack, keys={"Risk": risk}) == []
    assert reportgen.verify(pack, keys={"Risk": legal})
    assert reportgen.verify(pack, keys={"Risk": risk, "Legal": legal}, require="Risk") == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_a_kill_while_signing_leaves_the_pack_intact(pack, tmp_path):
    reportgen.keygen(tmp_path / "key")
    code = """
import os, sys, reportgen
from reportgen.record import writing
real = open
def dying(*given, **options):
    real(*given, **options)
    os.kill(os.getpid(), 9)
writing.open = dying
reportgen.sign(sys.argv[1], key=sys.argv[2], name="Head of risk", role="Risk", decision="approve")
"""
    assert subprocess.run([sys.executable, "-c", code, pack, tmp_path / "key"]).returncode == -signal.SIGKILL
    assert reportgen.verify(pack) == []


def test_replace_spares_the_previous_pack_and_an_edited_one(job, contents):
    pack = job.build("pack", formats="html").folder
    with pytest.raises(InputError, match="the last release's pack"):
        job.build("pack", replace=True, previous="pack")
    (pack / "pack.html").write_text("With the reviewer's notes")
    before = contents(pack)
    with pytest.raises(InputError, match=r"was edited \(pack.html was changed\)"):
        job.build("pack", replace=True)
    assert contents(pack) == before


@pytest.mark.parametrize("place", ["rows.csv", "sub/deeper/rows.csv"])
def test_no_rows_are_written_into_a_pack(job, pack, place):
    (pack / "manifest.json").write_text("{}")  # Even a damaged one is forwarded.
    with pytest.raises(InputError, match="is inside the pack"):
        anonymise(job.table, k=5, quasi_identifiers=["sex"], out=pack / place)
    assert not (pack / place).exists()


def test_a_function_whose_coefficients_changed_is_another_model(job, command):
    code = "import os\ndef chance(rows): return rows.score * float(open(os.path.dirname(__file__) + '/k').read())"
    (job.folder / "card_of_points.py").write_text(code)
    job.write(model={"call": "card_of_points:chance", "threshold": 0.5})

    def built(name, factor):
        (job.folder / "k").write_text(factor)
        return job.build(name, trust=True).folder

    first, same, other = built("first", "1"), built("same", "1"), built("other", "0.9")
    assert "The same." in command("diff", first, same)[1].split("Model")[1][:30]
    assert "gives other results" in command("diff", first, other)[1]
    model = job.folder / "card_of_points.py"
    assert "may have changed" in reportgen.verify(first, model_file=model)[0]
    assert "gives other results" in reportgen.verify(first, model_file=model, spec=job.spec, trust=True)[0]
    assert reportgen.verify(other, model_file=model, spec=job.spec, trust=True) == []
    job.table[:900].to_csv(job.folder / "test.csv", index=False)
    assert "is not known" in " ".join(command("diff", first, built("later", "0.9"))[1].split())
