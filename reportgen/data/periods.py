"""Divide a table into periods, and say which of its outcomes are final and typical."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import banded
from reportgen.data.dataset import COUNT, Dataset
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError
from reportgen.spec.limits import Calendar, PeriodOptions
from reportgen.stats.weights import Ints
from reportgen.text.words import PERIOD_SPELLINGS, UNDATED, spoken

MOST_PERIODS = 120
_NEEDS_DATES = "This needs the date of each production row. Name that column in `data.time`."
PERIOD, MATURE, _DAY, _PLACE = (f"__rg_{name}" for name in ("period", "mature", "day", "place"))
_FREQUENCIES: dict[Calendar, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}

# How often outcomes are known for the worst-covered part, relative to the best.
NEXT_TO_NONE, NEARLY_ALL = 0.1, 0.8
_TELLING = 30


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


def _with(dataset: Dataset, **columns: nw.Expr) -> Dataset:
    return replace(dataset, frame=dataset.frame.with_columns(**columns))


def undivided(dataset: Dataset) -> Timeline:
    return Timeline(_with(dataset, **{PERIOD: nw.lit(0, nw.Int16), MATURE: nw.lit(True)}))


def _refuse(message: str, option: str) -> InputError:
    return InputError(message, key=("checks", "monitoring", option))


def _check_count(periods: int) -> None:
    if periods > MOST_PERIODS:
        message = (
            f"This gives {periods:,} periods, and the limit is {MOST_PERIODS}. Choose a longer period, or keep the "
            "latest rows with the production table's row filter."
        )
        raise _refuse(message, "period")


def day_number(dataset: Dataset, time: str) -> nw.Expr:
    """Each row's day as the number YYYYMMDD, since engines differ in their arithmetic on dates and in time zones."""
    when = nw.col(dataset.tidy(time)).dt
    year, month, day = (part.cast(nw.Float64) for part in (when.year(), when.month(), when.day()))
    return year * 10_000 + month * 100 + day


def _dated(production: Dataset, time: str | None) -> tuple[Dataset, pd.DatetimeIndex, bool]:
    """The table with each row's day, the days that occur, and whether any row has none."""
    dataset, days = undivided(production).dataset, pd.Series()
    if time and production.has(time):
        dataset = _with(dataset, **{_DAY: day_number(production, time).fill_null(0).cast(nw.Int32)})
        days = dataset.distinct(_DAY)[_DAY].astype(int).sort_values()
    dates = pd.DatetimeIndex(pd.to_datetime(days[days > 0].astype(str).str.zfill(8), format="%Y%m%d"))
    return dataset, dates, len(dates) < len(days)


def _aged(dataset: Dataset, dates: pd.DatetimeIndex, options: PeriodOptions) -> Dataset:
    if not options.maturity_days:
        return dataset
    if dates.empty:
        raise _refuse(_NEEDS_DATES, "maturity_days")
    last = (options.as_of or dates[-1].date()) - timedelta(options.maturity_days)
    return _with(dataset, **{MATURE: nw.col(_DAY).is_between(1, int(last.strftime("%Y%m%d")))})


def divide(production: Dataset, time: str | None, options: PeriodOptions) -> Timeline:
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
    # An undated row has day 0, and the last code.
    code = banded(day, list(firsts.strftime("%Y%m%d").astype(int)), [len(firsts), *range(len(firsts))])
    names = [first.strftime(PERIOD_SPELLINGS[unit]).format(quarter=first.quarter) for first in firsts]
    times = tuple(period.ordinal for period in periods.unique())
    return Timeline(_with(dataset, **{PERIOD: code}), (*names, *[UNDATED] * has_undated), times, unit)


def _by_rows(dataset: Dataset, time: str | None, size: int) -> Timeline:
    """In order of time, or else of the file. A last period under half the size joins the one before."""
    from reportgen.io.engines import ROW

    if dataset.has(COUNT):
        raise _refuse("A table of counts has no order of people to cut into periods. Use a calendar period.", "period")
    periods = max((dataset.rows + size // 2) // size, 1)
    _check_count(periods)
    frame = dataset.frame.with_row_index(ROW) if isinstance(dataset.frame, nw.DataFrame) else dataset.frame
    order = [_DAY, dataset.tidy(time), ROW] if time else [ROW]
    numbered = replace(dataset, frame=frame.with_row_index(_PLACE, order_by=order))
    starts = range(0, periods * size, size)
    names = tuple(f"rows {start + 1}-{end}" for start, end in zip(starts, [*starts[1:], dataset.rows], strict=True))
    code = (nw.col(_PLACE) // size).clip(upper_bound=periods - 1)
    return Timeline(_with(numbered, **{PERIOD: code}), names, tuple(range(periods)))


def mature(inputs: Inputs, dataset: Dataset, by: Mapping[str, nw.Expr], *, scores: bool) -> Cells:
    """Without the outcomes that are not yet final."""
    people = inputs.cells(dataset, {**by, MATURE: nw.col(MATURE)}, scores=scores)
    is_mature = people.source[MATURE].to_numpy(bool)[people.positions]
    return replace(people, label=None if people.label is None else np.where(is_mature, people.label, np.nan))


def by_period(inputs: Inputs, dataset: Dataset, by: Mapping[str, nw.Expr] = {}, *, scores: bool) -> Cells:
    """With each cell's period among its groups."""
    people = mature(inputs, dataset, {**by, PERIOD: nw.col(PERIOD)}, scores=scores)
    return replace(people, groups={**people.groups, PERIOD: people.source[PERIOD].to_numpy(np.int64)[people.positions]})


def _coverage(people: Cells, codes: Ints) -> dict[int, float]:
    """How often the outcome is known under each code, relative to the code under which it is known most."""
    if people.label is None:
        return {}
    rows, known = (np.bincount(codes, people.weights.n * keep) for keep in (True, ~np.isnan(people.label)))
    shares = {int(code): float(known[code] / rows[code]) for code in np.flatnonzero(rows)}
    best = max((share for code, share in shares.items() if rows[code] >= min(_TELLING, rows.max())), default=0)
    return {code: share / best for code, share in shares.items()} if best else {}


def still_arriving(people: Cells, timeline: Timeline) -> list[str]:
    """The latest periods, if they have some outcomes but clearly fewer than an earlier one has."""
    shares = _coverage(people, people.groups[PERIOD])
    latest = takewhile(lambda code: shares.get(code, 0) < NEARLY_ALL, reversed(range(len(timeline.times))))
    return [timeline.names[code] for code in sorted(latest) if shares.get(code)]


def evenness(people: Cells, decisions: Ints | None) -> float:
    """The coverage of the worst-covered decision. In use, often only the approved ever get an outcome."""
    if decisions is None:
        return 1.0
    rows = np.bincount(decisions, people.weights.n)
    return min((share for code, share in _coverage(people, decisions).items() if rows[code] >= _TELLING), default=1.0)
