"""Signing a pack, and checking one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.governance.policy.reading import read_policy
from reportgen.inputs.clock import now
from reportgen.opening import Location, Progress, quietly
from reportgen.record.approval import Keyring, describe, objections, unsigned
from reportgen.record.keys import make_key, read_private_key
from reportgen.record.manifest import differences, read_manifest
from reportgen.record.reading import read_results, reading
from reportgen.record.signatures import Decision, Signature, add_signature, read_signatures
from reportgen.results import ModelRecord
from reportgen.spec.validation import validate
from reportgen.wording import quoted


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
    with reading(folder):
        manifest = read_manifest(folder)
        signatures, broken = read_signatures(folder, manifest["digest"]) if manifest else ([], [])
        damage = [*differences(folder, manifest), *broken]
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
        from reportgen.recomputing import recompute

        mismatches, remarks = recompute(folder, spec, overrides, rules, trust, progress)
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
    from reportgen.inputs.hashing import file_hash
    from reportgen.inputs.models import fingerprint

    try:
        return fingerprint.of_folder(path) if path.is_dir() else file_hash(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the model's file or MLflow folder.") from None


def verify(folder: Location, **options: Any) -> list[str]:
    """The problems that `examine` finds. The list is empty if the pack is intact and gives all that was asked for."""
    return examine(folder, **options).problems


def keygen(path: Location, *, passphrase: str | None = None) -> Path:
    """Write a private key to `path`, and return the path of the public key beside it."""
    return make_key(Path(path), passphrase)


def sign(
    folder: Location,
    *,
    key: Location,
    name: str,
    role: str,
    decision: Decision,
    note: str = "",
    passphrase: str | None = None,
) -> Signature:
    """Add a signature to an intact pack. It replaces, without removing, this key's earlier decision in the role."""
    private, found = read_private_key(Path(key), passphrase), examine(folder)
    if found.manifest is None or found.damage:
        raise InputError(f"{folder} is not an intact pack: {'; '.join(found.damage)}. Restore it before you sign.")
    fields = {
        "pack": found.manifest["digest"],
        "date": now().isoformat(),
        "public_key": private.public_key().public_bytes_raw().hex(),
        "after": [each.file for each in found.signatures],
    }
    signature, problems = validate(
        Signature, {**fields, "name": name, "role": role, "decision": decision, "note": note}
    )
    if signature is None:
        raise InputError(*(": ".join([*map(str, problem.key), problem.message]) for problem in problems))
    add_signature(Path(folder), signature, private)
    return signature
