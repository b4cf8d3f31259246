"""The sections that record what was read and how: sources, revisions, findings, methods, hashes and the glossary."""

import re
from collections.abc import Iterator, Sequence

from reportgen.documents.evidence import declaration
from reportgen.judge.verdict import worst_first
from reportgen.results import Block, Chart, Figure, Results, Section, Sentence, Statement, Statements, Table
from reportgen.text.words import capital, count, limit_text, series

_MOST_LISTED = 150


def sources(results: Results) -> Section:
    tables = results.subject.tables
    statements = [declaration(results, "Lawful basis", "lawful_basis")]
    for table in tables:
        label = f"{capital(table.role)}: {table.name}"
        key = f"data.{'join' if table.role == 'joined' else table.role}.source"
        missing = Statement(label, "missing", "Where did it come from?", key)
        statements.append(Statement(label, "declared", table.source) if table.source else missing)
    blocks: list[Block] = [Statements(tuple(statements))]
    if steps := tuple((capital(t.role), action, f"{removed:,}") for t in tables for action, removed in t.steps):
        blocks.append(
            Table("What was done to the tables", ("Table", "Step", "Rows removed"), steps, widths=(1.2, 7, 1.5))
        )
    return Section(id="sources", chapter="data", title="Sources", blocks=tuple(blocks))


def annex(results: Results, stale: Sequence[str]) -> list[Section]:
    """`stale` are the accepted risks that match no open finding."""
    sections = {
        "findings": ("Findings and their ids", tuple(_findings(results, stale))),
        "methods": ("Methods", tuple(_methods(results))),
        "hashes": ("Hashes of the inputs", (_hashes(results),)),
        "record": ("How to check this pack", _record(results)),
        "glossary": ("Glossary", (_glossary(results),)),
    }
    return [Section(id=name, chapter="annex", title=title, blocks=blocks) for name, (title, blocks) in sections.items()]


def _findings(results: Results, stale: Sequence[str]) -> Iterator[Block]:
    open_findings = [f for f in worst_first(results.findings, results) if f.status != "pass" and f.metric != "run"]
    open_findings = [finding for finding in open_findings if finding.check != "checklist"]
    listed = [f for f in open_findings if f.holds_release or f.accepted or f.group is None][:_MOST_LISTED]
    rows: list[tuple[str | Figure, ...]] = []
    for finding in listed:
        metric = results.metric_of(finding)
        limit = f", {limit_text(finding.min, finding.max, metric.unit)}" if metric and finding.has_limit else ""
        measure = results.measure_by_id.get(finding.id)
        # A count of one out of one only says that something happened.
        is_measured = measure and (measure.value, measure.n) != (1, 1) and finding.status != "not_assessed"
        status = capital(finding.status.replace("_", " "))
        result = Figure(finding.id, interval=False) if is_measured else status
        rows.append((finding.id, (metric.title if metric else "") + limit + " (accepted)" * finding.is_excused, result))
    passed = sum(finding.status == "pass" for finding in results.findings)
    rest = len(open_findings) - len(listed)
    yield Sentence(
        "An accepted risk names a finding by its id. The file results.json has every finding in full"
        + (f", including {count(passed, 'that passes', 'that pass')}" if passed else "")
        + (f" and {count(rest, 'other')} not listed here." if rest else ".")
    )
    if rows:
        yield Table("", ("Id", "Measure and limit", "Result"), tuple(rows), widths=(5.2, 2.7, 2.1))
    for name in stale:
        yield Sentence(f"The spec accepts {name}, which is not an open finding of this release.")


def _methods(results: Results) -> Iterator[Block]:
    subject = results.subject
    rows = [
        (
            "Judging",
            "Every estimate has a 95% interval. Where several groups, periods or columns are judged together, their "
            "intervals are widened (Bonferroni) so that all hold at once, and the interval shown is the one judged. An "
            "unsettled finding does not hold the release if it is on a pair of attributes, or on a group under 5% of "
            "the people whose estimate meets the limit or is withheld. It always does if its estimate breaks the limit "
            "and the gap is beyond chance.",
        ),
        (
            "Withholding",
            f"No figure about fewer than {count(subject.min_people)} is shown, nor any that would give one back by "
            "sums and differences. Counts of people are shown. A group withheld only to protect another is still "
            "judged.",
        ),
        ("Sampling", f"Every sample and simulation starts from seed {subject.seed}."),
        *((check.title, check.method) for check in results.checks if check.method),
    ]
    yield Table("", ("Subject", "Method"), tuple(rows), widths=(1.6, 8))


