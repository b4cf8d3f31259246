"""Checks from outside: the one in the docs as a file beside the spec, and the example as an installed package."""

import hashlib
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from statsmodels.stats.proportion import proportion_confint
from support import scored
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.commands.schema import json_schema
from reportgen.core.check import NAMES
from reportgen.errors import InputError

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
CODE, KEYS = (PAGE.split(f"```{language}\n")[1].split("```")[0] for language in ("python", "yaml"))
WOMEN = "blanks/incomplete/test/sex=F"


@pytest.fixture
def table():
    table = scored(3000)
    table.loc[:3, "race"] = "Rare"
    return table.assign(income=np.where((table.sex == "F") & (table.index % 2 == 0), np.nan, 1.0))


@pytest.fixture
def spec(tmp_path, table):
    table.to_csv(tmp_path / "test.csv", index=False)

    def write(code=CODE, checks=(), **more):
        (tmp_path / "house_rules.py").write_text(code, encoding="utf-8")
        settings = {
            "title": "Loans",
            "release": "1",
            "data": {"test": "test.csv", "target": "y", "favourable": 1},
            "model": {"score": "score", "threshold": 0.4, "features": ["income"]},
            "protected": ["sex", "race"],
            "plugins": ["house_rules"],
            "checks": {**dict.fromkeys(NAMES, False), "changes": True, **dict(checks)},
        }
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(settings | more), encoding="utf-8")
        return tmp_path / "spec.yaml"

    return write


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT / "examples/house_checks", check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def installed(wheel, monkeypatch):
    monkeypatch.syspath_prepend(wheel)
    return wheel


def test_the_check_in_the_docs_reaches_every_part_of_the_pack(spec, table, tmp_path):
    path = spec(checks=yaml.safe_load(KEYS)["checks"])
    pack = reportgen.build(path, trust=True, out=tmp_path / "pack", formats=["html", "docx", "xlsx", "junit"])
    blank, figure = table.income[table.sex == "F"].isna(), pack.measure_by_id[WOMEN]
    assert figure.value == pytest.approx(blank.mean())
    wilson = proportion_confint(blank.sum(), len(blank), 1 - figure.confidence, "wilson")
    assert (figure.low, figure.high) == pytest.approx(wilson)
    assert (pack.verdict, pack.finding_by_id[WOMEN].status) == ("fail", "fail")
    assert pack.finding_by_id["blanks/incomplete/test/sex=M"].status == "pass"
    assert pack.summary.headlines[0].section == "blanks"
    page, sha256 = (pack.folder / "pack.html").read_text(encoding="utf-8"), hashlib.sha256(CODE.encode()).hexdigest()
    assert all(text in page for text in ("Rows with a blank input", "R1 Blank inputs", "Counted on a sample", sha256))
    manifest = json.loads((pack.folder / "manifest.json").read_text(encoding="utf-8"))
    assert manifest["inputs"]["plugins"] == {"blanks": {"source": "house_rules", "sha256": sha256}}
    assert WOMEN in (pack.folder / "junit.xml").read_text(encoding="utf-8")


@pytest.mark.parametrize("has_total", [True, False])
def test_a_small_group_is_withheld_with_one_that_would_give_it_back(spec, has_total):
    """Without the figure for everyone, the other attribute's groups still add up to it."""
    code = CODE if has_total else re.sub(r"    everyone = .*\n|everyone.sentence\(\)", "", CODE)
    pack = reportgen.build(spec(code), trust=True)
    hidden = [each.group for each in pack.measures if each.withheld]
    assert len(hidden) == 2 and "(small groups)" in hidden
    assert pack.finding_by_id[WOMEN].status == "concern"
    assert "Rare" not in pack._repr_html_()


@pytest.mark.parametrize("others", [{}, {"fairness": {}, "data": {}}])
def test_the_n_of_a_figure_on_the_approved_does_not_tell_that_a_small_group_was_refused(spec, table, tmp_path, others):
    table.loc[table.race == "Rare", "score"] = 0.0
    table.to_csv(tmp_path / "test.csv", index=False)
    approved = "    people = people[inputs.task.cut.is_favourable(people.decision)]\n    has_blank ="
    pack = reportgen.build(spec(CODE.replace("    has_blank =", approved), others), trust=True)
    hidden = {
        metric: {m.group for m in pack.measures if (m.metric, m.attribute) == (metric, "race") and m.n is None}
        for metric in ("incomplete", "selection_rate")
    }
    assert len(hidden["incomplete"]) >= 2 and "(small groups)" in hidden["incomplete"]
    assert hidden["selection_rate"] <= hidden["incomplete"]


