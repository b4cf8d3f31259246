"""Record who trained a release, and later find the releases that a person's data are in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import InputError, Problem
from reportgen.opening import Location, opened
from reportgen.record.ledger import Entry, Erasure, Ledger, Release, spelling
from reportgen.spec.declarations import with_declarations

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.spec.root import Spec

MOST_PEOPLE = 20_000_000
_KEY = ("ledger",)


def erasure(
    ids: Iterable[object] | object,
    *,
    spec: Location | None = None,
    ledger: Location | None = None,
    key_file: Location | None = None,
) -> Erasure:
    """The releases that were trained on each id. Name the `ledger`, or a `spec` that does."""
    asked = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    if not asked or any(each is None or not spelling(each) for each in asked):
        raise InputError("An id is blank, so nothing was searched. Give each person's id as the training table has it.")
    key = Path(key_file) if key_file else None
    if ledger is not None and spec is None:
        return Ledger.at(Path(ledger), key).search(asked)
    if spec is None or ledger is not None:
        raise InputError("Say which ledger to search, with either --ledger FILE or --spec SPEC.")
    with opened(spec) as (document, parsed):
        if (named := ledger_of(parsed, document.folder, key)) is None:
            raise InputError(f"{spec} names no ledger, so its builds recorded nobody. Add `ledger` and build again.")
        declared = with_declarations(parsed, document.folder).governance.retraining_policy
    return replace(named.search(asked), policy_today=declared)


def ledger_of(spec: Spec, folder: Path, key_file: Path | None = None) -> Ledger | None:
    if spec.ledger is None:
        return None
    named = folder / spec.ledger.key_file if spec.ledger.key_file else None
    return Ledger.at(folder / spec.ledger.path, key_file or named)


def entry_for(inputs: Inputs, ledger: Ledger) -> Entry:
    from reportgen.inputs.dataset import N

    spec, train, column = inputs.spec, inputs.train, inputs.spec.data.id
    if train is None or column is None or not train.has(column):
        message = "A ledger records who is in the training table. Set `data.train`, and `data.id` to a column of it."
        raise InputError(Problem(message, _KEY))
    if train.rows > MOST_PEOPLE and train.count_distinct([column]) > MOST_PEOPLE:
        message = (
            f"A ledger records at most {MOST_PEOPLE:,} people a release. Remove `ledger`, and list them elsewhere."
        )
        raise InputError(Problem(message, _KEY))
    counts = train.distinct(column)
    is_blank = counts[column].isna() | counts[column].isin([""])
    ids = counts[column][~is_blank]
    if ids.empty:
        raise InputError(Problem(f"No training row has a value in {column!r}. Name the id column in `data.id`.", _KEY))
    release = Release(
        title=spec.title,
        release=spec.release,
        model=inputs.audited.model.facts.sha256 if inputs.audited else None,
        id_column=str(column),
        rows_without_id=int(counts[N][is_blank].sum()),
        retraining_policy=spec.governance.retraining_policy,
    )
    return ledger.entry(release, ids.tolist())
