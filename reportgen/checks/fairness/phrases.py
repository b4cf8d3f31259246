"""Comparisons between two groups, in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reportgen.checks.base import Reading
from reportgen.wording import capital, in_sentence, quoted

if TYPE_CHECKING:
    from reportgen.inputs.task import Cut, Task

# Whom each rate is taken over, on which side, and whether it counts the model being right or wrong.
_RATES = {
    "tpr": ("outcome", 1, "right"),
    "fnr": ("outcome", 1, "wrong"),
    "tnr": ("outcome", 0, "right"),
    "fpr": ("outcome", 0, "wrong"),
    "precision": ("prediction", 1, "right"),
    "fdr": ("prediction", 1, "wrong"),
    "npv": ("prediction", 0, "right"),
    "for": ("prediction", 0, "wrong"),
}


def _who(reading: Reading) -> str:
    return reading.group.who if reading.group else "everyone"


def times_as_often(own: Reading, other: Reading, ratio: str, cut: Cut) -> str:
    if own is other:
        return f"{capital(_who(own))} were {cut.selected} most often"
    return f"{capital(_who(own))} were {cut.selected} {ratio} times as often as {_who(other)}"


def side_by_side(own: Reading, other: Reading, task: Task, cut: Cut) -> str:
    metric, label = own.key.metric, own.key.label
    both = f"{own.text} of {_who(own)} and {other.text} of {_who(other)}"
    if metric == "selection_rate":
        return f"{both} were {cut.selected}"
    if metric == "accuracy":
        return f"The model was right about {both}"
    if metric not in _RATES:
        about = f" for {quoted(label)}" if label else ""
        return (
            f"The {in_sentence(own.metric.title)}{about} was {own.text} for {_who(own)} and {other.text} "
            f"for {_who(other)}"
        )
    over, side, result = _RATES[metric]
    if over == "prediction":
        return f"Where the model predicted {quoted(label or task.class_words[side])}, it was {result} about {both}"
    if label and not side:
        return f"Among people not in class {quoted(label)}, the model put {both} in it"
    people = f"in class {quoted(label)}" if label else task.outcome_words[side]
    at_cut = f" at the cut-off for {quoted(cut.variant)}" if cut.variant else ""
    return f"Among people {people}, the model was {result}{at_cut} about {both}"
