"""How often is the model right, and where is it weakest?"""

from pydantic import Field

from reportgen.core import metrics
from reportgen.core.check import Check
from reportgen.core.metrics import SEGMENT_METRICS
from reportgen.results import Metric
from reportgen.spec import CheckOptions


class PerformanceOptions(CheckOptions):
    """Accuracy, ranking and calibration, against a trivial baseline and the training data."""

    slice_rows: int = Field(50_000, ge=0)
    """The most rows sampled in the search for weak slices; 0 skips the search."""


def _score(title: str, meaning: str) -> Metric:
    return Metric(title, "number", meaning, "lower", additive=False)


METRICS = {
    **metrics.DECISION_METRICS,
    **{name: metric for name, metric in metrics.RATE_METRICS.items() if name != "tpr"},
    "recall": metrics.RECALL,
    "f1": Metric("F1", "number", "Precision and recall in one figure, from 0 to 1.", "lower", metrics.ERRORS),
    "balanced_accuracy": Metric(
        "Balanced accuracy",
        "share",
        "Accuracy with each class counting equally, however rare.",
        "lower",
        additive=False,
    ),
    "confusion": Metric("People", "count", "The people with one outcome and one prediction.", "higher", metrics.ERRORS),
    **metrics.SCORE_METRICS,
    "observed_ratio": metrics.OBSERVED_RATIO,
    "gini": _score("Gini", "ROC AUC rescaled so that a coin toss is 0 and a perfect ranking is 1."),
    "ks": _score("KS", "The widest gap, over all cut-offs, between the shares of the two classes that score above it."),
    "average_precision": _score("Average precision", "Precision averaged over all cut-offs."),
    "brier": Metric("Brier score", "number", "The mean squared error of the predicted chances.", additive=False),
    **metrics.REGRESSION_METRICS,
    "r2": _score("R²", "The share of the outcome’s variation that the model accounts for. Guessing the mean gives 0."),
    "baseline_accuracy": Metric(
        "Baseline accuracy", "share", "The accuracy of always guessing the commonest class.", "lower", metrics.LABELS
    ),
    "baseline_rmse": Metric("Baseline RMSE", "amount", "The RMSE of always guessing the mean.", additive=False),
    "train_test_gap": Metric(
        "Fall from train to test",
        "number",
        "How much better the model looks on the rows it learnt from.",
        additive=False,
    ),
    "band_predicted": Metric("Mean score", "amount", "The average score in a score band.", additive=False),
    "band_rate": Metric(
        "Observed rate", "share", "The share in a score band who had the positive outcome.", additive=False
    ),
    "band_mean": Metric("Mean outcome", "amount", "The average outcome in a band of predictions.", additive=False),
    "slice_error_rate": Metric(
        "Error rate", "share", "The share of a slice about whom the model was wrong.", additive=False
    ),
    **SEGMENT_METRICS,
    "slice_mae": Metric("Mean error", "amount", "The average size of the errors in a slice.", additive=False),
}
CHECK = Check("performance", "Performance", "performance", METRICS, PerformanceOptions)
