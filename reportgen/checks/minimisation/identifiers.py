"""Recognise columns that identify people, or that may be special-category data, by their names and values."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from reportgen.text.values import as_text

_FEWEST_VALUES = 5
_MOST_VALUES = 200
_FREE_TEXT_WORDS = 6
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})+")
_SHAPES = {
    "email addresses": _EMAIL,
    "social security numbers": re.compile(r"\d{3}-\d\d-\d{4}"),
    "national insurance numbers": re.compile(r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"),
    "bank account numbers": re.compile(r"[A-Z]{2}\d\d( ?[A-Z\d]){11,30}"),
    "IP addresses": re.compile(
        r"(\d{1,3}\.){3}\d{1,3}|([\da-f]{1,4}:){2,7}:?([\da-f]{1,4}:){0,5}[\da-f]*[a-f][\da-f]*", re.I
    ),
    "phone numbers": re.compile(
        r"\+\d([ ().-]{0,2}\d){7,14}|\(?0\d([ ().-]{0,2}\d){8,9}|\(?\d{3}[ ).-]{1,2}\d{3}[ .-]\d{4}"
    ),
    "unique keys": re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32,128}", re.I),
}
_NAMED = {
    "names": r"((first|last|full|given|family|sur|fore|middle|user|customer|client|patient|applicant) ?)?name",
    "contact details": r"(\w+ )?(e ?mail|(tele)?phone|mobile|street|address)( address| number| no| line)?( \d)?",
    "reference numbers": r"(\w+ )*(id|uuid|ssn|nino|iban|passport|(account|card|passport|licen[cs]e|nhs) (number|no))",
    "dates of birth": r"dob|birth ?(date|day)|date of birth",
}
_SPECIAL = re.compile(
    r"\b(rac(e|ial)|ethnic\w*|religio\w+|politic\w+|trade union|union member\w*|genetic\w*|biometric\w*|health|"
    r"diagnos\w+|disab\w+|medica\w+|pregnan\w+|hiv|sexual\w*)\b"
)


@dataclass(frozen=True)
class Identifier:
    holds: str
    is_sure: bool
    """Whether it is beyond reasonable doubt, and so fit to raise a concern."""


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def may_be_special(name: str) -> bool:
    return bool(_SPECIAL.search(_words(name)))


def _is_card(text: str) -> bool:
    """Luhn's check digit, which a random number passes one time in ten."""
    digits = text.replace(" ", "").replace("-", "")
    if not re.fullmatch(r"[2-6][0-9]{14,18}", digits):
        return False
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0


def recognise(cells: pd.Series) -> Identifier | None:
    known = cells.dropna()
    distinct = known.drop_duplicates()
    if len(distinct) < _FEWEST_VALUES:
        return None
    # A value that many people share, such as a branch's address, identifies none of them.
    is_personal = len(distinct) > 0.5 * len(known)
    is_unique = len(distinct) > max(0.95 * len(known), 50)
    is_text = cells.dtype.kind in "OU"
    is_long_number = cells.dtype.kind in "iu" and distinct.min() > 10**14
    texts = [as_text(value)[:2_000] for value in distinct.iloc[:_MOST_VALUES]] if is_text or is_long_number else []
    tests: dict[str, Callable[[str], object]] = {holds: shape.fullmatch for holds, shape in _SHAPES.items()}
    for holds, test in {"card numbers": _is_card, **tests}.items():
        if sum(bool(test(text)) for text in texts) > 0.6 * len(texts):
            return Identifier(holds, is_personal)
    holds_name = next((holds for holds, name in _NAMED.items() if re.fullmatch(name, _words(str(cells.name)))), None)
    if holds_name and (is_personal or (holds_name == "names" and len(distinct) > 50)):
        return Identifier(holds_name, is_unique and holds_name != "dates of birth")
    if any("@" in text and _EMAIL.search(text) for text in texts):
        return Identifier("text with email addresses", False)
    if is_text and is_personal and sum(len(text.split()) for text in texts) >= _FREE_TEXT_WORDS * len(texts):
        return Identifier("free text", False)
    if is_text and is_unique:
        return Identifier("a different value for nearly everyone", False)
    return None
