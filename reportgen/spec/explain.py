"""The `explain` block."""

from pydantic import Field

from reportgen.spec.base import Options, Text


class ExplainOptions(Options):
    """Options of `reportgen explain`. Each input's wording, and whether it can change, are under `columns`."""

    decisions: dict[Text, Text] = Field(default_factory=dict)
    """The page's headline for each decision, such as `{1: We cannot offer you this loan}`."""
    reasons: int = Field(4, ge=1, le=6)
    """The most principal reasons to give."""
    changes: int = Field(3, ge=0, le=4)
    """The most inputs that a suggested change may touch. 0 suggests none."""
    contest: Text | None = None
    """How to contest, in Markdown and addressed to the person. The default is `governance.contest_route`."""
