"""The monitoring plan: judged on the production data where one is declared, and otherwise proposed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import Bound, Reading, Screen, Sheet
from reportgen.checks.monitoring.alerts import bound_of, excess
from reportgen.checks.monitoring.metrics import METRICS
from reportgen.checks.monitoring.options import PlanItem, picks
from reportgen.results import Figure, Row, Section, Sentence, Statement, Statements, Table
from reportgen.stats.estimates import exact, z_for
from reportgen.wording import count, in_sentence, limit_text, quoted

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


def judge_plan(sheet: Sheet, plan: Sequence[PlanItem]) -> None:
    """A period is usually too small to prove that it meets a threshold, so it counts only if it clearly breaks one."""
    wholes: dict[Reading, list[PlanItem]] = {}
    screens = []
    for item in plan:
        readings = _watched(sheet, item)
        if not readings:
            message = (
                f"The plan watches {in_sentence(_subject(item))}, but the production data give no such figure. "
                "measures.csv lists those there are."
            )
            sheet.cannot_assess(item.metric, message, dataset="production", **item.selectors)
        advice = f"The plan’s threshold is {_threshold(item)}, and {quoted(str(item.owner))} is to act."
        for reading in readings:
            if reading.key.period is None:
                wholes.setdefault(reading, []).append(item)
            else:
                bound = bound_of(reading, [item])
                screens.append(Screen(reading, bound.min, bound.max, advice))
    sheet.limits += [bound_of(reading, items) for reading, items in wholes.items()]
    planned = {each.reading: each for each in sorted(screens, key=excess)}
    sheet.screens[:] = [*(each for each in sheet.screens if each.reading not in planned), *planned.values()]


def _worst(bounds: Sequence[Bound], least: int) -> Reading | None:
    """The clearest breach, or else the estimate nearest to one."""
    z = z_for(len(bounds))
    shown = [bound for bound in bounds if bound.reading.estimate.n >= least] or bounds
    broken = [bound for bound in shown if excess(bound, z) > 0]
    if broken:
        return max(broken, key=lambda bound: excess(bound, z)).reading
    return max(shown, key=excess).reading if shown else None


def _where(reading: Reading) -> str:
    key = reading.key
    return ", ".join(filter(None, (key.period, key.feature, key.group and f"{key.attribute} {key.group}", key.label)))


def _results(sheet: Sheet, item: PlanItem, least: int) -> Row:
    bounds = [bound_of(reading, [item]) for reading in _watched(sheet, item)]
    whole = _worst([bound for bound in bounds if bound.reading.key.period is None], least)
    period = _worst([bound for bound in bounds if bound.reading.key.period], least)
    cells: list[str | Figure] = [reading.cell if reading else "–" for reading in (whole, period)]
    return (_subject(item), _threshold(item), *cells, (_where(worst) if (worst := period or whole) else "") or "–")


def declared(sheet: Sheet, inputs: Inputs, plan: Sequence[PlanItem], unit: str) -> Section:
    sheet.add("plan_items", exact(len(plan), len(plan)), dataset=None)
    duties = tuple(
        Statement(
            _subject(item),
            "declared",
            f"Kept {_threshold(item)}; checked every {item.every or unit}. {item.owner} acts: {item.action}",
            is_plain=True,
        )
        for item in plan
    )
    blocks: list[Table | Statements] = [Statements(duties)]
    answer = f"The plan watches {count(len(plan), 'thing')}. With no production data, it has not been judged yet."
    if inputs.production:
        answer = (
            f"The plan watches {count(len(plan), 'thing')}. All the production rows together must meet each threshold, "
            "and a period that breaks one beyond doubt is a concern."
        )
        columns = ("Watched", "Threshold", "All rows", "Worst period", "Where")
        rows = tuple(_results(sheet, item, inputs.min_people) for item in plan)
        note = "Where an item covers several inputs or groups, the worst is shown."
        blocks.append(Table("The plan against the production data", columns, rows, note, (1.2, 1, 1.2, 1.2, 1.4)))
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
