"""Revise a stored pack with new answers or accepted risks, with neither the data nor the model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, Problem, suggest
from reportgen.judge.acceptance import figures_behind, kept_risks, misfits
from reportgen.judge.policy import check_accepted, terms_of
from reportgen.pipeline import Progress, finish, quietly
from reportgen.record.manifest import link_to, now, read_results
from reportgen.record.pack import Pack, write_anew
from reportgen.render.formats import DEFAULT_FORMATS
from reportgen.results import Results
from reportgen.spec import AcceptedRisk, Document, Governance, Location, OneOrMore, Options, read_document, validated
from reportgen.spec.declarations import overlay, read_declarations


class _Acceptances(Options):
    accepted: OneOrMore[AcceptedRisk]
    """The findings accepted as risks, as in a spec."""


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
    return write_anew(finish(revised, governance, (kept | added).values(), values), out, formats, templates, progress)


def _declarations(given: Location | Mapping[str, Any] | None) -> Governance:
    if given is None or isinstance(given, Mapping):
        with Document(given).locating():
            governance = validated(Governance, dict(given or {}))
        if governance.model_fields_set & {"file", "frameworks", "own_frameworks"}:
            raise InputError("Frameworks and files can be named only in a declarations file. Give its path.")
        return governance
    return read_declarations(Path(given))


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name, answer in after.items():
        if isinstance(answer, dict) and name != "own_frameworks":
            yield from (f"{name}.{key}" for key in _changed(before.get(name, {}), answer))
        elif answer != before.get(name):
            yield name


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
        block = validated(_Acceptances, document.data)
        if problems := [*_unacceptable(block.accepted, results), *misfits(block.accepted, results)]:
            raise InputError(*problems)
        if terms := terms_of(results):
            check_accepted(block.accepted, terms, today, results.plugins)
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
