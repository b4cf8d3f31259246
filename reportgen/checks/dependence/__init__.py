"""Does the model rely on a protected attribute, even through other inputs?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from reportgen.checks.base import Check, NotAssessed, Screen, Sheet
from reportgen.checks.dependence.audit import CARRIERS_TRIED, Audit
from reportgen.checks.dependence.options import METRICS, DependenceOptions
from reportgen.checks.dependence.readings import Reader
from reportgen.checks.dependence.section import dependence_section
from reportgen.wording import count, percent

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

# For an attribute outside the model, this is a fifth of the score's variance.
HEAVY = 0.1
_REPLACEMENTS = {
    "permutation": "a random person’s value",
    "median": "its median or commonest value",
    "zero": "zero or its commonest value",
}


def run(inputs: Inputs, options: DependenceOptions) -> Sheet:
    if inputs.predictor is None:
        raise NotAssessed("It needs a model that can be called. Add `model.path` or `model.call`.")
    audit = Audit(inputs, inputs.predictor, options)
    sheet = Sheet("dependence", METRICS, method=_method(audit))
    reader = Reader(sheet, inputs, audit)
    columns = [reader.read(column) for column in audit.columns]
    advice = "That is heavy reliance on a protected attribute, as an input or through other inputs."
    sheet.screens += [Screen(c.readings["total"], max=HEAVY, advice=advice) for c in columns if c.is_protected]
    sheet.sections.append(dependence_section(inputs, columns, reader.interactions()))
    return sheet


def _method(audit: Audit) -> str:
    sizes = sorted({column.mass.people for column in audit.columns})
    probed = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
    untraced = sum(column.total is None for column in audit.columns)
    return (
        f"Each column is replaced by {_REPLACEMENTS[audit.options.neutralise]}. For the total, the inputs that a "
        f"corrected chi-square test links to the column’s bins, on {count(len(audit.people), 'sampled test row')}, "
        "are also moved to their overall distribution. Values stay real, but their combinations can be unrealistic. "
        f"The model was asked about {probed} people per column. The placebo moves the same inputs for a shuffled copy. "
        f"Dependence is reported when it is clearly above the placebo, by {percent(audit.options.matters)} or more, "
        f"overall or in one group. Up to {CARRIERS_TRIED} linked inputs are moved alone to find the carriers. "
        + (f"The {count(untraced, 'weakest input')} got only a direct figure." if untraced else "")
    )


CHECK = Check("dependence", "Dependence", DependenceOptions, METRICS, run)
