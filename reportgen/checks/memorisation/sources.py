"""The records and outputs that are compared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from reportgen.checks.base import NotAssessed
from reportgen.deferred import pd
from reportgen.errors import InputError, Problem, listing
from reportgen.spec.base import Column, OneOrMore
from reportgen.spec.limits import CheckOptions
from reportgen.spec.tables import TableOptions

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_KEY = ("checks", "memorisation")
_PROSE_WORDS = 6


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


@dataclass(frozen=True, eq=False)
class Sources:
    """The same columns of each table, in random order."""

    train: pd.DataFrame
    test: pd.DataFrame
    outputs: pd.DataFrame
    is_text: bool
    name: str
    sha256: str


def _is_prose(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and any(len(str(text).split()) >= _PROSE_WORDS for text in cells.iloc[:200])


def read(inputs: Inputs, options: MemorisationOptions) -> Sources:
    from reportgen.inputs.tables import read_table

    if options.outputs is None:
        raise NotAssessed("For a generative model, add `checks.memorisation.outputs`: a file of what it generated.")
    if inputs.train is None:
        raise NotAssessed("Add `data.train`, the records that the model learnt from.")
    data, seed = inputs.spec.data, inputs.spec.seed
    table = read_table(options.outputs, inputs.folder, (*_KEY, "outputs"), expected=inputs.train.columns)
    outputs = table.frame.take(inputs.random("memorisation").permutation(len(table.frame))[: options.rows])
    if options.text and outputs.shape[1] == 1:
        outputs = outputs.set_axis([options.text], axis=1)
    tables = {
        "train": inputs.train.sample(options.train_rows, seed),
        "test": inputs.test.sample(options.rows, seed),
        "outputs": outputs,
    }
    shared = [name for name in inputs.train.columns if name in outputs and inputs.test.has(name)]
    columns = (
        [options.text] if options.text else options.columns or [n for n in shared if n not in (data.id, data.weight)]
    )
    if not columns:
        message = f"Its columns, {listing(outputs)}, are not in both train and test. `rename` them, or set `text`."
        raise InputError(Problem(message, (*_KEY, "outputs")))
    is_text = bool(options.text) or (len(columns) == 1 and _is_prose(tables["train"].get(columns[0], pd.Series([0]))))
    for role, frame in tables.items():
        if lacking := [name for name in columns if name not in frame]:
            message = f"The {role} table has no {listing(lacking)}. Train, test and outputs all need these columns."
            raise InputError(Problem(message, (*_KEY, "text" if options.text else "columns")))
        tables[role] = frame[list(dict.fromkeys(columns))].dropna(how="all")
        if tables[role].empty:
            raise InputError(Problem(f"The {role} table is blank in {listing(columns)}. Check the file.", _KEY))
    return Sources(tables["train"], tables["test"], tables["outputs"], is_text, table.name, table.sha256)
