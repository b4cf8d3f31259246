"""Make a key for signing packs."""

from pathlib import Path

from reportgen.record.signatures import make_key
from reportgen.spec import Location


def keygen(path: Location, *, passphrase: str | None = None) -> Path:
    """Write a private key to `path`, and return the path of the public key beside it."""
    return make_key(Path(path), passphrase)
