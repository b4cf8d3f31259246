import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import scored

import reportgen
from reportgen import InputError
from reportgen.core.options import opened

SPEC = """\
title: Model
release: 1.10
data: {test: people.csv, target: y, favourable: 1}
model: {score: score, threshold: 0.4}
protected:
  sex:
governance:
  owner: no
"""


@pytest.fixture
def write(tmp_path):
    scored(300).to_csv(tmp_path / "people.csv", index=False)

    def write(content):
        (tmp_path / "spec.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "spec.yaml"

    return write


def mistakes(path):
    with pytest.raises(InputError) as error:
        reportgen.build(path, only="data")
    return [problem.message.removeprefix(f"{path}:") for problem in error.value.problems]


def test_values_stay_the_text_that_was_typed(write):
    pack = reportgen.build(write(SPEC), only="data")
    assert (pack.release, pack.declarations["owner"]) == ("1.10", "no")


def test_every_mistake_is_reported_at_once_with_its_line_and_a_suggestion(write):
    spec = SPEC.replace("threshold: 0.4", "treshold: 0.4").replace("release: 1.10\n", "stage: relase\n")
    spec += "checks:\n  fairnes: {}\n  performance:\n    limits:\n      auc_roc: {min: high}\n      recal: {min: 1}\n"
    assert mistakes(write(spec))[:5] == [
        "1: release: This key is needed. Its version.",
        "2: stage: This should be 'design', 'release' or 'live', but 'relase' was given.",
        "4: model.treshold: Unknown key. Did you mean 'threshold'?",
        "10: checks.fairnes: Unknown check, or its plugin is missing. Did you mean 'fairness'?",
        "13: checks.performance.limits.auc_roc.min: This should be a number, with a point for decimals, but "
        "'high' was given.",
    ]
    assert mistakes(write(spec))[-1] == "14: checks.performance.limits.recal: Unknown metric. Did you mean 'recall'?"


def test_unknown_columns_are_reported_together(write):
    assert mistakes(write(SPEC.replace("score: score", "score: scor").replace("sex:", "races:"))) == [
        "4: model.score: The test table has no column 'scor'. Did you mean 'score'?",
        "6: protected.races: The test table has no column 'races'. Did you mean 'race'?",
    ]


def test_trust_is_not_a_spec_key(write):
    assert mistakes(write(SPEC + "trust: true\n"))[0].startswith("9: trust: Unknown key.")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("title: Again\n", "`title` is given twice; it is also on line 1."),
        ("x: " + "[" * 5000 + "]" * 5000, "nested more than the limit of 20"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
            "limit of 10,000 values",
        ),
        ("x: &x [*x]\n", "no finished anchor"),
        ("#" * 300_000, "over the limit of 200,000 bytes"),
        ("checks:\n\tdata: false\n", "Indent with spaces"),
        ("---\ntitle: Other\n", "A second document"),
    ],
    ids=lambda text: text[:16],
)
def test_malformed_and_oversized_specs_are_refused(write, extra, message):
    assert message in mistakes(write(SPEC + extra))[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_specs_as_windows_saves_them(write, encoding):
    spec = SPEC.replace("Model", "Modèle de crédit").replace("\n", "\r\n")
    assert reportgen.build(write(spec.encode(encoding)), only="data").title == "Modèle de crédit"


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(SPEC)),
            st.sampled_from([*"{}[]:,-&*!?|>#'\"\n\t %@`\\\0", "<<: ", "*a", "&a ", "!!set ", "%YAML 1.3\n---\n"]),
        ),
        max_size=5,
    )
)
def test_a_damaged_spec_is_read_or_refused_and_never_crashes(tmp_path_factory, edits):
    text = SPEC
    for place, insert in edits:
        text = text[:place] + insert + text[place:]
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(text)
    with contextlib.suppress(InputError), opened(path) as (_, spec):
        assert spec.data.test.path
