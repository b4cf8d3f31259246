"""Give columns of text their types, or say why that cannot be done safely.

A few examples stand for a whole column, so that its type is settled alike at any size. Cells have one shape if they
differ only in their digits, and the least and greatest of each shape show its separators, leading zeros and magnitude.
"""

import io
import math
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError, Problem, listing
from reportgen.io.engines import ROW, ROWS_PER_FILE, Lazy, derive, summarise
from reportgen.io.tables.base import RawTable, Step, refusal
from reportgen.io.tables.numeric import USUAL_MARKERS, Numerals, any_match, every, matches
from reportgen.io.written import READ_AS_BLANK, WrittenAs, written
from reportgen.spec.tables import ColumnType, TableOptions

TRUTH = {"true": True, "false": False}
STATED_TRUTH = {**TRUTH, "yes": True, "no": False, "y": True, "n": False, "1": True, "0": False}

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_TELLING_WORDS = [
    word.lower().encode().translate(_NINES).decode() for word in (*USUAL_MARKERS, *READ_AS_BLANK, *STATED_TRUTH)
]
_MOST_SHAPES = 500
_TOTALS = [("low", "min"), ("high", "max"), ("rows", "sum"), ("first", "min")]
# Up to this share of words, a column is numbers with mistakes in it. Beyond it, a column of codes such as 13, 15, C.
_FEW_WORDS = 0.1
_WHOLE_WITH_POINT = r"^(\d+)\.0$"  # As pandas writes ids that have a blank among them.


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


@dataclass(frozen=True)
class TextColumn:
    """What the spec says of a column that is still text."""

    name: str
    stated: ColumnType | None = None
    markers: Sequence[str] = ()
    is_id: bool = False
    may_reach_model: bool = False
    """Whether a model may need its cells as they were written."""


@dataclass(frozen=True)
class _Column:
    spec: TextColumn
    examples: pa.Table

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def stated(self) -> ColumnType | None:
        return self.spec.stated

    @cached_property
    def cells(self) -> pa.Array:
        return self.examples["text"].combine_chunks()

    @cached_property
    def present(self) -> pa.Array:
        """Which examples would be values in a column of numbers."""
        return pc.invert(is_one_of(self.cells, ["", *USUAL_MARKERS]))

    @cached_property
    def absent(self) -> set[str]:
        return set(self.cells.filter(pc.invert(self.present)).to_pylist())

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(pc.utf8_trim_whitespace(self.cells.filter(self.present)))

    def of_numerals(self, field: str, which: pa.Array) -> list[int]:
        return list(self.examples[field].filter(self.present).filter(which).to_pylist())

    def problem(self, cause: str, wrong: pa.Array, fix: str) -> InputError:
        row = min(self.of_numerals("first", wrong)) + 1
        if row == 1:
            fix += " If that record is a heading, set `columns` and `skip_rows`."
        place = f", first in record {row:,}" if row < ROWS_PER_FILE else ""
        examples = listing(self.numerals.texts.filter(wrong)[:4].to_pylist())
        return refusal(f"column {self.name!r} {cause}: {examples}{place}. {fix}", "types", self.name)


@dataclass(frozen=True)
class _Conversion:
    """Turns any of a column's cells into values."""

    column: TextColumn
    type: pa.DataType
    blanks: Sequence[str]
    """Those that the column has, in lower case."""
    numerals: Numerals
    decimal: str = "."
    keeps_written: bool = False

    def __call__(self, cells: pa.Array) -> pa.Array:
        texts = pc.utf8_trim_whitespace(cells)
        if self.blanks:
            texts = pc.if_else(is_one_of(texts, self.blanks), None, texts)
        if self.type == pa.string() and self.column.is_id and any_match(self.numerals.texts, _WHOLE_WITH_POINT):
            texts = pc.replace_substring_regex(texts, _WHOLE_WITH_POINT, r"\1")
        if self.type == pa.string():
            return _one_accent_form(texts)
        if self.type == pa.bool_():
            return pa.array(STATED_TRUTH.values()).take(pc.index_in(pc.utf8_lower(texts), pa.array(list(STATED_TRUTH))))
        return self.numerals.canonical(texts, self.decimal).cast(self.type)


