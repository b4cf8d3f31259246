"""Compare the groups of each attribute and each pair, and set the chosen definition's limits on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.analysis import groups
from reportgen.analysis.gaps import GapRecorder
from reportgen.analysis.groups import Benchmarking, Contrast
from reportgen.analysis.outcomes import SELECTIVE, calibration_figures, decision_figures, error_figures, score_figures
from reportgen.analysis.screening import gaps_at_release
from reportgen.checks.fairness import FairnessOptions, report
from reportgen.checks.fairness.report import Comparison, GroupRow
from reportgen.core.fairness import (
    DEFAULT_LIMITS,
    RARE_IF_CHOSEN,
    Definition,
    attribute_sets,
    chosen_definition,
    definitions_for,
)
from reportgen.core.metrics import DECISION_METRICS, SUMMARISED, WITH_GAP
from reportgen.core.phrases import calibrated, compared, gist_of, wording
from reportgen.core.result import MINOR_SHARE, Alert, CheckResult, Measurement
from reportgen.data import Attribute, Cells, Cut, Group, Inputs
from reportgen.data.groups import with_small_groups
from reportgen.errors import NotAssessed
from reportgen.stats.estimates import exact, gap, rate, undefined
from reportgen.text.words import in_sentence

MOST_INTERSECTIONS, ENOUGH_TO_JUDGE = 300, 30
_SCREENED = (
    "demographic_parity",
    "equal_opportunity",
    "equalised_odds",
    "predictive_parity",
    "calibration",
    "error_parity",
)
MERGED = "small groups merged"
_DESPITE_SELECTION = ("people", "selected", "scoring_rate", "mean_prediction", "observed_ratio", *DECISION_METRICS)


def run(result: CheckResult, inputs: Inputs, options: FairnessOptions) -> None:
    people, chosen = inputs.cells(inputs.test), chosen_definition(inputs.task, inputs.spec)
    inputs.need_attributes()
    if people.decision is None and people.score is None:
        raise NotAssessed(report.NO_OUTPUT)
    comparisons = list(_compare(result, inputs))
    _set_limits(result, comparisons, definitions_for(inputs.task), chosen)
    _screen(result, inputs, options)
    lacks = list(_lacks(inputs, options.definition))
    if len(result.permitted) == len(inputs.attributes):
        lacks.append(("attributes", report.ALL_PERMITTED, True))
    if chosen and not result.limits and not any(holds for *_, holds in lacks):
        lacks.append(("definition", report.UNMEASURED.format(chosen.title), True))
    for metric, message, holds in lacks:
        result.cannot_assess(metric, message, holds_release=holds, dataset="test")
    for attribute in (each for each in inputs.attributes if each.name not in result.permitted):
        unseen = sum(g.people for g, _ in people.split(attribute) if g.people < inputs.min_people)
        # This goes by their number alone, so it says nothing of how they fared.
        if unseen >= ENOUGH_TO_JUDGE:
            message = report.UNSEEN.format(attribute.name, inputs.min_people)
            result.cannot_assess("small_groups", message, dataset="test", attribute=attribute.name)
    # A group that the test table lacks, or gives no weight, would otherwise go unjudged without a word.
    for attribute in inputs.attributes:
        for code, (name, share) in enumerate(zip(attribute.groups, attribute.shares, strict=False)):
            if share and code not in people.groups[attribute.name] and attribute.name not in result.permitted:
                key = {"dataset": "test", "attribute": attribute.name, "group": name}
                message = report.ABSENT.format(attribute.describe(name))
                result.cannot_assess("comparison", message, holds_release=share >= MINOR_SHARE, **key)
    report.write(result, inputs, comparisons, chosen, options.rationale)


def _compare(result: CheckResult, inputs: Inputs) -> Iterator[Comparison]:
    comparer = GroupComparer(result, inputs)
    for attributes in attribute_sets(inputs, comparer.everyone):
        split = comparer.everyone.split(*attributes)
        name, large = split[0][0].attribute, sum(g.is_named and g.people >= inputs.min_people for g, _ in split)
        omit = partial(result.cannot_assess, "comparison", dataset="test", attribute=name)
        if len(split) > MOST_INTERSECTIONS:
            omit(report.TOO_MANY.format(name, len(split), MOST_INTERSECTIONS), holds_release=False)
            continue
        if len(attributes) == 1 and large < 2 and name not in result.permitted:
            omit(report.TOO_FEW.format(name, inputs.min_people))
        bands = defaultdict(list)
        for each in split:
            bands[groups.band_of_group(each[0], result.permitted)].append(each)
        yield from (comparer.compare(attributes, band, cut) for cut in inputs.task.cuts for band in bands.values())


def _set_limits(
    result: CheckResult, comparisons: list[Comparison], definitions: dict[str, Definition], chosen: Definition | None
) -> None:
    """The chosen definition is judged. Under the others, only a gap beyond doubt is raised, as a concern."""
    screened = [definitions[name] for name in _SCREENED if name in definitions]
    for comparison in comparisons:
        for measurement in (r for row in comparison.rows for r in row.measurements.values() if not r.aside):
            metric, label = measurement.key.metric, measurement.key.label
            if chosen and chosen.covers(metric, label):
                result.limit(measurement, *DEFAULT_LIMITS[metric])
                continue
            # With two outcomes these two gaps mirror each other, and one finding is enough.
            is_mirror = metric == "tnr_gap" or (metric == "fpr_gap" and chosen and "tnr_gap" in chosen.metrics)
            if not is_mirror and (other := next((d for d in screened if d.covers(metric, label)), None)):
                advice = report.STARK.format(in_sentence(other.title))
                result.raise_if(Alert(measurement, *_stark(measurement, comparison), advice, measurement.sides))


def _stark(measurement: Measurement, comparison: Comparison) -> tuple[float | None, float | None]:
    """Beyond the default limit. Two attributes' gaps add up, so an intersection's may go twice as far."""
    low, high = DEFAULT_LIMITS[measurement.key.metric]
    if measurement.key.metric == "calibration_error":
        # A score that is equally miscalibrated for everyone is no gap between groups.
        usual = comparison.reference.get("calibration_error", measurement.key.label) if comparison.reference else None
        return None, (high or 0) * (1 + comparison.is_intersection) + ((usual.value or 0) if usual else 1)
    if not comparison.is_intersection:
        return low, high
    low, high = (end and (end**2 if measurement.metric.unit == "ratio" else 2 * end) for end in (low, high))
    return low, high


def _screen(result: CheckResult, inputs: Inputs, options: FairnessOptions) -> None:
    """Whatever the definition: the rarer side of each rate, ranking, calibration, and gaps that pooling hides."""
    if options.definition == "calibration":
        low, high = 1 / RARE_IF_CHOSEN, RARE_IF_CHOSEN
        # What is wrong for everyone is the performance check's to say, and is about no one group.
        overall = (
            calibration_figures(inputs.ranked(inputs.test), inputs)
            if inputs.spec.checks.get("performance", True)
            else ()
        )
        told = {label for _, label, estimate in overall if estimate.beyond(low, high) > 0}
        for each in result.find("observed_ratio"):
            if not each.aside and each.key.label not in told:
                result.alert(each, report.MISCALIBRATED, low, high, against=exact(1, 0))
    GapRecorder(result, inputs).record(inputs.shared(gaps_at_release), options.limits)


def _lacks(inputs: Inputs, definition: str | None) -> Iterator[tuple[str, str, bool]]:
    """What could not be compared, why, and whether that holds the release."""
    people, task, cut = inputs.cells(inputs.test), inputs.task, inputs.task.cut
    if cut.favourable is None:
        yield "selection_rate", report.NO_FAVOURABLE, definition == "demographic_parity" or task.kind != "multiclass"
    if people.decision is None:
        yield "decisions", report.NO_CUT_OFF, definition != "calibration"
    elif len(set(cut.is_favourable(people.decision) if cut.favourable else people.decision)) == 1:
        yield "decisions", report.ONE_SIDED, True
    sides = set(cut.positive), set(range(len(task.decisions))) - set(cut.positive)
    if (
        definition == "equal_opportunity"
        and task.kind == "binary"
        and cut.favourable
        and set(cut.favourable) not in sides
    ):
        yield "opportunity", report.CUT_ELSEWHERE, True
    if people.label is None or inputs.labels_are_selective:
        message = report.NO_OUTCOMES if people.label is None else report.SELECTIVE_OUTCOMES
        yield "error_rates", message, definition not in (None, "demographic_parity")


class GroupComparer:
    def __init__(self, result: CheckResult, inputs: Inputs) -> None:
        self.result, self.inputs, self.rule = result, inputs, Benchmarking.of(inputs.spec)
        self.everyone = inputs.cells(inputs.test)
        self.variances = groups.variances_of(self.everyone, inputs.task)
        result.count(self.everyone, inputs.task)

    def compare(self, attributes: Sequence[Attribute], split: list[tuple[Group, Cells]], cut: Cut) -> Comparison:
        rows = [self._measure(group, people, cut) for group, people in split]
        comparison = Comparison(split[0][0].attribute, cut, rows)
        if len(attributes) == 1 and (merging := self._to_merge(rows)):
            comparison.merged = self._merged(attributes[0], rows, merging, cut)
            self._relate(comparison.merged, attributes, ", ".join(filter(None, (cut.variant, MERGED))))
        self._relate(comparison, attributes, cut.variant)
        if len(attributes) == 1:
            self._summarise(comparison)
        return comparison

    def _measure(self, group: Group, people: Cells, cut: Cut, *, aside: bool = False) -> GroupRow:
        inputs, row = self.inputs, GroupRow(group)
        figures = [*decision_figures(people, inputs.task, cut), *error_figures(people, inputs, cut)]
        if cut.variant is None:
            self.result.count(people, inputs.task, group=group)
            figures += [("people", None, exact(group.people, group.people)), *score_figures(people, inputs)]
            figures += calibration_figures(people, inputs)
        if people.decision is not None and cut.favourable:
            figures.append(
                ("selected", None, exact(people.weights[cut.is_favourable(people.decision)].people, group.people))
            )
        if inputs.task.median is not None and people.score is not None:
            scores = people.score if people.binned is None else people.binned
            figures.append(("scoring_rate", None, rate(scores > inputs.task.median, people.weights)))
        for metric, label, estimate in figures:
            if inputs.labels_are_selective and metric not in _DESPITE_SELECTION:
                estimate = undefined(SELECTIVE)
            says = calibrated(inputs, label, f"among {group.who}") if metric == "observed_ratio" else ""
            found = self.result.add(
                metric, estimate, group=group, label=label, variant=cut.variant, says=says, aside=aside
            )
            row.measurements[metric, label] = found
        return row

    def _to_merge(self, rows: list[GroupRow]) -> list[GroupRow]:
        least = self.inputs.min_people
        by_size = sorted(rows, key=lambda row: row.group.people)
        small = [row for row in by_size if row.group.people < least]
        needs_cover = len(small) == 1 or 0 < sum(row.group.people for row in small) < least
        return by_size[: len(small) + 1] if needs_cover and len(rows) >= len(small) + 2 else []

    def _merged(self, attribute: Attribute, rows: list[GroupRow], merging: list[GroupRow], cut: Cut) -> Comparison:
        main, members = merging[-1].group, tuple(row.group for row in merging)
        group = replace(
            main,
            parts=((attribute.name, f"{main.name} + small groups"),),
            who=with_small_groups(main.who),
            people=sum(member.people for member in members),
            share=sum(member.share for member in members),
            members=members,
        )
        codes = [attribute.groups.index(member.name) for member in members]
        joined = self._measure(
            group, self.everyone[np.isin(self.everyone.groups[attribute.name], codes)], cut, aside=True
        )
        kept = [joined if row.group is main else row for row in rows if row.group is main or row.group not in members]
        return Comparison(attribute.name, cut, [replace(row, measurements=dict(row.measurements)) for row in kept])

    def _relate(self, comparison: Comparison, attributes: Sequence[Attribute], variant: str | None) -> None:
        """Add each group's gaps and ratios against the reference, and its impact ratio."""
        reference = groups.reference_group((row.group for row in comparison.rows), *attributes)
        comparison.reference = base = next((row for row in comparison.rows if row.group is reference), None)
        for row in comparison.rows:
            for (metric, label), own in list(row.measurements.items()):
                if metric in WITH_GAP and base and (other := base.get(metric, label)):
                    for contrast in groups.against_reference(own, other, self.variances):
                        self._add(comparison, row, contrast, variant)
        self._impact(comparison, variant)

    def _add(self, comparison: Comparison, row: GroupRow, contrast: Contrast, variant: str | None) -> None:
        metric, estimate, own, other = contrast
        is_itself, is_impact, label = own is other, metric in ("impact_ratio", "adverse_ratio"), own.key.label
        task, cut, voice = self.inputs.task, comparison.cut, self.inputs.voice("test")
        twins = [twin for twin in comparison.shown.rows if row.group in (twin.group, *twin.group.members[-1:])]
        has_words = estimate.value is not None and metric not in ("impact_p_value", "shortfall")
        measurement = self.result.add(
            metric,
            estimate,
            group=row.group,
            label=label,
            variant=variant,
            says=compared(metric, own, other, task, cut, voice) if has_words else "",
            gist=gist_of(own, other, wording(own.key.metric, label, task, cut, voice)),
            aside=variant != comparison.cut.variant or (is_itself and not is_impact),
            needs=(own,) if is_impact and estimate.value is None else (own, other),
            stand_in=twins[0].get(metric, label) if comparison.merged and twins else None,
        )
        row.measurements[metric, label] = measurement

    def _impact(self, comparison: Comparison, variant: str | None) -> None:
        rates = {own: row for row in comparison.rows if (own := row.get("selection_rate"))}
        best, ratios = groups.impact_ratios(list(rates), self.rule.among([row.group for row in rates.values()]))
        comparison.benchmark = top = rates[best] if best else None
        for row, ratio, adverse in zip(rates.values(), ratios, groups.adverse_ratios(ratios), strict=True):
            own, other, people = ratio.own, ratio.other, ratio.own.estimate.n
            self._add(comparison, row, ratio, variant)
            self._add(comparison, row, adverse, variant)
            if top and own is not other and ratio.estimate.value is not None:
                chance = groups.chance_of_gap(
                    own.value or 0, own.estimate.size or 0, other.value or 0, other.estimate.size or 0
                )
                behind = gap(other.estimate, own.estimate).map(lambda points: max(points, 0)).scaled(people)
                self._add(
                    comparison, row, Contrast("impact_p_value", exact(chance, row.group.people), own, other), variant
                )
                self._add(comparison, row, Contrast("shortfall", replace(behind, n=people), own, other), variant)

    def _summarise(self, comparison: Comparison) -> None:
        """The spread of each main rate over the named groups in which it rests on enough people."""
        for name in SUMMARISED:
            found = [measurement for row in comparison.rows if row.group.is_named and (measurement := row.get(name))]
            rates = [m for m in found if m.value is not None and m.estimate.n >= self.inputs.min_people]
            across = {"mean": groups.mean_across, "variance": groups.variance_across, "range": groups.range_across}
            for suffix, summarise in across.items() if found else ():
                comparison.summary[f"{name}_{suffix}"] = self.result.add(
                    f"{name}_{suffix}",
                    summarise([measurement.estimate for measurement in rates]),
                    attribute=comparison.attribute,
                    variant=comparison.cut.variant,
                    needs=rates,
                )
