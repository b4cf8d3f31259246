"""Find the releases that a person's data trained."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reportgen.core.options import opened
from reportgen.errors import InputError
from reportgen.record.ledger import Erasure, Ledger, ledger_of, spelling
from reportgen.spec import Location
from reportgen.spec.declarations import with_declarations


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
