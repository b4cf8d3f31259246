"""Divide a table into periods, with expressions that any engine can run."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING

from reportgen.checks.monitoring.options import Calendar, MonitoringOptions
from reportgen.deferred import nw, pd
from reportgen.errors import InputError, Problem

if TYPE_CHECKING:
    from reportgen.inputs.dataset import Dataset

MOST_PERIODS = 120
UNDATED = "undated"
_NEEDS_DATES = "This needs the date of each production row. Name that column in `data.time`."
PERIOD, MATURE, _DAY, _PLACE = (f"__rg_{name}" for name in ("period", "mature", "day", "place"))
_FREQUENCIES: dict[Calendar, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_SPELLINGS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q{quarter}", "year": "%Y"}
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


@dataclass(frozen=True)
class Timeline:
    dataset: Dataset
    """With each row's period code in PERIOD, and in MATURE whether its outcome has had time to be final."""
    names: tuple[str, ...] = ()
    """By code. None at all where the table is one undivided period."""
    times: tuple[int, ...] = ()
    """Where each period lies in time. Undated rows come last in `names`, and have no place here."""
    unit: str = "period"

    def when(self, period: str | None) -> str:
        """Such as `in November 2026`."""
        if period is None:
            return f"in the {self.dataset.name} data"
        return f"{'on' if self.unit == 'day' and period != UNDATED else 'in'} {spoken(period)}"


def bands(number: nw.Expr, edges: Iterable[float]) -> nw.Expr:
    """How many of the edges a number has reached. Each band includes its lower edge."""
    steps = [(number >= float(edge)).cast(nw.Int16) for edge in edges]
    return sum(steps[1:], steps[0]) if steps else number.is_null().cast(nw.Int16) * 0


def _with(dataset: Dataset, **columns: nw.Expr) -> Dataset:
    return replace(dataset, frame=dataset.frame.with_columns(**columns))


def undivided(dataset: Dataset) -> Timeline:
    return Timeline(_with(dataset, **{PERIOD: nw.lit(0, nw.Int16), MATURE: nw.lit(True)}))


def _refuse(message: str, option: str) -> InputError:
    return InputError(Problem(message, ("checks", "monitoring", option)))


def _check_count(periods: int) -> None:
    if periods > MOST_PERIODS:
        message = (
            f"This gives {periods:,} periods, and the limit is {MOST_PERIODS}. Choose a longer period, or keep the "
            "latest rows with the production table's row filter."
        )
        raise _refuse(message, "period")


def _dated(production: Dataset, time: str | None) -> tuple[Dataset, pd.DatetimeIndex, bool]:
    """The table with each row's day, the days that occur, and whether any row has none."""
    dataset, days = undivided(production).dataset, pd.Series()
    if time and production.has(time):
        when = nw.col(production.tidy(time)).dt
        year, month, day = (part.cast(nw.Float64) for part in (when.year(), when.month(), when.day()))
        # A day is the number YYYYMMDD, or 0 if blank, since engines differ in their arithmetic on dates.
        dataset = _with(dataset, **{_DAY: (year * 10_000 + month * 100 + day).fill_null(0).cast(nw.Int32)})
        days = dataset.distinct(_DAY)[_DAY].astype(int).sort_values()
    dates = pd.DatetimeIndex(pd.to_datetime(days[days > 0].astype(str).str.zfill(8), format="%Y%m%d"))
    return dataset, dates, len(dates) < len(days)


def _aged(dataset: Dataset, dates: pd.DatetimeIndex, options: MonitoringOptions) -> Dataset:
    if not options.maturity_days:
        return dataset
    if dates.empty:
        raise _refuse(_NEEDS_DATES, "maturity_days")
    last = (options.as_of or dates[-1].date()) - timedelta(options.maturity_days)
    return _with(dataset, **{MATURE: nw.col(_DAY).is_between(1, int(last.strftime("%Y%m%d")))})


def with_maturity(production: Dataset, time: str | None, options: MonitoringOptions) -> Dataset:
    dataset, dates, _ = _dated(production, time if options.maturity_days else None)
    return _aged(dataset, dates, options)


def divide(production: Dataset, time: str | None, options: MonitoringOptions) -> Timeline:
    dataset, dates, has_undated = _dated(production, time)
    if dates.empty and isinstance(options.period, str):
        raise _refuse(_NEEDS_DATES, "period")
    dataset = _aged(dataset, dates, options)
    if isinstance(options.period, int):
        return _by_rows(dataset, None if dates.empty else time, options.period)
    if dates.empty:
        return Timeline(dataset)
    return _by_calendar(dataset, dates, options.period or _natural(dates), has_undated=has_undated)


def _natural(dates: pd.DatetimeIndex) -> Calendar:
    spans = {unit: dates.to_period(frequency).nunique() for unit, frequency in _FREQUENCIES.items()}
    preferred: tuple[Calendar, ...] = ("month", "week", "quarter", "day")
    return next((unit for unit in preferred if 3 <= spans[unit] <= 36), "day" if spans["day"] < 3 else "year")


def _by_calendar(dataset: Dataset, dates: pd.DatetimeIndex, unit: Calendar, *, has_undated: bool) -> Timeline:
    periods = dates.to_period(_FREQUENCIES[unit])
    _check_count(periods.nunique())
    firsts, day = dates[~periods.duplicated()], nw.col(_DAY)
    code = bands(day, firsts[1:].strftime("%Y%m%d").astype(int)) + (day == 0).cast(nw.Int16) * len(firsts)
    names = [first.strftime(_SPELLINGS[unit]).format(quarter=first.quarter) for first in firsts]
    times = tuple(period.ordinal for period in periods.unique())
    return Timeline(_with(dataset, **{PERIOD: code}), (*names, *[UNDATED] * has_undated), times, unit)


def _by_rows(dataset: Dataset, time: str | None, size: int) -> Timeline:
    """In order of time, or else of the file. A last period under half the size joins the one before."""
    from reportgen.inputs.engines import ROW

    periods = max((dataset.rows + size // 2) // size, 1)
    _check_count(periods)
    frame = dataset.frame.with_row_index(ROW) if isinstance(dataset.frame, nw.DataFrame) else dataset.frame
    order = [_DAY, dataset.tidy(time), ROW] if time else [ROW]
    numbered = replace(dataset, frame=frame.with_row_index(_PLACE, order_by=order))
    starts = range(0, periods * size, size)
    names = tuple(f"rows {start + 1}-{end}" for start, end in zip(starts, [*starts[1:], dataset.rows], strict=True))
    code = (nw.col(_PLACE) // size).clip(upper_bound=periods - 1)
    return Timeline(_with(numbered, **{PERIOD: code}), names, tuple(range(periods)))
