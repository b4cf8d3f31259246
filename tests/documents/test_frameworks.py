import json
from dataclasses import asdict

import pytest
from legal_support import DEMO, concluded, evidence, statements
from support import DECLARED

from reportgen import InputError
from reportgen.core.check import NAMES
from reportgen.core.options import parse_spec
from reportgen.core.registry import Registry
from reportgen.documents.conclusion import conclude
from reportgen.render.html import Pages
from reportgen.spec.answers import questions_of
from reportgen.spec.declarations import read_declarations, with_declarations
from reportgen.spec.frameworks import built_in, built_in_names
from reportgen.spec.governance import Governance

HOUSE = """\
id: house
title: House rules
checked: 2026-11-01
questions:
  committee: Which committee approved the model?
sections:
- title: House rules
  parts:
  - required_from: release
    items:
    - {id: committee, text: Approval, needs: {declared: answers.committee}}
    - {id: tested, text: Testing, needs: {measured: {check: performance, metric: roc_auc}, shows: It was tested}}
"""


def resolved(folder, governance, **more):
    spec = parse_spec(
        {"title": "t", "release": "1", "data": {"test": "t.csv"}, "governance": governance, **more}, Registry()
    )
    return with_declarations(spec, folder).governance


@pytest.mark.parametrize("name", [*built_in_names(), "checklist"])
def test_built_in_frameworks_name_real_things(name):
    framework = built_in(name)
    assert framework.id == name
    asked = {*questions_of(Governance), *(f"answers.{key}" for key in framework.questions)}
    for need in (need for _, item in framework.items() for need in item.needs):
        assert need.declared is None or need.declared in asked
        if need.measured and need.measured.check:
            assert need.measured.check in NAMES
            metrics = Registry()[need.measured.check].metrics
            assert not metrics or set(need.measured.metric) <= set(metrics)


def test_a_framework_of_your_own_travels_in_the_pack(tmp_path):
    (tmp_path / "legal").mkdir()
    (tmp_path / "legal" / "house.yaml").write_text(HOUSE)
    (tmp_path / "legal" / "shared.yaml").write_text("frameworks: [house.yaml]\n")
    first = conclude(evidence(), resolved(tmp_path, {**DECLARED, "file": "legal/shared.yaml"}), (), {})
    assert [each.basis for each in statements(first, "framework-house")] == ["missing", "measured"]
    assert [f.id for f in first.findings if f.holds_release] == ["checklist/committee/variant:house"]
    assert ".yaml" not in json.dumps(asdict(first))
    stored = json.loads(json.dumps(first.declarations))
    assert concluded(**stored) == first
    assert concluded(**stored, answers={"committee": "Credit committee"}).verdict == "pass"


def test_the_spec_overrides_the_shared_file_answer_by_answer(tmp_path):
    (tmp_path / "shared.yaml").write_text(
        "owner: Legal\nlicence: 1.10\napprovers: DPO\ndpia:\n  retention: A year\n  risks: {data: {overall: High}}\n"
    )
    own = {
        "file": "shared.yaml",
        "owner": "Lending",
        "licence": "TODO",
        "dpia": {"risks": {"data": {"residual": "low"}}},
    }
    found = resolved(tmp_path, own, columns={"race": {"special_category": True}})
    assert (found.owner, found.licence, found.approvers, found.file) == ("Lending", "1.10", ["DPO"], None)
    assert (found.dpia.risks["data"].overall, found.dpia.risks["data"].residual) == ("high", "low")
    assert (found.dpia.retention, found.dpia.special_category_columns) == ("A year", ["race"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("owner: a\nownr: b\n", "shared.yaml:2: ownr: Unknown key. Did you mean 'owner'?"),
        ("dpia:\n  retension: b\n", "shared.yaml:2: dpia.retension: Unknown key. Did you mean 'retention'?"),
        ("dpia:\n  article_6: [consent, contrat]\n", "Did you mean 'contract'?"),
        ("dpia:\n  solely_automated: maybe\n", "shared.yaml:2: dpia.solely_automated: This should be true or false"),
        ("\ndeployed: last May\n", "shared.yaml:2: deployed: This should be a date"),
        ("deployed: 2026\n", "shared.yaml:1: deployed: This should be a date"),
        ("ai_act: {annex_iii: [none, insurance]}\n", "`none` cannot stand beside"),
        ("frameworks: [dpia, nist_rmf]\n", "frameworks[1]: Unknown framework. Did you mean 'nist_ai_rmf'?"),
        ("frameworks: absent.yaml\n", "Cannot read"),
        ("frameworks: [house.yaml, house.yaml]\n", "Two frameworks have the id"),
        ("frameworks: typo.yaml\n", "typo.yaml:11: sections[0].parts[0].items[0].needs[0].declared: Nothing asks"),
        ("dpia: {risks: {a.b: {overall: low}}}\n", "cannot have a full stop"),
        ("file: other.yaml\n", "Only a spec can name"),
        ("- a list\n", "should hold `key: value` lines"),
    ],
)
def test_mistakes_name_their_file_and_line(tmp_path, text, words):
    (tmp_path / "house.yaml").write_text(HOUSE)
    (tmp_path / "typo.yaml").write_text(HOUSE.replace("answers.committee", "answers.comittee"))
    (tmp_path / "shared.yaml").write_text(text)
    with pytest.raises(InputError) as error:
        read_declarations(tmp_path / "shared.yaml")
    assert words in str(error.value)


def test_a_missing_file_says_how_to_make_it(tmp_path):
    with pytest.raises(InputError, match="reportgen questions"):
        resolved(tmp_path, {"file": "absent.yaml"})


def test_answers_stay_text_in_every_document():
    text = "<script>x</script> {{ 7*7 }}"
    free = [key for key, question in questions_of(Governance).items() if question.kind is str and not question.choices]
    answers = read_declarations(DEMO / "declarations.yaml").stored() | {"frameworks": built_in_names()}
    for *blocks, name in (key.split(".") for key in free):
        block = answers
        for each in blocks:
            block = block[each]
        block[name] = text
    answers["dpia"]["risks"][text] = dict.fromkeys(("title", "harm", "measures", "owner"), text)
    page = Pages(concluded(**answers)).html("print")
    assert "<script>x" not in page
    assert page.count("&lt;script&gt;x&lt;/script&gt; {{ 7*7 }}") > 70