def _hashes(results: Results) -> Table:
    subject = results.subject
    rows = [(f"{capital(table.role)}: {table.name}", table.sha256) for table in subject.tables]
    if subject.model and subject.model.sha256:
        rows.append((f"Model: {subject.model.file or 'in memory'}", subject.model.sha256))
    return Table("", ("Input", "SHA-256"), tuple(rows), widths=(3, 6))


def _wording(results: Results) -> Iterator[str]:
    for section in results.sections:
        yield from (each.text for each in section.answer)
        yield from (each.text for each in section.findings)
        for block in section.blocks:
            match block:
                case Table():
                    yield from (block.title, *block.columns)
                    yield from (cell for row in block.rows for cell in row if isinstance(cell, str))
                case Chart():
                    yield from (panel.title for panel in block.panels)
                case Statements():
                    yield from (each.text for each in block.items if each.basis == "measured")


def _glossary(results: Results) -> Table:
    """Only the terms that the documents print, and do not already explain where they stand."""
    printed = "\n".join(_wording(results)).casefold()
    terms = {
        "Interval": "The range in which the true figure is likely to lie, given how many people were measured.",
        "Points": "Percentage points: 30% against 20% is a gap of 10 points.",
        "Reference group": "The group that the others are compared with; by default, the largest.",
    }
    tables = [block for section in results.sections for block in section.blocks if isinstance(block, Table)]
    explained = {row[:2] for table in tables for row in table.rows}
    shown = {cell.measure for table in tables for row in table.rows for cell in row if isinstance(cell, Figure)}
    in_tables = dict.fromkeys(results.metric_of(measure) for measure in results.measures if measure.id in shown)
    named = [m for m in in_tables if m and re.search(rf"\b{re.escape(m.title.casefold())}(?!\w)", printed)]
    # The list of findings names the metric of each.
    for metric in (*named, *(results.metric_of(finding) for finding in results.findings if finding.holds_release)):
        if metric and metric.unit != "count" and (metric.title, metric.meaning) not in explained:
            terms.setdefault(metric.title, metric.meaning)
    rows = tuple(sorted(terms.items(), key=lambda term: term[0].casefold()))
    return Table("", ("Term", "Meaning"), rows, widths=(2.6, 7))


def revision(results: Results) -> Iterator[Section]:
    if not (earlier := results.provenance.get("revises")):
        return
    text = (
        f"This is revision {earlier['revision']}, which amends pack {earlier['id']}. Nothing was measured again: every "
        f"figure dates from {earlier['measured'][:10]}. Signatures on the earlier pack do not carry over."
    )
    rows = {
        "Answers added or changed": series(earlier["declarations"], most=30),
        "Acceptances added or changed": series(earlier["accepted"], most=30),
        "Earlier verdict": earlier["verdict"].replace("_", " ").capitalize(),
    }
    table = Table("", ("Item", "Detail"), tuple(row for row in rows.items() if row[1]), widths=(3, 6))
    yield Section(id="revision", chapter="changes", title="Revision", answer=(Sentence(text),), blocks=(table,))


def _record(results: Results) -> tuple[Block, ...]:
    ties = results.provenance
    rows = {
        "Spec": ties.get("spec"),
        "Keys given in Python": series(ties.get("overridden", ())),
        "Git commit": ties.get("git_commit"),
        "Ledger entry": ties.get("ledger"),
    }
    if policy := ties.get("policy"):
        rows[f"Policy: {policy['name']}"] = policy["sha256"]
    rows |= {f"Plugin: {each['source']}": each["sha256"] for each in results.plugins.values()}
    for name, label in (("previous", "Previous pack"), ("revises", "Amended pack")):
        if link := ties.get(name):
            rows[f"{label}: {link['id']}"] = link["digest"]
    rows["Software"] = ", ".join(f"{name} {version}" for name, version in ties.get("libraries", {}).items())
    text = (
        "The file manifest.json holds the hash of every input and every file of this pack. The command “reportgen "
        "verify” checks the files against it and lists any digital signatures. Unless it is signed with a key that you "
        "trust, that shows only that the files agree with each other, not who made them."
    )
    table = Table("", ("Item", "Hash or version"), tuple((k, v) for k, v in rows.items() if v), widths=(3, 6))
    return Sentence(text), table
