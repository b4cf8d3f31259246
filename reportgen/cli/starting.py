"""The commands that help to write a spec."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli import terminal
from reportgen.cli.building import PolicyFile, SpecFile, Trust


def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table of held-out rows.", show_default=False)],
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="The model. It is named, not opened.")] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The spec to write.")] = Path("spec.yaml"),
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="'KEY: VALUE'", help="A read option, such as 'sheet: Loans'. Repeatable."),
    ] = None,
) -> None:
    """Write a first spec for a table, with its columns' likely roles."""
    from reportgen.starting.draft import write_draft

    write_draft(data, model, out, read or ())
    typer.echo(
        f"Wrote {out}. Check each GUESS and fill in each STATE THIS, then run: reportgen check {shlex.quote(str(out))}"
    )


def check(spec: SpecFile, trust: Trust = False, policy: PolicyFile = None) -> None:
    """Try a spec, its data and its model as a build would, without writing a pack."""
    from reportgen.api import rehearse

    with terminal.progress() as progress:
        inputs = rehearse(spec, trust=trust, policy=policy, progress=progress)
        from reportgen.starting.dry_run import understanding

        lines = list(understanding(inputs))
    for label, text in lines:
        typer.echo(f"{label:<17} {text}")
    typer.echo(f"\n{spec} is valid.")


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page instead.")] = False,
) -> None:
    """Print the spec's JSON Schema, for editors."""
    from reportgen.starting.reference import reference
    from reportgen.starting.schema import json_schema

    typer.echo(reference() if markdown else json.dumps(json_schema(), indent=2), nl=not markdown)


COMMANDS = (init, check, schema)
