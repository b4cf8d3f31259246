"""Make the PDFs in a second process.

Started before the checks, it imports WeasyPrint and loads the fonts while they run, and it then lays out pages while
this process writes everything else. It is a plain subprocess, because `multiprocessing` would run an unguarded script
again on macOS and Windows.
"""

import contextlib
import gc
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import traceback
from collections.abc import Collection, Iterator
from datetime import datetime
from logging.handlers import QueueHandler
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.io.scratch import working_folder
from reportgen.render.formats import PDF_FORMATS, expanded
from reportgen.results import Results

log = logging.getLogger("reportgen")


class Typesetter:
    """Takes one order, and gives back its PDFs by document."""

    def __init__(self, process: "subprocess.Popen[bytes]", errors: Path) -> None:
        self.process, self.errors = process, errors

    def order(self, results: Results, templates: Path | None, documents: Collection[str], results_json: bytes) -> None:
        assert self.process.stdin
        # If the process has died, `collect` says so.
        with contextlib.suppress(OSError), self.process.stdin as pipe:
            pickle.dump((results, templates and templates.resolve(), documents, results_json), pipe)

    def collect(self) -> dict[str, bytes]:
        assert self.process.stdout
        try:
            answer, messages = pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            code, detail = self.process.wait(), self.errors.read_text(errors="replace")[-2000:]
            raise RuntimeError(f"The process that makes the PDF ended with code {code}. {detail}") from None
        for message in dict.fromkeys(messages):
            log.warning("%s", message)
        if isinstance(answer, Exception):
            raise answer
        return dict(answer)


@contextlib.contextmanager
def typesetter_for(formats: Collection[str]) -> Iterator[Typesetter | None]:
    """None if no PDF is wanted. The process and its temporary files go when the block ends, however it ends."""
    if PDF_FORMATS.isdisjoint(expanded(formats)):
        yield None
        return
    with working_folder() as folder:
        errors = folder / "errors.txt"
        search = os.pathsep.join(map(str, (*sys.path, Path(__file__).parents[2])))
        environment = os.environ | {"PYTHONPATH": search, "TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        with (
            errors.open("wb") as stderr,
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, env=environment) as process,
        ):
            try:
                yield Typesetter(process, errors)
            finally:
                process.kill()
                process.wait()


def _serve() -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    log.addHandler(QueueHandler(records))

    from reportgen.render.pdf import NoPdfEngine

    answer: Any
    try:
        answer = _typeset()
    except (InputError, NoPdfEngine, OSError) as error:
        answer = error
    except Exception:
        answer = RuntimeError(traceback.format_exc())
    with reply:
        pickle.dump((answer, [records.get().getMessage() for _ in range(records.qsize())]), reply)


def _typeset() -> dict[str, bytes]:
    from reportgen.render.html import Pages, warm_up
    from reportgen.render.pdf import Press

    # The press comes first, because it is what reports a missing Pango.
    press = Press()

    press.pdf(warm_up())
    results, templates, documents, results_json = pickle.load(sys.stdin.buffer)
    # Where fontTools cuts the fonts down, it dates them by this, or else by the clock.
    os.environ["SOURCE_DATE_EPOCH"] = str(int(datetime.fromisoformat(results.created).timestamp()))
    pages = Pages(results, templates)
    pdfs: dict[str, bytes] = {}
    for document in documents:
        if pdfs:
            gc.collect()
        pdfs[document] = pages.pdf(press, document, results_json)
    return pdfs


if __name__ == "__main__":
    _serve()
