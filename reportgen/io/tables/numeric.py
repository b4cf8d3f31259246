"""Numbers as people write them. Arrow does the final conversion, which gives the nearest float exactly."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

LARGEST_EXACT_FLOAT = 2**53
USUAL_MARKERS = (
    *("na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "<na>", "\\n", "?", ".", "-", "--", "–", "—"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
"""What stands for a blank among numbers, dates or ids."""

_PLAIN = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_CURRENCY = "[$€£¥]"


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, pattern)


def any_match(values: pa.Array, pattern: str) -> bool:
    return bool(pc.any(matches(values, pattern)).as_py())


def every(flags: pa.Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def _respelt(texts: pa.Array, rules: list[tuple[str, str]]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _grammar(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|([\pZ'’]\d{{3}})+){indian})"
    return rf"(?i)^-?(({whole}([{decimal}]\d+)?|[{decimal}]\d+|\d+\.)(e[-+]?\d+|\pZ?%)?|inf|infinity)$"


@dataclass(frozen=True)
class Numerals:
    """Examples of every way in which a column's cells are written, seen as possible numbers."""

    texts: pa.Array

    @cached_property
    def plain(self) -> bool:
        """Whether all are written as a program would write them, which spares most of the work."""
        return every(matches(self.texts, _PLAIN))

    @cached_property
    def _respellings(self) -> list[tuple[str, str]]:
        """To one spelling of the minus sign, and without a currency sign that the column shares."""
        if self.plain:
            return []
        rules = [("−", "-"), (r"^\+([\d.,])", r"\1")]
        signs = pc.extract_regex(self.texts, f"(?P<sign>{_CURRENCY})").drop_null().field("sign")
        if len(pc.unique(signs)) == 1:
            rules.append((rf"^([-(]?){_CURRENCY}\pZ?|\pZ?{_CURRENCY}$", r"\1"))
        # On their own, (1) and (2) are more likely codes than debts.
        if any_match(_respelt(self.texts, rules), r"^\d[\d.,]*$"):
            rules.append((r"^\((\d[\d.,]*)\)$|^(\d[\d.,]*)-$", r"-\1\2"))
        return rules

    @cached_property
    def bare(self) -> pa.Array:
        return _respelt(self.texts, self._respellings)

    @cached_property
    def _fits(self) -> dict[str, pa.Array]:
        return {decimal: matches(self.bare, _grammar(decimal)) for decimal in ".,"}

    def fits(self, decimal: str) -> pa.Array:
        return self._fits[decimal]

    @cached_property
    def marks(self) -> str:
        """The decimal marks under which every text is a number."""
        if self.plain and any_match(self.texts, r"^-?0\.|\.(\d\d?|\d{4,})$"):
            return "."
        if self.plain and not any_match(self.texts, r"\."):
            return ".,"
        return "".join(decimal for decimal in ".," if every(self.fits(decimal)))

    @cached_property
    def ambiguous(self) -> bool:
        """Whether both marks fit and give different numbers, as for 1.234."""
        return self.marks == ".," and any_match(self.bare, r"[.,]\d")

    @property
    def mixes_percentages(self) -> bool:
        if self.plain or not any_match(self.bare, "%"):
            return False
        return not every(matches(self.bare, r"%$|^0+([.,]0+)?$"))

    def canonical(self, texts: pa.Array, decimal: str) -> pa.Array:
        """Any of the column's texts, as a program would write them."""
        if self.plain and decimal == ".":
            return texts
        # Moving the exponent is exact, where dividing by 100 is not.
        rules = [(r"[\pZ'’,]" if decimal == "." else r"[\pZ'’.]", ""), (",", "."), ("%", "e-2")]
        distinct = texts.dictionary_encode()
        return _respelt(distinct.dictionary, [*self._respellings, *rules]).take(distinct.indices)

    def type(self, decimal: str, *, has_blanks: bool) -> pa.DataType | None:
        """Integers or floats, or None for whole numbers that neither can hold."""
        texts = self.canonical(self.texts, decimal)
        if any_match(texts, r"[^\d-]"):
            floats = texts.cast(pa.float64())
            long_ids = any_match(texts.filter(pc.greater_equal(pc.abs(floats), float(LARGEST_EXACT_FLOAT))), r"^-?\d+$")
            return None if long_ids and every(pc.equal(pc.floor(floats), floats)) else pa.float64()
        try:
            integers = texts.cast(pa.int64())
            # Blanks turn the column into floats; the cast fails if that would round.
            return (integers.cast(pa.float64()) if has_blanks else integers).type
        except pa.ArrowInvalid:
            return None
