"""Could the model's decisions feed back into the records that it learns from?"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from reportgen.checks import outcomes
from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.checks.feedback.options import FeedbackOptions
from reportgen.checks.feedback.section import courses, declared, shares_chart, shares_table, standing
from reportgen.checks.feedback.simulation import choose_pair, simulate
from reportgen.results import (
    Block,
    Metric,
    Section,
    Sentence,
    Statements,
)
from reportgen.stats.allocation import EFFORT

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

METRICS = {
    "recorded_rate": Metric("Recorded rate", "share", "The share recorded with the outcome.", reveals=outcomes.LABELS),
    "recorded_mean": Metric("Recorded mean", "amount", "The average recorded outcome.", reveals=outcomes.LABELS),
    "allocation_share": Metric(
        "Simulated share of attention",
        "share",
        "In a simulation of two groups of equal size, the share of attention on the one that starts with more records.",
        additive=False,
    ),
    "allocation_ratio": Metric(
        "Simulated attention ratio", "ratio", "That group’s simulated attention divided by the other’s.", additive=False
    ),
}


def run(inputs: Inputs, options: FeedbackOptions) -> Sheet:
    sheet = Sheet("feedback", METRICS)
    answer = [Sentence(standing(inputs, options))]
    blocks: list[Block] = [Statements(tuple(declared(options)))]
    try:
        pair = choose_pair(inputs, options)
    except NotAssessed as lack:
        if not any(statement.basis == "declared" for statement in declared(options)):
            raise
        sheet.cannot_assess("allocation_share", f"No loop was simulated. {lack}", holds_release=False, dataset="test")
    else:
        sheet.method = _METHOD.format(top=options.to_top * 100, even=options.exploration * 100)
        paths = simulate(sheet, inputs, pair, options)
        ruled_out = options.decisions_shape_labels is False and not inputs.labels_are_selective
        answer += [] if ruled_out else courses(pair, paths)
        blocks.append(replace(shares_table(pair, paths, options), in_annex=ruled_out))
        blocks.append(shares_chart(pair, paths, options))
    sheet.sections.append(
        Section(
            id="feedback",
            chapter="monitoring",
            check="feedback",
            title="Feedback loops",
            question="Could the model’s decisions shape the records that it later learns from?",
            answer=tuple(answer),
            blocks=tuple(blocks),
            cannot_show="Whether a loop exists, or how fast it runs. A simulation is no forecast for this model.",
            next_step=(
                "If decisions shape the records, keep some outcomes that they did not touch, and retrain on those."
            ),
        )
    )
    return sheet


_METHOD = (
    f"A simulation of expected values, which does not use the model. Each round, {EFFORT:.0f} units of attention are "
    "shared between two groups, and each unit adds records at its group’s rate in the test table. The "
    "proportional rule "
    "follows the records so far; the top-ranked rule first gives {top:g}% to the leader; exploration first spreads "
    "{even:g}% evenly. Intervals cover the uncertainty in the two rates, not in the assumptions."
)

CHECK = Check("feedback", "Feedback loops", FeedbackOptions, METRICS, run)
