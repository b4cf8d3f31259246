"""Are the data fit to judge the model on?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.core.metrics import BLANK_SHARE, OUTCOME_METRICS
from reportgen.results import Metric
from reportgen.spec import CheckOptions

METRICS = {
    "rows": Metric("Rows", "count", "The number of rows.", "lower", headcount=True),
    "people": Metric("People", "count", "The number of different people.", "lower", headcount=True),
    "missing_share": BLANK_SHARE,
    "duplicate_share": Metric("Repeated rows", "share", "The share of rows that repeat another in every column."),
    "repeated_id_share": Metric("Repeated ids", "share", "The share of rows whose id is on an earlier row."),
    **{name: OUTCOME_METRICS[name] for name in ("base_rate", "mean_outcome")},
    "imbalance": Metric(
        "Class imbalance", "number", "0 when the classes are equally common, 1 when there is only one.", additive=False
    ),
    "label_coverage": OUTCOME_METRICS["label_coverage"],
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
    "older_share": Metric(
        "Older than train", "share", "How often a test row is dated before a training row. A random split gives a half."
    ),
    "predictive_power": Metric(
        "Predictive power",
        "number",
        "How much of the outcome one column gives away by itself: 0 is nothing, 1 is all (Gini, or R² for amounts).",
        additive=False,
        at_most=1,
    ),
}


class DataCheckOptions(CheckOptions):
    """Rows, blanks, repeats, base rates, sampling bias, overlap between train and test, and likely leakage."""

    leakage_rows: int = Field(20_000, ge=0)
    """The most rows sampled in the search for columns that give away the outcome; 0 skips the search."""


CHECK = Check("data", "Data quality", "data", METRICS, DataCheckOptions)
