"""The command that explains one decision."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli.building import Formats, SpecFile, Trust


def explain(
    spec: SpecFile,
    person: Annotated[
        str | None, typer.Option("--id", metavar="X", help="The person's `data.id`, or their row if there is none.")
    ] = None,
    row: Annotated[int | None, typer.Option(metavar="N", help="The person's row, counted from 1.")] = None,
    table: Annotated[str | None, typer.Option(metavar="ROLE", help="Look only in test, train or production.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the page.")] = Path("explanations"),
    formats: Formats = "html,pdf",
    trust: Trust = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a different page about the person.")] = False,
) -> None:
    """Write one page that explains a decision to the person it is about."""
    from reportgen.explain import explain

    page = explain(spec, id=person, row=row, table=table, out=out, formats=formats, trust=trust, overwrite=overwrite)
    for warning in page.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo("\n  ".join(("The page holds personal data. Send it only to that person:", *map(str, page.files))))


COMMANDS = (explain,)
