"""The minimisation section of the pack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, sentence
from reportgen.checks.minimisation.holdings import Holdings
from reportgen.checks.minimisation.removal import Removal
from reportgen.results import Row, Section, Sentence, Table
from reportgen.wording import capital, count, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_MOST_NAMED = 20


def removal_sentence(removal: Removal, cost: Reading, inputs: int, tolerance: float) -> Sentence:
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


def _answer(held: Holdings, overdue: Sequence[Reading]) -> Iterator[Sentence]:
    yield from (sentence(f"{capital(reading.says)}.", reading) for reading in held.exposed)
    if held.unused:
        yield Sentence(
            f"The tables hold {count(len(held.unused), 'column')} that neither the model nor this audit uses."
        )
    elif held.unused is not None:
        yield Sentence("Every column that is held has a use in the model or this audit.")
    if late := [reading for reading in overdue if reading.value]:
        yield sentence(f"{capital(series(reading.says for reading in late))}.", *late)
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


def section(
    inputs: Inputs,
    held: Holdings,
    removal: Removal | None,
    opening: Sentence,
    overdue: Sequence[Reading],
    days: int | None,
) -> Section:
    retention = series(f"{reading.text} in {reading.key.dataset}" for reading in overdue) or (
        "Not assessed" if days else "Not assessed: `checks.minimisation.retention_days` is not set"
    )
    rows = tuple(_rows(inputs, held, removal, retention))
    return Section(
        id="minimisation",
        chapter="privacy",
        check="minimisation",
        title="Data minimisation",
        question="Is more personal data held or used than is needed?",
        answer=(opening, *_answer(held, overdue)),
        blocks=(Table("What is held", ("Looked for", "Found"), rows, widths=(2, 3)),),
        cannot_show="Whether a column is necessary for the purpose, which is a legal judgement. Identifiers are "
        "recognised by common formats and English column names, so some will be missed. An input that costs nothing "
        "overall may matter to a small group.",
        next_step="For each column listed, record why it is needed or stop collecting it. Retrain and audit again "
        "before dropping an input.",
    )
