"""Record what was loosened, and the changes in figures that are limited, watched or clear."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from reportgen.checks.changes import CHECK, ChangesOptions, report
from reportgen.checks.changes.comparison import compare
from reportgen.core.result import MINOR_SHARE, CheckResult, Measurement
from reportgen.data import Group, Inputs
from reportgen.errors import NotAssessed
from reportgen.results import CheckRecord, Measure, Results, joined
from reportgen.stats.estimates import Estimate, exact, undefined

SHARP_FALL = 0.05
_WATCHED = ("performance.roc_auc", "performance.r2")
_MOST_ROWS = 6


def run(result: CheckResult, inputs: Inputs, options: ChangesOptions) -> None:
    old, so_far = inputs.previous, inputs.so_far
    if old is None or so_far is None:
        raise NotAssessed(report.NO_PREVIOUS)
    own = CheckRecord(
        name="changes", title=CHECK.title, state="ran", options=options.model_dump(mode="json", exclude_defaults=True)
    )
    found = compare(old, new := replace(so_far, checks=(*so_far.checks, own)))
    for each in found.loosened:
        loosened = result.add("loosened", exact(1, 1), dataset=None, variant=each.name, says=report.loosened(each, old))
        result.alert(loosened, report.CONFIRM, max=0)
    shown, recorded = found.beyond_noise[:_MOST_ROWS], {}
    # If all that changed is a few rows, a change in a figure is a figure about them.
    few = 0 if found.beyond_noise else abs(old.subject.tables[0].rows - new.subject.tables[0].rows)
    for move in found.moves:
        key, name = move.new, f"{move.new.check}.{move.new.metric}"
        is_watched = name in _WATCHED and key.dataset == "test" and key.variant is None
        if name in options.limits or is_watched or move in shown:
            change = move.change.resting_on(few * (key.dataset == "test"))
            change = replace(change, bounds=None) if move.is_exact else change
            recorded[move] = _add(result, key, new, change, report.moved(move, new))
        if is_watched:
            result.alert(recorded[move], report.SHARP, min=-SHARP_FALL)
    for lost in _incomparable(old, new, options):
        _add(result, lost, new, undefined(report.NOT_SHOWN))
    report.write(result, old, new, found, {move: recorded[move] for move in shown})


def _incomparable(old: Results, new: Results, options: ChangesOptions) -> Iterator[Measure]:
    """Limited figures on sizeable groups that are withheld or no longer defined, which must not go by unnoticed."""
    for now in new.measures:
        before = old.measure_by_id.get(now.id)
        if before and now.segment is None and f"{now.check}.{now.metric}" in options.limits:
            is_lost = before.withheld or now.withheld or (now.value is None and before.value is not None)
            if is_lost and ((group := _group(now, new)) is None or group.share >= MINOR_SHARE):
                yield now


def _add(result: CheckResult, key: Measure, new: Results, change: Estimate, says: str = "") -> Measurement:
    place: dict[str, Any] = key.key_fields() | {"metric": f"{key.check}.{key.metric}", "group": _group(key, new)}
    del place["check"]
    aside = key.variant is not None or (key.dataset == "train" and key.check != "reidentification")
    return result.add(estimate=change, says=says, aside=aside, **place)


def _group(key: Measure, new: Results) -> Group | None:
    if key.attribute is None or key.group is None:
        return None
    parts: tuple[tuple[str, str], ...] = ((key.attribute, key.group),)
    if pair := new.subject.intersections.get(key.attribute):
        groups = (new.groups.get(name, ()) for name in pair)
        values = next((each for each in product(*groups) if joined(each) == key.group), (key.group, ""))
        parts = tuple(zip(pair, values, strict=True))
    people = replace(key, check="fairness", metric="people", feature=None, label=None, variant=None)
    size, everyone = new.measure_by_id.get(people.spelling()), new.subject.tables[0].rows
    rows = int(size.value or 0) if size else everyone
    return Group(parts, f"people with {key.attribute} {key.group}", rows, rows / everyone)
