"""Making a safer release of a table from Python."""

from reportgen.commands.anonymise import anonymise

__all__ = ["anonymise"]
