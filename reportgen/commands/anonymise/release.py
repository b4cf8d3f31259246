"""What `anonymise` hands back, and how it is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from reportgen.analysis.equivalence import Combinations
from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, Problem, listing
from reportgen.io.scratch import working_folder
from reportgen.record.writing import check_outside_packs
from reportgen.render.exports import inert


@dataclass(frozen=True, eq=False)
class Anonymised:
    table: pd.DataFrame = field(repr=False)
    figures: dict[str, float]
    """Rows: `k`, `l`, `suppressed` and `information_loss`. Counts: `epsilon` and `margin`."""
    notes: tuple[str, ...]
    """What was done and what it does not promise, in sentences."""


def cells_of(dataset: Dataset, columns: Sequence[str], id_column: str | None) -> Combinations:
    from reportgen.analysis.equivalence import MOST_COMBINATIONS, Combinations, fits_in_memory, repeating

    person = repeating(dataset, id_column)
    if not fits_in_memory(dataset, columns, person):
        message = (
            f"The table has over {MOST_COMBINATIONS:,} different combinations of "
            f"{listing([*columns, *filter(None, [person])])}, which is the limit. Name fewer columns, round the "
            "finest beforehand, or filter the rows."
        )
        raise InputError(Problem(message, ("anonymise",)))
    return Combinations.of(dataset, columns, person)


def check_destination(path: Path, *, replace: bool) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write a table to {path}. Name a file that ends in .csv or .parquet.")
    check_outside_packs(path)
    if path.exists() and not replace:
        raise InputError(f"{path} already exists. Choose another file, or pass --replace.")


def write(table: pd.DataFrame, path: Path) -> None:
    """The file appears whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with working_folder(path.parent) as work:
            draft = work / path.name
            if path.suffix.lower() == ".parquet":
                table.to_parquet(draft, index=False)
            else:
                texts = {name: cells.map(inert) for name, cells in table.items() if cells.dtype.kind == "O"}
                pd.DataFrame(dict(table.items()) | texts).rename(columns=inert).to_csv(draft, index=False)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Free some space or choose another file.") from None
