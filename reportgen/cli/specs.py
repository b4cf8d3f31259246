"""The commands that start from a spec."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from reportgen.cli import terminal

FAIL, REVIEW = 1, 3


def file_option(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def folder_option(help: str) -> Any:
    return typer.Option(metavar="DIR", help=help)


SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec, a YAML file.", show_default=False)]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let the spec run code (pickle, joblib, `call:`) and read any file.")
]
PolicyFile = Annotated[Path | None, file_option("Required checks and limits, which the spec can only tighten.")]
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
    out: Annotated[Path | None, folder_option("The pack's folder. [default: packs/RELEASE/TIME]")] = None,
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
    from reportgen.commands.build import build

    with terminal.progress() as progress:
        pack = build(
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
    out: Annotated[Path | None, folder_option("A new or empty folder. [default: reportgen-demo]")] = None,
) -> None:
    """Make sample data, a model and a spec, and build their pack."""
    from reportgen.commands.demo import make_demo

    with terminal.progress() as progress:
        spec, pack = make_demo(out, progress)
    terminal.report(pack)
    typer.echo(f"Its problems were planted for it to find. To audit your own model, start from {spec}")


def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table of held-out rows.", show_default=False)],
    model: Annotated[Path | None, file_option("The model. It is named, not opened.")] = None,
    out: Annotated[Path, file_option("The spec to write.")] = Path("spec.yaml"),
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="'KEY: VALUE'", help="A read option, such as 'sheet: Loans'. Repeatable."),
    ] = None,
) -> None:
    """Write a first spec for a table, with its columns' likely roles."""
    from reportgen.commands.init import write_draft

    write_draft(data, model, out, read or ())
    typer.echo(
        f"Wrote {out}. Check each GUESS and fill in each STATE THIS, then run: reportgen check {shlex.quote(str(out))}"
    )


def check(spec: SpecFile, trust: Trust = False, policy: PolicyFile = None) -> None:
    """Try a spec, its data and its model as a build would, without writing a pack."""
    from reportgen.commands.check import check

    with terminal.progress() as progress:
        lines = check(spec, trust=trust, policy=policy, progress=progress)
    for label, text in lines:
        typer.echo(f"{label:<17} {text}")
    typer.echo(f"\n{spec} is valid.")


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page instead.")] = False,
) -> None:
    """Print the spec's JSON Schema, for editors."""
    from reportgen.commands.schema import json_schema, reference

    typer.echo(reference() if markdown else json.dumps(json_schema(), indent=2), nl=not markdown)


def explain(
    spec: SpecFile,
    person: Annotated[
        str | None, typer.Option("--id", metavar="X", help="The person's `data.id`, or their row if there is none.")
    ] = None,
    row: Annotated[int | None, typer.Option(metavar="N", help="The person's row, counted from 1.")] = None,
    table: Annotated[str | None, typer.Option(metavar="ROLE", help="Look only in test, train or production.")] = None,
    out: Annotated[Path, folder_option("The folder for the page.")] = Path("explanations"),
    formats: Formats = "html,pdf",
    trust: Trust = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a different page about the person.")] = False,
) -> None:
    """Write one page that explains a decision to the person it is about."""
    from reportgen.commands.explain import explain

    page = explain(spec, id=person, row=row, table=table, out=out, formats=formats, trust=trust, overwrite=overwrite)
    for warning in page.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo("\n  ".join(("The page holds personal data. Send it only to that person:", *map(str, page.files))))


def anonymise(
    spec: SpecFile,
    out: Annotated[Path, file_option("The .csv or .parquet file to write.")] = Path("anonymised.csv"),
    k: Annotated[int | None, typer.Option("--k", help="The fewest look-alikes, in place of the spec's.")] = None,
    diversity: Annotated[
        int | None, typer.Option("--l", help="The fewest sensitive values among look-alikes, in place of the spec's.")
    ] = None,
    epsilon: Annotated[float | None, typer.Option(help="The budget for noisy counts, in place of the spec's.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a safer release of a table: k-anonymous rows, or differentially private counts."""
    from reportgen.commands.anonymise import anonymise

    given = {name: value for name, value in (("k", k), ("l", diversity), ("epsilon", epsilon)) if value is not None}
    release = anonymise(spec, out=out, replace=replace, id=None, **given)
    typer.echo("\n".join((*release.notes, f"The release is in {out}")))


def questions(
    spec: SpecFile,
    out: Annotated[
        Path | None,
        file_option("The file. [default: the spec's governance.file, or declarations.yaml]"),
    ] = None,
    pack: Annotated[Path | None, folder_option("A pack whose findings are added as risks to rate.")] = None,
) -> None:
    """Write the open questions to a file that a lawyer can fill in. Answers already there are kept."""
    from reportgen.commands.questions import questions as write_questions
    from reportgen.errors import listing
    from reportgen.text.words import count

    done = write_questions(spec, out=out, pack=pack)
    if not done.open:
        typer.echo("Every question has an answer.")
        return
    typer.echo(f"{count(len(done.open), 'question is', 'questions are')} open; {len(done.added)} added to {done.path}")
    if done.skipped:
        typer.echo(f"To get {listing(done.skipped, 3)} too, write their block with one key on each line.")
    if not done.is_linked:
        typer.echo("To use the answers, give the file's path as `governance.file` in the spec.")


COMMANDS = (demo, build, init, check, schema, explain, anonymise, questions)
