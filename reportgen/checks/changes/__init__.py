"""What changed since the last release?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from reportgen.checks import NAMES, load_check
from reportgen.checks.base import MINOR_SHARE, Check, NotAssessed, Reading, Screen, Sheet
from reportgen.checks.changes.comparison import Comparison, Move, compare, describe
from reportgen.results import Block, CheckRecord, Measure, Metric, Results, Section, Sentence, Table, row
from reportgen.spec.limits import CheckOptions
from reportgen.stats.estimates import Estimate, exact, undefined
from reportgen.wording import count, figure, in_sentence, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Group

SHARP_FALL = 0.05
_WATCHED = ("performance.roc_auc", "performance.r2")
_MOST_ROWS = 6


def _change_in(metric: Metric) -> Metric:
    unit = "points" if metric.unit == "share" else "number" if metric.unit in ("ratio", "p") else metric.unit
    meaning = f"This release’s {in_sentence(metric.title)} minus the last one’s."
    return Metric(
        f"Change in {in_sentence(metric.title)}",
        unit,
        meaning,
        "lower" if metric.worse == "lower" else "higher",
        additive=False,
    )


METRICS = {
    "loosened": Metric(
        "Looser scrutiny", "count", "1 for each way in which this release is judged more leniently.", headcount=True
    ),
    **{
        f"{name}.{metric}": _change_in(about)
        for name in NAMES
        if name not in ("changes", "baseline")
        for metric, about in load_check(name).metrics.items()
    },
}


class ChangesOptions(CheckOptions):
    """What changed since the `previous` pack. Limit a change in any measure as `performance.roc_auc: {min: -0.01}`."""


def run(inputs: Inputs, options: ChangesOptions) -> Sheet:
    old, so_far = inputs.previous, inputs.so_far
    if old is None or so_far is None:
        raise NotAssessed("There is no earlier release to compare with. Set `previous` to its pack.")
    own = CheckRecord(
        name="changes", title=CHECK.title, state="ran", options=options.model_dump(mode="json", exclude_defaults=True)
    )
    new = replace(so_far, checks=(*so_far.checks, own))
    sheet, found = Sheet("changes", METRICS, method=_METHOD), compare(old, new)
    for name, text in found.loosened.items():
        reading = sheet.add("loosened", exact(1, 1), dataset=None, variant=name, says=text)
        sheet.screens.append(Screen(reading, max=0, advice="Someone should confirm that this was meant."))
    shown = found.beyond_noise[:_MOST_ROWS]
    readings = {}
    # If all that changed is a few rows, a change in a figure is a figure about them.
    few = 0 if found.beyond_noise else abs(old.subject.tables[0].rows - new.subject.tables[0].rows)
    for move in found.moves:
        if few and move.new.dataset == "test":
            move = replace(move, change=replace(move.change, fewest=few))
        name = f"{move.new.check}.{move.new.metric}"
        is_watched = name in _WATCHED and move.new.dataset == "test" and move.new.variant is None
        if name in options.limits or is_watched or any(move is each for each in shown):
            readings[move.new.id] = reading = _add(sheet, move, new)
            if is_watched:
                sheet.screens.append(Screen(reading, min=-SHARP_FALL, advice="That is a sharp fall."))
    for lost in _incomparable(old, new, options):
        _reading(sheet, lost, new, undefined("one of the two packs does not show the figure"))
    moved = tuple(row(describe(m.new, new), *before_and_now(m, new), readings[m.new.id].cell) for m in shown)
    blocks: list[Block] = [Table("Inputs", ("Input", "Since the last release"), tuple(found.inputs), widths=(1, 4))]
    if moved:
        rest = len(found.beyond_noise) - len(moved)
        note = f"`reportgen diff` lists {rest:,} more." if rest else ""
        blocks.append(
            Table(
                "Figures that moved beyond noise", ("Figure", "Before", "Now", "Change"), moved, note, (4.5, 1, 1, 2.6)
            )
        )
    sheet.sections.append(
        Section(
            id="changes",
            chapter="changes",
            check="changes",
            title="Since the last release",
            question=f"What changed since release {old.release}?",
            answer=(Sentence(overview(found)),),
            blocks=(*blocks, *_findings(found, old, new)),
            cannot_show="Whether a figure moved because of the model or because of the people it was tested on.",
            next_step="Confirm each loosened limit, and look into each newly opened finding.",
        )
    )
    return sheet


def overview(found: Comparison) -> str:
    scrutiny = "" if found.loosened else "No limit was loosened and no check was switched off. "
    moved = count(len(found.beyond_noise), "figure") if found.beyond_noise else "No figure"
    return (
        f"{scrutiny}{moved} moved beyond noise. Findings opened: {len(found.opened):,}. Closed: {len(found.closed):,}."
    )


def before_and_now(move: Move, results: Results) -> tuple[str, str]:
    metric = results.metric_of(move.new)
    before, now = (figure(each.value or 0, metric.unit if metric else "number") for each in (move.old, move.new))
    return before, now


def _add(sheet: Sheet, move: Move, new: Results) -> Reading:
    key, (before, now) = move.new, before_and_now(move, new)
    change = figure(move.change.value or 0, METRICS[f"{key.check}.{key.metric}"].unit)
    says = f"{describe(key, new)} went from {before} to {now}, a change of {change}"
    return _reading(sheet, key, new, replace(move.change, bounds=None) if move.is_exact else move.change, says)


def _incomparable(old: Results, new: Results, options: ChangesOptions) -> Iterator[Measure]:
    """Limited figures on sizeable groups that are withheld or no longer defined, which must not go by unnoticed."""
    for now in new.measures:
        before = old.measure_by_id.get(now.id)
        if before and f"{now.check}.{now.metric}" in options.limits:
            is_lost = before.withheld or now.withheld or (now.value is None and before.value is not None)
            if is_lost and ((group := _group(now, new)) is None or group.share >= MINOR_SHARE):
                yield now


def _reading(sheet: Sheet, key: Measure, new: Results, change: Estimate, says: str = "") -> Reading:
    return sheet.add(
        f"{key.check}.{key.metric}",
        change,
        dataset=key.dataset,
        group=_group(key, new),
        attribute=key.attribute,
        period=key.period,
        feature=key.feature,
        label=key.label,
        variant=key.variant,
        says=says,
        aside=key.variant is not None or (key.dataset == "train" and key.check != "reidentification"),
    )


def _group(key: Measure, new: Results) -> Group | None:
    from reportgen.inputs.groups import Group

    attribute, name = key.attribute, key.group
    if attribute is None or name is None:
        return None
    is_single = attribute in new.subject.protected
    parts = (
        ((attribute, name),) if is_single else tuple(zip(attribute.split(" & ", 1), name.split(" & ", 1), strict=False))
    )
    size = new.measure_by_id.get(
        replace(key, check="fairness", metric="people", feature=None, label=None, variant=None).spelling()
    )
    everyone = new.subject.tables[0].rows
    rows = int(size.value or 0) if size else everyone
    return Group(parts, f"people with {attribute} {name}", rows, rows / everyone)


def _findings(found: Comparison, old: Results, new: Results) -> Iterator[Table]:
    def name(results: Results, finding_id: str) -> str:
        measure = results.measure_by_id.get(finding_id)
        return describe(measure, results) + (f", {measure.period}" if measure.period else "") if measure else finding_id

    # A group that is now too small to name must not be named through the last pack's findings.
    groups = {None, *(measure.group for measure in new.measures)}
    outcomes: dict[str, list[str]] = {}
    for finding in found.opened:
        outcomes.setdefault(f"Opened: {finding.status}", []).append(name(new, finding.id))
    for finding, how in found.closed:
        text = name(old, finding.id) if finding.group in groups else "a figure on a group that is no longer shown"
        outcomes.setdefault(f"Closed: {in_sentence(how)}", []).append(text)
    if outcomes:
        rows = tuple((what, series(map(in_sentence, names), most=4)) for what, names in outcomes.items())
        yield Table("Findings opened and closed", ("Change", "Findings"), rows, widths=(1, 3))


_METHOD = (
    "Figures are matched by key. A change is beyond noise if its interval, built from the two packs’ own "
    "and widened for "
    "the number of figures compared, leaves out zero. That treats the two test tables as independent; if they are the "
    "same people it is cautious, and the comparison with the earlier model is the sharper test."
)

CHECK = Check("changes", "Changes since the last release", ChangesOptions, METRICS, run, reads_results=True)
