"""Values that Excel and JSON store with a type, as text that reads back to the same value."""

import json
import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa

from reportgen.spec.tables import TableOptions


def as_json(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set) else str(value)


def cell_text(cell: object) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list | dict):
        return as_json(cell)
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def text_column(cells: Sequence[object], options: TableOptions) -> tuple[pa.Array, bool]:
    """The column as text, and whether all its numbers were stored as numbers rather than typed as text."""
    stored = not any(isinstance(cell, str) and re.search(r"\d", cell) for cell in cells)
    if not stored and options.decimal_mark == ",":
        cells = [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in cells]
    return pa.array([cell_text(cell) for cell in cells], pa.string()), stored
