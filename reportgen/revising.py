"""New packs from a stored one, with neither the data nor the model. The stored pack is never touched."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from reportgen.api import Pack, pack_files
from reportgen.engine import finish
from reportgen.errors import InputError, Problem, suggest
from reportgen.governance.conclusion import evidence_of
from reportgen.governance.policy.reading import terms_of
from reportgen.governance.policy.tightening import check_accepted
from reportgen.inputs.clock import now
from reportgen.opening import Location, Progress, choices, quietly
from reportgen.record.provenance import library_versions
from reportgen.record.reading import link_to, read_results
from reportgen.record.sections import SECTION_IDS
from reportgen.record.writing import check_destination, default_folder, write_pack
from reportgen.render.formats import DEFAULT_FORMATS, FORMATS
from reportgen.results import Results
from reportgen.spec.base import OneOrMore, Options
from reportgen.spec.declarations import overlay, read_declarations
from reportgen.spec.document import Document, read_document
from reportgen.spec.governance import Governance
from reportgen.spec.limits import AcceptedRisk
from reportgen.spec.validation import validate


class _Acceptances(Options):
    accepted: OneOrMore[AcceptedRisk]
    """The findings accepted as risks, as in a spec."""


def redraw(
    pack: Location,
    *,
    out: Location | None = None,
    formats: Collection[str] | str = DEFAULT_FORMATS,
    templates: Location | None = None,
    progress: Progress = quietly,
) -> Pack:
    """Draw a pack's documents again from its results.json alone, into a new folder."""
    results = read_results(Path(pack))
    drawn = {"from": link_to(Path(pack)), "libraries": library_versions()}
    return _write(results, out, formats, templates, progress, redrawn=drawn)


def amend(
    pack: Location,
    *,
    declarations: Location | Mapping[str, Any] | None = None,
    accepted: Location | Sequence[Mapping[str, Any]] | None = None,
    out: Location | None = None,
    formats: Collection[str] | str = DEFAULT_FORMATS,
    templates: Location | None = None,
    progress: Progress = quietly,
) -> Pack:
    """Write a revision with new declarations and accepted risks, and the same measures.

    `declarations` holds `governance` keys and `accepted` a spec's `accepted` list, each as a YAML file or as data. They
    are laid over those in the pack. The revision is dated today, so an acceptance whose date has passed lapses.
    """
    earlier, created = read_results(Path(pack)), now()
    declared = Governance.model_validate(earlier.declarations)
    governance = overlay(declared, _declarations(declarations))
    values, kept = figures_behind(earlier), kept_risks(earlier)
    added = {risk.id: risk for risk in _new_risks(accepted, earlier, created.date()) if risk != kept.get(risk.id)}
    changed = list(_changed(declared.stored(), governance.stored()))
    if not changed and not added:
        raise InputError("This would change nothing. Give new answers with --declarations, or new risks with --accept.")
    last = earlier.provenance.get("revises", {"revision": 0, "measured": earlier.created})
    revises = {
        **link_to(Path(pack)),
        "revision": last["revision"] + 1,
        "measured": last["measured"],
        "verdict": earlier.verdict,
        "declarations": changed,
        "accepted": list(added),
    }
    revised = replace(earlier, created=created.isoformat(), provenance=earlier.provenance | {"revises": revises})
    return _write(concluded_again(revised, governance, kept | added, values), out, formats, templates, progress)


def concluded_again(
    results: Results, governance: Governance, risks: Mapping[str, AcceptedRisk], values: Mapping[str, float | None]
) -> Results:
    evidence = evidence_of(results)
    evidence = replace(
        evidence,
        provenance={name: tie for name, tie in results.provenance.items() if name != "id"},
        sections=tuple(section for section in evidence.sections if section.id not in SECTION_IDS),
    )
    return finish(evidence, governance, list(risks.values()), values)


def _write(
    results: Results,
    out: Location | None,
    formats: Collection[str] | str,
    templates: Location | None,
    progress: Progress,
    **about: Any,
) -> Pack:
    folder = default_folder(results.release, now().isoformat()) if out is None else Path(out)
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder with --out.")
    check_destination(folder, replace=False)
    if templates is not None and not Path(templates).is_dir():
        raise InputError(f"{templates} is not a folder. Give the folder that holds your templates.")
    own = None if templates is None else Path(templates)
    write_pack(folder, pack_files(results, choices(formats, FORMATS, "format"), progress, own, **about), replace=False)
    return Pack.of(results, folder)


def _declarations(given: Location | Mapping[str, Any] | None) -> Governance:
    if given is None or isinstance(given, Mapping):
        governance, problems = validate(Governance, dict(given or {}))
        if governance and governance.model_fields_set & {"file", "frameworks", "own_frameworks"}:
            raise InputError("Frameworks and files can be named only in a declarations file. Give its path.")
        if governance is None:
            raise Document(given).locate(problems)
        return governance
    return read_declarations(Path(given))


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name, answer in after.items():
        if isinstance(answer, dict) and name != "own_frameworks":
            yield from (f"{name}.{key}" for key in _changed(before.get(name, {}), answer))
        elif answer != before.get(name):
            yield name


def figures_behind(results: Results) -> dict[str, float | None]:
    """The figure behind each finding. A withheld one is known only to be no worse than an acceptance that held."""
    values: dict[str, float | None] = {}
    for finding in results.findings:
        measure = results.measure_by_id.get(finding.id)
        if measure is None or finding.status == "not_assessed":
            values[finding.id] = None
        elif not measure.withheld:
            values[finding.id] = measure.value
        elif finding.accepted and finding.is_excused:
            values[finding.id] = finding.accepted.worst
    return values


def kept_risks(results: Results) -> dict[str, AcceptedRisk]:
    known = figures_behind(results)
    return {
        finding.id: AcceptedRisk(
            id=finding.id, worst=was.worst, by=was.by, why=was.why, until=date.fromisoformat(was.until)
        )
        for finding in results.findings
        if (was := finding.accepted) and finding.id in known
    }


def _new_risks(
    given: Location | Sequence[Mapping[str, Any]] | None, results: Results, today: date
) -> list[AcceptedRisk]:
    if given is None:
        return []
    is_data = isinstance(given, Sequence) and not isinstance(given, str)
    document = Document({"accepted": given}) if is_data else read_document(Path(given))  # type: ignore[arg-type]
    with document.locating():
        if not isinstance(document.data, dict):
            raise InputError(f"{document.name} should hold an `accepted:` list, as a spec does.")
        block, problems = validate(_Acceptances, document.data)
        if block is None:
            raise InputError(*problems)
        if problems := list(_unacceptable(block.accepted, results)):
            raise InputError(*problems)
        if terms := terms_of(results):
            check_accepted(block.accepted, terms, today)
    return block.accepted


def _unacceptable(risks: Sequence[AcceptedRisk], results: Results) -> Iterator[Problem]:
    values = figures_behind(results)
    open_ids = [finding.id for finding in results.findings if finding.status != "pass" and finding.check != "pack"]
    for index, risk in enumerate(risks):
        if risk.id not in open_ids:
            message = f"The pack has no such finding that can be accepted. {suggest(risk.id, open_ids)}"
        elif risk.id not in values:
            message = "The pack withholds this figure, so `worst` cannot be checked. Accept it in the spec and rebuild."
        elif risk.worst is None and values[risk.id] is not None:
            message = f"Give `worst`, the worst value accepted. The figure is {values[risk.id]:.6g}."
        else:
            continue
        yield Problem(message, ("accepted", index))
