"""The pipeline: spec -> data -> checks -> judge -> documents -> results.

The stages are imported when they run, so that a mistake in a spec is reported without waiting for them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.core.check import Check
from reportgen.core.options import opened
from reportgen.core.registry import Plugin, Registry
from reportgen.errors import InputError, choices
from reportgen.judge.acceptance import misfits
from reportgen.judge.policy import Rules, check_accepted, read_policy, tighten
from reportgen.record.ledger import Entry, Ledger
from reportgen.record.manifest import (
    git_commit,
    inputs_of,
    library_versions,
    link_to,
    now,
    pack_id,
    parse_results,
    read_results,
)
from reportgen.render.exports import results_json
from reportgen.results import Results
from reportgen.spec import AcceptedRisk, Document, Governance, Location, Spec
from reportgen.spec.declarations import with_declarations
from reportgen.spec.reach import check_reach
from reportgen.text.values import without_direction_marks

if TYPE_CHECKING:
    from reportgen.data import Inputs

Progress = Callable[[str], None]


def quietly(step: str) -> None:
    pass


@dataclass(frozen=True)
class Job:
    """What to audit, settled before a table is read."""

    document: Document
    spec: Spec
    checks: Sequence[Check]
    plugins: Mapping[str, Plugin]
    overridden: Collection[str]
    only: Collection[str] | None
    rules: Rules | None
    created: datetime
    trust: bool
    templates: Path | None
    has_declarations_file: bool


@contextmanager
def prepared(
    spec: Location | Mapping[str, Any] | None,
    overrides: Mapping[str, Any] = {},
    *,
    only: Collection[str] | str | None = None,
    policy: Location | None = None,
    trust: bool = False,
    created: datetime | None = None,
) -> Iterator[Job]:
    """Any problem raised inside the block gets the file and line of its key in the spec."""
    rules, created, checks = None if policy is None else read_policy(Path(policy)), created or now(), Registry()
    with opened(spec, overrides, checks, trust=trust) as (document, given):
        parsed = with_declarations(given, document.folder)
        only = None if only is None else choices(only, checks, "check")
        if rules:
            parsed = tighten(parsed, rules, only)
            check_accepted(parsed.accepted, rules.terms, created.date(), checks.plugins)
        templates, has_file = parsed.report.templates_in(document.folder), bool(given.governance.file)
        parsed.report.check_logo(document.folder)
        named, plugins = list(checks.values()), checks.plugins
        yield Job(document, parsed, named, plugins, overrides, only, rules, created, trust, templates, has_file)


def analyse(job: Job, progress: Progress, ledger: Ledger | None = None) -> tuple[Inputs, Results, Entry | None]:
    """Everything that `build`, `check` and `verify` work out. Nothing is written, not even the ledger's entry."""
    from reportgen.core.runner import run_checks
    from reportgen.data.loading import describe
    from reportgen.judge.publishing import check_own_limits, publish
    from reportgen.record.trainees import ledger_entry

    spec, inputs = job.spec, load(job.document, job.spec, job.created, trust=job.trust, progress=progress)
    subject, entry = describe(inputs), ledger.entry(*ledger_entry(inputs)) if ledger else None
    results = Results(
        title=spec.title,
        release=spec.release,
        stage=spec.stage,
        created=job.created.isoformat(),
        subject=subject,
        provenance=inputs_of(subject) | _ties(job, entry),
        report=spec.report.stored(inputs.folder),
    )
    values: dict[str, float | None] = {}
    # The checks that read the data, and then the one that reads their results.
    for is_first in (True, False):
        checks = [check for check in job.checks if (check.compares is None) == is_first]
        runs = list(run_checks(checks, inputs if is_first else replace(inputs, so_far=results), job.only, progress))
        progress("Judging the results" if is_first else "Drawing the conclusions")
        if job.rules:
            check_own_limits(runs, job.rules, spec.min_people)
        results, judged = publish(runs, results)
        values |= judged
    if problems := list(misfits(spec.accepted, results)):
        raise InputError(*problems)
    return inputs, finish(results, spec.governance, spec.accepted, values), entry


def load(document: Document, spec: Spec, created: datetime, *, trust: bool, progress: Progress = quietly) -> Inputs:
    from reportgen.data.loading import load_inputs

    if not trust:
        check_reach(document, spec)
    try:
        previous = read_results(document.folder / spec.previous) if spec.previous else None
    except InputError as error:
        raise InputError(str(error), key=("previous",)) from None
    return replace(load_inputs(spec, document.folder, created, trust=trust, progress=progress), previous=previous)


def _ties(job: Job, entry: Entry | None) -> dict[str, Any]:
    """What the pack is tied to, besides its tables and model."""
    document = job.document
    return {
        "spec": document.sha256,
        "overridden": sorted(job.overridden) if document.sha256 else [],
        "git_commit": git_commit(document.folder),
        "libraries": library_versions(),
        "previous": link_to(document.folder / job.spec.previous) if job.spec.previous else None,
        "ledger": entry and entry.digest,
        "plugins": {name: {"source": each.source, "sha256": each.sha256} for name, each in job.plugins.items()},
        "policy": job.rules and job.rules.terms.model_dump(mode="json"),
    }


def finish(
    results: Results, governance: Governance, accepted: Iterable[AcceptedRisk], values: Mapping[str, float | None]
) -> Results:
    """All that needs neither the data nor the model, and so is done again when a pack is amended."""
    from reportgen.documents.conclusion import conclude

    ties = {name: tie for name, tie in results.provenance.items() if name != "id"}
    results = conclude(replace(results, provenance=ties), governance, list(accepted), values)
    text = results_json(results)
    if (plain := without_direction_marks(text)) != text:
        results = parse_results(plain)
    return replace(results, provenance={"id": pack_id(plain), **results.provenance})
