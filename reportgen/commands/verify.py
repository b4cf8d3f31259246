"""Check a pack's files and signatures and, given its spec, make it again and compare. Nothing is written."""

import json
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, refusing_os_errors
from reportgen.judge.acceptance import figures_behind, kept_risks
from reportgen.judge.policy import check_accepted, read_policy, terms_of
from reportgen.pipeline import Progress, analyse, finish, prepared, quietly
from reportgen.record.manifest import intact_manifest, library_versions, read_results, sha256
from reportgen.record.signatures import Keyring, Signature, describe, objections, read_signed, unsigned
from reportgen.render.exports import results_json
from reportgen.render.files import render_files
from reportgen.render.formats import FILE_NAMES
from reportgen.results import Measure, ModelRecord, Results
from reportgen.spec import Governance, Location
from reportgen.text.words import count, quoted, series

# Another processor adds up in another order, which moves the last digits.
TOLERANCE = 1e-5
"""Sums in single precision differ between processors in about the seventh digit."""
_MOST_LISTED = 20


@dataclass(frozen=True)
class Examination:
    manifest: Mapping[str, Any] | None
    damage: list[str]
    """Files that were changed, added or removed."""
    signatures: list[Signature] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)
    """What the verifier asked for and an intact pack does not give."""
    notes: list[str] = field(default_factory=list)
    """What was and was not shown, in plain words."""

    @property
    def problems(self) -> list[str]:
        return [*self.damage, *self.unmet]


def examine(
    folder: Location,
    *,
    require: Collection[str] | str = (),
    keys: Mapping[str, Location | Collection[Location]] = {},
    allow_conditional: bool = False,
    policy: Location | None = None,
    model_file: Location | None = None,
    spec: Location | Mapping[str, Any] | None = None,
    trust: bool = False,
    progress: Progress = quietly,
    **overrides: Any,
) -> Examination:
    """Check a pack's files and signatures.

    `keys` gives each role's public key files. Every role in `require` must have approved with one of them or, if none
    is required, every role in `keys` must have signed. With
    `policy`, the pack must have been built under that file, and with `model_file` it must be about that model. With
    `spec`, which takes the further keywords of `build`, the pack is made again and compared.
    """
    if overrides and spec is None:
        raise TypeError(f"Unexpected keyword {min(overrides)!r}. Further keywords add to `spec`, which is not given.")
    folder, required = Path(folder), [require] if isinstance(require, str) else require
    files = {role: [given] if isinstance(given, str | PathLike) else given for role, given in keys.items()}
    ring = Keyring.read({role: [Path(path) for path in paths] for role, paths in files.items()}, required)
    rules = None if policy is None else read_policy(Path(policy))
    manifest, signatures, damage = read_signed(folder)
    if manifest is None or damage:
        return Examination(manifest, damage)
    notes = list(describe(signatures, ring))
    unmet = (
        list(objections(signatures, ring, required, allow_conditional))
        if required
        else list(unsigned(signatures, ring, files))
    )
    if model_file is not None:
        doubt = _doubt_about(Path(model_file), read_results(folder).subject.model, is_run=spec is not None)
        unmet += [doubt] if doubt else []
        notes += [] if doubt else [f"{model_file} is the model that the pack is about."]
    used = manifest["inputs"].get("policy")
    if rules and (not used or used["sha256"] != rules.terms.sha256):
        under = f"a policy {quoted(used['name'])} with another hash" if used else "no policy"
        return Examination(manifest, [], signatures, [*unmet, f"The pack was built under {under}, not {policy}"], notes)
    if used:
        how = "which is the file that you gave" if rules else "which was not checked; --policy checks it"
        notes.append(f"It names the policy {quoted(used['name'])}, {how}.")
    if spec is not None:
        if used and not rules:
            raise InputError(f"The pack was built under the policy {quoted(used['name'])}. Give it with --policy.")

        mismatches, remarks = recompute(folder, spec, overrides, policy, trust, progress)
        unmet, notes = [*unmet, *mismatches], [*notes, *remarks]
    return Examination(manifest, [], signatures, unmet, notes)


