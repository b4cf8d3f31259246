"""The commands that make a pack."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli import terminal

FAIL, REVIEW = 1, 3

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec, a YAML file.", show_default=False)]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let the spec run code (pickle, joblib, `call:`) and read any file.")
]
PolicyFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Required checks and limits, which the spec can only tighten.")
]
Formats = Annotated[str, typer.Option("--format", metavar="FORMAT,...", help="The documents to write.")]


class Gate(StrEnum):
    review = "review"
    fail = "fail"
    never = "never"


GateOption = Annotated[Gate, typer.Option(help="The mildest verdict that makes the exit code non-zero.")]


def exit_code(verdict: str, gate: Gate) -> int:
    if verdict == "fail" and gate is not Gate.never:
        return FAIL
    return REVIEW if verdict == "review" and gate is Gate.review else 0


def build(
    spec: SpecFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The pack's folder. [default: packs/RELEASE/TIME]")
    ] = None,
    formats: Formats = "html,pdf",
    only: Annotated[
        str | None, typer.Option(metavar="CHECK,...", help="Run only these checks; the pack is partial.")
    ] = None,
    trust: Trust = False,
    gate: GateOption = Gate.review,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an unsigned pack in the folder.")] = False,
    policy: PolicyFile = None,
) -> None:
    """Build the pack for a spec.

    Exits 0 for a pass, 1 for fail, 3 for review, 2 for bad input and 4 for a fault of our own.
    """
    from reportgen import api

    with terminal.progress() as progress:
        pack = api.build(
            spec,
            out=out or True,
            formats=formats,
            only=only,
            trust=trust,
            replace=replace,
            policy=policy,
            progress=progress,
        )
    terminal.report(pack)
    raise typer.Exit(exit_code(pack.verdict, gate))


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. [default: reportgen-demo]")
    ] = None,
) -> None:
    """Make sample data, a model and a spec, and build their pack."""
    from reportgen.demo import make_demo

    with terminal.progress() as progress:
        spec, pack = make_demo(out, progress)
    terminal.report(pack)
    typer.echo(f"Its problems were planted for it to find. To audit your own model, start from {spec}")


COMMANDS = (demo, build)
