"""Declarations and optional checks, through a whole build."""

from support import DECLARED, run, selections

import reportgen
from reportgen.core.check import NAMES


def test_answers_written_for_the_questions_reach_the_pack(tmp_path):
    selections(a=(20, 50), b=(20, 50)).to_csv(tmp_path / "test.csv", index=False)
    spec = tmp_path / "spec.yaml"
    spec.write_text("title: t\nrelease: 1\nstage: design\ndata: {test: test.csv}\ngovernance: {file: legal.yaml}\n")
    path = reportgen.questions(spec).path
    path.write_text(path.read_text().replace("\nowner:\n", "\nowner: Head of lending\n"))
    pack = reportgen.build(spec, only="data")
    assert pack.declarations["owner"] == "Head of lending"
    assert "checklist/owner" not in pack.finding_by_id
    assert [check.name for check in pack.checks if check.name == "local_law_144"] == []


def test_local_law_144_leaves_no_trace_unless_asked_for():
    pack = run("data", selections(a=(20, 50)), {"decision": "selected"}, spec={"governance": DECLARED})
    assert "local_law_144" in NAMES
    assert "local_law" not in repr(pack.results) and "Local Law" not in repr(pack.results)
