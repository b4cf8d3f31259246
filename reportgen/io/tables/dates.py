"""Dates as people write them. One format must fit the whole column, and no other may fit with another meaning."""

import re
import warnings
from collections.abc import Iterable
from functools import partial

import narwhals as nw
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from reportgen.errors import listing
from reportgen.io.engines import Lazy, derive, is_large, summarise
from reportgen.io.tables.base import Step, refusal
from reportgen.io.tables.column_types import is_one_of
from reportgen.io.tables.numeric import USUAL_MARKERS, any_match

_COUNTS = {"excel": ("D", "1899-12-30"), "epoch_seconds": ("s", "unix"), "epoch_milliseconds": ("ms", "unix")}
_ISO = r"\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?|(19|20)\d\d(\d{4}(T.*)?)?"
_OFFSET = r"(\d:\d\d(?::\d\d(?:[.,]\d+)?)?|T\d{4,6}) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)( \d{4})?$"
_TIME_OF_DAY = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?|T\d{4,6}"
_MOST_DAYS = 100_000
# pandas guesses no format with a two-digit year, and cannot tell "May" from a short month name.
_UNGUESSED = ("%d-%b-%y", "%d %b %y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %Y", "%d%b%Y")


def read_dates(frame: Lazy, name: str, date_format: str | None) -> tuple[Lazy, list[Step]]:
    """A time stays as it was written, without its zone, so that it falls on the day that its writer saw."""
    kind = frame.collect_schema()[name]
    if kind == nw.Datetime:
        has_zone = getattr(kind, "time_zone", None) and not is_large(frame)
        return frame.with_columns(nw.col(name).dt.replace_time_zone(None)) if has_zone else frame, []
    used = date_format or _infer(
        name, summarise(frame, [name], partial(_days, name))["text"].unique().sort().to_pandas()
    )
    steps = [] if used == "ISO8601" else [Step(f"Read the dates in {name!r} as {used}")]
    return derive(frame, [name], partial(_dates, name, used)), steps


def _texts(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Without their zones, and null where blank."""
    if pa.types.is_floating(column.type):  # Arrow would write a count of milliseconds with an exponent.
        column = pa.chunked_array([pa.array(column.to_pandas().astype("string").str.removesuffix(".0"))])
    cells = column.cast(pa.string()).combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(cells.dictionary)
    if any_match(texts, ":|T"):
        texts = pc.replace_substring_regex(texts, _OFFSET, r"\1\2")
    return pa.DictionaryArray.from_arrays(
        cells.indices, pc.if_else(is_one_of(texts, ["", *USUAL_MARKERS]), None, texts)
    )


def _days(name: str, part: pa.Table) -> pa.Table:
    """The first and last text of each day, which are enough to tell the format."""
    texts = _texts(part[name]).dictionary.drop_null()
    days = pa.table({"day": pc.replace_substring_regex(texts, _TIME_OF_DAY, ""), "text": texts})
    ends = days.group_by("day", use_threads=False).aggregate([("text", "min"), ("text", "max")])[:_MOST_DAYS]
    return pa.table({"text": pa.chunked_array([*ends["text_min"].chunks, *ends["text_max"].chunks], pa.string())})


def _dates(name: str, pattern: str, part: pa.Table) -> pa.Table:
    cells = _texts(part[name])
    distinct = cells.dictionary.to_pandas()
    texts = distinct.dropna()
    parsed = _parse(texts, re.sub(r" ?(%z|%Z|(?<=%[SMf])Z)", "", pattern))
    if parsed.isna().any() and pattern not in _COUNTS:
        # Cells that a workbook stored as dates are in ISO form, however the typed ones are written.
        parsed = parsed.fillna(_parse(texts.where(texts.str.match(r"\d{4}-\d\d-\d\d")), "ISO8601"))
    _require_all(name, texts, parsed)
    return pa.table({name: pa.array(parsed.reindex(distinct.index), pa.timestamp("us")).take(cells.indices)})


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


def _infer(name: str, texts: pd.Series) -> str:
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
    return best


def _require_all(name: str, texts: pd.Series, parsed: pd.Series) -> None:
    if parsed.isna().any():
        raise refusal(
            f"column {name!r} has values that do not read as dates: {listing(texts[parsed.isna()][:50], 4)}. "
            'Set `date_format` (a pattern such as "%d/%m/%y", or excel, epoch_seconds or epoch_milliseconds), '
            "or list them under `missing`.",
            "date_format",
        )
