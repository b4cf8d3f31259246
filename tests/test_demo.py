"""The demo finds what was planted in it, and leaves a reader nothing to fill in."""

import re

import pypdf
import pytest
from legal_support import statements

from reportgen.commands.demo import make_demo, write_inputs
from reportgen.pipeline import quietly


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # 2 January 2027, since the demo's declarations have dates that run out.
        patch.setenv("SOURCE_DATE_EPOCH", "1798848000")
        return make_demo(tmp_path_factory.mktemp("demo"), quietly)[1]


@pytest.mark.parametrize(
    ("finding", "status"),
    [
        ("fairness/impact_ratio/test/ethnicity=Black", "fail"),
        ("fairness/impact_ratio/test/sex=Female", "pass"),
        ("data/representation_ratio/test/age=under 30", "concern"),
        ("reidentification/unique_count/shared", "concern"),
        ("memorisation/exact_excess", "concern"),
        ("monitoring/drift/production/period:2026-09/feature:debt_to_income", "fail"),
        ("monitoring/gap_widening/production/ethnicity=Black", "fail"),
        ("oversight/override_rate/production/reviewer=Desk D", "concern"),
        ("changes/loosened/variant:performance.roc_auc", "concern"),
    ],
)
def test_each_planted_problem_is_raised(pack, finding, status):
    assert pack.results.finding_by_id[finding].status == status


@pytest.mark.parametrize(
    ("check", "column"), [("dependence", "postcode.area"), ("proxies", "job.sector"), ("minimisation", "phone.brand")]
)
def test_the_planted_columns_are_named(pack, check, column):
    section = next(section for section in pack.results.sections if section.check == check)
    assert re.search(column, repr(section if check == "minimisation" else section.answer))


def test_nothing_is_missing_and_every_risk_is_rated(pack):
    assert [each.spec_key for each in statements(pack.results, "") if each.basis == "missing"] == []
    assert all(check.state == "ran" for check in pack.results.checks)


def test_every_page_says_that_it_is_synthetic(pack):
    pages = [page.extract_text() for page in pypdf.PdfReader(pack.folder / "pack.pdf").pages]
    assert all("Synthetic data" in page for page in pages)
    assert "synthetic demo" in pages[0] and "How to read this pack" in pages[1]


def test_the_demo_writes_the_same_inputs_every_time(tmp_path):
    first, second = (write_inputs(tmp_path / name).parent for name in "ab")
    assert all(path.read_bytes() == (second / path.name).read_bytes() for path in first.iterdir())
