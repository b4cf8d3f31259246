"""Who trained a release, for the ledger."""

from reportgen.data import Inputs
from reportgen.data.dataset import N
from reportgen.errors import InputError
from reportgen.record.ledger import Release

MOST_PEOPLE = 20_000_000

_LEDGER = ("ledger",)


def ledger_entry(inputs: Inputs) -> tuple[Release, list[object]]:
    """The release, and the ids of the people who trained it."""

    spec, train, column = inputs.spec, inputs.train, inputs.spec.data.id
    if train is None or column is None or not train.has(column):
        message = "A ledger records who is in the training table. Set `data.train`, and `data.id` to a column of it."
        raise InputError(message, key=_LEDGER)
    if train.rows > MOST_PEOPLE and train.count_distinct([column]) > MOST_PEOPLE:
        message = (
            f"A ledger records at most {MOST_PEOPLE:,} people a release. Remove `ledger`, and list them elsewhere."
        )
        raise InputError(message, key=_LEDGER)
    counts = train.distinct(column)
    is_blank = counts[column].isna() | counts[column].isin([""])
    ids = counts[column][~is_blank]
    if ids.empty:
        raise InputError(f"No training row has a value in {column!r}. Name the id column in `data.id`.", key=_LEDGER)
    release = Release(
        title=spec.title,
        release=spec.release,
        model=inputs.audited.model.facts.sha256 if inputs.audited else None,
        id_column=str(column),
        rows_without_id=int(counts[N][is_blank].sum()),
        retraining_policy=spec.governance.retraining_policy,
    )
    return release, ids.tolist()
