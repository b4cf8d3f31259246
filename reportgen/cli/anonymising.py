"""The command that makes a safer release of a table."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli.building import SpecFile


def anonymise(
    spec: SpecFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv or .parquet file to write.")] = Path(
        "anonymised.csv"
    ),
    k: Annotated[int | None, typer.Option("--k", help="The fewest look-alikes, in place of the spec's.")] = None,
    diversity: Annotated[
        int | None, typer.Option("--l", help="The fewest sensitive values among look-alikes, in place of the spec's.")
    ] = None,
    epsilon: Annotated[float | None, typer.Option(help="The budget for noisy counts, in place of the spec's.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a safer release of a table: k-anonymous rows, or differentially private counts."""
    import reportgen.anonymise as releases

    given = {name: value for name, value in (("k", k), ("l", diversity), ("epsilon", epsilon)) if value is not None}
    release = releases.anonymise(spec, out=out, replace=replace, id=None, **given)
    typer.echo("\n".join((*release.notes, f"The release is in {out}")))


COMMANDS = (anonymise,)