def type_columns(
    table: RawTable, wanted: Sequence[TextColumn], options: TableOptions
) -> tuple[Lazy, list[Step], dict[str, WrittenAs]]:
    """Dates stay text here, and categories have the type of their values."""
    examples = examples_of(table.frame, {column.name: column.markers for column in wanted})
    columns = [_Column(column, found) for column, found in zip(wanted, examples, strict=True)]
    typed_in = [column for at, column in enumerate(columns) if at not in table.stored_numbers]
    seen = {column.numerals.marks for column in typed_in if _may_be_number(column)} & {".", ","}
    conversions, written_as, problems = [], {}, list[Problem]()
    notes: dict[str, list[str]] = {}
    for position, column in enumerate(columns):
        stated_mark = "." if position in table.stored_numbers else options.decimal_mark
        try:
            conversion, remarks = _conversion(column, stated_mark, seen, table.point_is_usual)
        except InputError as error:
            problems.extend(error.problems)
            continue
        is_declared = options.decimal_mark and conversion.type != pa.string()
        if column.spec.may_reach_model and not is_declared and (form := _written_as(column, conversion)):
            written_as[column.name] = form
            is_changed = not conversion(column.cells).equals(_blank_as_null(column.cells))
            conversion = replace(conversion, keeps_written=is_changed or column.stated == "date")
        conversions.append(conversion)
        for remark in remarks:
            notes.setdefault(remark, []).append(column.name)
    if problems:
        raise InputError(*problems[:10])
    frame = derive(table.frame, [column.name for column in wanted], partial(_converted, conversions))
    return frame, [Step(f"{remark} in {listing(names)}") for remark, names in notes.items()], written_as


def _converted(conversions: Sequence[_Conversion], part: pa.Table) -> pa.Table:
    made = {}
    for conversion in conversions:
        name = conversion.column.name
        cells = cells_of(part[name], conversion.column.markers)
        made[name] = conversion(cells)
        if conversion.keeps_written:
            made[written(name)] = _blank_as_null(cells)
    return pa.table(made)


