"""Does a generative model repeat its training records?"""

from typing import Self

from pydantic import Field, model_validator

from reportgen.core.check import Check
from reportgen.core.metrics import derived_metric
from reportgen.spec import CheckOptions, Column, OneOrMore, TableOptions

KINDS = {"exact": "word for word", "near": "word for word or nearly"}
METRICS = {
    name: metric
    for kind, how in KINDS.items()
    for name, metric in {
        f"{kind}_share": derived_metric(
            f"Share of {kind} repeats", "share", f"The share that repeat a training record {how}."
        ),
        f"{kind}_excess": derived_metric(
            f"Excess of {kind} repeats",
            "points",
            "That share among the outputs, less the share among real records that the model never saw.",
        ),
    }.items()
}


class MemorisationOptions(CheckOptions):
    """How often a generative model's outputs repeat its training records."""

    outputs: TableOptions | None = None
    """A table of what the model generated: rows like the training rows, or one text a row."""
    text: Column | None = None
    """The training column to compare as text. The outputs have a column of that name, or only one column."""
    columns: OneOrMore[Column] | None = Field(None, min_length=1)
    """The columns to compare as rows. The default is all that the tables share, apart from the id and weight."""
    words: int = Field(12, ge=4, le=100)
    """A text is word for word if it equals a record, or has this many of a record's words in a row."""
    tolerance: float = Field(0.02, gt=0, le=0.5)
    """Two numbers are near if they differ by at most this share of the range of the middle 80% of records."""
    rows: int = Field(10_000, ge=100)
    """The most outputs, and the most test records, that are sampled."""
    train_rows: int = Field(200_000, ge=100)
    """The most training records searched."""

    @model_validator(mode="after")
    def _is_text_or_rows(self) -> Self:
        if self.text and self.columns:
            raise ValueError("`text` compares one column as prose and `columns` compares rows. Keep one")
        return self


CHECK = Check("memorisation", "Memorisation", "privacy", METRICS, MemorisationOptions)
