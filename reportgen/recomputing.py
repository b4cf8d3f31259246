"""Make a stored pack again, and compare. Nothing is written, not even to the ledger."""

import json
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
from reportgen.record.manifest import sha256
from reportgen.record.provenance import library_versions
from reportgen.record.reading import intact_manifest, read_results
from reportgen.render.exports import results_json
from reportgen.render.files import render_files
from reportgen.render.formats import FILE_NAMES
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
        shared, parsed = parsed.governance.file, with_declarations(parsed, document.folder)
        if rules:
            parsed = tighten(parsed, rules, None)
            check_accepted(parsed.accepted, rules.terms, created.date())
        inputs = load(document, parsed, trust=trust, progress=progress)
        templates = parsed.report.templates_in(document.folder)
        fresh = analyse(inputs, only, progress, ties_of(document, parsed, overrides), rules, created)
    figures = list(_figures(stored, fresh))
    if rest := len(figures[_MOST_LISTED:]):
        figures[_MOST_LISTED:] = [f"{count(rest, 'further difference')} not listed"]
    expected = _concluded(stored, fresh)
    problems = [*_inputs(stored, fresh), *figures, *_verdict(stored, expected)]
    # An amendment or a shared file may have moved the declarations on from the spec's.
    is_restated = stored.declarations != fresh.declarations
    if is_restated and not (shared or stored.provenance.get("revises")):
        problems.append("The declarations are not those of the spec")
    version = stored.provenance["libraries"].get("reportgen")
    is_ours = version == library_versions()["reportgen"]
    problems = (
        problems or list(_wording(stored, expected, is_ours)) or list(_documents(folder, stored, templates, progress))
    )
    if not problems:
        return [], [
            f"Made again from the same inputs, all {len(stored.measures):,} measures, their judgements and the summary "
            "agree with results.json, and every document is what results.json gives."
            + f" The wording of its chapters was NOT compared: it names reportgen {version}." * (not is_ours)
            + " Its declarations differ from those that the spec gives now, and were taken as they are." * is_restated
        ]
    then = stored.provenance["libraries"]
    moved = [
        f"{name} {then.get(name)} (now {now})" for name, now in library_versions().items() if then.get(name) != now
    ]
    return problems, [
        f"The pack was built with {series(moved, most=20)}, which can move figures and change documents."
    ] if moved else []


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
    old, new = stored.subject.model, fresh.subject.model
    if (old and old.sha256) != (new and new.sha256):
        yield "The model is not the one in the pack"
    elif old and new and then == now and old.outputs_sha256 not in (None, new.outputs_sha256):
        yield "The model gives other results than the one in the pack"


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


def _concluded(stored: Results, fresh: Results) -> Results:
    """What the fresh figures give under the pack's own date, ties, declarations and, if it was amended, risks."""
    risks = kept_risks(stored if stored.provenance.get("revises") else fresh)
    ties = {**stored.provenance, "policy": fresh.provenance["policy"]}
    declared = Governance.model_validate(stored.declarations)
    return concluded_again(
        replace(fresh, created=stored.created, provenance=ties), declared, risks, figures_behind(stored)
    )


def _verdict(stored: Results, expected: Results) -> Iterator[str]:
    if terms := terms_of(expected):
        try:
            check_accepted(list(kept_risks(expected).values()), terms, datetime.fromisoformat(stored.created).date())
        except InputError:
            yield "The pack accepts a risk that its policy does not allow"
    if stored.verdict != expected.verdict:
        yield f"The verdict is {stored.verdict} in the pack, and should be {expected.verdict}"


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return _agree(one, other) if isinstance(one, float) and isinstance(other, float) else bool(one == other)


def _wording(stored: Results, expected: Results, is_ours: bool) -> Iterator[str]:
    """Another release describes the same figures in other words."""
    skipped = ("provenance",) if is_ours else ("provenance", "subject", "metrics", "sections")
    then, now = (json.loads(results_json(each)) for each in (stored, expected))
    for name in (name for name in then if name not in skipped and not _is_same(then[name], now[name])):
        yield f"`{name}` in results.json is not what the inputs give"


def _documents(folder: Path, stored: Results, templates: Path | None, progress: Progress) -> Iterator[str]:
    listed = intact_manifest(folder)["files"]
    formats = [kind for kind, name in FILE_NAMES.items() if name in listed]
    drawn = render_files(stored, formats, progress, templates)
    for name in (name for name in listed if name != "results.json" and sha256(drawn.get(name, b"")) != listed[name]):
        yield (
            f"{name} is not what results.json gives. It was edited, or drawn with other templates, fonts or libraries; "
            "`reportgen render` draws it afresh"
        )
