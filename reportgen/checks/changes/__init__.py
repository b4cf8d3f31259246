"""What changed since the last release?"""

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions
from reportgen.text.words import in_sentence

METRICS = {
    "loosened": Metric(
        "Looser scrutiny", "count", "1 for each way in which this release is judged more leniently.", headcount=True
    ),
}


def _change_in(metric: Metric) -> Metric:
    unit = "points" if metric.unit == "share" else "number" if metric.unit in ("ratio", "p") else metric.unit
    meaning = f"This release’s {in_sentence(metric.title)} minus the last one’s."
    return derived_metric(
        f"Change in {in_sentence(metric.title)}", unit, meaning, "lower" if metric.worse == "lower" else "higher"
    )


class ChangesOptions(CheckOptions):
    """What changed since the `previous` pack. Limit a change in any measure as `performance.roc_auc: {min: -0.01}`."""


CHECK = Check("changes", "Changes since the last release", "changes", METRICS, ChangesOptions, compares=_change_in)
