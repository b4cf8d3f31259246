"""What a pack is tied to: all that the manifest can say before the documents are drawn."""

import os
import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.record.manifest import sha256
from reportgen.results import Subject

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
