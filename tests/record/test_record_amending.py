import pytest
import support

import reportgen
from reportgen import InputError

WOMEN = "fairness/impact_ratio/test/sex=F"
RISK = {"id": WOMEN, "worst": 0.1, "by": "Head of risk", "why": "Known.", "until": "2027-03-01"}


@pytest.fixture
def failing(job):
    job.bias()
    job.write(governance={"owner": "Lending", "rollback": "Redeploy."})
    return job.build("pack")


def amend(pack, name, **changes):
    return reportgen.amend(pack.folder, out=pack.folder.with_name(name), formats=(), **changes)


def test_a_revision_equals_a_rebuild_and_needs_no_data(job, failing, contents):
    job.write(governance={"rollback": "Redeploy.", **support.DECLARED}, accepted=[RISK])
    rebuilt, before = job.build(), contents(failing.folder)
    (job.folder / "test.csv").unlink()
    amended = amend(failing, "amended", declarations=support.DECLARED, accepted=[RISK])
    assert (failing.verdict, amended.verdict) == ("fail", rebuilt.verdict) != ("fail", "fail")
    assert (amended.findings, amended.summary) == (rebuilt.findings, rebuilt.summary)
    assert amended.declarations == rebuilt.declarations
    own, theirs = ([s for s in each.sections if s.id not in ("revision", "record")] for each in (amended, rebuilt))
    assert own == theirs
    assert amended.measures == failing.measures
    assert contents(failing.folder) == before
    assert amended.provenance["revises"]["digest"] == reportgen.examine(failing.folder).manifest["digest"]
    assert amended.provenance["id"] != failing.provenance["id"]
    assert reportgen.verify(amended.folder) == []


def test_revisions_chain_and_acceptances_run_out(job, failing, monkeypatch):
    first = amend(failing, "first", accepted=[RISK])
    second = amend(first, "second", declarations={"purpose": "Lending."})
    assert second.finding_by_id[WOMEN].is_excused
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1810000000")
    third = amend(second, "third", declarations={"users": "Underwriters."})
    assert (third.verdict, third.finding_by_id[WOMEN].accepted.lapsed) == ("fail", "its date has run out")
    link = third.provenance["revises"]
    assert (link["revision"], link["id"], link["measured"]) == (3, second.provenance["id"], failing.created)
    assert len({section.id for section in third.sections}) == len(third.sections) == len(failing.sections) + 1
    assert reportgen.verify(third.folder, spec=job.spec) == []


def test_accepting_less_than_was_measured_excuses_nothing(failing):
    assert amend(failing, "amended", accepted=[{**RISK, "worst": 0.79}]).verdict == "fail"


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({}, "would change nothing"),
        ({"declarations": {"owner": "Lending"}}, "would change nothing"),
        ({"declarations": {"ownr": "Lending"}}, "Did you mean 'owner'"),
        ({"accepted": [{**RISK, "id": WOMEN + "x"}]}, "no such finding"),
        ({"accepted": [{**RISK, "worst": None}]}, "Give `worst`"),
    ],
)
def test_mistakes_write_nothing(failing, changes, problem):
    with pytest.raises(InputError, match=problem):
        amend(failing, "amended", **changes)
    assert not failing.folder.with_name("amended").exists()


def test_a_withheld_figure_keeps_its_acceptance_and_cannot_gain_one(job):
    """The women's rate is withheld because it would give back that of three other people."""
    support.selections(F=(20, 200), M=(300, 400), X=(1, 3)).to_csv(job.folder / "test.csv", index=False)
    rate = "fairness/selection_rate/test/group=F"
    spec = {
        "data": {"target": None, "favourable": 1},
        "model": {"decision": "selected"},
        "protected": ["group"],
        "checks": {"fairness": {"limits": {"selection_rate": {"min": 0.5, "group": "F"}}}},
    }
    job.write(**spec)
    plain = job.build("plain")
    assert (plain.measure_by_id[rate].withheld, plain.finding_by_id[rate].status) == (True, "fail")
    with pytest.raises(InputError, match="withholds this figure"):
        amend(plain, "no", accepted=[{**RISK, "id": rate, "worst": None}])
    for worst, holds in ((0.05, True), (0.3, False), (None, False)):
        job.write(**spec, accepted=[{**RISK, "id": rate, "worst": worst}])
        amended = amend(job.build(f"pack {worst}"), f"amended {worst}", declarations={"owner": "Lending"})
        assert amended.finding_by_id[rate].is_excused == holds


def test_amending_from_the_command_line(job, failing, command):
    answers, risks = (
        job.yaml("answers.yaml", {"purpose": "Deciding *loans*."}),
        job.yaml("r.yaml", {"accepted": [RISK]}),
    )
    out = job.folder / "amended"
    code, _ = command(
        "amend", failing.folder, "--declarations", answers, "--accept", risks, "--out", out, "--format", "html"
    )
    page = (out / "pack.html").read_text(encoding="utf-8")
    assert code == 3
    assert "Deciding <em>loans</em>" in page
    assert f"amends pack {failing.provenance['id']}" in page
