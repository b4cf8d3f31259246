import hashlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys

import joblib
import pytest
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen import InputError
from reportgen.record import writing
from reportgen.record.manifest import MANIFEST, make_manifest, read_results


def hashed(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def reseal(folder, contents):
    """What anyone who can edit a pack can also do."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    files = {name: content for name, content in contents(folder).items() if name in manifest["files"]}
    stored = json.loads(files["results.json"])
    about = type("Stored", (), stored)
    (folder / MANIFEST).write_bytes(make_manifest(about, files))


def test_manifest_ties_the_pack_to_its_inputs(job):
    git = ["git", "-C", job.folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    first = job.build("first")
    job.write(previous="first", release="1.1", seed=5)
    second = job.build("second")
    manifest = json.loads((second.folder / MANIFEST).read_bytes())
    inputs = manifest["inputs"]
    assert inputs == second.provenance == json.loads((second.folder / "results.json").read_bytes())["provenance"]
    assert (inputs["spec"], inputs["tables"][0]["sha256"]) == (hashed(job.spec), hashed(job.folder / "test.csv"))
    assert manifest["files"] == {name: hashed(second.folder / name) for name in ("results.json", "measures.csv")}
    assert inputs["git_commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert inputs["previous"]["digest"] == json.loads((first.folder / MANIFEST).read_bytes())["digest"]
    assert (inputs["seed"], inputs["libraries"]["numpy"]) == (5, sys.modules["numpy"].__version__)
    assert inputs["id"] != first.provenance["id"]
    assert reportgen.verify(second.folder, spec=job.spec) == []


def test_verify_checks_the_model_file_without_running_it(job, pack, command):
    path = job.folder / "model.joblib"
    joblib.dump(LogisticRegression().fit(job.table[["score"]], job.table.y), path)
    job.write(model="model.joblib")
    own = job.build("own", trust=True)
    assert own.provenance["model"]["sha256"] == hashed(path)
    assert command("verify", own.folder, "--model", path)[0] == 0
    assert command("verify", pack, "--model", path)[0] == 1
    path.write_bytes(path.read_bytes() + b" ")
    assert "is not the model file" in command("verify", own.folder, "--model", path)[1]


def test_a_previous_pack_must_be_intact(job):
    (job.build("first").folder / "measures.csv").write_text("edited")
    job.write(previous="first")
    with pytest.raises(InputError, match=r"spec.yaml:\d+: previous: .*measures.csv was changed"):
        job.build()


def test_builds_from_two_folders_and_a_redrawing_give_the_same_bytes(new_job, tmp_path, contents, monkeypatch):
    one = new_job(tmp_path / "one").build("pack", formats="html,xlsx").folder
    monkeypatch.chdir(new_job(tmp_path / "somewhere" / "else").folder)
    other = reportgen.build("spec.yaml", out="out", formats="html,xlsx").folder
    assert contents(one) == contents(other)
    assert not any(str(tmp_path).encode() in content for content in contents(one).values())
    redrawn = reportgen.redraw(one, out=tmp_path / "redrawn", formats="html,xlsx").folder
    assert contents(redrawn) | {MANIFEST: b""} == contents(one) | {MANIFEST: b""}
    link = json.loads((redrawn / MANIFEST).read_bytes())["redrawn"]["from"]
    assert link["digest"] == reportgen.examine(one).manifest["digest"]
    assert reportgen.verify(redrawn) == []


def test_render_writes_only_into_a_new_folder(pack, tmp_path, command, contents):
    before = contents(pack)
    assert command("render", pack, "--out", pack)[0] == 2
    assert "inside the pack" in command("render", pack, "--out", pack / "again")[1]
    assert command("render", pack, "--out", tmp_path / "new", "--format", "card-md")[0] == 0
    assert (tmp_path / "new" / "model-card.md").exists()
    assert contents(pack) == before


def test_changing_any_one_byte_fails_verify(pack, tmp_path):
    """Every byte of the manifest and the signature, which guard themselves, and a sample of the files they guard."""
    reportgen.keygen(tmp_path / "key")
    reportgen.sign(pack, key=tmp_path / "key", name="A signer", role="Risk", decision="approve")
    rng = random.Random(0)
    for path in pack.iterdir():
        content = path.read_bytes()
        is_guard = path.name.startswith(("manifest", "signature"))
        for place in range(len(content)) if is_guard else [0, len(content) - 1, *rng.sample(range(len(content)), 20)]:
            changed = bytearray(content)
            changed[place] ^= 1 << rng.randrange(8)
            path.write_bytes(changed)
            assert reportgen.verify(pack) == [f"{path.name} was changed"]
        path.write_bytes(content)
    assert reportgen.verify(pack) == []


def test_verify_names_each_file_and_says_what_it_cannot_prove(pack, command):
    code, said = command("verify", pack)
    assert code == 0
    assert "unsigned" in said
    assert "do not show who made the pack" in said
    (pack / "pack.html").unlink()
    (pack / "extra").mkdir()
    (pack / "measures.csv").write_text("")
    code, said = command("verify", pack)
    assert code == 1
    assert said.split("\n  ")[1:] == ["extra was added", "measures.csv was changed", "pack.html is missing\n"]
    with pytest.raises(InputError, match="not an intact pack"):
        read_results(pack)
    assert command("verify", pack / "nowhere")[0] == 2


def test_recomputing_finds_what_a_new_seal_hides(job, contents, command):
    job.bias()
    pack = job.build("pack")
    code, said = command("verify", pack.folder, "--spec", job.spec)
    assert code == 0
    assert f"all {len(pack.measures)} measures" in said
    original = (pack.folder / "results.json").read_text()
    ratio = pack.measure_by_id["fairness/impact_ratio/test/sex=F"]
    for old, new, problem in [
        (repr(ratio.value), "0.95", f"{ratio.id}: the value is 0.95 in the pack"),
        ('"status": "fail"', '"status": "pass"', f"{ratio.id} is judged differently"),
        ('"verdict": "fail"', '"verdict": "pass"', "should be fail"),
    ]:
        (pack.folder / "results.json").write_text(original.replace(old, new))
        reseal(pack.folder, contents)
        assert reportgen.verify(pack.folder) == []
        assert problem in "\n".join(reportgen.verify(pack.folder, spec=job.spec))


def test_recomputing_names_the_input_that_differs(job):
    pack = job.build("pack", only="performance").folder
    assert reportgen.verify(pack, spec=job.spec) == []
    job.bias()
    job.write(title="Other")
    assert reportgen.verify(pack, spec=job.spec)[:2] == [
        "The spec is not the one that built the pack",
        "The test table is not the one in the pack",
    ]


def test_recomputing_years_later_measures_as_of_the_build(job, monkeypatch):
    job.table.assign(day="2027-01-01").to_csv(job.folder / "test.csv", index=False)
    job.write(data={"time": "day"}, checks={"minimisation": {"retention_days": 30}})
    pack = job.build("pack")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
    assert reportgen.verify(pack.folder, spec=job.spec) == []
    assert job.build().measures != pack.measures


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and a file system that can swap two folders")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("is_replacing", [True, False])
def test_a_kill_before_any_line_of_the_writing_leaves_one_whole_pack(pack, job, contents, is_replacing):
    old, new = contents(pack) if is_replacing else None, contents(job.build("new").folder)
    seen = []
    for last in itertools.count():
        target = job.folder / str(last) / "pack"
        if old:
            target.mkdir(parents=True)
            for name, content in old.items():
                (target / name).write_bytes(content)
        if not (child := os.fork()):
            lines = itertools.count()

            def trace(frame, event, _, lines=lines, last=last):
                if frame.f_code.co_filename != writing.__file__:
                    return None
                if event == "line" and next(lines) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
                return trace

            try:
                sys.settrace(trace)
                writing.write_pack(target, new, replace=True)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1] != 0
        seen.append([old, new].index(contents(target) if target.exists() else None))
        if not was_killed:
            break
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)


def test_replacing_works_where_folders_cannot_be_swapped(pack, job, contents, monkeypatch):
    new = contents(job.build("new").folder)
    monkeypatch.setattr(writing.ctypes, "CDLL", lambda *_, **__: None)
    writing.write_pack(pack, new, replace=True)
    assert contents(pack) == new
    assert {path.name for path in pack.parent.iterdir()} == {"pack", "job"}


def test_a_signature_is_never_lost_to_a_replacement(pack, job, contents, monkeypatch):
    """Not even one that arrives after the last look at the folder."""
    reportgen.keygen(job.folder / "key")
    look = writing.check_destination

    def look_then_sign(folder, replace):
        look(folder, replace=replace)
        reportgen.sign(pack, key=job.folder / "key", name="A signer", role="Risk", decision="reject")

    monkeypatch.setattr(writing, "check_destination", look_then_sign)
    before = contents(pack)
    for _ in ("signed during the build", "signed before it"):
        with pytest.raises(InputError, match="1 signature, and a signed pack is never replaced"):
            job.build(pack, replace=True)
    assert contents(pack).items() > before.items()
    assert len(reportgen.examine(pack).signatures) == 1


def test_a_full_disk_leaves_the_earlier_pack_and_no_litter(pack, job, contents, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = contents(pack)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        job.build(pack, replace=True)
    assert contents(pack) == before
    assert {path.name for path in pack.parent.iterdir()} == {"pack", "job"}
