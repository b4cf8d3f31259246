"""How a value from a spec, a table or a model is spelt, and when two spellings mean the same."""

import math
import re
import struct
import unicodedata

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?")
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_TRUTH = {"true": "1", "false": "0"}


def without_direction_marks(text: str) -> str:
    """They cannot be seen, and can make the rest of a sentence read backwards."""
    return text if text.isascii() else _DIRECTION_MARKS.sub("", text)


def as_text(value: object) -> str:
    """A value as readers see it. A column of whole numbers turns float when it has blanks, so 1.0 reads 1."""
    if not isinstance(value, str) and str(value).endswith(".0"):
        return str(value).removesuffix(".0")
    return without_direction_marks(str(value)).strip()


def match_key(value: object) -> str:
    """Equal for spellings that differ only in case, spacing or storage: `Male` and `MALE `, or 1, 1.0 and true."""
    text = " ".join(unicodedata.normalize("NFKC", as_text(value)).split()).casefold()
    if "." in text and _NUMBER.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return _TRUTH.get(text, text)


def in_single_precision(number: float) -> float:
    """0.7 in single precision is a little under 0.7, yet must meet a bound of 0.7."""
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) < 1e38 else number


def finite(value: float | None) -> float | None:
    """A plain float, or None for what strict JSON cannot hold."""
    return float(value) if value is not None and math.isfinite(value) else None
