"""Is more personal data held or used than is needed?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions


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


def _count(title: str, meaning: str) -> Metric:
    return Metric(title, "count", meaning, headcount=True)


METRICS = {
    "identifier_columns": _count("Identifying columns", "Columns that look as if they name or reach a person."),
    "identifier_inputs": _count("Identifying inputs", "Model inputs that look as if they name or reach a person."),
    "special_category_columns": _count("Special-category columns", "Columns declared to hold special-category data."),
    "special_category_inputs": _count("Special-category inputs", "Model inputs declared to be special-category data."),
    "unused_columns": _count("Unused columns", "Columns that are held but have no part in the model or this audit."),
    "removable_inputs": _count("Removable inputs", "Inputs that could all go together at no measurable cost."),
    "removal_cost": derived_metric("Cost of removal", "number", "How much worse the model does without some inputs."),
    "overdue_count": _count("Records past retention", "Records older than the declared retention period."),
    "undated_count": _count("Undated records", "Records whose age cannot be told."),
}
CHECK = Check("minimisation", "Data minimisation", "privacy", METRICS, MinimisationOptions)
