"""YAML to typed options, with every mistake reported at once."""

from reportgen.spec.base import Column, OneOrMore, Options, Text, named_columns, validate, validated
from reportgen.spec.document import Document, Location, read_document
from reportgen.spec.governance import Governance
from reportgen.spec.limits import LEAST_ROWS, AcceptedRisk, CheckOptions, Limit
from reportgen.spec.model import ModelOptions
from reportgen.spec.root import Spec
from reportgen.spec.tables import TableOptions

__all__ = [
    "LEAST_ROWS",
    "AcceptedRisk",
    "CheckOptions",
    "Column",
    "Document",
    "Governance",
    "Limit",
    "Location",
    "ModelOptions",
]
__all__ += [
    "OneOrMore",
    "Options",
    "Spec",
    "TableOptions",
    "Text",
    "named_columns",
    "read_document",
    "validate",
    "validated",
]