def test_its_finding_can_be_accepted_later_without_its_code(spec, tmp_path):
    pack = reportgen.build(spec(), trust=True, out=tmp_path / "pack", formats="html")
    (tmp_path / "house_rules.py").unlink()
    risk = {"id": WOMEN, "worst": 0.6, "by": "Model risk", "why": "Being collected.", "until": "2099-01-01"}
    amended = reportgen.amend(pack.folder, accepted=[risk], out=tmp_path / "amended", formats="html")
    assert amended.finding_by_id[WOMEN].is_excused and amended.plugins == pack.plugins


def test_nothing_is_imported_without_trust_or_by_a_command_that_runs_no_check(spec, tmp_path):
    path = spec(f"open({str(tmp_path / 'ran')!r}, 'w').close()", {"blanks": {"rows": 9}})
    with pytest.raises(InputError, match=r"spec.yaml.*\d+.*--trust"):
        reportgen.build(path)
    reportgen.questions(path, out=tmp_path / "questions.yaml")
    assert not (tmp_path / "ran").exists()


def test_verify_notices_an_edit_to_the_plugin_or_to_what_it_imports(spec, tmp_path):
    (tmp_path / "house_limits.py").write_text("MOST = 0.2\n")
    path = spec("from house_limits import MOST\n" + CODE.replace("max=0.2", "max=MOST"))
    folder = reportgen.build(path, trust=True, out=tmp_path / "pack", formats="html").folder
    assert reportgen.verify(folder, spec=path, trust=True) == []
    (tmp_path / "house_limits.py").write_text("MOST = 0.9\n")
    problems = reportgen.verify(folder, spec=path, trust=True)
    assert problems[0] == "The plugin with the blanks check is not the one that built the pack"
    assert f"{WOMEN} is judged differently now" in problems


def test_dropping_a_plugin_is_a_loosening(spec, tmp_path):
    reportgen.build(spec(), trust=True, out=tmp_path / "last", formats="html")
    limits = {"changes": {"limits": {"blanks.incomplete": {"max": 0.2}}}}
    kept = reportgen.build(spec(checks=limits, previous="last"), trust=True)
    assert kept.measure_by_id["changes/blanks.incomplete/test/sex=F"].value == 0
    assert "changes/loosened/variant:blanks" not in kept.finding_by_id
    dropped = reportgen.build(spec(previous="last", plugins=[]))
    assert "ran last time and is gone" in dropped.finding_by_id["changes/loosened/variant:blanks"].message


@pytest.mark.parametrize(
    ("old", "new", "logged"),
    [
        ("people, rows =", "people, rows = 1 / 0,", "at line 12 of house_rules.py: ZeroDivisionError"),
        ("    result.section(", "    (lambda *given, **named: 0)(", "Call `result.section`"),
        ('says=f"{VALUE} of people', 'says="{VALUE} of people', "f-string"),
        ("share, group=", "share.value, group=", "an estimate"),
        ("    inputs.need_attributes()", "    raise SystemExit(0)", "SystemExit"),
        ("found.cell", "found", "`cell`"),
        ("group.attribute, group.name", "group.name", "one cell for each column"),
        ("[Table(", '[Chart("", "", Panel("dots", ())), Table(', "a tuple of panels"),
        ("[Table(", '[Chart("", "", (Panel("bar", ()),)), Table(', "'bars'"),
    ],
    ids=range(9),
)
def test_a_plugin_that_crashes_or_cannot_be_drawn_holds_the_release(spec, caplog, old, new, logged):
    path = spec(CODE.replace("Check, ", "Chart, Panel, Check, ", 1).replace(old, new))
    pack = reportgen.build(path, trust=True)
    assert pack.finding_by_id["blanks/run"].holds_release and not pack.measures
    assert logged in caplog.text
    assert "CRASHED" in CliRunner().invoke(app, ["check", str(path), "--trust"]).output


