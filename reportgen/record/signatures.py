"""Ed25519 keys and signatures. A pack cannot vouch for its own signers, so only the verifier's keys do.

A signature is a file of its own, so that signing changes nothing that was signed and signers never collide.
"""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from reportgen.errors import InputError, refusing_os_errors
from reportgen.io.scratch import working_folder
from reportgen.record.manifest import canonical, differences, read_manifest, reading, sha256, signature_files
from reportgen.record.writing import check_outside_packs, write_new
from reportgen.spec import Options
from reportgen.text.values import match_key

MOST_BYTES = 10_000
Decision = Literal["approve", "conditional", "reject"]

_DID = {"approve": "approved", "conditional": "approved with conditions", "reject": "rejected"}


def read_key_file(path: Path) -> bytes:
    with refusing_os_errors(f"Cannot read the key {path}", "Check its path."), path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes for a key. Check its path.")
    return content


def fingerprint(public_key: str) -> str:
    """Short enough to read out over the phone."""
    digest = sha256(bytes.fromhex(public_key))
    return " ".join(digest[start : start + 4] for start in range(0, 32, 4))


def make_key(path: Path, passphrase: str | None) -> Path:
    """Write a private key that only its owner can read, and return the path of its public half."""
    public = path.parent / f"{path.name}.pub"
    check_outside_packs(path)
    if taken := next((each for each in (path, public) if each.exists()), None):
        raise InputError(f"{taken} already exists, and a key is never overwritten. Choose another name.")
    key = Ed25519PrivateKey.generate()
    lock = pem.BestAvailableEncryption(passphrase.encode()) if passphrase else pem.NoEncryption()
    try:
        write_new(path, key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, lock), 0o600)
        write_new(public, key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo))
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}. Choose another place.") from None
    return public


def is_locked(path: Path) -> bool:
    return b"ENCRYPTED PRIVATE KEY" in read_key_file(path)


def read_private_key(path: Path, passphrase: str | None) -> Ed25519PrivateKey:
    locked, key = is_locked(path), None
    try:
        key = pem.load_pem_private_key(read_key_file(path), (passphrase or "").encode() if locked else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if locked:
            raise InputError(f"The passphrase does not open {path}. Give the one that it was made with.") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path} is not an Ed25519 private key in PEM form. `reportgen keygen` makes one.")
    return key


def read_public_key(path: Path) -> str:
    """The key in hexadecimal, as signatures give it."""
    try:
        key = pem.load_pem_public_key(read_key_file(path))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} is not an Ed25519 public key in PEM form. Give the signer's .pub file.")
    return key.public_bytes_raw().hex()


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
    refusing = refusing_os_errors(f"Cannot add the signature to {folder}", "Check the folder.")
    with refusing, working_folder(pack.parent if is_beside else pack) as work:
        write_new(work / signature.file, signature.content(key.sign(signature.signed_bytes)))
        (work / signature.file).replace(pack / signature.file).replace(pack / signature.file)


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


@dataclass(frozen=True)
class Keyring:
    pairs: frozenset[tuple[str, str]]
    """Each public key with a role that it may sign for."""

    @classmethod
    def read(cls, keys: Mapping[str, Collection[Path]], required: Collection[str]) -> "Keyring":
        ring = cls(frozenset((read_public_key(path), match_key(role)) for role in keys for path in keys[role]))
        if unknown := [role for role in required if match_key(role) not in {known for _, known in ring.pairs}]:
            raise InputError(
                *(
                    f'No key is given for {role}, so anyone could sign as it. Add --key "{role}=FILE.pub".'
                    for role in unknown
                )
            )
        return ring

    def knows(self, signature: Signature) -> bool:
        return any(key == signature.public_key for key, _ in self.pairs)

    def authorises(self, signature: Signature) -> bool:
        return (signature.public_key, match_key(signature.role)) in self.pairs


def decided(signature: Signature) -> str:
    note = f" (“{signature.note}”)" if signature.note else ""
    return f"{signature.name}, as {signature.role}, {_DID[signature.decision]} on {signature.date[:10]}{note}"


def objections(
    signatures: Sequence[Signature], ring: Keyring, required: Collection[str], allow_conditional: bool
) -> Iterator[str]:
    """Why the release may not go ahead. Anyone whose key was supplied can stop it, required or not."""
    last_words = [each for each in standing(signatures) if ring.knows(each)]
    for each in last_words:
        if each.decision == "reject":
            yield decided(each)
        elif each.decision == "conditional" and not allow_conditional:
            yield f"{decided(each)}; pass --allow-conditional once the conditions are met"
    yield from unsigned(last_words, ring, required)


def unsigned(signatures: Sequence[Signature], ring: Keyring, roles: Collection[str]) -> Iterator[str]:
    signed = {match_key(each.role) for each in signatures if ring.authorises(each)}
    for role in (role for role in roles if match_key(role) not in signed):
        yield f"Nobody has signed as {role} with a key that you gave for that role"


def describe(signatures: Sequence[Signature], ring: Keyring) -> Iterator[str]:
    last_words = standing(signatures)
    for each in signatures:
        if ring.authorises(each):
            trust = "The key is one that you gave for this role."
        elif ring.knows(each):
            trust = "You gave this key for another role, so it approves nothing in this one."
        else:
            trust = (
                f"NOT CHECKED: you did not give this key ({fingerprint(each.public_key)}), so anyone could have signed."
            )
        yield f"{decided(each)}. {trust}{'' if each in last_words else ' A later signature replaces this one.'}"
    if not any(map(ring.authorises, signatures)):
        yield (
            f"{'No signature was checked' if signatures else 'The pack is unsigned'}. Matching files show that nothing "
            "was damaged or casually edited. They do not show who made the pack, when, or that its figures are true: "
            "anyone who can edit the files can also write a new manifest. To rule that out, check a signature with "
            "--key, compare the digest with one that you kept elsewhere, or recompute with --spec."
        )


def read_signed(folder: Path) -> tuple[dict[str, Any] | None, list[Signature], list[str]]:
    """A pack's manifest, its signatures, and the files that were changed, added or removed."""
    with reading(folder):
        manifest = read_manifest(folder)
        signatures, broken = read_signatures(folder, manifest["digest"]) if manifest else ([], [])
        return manifest, signatures, [*differences(folder, manifest), *broken]
