"""Dates as people write them. One format must fit the whole column, and no other may fit with another meaning."""

import re
import warnings
from collections.abc import Iterable

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from reportgen.errors import listing
from reportgen.inputs.tables.base import Step, refusal
from reportgen.inputs.tables.column_types import USUAL_MARKERS
from reportgen.values import as_text

_COUNTS = {"excel": ("D", "1899-12-30"), "epoch_seconds": ("s", "unix"), "epoch_milliseconds": ("ms", "unix")}
_ISO = r"\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?|(19|20)\d\d(\d{4}(T.*)?)?"
_OFFSET = r"\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
# pandas guesses no format with a two-digit year, and cannot tell "May" from a short month name.
_UNGUESSED = ("%d-%b-%y", "%d %b %y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %Y", "%d%b%Y")


def parse_dates(column: pd.Series, date_format: str | None) -> tuple[pd.Series, list[Step]]:
    """Times with an offset become UTC. A column that holds dates already is left as it is."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return column, []
    name = str(column.name)
    positions, distinct = pd.factorize(column)
    if isinstance(column.dtype, pd.StringDtype):
        texts = pd.Series(distinct).str.strip()
    else:
        texts = pd.Series([as_text(value) for value in distinct], dtype=object)
    texts = texts[~texts.str.lower().isin(["", *USUAL_MARKERS])]
    has_offset = texts.str.contains(_OFFSET).astype(bool)
    if has_offset.any() and not has_offset.all():
        raise refusal(
            f"column {name!r} has times with a time zone ({texts[has_offset].iloc[0]!r}) and without "
            f"({texts[~has_offset].iloc[0]!r}). Write them all one way."
        )
    if date_format:
        parsed, used = _parse(texts, date_format), date_format
        if parsed.isna().any() and date_format not in _COUNTS:
            # Cells that a workbook stored as dates are in ISO form, however the typed ones are written.
            parsed = parsed.fillna(_parse(texts.where(texts.str.match(r"\d{4}-\d\d-\d\d")), "ISO8601"))
        _require_all(name, texts, parsed)
    else:
        parsed, used = _infer(name, texts)
    steps = [] if used == "ISO8601" else [Step(f"Read the dates in {name!r} as {used}")]
    if has_offset.any():
        steps.append(Step(f"Converted the times in {name!r} to UTC"))
    return parsed.reindex(positions).set_axis(column.index).rename(name), steps


def _parse(texts: pd.Series, pattern: str) -> pd.Series:
    try:
        if pattern in _COUNTS:
            unit, origin = _COUNTS[pattern]
            counts = pd.to_numeric(texts.astype(object), errors="coerce")
            parsed = pd.to_datetime(counts, unit=unit, origin=origin, errors="coerce").dt.round("ms")
            parsed = parsed.where(parsed.dt.year.between(1900, 2200))
        else:
            # Only texts with a digit, since pandas reads "now" and "today" from the clock.
            dated = texts.where(texts.str.contains(r"\d", na=False))
            parsed = pd.to_datetime(dated, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, OverflowError, re.error) as error:
        raise refusal(f"the dates cannot be read as {pattern!r} ({error}).", "date_format") from None
    return parsed.astype("datetime64[us]")


def _guesses(samples: Iterable[str]) -> list[str]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guessed = [guess_datetime_format(text, dayfirst=first) for text in samples for first in (False, True)]
    # Nobody writes the year, then the day, then the month.
    patterns = [guess for guess in guessed if guess and not (guess.startswith("%Y") and guess.endswith("%m", 0, 8))]
    patterns = [pattern for pattern in patterns if not pattern.startswith("%Y%d")]
    swapped = [p.replace("%d", "\0").replace("%m", "%d").replace("\0", "%m") for p in patterns if p[:2] in "%d%m"]
    return list(dict.fromkeys([*patterns, *(p for p in swapped if "%d" in p and "%m" in p), *_UNGUESSED]))


def _infer(name: str, texts: pd.Series) -> tuple[pd.Series, str]:
    iso = texts.str.fullmatch(_ISO).astype(bool)
    readings = {"ISO8601": _parse(texts.where(iso), "ISO8601")}
    if not iso.all():
        others = texts[~iso & ~texts.str.fullmatch(r"\d+([.,]\d+)?").astype(bool)]
        samples = others.iloc[:: max(1, len(others) // 20)]
        patterns = [pattern for pattern in _guesses(samples) if _parse(samples, pattern).notna().any()]
        readings |= {pattern: _parse(texts, pattern) for pattern in patterns}
    best, *rivals = sorted(readings, key=lambda pattern: readings[pattern].isna().sum())
    _require_all(name, texts, readings[best])
    for rival in rivals:
        differs = readings[rival] != readings[best]
        if readings[rival].notna().all() and differs.any():
            raise refusal(
                f"in column {name!r}, {texts[differs].iloc[0]!r} could have the day or the month first. "
                f'Set `date_format: "{rival}"` or `date_format: "{best}"`.',
                "date_format",
            )
    return readings[best], best


def _require_all(name: str, texts: pd.Series, parsed: pd.Series) -> None:
    if parsed.isna().any():
        raise refusal(
            f"column {name!r} has values that do not read as dates: {listing(texts[parsed.isna()][:50], 4)}. "
            'Set `date_format` (a pattern such as "%d/%m/%y", or excel, epoch_seconds or epoch_milliseconds), '
            "or list them under `missing`.",
            "date_format",
        )
