from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from reportgen.checks.memorisation import KINDS, MemorisationOptions
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.results import Sentence, Table, row
from reportgen.text.words import count

_SETTLED = 0.05
NO_OUTPUTS = "For a generative model, add `checks.memorisation.outputs`: a file of what it generated."
NO_TRAINING = "Add `data.train`, the records that the model learnt from."
ADVICE = "Treat the model and its outputs as holding personal data."
PARTLY_SEARCHED = (
    "Only {:,} of the {:,} training records were searched for repeats, so the shares are too low. Raise "
    "`checks.memorisation.train_rows`."
)

FEWEST_TO_SPARE_ONE = 5
MOST_BLOCKS = 12
# Wording that more different records than this have is boilerplate, and gives nobody away.
MOST_HOLDERS = 20


@dataclass(frozen=True, eq=False)
class Sources:
    """The same columns of each table, in random order."""

    train: pd.DataFrame
    test: pd.DataFrame
    outputs: pd.DataFrame
    is_text: bool
    name: str
    sha256: str


class Repeats(NamedTuple):
    outputs: Measurement
    held_out: Measurement
    excess: Measurement
    favours_train: bool
    """A model that only writes commonplace records repeats unseen ones just as often, and has memorised nothing."""

    @property
    def is_copying(self) -> bool:
        return self.favours_train and self.excess.estimate.interval()[0] > 0


def says(kind: str, outputs: Measurement, held_out: Measurement) -> str:
    return (
        f"{outputs.text} of the outputs repeat a training record {KINDS[kind]}, against {held_out.text} of real "
        f"records that the model never saw: a difference of {VALUE}"
    )


def write(result: CheckResult, options: MemorisationOptions, sources: Sources, exact: Repeats, near: Repeats) -> None:
    found = zip(KINDS.values(), (exact, near), strict=True)
    lines = tuple(row(how.capitalize(), each.outputs.cell, each.held_out.cell, each.excess.cell) for how, each in found)
    columns = ("Repeats a training record", "Outputs", "Unseen real records", "Difference")
    result.section(
        "Does the model repeat its training records?",
        _answer(exact, near),
        [Table("Repeats of training records", columns, lines, note=_definition(sources, options))],
        cannot_show="That the model or its outputs are anonymous. Only the outputs supplied were searched; prompts "
        "made to extract records, and paraphrases, were not tried.",
        next_step="Remove repeated records from the training data, and filter outputs that match a record."
        if exact.is_copying or near.is_copying
        else "Repeat this on outputs from the prompts or settings that users will have.",
    )
    result.method = (
        f"{count(len(sources.outputs), 'output')} from {sources.name} (SHA-256 {sources.sha256[:16]}) and "
        f"{count(len(sources.test), 'test record')} were each looked for among "
        f"{count(len(sources.train), 'training record')}, without weights."
    )


def _answer(exact: Repeats, near: Repeats) -> Iterator[Sentence]:
    low, high = near.excess.estimate.interval()
    if exact.is_copying or near.is_copying:
        opening = "Yes."
    elif low > 0 or exact.excess.estimate.interval()[0] > 0:
        opening = "Its outputs match records that it never saw as well, so they may just be commonplace."
    else:
        opening = "Not clearly more than chance" + (
            "." if high < _SETTLED else ", but the rows are too few to be sure."
        )
    yield Sentence(opening)
    yield near.excess.sentence()
    if exact.outputs.value and exact.outputs.value == near.outputs.value:
        yield sentence("All of those outputs are word for word.", exact.outputs, near.outputs)
    elif exact.outputs.value:
        yield sentence(
            f"Counting only word-for-word repeats, the share of outputs is {exact.outputs.text}.", exact.outputs
        )


def _definition(sources: Sources, options: MemorisationOptions) -> str:
    if sources.is_text:
        return (
            f"Word for word: a whole record, or {options.words} of its words in a row. Nearly: half of the three-word "
            f"phrases of either text. Phrases found in over {MOST_HOLDERS} different records do not count."
        )
    width = sources.train.shape[1]
    spared = "one column" if width <= MOST_BLOCKS else f"one block of up to {-(-width // MOST_BLOCKS)} columns"
    return (
        f"Word for word: equal in the {count(width, 'column')} compared. Nearly: numbers may differ by "
        f"{options.tolerance * 100:g}% of their usual range"
        + (f", and {spared} may differ wholly." if width >= FEWEST_TO_SPARE_ONE else ".")
    )
