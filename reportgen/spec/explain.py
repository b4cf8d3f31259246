"""The `explain` block."""

from reportgen.spec.base import Options


class ExplainOptions(Options):
    """Options of `reportgen explain`."""
