"""What a check is, and which are built in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.results import Chapter, Metric
from reportgen.spec import CheckOptions

# The built-in checks, in the pack's order. Each is a package in `reportgen.checks`.
NAMES = (
    "data",
    "performance",
    "fairness",
    "individual_fairness",
    "alternatives",
    "dependence",
    "proxies",
    "importance",
    "explanations",
    "reidentification",
    "membership",
    "minimisation",
    "memorisation",
    "monitoring",
    "oversight",
    "robustness",
    "feedback",
    "local_law_144",
    "baseline",
    "changes",
)
# These are themselves about a change since the last release.
COMPARISONS = ("baseline", "changes")


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    chapter: Chapter
    metrics: Mapping[str, Metric]
    options: type[CheckOptions] = CheckOptions
    run: Callable[[Any, Any, Any], None] | None = None
    """Takes a `CheckResult` to fill, the `Inputs` and the options. A built-in check's is `run` in its `compute.py`."""
    on_request: bool = False
    """It leaves no trace in a pack unless the spec names it, and then it holds the release if it cannot run."""
    compares: Callable[[Metric], Metric] | None = None
    """For the check that runs on the others' results: its own metric for each of theirs."""
