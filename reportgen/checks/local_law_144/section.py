"""The section of the pack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import sentence
from reportgen.checks.local_law_144.rates import Ratios
from reportgen.results import Section, Sentence, Statement, Statements, Table, row
from reportgen.wording import count, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


def write(tables: Sequence[Ratios], declared: Sequence[Statement], inputs: Inputs, least: int) -> Section:
    headline = [table for table in tables if table.basis is tables[0].basis]
    medians = dict.fromkeys(table.basis.median for table in tables if table.basis.median)
    sizes = (size for table in tables for size in (table.unknown, *(c.group.rows for c in table.categories)))
    is_short = any(0 < size < least for size in sizes)
    short = " The rule asks for every category’s figures: `checks.local_law_144.min_people: 1` shows them." * is_short
    return Section(
        id="local_law_144",
        chapter="legal",
        check="local_law_144",
        title="NYC Local Law 144 tables",
        question="What are the rates and impact ratios by sex, by race or ethnicity, and by both?",
        answer=(
            Sentence("This pack is self-run, so it is not the independent bias audit that the law requires."),
            *filter(None, (_lowest(table) for table in headline)),
            *(sentence(f"The median score is {median.text}.", median) for median in medians),
            Sentence("The rule sets no pass mark."),
        ),
        blocks=(
            *(_table(table, inputs, in_annex=table not in headline or table.is_intersection) for table in tables),
            Statements(tuple(declared)),
        ),
        cannot_show=f"Whether the categories are those of the EEO-1 report, or whether notice was given.{short}",
        next_step=(
            "Have an independent auditor repeat this within the year before use. Publish the results before use, and "
            "tell candidates ten business days ahead (6 RCNY 5-301, 5-303 and 5-304)."
        ),
    )


def _lowest(table: Ratios) -> Sentence | None:
    rated = [category for category in table.categories if category.ratio.value is not None]
    if len(rated) < 2:
        return None
    lowest = min(rated, key=lambda category: category.ratio.value or 0)
    text = f"By {table.attribute}, the lowest impact ratio is {lowest.ratio.text}, for {lowest.group.who}."
    if lowest.ratio.value == 1:
        text = f"By {table.attribute}, every impact ratio is 1."
    # Which is lowest says something of every category, so the sentence goes if any of them is withheld.
    return sentence(text, *(category.ratio for category in rated))


def _table(table: Ratios, inputs: Inputs, *, in_annex: bool) -> Table:
    basis = table.basis
    note = f"Left out as unknown: {count(table.unknown)}."
    if basis.median is None:
        columns, title = ("Selected", "Selection rate"), f"Selection by {table.attribute}"
        title += "" if basis.label is None else f", into {quoted(basis.label)}"
    else:
        columns, title = ("Above the median", "Scoring rate"), f"Scoring by {table.attribute}"
        if (inputs.task.cut.favours_positive is False) != inputs.task.is_reversed:
            columns, note = ("Below the median", columns[1]), f"{note} A lower score is better for the person."
    rows = tuple(
        row(
            c.group.name, f"{c.group.rows:,}", c.chosen.bare, c.rate.cell, "under 2%" if c.is_excluded else c.ratio.cell
        )
        for c in table.categories
    )
    headings = ("Category", "Applicants", *columns, "Impact ratio")
    return Table(title, headings, rows, note, (3, 1.2, 1.8, 1.7, 1.7), in_annex)
