"""The `columns` block."""

from typing import Literal

from pydantic import Field

from reportgen.spec.base import Options, Text


class ColumnOptions(Options):
    """What is known about one column."""

    name: Text | None = None
    """What a person would call it, such as `yearly income`."""
    reason: Text | None = None
    """The words for it as a reason against someone, such as `Income is too low for the amount`."""
    values: dict[Text, Text] = Field(default_factory=dict)
    """What an explanation calls its values, such as `{3: third class}`."""
    change: Literal["any", "up", "down", "fixed"] | None = None
    """How a person can change it themselves. `fixed` marks what they cannot change."""
    special_category: bool = False
    """Whether it is special-category data under GDPR Article 9. This is separate from being protected."""
