"""Signatures: one file each, so that signing changes nothing that was signed and signers never collide."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from reportgen.errors import InputError
from reportgen.record.manifest import canonical, sha256, signature_files
from reportgen.record.writing import write_new
from reportgen.scratch import working_folder
from reportgen.spec.base import Options
from reportgen.values import match_key

Decision = Literal["approve", "conditional", "reject"]


def _one_line(text: str) -> str:
    """Nothing in a signature can pass itself off as another line of `verify`'s answer."""
    if not (line := " ".join(text.split())).isprintable():
        raise ValueError("Use printable characters only")
    return line


Line = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_one_line)]


class Signature(Options):
    """What is signed. The file adds `signature`, which covers all of this."""

    kind: Literal["reportgen sign-off"] = "reportgen sign-off"
    pack: str
    """The manifest's digest."""
    name: Annotated[Line, Field(min_length=1, max_length=200)]
    role: Annotated[Line, Field(min_length=1, max_length=200)]
    decision: Decision
    note: Annotated[Line, Field(max_length=2000)]
    date: Line
    public_key: str
    after: tuple[str, ...]
    """The signatures already in the pack. This orders them without trusting a clock, and shows if one is removed."""

    @model_validator(mode="after")
    def _states_its_conditions(self) -> Self:
        if self.decision == "conditional" and not self.note:
            raise ValueError("A conditional approval must state its conditions. Give them in --note")
        return self

    @property
    def signed_bytes(self) -> bytes:
        return canonical(self.model_dump())

    @property
    def file(self) -> str:
        return f"signature-{sha256(self.signed_bytes)[:16]}.json"

    def content(self, proof: bytes) -> bytes:
        return canonical({**self.model_dump(), "signature": proof.hex()})

    def is_replaced_by(self, other: "Signature") -> bool:
        is_same_signer = (self.public_key, match_key(self.role)) == (other.public_key, match_key(other.role))
        return is_same_signer and self.file in other.after


def add_signature(folder: Path, signature: Signature, key: Ed25519PrivateKey) -> None:
    """It is written beside the pack and moved in, since a half-written file inside would break the seal."""
    pack = folder.resolve()
    is_beside = os.access(pack.parent, os.W_OK) and not os.path.ismount(pack)
    try:
        with working_folder(pack.parent if is_beside else pack) as work:
            write_new(work / signature.file, signature.content(key.sign(signature.signed_bytes)))
            (work / signature.file).replace(pack / signature.file)
    except OSError as error:
        raise InputError(f"Cannot add the signature to {folder}: {error.strerror}. Check the folder.") from None


def _genuine(path: Path) -> Signature | None:
    if not path.is_file():
        return None
    content = path.read_bytes()
    try:
        fields = json.loads(content)
        proof = bytes.fromhex(fields.pop("signature"))
        signature = Signature.model_validate(fields)
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(signature.public_key)).verify(proof, signature.signed_bytes)
    except (InvalidSignature, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return signature if (signature.file, signature.content(proof)) == (path.name, content) else None


def read_signatures(folder: Path, digest: str) -> tuple[list[Signature], list[str]]:
    """The sound signatures of this pack, earliest first, and what is wrong with the others."""
    paths, signatures, problems = signature_files(folder), [], []
    for path in paths:
        if (signature := _genuine(path)) is None:
            problems.append(f"{path.name} was changed")
        elif signature.pack != digest:
            problems.append(f"{path.name} signs another pack, or this one was altered and sealed again")
        else:
            signatures.append(signature)
    removed = {name for each in signatures for name in each.after} - {path.name for path in paths}
    problems += [f"{name} is missing, though a later signature names it" for name in sorted(removed)]
    return sorted(signatures, key=lambda each: (len(each.after), each.date)), problems


def standing(signatures: Sequence[Signature]) -> list[Signature]:
    """Each signer's last word in each role."""
    return [each for each in signatures if not any(each.is_replaced_by(other) for other in signatures)]
