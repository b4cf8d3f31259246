"""Make a safer release of a table: coarser rows, or noisy counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd

from reportgen.analysis import equivalence
from reportgen.core.options import opened
from reportgen.data import Dataset
from reportgen.data.loading import table_record
from reportgen.errors import InputError, Problem, listing, refusing_os_errors, suggest
from reportgen.io.scratch import working_folder
from reportgen.io.tables import Uses, open_table
from reportgen.record.writing import check_outside_packs
from reportgen.render.exports import inert
from reportgen.spec import Location, Spec, named_columns
from reportgen.spec.anonymise import AnonymiseOptions
from reportgen.spec.tables import TableOptions, tables_in

__all__ = ["Anonymised", "anonymise"]

_TABLES = ("shared", "train", "test", "production")


def anonymise(
    source: Location | Mapping[str, Any] | pd.DataFrame,
    *,
    out: Location | None = None,
    replace: bool = False,
    id: str | None = None,
    **options: Any,
) -> Anonymised:
    """Make the release that a spec's `anonymise` block asks for, and write it to `out` if that is given.

    `source` is a YAML file, a mapping or a data frame. Further keywords add to the block, and `id` names the column
    that identifies a person. Bad input raises `InputError`.
    """
    is_spec = isinstance(source, str | PathLike | Mapping)
    overrides = {**({"anonymise": options} if options else {}), **({"data": {"id": id}} if id else {})}
    with opened(source if is_spec else {"data": {"test": source}}, overrides) as (document, spec):
        settings = _settings(spec)
        if out is not None:
            _refuse_a_source(Path(out), spec, document.folder)
            check_destination(Path(out), replace=replace)
        dataset = _read(spec, settings, document.folder)
        if id and not dataset.has(id):
            raise InputError(f"The table has no column {id!r}. {suggest(id, dataset.columns)}")
        from reportgen.commands.anonymise.counts import noisy_counts
        from reportgen.commands.anonymise.rows import k_anonymous

        make = k_anonymous if settings.k else noisy_counts
        release = make(dataset, settings, spec.data.who if dataset.has(spec.data.who) else None)
    if out is not None:
        write(release.table, Path(out))
    return release


def _settings(spec: Spec) -> AnonymiseOptions:
    if spec.anonymise is None:
        raise InputError("Add an `anonymise` block with `k` for a table of rows, or `epsilon` and `counts` for counts.")
    audit = spec.checks.get("reidentification") if spec.anonymise.k else None
    unset = [name for name in ("quasi_identifiers", "sensitive") if audit and getattr(spec.anonymise, name) is None]
    return spec.anonymise.model_copy(update={name: getattr(audit, name) for name in unset})


def _refuse_a_source(out: Path, spec: Spec, folder: Path) -> None:
    files = (folder / Path(table.path).expanduser() for table, _ in tables_in(spec) if table.path)
    if any(file.exists() and out.resolve().is_relative_to(file.resolve()) for file in files):
        raise InputError(
            f"{out} is or lies in one of the spec's own tables, and that would be lost. Choose another file."
        )


def _numbers(settings: AnonymiseOptions, table: TableOptions) -> list[str]:
    """The columns that the spec treats as numbers. For noisy counts, no one person's row may decide that."""
    bounded = (name for name, test in (*table.keep.items(), *table.drop.items()) if test.has_bounds)
    binned = (name for name, categories in settings.counts.items() if categories.bins and name not in table.bands)
    return [*bounded, *binned, *(bands.column for bands in table.bands.values())]


def _read(spec: Spec, settings: AnonymiseOptions, folder: Path) -> Dataset:
    """Only the one table is read, so no model is loaded and no trust is needed."""
    role: str = settings.table or next(name for name in _TABLES if getattr(spec.data, name))
    if (options := getattr(spec.data, role)) is None:
        raise InputError(f"The spec has no {role} table. Add `data.{role}`.", key=("anonymise", "table"))
    named = list(named_columns(settings, ("anonymise",)))
    expected = [*(name for name, _ in named), *filter(None, [spec.data.who, spec.data.count])]
    dates, ids = ([name] if name else [] for name in (spec.data.time, spec.data.who))
    numbers = None if settings.k else _numbers(settings, options)
    table = open_table(options, folder, ("data", role), Uses({*expected, *dates}, dates, ids, numbers=numbers))
    dataset = Dataset(role, nw.from_native(table.frame), table_record(role, options, table))
    if dataset.has(spec.data.count):
        raise InputError("A table of counts cannot be released this way. Give its rows.", key=("data", "count"))
    if not dataset.rows:
        raise InputError("No rows are left to release. Check the table's row filter.", key=("data", role))
    if lacking := [(name, key) for name, key in named if not dataset.has(name)]:
        start = f"The {role} table has no column"
        raise InputError(
            *(Problem(f"{start} {name!r}. {suggest(name, dataset.columns)}", key) for name, key in lacking)
        )
    return dataset


@dataclass(frozen=True, eq=False)
class Anonymised:
    table: pd.DataFrame = field(repr=False)
    figures: dict[str, float]
    """Rows: `k`, `l`, `suppressed` and `information_loss`. Counts: `epsilon` and `margin`."""
    notes: tuple[str, ...]
    """What was done and what it does not promise, in sentences."""


def cells_of(dataset: Dataset, columns: Sequence[str], id_column: str | None) -> equivalence.Combinations:
    person = equivalence.repeating(dataset, id_column)
    if not equivalence.fits_in_memory(dataset, columns, person):
        message = (
            f"The table has over {equivalence.MOST_COMBINATIONS:,} different combinations of "
            f"{listing([*columns, *filter(None, [person])])}, which is the limit. Name fewer columns, round the "
            "finest beforehand, or filter the rows."
        )
        raise InputError(message, key=("anonymise",))
    return equivalence.Combinations.of(dataset, columns, person)


def check_destination(path: Path, *, replace: bool) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write a table to {path}. Name a file that ends in .csv or .parquet.")
    check_outside_packs(path)
    if path.exists() and not replace:
        raise InputError(f"{path} already exists. Choose another file, or pass --replace.")


def write(table: pd.DataFrame, path: Path) -> None:
    """The file appears whole or not at all."""
    with refusing_os_errors(f"Cannot write {path}", "Free some space or choose another file."):
        path.parent.mkdir(parents=True, exist_ok=True)
        with working_folder(path.parent) as work:
            draft = work / path.name
            if path.suffix.lower() == ".parquet":
                table.to_parquet(draft, index=False)
            else:
                texts = {name: cells.map(inert) for name, cells in table.items() if cells.dtype.kind == "O"}
                pd.DataFrame(dict(table.items()) | texts).rename(columns=inert).to_csv(draft, index=False)
            draft.replace(path)
