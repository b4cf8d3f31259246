"""Keep the libraries' warnings, chatter and telemetry to themselves."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from io import StringIO
from threading import Lock


class _Hush:
    """Streams and warning filters belong to the process, so the first call in sets them and the last out resets."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._calls = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                self._undo.enter_context(redirect_stdout(StringIO()))
                self._undo.enter_context(redirect_stderr(StringIO()))
            self._calls += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()


quiet = _Hush()


@contextmanager
def quiet_native_code() -> Iterator[None]:
    """Compiled libraries report a bad file straight to the process's error stream, as well as raising."""
    with ExitStack() as undo:
        with suppress(OSError, AttributeError):  # A windowed process has no such stream.
            sys.stderr.flush()
            saved = os.dup(2)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, 2)
            sink = os.open(os.devnull, os.O_WRONLY)
            os.dup2(sink, 2)
            os.close(sink)
        yield


def switch_off_telemetry() -> None:
    """Both libraries read these when they start, and a pickle or a user's function may be what starts them."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
