"""The pipeline: spec, inputs, checks, governance."""

import os
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from reportgen.checks.running import run_checks
from reportgen.errors import InputError
from reportgen.governance.conclusion import conclude
from reportgen.governance.publishing import publish
from reportgen.governance.subject import describe
from reportgen.inputs.bundle import Inputs
from reportgen.record.provenance import identified, inputs_of
from reportgen.results import Results


def analyse(
    inputs: Inputs, only: Collection[str] | None, progress: Callable[[str], None], ties: Mapping[str, Any] = {}
) -> Results:
    """`ties` are what the pack is tied to besides its tables and model, such as the spec's hash."""
    spec, created, subject = inputs.spec, now(), describe(inputs)
    runs = list(run_checks(inputs, only, progress))
    progress("Judging the results")
    evidence = publish(runs, spec.min_people)
    used = {(key.check, key.metric) for key in (*evidence.measures, *evidence.findings)}
    results = Results(
        title=spec.title,
        release=spec.release,
        stage=spec.stage,
        created=created.isoformat(),
        subject=subject,
        provenance={**inputs_of(subject), **ties},
        report=spec.report.stored(inputs.folder),
        checks=tuple(run.record for run in runs),
        findings=evidence.findings,
        measures=evidence.measures,
        metrics={
            f"{run.check.name}/{name}": metric
            for run in runs
            for name, metric in run.check.metrics.items()
            if (run.check.name, name) in used
        },
        sections=evidence.sections,
    )
    return identified(conclude(results, spec.governance, spec.accepted, evidence.values))


def now() -> datetime:
    """The time of the build, which `SOURCE_DATE_EPOCH` fixes so that a build can be repeated byte for byte."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, but it is {epoch!r}.") from None
