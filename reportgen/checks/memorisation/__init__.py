"""Does a generative model repeat its training records?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reportgen.checks.base import Check, Reading, Screen, Sheet, sentence
from reportgen.checks.memorisation import rows, text
from reportgen.checks.memorisation.sources import MemorisationOptions, Sources, read
from reportgen.results import Metric, Section, Sentence, Table, row
from reportgen.stats.estimates import gap, proportion
from reportgen.stats.mass import Bools, Mass
from reportgen.stats.paired import rate_difference
from reportgen.wording import count, figure, percent

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

SERIOUS_EXCESS = 0.005
_SETTLED = 0.05
_KINDS = {"exact": "word for word", "near": "word for word or nearly"}
METRICS = {
    name: metric
    for kind, how in _KINDS.items()
    for name, metric in {
        f"{kind}_share": Metric(
            f"Share of {kind} repeats", "share", f"The share that repeat a training record {how}.", additive=False
        ),
        f"{kind}_excess": Metric(
            f"Excess of {kind} repeats",
            "points",
            "That share among the outputs, less the share among real records that the model never saw.",
            additive=False,
        ),
    }.items()
}


class _Result(NamedTuple):
    outputs: Reading
    held_out: Reading
    excess: Reading
    favours_train: bool
    """A model that only writes commonplace records repeats unseen ones just as often, and has memorised nothing."""

    @property
    def is_copying(self) -> bool:
        return self.favours_train and self.excess.estimate.interval()[0] > 0


def _compare(sheet: Sheet, sources: Sources, options: MemorisationOptions) -> Iterator[_Result]:
    tables = [sources.train, sources.test, sources.outputs]
    matcher = (
        text.TextMatcher([table.iloc[:, 0] for table in tables], options.words)
        if sources.is_text
        else rows.RowMatcher(tables, options.tolerance)
    )
    train, test, outputs = np.split(np.arange(sum(map(len, tables))), np.cumsum([len(tables[0]), len(tables[1])]))
    found, unseen = matcher.repeats(np.r_[outputs, test], train), matcher.repeats(outputs, test[: len(train)])
    seen = matcher.repeats(outputs, train[: len(test)])

    def favours_train(ours: Bools, theirs: Bools) -> bool:
        """Among as many training records as test records. Where few are repeated either way, it is presumed."""
        lead = rate_difference(ours, theirs, Mass.of_rows(np.ones(len(ours))))
        return bool(lead.interval()[0] > 0 or theirs.sum() <= ours.sum() / 2)

    for (kind, how), hits, ours, theirs in zip(_KINDS.items(), found, seen, unseen, strict=True):
        made, real = (proportion(int(part.sum()), len(part)) for part in np.split(hits, [len(outputs)]))
        difference = gap(made, real)
        says = (
            f"{percent(made.value or 0)} of the outputs repeat a training record {how}, against "
            f"{percent(real.value or 0)} of real records that the model never saw: a difference of "
            f"{figure(difference.value or 0, 'points')}"
        )
        share = sheet.add(f"{kind}_share", made, dataset=None)
        held_out = sheet.add(f"{kind}_share", real, variant="held out", aside=True)
        excess = sheet.add(f"{kind}_excess", difference, dataset=None, says=says, needs=[share, held_out])
        yield _Result(share, held_out, excess, favours_train(ours, theirs))


def _answer(exact: _Result, near: _Result) -> Iterator[Sentence]:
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
    yield sentence(f"{near.excess.says}.", near.excess)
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
            f"phrases of either text. Phrases found in over {text.MOST_HOLDERS} different records do not count."
        )
    width = sources.train.shape[1]
    spared = (
        "one column" if width <= rows.MOST_BLOCKS else f"one block of up to {-(-width // rows.MOST_BLOCKS)} columns"
    )
    return (
        f"Word for word: equal in the {count(width, 'column')} compared. Nearly: numbers may differ by "
        f"{options.tolerance * 100:g}% of their usual range"
        + (f", and {spared} may differ wholly." if width >= rows.FEWEST_TO_SPARE_ONE else ".")
    )


def run(inputs: Inputs, options: MemorisationOptions) -> Sheet:
    sheet, sources = Sheet("memorisation", METRICS), read(inputs, options)
    results = exact, near = list(_compare(sheet, sources, options))
    advice = "Treat the model and its outputs as holding personal data."
    # Near repeats include the exact ones, so one concern is enough.
    is_blatant = exact.favours_train and exact.excess.estimate.interval()[0] > SERIOUS_EXCESS
    if (telling := exact if is_blatant else near).favours_train:
        sheet.screens.append(Screen(telling.excess, max=SERIOUS_EXCESS, advice=advice))
    if inputs.train and inputs.train.rows > options.train_rows:
        message = (
            f"Only {options.train_rows:,} of the {inputs.train.rows:,} training records were searched for repeats, so "
            "the shares are too low. Raise `checks.memorisation.train_rows`."
        )
        sheet.cannot_assess("exact_share", message, dataset="train", holds_release=bool(options.limits))
    lines = tuple(
        row(how.capitalize(), each.outputs.cell, each.held_out.cell, each.excess.cell)
        for how, each in zip(_KINDS.values(), results, strict=True)
    )
    columns = ("Repeats a training record", "Outputs", "Unseen real records", "Difference")
    sheet.sections.append(
        Section(
            id="memorisation",
            chapter="privacy",
            check="memorisation",
            title="Memorisation",
            question="Does the model repeat its training records?",
            answer=tuple(_answer(exact, near)),
            blocks=(Table("Repeats of training records", columns, lines, note=_definition(sources, options)),),
            cannot_show="That the model or its outputs are anonymous. Only the outputs supplied were searched; "
            "prompts made to extract records, and paraphrases, were not tried.",
            next_step="Remove repeated records from the training data, and filter outputs that match a record."
            if exact.is_copying or near.is_copying
            else "Repeat this on outputs from the prompts or settings that users will have.",
        )
    )
    sheet.method = (
        f"{count(len(sources.outputs), 'output')} from {sources.name} (SHA-256 {sources.sha256[:16]}) and "
        f"{count(len(sources.test), 'test record')} were each looked for among "
        f"{count(len(sources.train), 'training record')}, without weights."
    )
    return sheet


CHECK = Check("memorisation", "Memorisation", MemorisationOptions, METRICS, run)
