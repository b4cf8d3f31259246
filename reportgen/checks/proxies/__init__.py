"""Can a protected attribute be worked out from the other inputs?"""

from pydantic import Field

from reportgen.core.check import Check
from reportgen.results import Metric
from reportgen.spec import LEAST_ROWS, CheckOptions

METRICS = {
    "recoverability": Metric(
        "Recoverability",
        "number",
        "How often the other inputs tell a member of a protected group from someone outside it. 0.5 is a coin toss; "
        "1 is always.",
        additive=False,
        at_most=1,
    )
}


class ProxiesOptions(CheckOptions):
    """How well the other inputs recover each protected attribute, and which of them do it."""

    rows: int | None = Field(None, ge=LEAST_ROWS)
    """The most rows sampled. The default is 6,000, or fewer beyond 100 inputs."""


CHECK = Check("proxies", "Proxies", "dependence", METRICS, ProxiesOptions)
