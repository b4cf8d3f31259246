import io
import sys
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import run, selections, value
from typer.testing import CliRunner

from reportgen.cli import app
from reportgen.commands.mlflow import headline_metrics
from reportgen.errors import InputError
from reportgen.render.markdown_files import escaped
from reportgen.results import Acceptance, CheckRecord, Section, Table


def sheet(files, name):
    return openpyxl.load_workbook(io.BytesIO(files["tables.xlsx"]))[name]


def test_the_workbook_holds_numbers_as_numbers(make_results, render):
    rates = sheet(render(make_results(), "xlsx"), "1 Rates")
    head, women, men = rates.iter_rows(min_row=4, values_only=True)
    assert head == ("Group", "People", "Rate", "Rate: low", "Rate: high", "Rate: n", "Rate: status")
    assert women == ("Women", 1200, 0.25, 0.2, 0.3, 1200, "Fail") and men[2] == 0.751
    assert rates["C5"].number_format == "0.0%"


def test_codes_stay_text_and_withheld_figures_stay_out(make_results, render):
    results = make_results()
    table = Table("a/b: [c]", ("Name", "Count"), (("12", "007"), ("https://example.com", "−1.5%")))
    hidden = replace(results.measures[0], value=None, low=None, high=None, n=None, withheld=True)
    extra = Section(id="x", chapter="annex", title="X", blocks=(table, replace(table, rows=())))
    files = render(
        replace(results, measures=(hidden, results.measures[1]), sections=(*results.sections, extra)), "xlsx"
    )
    assert [cell.value for cell in sheet(files, "1 Rates")[5]][2:6] == ["withheld", None, None, None]
    codes = sheet(files, "3 a b c")
    assert list(codes.iter_rows(min_row=5, values_only=True)) == [("12", "007"), ("https://example.com", -0.015)]
    assert codes["A6"].hyperlink is None


def test_a_junit_case_fails_exactly_when_it_holds_the_release(make_results, render):
    results = make_results(tuple("abcde"))
    a, b, c, d, e = results.findings
    accepted = Acceptance(worst=0.2, by="Risk", why="Known.", until="2030-01-01")
    findings = (
        a,
        b,
        replace(c, status="concern", holds_release=True),
        replace(d, status="inconclusive"),
        replace(e, status="fail", holds_release=True, accepted=accepted),
        replace(a, check="data", id="data/run", status="not_assessed"),
    )
    checks = [CheckRecord(name=n, title=n, state=s) for n, s in (("data", "crashed"), ("feedback", "switched_off"))]
    root = ElementTree.fromstring(
        render(replace(results, findings=findings, checks=tuple(checks)), "junit")["junit.xml"]
    )
    outcomes = [case[0].tag if len(case) else "passed" for case in root.iter("testcase")]
    assert outcomes == ["failure", "failure", "passed", "failure", "skipped", "skipped", "error", "skipped"]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["8", "3", "1", "3"]


@given(st.text(st.sampled_from('\\`*_[]()<>|~$&#@{}!:/-+=.;"1aw \n性'), min_size=1))
def test_escaped_markdown_reads_back_as_the_same_text(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(f"x {escaped(text)} x")
    (only,) = tokens[1].children
    assert len(tokens) == 3 and only.type == "text" and only.content.split() == f"x {text} x".split()


def test_markdown_has_the_verdict_and_keeps_declared_emphasis(make_results, render):
    files = render(make_results(), "ci-md", "card-md")
    summary = files["ci-summary.md"].decode()
    assert "Fail.** One limit is broken." in summary and "The rate of Women was judged." in summary
    assert "| To decide **loans**. |" in files["model-card.md"].decode()


def test_groups_that_mlflow_would_spell_alike_keep_their_own_metrics(make_results):
    assert len(headline_metrics(make_results(("<25", ">25", "a", "A")))) == 4


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    checks, table = (
        {"fairness": {"definition": "demographic_parity"}},
        selections(**{"<b>": (100, 1000), "c": (600, 1000)}),
    )
    settings = {"protected": ["group"], "data": {"favourable": 1}, "out": tmp_path_factory.mktemp("logged") / "pack"}
    return run(checks, table, {"decision": "selected"}, **settings)


def log(*arguments):
    return CliRunner().invoke(app, ["mlflow", *map(str, arguments)], catch_exceptions=False).output


def test_a_pack_is_logged_to_a_new_run_or_a_given_one(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.delenv("MLFLOW_RUN_ID", raising=False)
    store = (tmp_path / "store").as_uri()
    client = pytest.importorskip("mlflow").MlflowClient(store)
    said = log(pack.folder, "--tracking-uri", store, "--experiment", "audits")
    experiment = client.get_experiment_by_name("audits").experiment_id
    (new,) = client.search_runs([experiment])
    assert new.info.run_id in said and (new.info.status, new.data.tags["reportgen.verdict"]) == ("FINISHED", "fail")
    logged = new.data.metrics["reportgen.fairness.impact_ratio.test.group_b_"]
    assert logged == value(pack, "impact_ratio", group="<b>") == pytest.approx(1 / 6)

    training = client.create_run(experiment).info.run_id
    log(pack.folder, "--tracking-uri", store, "--run-id", training)
    names = {
        each.path.rpartition("/")[2] for each in client.list_artifacts(training, f"reportgen/{pack.provenance['id']}")
    }
    assert names == {path.name for path in pack.folder.iterdir()} and client.get_run(training).info.status == "RUNNING"
    with pytest.raises(InputError, match="--run-id"):
        log(pack.folder, "--tracking-uri", store, "--run-id", "0" * 32)


def test_without_mlflow_the_extra_is_named(pack, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(InputError, match=r"reportgen\[mlflow]"):
        log(pack.folder)
