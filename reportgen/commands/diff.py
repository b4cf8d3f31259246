"""Say what changed between two packs."""

from collections.abc import Iterator
from pathlib import Path

from reportgen.checks.changes import report
from reportgen.checks.changes.comparison import compare
from reportgen.record.manifest import read_results
from reportgen.render.theme import MARKS


def diff(old: Path, new: Path) -> Iterator[str]:
    """The paragraphs to print."""
    before, after = read_results(old), read_results(new)
    found = compare(before, after)
    ends = (f"{each.release} ({MARKS[each.verdict].word.lower()})" for each in (before, after))
    yield "From release {} to {}.\n{}".format(*ends, report.overview(found))
    parts = {
        "JUDGED MORE LENIENTLY": [report.loosened(each, before) for each in found.loosened],
        "Inputs": [f"{name}: {text}" for name, text in report.inputs_changed(before, after)],
        "Moved beyond noise": [
            "{}: {} to {}".format(report.describe(move.new, after), *report.before_and_now(move, after))
            for move in found.beyond_noise
        ],
        "Findings opened": [f"{MARKS[finding.status].word}: {finding.id}" for finding in found.opened],
        "Findings closed": [f"{report.how_closed(finding, after)}: {finding.id}" for finding in found.closed],
    }
    yield from ("\n  ".join((heading, *lines)) for heading, lines in parts.items() if lines)
