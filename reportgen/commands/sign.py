"""Add a decision and a signature to a pack."""

from pathlib import Path

from reportgen.errors import InputError
from reportgen.record.manifest import now
from reportgen.record.signatures import Decision, Signature, add_signature, read_private_key, read_signed
from reportgen.spec import Location, validate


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
    private, (manifest, signatures, damage) = read_private_key(Path(key), passphrase), read_signed(Path(folder))
    if manifest is None or damage:
        raise InputError(f"{folder} is not an intact pack: {'; '.join(damage)}. Restore it before you sign.")
    fields = {
        "pack": manifest["digest"],
        "date": now().isoformat(),
        "public_key": private.public_key().public_bytes_raw().hex(),
        "after": [each.file for each in signatures],
    }
    signature, problems = validate(
        Signature, {**fields, "name": name, "role": role, "decision": decision, "note": note}
    )
    if signature is None:
        raise InputError(*(": ".join([*map(str, problem.key), problem.message]) for problem in problems))
    add_signature(Path(folder), signature, private)
    return signature
