"""Types that a format or an engine stores, as the plain ones that checks and models take. Nothing is rounded."""

from collections.abc import Collection
from dataclasses import replace

import narwhals as nw
import pyarrow as pa

from reportgen.inputs.engines import Lazy, derive, is_large, names_in
from reportgen.inputs.tables.base import RawTable
from reportgen.inputs.tables.cells import cell_text
from reportgen.inputs.tables.numeric import LARGEST_EXACT_FLOAT


def plain(table: RawTable) -> RawTable:
    """For any engine but pandas."""
    frame, schema, changes, whole = table.frame, table.frame.collect_schema(), {}, []
    for name in names_in(frame):
        kind, column = schema[name], nw.col(name)
        if isinstance(kind, nw.Decimal) and kind.scale:
            # By way of text, because a direct cast can miss the nearest float.
            changes[name] = column.cast(nw.String).cast(nw.Float64)
        elif kind.is_decimal() or kind.is_integer():
            whole.append(name)
        elif kind == nw.Date:
            changes[name] = column.cast(nw.Datetime)
        elif kind.is_float() and is_large(frame):
            changes[name] = column.fill_nan(None)
        elif not is_large(frame) and pa.types.is_null(frame.to_native().schema.field(name).type):
            changes[name] = column.cast(nw.Float64)
    changes |= _whole_numbers(frame, whole)
    frame = frame.with_columns(**changes) if changes else frame
    nested = tuple(name for name in names_in(frame) if schema[name].is_nested())
    return replace(table, frame=derive(frame, nested, _as_json) if nested else frame, nested=nested)


def _whole_numbers(frame: Lazy, names: Collection[str]) -> dict[str, nw.Expr]:
    """As in pandas, blanks make them floats. Those too long for that become text."""
    schema, blanks = frame.collect_schema(), _totals(frame, {name: nw.col(name).null_count() for name in names})
    changing = [name for name in names if blanks[name] or schema[name].is_decimal()]
    lows, highs = (_totals(frame, {name: getattr(nw.col(name), end)() for name in changing}) for end in ("min", "max"))
    changes = {}
    for name in changing:
        kind, most = (nw.Float64, LARGEST_EXACT_FLOAT) if blanks[name] else (nw.Int64, 2**63 - 1)
        fits = max(abs(lows[name] or 0), abs(highs[name] or 0)) <= most
        changes[name] = nw.col(name).cast(kind if fits else nw.String)
    return changes


def _totals(frame: Lazy, aggregates: dict[str, nw.Expr]) -> dict[str, int]:
    return frame.select(**aggregates).collect().rows(named=True)[0] if aggregates else {}


def _as_json(part: pa.Table) -> pa.Table:
    columns = [
        pa.array([cell_text(cell) or None for cell in column.to_pylist()], pa.string()) for column in part.columns
    ]
    return pa.table(columns, names=part.column_names)