def _blank_as_null(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _written_as(column: _Column, conversion: _Conversion) -> WrittenAs | None:
    """What `pandas.read_csv` makes of the column, if that is not what we make of it."""
    is_plain = column.numerals.plain and conversion.decimal == "." and conversion.type in (pa.int64(), pa.float64())
    if is_plain and column.absent <= set(READ_AS_BLANK):
        return None
    lines = io.StringIO(column.cells.to_pandas().to_csv(index=False, header=False, lineterminator="\r\n"))
    kind = str if column.stated == "text" else None
    theirs = pd.read_csv(lines, header=None, skip_blank_lines=False, dtype=kind)[0]
    if column.stated != "date" and all(map(_is_same, theirs, conversion(column.cells).to_pylist())):
        return None
    return "integer" if theirs.dtype.kind in "iu" else "float" if theirs.dtype.kind == "f" else "text"


def _is_same(theirs: object, ours: object) -> bool:
    if isinstance(theirs, float) and isinstance(ours, float):  # pandas may miss the nearest float.
        return math.isclose(theirs, ours, rel_tol=1e-14)
    return ours is None if pd.isna(theirs) else theirs == ours


def _one_accent_form(texts: pa.Array) -> pa.Array:
    """Merge texts that look the same but store an accent differently."""
    if every(pc.string_is_ascii(texts)) or not any_match(texts, r"\pM"):
        return texts
    distinct = texts.dictionary_encode()
    composed = [unicodedata.normalize("NFC", text) for text in distinct.dictionary.to_pylist()]
    return pa.array(composed, pa.string()).take(distinct.indices)


def _may_be_number(column: _Column) -> bool:
    if column.stated in ("text", "date") or column.spec.is_id:
        return False
    return any_match(column.numerals.texts, r"^[^A-Za-z]*\d([eE][-+]?\d+)?[^A-Za-z]*$")


def _conversion(
    column: _Column, stated_mark: str | None, seen: Collection[str], point_is_usual: bool
) -> tuple[_Conversion, list[str]]:
    numerals, blanks = column.numerals, sorted({cell.strip().lower() for cell in column.absent})
    typed = _Conversion(column.spec, pa.float64(), blanks, numerals)
    text = replace(typed, type=pa.string(), blanks=[""] if "" in blanks else [])
    wants_number = column.stated in ("number", "integer")
    remarks = ["Read markers such as NA as blank"] if any(blanks) else []
    if column.stated in ("text", "date"):
        return text, []
    if column.spec.is_id and not wants_number:
        return replace(text, blanks=blanks), remarks
    if not len(numerals.texts) and column.stated != "boolean":
        return (text, []) if remarks and not wants_number else (typed, remarks)
    if _holds_truths(column):
        return replace(typed, type=pa.bool_()), remarks
    if not wants_number and not _may_be_number(column):
        return text, []
    if not wants_number and _has_leading_zeros(numerals):
        return text, ["Kept digits with leading zeros as text"]
    if not numerals.marks or (stated_mark and stated_mark not in numerals.marks):
        return text, _explain_words(column, stated_mark)
    if numerals.mixes_percentages:
        fix = f"Write them all one way, or set `types: {{{column.name}: text}}`."
        raise column.problem("mixes plain numbers with percentages", matches(numerals.bare, "%"), fix)

    mark = stated_mark or _decimal_mark(column, seen, point_is_usual)
    kind = numerals.type(mark, has_blanks=bool(blanks))
    if kind is None and not wants_number:
        return text, ["Kept very long whole numbers as text"]
    if kind is None and column.stated == "integer":
        raise column.problem("has numbers too long to hold exactly", matches(numerals.bare, r"\d{16}"), "Use text.")
    if mark == "," and any_match(numerals.bare, "[.,]"):
        remarks.append("Read numbers with a decimal comma")
    if not numerals.plain and any_match(numerals.bare, "%"):
        remarks.append("Read percentages as fractions of 1")
    return replace(typed, type=kind or pa.float64(), decimal=mark), remarks


def _has_leading_zeros(numerals: Numerals) -> bool:
    return any_match(numerals.texts, r"^0\d+$") and not any_match(numerals.texts, r"^-?\d+[.,]\d+$")


def _holds_truths(column: _Column) -> bool:
    if column.stated in ("number", "integer"):
        return False
    is_truth = is_one_of(column.numerals.texts, list(STATED_TRUTH if column.stated == "boolean" else TRUTH))
    if column.stated == "boolean" and not every(is_truth):
        raise column.problem("has values that are not true or false", pc.invert(is_truth), "List them under `missing`.")
    return every(is_truth)


def _explain_words(column: _Column, stated_mark: str | None) -> list[str]:
    """Refuse a column of numbers with a few other things in it. Any other mixture is text."""
    numerals = column.numerals
    either = pc.or_(numerals.fits("."), numerals.fits(","))
    as_text = f"set `types: {{{column.name}: text}}`"
    if every(either):
        cause = f"does not fit the decimal mark {stated_mark!r}" if stated_mark else "mixes decimal points and commas"
        wrong = pc.invert(numerals.fits(stated_mark or "."))
        raise column.problem(cause, wrong, f"Correct the file or `decimal`, or {as_text}.")
    numbers, words = (sum(column.of_numerals("rows", which)) for which in (either, pc.invert(either)))
    if column.stated in ("number", "integer") or (
        column.stated is None and numbers > words and words <= max(2, _FEW_WORDS * (numbers + words))
    ):
        fix = f"If they mean blank, list them under `missing`. If the column is not a quantity, {as_text}."
        raise column.problem("has values that are not numbers", pc.invert(either), fix)
    return ["Kept a mixture of numbers and words as text"] if numbers > words else []


def _decimal_mark(column: _Column, seen: Collection[str], point_is_usual: bool) -> str:
    """The column's own numbers decide, or else those of the other columns."""
    numerals = column.numerals
    if not numerals.ambiguous:
        return numerals.marks[0]
    usual = point_is_usual and not any_match(numerals.bare, ",")
    possible = {*seen, "."} if usual else seen
    if len(possible) == 1:
        return next(iter(possible))
    example = numerals.texts.filter(matches(numerals.bare, "[.,]"))[0].as_py()
    raise refusal(
        f"in column {column.name!r}, {example!r} could be a fraction or a number of thousands. "
        'Set `decimal: "."` or `decimal: ","`.',
        "decimal",
    )
