from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reportgen.checks.minimisation import MinimisationOptions
from reportgen.checks.minimisation.identifiers import Identifier
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.results import Row, Sentence, Table
from reportgen.stats.estimates import Estimate
from reportgen.text.words import capital, count, quoted, series

_MOST_NAMED = 20
NO_MODEL = "Only the tables were examined: finding inputs that could go needs the model itself."
FEWEST = 100
NOT_SOUGHT = "Inputs that could go were not sought: {}."
UNKNOWN_INPUTS = NOT_SOUGHT.format("list the model’s inputs in `model.features`")
TOO_WIDE = NOT_SOUGHT.format("the search is limited to {} inputs")
TOO_FEW = NOT_SOUGHT.format(f"that takes {FEWEST} sampled test rows")
NOT_REFITTED = "Inputs were shuffled, as the model was not refitted without them. {}"
TOO_WIDE_TO_REFIT = "It is limited to models of {} inputs."
NO_TRAINING = f"It needs `data.train`, with the outcomes of at least {FEWEST} rows."
NO_DATES = "Retention was not assessed. Add `data.time`, the date of each record."
NO_DATES_IN = "Retention was not assessed for the {} table, which has no “{}”."
BEFORE_RELEASE = "Remove identifiers before it is released."
RETRAIN = "Retrain it without identifiers."

SAMPLED = 1_000


def identifying(found: Mapping[str, Identifier], dataset: str | None) -> str:
    where = f"in the {dataset} table" if dataset else "among the model’s inputs"
    listed = series(f"{quoted(name)} ({each.holds})" for name, each in found.items())
    return f"{count(len(found), 'column')} {where} could identify people" + (f": {listed}" if found else "")


def undated(records: int, dataset: str) -> str:
    return f"The age of {count(records, 'record')} in the {dataset} table is not known: the date is blank."


def too_old(records: int, dataset: str, days: int) -> str:
    return f"the {dataset} table has {count(records, 'record')} older than the declared {count(days, 'day')}"


def _removable(removal: Removal, cost: Measurement, inputs: int, tolerance: float) -> Sentence:
    if removal.names:
        together = " together" if len(removal.names) > 1 else ""
        text = (
            f"{len(removal.names):,} of the model’s {count(inputs, 'input')} could go{together} at no measurable cost: "
            f"its {removal.scale} would fall by less than {tolerance:g}."
        )
    elif removal.is_unsettled:
        text = (
            f"The rows tested are too few to show that any input could go for under {tolerance:g} of {removal.scale}."
        )
    else:
        text = f"No input was found that could go for under {tolerance:g} of {removal.scale}."
    return sentence(text, cost)


def _answer(held: Holdings, overdue: Sequence[Measurement]) -> Iterator[Sentence]:
    yield from (measurement.sentence() for measurement in held.exposed)
    if held.unused:
        yield Sentence(
            f"The tables hold {count(len(held.unused), 'column')} that neither the model nor this audit uses."
        )
    elif held.unused is not None:
        yield Sentence("Every column that is held has a use in the model or this audit.")
    if late := [measurement for measurement in overdue if measurement.value]:
        yield sentence(f"{capital(series(measurement.says for measurement in late))}.", *late)
    elif overdue:
        yield sentence("No dated record is older than the declared retention period.", *overdue)


def _rows(inputs: Inputs, held: Holdings, removal: Removal | None, retention: str) -> Iterator[Row]:
    def listed(names: Sequence[str], otherwise: str) -> str:
        return series(names, most=_MOST_NAMED) or otherwise

    def role(name: str) -> str:
        return f"{name} (a model input)" if inputs.knows_features and name in inputs.features else name

    identifiers = [f"{name} ({each.holds})" for name, each in held.identifiers.items()]
    yield "Could identify people", listed(identifiers, "None found")
    yield "Declared special-category data", listed([*map(role, held.special)], "None declared")
    if held.unflagged:
        yield "Named like special-category data, but not declared", listed([*map(role, held.unflagged)], "")
    yield "Inputs that could go together", listed(removal.names, "None found") if removal else "Not assessed"
    yield "Held but not used", "Not assessed" if held.unused is None else listed(held.unused, "None")
    yield "Records past retention", retention


def write(
    result: CheckResult, inputs: Inputs, options: MinimisationOptions, held: Holdings, removal: Removal | str
) -> None:
    """`removal` is a sentence if no search was made."""
    overdue, unset = result.find("overdue_count"), ": `checks.minimisation.retention_days` is not set"
    retention = series(f"{each.text} in {each.key.dataset}" for each in overdue)
    opening: Sentence | str = str(removal)
    result.method = f"Identifiers were sought in up to {SAMPLED:,} rows a table."
    if found := removal if isinstance(removal, Removal) else None:
        opening = _removable(found, result.find("removal_cost")[0], len(inputs.features), options.tolerance)
        how = "refitting a copy without them" if found.is_by_refitting else "shuffling them together"
        result.method += (
            f" Inputs were put in order on {count(found.ordered_on, 'test row')}, and sets of the least useful were "
            f"tested on {found.cost.n:,} others by {how}. A set can go if the whole interval of its cost, widened for "
            "the search, is within the tolerance."
        )
    rows = tuple(_rows(inputs, held, found, retention or "Not assessed" + unset * (not options.retention_days)))
    result.section(
        "Is more personal data held or used than is needed?",
        (opening, *_answer(held, overdue)),
        [Table("What is held", ("Looked for", "Found"), rows, widths=(2, 3))],
        cannot_show="Whether a column is necessary for the purpose, which is a legal judgement. Identifiers are "
        "recognised by common formats and English column names, so some will be missed. An input that costs nothing "
        "overall may matter to a small group.",
        next_step="For each column listed, record why it is needed or stop collecting it. Retrain and audit again "
        "before dropping an input.",
    )


@dataclass(frozen=True)
class Holdings:
    identifiers: dict[str, Identifier]
    exposed: list[Measurement]
    """Counts of identifiers that reach the model or the shared table, where there are any."""
    special: list[str]
    unflagged: list[str]
    """Columns whose names suggest a special category, and about which the spec is silent."""
    unused: list[str] | None
    """None where the model's inputs are not known."""


@dataclass(frozen=True)
class Removal:
    names: list[str]
    cost: Estimate
    """Of removing them all or, if there are none, of removing the least useful input."""
    scale: str
    is_unsettled: bool
    """Whether the next input stays only because the rows are too few to tell."""
    ordered_on: int
    is_by_refitting: bool
