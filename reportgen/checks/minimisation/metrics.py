"""What the minimisation check measures."""

from reportgen.results import Metric


def _count(title: str, meaning: str) -> Metric:
    return Metric(title, "count", meaning, headcount=True)


METRICS = {
    "identifier_columns": _count("Identifying columns", "Columns that look as if they name or reach a person."),
    "identifier_inputs": _count("Identifying inputs", "Model inputs that look as if they name or reach a person."),
    "special_category_columns": _count("Special-category columns", "Columns declared to hold special-category data."),
    "special_category_inputs": _count("Special-category inputs", "Model inputs declared to be special-category data."),
    "unused_columns": _count("Unused columns", "Columns that are held but have no part in the model or this audit."),
    "removable_inputs": _count("Removable inputs", "Inputs that could all go together at no measurable cost."),
    "removal_cost": Metric(
        "Cost of removal", "number", "How much worse the model does without some inputs.", additive=False
    ),
    "overdue_count": _count("Records past retention", "Records older than the declared retention period."),
    "undated_count": _count("Undated records", "Records whose age cannot be told."),
}