@pytest.mark.parametrize(
    ("code", "more", "message"),
    [
        (CODE, {"plugins": ["house_rules.py"]}, "without its `.py`"),
        (CODE, {"plugins": "os"}, "no module 'os' beside the spec"),
        (CODE, {"checks": {"blank": {}}}, "Did you mean 'blanks'"),
        (CODE, {"checks": {"blanks": {"limits": {"incompleet": {"max": 0.1}}}}}, "Did you mean 'incomplete'"),
        (CODE, {"checks": {"blanks": {"rowz": 1}}}, "Did you mean 'rows'"),
        ("\nimport nothing_so_called", {}, "line 2 of house_rules.py (ModuleNotFoundError"),
        ("def (", {}, "SyntaxError"),
        ("x = 1", {}, "holds no check"),
        (CODE.replace('Check("blanks"', 'Check("fairness"'), {}, "already uses"),
        (CODE.replace('Check("blanks"', 'Check("dpia"'), {}, "already uses"),
        (CODE.replace('Check("blanks"', 'Check("a/b"'), {}, "lower-case"),
        (CODE.replace('"data", METRICS', '"legal", METRICS'), {}, "chapters"),
        (CODE.replace('"share",', '"percent",'), {}, "units"),
        (CODE.replace("BlanksOptions, run)", "BlanksOptions)"), {}, "needs `run`"),
        (CODE.replace("int = 50_000", "int"), {}, "a default"),
        (CODE + 'TWIN = Check("blanks", "Twin", "data", METRICS, run=run)', {}, "Keep one"),
    ],
    ids=range(16),
)
def test_a_mistake_in_a_plugin_or_its_keys_is_named(spec, code, more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        reportgen.build(spec(code, **more), trust=True)


def test_an_option_that_names_a_column_is_checked_against_the_data(spec):
    code = "from __future__ import annotations\nfrom reportgen.plugin import Column\n" + CODE
    code = code.replace("    rows: int", "    column: Column | None = None\n    rows: int")
    with pytest.raises(InputError, match="Did you mean 'income'"):
        reportgen.build(spec(code, {"blanks": {"column": "incom"}}), trust=True)


def test_an_editor_allows_unknown_checks_only_beside_plugins(spec):
    given = yaml.safe_load(spec(checks={"blanks": {}}).read_text(encoding="utf-8"))
    editor = jsonschema.Draft202012Validator(json_schema())
    assert editor.is_valid(given)
    del given["plugins"]
    assert not editor.is_valid(given)


def test_an_installed_check_runs_unasked_and_the_record_names_its_package(installed, spec, table):
    pack = reportgen.build(spec(plugins=[], checks={"close_calls": {"margin": 0.1}}))
    close = ((table.score - 0.4).abs() <= 0.1).mean()
    assert pack.measure_by_id["close_calls/close_share/test"].value == pytest.approx(close)
    assert pack.finding_by_id["close_calls/close_share/test"].status == "fail"
    sha256 = hashlib.sha256((installed / "house_checks.py").read_bytes()).hexdigest()
    assert pack.plugins == {"close_calls": {"source": "house-checks 1.0", "sha256": sha256}}
    assert "Close calls by group" in pack._repr_html_()
    assert reportgen.build(spec(plugins=[])).finding_by_id["close_calls/close_share/test"].status == "pass"


def test_a_policy_can_require_an_installed_check_and_leaves_other_plugins_free(installed, spec, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("name: House\nchecks: {close_calls: {limits: {close_share: {max: 0.01}}}}\n")
    risk = {"id": WOMEN, "worst": 0.6, "by": "Model risk", "why": "Being collected.", "until": "2099-01-01"}
    pack = reportgen.build(spec(accepted=[risk]), trust=True, policy=policy)
    assert pack.verdict == "fail" and pack.finding_by_id[WOMEN].is_excused
    with pytest.raises(InputError, match="requires this check"):
        reportgen.build(spec(checks={"close_calls": False}), trust=True, policy=policy)
    with pytest.raises(InputError, match="lets nobody accept"):
        reportgen.build(spec(accepted=[risk | {"id": "close_calls/close_share/test"}]), trust=True, policy=policy)


def test_a_pack_verifies_where_a_package_has_been_installed_since(spec, tmp_path, wheel, monkeypatch):
    path = spec(plugins=[])
    before = reportgen.build(path, out=tmp_path / "before", formats="html").folder
    with monkeypatch.context() as patch:
        patch.syspath_prepend(wheel)
        assert reportgen.verify(before, spec=path) == []
        after = reportgen.build(path, out=tmp_path / "after", formats="html").folder
    assert "The plugin with the close_calls check" in reportgen.verify(after, spec=path)[0]
