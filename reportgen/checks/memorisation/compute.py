"""Read the outputs and the records, and count the repeats beside those of records that the model never saw."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.checks.memorisation import report
from reportgen.checks.memorisation.matching import RowMatcher, TextMatcher
from reportgen.checks.memorisation.options import KINDS, MemorisationOptions
from reportgen.checks.memorisation.report import Repeats, Sources
from reportgen.core.result import CheckResult
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError, NotAssessed, Problem, listing
from reportgen.io.tables import read_table
from reportgen.stats.estimates import Bools, Weights, gap, proportion
from reportgen.stats.paired import rate_difference

SERIOUS_EXCESS = 0.005

_KEY = ("checks", "memorisation")
_PROSE_WORDS = 6


def run(result: CheckResult, inputs: Inputs, options: MemorisationOptions) -> None:
    sources = _read(inputs, options)
    exact, near = _compare(result, sources, options)
    # Near repeats include the exact ones, so one concern is enough.
    is_blatant = exact.favours_train and exact.excess.estimate.interval()[0] > SERIOUS_EXCESS
    if (telling := exact if is_blatant else near).favours_train:
        result.alert(telling.excess, report.ADVICE, max=SERIOUS_EXCESS)
    if inputs.train and inputs.train.rows > options.train_rows:
        message = report.PARTLY_SEARCHED.format(options.train_rows, inputs.train.rows)
        result.cannot_assess("exact_share", message, dataset="train", holds_release=bool(options.limits))
    report.write(result, options, sources, exact, near)


def _is_prose(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and any(len(str(matching).split()) >= _PROSE_WORDS for matching in cells.iloc[:200])


def _read(inputs: Inputs, options: MemorisationOptions) -> Sources:

    if options.outputs is None:
        raise NotAssessed(report.NO_OUTPUTS)
    if inputs.train is None:
        raise NotAssessed(report.NO_TRAINING)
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


def _compare(result: CheckResult, sources: Sources, options: MemorisationOptions) -> Iterator[Repeats]:
    tables = [sources.train, sources.test, sources.outputs]
    matcher = (
        TextMatcher([table.iloc[:, 0] for table in tables], options.words)
        if sources.is_text
        else RowMatcher(tables, options.tolerance)
    )
    train, test, outputs = np.split(np.arange(sum(map(len, tables))), np.cumsum([len(tables[0]), len(tables[1])]))
    found, unseen = matcher.repeats(np.r_[outputs, test], train), matcher.repeats(outputs, test[: len(train)])
    seen = matcher.repeats(outputs, train[: len(test)])

    def favours_train(ours: Bools, theirs: Bools) -> bool:
        """Among as many training records as test records. Where few are repeated either way, it is presumed."""
        lead = rate_difference(ours, theirs, Weights.equal(len(ours)))
        return bool(lead.interval()[0] > 0 or theirs.sum() <= ours.sum() / 2)

    for kind, hits, ours, theirs in zip(KINDS, found, seen, unseen, strict=True):
        made, real = (proportion(int(part.sum()), len(part)) for part in np.split(hits, [len(outputs)]))

        share = result.add(f"{kind}_share", made, dataset=None)
        held_out = result.add(f"{kind}_share", real, variant="held out", aside=True)
        says = report.says(kind, share, held_out)
        excess = result.add(f"{kind}_excess", gap(made, real), dataset=None, says=says, needs=[share, held_out])
        yield Repeats(share, held_out, excess, favours_train(ours, theirs))
