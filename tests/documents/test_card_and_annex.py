from dataclasses import replace

from legal_support import concluded, evidence, sections, statement, statements
from support import run, scored

from reportgen.render.outline import Outline
from reportgen.results import Figure, Finding, Measure, Metric, Statements


def with_findings(*findings, **more):
    return concluded(replace(evidence(), findings=(*evidence().findings, *findings), **more))


def test_the_card_quotes_what_was_judged_between_groups():
    (failed,) = (finding for finding in evidence(True).findings if finding.status == "fail")
    assert statement(concluded(evidence(True)), "model-card", "By group").text.startswith(failed.brief)
    assert "meets its limit" in statement(concluded(), "model-card", "By group").text


def test_the_annex_prints_no_figure_for_a_bare_event():
    key = {"check": "changes", "metric": "loosened", "id": "changes/loosened"}
    results = with_findings(
        Finding(**key, status="concern", message="It was loosened."),
        measures=(*evidence().measures, Measure(**key, value=1, low=None, high=None, n=1)),
        metrics=evidence().metrics | {"changes/loosened": Metric("Loosened", "count", "")},
    )
    assert ("changes/loosened", "Loosened", "Concern") in sections(results, "findings")[0].blocks[1].rows
    assert isinstance(sections(concluded(evidence(True)), "findings")[0].blocks[1].rows[0][2], Figure)


def test_the_glossary_has_only_printed_terms():
    results = concluded()
    terms = [term for term, _ in sections(results, "glossary")[0].blocks[0].rows]
    assert {"Impact ratio", "True positive rate"} <= set(terms) and "Baseline accuracy" not in terms


def shown(among):
    return [item for each in among for block in each.blocks if isinstance(block, Statements) for item in block.items]


def test_the_pack_folds_open_questions_and_the_dpia_alone_keeps_them():
    results = concluded(evidence(True), lawful_basis="A contract.", minimisation="All needed.")
    whole = statements(results, "dpia")
    (legal,) = (chapter for chapter in Outline(results, "pack").chapters if chapter.id == "chapter-legal")
    folded = shown(legal.sections)
    assert shown(Outline(results, "dpia").sections) == whole
    assert sum(each.basis == "missing" for each in folded) < sum(each.basis == "missing" for each in whole) / 2
    assert [e.text for e in folded if e.basis != "missing"] == [e.text for e in whole if e.basis != "missing"]
    assert next(each.label for each in folded if each.text == "A contract.") == "Lawful basis (Art. 6)"
    text = " ".join(f"{each.label} {each.text}" for each in folded if each.basis == "missing").lower()
    assert all(each.label.lower() in text for each in whole if each.basis == "missing")
    assert "lawful basis (art. 6), in part" in text


def test_the_contents_skip_no_number():
    outline = Outline(concluded(), "pack")
    assert [chapter.number for chapter in outline.chapters[-2:]] == ["A", "B"]
    for chapter in outline.chapters:
        listed = [outline.numbers[section.id] for section in chapter.in_contents]
        assert listed == [f"{chapter.number}.{index + 1}" for index in range(len(listed))]


def test_the_card_tells_limits_at_release_from_those_in_use_and_from_defaults():
    table = scored()
    checks = {
        "performance": {"limits": {"roc_auc": {"min": 0.75}}},
        "fairness": {"definition": "demographic_parity", "limits": {"impact_ratio": {"max": 1.25}}},
        "monitoring": {"limits": {"roc_auc": {"min": 0.72}}},
    }
    data = {"target": "y", "favourable": 1}
    pack = run(checks, table, {"score": "score", "threshold": 0.5}, protected=["sex"], data=data, production=table)
    labels = ("Limits at release", "Limits in use", "Default limits")
    assert [(each.basis, each.text) for each in (statement(pack, "model-card", label) for label in labels)] == [
        ("declared", "ROC AUC at least 0.75; impact ratio at most 1.25."),
        ("declared", "ROC AUC at least 0.72."),
        ("derived", "Impact ratio at least 0.8."),
    ]
