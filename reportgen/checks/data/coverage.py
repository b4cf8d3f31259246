"""Whether outcomes and joined columns are as complete for the refused as for the approved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.data.people import UNEVEN_COVERAGE
from reportgen.deferred import nw
from reportgen.results import Table
from reportgen.stats.disparity import range_across
from reportgen.stats.estimates import rate
from reportgen.stats.mass import Bools
from reportgen.wording import percent, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.tally import Tally

POOR_MATCH = 0.8
UNEVEN_MATCH = 0.1


def _by_decision(
    sheet: Sheet, inputs: Inputs, metric: str, people: Tally, hit: Bools, variant: str | None
) -> list[Reading]:
    if people.decision is None:
        return []
    decided = [(inputs.task.decisions[code], people.decision == code) for code in np.unique(people.decision)]
    return [
        sheet.add(metric, rate(hit[mask], people.mass[mask]), label=name, variant=variant, aside=True)
        for name, mask in decided
    ]


def _screen_spread(sheet: Sheet, inputs: Inputs, readings: list[Reading], what: str, most: float, advice: str) -> None:
    large = [reading for reading in readings if reading.estimate.n >= inputs.min_people]
    spread = range_across([reading.estimate for reading in large])
    if spread.value is not None:
        key, says = large[0].key, f"{what} differs by {percent(spread.value)} between decisions"
        reading = sheet.add(f"{key.metric}_range", spread, variant=key.variant, says=says, needs=large)
        sheet.screens.append(Screen(reading, max=most, advice=advice))


def labels_by_decision(sheet: Sheet, inputs: Inputs) -> Iterator[Table]:
    people = inputs.tally(inputs.test)
    if people.label is None or len(people.labelled) == len(people):
        return
    if readings := _by_decision(sheet, inputs, "label_coverage", people, ~np.isnan(people.label), None):
        if not inputs.labels_are_selective:
            advice = "Error rates rest on those with a known outcome, who are not typical."
            _screen_spread(sheet, inputs, readings, "The share whose outcome is known", UNEVEN_COVERAGE, advice)
        elif inputs.spec.data.labelled == "favourable_only":
            _check_side(sheet, inputs, people)
        rows = tuple((str(reading.key.label), reading.cell) for reading in readings)
        yield Table("Known outcomes by decision", ("Decision", "Outcome known"), rows)


def _check_side(sheet: Sheet, inputs: Inputs, people: Tally) -> None:
    assert people.label is not None and people.decision is not None
    is_known, is_favoured = ~np.isnan(people.label), inputs.task.cut.is_favourable(people.decision)
    favoured, others = (rate(is_known[side], people.mass[side]).value for side in (is_favoured, ~is_favoured))
    if favoured is not None and others and favoured < others / 2:
        message = (
            "The spec says that only those given the favourable decision have outcomes, but it is the others who do. "
            "`data.favourable` may name the wrong decision."
        )
        sheet.cannot_assess("favourable", message, dataset="test")


def joins(sheet: Sheet, inputs: Inputs) -> Iterator[Table]:
    for index, record in enumerate(inputs.joined):
        column = inputs.test.match_column(index)
        if not inputs.test.has(column):
            continue
        people = inputs.tally(inputs.test, {column: nw.col(column)}, scores=False)
        matched, variant = people.frame[column].to_numpy(bool), f"join {index + 1}" if index else None
        share = rate(matched, people.mass)
        says = f"{percent(share.value or 0)} of the test rows were found in {quoted(record.name)}"
        overall = sheet.add("match_rate", share, variant=variant, says=says)
        sheet.screens.append(Screen(overall, min=POOR_MATCH, advice="The rest have blanks for its columns."))
        readings = _by_decision(sheet, inputs, "match_rate", people, matched, variant)
        advice = "Rates among those matched are then distorted."
        _screen_spread(sheet, inputs, readings, f"The match rate in {quoted(record.name)}", UNEVEN_MATCH, advice)
        rows = (("Everyone", overall.cell), *((f"Decision {quoted(str(r.key.label))}", r.cell) for r in readings))
        yield Table(f"Test rows found in {quoted(record.name)}", ("People", "Match rate"), rows)
