"""Why the definitions cannot all hold, worked through on this data's base rates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reportgen.checks.base import Reading, sentence
from reportgen.checks.fairness.comparison import Comparison
from reportgen.results import Block, Heading, Sentence
from reportgen.stats.estimates import Estimate, gap, rate, z_for
from reportgen.wording import percent

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_LARGE = 100
_GENERAL = (
    "Outcomes differ between groups here. So an imperfect model cannot give every group the same error rates, the same "
    "precision and the same selection rate at once. Someone has to choose which matters most for this decision."
)


class _Base(NamedTuple):
    who: str
    outcome: Estimate
    tpr: Reading
    fpr: Reading


def _large_groups(inputs: Inputs, comparison: Comparison) -> Iterator[_Base]:
    attribute = next(a for a in inputs.attributes if a.name == comparison.attribute)
    for (group, people), row in zip(inputs.tally(inputs.test).split(attribute), comparison.rows, strict=True):
        known, tpr, fpr = people.labelled, row.get("tpr"), row.get("fpr")
        if group.is_named and known.mass.people >= _LARGE and tpr and fpr and None not in (tpr.value, fpr.value):
            yield _Base(group.who, rate(np.asarray(known.label == 1), known.mass), tpr, fpr)


def why_not_all(inputs: Inputs, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    pairs = [pair for comparison in comparisons for pair in combinations(_large_groups(inputs, comparison), 2)]
    if not pairs:
        return

    def certain_gap(pair: tuple[_Base, _Base]) -> float:
        low, high = gap(pair[0].outcome, pair[1].outcome).interval(z_for(len(pairs)))
        return max(low, -high)

    widest = max(pairs, key=certain_gap)
    yield Heading("Can the definitions all hold?")
    if certain_gap(widest) <= 0:
        yield Sentence(
            "The definitions conflict only when outcomes differ between groups. The larger groups here show no clear "
            "difference in outcomes, so the definitions need not conflict."
        )
        return
    first, second = sorted(widest, key=lambda base: -base.outcome.n)
    tpr, fpr = first.tpr.value or 0.0, first.fpr.value or 0.0
    outcomes = [base.outcome.value or 0.0 for base in (first, second)]
    flagged = [tpr * share + fpr * (1 - share) for share in outcomes]
    if not (0 < fpr < tpr):
        yield Sentence(_GENERAL)
        return
    precision = [tpr * share / total for share, total in zip(outcomes, flagged, strict=True)]
    yield sentence(
        f"Not here. People {inputs.task.outcome_words[1]} make up {percent(outcomes[0])} of {first.who} and "
        f"{percent(outcomes[1])} of {second.who}. Suppose both groups had the first one’s error rates, "
        "which would meet "
        f"equalised odds. Then {percent(flagged[0])} and {percent(flagged[1])} of them would be predicted positive, "
        f"where demographic parity wants the same share; and those predictions would be right {percent(precision[0])} "
        f"and {percent(precision[1])} of the time, where predictive parity wants the same. Closing one gap opens "
        "another, so someone has to choose which matters most for this decision.",
        first.tpr,
        first.fpr,
        second.tpr,
        otherwise=_GENERAL,
    )
