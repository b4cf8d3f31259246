"""The `anonymise` block."""

from reportgen.spec.base import Options


class AnonymiseOptions(Options):
    """Options of `reportgen anonymise`."""
