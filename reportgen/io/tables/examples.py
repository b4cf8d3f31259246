"""A few cells that stand for a whole column of text, so that its type is settled alike at any size.

Cells have one shape if they differ only in their digits. The least and the greatest of each shape show all that
matters: separators, leading zeros and the largest magnitude.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.io.engines import ROW, Lazy, summarise
from reportgen.io.tables.numeric import USUAL_MARKERS, matches
from reportgen.io.written import READ_AS_BLANK

TRUTH = {"true": True, "false": False}
STATED_TRUTH = {**TRUTH, "yes": True, "no": False, "y": True, "n": False, "1": True, "0": False}

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_TELLING_WORDS = [
    word.lower().encode().translate(_NINES).decode() for word in (*USUAL_MARKERS, *READ_AS_BLANK, *STATED_TRUTH)
]
_MOST_SHAPES = 500
_TOTALS = [("low", "min"), ("high", "max"), ("rows", "sum"), ("first", "min")]


def examples_of(frame: Lazy, markers: Mapping[str, Sequence[str]]) -> list[pa.Table]:
    """For each column in `markers`, its examples as `text`, the `rows` that they stand for and the `first` of those."""
    found: list[list[tuple[int, str, int]]] = [[] for _ in markers]
    for shape in _merged(summarise(frame, list(markers), partial(_summary, markers))).to_pylist():
        found[shape["column"]].append((shape["first"], shape["low"], shape["rows"]))
        if shape["high"] != shape["low"]:
            found[shape["column"]].append((shape["first"], shape["high"], 0))
    return [pa.table(list(map(list, zip(*sorted(each), strict=True))), ["first", "text", "rows"]) for each in found]


def cells_of(column: pa.ChunkedArray, markers: Sequence[str]) -> pa.Array:
    """As written, and empty where blank or where the spec marks them as missing."""
    cells = column.cast(pa.string()).combine_chunks().fill_null("")
    return pc.if_else(is_one_of(cells, [marker.strip().lower() for marker in markers]), "", cells) if markers else cells


def is_one_of(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), pa.array(words, pa.string()))


def _shapes(cells: pa.Array) -> pa.Array:
    nulls, offsets, data = cells.buffers()
    nines = pa.py_buffer(data.to_pybytes().translate(_NINES))
    return pa.Array.from_buffers(pa.string(), len(cells), [nulls, offsets, nines], offset=cells.offset)


def _summary(markers: Mapping[str, Sequence[str]], part: pa.Table) -> pa.Table:
    numbers = part[ROW] if ROW in part.column_names else pa.array(np.arange(part.num_rows))
    summaries = []
    for position, name in enumerate(markers):
        cells = cells_of(part[name], markers[name])
        each = pa.table({"shape": _shapes(cells), "low": cells, "high": cells, "first": numbers})
        found = each.group_by("shape", use_threads=False).aggregate([*_TOTALS[:2], ("first", "count"), _TOTALS[3]])
        found = found.rename_columns(["shape", *(total for total, _ in _TOTALS)])
        found = found.append_column("column", pa.repeat(position, found.num_rows))
        summaries.append(found if found.num_rows <= _MOST_SHAPES else _merged(_with_words_pooled(found)))
    return pa.concat_tables(
        [summary.select(["column", "shape", *(name for name, _ in _TOTALS)]) for summary in summaries]
    )


def _with_words_pooled(found: pa.Table) -> pa.Table:
    """Names and free text have as many shapes as cells. Of those it only matters whether tidying changes them."""
    shapes = found["shape"].combine_chunks()
    is_word = pc.and_not(
        matches(shapes, r"[^\PLeE]"),
        pc.or_(is_one_of(shapes, _TELLING_WORDS), matches(shapes, "(?i)^\\W*inf(inity)?\\W*$")),
    )
    is_untidy = pc.or_(pc.not_equal(pc.utf8_trim_whitespace(shapes), shapes), matches(shapes, r"\pM"))
    return found.set_column(0, "shape", pc.if_else(is_word, pc.if_else(is_untidy, "untidy word", "word"), shapes))


def _merged(summaries: pa.Table) -> pa.Table:
    totals = summaries.group_by(["column", "shape"], use_threads=False).aggregate(_TOTALS)
    return totals.rename_columns(["column", "shape", *(name for name, _ in _TOTALS)])
