"""Results made by hand, so that these tests depend on no check."""

import io
from dataclasses import replace

import pypdf
import pytest

from reportgen.render.files import render_files
from reportgen.results import (
    Chart,
    CheckRecord,
    Figure,
    Finding,
    Headline,
    Key,
    Measure,
    Metric,
    Panel,
    Point,
    Results,
    Section,
    Sentence,
    Series,
    Statement,
    Statements,
    Subject,
    Summary,
    Table,
)


def _results(groups=("Women", "Men"), declared="To decide **loans**.", **changes):
    """The first group fails its limit, and the others pass."""
    keys = [Key(check="fairness", metric="rate", dataset="test", attribute="by", group=name) for name in groups]
    values = [0.25 + 0.5 * (index > 0) + index / 1000 for index in range(len(keys))]
    measures = tuple(
        Measure(**key.key_fields(), id=key.spelling(), value=value, low=value - 0.05, high=value + 0.05, n=1200)
        for key, value in zip(keys, values, strict=True)
    )
    findings = tuple(
        Finding(
            **key.key_fields(),
            id=key.spelling(),
            status="pass" if index else "fail",
            message=f"The rate of {key.group} was judged.",
            min=0.5,
            holds_release=not index,
        )
        for index, key in enumerate(keys)
    )
    points = tuple(Point(m.group, m.value, m.low, m.high, measure=m.id) for m in measures)
    chart = Chart("Rates by group", "Bars are intervals.", (Panel("dots", (Series("", points),), unit="share"),))
    table = Table("Rates", ("Group", "People", "Rate"), tuple((m.group, "1,200", Figure(m.id)) for m in measures))
    purpose = Statement("Purpose", "declared", declared, evidence="fairness")
    listed = Statement("Groups", "measured", "; ".join(groups[:6]))
    sections = (
        Section(id="model-card", chapter="card", title="Model card", blocks=(Statements((purpose, listed), "Use"),)),
        Section(
            id="fairness",
            chapter="fairness",
            check="fairness",
            title="Fairness",
            answer=(Sentence("Rates differ."),),
            blocks=(chart, table),
        ),
        Section(id="dpia-risks", chapter="legal", title="Risk register", blocks=(Statements((purpose,)), table)),
        Section(id="ai-act", chapter="legal", title="AI Act", blocks=(Sentence("The tier is high."),)),
    )
    subject = Subject(
        task="binary",
        predicts="Default",
        rule="Scores of 0.2 or more are refused",
        favourable="0",
        protected=("by",),
        model=None,
        tables=(),
        seed=0,
        min_people=10,
    )
    results = Results(
        verdict="fail",
        title="Loan model",
        release="1.10",
        stage="release",
        created="2026-03-04T05:06:07+00:00",
        summary=Summary(
            sentence="One limit is broken.", headlines=(Headline("fail", findings[0].message, "fairness"),)
        ),
        subject=subject,
        provenance={"id": "ab12-cd34-ef56", "spec": "f" * 64},
        checks=(CheckRecord(name="fairness", title="Fairness", state="ran"),),
        findings=findings,
        measures=measures,
        metrics={"fairness/rate": Metric("Rate", "share", "The share approved.")},
        sections=sections,
    )
    return replace(results, **changes)


@pytest.fixture(scope="session")
def make_results():
    return _results


@pytest.fixture(scope="session")
def render():
    def files(results, *formats, templates=None):
        return render_files(results, formats, lambda step: None, templates)

    return files


@pytest.fixture(scope="session")
def page_texts():
    def texts(pdf):
        return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]

    return texts


@pytest.fixture(scope="session")
def press():
    from reportgen.render.pdf import Press

    return Press()
