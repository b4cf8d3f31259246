"""The names of periods: how a key spells one, and how a sentence reads it."""

import re
from datetime import date, timedelta

UNDATED = "undated"
PERIOD_SPELLINGS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q{quarter}", "year": "%Y"}
# The calendar module's names follow the machine's language.
_MONTHS = "January February March April May June July August September October November December"
_ORDINALS = ("first", "second", "third", "fourth")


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
