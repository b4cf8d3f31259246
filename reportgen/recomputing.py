"""Measure a stored pack's release again, and compare. Nothing is written, not even to the ledger."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from reportgen.api import ties_of
from reportgen.engine import analyse
from reportgen.errors import InputError
from reportgen.governance.conclusion import evidence_of
from reportgen.governance.policy.reading import Rules, terms_of
from reportgen.governance.policy.tightening import check_accepted, tighten
from reportgen.opening import Location, Progress, load, opened
from reportgen.record.provenance import library_versions
from reportgen.record.reading import read_results
from reportgen.results import Measure, Results
from reportgen.revising import concluded_again, figures_behind, kept_risks
from reportgen.spec.declarations import with_declarations
from reportgen.spec.governance import Governance
from reportgen.wording import count, series

# Another processor adds up in another order, which moves the last digits.
TOLERANCE = 1e-9
_MOST_LISTED = 20
_EPOCH = "SOURCE_DATE_EPOCH"


def recompute(
    folder: Path,
    spec: Location | Mapping[str, Any],
    overrides: Mapping[str, Any],
    rules: Rules | None,
    trust: bool,
    progress: Progress,
) -> tuple[list[str], list[str]]:
    """The differences, and remarks on what was compared."""
    stored = read_results(folder)
    created = datetime.fromisoformat(stored.provenance.get("revises", {}).get("measured", stored.created))
    only = [check.name for check in stored.checks if check.state != "left_out"]
    with _clock_at(created), opened(spec, overrides) as (document, parsed):
        parsed = with_declarations(parsed, document.folder)
        if rules:
            parsed = tighten(parsed, rules, None)
            check_accepted(parsed.accepted, rules.terms, created.date())
        inputs = load(document, parsed, trust=trust, progress=progress)
        fresh = analyse(inputs, only, progress, ties_of(document, parsed, overrides), rules, created)
    figures = list(_figures(stored, fresh))
    if rest := len(figures[_MOST_LISTED:]):
        figures[_MOST_LISTED:] = [f"{count(rest, 'further difference')} not listed"]
    if not (problems := [*_inputs(stored, fresh), *figures, *_verdict(stored, fresh)]):
        return [], [
            f"Computed again from the same inputs, all {len(stored.measures):,} measures and their judgements agree "
            "with results.json. Its wording and declarations were not compared; `reportgen render` draws its "
            "documents afresh."
        ]
    then = stored.provenance["libraries"]
    moved = [
        f"{name} {then.get(name)} (now {now})" for name, now in library_versions().items() if then.get(name) != now
    ]
    return problems, [f"The pack was built with {series(moved, most=20)}, which can move figures."] if moved else []


@contextmanager
def _clock_at(time: datetime) -> Iterator[None]:
    """Some measures depend on the day, such as the share of records past their retention."""
    before = os.environ.get(_EPOCH)
    os.environ[_EPOCH] = str(int(time.timestamp()))
    try:
        yield
    finally:
        del os.environ[_EPOCH]
        os.environ.update({} if before is None else {_EPOCH: before})


def _inputs(stored: Results, fresh: Results) -> Iterator[str]:
    if stored.provenance["spec"] not in (None, fresh.provenance["spec"]):
        yield "The spec is not the one that built the pack"
    if stored.provenance["previous"] != fresh.provenance["previous"]:
        yield "The previous pack is not the one that this pack names"
    then, now = ({(table.role, table.sha256) for table in each.subject.tables} for each in (stored, fresh))
    yield from (f"The {role} table is not the one in the pack" for role in sorted({role for role, _ in then ^ now}))
    models = [each.subject.model and each.subject.model.sha256 for each in (stored, fresh)]
    if models[0] != models[1]:
        yield "The model is not the one in the pack"


def _agree(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one is other
    return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def _figures(stored: Results, fresh: Results) -> Iterator[str]:
    def figure(measure: Measure | None, part: str) -> float | None:
        return getattr(measure, part) if measure else None

    for name in {**stored.measure_by_id, **fresh.measure_by_id}:
        then, now = stored.measure_by_id.get(name), fresh.measure_by_id.get(name)
        if then is None or now is None:
            yield f"{name} is {'missing from' if then is None else 'only in'} the pack"
        elif part := next(
            (p for p in ("value", "low", "high", "n") if not _agree(figure(then, p), figure(now, p))), ""
        ):
            yield f"{name}: the {part} is {figure(then, part)} in the pack and {figure(now, part)} now"
    checks = {check.name for check in fresh.checks}
    before, after = (
        {f.id: (f.status, f.min, f.max, f.holds_release) for f in evidence_of(each).findings if f.check in checks}
        for each in (stored, fresh)
    )
    yield from (f"{name} is judged differently now" for name in before | after if before.get(name) != after.get(name))


def _verdict(stored: Results, fresh: Results) -> Iterator[str]:
    """Judged on the pack's own declarations, which an amendment or a shared file may have moved on from the spec's."""
    declared = Governance.model_validate(stored.declarations)
    risks = kept_risks(stored if stored.provenance.get("revises") else fresh)
    if terms := terms_of(fresh):
        try:
            check_accepted(list(risks.values()), terms, datetime.fromisoformat(stored.created).date())
        except InputError:
            yield "The pack accepts a risk that its policy does not allow"
    expected = concluded_again(replace(fresh, created=stored.created), declared, risks, figures_behind(stored)).verdict
    if stored.verdict != expected:
        yield f"The verdict is {stored.verdict} in the pack, and should be {expected}"
