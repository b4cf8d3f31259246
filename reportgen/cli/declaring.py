"""The command that asks for declarations."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.cli.building import SpecFile


def questions(
    spec: SpecFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file. [default: the spec's governance.file, or declarations.yaml]"),
    ] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A pack whose findings are added as risks to rate.")
    ] = None,
) -> None:
    """Write the open questions to a file that a lawyer can fill in. Answers already there are kept."""
    from reportgen.errors import listing
    from reportgen.questioning import questions as write_questions
    from reportgen.wording import count

    done = write_questions(spec, out=out, pack=pack)
    if not done.open:
        typer.echo("Every question has an answer.")
        return
    typer.echo(f"{count(len(done.open), 'question is', 'questions are')} open; {len(done.added)} added to {done.path}")
    if done.skipped:
        typer.echo(f"To get {listing(done.skipped, 3)} too, write their block with one key on each line.")
    if not done.is_linked:
        typer.echo("To use the answers, give the file's path as `governance.file` in the spec.")


COMMANDS = (questions,)