def _doubt_about(path: Path, model: ModelRecord | None, *, is_run: bool) -> str | None:
    if model is None or _hash_of(path) != model.sha256:
        return f"{path} is not the model file that the pack is about"
    if model.is_covered_by_hash or is_run:
        return None
    return (
        f"{path} is the file that the pack names, but the model runs code that can load other files, so it may have "
        "changed. Add --spec to compare its results too"
    )


def _hash_of(path: Path) -> str:
    from reportgen.io.hashing import file_hash
    from reportgen.io.models import fingerprint

    with refusing_os_errors(f"Cannot read {path}", "Give the model's file or MLflow folder."):
        return fingerprint.of_folder(path) if path.is_dir() else file_hash(path)


def verify(folder: Location, **options: Any) -> list[str]:
    """The problems that `examine` finds. The list is empty if the pack is intact and gives all that was asked for."""
    return examine(folder, **options).problems


def recompute(
    folder: Path,
    spec: Location | Mapping[str, Any],
    overrides: Mapping[str, Any],
    policy: Location | None,
    trust: bool,
    progress: Progress,
) -> tuple[list[str], list[str]]:
    """The differences, and remarks on what was compared."""
    stored = read_results(folder)
    created = datetime.fromisoformat(stored.provenance.get("revises", {}).get("measured", stored.created))
    only = [check.name for check in stored.checks if check.state != "left_out"]
    with prepared(spec, overrides, policy=policy, trust=trust, created=created) as job:
        # A package that is installed here, and that neither the pack nor its spec names, is no part of the release.
        named = {*stored.plugins, *job.spec.checks}
        plugins = {name: each for name, each in job.plugins.items() if name in named or not each.is_installed}
        checks = [check for check in job.checks if check.name in plugins or check.name not in job.plugins]
        _, fresh, _ = analyse(replace(job, checks=checks, plugins=plugins, only=only), progress)
    figures = list(_figures(stored, fresh))
    if rest := len(figures[_MOST_LISTED:]):
        figures[_MOST_LISTED:] = [f"{count(rest, 'further difference')} not listed"]
    expected = _concluded(stored, fresh)
    problems = [*_inputs(stored, fresh), *figures, *_verdict(stored, expected)]
    # An amendment or a shared file may have moved the declarations on from the spec's.
    is_restated = stored.declarations != fresh.declarations
    if is_restated and not (job.has_declarations_file or stored.provenance.get("revises")):
        problems.append("The declarations are not those of the spec")
    version = stored.provenance["libraries"].get("reportgen")
    is_ours = version == library_versions()["reportgen"]
    problems = problems or list(_wording(stored, expected, is_ours))
    problems = problems or list(_documents(folder, stored, job.templates, progress))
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


def _inputs(stored: Results, fresh: Results) -> Iterator[str]:
    if stored.provenance["spec"] not in (None, fresh.provenance["spec"]):
        yield "The spec is not the one that built the pack"
    if stored.provenance["previous"] != fresh.provenance["previous"]:
        yield "The previous pack is not the one that this pack names"
    for name in (
        name for name in stored.plugins | fresh.plugins if stored.plugins.get(name) != fresh.plugins.get(name)
    ):
        yield f"The plugin with the {name} check is not the one that built the pack"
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
        {f.id: (f.status, f.min, f.max, f.holds_release) for f in each.findings if f.check in checks}
        for each in (stored, fresh)
    )
    yield from (f"{name} is judged differently now" for name in before | after if before.get(name) != after.get(name))


def _concluded(stored: Results, fresh: Results) -> Results:
    """What the fresh figures give under the pack's own date, ties, declarations and, if it was amended, risks."""
    risks = kept_risks(stored if stored.provenance.get("revises") else fresh)
    ties = {**stored.provenance, "policy": fresh.provenance["policy"]}
    declared = Governance.model_validate(stored.declarations)
    return finish(
        replace(fresh, created=stored.created, provenance=ties), declared, risks.values(), figures_behind(stored)
    )


def _verdict(stored: Results, expected: Results) -> Iterator[str]:
    if terms := terms_of(expected):
        try:
            day = datetime.fromisoformat(stored.created).date()
            check_accepted(list(kept_risks(expected).values()), terms, day, expected.plugins)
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
