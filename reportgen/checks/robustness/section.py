"""The robustness check's figures, and its page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, Screen, Sheet, sentence
from reportgen.checks.deciding import input_name
from reportgen.checks.robustness.faults import Trial
from reportgen.checks.robustness.gaming import METRIC as GAMING
from reportgen.results import Chart, Metric, Panel, Section, Sentence, Series
from reportgen.spec.naming import called
from reportgen.stats.estimates import exact, gap, rate, z_for
from reportgen.wording import capital, count, in_sentence, percent, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.models.steadiness import Unsteadiness
    from reportgen.inputs.tally import Tally

METRICS = {
    "unsteady_rate": Metric(
        "Changes by itself", "share", "The share of results that change on another call, with the inputs unchanged."
    ),
    "noise_flip_rate": Metric(
        "Flips under noise", "share", "The share of decisions that small errors in numbers change."
    ),
    "blank_flip_rate": Metric("Flips under a blank", "share", "The share of decisions that one blank input changes."),
    "unseen_flip_rate": Metric(
        "Flips under a new category", "share", "The share of decisions that one category new to the model changes."
    ),
    GAMING: Metric(
        "Refusals open to gaming",
        "share",
        "Of those refused, the share found to get the favourable decision by changing only what is theirs to change.",
        reveals=("gaming", "decisions"),
    ),
}
# Each trial's panel title, its result in words, and the fault for a model that rejects it.
_WORDS = {
    "noise_flip_rate": ("Small errors", "Small errors in the numbers changed {} of decisions", ""),
    "blank_flip_rate": ("One blank input", "One blank input changed {} of decisions", "A blank"),
    "unseen_flip_rate": ("One new category", "One new category changed {} of decisions", "A new category"),
    GAMING: ("Refusals overturned", "Of those refused, {} could win by changing only what is theirs to change", ""),
}
_CAUSES = dict(zip(_WORDS, ("small errors", "blanks", "new categories", "gaming"), strict=True))
_MOST_ROWS = 14


@dataclass
class Result:
    trial: Trial
    overall: Reading | None = None
    groups: list[Reading] = field(default_factory=list)
    by_input: list[Reading] = field(default_factory=list)
    stands_out: Reading | None = None
    """The group that is most clearly affected more than everyone else, if one is."""


def unsteady_sheet(found: Unsteadiness) -> Sheet:
    """In place of the trials, in which the model's own noise would be taken for the effect of a change."""
    method = f"{count(found.tried, 'test row')} were scored twice, and then in two batches of high and low scores."
    sheet, share = Sheet("robustness", METRICS, method=method), found.changed / found.tried
    says = f"{found.says}. That was so for {percent(share)} of those tried"
    reading = sheet.add("unsteady_rate", exact(share, found.tried), says=says)
    advice = "The pack’s other figures are of one run, and the effect of each input was not assessed."
    sheet.screens.append(Screen(reading, max=0, advice=advice))
    sheet.sections.append(
        Section(
            id="robustness",
            chapter="monitoring",
            check="robustness",
            title="Robustness",
            question="Does the same case always get the same result?",
            answer=(sentence(f"{says}.", reading, otherwise=f"{found.says}."),),
            cannot_show="What errors, blanks or gaming would change, since results change without them.",
            next_step="Decide whether like cases may get different results. To assess each input, audit a function "
            "that gives each person one score, such as their chance of the decision.",
        )
    )
    return sheet


def record(sheet: Sheet, inputs: Inputs, sample: Tally, trial: Trial) -> Result:
    result, metric = Result(trial), trial.metric
    if not len(trial.rows):
        return result
    people, words = sample[trial.rows], _WORDS[metric][1]
    overall = rate(trial.changed, people.mass)
    result.overall = sheet.add(metric, overall, says=words.format(percent(overall.value or 0)))
    leads = []
    for attribute in inputs.attributes:
        for group, _ in people.split(attribute):
            inside = people.groups[attribute.name] == attribute.groups.index(group.name)
            own, others = (rate(trial.changed[side], people.mass[side]) for side in (inside, ~inside))
            says = f"Among {group.who}, {in_sentence(words).format(percent(own.value or 0))}"
            result.groups.append(sheet.add(metric, own, group=group, says=says))
            leads.append(gap(own, others))
    certain = [lead.interval(z_for(len(leads)))[0] if lead.value is not None else 0 for lead in leads]
    if certain and max(certain) > 0:
        result.stands_out = result.groups[certain.index(max(certain))]
    for name, changed in trial.by_input.items():
        result.by_input.append(sheet.add(metric, rate(changed, people.mass[: len(changed)]), feature=name))
    return result


