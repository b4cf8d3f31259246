"""Folders of work in progress, which may hold people's rows and so must not outlive the process."""

import atexit
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FOLDERS: set[Path] = set()


def temporary_folder(parent: Path | None = None) -> Path:
    """Only its owner can read it. It goes when the process ends or is told to stop, as a CI runner does."""
    folder = Path(tempfile.mkdtemp(".partial", ".reportgen-" if parent else "reportgen-", parent))
    _FOLDERS.add(folder)
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    for stop in stops if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, _stop)
    return folder


@contextmanager
def working_folder(parent: Path | None = None) -> Iterator[Path]:
    folder = temporary_folder(parent)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _FOLDERS.discard(folder)


@atexit.register
def _remove_all() -> None:
    for folder in _FOLDERS:
        shutil.rmtree(folder, ignore_errors=True)


def _stop(number: int, frame: object) -> None:
    _remove_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


if hasattr(os, "register_at_fork"):  # A worker that is stopped must leave its parent's folders alone.
    os.register_at_fork(after_in_child=_FOLDERS.clear)
