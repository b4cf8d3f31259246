"""The data check's metrics."""

from reportgen.checks.outcomes import LABELS
from reportgen.results import Metric

METRICS = {
    "rows": Metric("Rows", "count", "The number of rows.", "lower", headcount=True),
    "missing_share": Metric("Blank", "share", "The share of rows in which a column is blank."),
    "duplicate_share": Metric("Repeated rows", "share", "The share of rows that repeat another in every column."),
    "repeated_id_share": Metric("Repeated ids", "share", "The share of rows whose id is on an earlier row."),
    "base_rate": Metric("Base rate", "share", "The share of people who really had an outcome.", "higher", LABELS),
    "mean_outcome": Metric("Mean outcome", "amount", "The average of the true outcomes.", "lower", LABELS),
    "imbalance": Metric(
        "Class imbalance", "number", "0 when the classes are equally common, 1 when there is only one.", additive=False
    ),
    "label_coverage": Metric(
        "Outcome known", "share", "The share of people whose true outcome is known.", "lower", ("coverage",)
    ),
    "label_coverage_range": Metric(
        "Spread of known outcomes",
        "share",
        "The widest difference between groups or decisions in that share.",
        additive=False,
    ),
    "group_share": Metric("Share of the data", "share", "A group’s share of the table.", additive=False),
    "representation_ratio": Metric(
        "Representation",
        "ratio",
        "A group’s share of the data divided by its declared share of the population.",
        "lower",
        additive=False,
    ),
    "match_rate": Metric("Match rate", "share", "The share of rows found in a joined table.", "lower"),
    "match_rate_range": Metric(
        "Spread of match rates", "share", "The widest difference between decisions in the match rate.", additive=False
    ),
    "overlap_share": Metric("Also in train", "share", "The share of test rows that are also training rows."),
    "predictive_power": Metric(
        "Predictive power",
        "number",
        "How much of the outcome one column gives away by itself: 0 is nothing, 1 is all (Gini, or R² for amounts).",
        additive=False,
    ),
}
