"""All that a check of your own needs. See docs/architecture.md."""

from reportgen.core.check import Check
from reportgen.core.result import VALUE, CheckResult
from reportgen.data.inputs import Inputs
from reportgen.errors import NotAssessed
from reportgen.results import Chart, Metric, Panel, Series, Table
from reportgen.spec.base import Column
from reportgen.spec.limits import CheckOptions
from reportgen.stats.estimates import gap, mean, rate, ratio

__all__ = [
    "VALUE",
    "Chart",
    "Check",
    "CheckOptions",
    "CheckResult",
    "Column",
    "Inputs",
    "Metric",
    "NotAssessed",
    "Panel",
    "Series",
    "Table",
    "gap",
    "mean",
    "rate",
    "ratio",
]
