"""All that a check of your own needs. See docs/architecture.md."""

from reportgen.core.check import Check
from reportgen.core.result import VALUE, CheckResult
from reportgen.data import Inputs
from reportgen.errors import InputError, NotAssessed
from reportgen.results import Chart, Metric, Panel, Series, Table
from reportgen.spec import CheckOptions, Column
from reportgen.stats.estimates import gap, mean, rate, ratio

__all__ = ["VALUE", "Chart", "Check", "CheckOptions", "CheckResult", "Column", "InputError", "Inputs", "Metric"]
__all__ += ["NotAssessed", "Panel", "Series", "Table", "gap", "mean", "rate", "ratio"]
