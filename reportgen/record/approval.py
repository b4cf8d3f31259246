"""Whose signatures count. A pack cannot vouch for its own signers, so only the verifier's keys do."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.errors import InputError
from reportgen.record.keys import fingerprint, read_public_key
from reportgen.record.signatures import Signature, standing
from reportgen.values import match_key

_DID = {"approve": "approved", "conditional": "approved with conditions", "reject": "rejected"}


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
