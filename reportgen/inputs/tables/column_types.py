"""Give columns of text their types, or say why that cannot be done safely."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError, Problem, listing
from reportgen.inputs.tables.base import Step, TextTable, refusal
from reportgen.inputs.tables.numeric import Numerals, any_match, every, matches
from reportgen.spec.tables import ColumnType, TableOptions

USUAL_MARKERS = (
    *("na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "<na>", "\\n", "?", ".", "-", "--", "–", "—"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
_TRUTH = {"true": True, "false": False}
_STATED_TRUTH = {**_TRUTH, "yes": True, "no": False, "y": True, "n": False, "1": True, "0": False}
# Up to this share of words, a column is numbers with mistakes in it. Beyond it, a column of codes such as 13, 15, C.
_FEW_WORDS = 0.1


@dataclass(frozen=True)
class _Column:
    """A column as its distinct texts, so that each spelling is examined once."""

    name: str
    stated: ColumnType | None
    texts: pa.Array
    """Trimmed, and null where empty or where the spec marks them as missing."""
    positions: pa.Array
    present: pa.Array
    """Which texts would be values in a column of numbers."""
    numerals: Numerals

    def spread(self, values: pa.Array) -> pa.Array:
        """From one value for each present text to one for each row."""
        if len(values) < len(self.texts):
            values = pc.replace_with_mask(pa.nulls(len(self.texts), values.type), self.present, values)
        return values.take(self.positions)

    def as_text(self) -> pa.Array:
        return self.texts.take(self.positions)

    def problem(self, cause: str, wrong: pa.Array, fix: str) -> InputError:
        row = pc.index(self.spread(wrong), True).as_py() + 1
        if row == 1:
            fix += " If that record is a heading, set `columns` and `skip_rows`."
        examples = listing(self.numerals.texts.filter(wrong)[:50].to_pylist(), 4)
        return refusal(f"column {self.name!r} {cause}: {examples}, first in record {row:,}. {fix}", "types", self.name)


def type_columns(
    table: TextTable, types: Mapping[str, ColumnType], missing: Mapping[str, Sequence[str]], options: TableOptions
) -> tuple[pd.DataFrame, list[Step]]:
    """Dates stay text here, and categories have the type of their values."""
    columns = [
        _distinct(name, cells, types.get(name), missing.get(name, ()))
        for name, cells in zip(table.cells.column_names, table.cells.columns, strict=True)
    ]
    written = [column for at, column in enumerate(columns) if at not in table.stored_numbers and _may_be_number(column)]
    seen = {column.numerals.marks for column in written} & {".", ","}
    typed, problems = {}, list[Problem]()
    notes: dict[str, list[str]] = {}
    for position, column in enumerate(columns):
        stated_mark = "." if position in table.stored_numbers else options.decimal_mark
        try:
            typed[column.name], remarks = _typed(column, stated_mark, seen, table.point_is_usual)
        except InputError as error:
            problems.extend(error.problems)
            continue
        for remark in remarks:
            notes.setdefault(remark, []).append(column.name)
    if problems:
        raise InputError(*problems[:10])
    return pa.table(typed).to_pandas(), [Step(f"{remark} in {listing(names)}") for remark, names in notes.items()]


def _distinct(name: str, cells: pa.ChunkedArray, stated: ColumnType | None, markers: Sequence[str]) -> _Column:
    encoded = cells.combine_chunks().dictionary_encode()
    texts = _one_accent_form(pc.utf8_trim_whitespace(encoded.dictionary))
    lower = pc.utf8_lower(texts)
    blank = pc.is_in(lower, pa.array(["", *(marker.strip().lower() for marker in markers)]))
    present = pc.invert(pc.or_(blank, pc.is_in(lower, pa.array(USUAL_MARKERS))))
    texts = pc.if_else(blank, pa.scalar(None, pa.string()), texts)
    return _Column(name, stated, texts, encoded.indices, present, Numerals(texts.filter(present)))


def _one_accent_form(texts: pa.Array) -> pa.Array:
    """Merge texts that look the same but store an accent differently. A lone spelling stays as a model knows it."""
    if every(pc.string_is_ascii(texts)) or not any_match(texts, r"\pM"):
        return texts
    originals = texts.to_pylist()
    known, composed = set(originals), [unicodedata.normalize("NFC", text) for text in originals]
    return pa.array([new if new in known else old for old, new in zip(originals, composed, strict=True)], pa.string())


def _may_be_number(column: _Column) -> bool:
    texts, pattern = column.numerals.texts, r"^[^A-Za-z]*\d([eE][-+]?\d+)?[^A-Za-z]*$"
    return column.stated not in ("text", "date") and (any_match(texts[:20], pattern) or any_match(texts, pattern))


def _typed(
    column: _Column, stated_mark: str | None, seen: set[str], point_is_usual: bool
) -> tuple[pa.Array, list[str]]:
    numerals = column.numerals
    wants_number = column.stated in ("number", "integer")
    has_markers = len(numerals.texts) + column.texts.null_count < len(column.texts)
    remarks = ["Read markers such as NA as blank"] if has_markers else []
    if column.stated in ("text", "date"):
        return column.as_text(), []
    if not len(numerals.texts) and column.stated != "boolean":
        if has_markers and not wants_number:
            return column.as_text(), []
        return pa.nulls(len(column.positions), pa.float64()), remarks
    if (truths := _booleans(column)) is not None:
        return truths, remarks
    if not wants_number and not _may_be_number(column):
        return column.as_text(), []
    if not wants_number and _has_leading_zeros(numerals):
        return column.as_text(), ["Kept digits with leading zeros as text"]
    if not numerals.marks or (stated_mark and stated_mark not in numerals.marks):
        return column.as_text(), _explain_words(column, stated_mark)
    if numerals.mixes_percentages:
        fix = f"Write them all one way, or set `types: {{{column.name}: text}}`."
        raise column.problem("mixes plain numbers with percentages", matches(numerals.bare, "%"), fix)

    mark = stated_mark or _decimal_mark(column, seen, point_is_usual)
    numbers = numerals.parse(mark, has_blanks=len(numerals.texts) < len(column.texts))
    if numbers is None and not wants_number:
        return column.as_text(), ["Kept very long whole numbers as text"]
    if numbers is None:
        numbers = numerals.canonical(mark).cast(pa.float64())
        if column.stated == "integer":
            raise column.problem("has numbers too long to hold exactly", matches(numerals.bare, r"\d{16}"), "Use text.")
    if mark == "," and any_match(numerals.bare, "[.,]"):
        remarks.append("Read numbers with a decimal comma")
    if not numerals.plain and any_match(numerals.bare, "%"):
        remarks.append("Read percentages as fractions of 1")
    return column.spread(numbers), remarks


def _has_leading_zeros(numerals: Numerals) -> bool:
    return any_match(numerals.texts, r"^0\d+$") and not any_match(numerals.texts, r"^-?\d+[.,]\d+$")


def _booleans(column: _Column) -> pa.Array | None:
    stated = column.stated == "boolean"
    if not stated and (column.stated in ("number", "integer") or len(column.numerals.texts) > 20):
        return None
    meanings = _STATED_TRUTH if stated else _TRUTH
    found = pc.index_in(pc.utf8_lower(column.numerals.texts), pa.array(list(meanings)))
    if not found.null_count:
        return column.spread(pa.array(list(meanings.values())).take(found))
    if stated:
        raise column.problem("has values that are not true or false", found.is_null(), "List them under `missing`.")
    return None


def _explain_words(column: _Column, stated_mark: str | None) -> list[str]:
    """Refuse a column of numbers with a few other things in it. Any other mixture is text."""
    numerals = column.numerals
    either = pc.or_(numerals.fits("."), numerals.fits(","))
    as_text = f"set `types: {{{column.name}: text}}`"
    if every(either):
        cause = f"does not fit the decimal mark {stated_mark!r}" if stated_mark else "mixes decimal points and commas"
        wrong = pc.invert(numerals.fits(stated_mark or "."))
        raise column.problem(cause, wrong, f"Correct the file or `decimal`, or {as_text}.")
    rows = column.spread(either).drop_null()
    numbers = pc.sum(rows).as_py()
    words = len(rows) - numbers
    if column.stated in ("number", "integer") or (
        column.stated is None and numbers > words and words <= max(2, _FEW_WORDS * len(rows))
    ):
        fix = f"If they mean blank, list them under `missing`. If the column is not a quantity, {as_text}."
        raise column.problem("has values that are not numbers", pc.invert(either), fix)
    return ["Kept a mixture of numbers and words as text"] if numbers > words else []


def _decimal_mark(column: _Column, seen: set[str], point_is_usual: bool) -> str:
    """The column's own numbers decide, or else those of the other columns."""
    numerals = column.numerals
    if not numerals.ambiguous:
        return numerals.marks[0]
    usual = point_is_usual and not any_match(numerals.bare, ",")
    possible = seen | {"."} if usual else seen
    if len(possible) == 1:
        return next(iter(possible))
    example = numerals.texts.filter(matches(numerals.bare, "[.,]"))[0].as_py()
    raise refusal(
        f"in column {column.name!r}, {example!r} could be a fraction or a number of thousands. "
        'Set `decimal: "."` or `decimal: ","`.',
        "decimal",
    )
