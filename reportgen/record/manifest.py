"""What a pack is tied to, the manifest that seals it, and reading a pack that still matches its manifest."""

import hashlib
import json
import os
import platform
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from reportgen.errors import InputError
from reportgen.results import FORMAT, Results, Subject

MANIFEST = "manifest.json"
MISSING = "is missing"
SIGNATURE_NAME = re.compile(r"signature-[0-9a-f]{16}\.json")
"""Signatures lie beside the manifest and are not listed in it, since it is what they sign."""
# A fixed list, since what happens to be imported differs between two runs of the same build.
_LIBRARIES = (
    "reportgen",
    "duckdb",
    "jinja2",
    "matplotlib",
    "narwhals",
    "numpy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "weasyprint",
)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def canonical(value: Mapping[str, Any]) -> bytes:
    """The one spelling that is hashed and signed."""
    return (json.dumps(value, indent=2, sort_keys=True) + "\n").encode()


def _sealed(body: Mapping[str, Any]) -> bytes:
    return canonical({**body, "digest": sha256(canonical(body))})


def make_manifest(results: Results, files: Mapping[str, bytes], **more: Any) -> bytes:
    about = {"format": FORMAT, "title": results.title, "release": results.release, "created": results.created}
    hashes = {name: sha256(content) for name, content in files.items()}
    return _sealed({**about, "verdict": results.verdict, "inputs": results.provenance, "files": hashes, **more})


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None if the folder has no manifest that is as it was written."""
    try:
        content = (folder / MANIFEST).read_bytes()
        manifest: dict[str, Any] = json.loads(content)
        body = {name: value for name, value in manifest.items() if name != "digest"}
        return manifest if _sealed(body) == content and "results.json" in body["files"].keys() else None  # noqa: SIM118
    except (OSError, ValueError, KeyError, AttributeError, RecursionError):
        return None


def signature_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if SIGNATURE_NAME.fullmatch(path.name))


def differences(folder: Path, manifest: Mapping[str, Any] | None) -> list[str]:
    """How a pack's files differ from its manifest; nothing if they are intact."""
    if manifest is None:
        return [f"{MANIFEST} {'was changed' if (folder / MANIFEST).exists() else MISSING}"]
    listed = manifest["files"]
    present = {path.name for path in folder.iterdir() if not SIGNATURE_NAME.fullmatch(path.name)} - {MANIFEST}
    found = []
    for name in sorted(listed.keys() | present):
        if name not in present:
            found.append(f"{name} {MISSING}")
        elif name not in listed:
            found.append(f"{name} was added")
        elif not (folder / name).is_file() or sha256((folder / name).read_bytes()) != listed[name]:
            found.append(f"{name} was changed")
    return found or _contradictions(folder, manifest)


def _contradictions(folder: Path, manifest: Mapping[str, Any]) -> list[str]:
    """What the manifest repeats from the results must be what they say."""
    try:
        results = json.loads((folder / "results.json").read_bytes())
        said = {name: results[name] for name in ("title", "release", "created", "verdict")}
        said["inputs"] = results["provenance"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return ["results.json was not written by reportgen"]
    return [f"{MANIFEST} and results.json disagree on the {name}" for name in said if manifest.get(name) != said[name]]


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pack's {MANIFEST}.")
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None


def intact_manifest(folder: Path) -> dict[str, Any]:
    with reading(folder):
        manifest = read_manifest(folder)
        problems = differences(folder, manifest)
    if manifest is None or problems:
        raise InputError(f"{folder} is not an intact pack: {'; '.join(problems)}. Restore it from the original.")
    return manifest


def read_results(folder: Path) -> Results:
    if (version := intact_manifest(folder)["format"]) > FORMAT:
        raise InputError(f"{folder} was made by a newer reportgen (format {version}). Upgrade to open it.")
    try:
        return parse_results((folder / "results.json").read_bytes())
    except ValidationError:
        raise InputError(f"{folder}/results.json was not written by reportgen. Restore the original pack.") from None


def parse_results(text: str | bytes) -> Results:
    results: Results = _reader().validate_json(text)
    return results


@cache
def _reader() -> SchemaValidator:
    """Reads 1 as 1 and not as 1.0, so that results are written and drawn again byte for byte."""

    def faithful(schema: Any) -> Any:
        if isinstance(schema, list):
            return [faithful(each) for each in schema]
        if isinstance(schema, dict) and schema.get("type") == "float":
            return core_schema.union_schema([core_schema.int_schema(strict=True), core_schema.float_schema()])
        return {name: faithful(each) for name, each in schema.items()} if isinstance(schema, dict) else schema

    return SchemaValidator(faithful(TypeAdapter(Results).core_schema))


def link_to(folder: Path) -> dict[str, str]:
    """How one pack names another. It gives no path, since packs are moved and forwarded."""
    manifest = intact_manifest(folder)
    return {"id": manifest["inputs"]["id"], "release": manifest["release"], "digest": manifest["digest"]}


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _LIBRARIES}}


def git_commit(folder: Path) -> str | None:
    """Only HEAD is asked for: `git status` would run programs that the repository's own settings name."""
    try:
        answer = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return answer.stdout.decode().strip()


def inputs_of(subject: Subject) -> dict[str, Any]:
    model = subject.model
    return {
        "tables": [{"role": table.role, "name": table.name, "sha256": table.sha256} for table in subject.tables],
        "model": model
        and {
            "file": model.file,
            "library": model.library,
            "sha256": model.sha256,
            "outputs_sha256": model.outputs_sha256,
        },
        "seed": subject.seed,
    }


def pack_id(results_json: str) -> str:
    """The start of a hash of the results without their id, so packs that differ have different ids."""
    digest = sha256(results_json.encode())
    return f"{digest[:4]}-{digest[4:8]}-{digest[8:12]}"


def now() -> datetime:
    """The time of the build, which `SOURCE_DATE_EPOCH` fixes so that a build can be repeated byte for byte."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, but it is {epoch!r}.") from None
