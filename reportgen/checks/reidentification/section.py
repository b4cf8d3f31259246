"""The re-identification section of the pack."""

from collections.abc import Iterator, Sequence

from reportgen.checks.base import sentence
from reportgen.checks.reidentification.audit import Audit
from reportgen.checks.reidentification.ladder import Rung
from reportgen.results import Block, Chart, Panel, Section, Sentence, Series, Table, row
from reportgen.wording import count, quoted, series

_MOST_DESCRIBED = 2


def _answer(audit: Audit) -> Iterator[Sentence]:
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


def _lacking(audit: Audit, name: str | None) -> str:
    return "Not assessed" if name in audit.secret else "Not held"


def _overview(audits: Sequence[Audit]) -> Table:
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


def _climb(audit: Audit) -> Iterator[Block]:
    steps = list(audit.climb())
    if len(steps) > 1 and steps[-1][1].value:
        points = tuple(share.point(f"+ {name}" if index else name) for index, (name, share) in enumerate(steps))
        panel = Panel("bars", (Series("Unique", points),), unit="share", value_label="People with no look-alike")
        caption = f"The share of people in the {audit.table} table who stand alone as an outsider learns each column."
        yield Chart("How uniqueness climbs", caption, (panel,), in_annex=True)


def _ladder(audit: Audit, rungs: Sequence[Rung]) -> Table:
    rows = tuple(
        row(
            f"{number}. {rung.change}",
            rung.found["k", None].bare,
            rung.found["at_risk_share", None].bare,
            rung.loss.bare,
        )
        for number, rung in enumerate(rungs, 1)
    )
    return Table(
        f"What a coarser {audit.table} table would buy",
        ("Step", "k", f"In sets of under {audit.target}", "Information lost"),
        rows,
        note=f"Each step adds to those above it. Leaving out the people in small sets also reaches k = {audit.target}.",
        widths=(4, 0.8, 1.4, 1.4),
    )


def section(audits: Sequence[Audit], rungs: Sequence[Rung], notes: Sequence[str]) -> Section:
    """The first audit is of the table that matters most."""
    first = audits[0]
    next_step = (
        "Before sharing a table, make a coarser one with the anonymise command and check it as the shared table."
        if (first.found["k", None].value or 0) < first.target
        else "Check that the list of columns holds everything that a recipient could know."
    )
    return Section(
        id="reidentification",
        chapter="privacy",
        check="reidentification",
        title="Re-identification",
        question="Could someone pick a person out of the data?",
        answer=(*_answer(first), *map(Sentence, notes)),
        blocks=(_overview(audits), *_climb(first), *([_ladder(first, rungs)] if rungs else [])),
        cannot_show="That a table is anonymous. The one attack tried is matching on the listed columns, by someone who "
        "knows that the person is in the table. Other columns, free text and linking several releases were not tried.",
        next_step=next_step,
    )
