"""Against the earlier model on the same people, what is better, and who gains and loses?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.results import Metric
from reportgen.spec import CheckOptions, ModelOptions

_SWITCHES = ("switches", "decisions")
_LESS_OLD = "This model’s {} minus the earlier model’s, on the same people."

METRICS = {
    "accuracy_change": Metric("Change in accuracy", "points", _LESS_OLD.format("accuracy"), "lower", additive=False),
    "roc_auc_change": Metric("Change in ROC AUC", "number", _LESS_OLD.format("ROC AUC"), "lower", additive=False),
    "rmse_change": Metric("Change in RMSE", "amount", _LESS_OLD.format("RMSE"), additive=False),
    "mae_change": Metric("Change in mean error", "amount", _LESS_OLD.format("mean absolute error"), additive=False),
    "gain_rate": Metric(
        "Gain", "share", "The share whom this model selects and the earlier one did not.", "lower", _SWITCHES
    ),
    "loss_rate": Metric(
        "Lose", "share", "The share whom the earlier model selected and this one does not.", "higher", _SWITCHES
    ),
    "selection_rate_change": Metric(
        "Change in selection", "points", _LESS_OLD.format("selection rate"), "lower", _SWITCHES
    ),
}


class BaselineOptions(CheckOptions):
    """The audited model against an earlier one, on the same test rows."""

    model: ModelOptions | None = None
    """The earlier model, or the test table's columns that hold its output, with its own cut-off."""
    rows: int = Field(200_000, ge=1)
    """The most test rows sampled."""


CHECK = Check("baseline", "Comparison with the earlier model", "changes", METRICS, BaselineOptions, on_request=True)
