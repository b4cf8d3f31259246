"""What the pack says of the monitoring plan, or of the thresholds proposed in its place."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from reportgen.checks.monitoring import METRICS, PlanItem
from reportgen.checks.monitoring.plan import Proposal, bounds_of, worst_of
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.inputs import Inputs
from reportgen.results import Block, Row, Statement, Statements, Table
from reportgen.text.words import capital, count, in_sentence, limit_text, quoted, series, spoken


def unmeasured(item: PlanItem) -> str:
    subject = in_sentence(_subject(item))
    return (
        f"The plan watches {subject}, but the production data give no such figure. measures.csv lists those there are."
    )


def unowned(item: PlanItem) -> str:
    return f"The plan watches {in_sentence(_subject(item))}, but does not yet say who acts and what they do."


def _subject(item: PlanItem) -> str:
    narrowed = ", ".join(f"{name} {quoted(value)}" for name, value in item.selectors.items())
    return METRICS[item.metric].title + (f" ({narrowed})" if narrowed else "")


def declared_plan(result: CheckResult, inputs: Inputs, plan: Sequence[PlanItem], unit: str) -> None:
    def duty(item: PlanItem) -> Statement:
        threshold = capital(limit_text(*item.ends(METRICS[item.metric]), METRICS[item.metric].unit))
        text = f"{threshold}, checked every {item.every or unit}. Who acts: {item.owner}. Action: {item.action}"
        return Statement(_subject(item), "declared", text, is_plain=True)

    def outcome(item: PlanItem) -> Row:
        whole, period = (worst_of(bounds, inputs.min_people) for bounds in bounds_of(result, item))
        where: list[Any] = []
        if worst := period or whole:
            key = worst.key
            feature, when = key.feature and inputs.called(key.feature), key.period and spoken(key.period)
            where = [feature, worst.group and worst.who, key.label, when]
        return _subject(item), ", ".join(filter(None, where)) or "–", *(m.cell if m else "–" for m in (period, whole))

    blocks: list[Block] = [Statements(tuple(map(duty, plan)))]
    state = "With no production data, it has not been judged yet."
    if inputs.production:
        state = "All the production rows together must meet each threshold, and no single period may cross one."
        columns = ("Watched", "Worst case", "Worst period", "All rows")
        note = "Where an item covers several inputs or groups, the worst is shown."
        blocks.append(
            Table("The plan against the production data", columns, tuple(map(outcome, plan)), note, (1.5, 1.5, 1, 1))
        )
    answer = f"The plan watches {count(len(plan), 'thing')}. {state}"
    _plan(result, answer, blocks, "Whether anyone looked, or acted.", "Keep a record of each alert and what was done.")


def proposed_plan(result: CheckResult, rows: int, proposals: Sequence[Proposal], unequal: Sequence[str]) -> None:
    def line(metric: str, attribute: str | None, ends: Sequence[Measurement | None]) -> Row:
        titles = {"drift": "Drift of each input", "score_drift": "Drift of the model’s output"}
        title = titles.get(metric, METRICS[metric].title) + (f" by {attribute}" if attribute else "")
        return title, f"`{metric}`", *(end.bare if end else "–" for end in ends)

    note = (
        f"Impact ratios by {series(unequal)} are already under four-fifths: deal with that, and watch `gap_widening`."
    )
    columns, lines = ("Watch", "Metric", "Act below", "Act above"), tuple(line(*each) for each in proposals)
    _plan(
        result,
        "The spec sets out no plan that can be judged. These thresholds are a proposal, which nobody has adopted: a "
        f"period of {count(rows)} like those tested would seldom cross them by chance.",
        [Table("Proposed thresholds", columns, lines, note * bool(unequal), (2, 1.4, 1, 1))] if lines else [],
        "What is tolerable. The thresholds mark a change from the test data, not an acceptable level.",
        "Choose thresholds, and declare each with who acts and what they do in `checks.monitoring.plan`.",
    )


def _plan(result: CheckResult, answer: str, blocks: Sequence[Block], cannot_show: str, next_step: str) -> None:
    question = "What is watched after release, at what threshold, and who acts?"
    section = partial(result.section, title="The monitoring plan", id="monitoring-plan" if result.sections else "")
    section(question, [answer], blocks, cannot_show=cannot_show, next_step=next_step)
