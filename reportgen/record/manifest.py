"""The manifest: the hash of every input and output, sealed by a hash of its own."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reportgen.results import FORMAT, Results

MANIFEST = "manifest.json"


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _sealed(body: Mapping[str, Any]) -> bytes:
    def spell(value: Mapping[str, Any]) -> bytes:
        return (json.dumps(value, indent=2, sort_keys=True) + "\n").encode()

    return spell({**body, "digest": sha256(spell(body))})


def make_manifest(results: Results, files: Mapping[str, bytes]) -> bytes:
    about = {"format": FORMAT, "title": results.title, "release": results.release, "created": results.created}
    hashes = {name: sha256(content) for name, content in files.items()}
    return _sealed({**about, "verdict": results.verdict, "inputs": results.provenance, "files": hashes})


def listed_files(folder: Path) -> dict[str, str] | None:
    """Each file's hash, or None if the folder has no manifest that is as it was written."""
    try:
        content = (folder / MANIFEST).read_bytes()
        body = {name: value for name, value in json.loads(content).items() if name != "digest"}
        return dict(body["files"]) if _sealed(body) == content else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def differences(folder: Path) -> list[str]:
    """How a pack differs from its manifest; nothing if it is intact."""
    listed = listed_files(folder)
    if listed is None:
        return [f"{MANIFEST} {'was changed' if (folder / MANIFEST).exists() else 'is missing'}"]
    present = {path.name: path for path in folder.iterdir() if path.name != MANIFEST}
    found = []
    for name in sorted(listed.keys() | present.keys()):
        if name not in present:
            found.append(f"{name} is missing")
        elif name not in listed:
            found.append(f"{name} was added")
        elif not present[name].is_file() or sha256(present[name].read_bytes()) != listed[name]:
            found.append(f"{name} was changed")
    return found
