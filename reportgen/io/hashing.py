"""SHA-256 of a file or a folder, as `sha256sum` gives it."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def listing_hash(folder: Path, names: Iterable[str]) -> str:
    """The hash of the lines that `sha256sum` prints for these files, so a changed name changes it too."""
    return hashlib.sha256("".join(f"{file_hash(folder / name)}  {name}\n" for name in names).encode()).hexdigest()


def folder_hash(folder: Path, without: Collection[str] = ("__pycache__",)) -> str:
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return listing_hash(folder, sorted(path.as_posix() for path in files if set(path.parts).isdisjoint(without)))
