"""The command line, as a user meets it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
from ruamel.yaml import YAML
from support import DECLARED, scored, selections

import reportgen
from reportgen import cli, pipeline
from reportgen.core.check import NAMES

ROOT = Path(__file__).parent.parent


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REPORTGEN_DEBUG", raising=False)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["reportgen", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def write_spec(selected=900, governance=DECLARED):
    selections(A=(900, 3000), B=(selected, 3000)).to_csv("people.csv", index=False)
    spec = {
        "title": "Model",
        "release": "../1.0",
        "data": {"test": "people.csv", "favourable": 1},
        "model": {"decision": "selected"},
        "protected": ["group"],
        "checks": {"fairness": {"definition": "demographic_parity"}},
        "governance": governance,
    }
    Path("spec.yaml").write_text(json.dumps(spec))


@pytest.mark.parametrize(
    ("selected", "governance", "codes"), [(900, DECLARED, [0, 0, 0]), (900, {}, [3, 0, 0]), (300, DECLARED, [1, 1, 0])]
)
def test_exit_codes_follow_the_verdict_and_the_gate(command, selected, governance, codes):
    write_spec(selected, governance)
    assert [
        command(f"build spec.yaml --format html {gate}")[0] for gate in ("", "--gate fail", "--gate never")
    ] == codes
    assert len(list(Path("packs/1.0").iterdir())) == 3


def test_a_run_ends_with_the_verdict_the_findings_and_the_folder(command):
    write_spec(300)
    _, output = command("build spec.yaml --out pack")
    assert all(part in " ".join(output.split()) for part in ("FAIL", "0.33 times as often", "The pack is in pack"))
    names = {path.name for path in Path("pack").iterdir()}
    assert names == {"pack.html", "pack.pdf", "results.json", "measures.csv", "manifest.json"}
    assert command("verify pack")[0] == 0
    Path("pack/measures.csv").write_text("")
    assert command("verify pack")[0] == 1


@pytest.mark.parametrize(
    "line", ["build absent.yaml", "build spec.yaml --only fairnes", "build spec.yaml --format doc", "build"]
)
def test_bad_input_exits_2_and_writes_nothing(command, line):
    write_spec()
    code, output = command(line)
    assert (code, "Traceback" in output) == (2, False)
    assert {path.name for path in Path().iterdir()} == {"people.csv", "spec.yaml"}


def test_a_fault_of_our_own_exits_4(command, monkeypatch):
    write_spec()
    monkeypatch.setattr(pipeline, "finish", None)
    code, output = command("build spec.yaml")
    assert (code, "Traceback" in output, Path("packs").exists()) == (4, False, False)


def test_init_drafts_a_spec_that_checks_once_the_marked_lines_are_filled(command):
    table = scored().rename(columns={"y": "Outcome", "w": "Post Code"}).reset_index(names="customer_id")
    table.assign(Outcome=table.Outcome.map({0: "repaid", 1: "default: yes"}), age=18 + table.index % 60).to_csv(
        "d.csv", index=False
    )
    assert command("init d.csv")[0] == 0
    draft = YAML().load(Path("spec.yaml"))
    assert (draft["data"]["target"], draft["data"]["id"], draft["data"]["favourable"]) == (
        "Outcome",
        "customer_id",
        None,
    )
    assert draft["protected"] == {"sex": {}, "race": {}, "age": {"bins": [25, 40, 60]}}
    assert draft["checks"]["reidentification"]["quasi_identifiers"] == ["sex", "race", "age"]
    assert command("init d.csv")[0] == 2

    code, output = command("check spec.yaml")
    assert (code, "data.positive: The labels are 'default: yes', 'repaid'" in output) == (2, True)
    text = Path("spec.yaml").read_text().replace("positive: ", 'positive: "default: yes"')
    Path("spec.yaml").write_text(text.replace("favourable: ", "favourable: repaid"))
    code, output = command("check spec.yaml")
    assert (code, "2,000 rows" in output, Path("packs").exists()) == (0, True, False)


def test_init_says_how_to_read_a_headerless_file_and_keeps_the_options(command):
    scored()[["sex", "score", "y"]].to_csv("d.data", index=False, header=False)
    code, output = command("init d.data")
    assert (code, "--read 'columns: [" in output, Path("spec.yaml").exists()) == (2, True, False)
    assert "Did you mean 'columns'?" in command("init d.data --read 'colums: [a]'")[1]
    assert command("init d.data --read sheet=1")[0] == 2
    assert command("init d.data --read 'columns: [sex, score, y]' --read 'decimal: .' --out sub/spec.yaml")[0] == 0
    table = YAML().load(Path("sub/spec.yaml"))["data"]["test"]
    assert table == {"path": "../d.data", "columns": ["sex", "score", "y"], "decimal": "."}
    assert "2,000 rows" in command("check sub/spec.yaml")[1]


@pytest.mark.parametrize(
    ("outcomes", "model", "has", "lacks"),
    [
        (range(40), "--model d.csv", "error_parity", ["threshold", "classes", "equal_opportunity"]),
        ([10, 2, 1, 2] * 10, "--model d.csv", "# classes: [1, 2, 10]", ["threshold"]),
        ([0, 1] * 20, "--model d.csv", "# threshold: 0.5", ["classes"]),
        ([0, 1] * 20, "", "the scores run from 300 to 339", ["0.5"]),
    ],
)
def test_init_offers_only_what_fits_the_task(command, outcomes, model, has, lacks):
    pd.DataFrame({"score": range(300, 340), "outcome": outcomes}).to_csv("d.csv", index=False)
    command(f"init d.csv {model}")
    draft = Path("spec.yaml").read_text()
    assert has in draft
    assert [word for word in lacks if word in draft] == []


def test_check_refuses_a_logo_that_build_would(command):
    write_spec()
    spec = Path("spec.yaml")
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {"report": {"logo": "absent.png"}}))
    code, output = command("check spec.yaml")
    assert (code, "report.logo" in output) == (2, True)


def test_a_closed_pipe_changes_neither_the_pack_nor_the_exit_code(command):
    write_spec()
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-c", "from reportgen.cli import main; main()", "build", "spec.yaml", "--format", "html"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    done = subprocess.run([*line, "--out", "pack"], stdout=writing, stderr=writing, env=environment)
    os.close(writing)
    assert (done.returncode, command("verify pack")[0]) == (0, 0)


def test_a_full_disk_is_not_called_our_fault(command, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(28, "No space left on device")

    write_spec()
    monkeypatch.setattr("tempfile.mkdtemp", full)
    code, output = command("build spec.yaml")
    assert (code, "No space left on device. Check that the disk has room" in output) == (2, True)


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"spec": pd.DataFrame({"a": [1]})}, "Pass a table as `test=`"),
        ({"data": pd.DataFrame({"a": [1]})}, "but a DataFrame was given"),
        ({"target": "y"}, "Does it belong under `data`"),
        ({"threshold": 0.3}, "Does it belong under `model`"),
        ({"test": pd.DataFrame({"a": [1]}), "protected": "sex"}, "no column 'sex'"),
        ({"test": {"frame": pd.DataFrame({"a": ["1"]}), "types": {"a": "date"}, "date_format": "%d%d"}}, "as '%d%d'"),
    ],
)
def test_a_newcomers_slips_in_python_get_advice(given, says):
    with pytest.raises(reportgen.InputError, match=says):
        reportgen.build(**given, stage="design")


def test_the_schema_accepts_every_example_and_rejects_a_typo(command):
    schema = json.loads(command("schema")[1])
    jsonschema.Draft202012Validator.check_schema(schema)
    for path in [*ROOT.glob("specs/*.yaml"), ROOT / "reportgen/commands/demo/spec.yaml"]:
        spec = json.loads(json.dumps(YAML(typ="safe").load(path), default=str))
        jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"checks": {"performance": {"limits": {"auc": {"min": 1}}}}}, schema)
    assert tuple(schema["$defs"]["Checks"]["properties"]) == NAMES


def test_the_reference_in_the_docs_is_current(command):
    assert (ROOT / "docs/spec.md").read_text(encoding="utf-8") == command("schema --markdown")[1]


def test_a_detected_encoding_is_recorded_as_detected(command):
    write_spec()
    Path("people.csv").write_text(Path("people.csv").read_text().replace("B,", "Bézier,"), encoding="cp1252")
    code, output = command("check spec.yaml")
    assert (code, "Bézier (3,000)" in output, "which was detected" in output) == (0, True, True)
