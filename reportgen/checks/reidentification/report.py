from collections.abc import Iterator, Sequence

from reportgen.checks.reidentification.audit import Rung, TableAudit
from reportgen.core.result import CheckResult, sentence
from reportgen.results import Block, Chart, Panel, Sentence, Series, Table, row
from reportgen.text.words import count, quoted, series

_MOST_DESCRIBED = 2
IN_NO_TABLE = "The quasi-identifiers are in none of the train, test and shared tables. List their columns."
NOT_IN_TABLE = "The {} table has none of the quasi-identifiers. List them under its own names."
JUDGED_ON_THE_REST = "The {} table has no {}, so it is judged on the rest."
TOO_LARGE = (
    "The {} table has over {:,} different records in the listed columns, so only its sets of look-alikes were counted: "
    "not what they give away, nor what a coarser table would buy."
)
ADVICE = "Make the table coarser before it is released."

NOT_LISTED = (
    "Add `checks.reidentification.quasi_identifiers`: the columns that an outsider could know about a person, such "
    "as postcode, age and sex."
)


def says(audit: TableAudit, metric: str, value: float, variant: str | None, feature: str | None) -> str:
    where = f"in the {audit.table} table" + (f" at {variant}" if variant else "")
    if metric == "l":
        fewest = f"{count(value, 'value')} of {quoted(audit.secret[str(feature)])}"
        return f"the least varied set of look-alikes {where} has {fewest}"
    return {
        "k": f"the smallest set of look-alikes {where} has {count(value)}",
        "unique_count": f"{count(value)} {where} can be singled out by {series(audit.known.values())}",
    }.get(metric, "")


def _answer(audit: TableAudit) -> Iterator[Sentence]:
    k, unique, share = (audit.found[metric, None] for metric in ("k", "unique_count", "unique_share"))
    known = series(audit.known.values())
    if unique.value:
        yield sentence(
            f"Yes. Someone who knows a person’s {known} can single out {unique.text} of the {count(audit.people)} "
            f"in the {audit.table} table ({share.text}).",
            unique,
            share,
        )
    else:
        yield sentence(
            f"Nobody in the {audit.table} table is unique on {known}: each person is one of at least {k.text} "
            "look-alikes.",
            k,
            unique,
        )
    for each in audit.sensitive[:_MOST_DESCRIBED]:
        disclosed, top = audit.found["disclosed_count", each.name], audit.found.get(("top_share", each.name))
        if disclosed.value:
            text = f"For {count(disclosed.value)}, those columns alone give away {quoted(audit.secret[each.name])}."
            yield sentence(text, disclosed)
        if top:
            yield sentence(
                f"The least varied set of {audit.min_people} or more look-alikes has {count(top.estimate.n)}, of "
                f"whom {'all' if top.value == 1 else top.text} share one value of {quoted(audit.secret[each.name])}.",
                top,
            )


def _lacking(audit: TableAudit, name: str | None) -> str:
    return "Not assessed" if name in audit.secret else "Not held"


def _overview(audits: Sequence[TableAudit]) -> Table:
    names = {each.name: audit.secret[each.name] for audit in audits for each in audit.sensitive}
    lines: list[tuple[str, str, str | None]] = [
        ("Smallest set of look-alikes (k)", "k", None),
        ("People with no look-alike", "unique_count", None),
        (f"People in sets of under {audits[0].target}", "at_risk_share", None),
        ("Average chance of picking the right record", "average_risk", None),
    ]
    for name, called in names.items():
        lines.append((f"Fewest values of {quoted(called)} in a set (l)", "l", name))
        lines.append((f"Furthest a set’s {quoted(called)} lies from everybody’s, 0 to 1 (t)", "t", name))
    rows = tuple(
        row(title, *(a.found[metric, name].bare if (metric, name) in a.found else _lacking(a, name) for a in audits))
        for title, metric, name in lines
    )
    columns = ("", *(audit.table.capitalize() for audit in audits))
    return Table("Look-alikes in each table", columns, rows, widths=(4, *[1.2] * len(audits)))


def _climb(audit: TableAudit) -> Iterator[Block]:
    steps = list(audit.climb())
    if len(steps) > 1 and steps[-1][1].value:
        points = tuple(share.point(f"+ {name}" if index else name) for index, (name, share) in enumerate(steps))
        panel = Panel("bars", (Series("Unique", points),), unit="share", value_label="People with no look-alike")
        caption = f"The share of people in the {audit.table} table who stand alone as an outsider learns each column."
        yield Chart("How uniqueness climbs", caption, (panel,), in_annex=True)


def _ladder(audit: TableAudit, rungs: Sequence[Rung]) -> Table:
    rows = tuple(
        row(
            f"{number}. {rung.change}",
            rung.found["k", None].bare,
            rung.found["at_risk_share", None].bare,
            rung.loss.bare,
        )
        for number, rung in enumerate(rungs, 1)
    )
    columns = ("Step", "k", f"In sets of under {audit.target}", "Information lost")
    note = f"Each step adds to those above it. Leaving out the people in small sets also reaches k = {audit.target}."
    return Table(f"What a coarser {audit.table} table would buy", columns, rows, note, (4, 0.8, 1.4, 1.4))


def write(result: CheckResult, audits: Sequence[TableAudit], rungs: Sequence[Rung], notes: Sequence[str]) -> None:
    """The first audit is of the table that matters most."""
    first = audits[0]
    result.section(
        "Could someone pick a person out of the data?",
        (*_answer(first), *notes),
        (_overview(audits), *_climb(first), *([_ladder(first, rungs)] if rungs else [])),
        cannot_show="That a table is anonymous. The one attack tried is matching on the listed columns, by someone who "
        "knows that the person is in the table. Other columns, free text and linking several releases were not tried.",
        next_step="Before sharing a table, make a coarser one with the anonymise command and check it as the shared "
        "table."
        if (first.found["k", None].value or 0) < first.target
        else "Check that the list of columns holds everything that a recipient could know.",
    )
    result.method = (
        "Every row is counted, without weights, so the figures are exact. A blank is a value, and rows with one id "
        "are one person. l counts distinct values. t is the earth mover’s distance, by rank for numbers and with equal "
        "distances otherwise."
    )
