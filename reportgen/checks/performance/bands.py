"""Observed against predicted by score band, and the curves drawn through those bands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks import outcomes
from reportgen.checks.base import Sheet
from reportgen.results import Block, Chart, Figure, Panel, Point, Series, Table
from reportgen.stats.estimates import exact, mean
from reportgen.stats.mass import Ints
from reportgen.stats.ranking import Ranking
from reportgen.wording import quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

CURVE_STEPS = 40
_MOST_CURVES = 6


def score_bands(sheet: Sheet, inputs: Inputs) -> Iterator[Block]:
    if inputs.task.kind == "regression":
        yield from _regression(sheet, inputs)
        return
    roc, precision, calibration, tables = [], [], [], []
    for label, order in outcomes.rankings(inputs.ranked(inputs.test), inputs.task):
        if order.rarer < inputs.min_people:
            continue
        # The table's bands are made of the curves' steps, so that no difference between the two singles anyone out.
        steps = order.merged(curve_steps(order, inputs, CURVE_STEPS))
        roc.append(Series(label or "", tuple(_roc(steps))))
        precision.append(Series(label or "", tuple(_precision_recall(steps))))
        table, points = _band_table(sheet, inputs, outcomes.calibration_bands(steps, inputs.min_people), label)
        calibration.append(Series(label or "", points))
        tables += [table] if label is None else []
    if roc and len(roc) <= _MOST_CURVES:
        is_probability = inputs.task.is_probability
        panels = (
            Panel(
                "lines", tuple(roc), "ROC", "share", "True positive rate", "False positive rate", "share", diagonal=True
            ),
            Panel("lines", tuple(precision), "Precision and recall", "share", "Precision", "Recall", "share"),
            Panel("lines", tuple(calibration), "Calibration", "share", "Observed", "Predicted", "share", diagonal=True)
            if is_probability
            else Panel("lines", tuple(calibration), "Outcomes by score", "share", "Observed", "Score"),
        )
        caption = "In the first two, a higher curve is better, and the diagonal is chance. "
        caption += "In the third, the diagonal is where predicted chances come true." if is_probability else ""
        yield Chart("The score at every cut-off", caption.strip(), panels)
    yield from tables


def curve_steps(order: Ranking, inputs: Inputs, most: int) -> Ints:
    """Bands that break at the headline cut-off, where the confusion table does."""
    known = inputs.tally(inputs.test).labelled
    split_at = None
    if inputs.task.kind == "binary" and known.decision is not None and known.score is not None:
        flagged = known.score[inputs.task.cut.is_positive(known.decision)]
        split_at = float(flagged.min()) if len(flagged) else None
    if split_at is not None:
        above = order.everyone[order.scores >= split_at].people
        split_at = split_at if min(above, order.people - above) >= inputs.min_people else None
    return order.bands(most, inputs.min_people, split_at=split_at)


def _roc(steps: Ranking) -> Iterator[Point]:
    yield Point(0.0, 0.0)
    found, false = (np.cumsum(side.w[::-1]) / side.weight for side in (steps.positives, steps.negatives))
    yield from (Point(float(x), float(y)) for x, y in zip(false, found, strict=True))


def _precision_recall(steps: Ranking) -> Iterator[Point]:
    found, flagged = np.cumsum(steps.positives.w[::-1]), np.cumsum(steps.everyone.w[::-1])
    yield from (Point(float(hit / found[-1]), float(hit / total)) for hit, total in zip(found, flagged, strict=True))


def _band_table(sheet: Sheet, inputs: Inputs, bands: Ranking, label: str | None) -> tuple[Table, tuple[Point, ...]]:
    task, points = inputs.task, []
    rows: list[tuple[str | Figure, ...]] = []
    as_given = task.orient(bands.scores)
    for index, (centre, given) in enumerate(zip(bands.scores, as_given, strict=True)):
        observed, variant = bands.positive_rate(index), f"band {index + 1}"
        predicted = sheet.add("band_predicted", exact(given, observed.n), label=label, variant=variant, aside=True)
        reading = sheet.add("band_rate", observed, label=label, variant=variant, aside=True)
        rows.append((str(index + 1), f"{observed.n:,}", predicted.bare, reading.cell))
        points.append(reading.point(float(centre if task.is_probability else given)))
    columns = ("Band", "People", "Mean score", f"Share with outcome {quoted(label or task.class_words[1])}")
    return Table("Observed outcomes by score band", columns, tuple(rows), widths=(1, 1, 1, 2), in_annex=True), tuple(
        points
    )


def _regression(sheet: Sheet, inputs: Inputs) -> Iterator[Block]:
    known = inputs.tally(inputs.test).labelled
    if known.score is None:
        return
    order = Ranking.of(known.score, np.ones(len(known), bool), known.mass)
    bands = order.bands(outcomes.CALIBRATION_BANDS, max(inputs.min_people, 20))
    centres, points = order.merged(bands).scores, []
    rows: list[tuple[str | Figure, ...]] = []
    for index, band in known.parts(bands[np.searchsorted(order.scores, known.score)]):
        assert band.label is not None
        variant, people = f"band {index + 1}", band.mass.people
        predicted = sheet.add("band_predicted", exact(centres[index], people), variant=variant, aside=True)
        observed = sheet.add("band_mean", mean(band.label, band.mass), variant=variant, aside=True)
        rows.append((str(index + 1), f"{people:,}", predicted.bare, observed.cell))
        points.append(observed.point(float(centres[index])))
    panel = Panel("lines", (Series("", tuple(points)),), "", "amount", "Mean outcome", "Mean prediction", diagonal=True)
    yield Chart(
        "Outcomes against predictions",
        "Each dot is a band of people. On the diagonal, predictions come true.",
        (panel,),
    )
    yield Table(
        "Outcomes by band of prediction",
        ("Band", "People", "Mean prediction", "Mean outcome"),
        tuple(rows),
        in_annex=True,
    )
