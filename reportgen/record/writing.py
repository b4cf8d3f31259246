"""Write a pack whole or not at all."""

import ctypes
import errno
import itertools
import os
import re
import secrets
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from reportgen.errors import InputError, listing, refusing_os_errors
from reportgen.io.scratch import working_folder
from reportgen.record.manifest import MANIFEST, MISSING, differences, read_manifest, signature_files
from reportgen.text.words import count

_AT_FDCWD, _EXCHANGE = -100, 2


def default_folder(release: str, created: str) -> Path:
    parent = Path("packs") / (re.sub(r"[^\w.+-]+", "-", release).strip(".-") or "release")
    time = f"{datetime.fromisoformat(created):%Y%m%dT%H%M%SZ}"
    names = itertools.chain([time], (f"{time}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())


def _holds_pack(folder: Path) -> bool:
    """Intact or not."""
    return (folder / MANIFEST).is_file() and (folder / "results.json").is_file()


def check_outside_packs(path: Path) -> None:
    """Anything put inside a pack would break its seal, and be forwarded with it."""
    if holder := next((parent for parent in path.resolve().parents if _holds_pack(parent)), None):
        raise InputError(f"{path} is inside the pack {holder}, which must stay as it is. Choose a place outside it.")


def check_destination(folder: Path, *, replace: bool) -> None:
    check_outside_packs(folder)
    if refusal := _refusal(folder, replace):
        raise InputError(f"{folder} {refusal}")


def _refusal(folder: Path, replace: bool) -> str | None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if not folder.is_dir():
        return "is a file. Choose a folder for the pack."
    if signatures := signature_files(folder):
        return (
            f"holds a pack with {count(len(signatures), 'signature')}, and a signed pack is never replaced. "
            "Choose another folder, or move that pack away."
        )
    manifest = read_manifest(folder)
    own = (MANIFEST, *manifest["files"]) if manifest else ()
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own or path.is_dir()):
        return f"holds something other than a pack ({listing(others, 3)}). Choose a new or empty folder."
    if not replace:
        return "already holds a pack. Choose another folder, or pass --replace."
    if edits := [change for change in differences(folder, manifest) if not change.endswith(MISSING)]:
        return f"holds a pack that was edited ({edits[0]}), and the edit would be lost. Move it away first."
    return None


def write_new(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Never over another file, never left half written by an error, and on the disk before this returns."""
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        path.unlink()
        raise


def write_pack(folder: Path, files: Mapping[str, bytes], *, replace: bool) -> None:
    """The pack is made beside its folder, and takes its place in one step."""
    target = folder.resolve()
    with refusing_os_errors(
        f"Cannot write the pack to {folder}", "Choose a new folder, inside one that you can write to and that has room."
    ):
        target.parent.mkdir(parents=True, exist_ok=True)
        with working_folder(target.parent) as work:
            (draft := work / target.name).mkdir()
            for name, content in files.items():
                write_new(draft / name, content)
            check_destination(folder, replace=replace)
            if replace and (target / MANIFEST).exists():
                _exchange(draft, target)
                # Someone may have signed the earlier pack since it was looked at.
                if refusal := _refusal(draft, replace):
                    _exchange(draft, target)
                    raise InputError(f"{folder} {refusal}")
            else:
                if target.exists():
                    target.rmdir()
                draft.rename(target)


def _exchange(one: Path, other: Path) -> None:
    """Swap two folders in one system call. With two renames, a kill between them would leave no pack in place."""
    first, second = os.fsencode(one), os.fsencode(other)
    library = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None
    if swap := getattr(library, "renamex_np" if sys.platform == "darwin" else "renameat2", None):
        places = (first, second) if sys.platform == "darwin" else (_AT_FDCWD, first, _AT_FDCWD, second)
        if swap(*places, _EXCHANGE) == 0:
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
            raise OSError(code, os.strerror(code))
    # Windows and network drives have no such call. There a kill leaves the earlier pack whole under this name.
    aside = other.with_name(f"{other.name}.earlier-{secrets.token_hex(4)}")
    other.rename(aside)
    try:
        one.rename(other)
    except BaseException:
        aside.rename(other)
        raise
    aside.rename(one)
