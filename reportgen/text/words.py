"""Numbers, lists, dates and periods as they read in a sentence or a table."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

from reportgen.results import Unit

_DIGITS = {"share": 1, "points": 1, "ratio": 2, "number": 3, "count": 0, "p": 3}
_LANDMARKS = {"share": (0.0, 1.0), "ratio": (0.0, 0.8, 1.0), "number": (1.0,)}
UNDATED = "undated"
PERIOD_SPELLINGS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q{quarter}", "year": "%Y"}
# The calendar module's names follow the machine's language.
_MONTHS = "January February March April May June July August September October November December"
_ORDINALS = ("first", "second", "third", "fourth")


def figure(value: float, unit: Unit, *, against: Iterable[float | None] = (), bare: bool = False) -> str:
    """Round for reading, but never onto a limit, 0% or 100% that the value does not equal."""
    if unit == "p" and value < 0.001:
        return "<0.001"
    scale = 100 if unit in ("share", "points") else 1
    digits = _DIGITS.get(unit, max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0)
    marks = [mark for mark in (*_LANDMARKS.get(unit, ()), *against) if mark is not None and abs(mark - value) > 1e-9]
    while digits < 6 and any(round(value * scale, digits) == round(mark * scale, 9) for mark in marks):
        digits += 1
    rounded = round(value * scale, digits) + 0.0
    text = f"{rounded:{'+' if unit == 'points' and rounded else ''},.{digits}f}".replace("-", "−")
    return text + ("%" if unit == "share" else " points" if unit == "points" and not bare else "")


def read_figure(text: str) -> tuple[float, Unit | None]:
    """A figure as `figure` prints it, with the unit that it names. Raises ValueError for any other text."""
    found = re.fullmatch(r"\s*([-+−]?[\d,]*\.?\d+)\s*(%|(?:percentage )?points?)?\s*", text)
    if not found or not re.fullmatch(r"[^,]*|\D?\d{1,3}(,\d{3})+(\.\d+)?", found[1]):
        raise ValueError("Give a number, or the figure as the pack prints it, such as `0.62`, `12.5%` or `23.3 points`")
    number = Decimal(found[1].replace("−", "-").replace(",", ""))
    return (float(number / 100), "share" if found[2] == "%" else "points") if found[2] else (float(number), None)


def interval(low: float, high: float | None, unit: Unit, *, against: Iterable[float | None] = ()) -> str:
    ends = [figure(end, unit, against=tuple(against), bare=True) for end in (low, high) if end is not None]
    return " to ".join(ends) if high is not None else f"{ends[0]} or more"


def percent(value: float) -> str:
    return figure(value, "share")


def count(number: float, one: str = "person", many: str | None = None) -> str:
    plural = many or ("people" if one == "person" else f"{one}s")
    return f"{round(number):,} {one if round(number) == 1 else plural}"


def series(items: Iterable[str], last: str = "and", most: int = 8) -> str:
    """`a, b and c`."""
    words = list(items)
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def long_date(day: date | str) -> str:
    """`2 January 2027`, from a date or from its ISO text."""
    day = datetime.fromisoformat(day) if isinstance(day, str) else day
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"


def quoted(text: str) -> str:
    return f"“{text}”"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(title: str) -> str:
    """Lower a title's first letter, unless it starts an abbreviation or a name."""
    is_name = title[1:2].isupper() or title[1:2].isdigit() or title.startswith(("Gini", "Brier"))
    return title if is_name else title[:1].lower() + title[1:]


def exactly(value: float, unit: Unit) -> str:
    """A number that someone set, unrounded."""
    scale, suffix = {"share": (100, "%"), "points": (100, " points")}.get(unit, (1, ""))
    return f"{value * scale:,.6g}{suffix}".replace("-", "−")


def limit_text(low: float | None, high: float | None, unit: Unit) -> str:
    """A limit exactly as it was set."""

    end = partial(exactly, unit=unit)
    if low is not None and high is not None:
        return f"at most {end(high)} either way" if low == -high else f"{end(low)} to {end(high)}"
    return f"at least {end(low)}" if low is not None else f"at most {end(high or 0)}"


def spoken(period: str) -> str:
    """A period's name as it reads in a sentence: `November 2026` for `2026-11`."""
    match re.findall(r"[0-9]+|[A-Za-z]+", period):
        case ["rows", first, last]:
            return f"rows {int(first):,} to {int(last):,}"
        case [year, "W", week]:
            return f"week {int(week)} of {year}"
        case [year, "Q", quarter]:
            return f"the {_ORDINALS[int(quarter) - 1]} quarter of {year}"
        case [year, month, *day]:
            return " ".join([*(each.lstrip("0") for each in day), _MONTHS.split()[int(month) - 1], year])
    return "the undated rows" if period == UNDATED else period


def last_day(period: str) -> date | None:
    """Of a period as the monitoring check names it. Batches of rows have no date."""
    if re.fullmatch(r"\d{4}-(W\d\d|\d\d-\d\d)", period):
        return date.fromisoformat(f"{period}-7" if "W" in period else period)
    if match := re.fullmatch(r"(\d{4})(?:-(\d\d)|-Q(\d))?", period):
        year, month = int(match[1]), int(match[2] or 3 * int(match[3] or 4))
        return date(year + month // 12, month % 12 + 1, 1) - timedelta(1)
    return None


def in_time(period: str) -> list[int]:
    """A key that sorts periods."""
    return [int(number) for number in re.findall(r"\d+", period.replace(",", ""))]
