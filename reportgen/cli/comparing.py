"""The command that compares two packs."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.render.theme import MARKS


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier pack's folder.", show_default=False)],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later pack's folder.", show_default=False)],
) -> None:
    """Show what changed between two packs: limits loosened, inputs, figures and findings."""
    from reportgen.checks.changes import before_and_now, overview
    from reportgen.checks.changes.comparison import compare, describe
    from reportgen.record.reading import read_results

    before, after = read_results(old), read_results(new)
    found = compare(before, after)
    ends = (f"{each.release} ({MARKS[each.verdict].word.lower()})" for each in (before, after))
    typer.echo("From release {} to {}.\n{}".format(*ends, overview(found)))
    parts = {
        "JUDGED MORE LENIENTLY": list(found.loosened.values()),
        "Inputs": [f"{name}: {text}" for name, text in found.inputs],
        "Moved beyond noise": [
            "{}: {} to {}".format(describe(move.new, after), *before_and_now(move, after))
            for move in found.beyond_noise
        ],
        "Findings opened": [f"{MARKS[finding.status].word}: {finding.id}" for finding in found.opened],
        "Findings closed": [f"{how}: {finding.id}" for finding, how in found.closed],
    }
    for heading, lines in parts.items():
        if lines:
            typer.echo("\n  ".join((f"\n{heading}", *lines)))


COMMANDS = (diff,)
