"""Does the model rely on a protected attribute, even through other inputs?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.checks.base import NEEDS_MODEL, Check, NotAssessed, Screen, Sheet
from reportgen.checks.dependence.audit import CARRIERS_TRIED, Audit
from reportgen.checks.dependence.options import METRICS, DependenceOptions
from reportgen.checks.dependence.readings import LARGE_SHIFT, Dependence, Reader, is_clear
from reportgen.checks.dependence.section import dependence_section
from reportgen.wording import count, percent, quoted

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
        raise NotAssessed(inputs.why_no_predictor(NEEDS_MODEL))
    audit = Audit(inputs, inputs.predictor, options)
    sheet = Sheet("dependence", METRICS, method=_method(audit))
    reader = Reader(sheet, inputs, audit)
    columns = [reader.read(column) for column in audit.columns]
    sheet.screens += [screen for column in columns if column.is_protected for screen in _screens(column)]
    sheet.sections.append(dependence_section(inputs, columns, reader.interactions()))
    return sheet


def _screens(found: Dependence) -> Iterator[Screen]:
    """A large group's loss is small against an average that it dominates, so it shows as the others' gain."""
    shifts = found.selection_shifts
    has_loser = any(is_clear(each, len(shifts), LARGE_SHIFT) and (each.value or 0) < 0 for each in shifts)
    ways = ["as an input"] * found.is_input + [f"through {quoted(name)}" for name in found.carriers[:1]]
    advice = (
        f"The attribute reaches the model {' and '.join(ways) or 'through other inputs'}. That needs a justification."
    )
    yield from (Screen(each, -LARGE_SHIFT, None if has_loser else LARGE_SHIFT, advice) for each in shifts)
    yield Screen(found.readings["total"], max=HEAVY, advice=f"This is heavy reliance. {advice}")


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
