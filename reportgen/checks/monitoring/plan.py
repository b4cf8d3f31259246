"""The monitoring plan: judged on the production data where one is declared, and otherwise proposed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from reportgen.checks.base import Bound, Gap, Reading, Sheet
from reportgen.checks.deciding import input_name
from reportgen.checks.monitoring.alerts import bound_of, clearly_broken, excess
from reportgen.checks.monitoring.metrics import METRICS
from reportgen.checks.monitoring.options import PlanItem, picks
from reportgen.checks.monitoring.periods import spoken
from reportgen.results import Figure, Key, Row, Section, Sentence, Statement, Statements, Table
from reportgen.stats.estimates import exact
from reportgen.wording import capital, count, in_sentence, limit_text, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


def _subject(item: PlanItem) -> str:
    narrowed = ", ".join(f"{name} {quoted(value)}" for name, value in item.selectors.items())
    return METRICS[item.metric].title + (f" ({narrowed})" if narrowed else "")


def _threshold(item: PlanItem) -> str:
    metric = METRICS[item.metric]
    is_size = metric.worse == "size" and item.min is None and (item.max or 0) > 0
    return limit_text(-(item.max or 0) if is_size else item.min, item.max, metric.unit)


def _watched(sheet: Sheet, item: PlanItem) -> list[Reading]:
    """Everyone's figure where there is one, unless the item names an attribute or a group."""
    found = [r for r in sheet.readings if r.key.metric == item.metric and picks(item, r.key)]
    return [reading for reading in found if reading.group is None] or found


def _bounds(sheet: Sheet, item: PlanItem) -> tuple[list[Bound], list[Bound]]:
    """On the whole table, and on its periods."""
    bounds = [bound_of(reading, [item]) for reading in _watched(sheet, item)]
    return [b for b in bounds if b.reading.key.period is None], [b for b in bounds if b.reading.key.period]


def judge_plan(sheet: Sheet, plan: Sequence[PlanItem], least: int) -> None:
    """A period is usually too small to prove that it meets a threshold, so it is judged only if it clearly does not."""
    judged: dict[Reading, list[PlanItem]] = defaultdict(list)
    planned = {reading for item in plan for reading in _watched(sheet, item)}
    for item in plan:
        wholes, periods = _bounds(sheet, item)
        if not wholes:
            message = (
                f"The plan watches {in_sentence(_subject(item))}, but the production data give no such figure. "
                "measures.csv lists those there are."
            )
            key = Key(check=sheet.check, metric=item.metric, dataset="production", **item.selectors)
            sheet.gaps.append(Gap(key, message))
        broken = clearly_broken(periods, least)
        # An average that hides a bad period must not be shown as a pass.
        failed = {replace(bound.reading.key, period=None) for bound in broken}
        for bound in (*broken, *(whole for whole in wholes if whole.reading.key not in failed)):
            judged[bound.reading].append(item)
    sheet.limits += [bound_of(reading, items) for reading, items in judged.items()]
    sheet.screens[:] = [screen for screen in sheet.screens if screen.reading not in planned]


def _worst(bounds: Sequence[Bound], least: int) -> Reading | None:
    """The largest clear breach, or else the estimate nearest to one."""
    among = clearly_broken(bounds, least) or [bound for bound in bounds if bound.reading.estimate.n >= least] or bounds
    return max(among, key=excess).reading if among else None


def _where(inputs: Inputs, reading: Reading) -> str:
    key = reading.key
    what = key.feature and input_name(inputs, key.feature), reading.group.who if reading.group else None, key.label
    return ", ".join(filter(None, (*what, key.period and spoken(key.period))))


def _results(sheet: Sheet, inputs: Inputs, item: PlanItem) -> Row:
    whole, period = (_worst(bounds, inputs.min_people) for bounds in _bounds(sheet, item))
    cells: list[str | Figure] = [reading.cell if reading else "–" for reading in (period, whole)]
    worst = period or whole
    return (_subject(item), (_where(inputs, worst) if worst else "") or "–", *cells)


def declared(sheet: Sheet, inputs: Inputs, plan: Sequence[PlanItem], unit: str) -> Section:
    sheet.add("plan_items", exact(len(plan), len(plan)), dataset=None)
    duties = tuple(
        Statement(
            _subject(item),
            "declared",
            f"{capital(_threshold(item))}, checked every {item.every or unit}. Who acts: {item.owner}. "
            f"Action: {item.action}",
            is_plain=True,
        )
        for item in plan
    )
    blocks: list[Table | Statements] = [Statements(duties)]
    answer = f"The plan watches {count(len(plan), 'thing')}. With no production data, it has not been judged yet."
    if inputs.production:
        answer = (
            f"The plan watches {count(len(plan), 'thing')}. All the production rows together must meet each threshold, "
            "and no single period may break one beyond doubt."
        )
        columns = ("Watched", "Worst case", "Worst period", "All rows")
        rows = tuple(_results(sheet, inputs, item) for item in plan)
        note = "Where an item covers several inputs or groups, the worst is shown."
        blocks.append(Table("The plan against the production data", columns, rows, note, (1.5, 1.5, 1, 1)))
    return plan_section(
        answer, blocks, "Whether anyone looked, or acted.", "Keep a record of each alert and what was done."
    )


def plan_section(answer: str, blocks: Sequence[Table | Statements], cannot_show: str, next_step: str) -> Section:
    return Section(
        id="monitoring-plan",
        chapter="monitoring",
        check="monitoring",
        title="The monitoring plan",
        question="What is watched after release, at what threshold, and who acts?",
        answer=(Sentence(answer),),
        blocks=tuple(blocks),
        cannot_show=cannot_show,
        next_step=next_step,
    )
