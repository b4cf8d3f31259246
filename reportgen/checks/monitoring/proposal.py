"""Thresholds to start a plan from, where none is declared."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, Sheet
from reportgen.checks.fairness.definitions import FOUR_FIFTHS
from reportgen.checks.monitoring.alerts import SERIOUS, serious_move
from reportgen.checks.monitoring.drift import SOME_DRIFT
from reportgen.checks.monitoring.metrics import METRICS
from reportgen.checks.monitoring.plan import plan_section
from reportgen.results import Figure, Row, Section, Table
from reportgen.stats.drift import BINS, psi_by_chance
from reportgen.stats.estimates import Estimate, exact, z_for
from reportgen.wording import count, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

USUAL_PERIOD_ROWS = 1_000
_PERIODS_PLANNED = 24
# A smaller group's ratio swings so much in one period that a threshold to suit it would catch nothing.
_STEADY_SHARE, _STEADY_ROWS = 0.1, 100


def _ends(released: Reading, rows: float) -> tuple[float | None, float | None]:
    """The range that a period of `rows` people like those tested seldom leaves, or a serious step if that is more."""
    estimate, value = released.estimate, released.value or 0.0
    tested = released.group.rows / released.group.share if released.group else estimate.n
    stretch = z_for(_PERIODS_PLANNED) / z_for() * math.sqrt(1 + tested / rows)
    low, high = (value + (end - value) * stretch for end in estimate.interval())
    floor, ceiling = serious_move(released, value, value) if released.key.metric in SERIOUS else (FOUR_FIFTHS, None)
    return None if floor is None else min(floor, low), None if ceiling is None else max(ceiling, high)


def proposed(sheet: Sheet, inputs: Inputs, release: Sequence[Reading], rows: int) -> Section:
    def line(
        title: str, metric: str, ends: Sequence[float | None], basis: Estimate, attribute: str | None = None
    ) -> Row:
        cells: list[str | Figure] = []
        for side, end in zip(("min", "max"), ends, strict=True):
            if end is None or end <= 0 or (METRICS[metric].unit == "share" and end >= 1):
                cells.append("–")
                continue
            # Two digits are all that a proposal deserves, and too few to give back the figure behind it.
            threshold = replace(exact(float(f"{end:.2g}"), basis.n), fewest=basis.fewest)
            cells.append(sheet.add(f"proposed_{metric}", threshold, attribute=attribute, variant=side, aside=True).bare)
        return (title, f"`{metric}`", *cells)

    tested = inputs.tally(inputs.test).mass
    lines, unequal = [], []
    for metric, title, things in (
        ("drift", "Drift of each input", len(inputs.features)),
        ("score_drift", "Drift of the model’s output", int(inputs.spec.model is not None)),
    ):
        if things:
            chance = psi_by_chance(BINS, rows, tested.effective, z_for(_PERIODS_PLANNED * things))
            lines.append(line(title, metric, (None, max(chance, SOME_DRIFT)), exact(0, tested.people)))
    known = [reading for reading in release if reading.value is not None and reading.key.label is None]
    for reading in (r for r in known if r.key.metric in SERIOUS and r.group is None):
        lines.append(line(reading.metric.title, reading.key.metric, _ends(reading, rows), reading.estimate))
    for name in (attribute.name for attribute in inputs.attributes):
        ratios = [r for r in known if r.key.metric == "impact_ratio" and r.key.attribute == name]
        steady = [r for r in ratios if r.group and r.group.share >= _STEADY_SHARE and r.group.rows >= _STEADY_ROWS]
        # A threshold set under an existing gap would read as approval of it.
        if any((reading.value or 0) < FOUR_FIFTHS for reading in steady):
            unequal.append(name)
        elif len(steady) > 1:
            lowest = min(steady, key=lambda reading: _ends(reading, rows)[0] or 0)
            lines.append(line(f"Impact ratio by {name}", "impact_ratio", _ends(lowest, rows), lowest.estimate, name))
    answer = (
        "The spec sets out no plan that can be judged. These thresholds are a proposal, which nobody has adopted: a "
        f"period of {count(rows)} like those tested would seldom cross them by chance."
    )
    note = (
        f"Impact ratios by {series(unequal)} are already under four-fifths: deal with that, and watch `gap_widening`."
    )
    columns = ("Watch", "Metric", "Act below", "Act above")
    return plan_section(
        answer,
        [Table("Proposed thresholds", columns, tuple(lines), note * bool(unequal), (2, 1.4, 1, 1))] if lines else [],
        "What is tolerable. The thresholds mark a change from the test data, not an acceptable level.",
        "Choose thresholds, and declare each with who acts and what they do in `checks.monitoring.plan`.",
    )
