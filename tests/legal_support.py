"""One small measured pack, concluded afresh on whatever a test declares."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from support import run, scored

import reportgen
from reportgen.documents.conclusion import conclude
from reportgen.results import Statements
from reportgen.spec.governance import Governance

DEMO = Path(reportgen.__file__).parent / "commands" / "demo"
RATED = {"likelihood": "possible", "severity": "severe", "overall": "high", "measures": "Do this.", "residual": "low"}
SIGNED = {"decision": "approved", "by": "Head of lending", "date": "2026-06-01"}


@cache
def evidence(is_biased=False):
    people = scored(6000)
    people["score"] = (people["score"] + 0.25 * is_biased * (people["sex"] == "F")).clip(0, 1)
    checks = {"data": {}, "performance": {}, "fairness": {"definition": "demographic_parity"}}
    model, data = {"score": "score", "threshold": 0.6}, {"target": "y", "favourable": 0}
    pack = run(checks, people, model, protected=["sex"], data=data)
    return replace(pack.results, created="2027-01-02T00:00:00+00:00")


def concluded(base=None, accepted=(), **answers):
    return conclude(base or evidence(), Governance.model_validate(answers), accepted, {})


def sections(results, start):
    return [section for section in results.sections if section.id.startswith(start)]


def statements(results, start):
    blocks = (block for section in sections(results, start) for block in section.blocks)
    return [item for block in blocks if isinstance(block, Statements) for item in block.items]


def statement(results, start, label):
    (only,) = (item for item in statements(results, start) if item.label.startswith(label))
    return only


def concerns(results):
    return [finding.id for finding in results.findings if finding.status == "concern"]
