import random
import re

import pytest
from legal_support import DEMO, concluded, evidence, statements

from reportgen import InputError
from reportgen.commands.questions import open_questions, questions
from reportgen.spec.declarations import read_declarations
from reportgen.spec.governance import Governance

SPEC = "title: t\nrelease: 1\ndata: {test: absent.csv}\ngovernance:\n  file: legal.yaml\n  owner: Lending\n"
WRITTEN = """\
# Agreed with counsel
licence: 1.10   # keep the zero
dpia:
    triggers:
    risks:
        breach:
            measures: |
                - Encrypt

                # Not a comment
    # The next one is settled
    retention: 'A year: no more'

# About the purpose
purpose: >
  Two
  lines"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    return tmp_path / "spec.yaml"


def only_adds(before, after):
    remaining = iter(after.splitlines())
    return all(line in remaining for line in before.splitlines())


def test_a_new_file_asks_what_is_open_and_declares_nothing(spec):
    done = questions(spec)
    text = done.path.read_text()
    assert done.is_linked and done.added == done.open
    assert "# What is the model for?\npurpose:\n" in text
    assert "owner" not in done.open and "ai_act" not in text
    assert read_declarations(done.path).stored() == Governance().stored()
    assert questions(spec).added == ()
    assert done.path.read_text() == text


@pytest.mark.parametrize(
    "encode", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r", 3)]
)
def test_answers_and_comments_stay_as_typed(spec, encode):
    path = spec.with_name("legal.yaml")
    path.write_bytes(encode(WRITTEN).encode())
    before = read_declarations(path)
    done = questions(spec)
    after = read_declarations(path)
    assert {"dpia.triggers.national_list", "dpia.risks.breach.residual", "dpia.scope"} <= set(done.added)
    assert only_adds(WRITTEN, path.read_text("utf-8-sig"))
    assert "# About the purpose\npurpose:" in path.read_text("utf-8-sig")
    assert (after.licence, after.purpose.strip()) == ("1.10", "Two lines")
    assert after.stored()["dpia"] == before.stored()["dpia"]
    assert questions(spec).added == ()


def test_any_part_of_a_file_can_be_completed_without_loss(spec):
    path, rng = spec.with_name("legal.yaml"), random.Random(0)
    lines = (DEMO / "declarations.yaml").read_text("utf-8").splitlines()
    for _ in range(4):
        kept = [line for line in lines if not re.match(r" *\w+: [^>|]", line) or rng.random() < 0.6]
        path.write_text("\n".join(kept), "utf-8")
        before = read_declarations(path).stored()
        done = questions(spec)
        assert done.added and not done.skipped
        assert read_declarations(path).stored() == before
        assert only_adds("\n".join(kept), path.read_text("utf-8"))


def test_answers_lead_to_further_questions(spec):
    path = spec.with_name("legal.yaml")
    path.write_text("frameworks: [eu_ai_act, iso_42001]\n")
    first = questions(spec).open
    assert {"ai_act.annex_iii", "answers.impact_process", "dpia.elsewhere"} <= set(first)
    path.write_text(path.read_text().replace("  annex_iii:\n", "  annex_iii: creditworthiness\n"))
    assert {"ai_act.fraud_detection", "ai_act.conformity"} <= set(questions(spec).added) - set(first)


def test_every_gap_in_the_pack_is_asked():
    answers = {"frameworks": ["dpia", "eu_ai_act"], "ai_act": {"annex_iii": "insurance", "role": "deployer"}}
    results = concluded(evidence(True), **answers)
    asked = [f"governance.{key}." for key in open_questions(Governance.model_validate(answers), results)]
    gaps = {each.spec_key for each in statements(results, "") if (each.spec_key or "").startswith("governance")}
    assert "governance.dpia.risks.fairness" in gaps
    assert [gap for gap in gaps if not any(key.startswith(f"{gap}.") for key in asked)] == []


def test_the_demo_answers_all_but_the_declaration_of_conformity():
    assert list(open_questions(read_declarations(DEMO / "declarations.yaml"), evidence(True))) == ["ai_act.conformity"]


def test_a_block_on_one_line_is_left_alone(spec):
    spec.with_name("legal.yaml").write_text("dpia: {retention: A year}\n")
    done = questions(spec)
    assert "dpia.scope" in done.skipped and "purpose" in done.added
    assert read_declarations(done.path).dpia.retention == "A year"


@pytest.mark.parametrize(
    "content", [b"purpose: [unclosed\n", b"title: a spec\n", b"purpose: x\n...\n", "purpose: x\n".encode("utf-16")]
)
def test_a_file_that_cannot_be_added_to_is_untouched(spec, content):
    path = spec.with_name("legal.yaml")
    path.write_bytes(content)
    with pytest.raises(InputError):
        questions(spec)
    assert path.read_bytes() == content
    assert sorted(each.name for each in spec.parent.iterdir()) == ["legal.yaml", "spec.yaml"]


def test_the_spec_is_never_written_to(spec):
    with pytest.raises(InputError, match="other than the spec"):
        questions(spec, out=spec)
    assert not questions(spec, out=spec.with_name("other.yaml")).is_linked
    assert spec.read_text() == SPEC
