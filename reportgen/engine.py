"""The pipeline: spec, inputs, checks, governance."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from reportgen.checks.running import run_checks
from reportgen.governance.conclusion import conclude
from reportgen.governance.policy.holding import check_own_limits, policy_section, unmet
from reportgen.governance.policy.reading import Rules, terms_of
from reportgen.governance.publishing import publish
from reportgen.governance.subject import describe
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.clock import now
from reportgen.record.provenance import inputs_of, pack_id
from reportgen.record.reading import parse_results
from reportgen.record.sections import with_record
from reportgen.render.exports import results_json
from reportgen.results import Results
from reportgen.spec.governance import Governance
from reportgen.spec.limits import AcceptedRisk
from reportgen.values import without_direction_marks


def analyse(
    inputs: Inputs,
    only: Collection[str] | None,
    progress: Callable[[str], None],
    ties: Mapping[str, Any] = {},
    rules: Rules | None = None,
    created: datetime | None = None,
) -> Results:
    """`ties` are what the pack is tied to besides its tables and model, such as the spec's hash."""
    spec, created, subject = inputs.spec, created or now(), describe(inputs)
    results = Results(
        title=spec.title,
        release=spec.release,
        stage=spec.stage,
        created=created.isoformat(),
        subject=subject,
        provenance={**inputs_of(subject), **ties, "policy": rules and rules.terms.model_dump(mode="json")},
        report=spec.report.stored(inputs.folder),
    )
    values: dict[str, float | None] = {}
    # The checks that read the data, and then those that read their results.
    for is_first in (True, False):
        runs = list(run_checks(inputs if is_first else replace(inputs, so_far=results), only, progress))
        if is_first:
            progress("Judging the results")
        if rules:
            check_own_limits(runs, rules, spec.min_people)
        evidence = publish(runs, spec.min_people)
        results, values = evidence.added_to(results), {**values, **evidence.values}
    progress("Drawing the conclusions")
    return finish(results, spec.governance, spec.accepted, values)


def finish(
    evidence: Results, governance: Governance, accepted: Sequence[AcceptedRisk], values: Mapping[str, float | None]
) -> Results:
    """All that needs neither the data nor the model, and so is done again when a pack is amended."""
    if terms := terms_of(evidence):
        evidence = replace(evidence, findings=(*evidence.findings, *unmet(evidence, terms, governance)))
    results = conclude(evidence, governance, accepted, values)
    policy = [policy_section(results, terms)] if terms else []
    results = replace(results, sections=(*policy, *with_record(results)))
    text = results_json(results)
    if (plain := without_direction_marks(text)) != text:
        results = parse_results(plain)
    return replace(results, provenance={"id": pack_id(plain), **results.provenance})
