"""The registry. Each name is a module here that defines `CHECK`; the pack shows them in this order."""

from importlib import import_module

from reportgen.checks.base import Check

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
# These leave no trace in a pack unless the spec asks for them.
ON_REQUEST = ("local_law_144", "baseline")


def load_check(name: str) -> Check:
    check: Check = import_module(f"{__name__}.{name}").CHECK
    return check
