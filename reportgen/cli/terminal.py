"""What a run shows in the terminal."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from reportgen.render.theme import MARKS

if TYPE_CHECKING:
    from reportgen.api import Pack

_COLOURS = {"pass": "green", "pass_with_exceptions": "green", "fail": "red"}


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
