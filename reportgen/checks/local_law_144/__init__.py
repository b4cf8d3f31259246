"""The tables of a bias audit under New York City's Local Law 144, computed as 6 RCNY 5-301 sets them out."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.checks.local_law_144.rates import METRICS, Basis, Ratios, bases, measure
from reportgen.checks.local_law_144.section import write
from reportgen.errors import InputError, Problem, suggest
from reportgen.results import Statement
from reportgen.spec.answers import Answer
from reportgen.spec.base import OneOrMore, Text
from reportgen.spec.limits import CheckOptions
from reportgen.wording import long_date

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute

NAME = "local_law_144"
_USUAL_NAMES = {"sex": r"(?<![a-z])(sex|gender)(?![a-z])", "race": r"(?<![a-z])race|ethnic"}


class LocalLaw144Options(CheckOptions):
    """Runs only if the spec names it."""

    sex: Text | None = None
    """The protected attribute that holds sex. The default is one with `sex` or `gender` in its name."""
    race: Text | None = None
    """The one that holds race or ethnicity. The default is one with `race` or `ethnic` in its name."""
    rates: OneOrMore[Literal["selection", "scoring"]] | None = None
    """`selection` for a tool that selects or classifies, `scoring` for one that scores. The default is all it gives."""
    exclude_small: Answer = None
    """The justification for leaving categories under 2% of the data out of the impact ratios. Without it they stay."""
    data: Answer = None
    """Where the data come from. If they are test data, why there is too little history and how they were made."""
    min_people: int | None = Field(None, ge=1)
    """For these tables alone, in place of the spec's. 1 shows every category, as the rule asks of a published audit."""
    first_used: date | None = None
    """The distribution date: when the employer first used the tool."""


def _attribute(inputs: Inputs, role: str, typed: str | None) -> Attribute:
    by_name = {attribute.name: attribute for attribute in inputs.attributes}
    if typed is not None and typed not in by_name:
        message = f"{typed!r} is not a protected attribute. {suggest(typed, by_name)}"
        raise InputError(Problem(message, ("checks", NAME, role)))
    alike = [name for name in by_name if re.search(_USUAL_NAMES[role], name.lower())]
    if not typed and len(alike) > 1:
        alike = [name for name in alike if name.lower() in ("sex", "gender", "race", "ethnicity", "race_ethnicity")][:1]
    name = typed or next(iter(alike), None)
    if name is None or not inputs.test.has(name):
        raise NotAssessed(f"It needs {role} in the test table, under `protected`. Name it as `checks.{NAME}.{role}`.")
    return by_name[name]


def _declared(options: LocalLaw144Options) -> list[Statement]:
    key = f"checks.{NAME}"
    statements = [
        Statement("Data", "missing", "Where do they come from? Test data must be explained.", f"{key}.data")
        if options.data is None
        else Statement("Data", "declared", options.data),
        Statement("Distribution date", "declared", f"{long_date(options.first_used)}.")
        if options.first_used
        else Statement("Distribution date", "missing", "When was the tool first used?", f"{key}.first_used"),
    ]
    if options.exclude_small is not None:
        statements.append(Statement("Categories under 2%", "declared", options.exclude_small))
    return statements


def run(inputs: Inputs, options: LocalLaw144Options) -> Sheet:
    if NAME not in inputs.spec.checks:
        raise NotAssessed(f"It runs only if the spec has `checks.{NAME}`.")
    sex, race = _attribute(inputs, "sex", options.sex), _attribute(inputs, "race", options.race)
    if sex is race:
        raise InputError(Problem("`sex` and `race` must be different attributes.", ("checks", NAME, "race")))
    pair = tuple(attribute for attribute in inputs.attributes if attribute in (sex, race))
    own = options.min_people if options.min_people and options.min_people < inputs.min_people else None
    sheet, people = Sheet(NAME, METRICS, min_people=own), inputs.tally(inputs.test)
    if own:
        from reportgen.inputs.groups import make_attribute

        sex, race = (make_attribute(each.name, each.options, [inputs.test], own) for each in (sex, race))
        pair = tuple(sex if each.name == sex.name else race for each in pair)
        people = replace(inputs, attributes=pair).everyone_in(inputs.test)
    sheet.count(people, inputs.task)
    wanted: list[Basis] = list(bases(sheet, inputs, people, options.rates))
    if not wanted:
        raise NotAssessed("It needs the model’s decisions or scores, and `data.favourable`.")
    for rates in sorted(set(options.rates or ()) - {basis.kind for basis in wanted}):
        sheet.cannot_assess(f"{rates}_rate", f"Local Law 144’s {rates} rates cannot be made from this model’s output.")
    excludes = options.exclude_small is not None
    tables: list[Ratios] = [
        table
        for attributes in ((sex,), (race,), pair)
        for table in measure(sheet, inputs.task, people, attributes, wanted, excludes_small=excludes)
    ]
    tables.sort(key=lambda table: wanted.index(table.basis))
    sheet.sections.append(write(tables, _declared(options), inputs, own or inputs.min_people))
    sheet.method = (
        "People are counted without sample weights. Each impact ratio divides by the highest rate among the named "
        "categories, however small. People of unknown category are left out of the ratios, but count in the median "
        "and in the base of the 2%. A category left out as under 2% cannot be the one that others are divided by."
    )
    if people.binned is not None and any(basis.median for basis in wanted):
        message = "The table is so large that its scores were binned, so Local Law 144’s scoring rates are approximate."
        sheet.cannot_assess("exact_median", message, holds_release=False)
    return sheet


CHECK = Check(NAME, "NYC Local Law 144", LocalLaw144Options, METRICS, run)
