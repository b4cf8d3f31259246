"""Does the model treat protected groups differently?"""

from reportgen.core.check import Check
from reportgen.core.metrics import GROUP_METRICS
from reportgen.spec.answers import Answer
from reportgen.spec.limits import FairnessStandard


class FairnessOptions(FairnessStandard):
    """Selection and error rates by protected group, judged against one definition."""

    rationale: Answer = None
    """Why this definition fits the decision. Markdown."""


CHECK = Check("fairness", "Fairness between groups", "fairness", GROUP_METRICS, FairnessOptions)
