"""Divide a table into periods, with expressions that any engine can run."""

from __future__ import annotations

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
PERIOD, MATURE, _DAY, _ROW, _PLACE = (f"__rg_{name}" for name in ("period", "mature", "day", "row", "place"))
_FREQUENCIES: dict[Calendar, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_SPELLINGS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q{quarter}", "year": "%Y"}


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
        """Completes "in ..."."""
        return "the undated rows" if period == UNDATED else period or f"the {self.dataset.name} data"


def bands(number: nw.Expr, edges: Iterable[float]) -> nw.Expr:
    """How many of the edges a number has reached. Each band includes its lower edge."""
    steps = [(number >= float(edge)).cast(nw.Int16) for edge in edges]
    return sum(steps[1:], steps[0]) if steps else number.is_null().cast(nw.Int16) * 0


def _with(dataset: Dataset, **columns: nw.Expr) -> Dataset:
    return replace(dataset, frame=dataset.frame.with_columns(**columns))


def undivided(dataset: Dataset) -> Timeline:
    return Timeline(_with(dataset, **{PERIOD: nw.lit(0), MATURE: nw.lit(True)}))


def _refuse(message: str, option: str) -> InputError:
    return InputError(Problem(message, ("checks", "monitoring", option)))


def _check_count(periods: int) -> None:
    if periods > MOST_PERIODS:
        message = (
            f"This gives {periods:,} periods, and the limit is {MOST_PERIODS}. Choose a longer period, or keep the "
            "latest rows with the production table's row filter."
        )
        raise _refuse(message, "period")


def divide(production: Dataset, time: str | None, options: MonitoringOptions) -> Timeline:
    dataset, days = undivided(production).dataset, pd.Series()
    if time and production.has(time):
        when = nw.col(time).dt
        year, month, day = (part.cast(nw.Float64) for part in (when.year(), when.month(), when.day()))
        # A day is the number YYYYMMDD, or 0 if blank, since engines differ in their arithmetic on dates.
        dataset = _with(dataset, **{_DAY: (year * 10_000 + month * 100 + day).fill_null(0)})
        days = dataset.distinct(_DAY)[_DAY].astype(int).sort_values()
    dates = pd.DatetimeIndex(pd.to_datetime(days[days > 0].astype(str).str.zfill(8), format="%Y%m%d"))
    for option in ("period", "maturity_days"):
        if dates.empty and getattr(options, option) and not (option == "period" and isinstance(options.period, int)):
            raise _refuse("This needs the date of each production row. Name that column in `data.time`.", option)
    if options.maturity_days:
        last = (options.as_of or dates[-1].date()) - timedelta(options.maturity_days)
        dataset = _with(dataset, **{MATURE: nw.col(_DAY).is_between(1, int(last.strftime("%Y%m%d")))})
    if isinstance(options.period, int):
        return _by_rows(dataset, None if dates.empty else time, options.period)
    if dates.empty:
        return Timeline(dataset)
    return _by_calendar(dataset, dates, options.period or _natural(dates), has_undated=len(dates) < len(days))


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
    periods = max((dataset.rows + size // 2) // size, 1)
    _check_count(periods)
    frame, order = dataset.frame, [_DAY, time] if time else []
    if isinstance(frame, nw.DataFrame):
        frame, order = frame.with_row_index(_ROW), [*order, _ROW]
    if not order:
        raise _refuse("This table has no order of rows. Name the column of dates in `data.time`.", "period")
    numbered = replace(dataset, frame=frame.with_row_index(_PLACE, order_by=order))
    starts = range(0, periods * size, size)
    names = tuple(f"rows {start + 1}-{end}" for start, end in zip(starts, [*starts[1:], dataset.rows], strict=True))
    code = (nw.col(_PLACE) // size).clip(upper_bound=periods - 1)
    return Timeline(_with(numbered, **{PERIOD: code}), names, tuple(range(periods)))
