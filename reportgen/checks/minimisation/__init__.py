"""Is more personal data held or used than is needed?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from reportgen.checks.base import Check, Sheet
from reportgen.checks.minimisation import holdings, removal
from reportgen.checks.minimisation.metrics import METRICS
from reportgen.checks.minimisation.section import removal_sentence, section
from reportgen.results import Sentence
from reportgen.spec.limits import CheckOptions
from reportgen.stats.estimates import exact
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_REFIT_ROWS = 20_000
_MOST_INPUTS, _MOST_REFIT_INPUTS = 500, 60


class MinimisationOptions(CheckOptions):
    """Identifiers, special categories, inputs and columns that are not needed, and records kept too long."""

    retention_days: int | None = Field(None, ge=1, le=36_500)
    """How long a record may be kept, from its `data.time` to the day of the build. Any older record fails."""
    tolerance: float = Field(0.005, gt=0, lt=1)
    """The largest fall in ROC AUC, accuracy or R² that counts as no measurable cost."""
    rows: int = Field(9_000, ge=0)
    """The most test rows sampled in the search for inputs that could go; 0 skips the search."""
    refit: bool = False
    """Refit a copy without the inputs, in place of shuffling them. Slower, but it finds inputs that others repeat."""


def _removable(sheet: Sheet, inputs: Inputs, options: MinimisationOptions) -> tuple[removal.Removal | None, Sentence]:
    from reportgen.inputs.refitting import CannotRefit

    size = len(inputs.features)
    if inputs.predictor is None:
        lack = "Only the tables were examined: finding inputs that could go needs the model itself."
        return None, Sentence(inputs.why_no_predictor(lack))
    if not inputs.knows_features:
        return None, Sentence("Inputs that could go were not sought: list the model’s inputs in `model.features`.")
    if size > _MOST_INPUTS:
        return None, Sentence(f"Inputs that could go were not sought: the search is limited to {_MOST_INPUTS} inputs.")
    people = removal.sample(inputs, options.rows)
    if len(people) < removal.FEWEST:
        return None, Sentence(f"Inputs that could go were not sought: that takes {removal.FEWEST} sampled test rows.")
    found, how = None, "refitting a copy without them"
    if options.refit:
        try:
            if size > _MOST_REFIT_INPUTS:
                raise CannotRefit(f"It is limited to models of {_MOST_REFIT_INPUTS} inputs.")
            found = removal.search(
                inputs, people, removal.by_refitting(inputs, _REFIT_ROWS), options.tolerance, refits=True
            )
        except CannotRefit as reason:
            message = f"Inputs were shuffled, as the model was not refitted without them. {reason}"
            sheet.cannot_assess("removal_cost", message, variant="refit", holds_release=False)
    if found is None:
        without, how = removal.by_shuffling(inputs.predictor, people), "shuffling them together"
        found = removal.search(inputs, people, without, options.tolerance, refits=False)
    if found.cost.value is None:
        return None, Sentence(f"Inputs that could go were not sought: {found.cost.why}.")
    sheet.add("removable_inputs", exact(len(found.names), size))
    cost = sheet.add(
        "removal_cost", found.cost, variant=None if found.names else "least useful input", aside=not found.names
    )
    sheet.method += (
        f" Inputs were put in order on {count(len(people) - found.cost.n, 'test row')}, and sets of the least useful "
        f"were tested on {found.cost.n:,} others by {how}. A set can go if the whole interval of its cost, widened for "
        "the search, is within the tolerance."
    )
    return found, removal_sentence(found, cost, size, options.tolerance)


def run(inputs: Inputs, options: MinimisationOptions) -> Sheet:
    sheet = Sheet(
        "minimisation", METRICS, method=f"Identifiers were sought in up to {holdings.SAMPLED:,} rows a table."
    )
    held, days = holdings.survey(sheet, inputs), options.retention_days
    overdue = list(holdings.overdue(sheet, inputs, days)) if days else []
    sheet.sections.append(section(inputs, held, *_removable(sheet, inputs, options), overdue, days))
    return sheet


CHECK = Check("minimisation", "Data minimisation", MinimisationOptions, METRICS, run)
