"""The command line. Each command imports its work when it runs, so that help and mistakes answer at once."""

import atexit
import gc
import logging
import os
import sys
import traceback
from typing import Annotated

import typer

from reportgen.cli import packs, specs, terminal
from reportgen.errors import InputError

BAD_INPUT, OWN_FAULT = 2, 4

GROUPS = (specs, specs, specs, specs, packs, specs, packs, packs)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (command for group in GROUPS for command in group.COMMANDS):
    app.command(short_help=(command.__doc__ or "").splitlines()[0])(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"reportgen {version('reportgen')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """One spec in, a model governance pack out."""


def main() -> None:
    # Importing libraries makes many objects and little garbage. Python's default would search them again and again.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)  # Spares Python's last search too, so that the prompt returns sooner.
    is_debugging = bool(os.environ.get("REPORTGEN_DEBUG"))
    log = logging.getLogger("reportgen")
    log.setLevel(logging.DEBUG if is_debugging else logging.WARNING)
    with terminal.streams():
        try:
            app(prog_name="reportgen")
        except InputError as error:
            print(*(f"Error: {problem.message}" for problem in error.problems), sep="\n", file=sys.stderr)
            sys.exit(BAD_INPUT)
        except OSError as error:
            detail = traceback.format_exc() if is_debugging else error
            print(f"Error: {detail}. Check that the disk has room, and that you may use the folder.", file=sys.stderr)
            sys.exit(BAD_INPUT)
        except Exception as error:
            detail = traceback.format_exc() if is_debugging else f"{error!r}. Set REPORTGEN_DEBUG=1 to see where."
            print(f"reportgen stopped on a fault of its own: {detail}", file=sys.stderr)
            sys.exit(OWN_FAULT)
