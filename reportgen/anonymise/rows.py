"""A k-anonymous, and optionally l-diverse, copy of a table."""

import numpy as np
import pandas as pd

from reportgen.anonymise.release import Release, cells_of
from reportgen.anonymise.search import Search
from reportgen.errors import InputError, Problem, listing
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.generalising import Field
from reportgen.spec.anonymise import AnonymiseOptions
from reportgen.stats.anonymity import combine
from reportgen.stats.mass import Ints
from reportgen.values import match_key
from reportgen.wording import count, percent, quoted, series

MOST_ROWS = 20_000_000


def _refuse(message: str, option: str) -> InputError:
    return InputError(Problem(message, ("anonymise", option)))


def _check_roles(options: AnonymiseOptions, id_column: str | None) -> None:
    quasi = options.quasi_identifiers or []
    named = [*quasi, *(options.sensitive or ()), *options.keep]
    if not quasi:
        raise _refuse("List the columns that an outsider could know about a person.", "quasi_identifiers")
    if options.l and not options.sensitive:
        raise _refuse("`l` needs `sensitive`: the columns whose values must vary.", "l")
    if twice := {name for name in named if named.count(name) > 1}:
        raise _refuse(f"Name {listing(sorted(twice))} once, in `quasi_identifiers`, `sensitive` or `keep`.", "keep")
    if id_column in named:
        raise _refuse(f"{id_column!r} identifies people, so it cannot be released. Remove it from the list.", "keep")
    if others := [name for name in options.generalise if name not in quasi]:
        raise _refuse(f"Only quasi-identifiers are generalised. Add {listing(others)} to them.", "generalise")


def _meanings(secret: Field) -> Ints:
    """Codes in which 0 is a blank and spellings of one value are one, since neither makes a class more varied."""
    keys = pd.Series([match_key(value) or None for value in secret.values], dtype=object)
    return np.asarray(np.r_[pd.factorize(keys)[0] + 1, 0][secret.codes], np.int64)


def k_anonymous(dataset: Dataset, options: AnonymiseOptions, id_column: str | None) -> Release:
    _check_roles(options, id_column)
    quasi, sensitive, k = options.quasi_identifiers or [], options.sensitive or [], options.k or 0
    unchanged = [*sensitive, *options.keep]
    if dataset.rows > MOST_ROWS:
        message = f"The table has {dataset.rows:,} rows, and a release holds at most {MOST_ROWS:,}. Filter its rows."
        raise _refuse(message, "table")
    cells = cells_of(dataset, [*quasi, *unchanged], id_column)
    if cells.people() < k:
        raise _refuse(f"The table has only {count(cells.people())}. Lower `k`.", "k")
    secrets = {name: _meanings(cells.field(name)) for name in sensitive if options.l}
    for name, codes in secrets.items():
        if codes.max() < (options.l or 0):
            raise _refuse(f"{name!r} has only {count(codes.max(), 'different value')}. Lower `l`.", "l")
    hierarchies = [
        cells.field(name).levels(options.generalise.get(name), ("anonymise", "generalise", name)) for name in quasi
    ]
    search = Search(cells, hierarchies, [*secrets.values()], k, options.l or 0, options.max_suppressed * dataset.rows)
    choice, is_proven = search.best()
    levels, is_released = search.levels(choice), search.released(choice)

    classes = combine(level.codes for level in levels)
    # Sorted on what is released, because the original order could be matched against another table.
    order = np.argsort(combine([classes, *(cells.field(name).codes for name in unchanged)]), kind="stable")
    picked = np.repeat(order, (cells.rows * is_released)[order].astype(int))
    columns = {level.field.name: np.array(level.labels(), object)[level.codes[picked]] for level in levels}
    columns |= {name: cells.frame[name].take(picked).reset_index(drop=True) for name in unchanged}
    table = pd.DataFrame({name: columns[name] for name in dataset.columns if name in columns})

    shown, suppressed, loss = classes[is_released], dataset.rows - len(table), search.cost(choice)[1]
    reached = {"k": int(cells.sizes(classes)[shown].min())}
    if mixes := [cells.mix(classes, codes) for codes in secrets.values()]:
        reached["l"] = int(min(np.bincount(mix.classes, mix.values > 0)[shown].min() for mix in mixes))
    notes = [
        f"{count(len(table), 'row')} with {series(f'{name} = {value:,}' for name, value in reached.items())}.",
        f"Columns: {'; '.join(level.words for level in levels)}.",
        f"Left out: {count(suppressed, 'row')} ({percent(suppressed / dataset.rows)}) and "
        f"{count(len(dataset.columns) - len(columns), 'column')}.",
        f"Information lost from the quasi-identifiers: {percent(loss)}, the least "
        + (
            "that any combination of the allowed steps loses." if is_proven else "found; there are too many to try all."
        ),
        "This does not make the table anonymous"
        + (
            f": someone who knows a person's value of {series(map(quoted, unchanged), 'or')} may find them."
            if unchanged
            else "."
        ),
    ]
    if cells.person is not None:
        notes.append("Some people have several rows. k counts people, but their rows together may still mark them out.")
    return Release(table, {**reached, "suppressed": suppressed, "information_loss": loss}, tuple(notes))
