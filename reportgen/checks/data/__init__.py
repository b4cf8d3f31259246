"""Are the data fit to judge the model on?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from reportgen.checks.base import Check, Sheet, sentence
from reportgen.checks.data import coverage, leakage, people, tables
from reportgen.checks.data.metrics import METRICS
from reportgen.results import Section, Sentence
from reportgen.spec.limits import CheckOptions
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


class DataOptions(CheckOptions):
    """Rows, blanks, repeats, base rates, sampling bias, overlap between train and test, and likely leakage."""

    leakage_rows: int = Field(20_000, ge=0)
    """The most rows sampled in the search for columns that give away the outcome; 0 skips the search."""


def run(inputs: Inputs, options: DataOptions) -> Sheet:
    sheet = Sheet("data", METRICS)
    overview, columns = tables.overview(sheet, inputs), tables.columns(sheet, inputs)
    outcomes, outcome_tables = people.outcomes(sheet, inputs)
    leaks, searched = leakage.search(sheet, inputs, options.leakage_rows)
    blocks = (
        overview,
        *tables.overlap(sheet, inputs),
        *outcome_tables,
        *people.groups(sheet, inputs),
        *(Sentence(note) for attribute in inputs.attributes for note in attribute.notes),
        *coverage.labels_by_decision(sheet, inputs),
        *coverage.joins(sheet, inputs),
        *leaks,
        columns,
    )
    if inputs.audited and not inputs.knows_features:
        message = "The model does not name its inputs, so they were assumed. List them in `model.features`."
        sheet.cannot_assess("inputs", message, holds_release=False)
    size = sentence(f"The release is judged on {count(inputs.test.rows, 'test row')}.")
    sheet.sections.append(
        Section(
            id="data",
            chapter="data",
            check="data",
            title="Data quality",
            question="Are the data fit to judge the model on?",
            answer=(size, *outcomes, *people.set_aside(inputs)),
            blocks=blocks,
            cannot_show="Whether values were recorded correctly, or who never appears in the data. Sampling bias is "
            "tested only against population shares that the spec declares.",
            next_step=(
                "Remove any input that would not be known when the decision is made, and keep test rows "
                "out of training."
            ),
        )
    )
    sheet.method = (
        "Blanks, repeats and overlap count rows; base rates and group shares use the weights, if any. " + searched
    )
    return sheet


CHECK = Check("data", "Data quality", DataOptions, METRICS, run)
