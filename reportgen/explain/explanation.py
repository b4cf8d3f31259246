"""Everything that the page about one person says."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Reason:
    feature: str
    name: str
    value: str
    usual: str
    """What is typical of the people whose result lies the other way from this reason's pull."""
    wording: str | None
    """The spec's own words for it."""
    share: float
    """Its part in the influence of all the person's inputs, whichever way they pull."""


@dataclass(frozen=True)
class Change:
    feature: str
    name: str
    before: str
    after: str
    value: object
    """The new value as the model was given it."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    title: str
    release: str
    reference: str
    decision: str | None
    """As the spec or the data name it."""
    is_favourable: bool | None
    headline: str
    summary: str
    reasons_title: str
    reasons: tuple[Reason, ...]
    counter_title: str
    counter: tuple[Reason, ...]
    """The inputs that pulled the other way."""
    comparisons: tuple[str, str]
    """Whose values `usual` gives, in `reasons` and in `counter`."""
    changes: tuple[Change, ...]
    changes_text: str
    similar: str
    contest: str | None
    warnings: tuple[str, ...]
    """For whoever sends the page. They are not on it."""
    templates: Path | None = field(default=None, compare=False, repr=False)
    files: tuple[Path, ...] = field(default=(), compare=False)

    def html(self) -> str:
        from reportgen.explain.page import to_html

        return to_html(self, "screen")