def _sentences(inputs: Inputs, result: Result) -> Iterator[Sentence]:
    trial, overall = result.trial, result.overall
    if trial.why_not:
        yield Sentence(trial.why_not)
    if overall:
        top = max(result.by_input, key=lambda reading: reading.value or 0, default=None)
        detail = ""
        if top and top.value and len(result.by_input) > 1:
            name = input_name(inputs, top.key.feature)
            detail = f" ({top.text} through {name} alone)" if trial.metric == GAMING else f" ({top.text} for {name})"
        cites = [overall, top] if top and detail else [overall]
        yield sentence(f"{overall.says}{detail}.", *cites, otherwise=f"{overall.metric.title}: too few people to show.")
    if trial.rejected:
        names = series([input_name(inputs, name) for name in trial.rejected], "or", most=2)
        if trial.metric == GAMING:
            yield Sentence(f"No change was tried in {names}, whose values have no order to go up or down in.")
        else:
            where = names if len(trial.rejected) <= 3 else f"any of {count(len(trial.rejected), 'input')} tried"
            rest = "; those cases are not counted" if overall else ""
            yield Sentence(f"{_WORDS[trial.metric][2]} in {where} stops the model with an error{rest}.")


def _uneven(results: Sequence[Result]) -> Iterator[Sentence]:
    found = [(result.trial.metric, result.stands_out) for result in results if result.stands_out]
    faults: dict[str, list[str]] = {}
    for metric, reading in found:
        faults.setdefault(reading.group.who if reading.group else "", []).append(_CAUSES[metric])
    for who, causes in faults.items():
        text = f"Decisions about {who} change clearly more often than others’ under {series(causes)}."
        yield sentence(text, *(reading for _, reading in found))


def _chart(inputs: Inputs, results: Sequence[Result]) -> Iterator[Chart]:
    tried = [result for result in results if result.overall]
    if not tried:
        return

    def name(reading: Reading) -> str:
        return (
            f"{capital(called(inputs.spec, reading.key.attribute))}: {reading.key.group}"
            if reading.group
            else "Everyone"
        )

    groups = tried[0].groups
    largest = sorted(groups, key=lambda reading: -(reading.group.rows if reading.group else 0))[:_MOST_ROWS]
    shown = {"Everyone", *map(name, largest), *(name(r.stands_out) for r in tried if r.stands_out)}
    panels = []
    for result in tried:
        points = tuple(r.point(name(r)) for r in (result.overall, *result.groups) if r and name(r) in shown)
        panels.append(Panel("dots", (Series("", points),), _WORDS[result.trial.metric][0], "share"))
    caption = "The share whose decision changed, with 95% intervals. Further left is steadier."
    caption += " The largest groups are shown; measures.csv has them all." if len(groups) > _MOST_ROWS else ""
    yield Chart("Decisions that change", caption, tuple(panels))


def robustness_section(inputs: Inputs, results: Sequence[Result]) -> Section:
    gamed = results[-1].overall is not None
    return Section(
        id="robustness",
        chapter="monitoring",
        check="robustness",
        title="Robustness and gaming",
        question="Do decisions survive small errors in the inputs, and could people game them?",
        answer=(*(each for result in results for each in _sentences(inputs, result)), *_uneven(results)),
        blocks=tuple(_chart(inputs, results)),
        cannot_show="How often such errors really happen, or what a determined attacker could do."
        + gamed * " The search can miss ways to win, and cannot tell a trick from a real improvement.",
        next_step="Check inputs before scoring, and send rows with blanks or new categories to a person."
        + gamed * " Ask for proof of the inputs that people can change.",
    )
