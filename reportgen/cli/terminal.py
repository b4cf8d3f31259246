"""What a run shows in the terminal."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, Any

import typer

from reportgen.render.theme import MARKS

if TYPE_CHECKING:
    from reportgen.record.pack import Pack

_COLOURS = {"pass": "green", "pass_with_exceptions": "green", "fail": "red"}


class _Stream:
    """Standard output or error. When its reader leaves, as `head` does, the work goes on and keeps its exit code."""

    def __init__(self, stream: Any, ignored: type[OSError]) -> None:
        self._stream, self._ignored = stream, ignored
        stream.reconfigure(errors="replace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # Otherwise Python would try again as it exits, and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, self._ignored):
                raise
        return len(text)

    def flush(self) -> None:
        pass


@contextmanager
def streams() -> Iterator[None]:
    with redirect_stdout(_Stream(sys.stdout, BrokenPipeError)), redirect_stderr(_Stream(sys.stderr, OSError)):
        yield


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner in a terminal, and a line per step in a log."""
    if not sys.stderr.isatty():
        yield lambda step: print(f"{step}...", file=sys.stderr, flush=True)
        return
    from rich.console import Console

    with Console(file=sys.stderr).status("Starting") as status:
        yield status.update


def _line(status: str, text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 120)
    printable = "".join(character if character.isprintable() else " " for character in text)
    body = textwrap.fill(printable, width, initial_indent=" " * 16, subsequent_indent=" " * 16).lstrip()
    typer.echo(f"  {typer.style(MARKS[status].word.ljust(14), _COLOURS.get(status, 'yellow'))}{body}")


def report(pack: Pack) -> None:
    verdict = typer.style(MARKS[pack.verdict].word.upper(), _COLOURS.get(pack.verdict, "yellow"), bold=True)
    typer.echo(f"\n{verdict}  {pack.summary.sentence}\n")
    for headline in pack.summary.headlines:
        is_accepted = headline.accepted is not None and headline.accepted.lapsed is None
        _line(headline.status, ("Accepted: " if is_accepted else "") + headline.text)
    for text in pack.summary.not_assessed:
        _line("not_assessed", text)
    typer.echo(f"\nThe pack is in {pack.folder}")
