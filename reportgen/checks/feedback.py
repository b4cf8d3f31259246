from typing import Any

from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.spec.limits import CheckOptions


def run(inputs: Any, options: CheckOptions) -> Sheet:
    raise NotAssessed("This check is not built yet.")


CHECK = Check("feedback", "Feedback", CheckOptions, {}, run)
