from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.checks.local_law_144 import NAME, LocalLaw144Options
from reportgen.core.phrases import declared
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Group, Inputs
from reportgen.results import Sentence, Statement, Statements, Table, row
from reportgen.stats.weights import Bools
from reportgen.text.words import count, long_date, quoted

NOT_NAMED = f"It runs only if the spec has `checks.{NAME}`."
NO_ATTRIBUTE = "It needs {0} in the test table, under `protected`. Name it as `checks.local_law_144.{0}`."
NO_OUTPUT = "It needs the model’s decisions or scores, and `data.favourable`."
NO_RATES = "Local Law 144’s {} rates cannot be made from this model’s output."
MANY_CLASSES = "Local Law 144’s tables for each class are made for at most {} classes."
BINNED = "The table is so large that its scores were binned, so Local Law 144’s scoring rates are approximate."
EXCLUDED = "it is under 2% of the data"


@dataclass(frozen=True, eq=False)
class RateBasis:
    """One way of counting people as chosen."""

    kind: Literal["selection", "scoring"]
    hit: Bools
    label: str | None = None
    """The class, for a tool that sorts people into more than two."""


@dataclass(frozen=True)
class Category:
    group: Group
    chosen: Measurement
    rate: Measurement
    ratio: Measurement
    is_excluded: bool


@dataclass(frozen=True)
class Ratios:
    basis: RateBasis
    attribute: str
    categories: tuple[Category, ...]

    unknown: int
    is_intersection: bool


def write(result: CheckResult, inputs: Inputs, options: LocalLaw144Options, tables: Sequence[Ratios]) -> None:
    headline, key = [table for table in tables if table.basis is tables[0].basis], f"checks.{NAME}"
    sizes = (size for table in tables for size in (table.unknown, *(c.group.people for c in table.categories)))
    is_short = any(0 < size < (result.min_people or inputs.min_people) for size in sizes)
    short = f" The rule asks for every category’s figures: `{key}.min_people: 1` shows them." * is_short
    first_used = f"{long_date(options.first_used)}." if options.first_used else None
    statements = (
        declared("Data", options.data, "Where do they come from? Test data must be explained.", f"{key}.data"),
        declared("Distribution date", first_used, "When was the tool first used?", f"{key}.first_used"),
        *([Statement("Categories under 2%", "declared", options.exclude_small)] if options.exclude_small else []),
    )
    result.section(
        "What are the rates and impact ratios by sex, by race or ethnicity, and by both?",
        (
            "This pack is self-run, so it is not the independent bias audit that the law requires.",
            *filter(None, map(_lowest, headline)),
            *(sentence(f"The median score is {median.text}.", median) for median in result.find("median_score")),
            "The rule sets no pass mark.",
        ),
        (*(_table(t, inputs, in_annex=t not in headline or t.is_intersection) for t in tables), Statements(statements)),
        cannot_show=f"Whether the categories are those of the EEO-1 report, or whether notice was given.{short}",
        next_step="Have an independent auditor repeat this within the year before use. Publish the results before use, "
        "and tell candidates ten business days ahead (6 RCNY 5-301, 5-303 and 5-304).",
        title="NYC Local Law 144 tables",
    )
    result.method = (
        "People are counted without sample weights. Each impact ratio divides by the highest rate among the named "
        "categories, however small. People of unknown category are left out of the ratios, but count in the median "
        "and in the base of the 2%. A category left out as under 2% cannot be the one that others are divided by."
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
    if basis.kind == "selection":
        columns, title = ("Selected", "Selection rate"), f"Selection by {table.attribute}"
        title += "" if basis.label is None else f", into {quoted(basis.label)}"
    else:
        columns, title = ("Above the median", "Scoring rate"), f"Scoring by {table.attribute}"
        if (inputs.task.cut.favours_positive is False) != inputs.task.is_reversed:
            columns, note = ("Below the median", columns[1]), f"{note} A lower score is better for the person."
    rows = tuple(
        row(
            c.group.name,
            f"{c.group.people:,}",
            c.chosen.bare,
            c.rate.cell,
            "under 2%" if c.is_excluded else c.ratio.cell,
        )
        for c in table.categories
    )
    headings = ("Category", "Applicants", *columns, "Impact ratio")
    return Table(title, headings, rows, note, (3, 1.2, 1.8, 1.7, 1.7), in_annex)
