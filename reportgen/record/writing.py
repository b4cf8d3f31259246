"""Write a pack whole or not at all."""

import itertools
import re
import secrets
import shutil
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from reportgen.errors import InputError, listing
from reportgen.record.manifest import MANIFEST, listed_files


def default_folder(release: str, created: str) -> Path:
    parent = Path("packs") / (re.sub(r"[^\w.+-]+", "-", release).strip(".-") or "release")
    time = f"{datetime.fromisoformat(created):%Y%m%dT%H%M%SZ}"
    names = itertools.chain([time], (f"{time}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())


def check_destination(folder: Path, *, replace: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the pack.")
    listed = listed_files(folder)
    others = sorted(path.name for path in folder.iterdir() if listed is None or path.name not in (MANIFEST, *listed))
    if others:
        raise InputError(
            f"{folder} holds something other than a pack ({listing(others, 3)}). Choose a new or empty folder."
        )
    if not replace:
        raise InputError(f"{folder} already holds a pack. Choose another folder, or pass --replace.")


def write_pack(folder: Path, files: Mapping[str, bytes], *, replace: bool) -> None:
    target = folder.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    earlier = draft.with_suffix(".replaced")
    try:
        draft.mkdir(parents=True)
        for name, content in files.items():
            (draft / name).write_bytes(content)
        check_destination(folder, replace=replace)
        if target.exists():
            target.rename(earlier)
        draft.rename(target)
    except OSError as error:
        raise InputError(
            f"Cannot write the pack to {folder}: {error.strerror}. Free some space or choose another folder."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if earlier.exists() and not target.exists():
            earlier.rename(target)
        shutil.rmtree(earlier, ignore_errors=True)
