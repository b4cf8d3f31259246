"""Ed25519 keys as PEM files, the form that OpenSSL also reads and writes."""

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reportgen.errors import InputError
from reportgen.record.manifest import sha256
from reportgen.record.writing import check_outside_packs, write_new

MOST_BYTES = 10_000


def read_key_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}. Check its path.") from None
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
