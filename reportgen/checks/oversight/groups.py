"""Compare groups on the decisions that they got after review, and on how reviewers treated them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals as nw
import numpy as np

from reportgen.analysis import outcomes
from reportgen.analysis.divisions import Division, Scope, by_finer_bands, by_segment
from reportgen.analysis.gaps import GapRecorder
from reportgen.analysis.groups import (
    Benchmarking,
    Contrast,
    adverse_ratios,
    against_reference,
    impact_ratios,
    reference_group,
    variances_of,
)
from reportgen.analysis.screened import Form, GroupFigure, figures_for, rare_sides, rate_figure
from reportgen.analysis.screening import Screener
from reportgen.analysis.standards import Standards
from reportgen.checks.oversight import COMPARED, OF_REFERRALS, SCREENED, OversightOptions, report
from reportgen.checks.oversight.cases import (
    FINAL,
    OTHERS,
    REVIEWER,
    as_decided,
    coded,
    counted_by,
    gains,
    improvements,
    read_cases,
)
from reportgen.checks.oversight.lapses import REVIEWERS, Lapses
from reportgen.checks.oversight.report import Rates
from reportgen.core.fairness import GAP, RARE_IF_NOT
from reportgen.core.metrics import COMPARES
from reportgen.core.phrases import compared, gist_of, wording
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.coding import BLANK
from reportgen.data.dataset import SCORE
from reportgen.data.groups import Cells, Group, Segment
from reportgen.data.inputs import Inputs
from reportgen.data.periods import Timeline
from reportgen.data.strata import few_valued, sampled_production
from reportgen.stats.estimates import Estimate, mean, moments


@dataclass
class FinalDecisions:
    result: CheckResult
    inputs: Inputs
    people: Cells
    has_outcomes: bool
    """Whether they are known about as often after every final decision."""

    def judge(self) -> None:
        """By the release's own definition and limits."""
        standards, decided = Standards.of(self.inputs), as_decided(self.people)
        for attribute in self.inputs.attributes_in(decided):
            rows = {group: self._measure(own, group, standards) for group, own in decided.split(attribute)}
            rates = [each for row in rows.values() for each in row if each.key.metric == "selection_rate"]
            ratios = impact_ratios(rates, Benchmarking.of(self.inputs.spec).among(rows))[1]
            contrasts = [*ratios, *adverse_ratios(ratios)]
            if reference := reference_group(rows, attribute):
                pairs = (pair for row in rows.values() for pair in zip(row, rows[reference], strict=True))
                found = (
                    each
                    for own, other in pairs
                    if own is not other
                    for each in against_reference(own, other, self._variances)
                )
                contrasts += (each for each in found if each.metric in standards.group_metrics)
            for contrast in contrasts:
                self._add(contrast, standards)

    def weigh(self, overall: Rates, referrals: Sequence[int]) -> None:
        """What review does for everyone, on the cases that the model settled."""
        task, people = self.inputs.task, self.people[~np.isin(np.asarray(self.people.decision), referrals)]

        def add(metric: str, estimate: Estimate, sources: Iterable[str], worst: float) -> None:
            needs = [overall[name] for name in sources]
            found = self.result.add(
                metric, estimate, dataset="production", says=report.effect(metric, task.cut), needs=needs
            )
            self.result.alert(found, report.WORSE_FOR_REVIEW, min=-worst)

        if task.cut.favourable:
            add("review_shift", mean(gains(task.cut, people), people.weights), COMPARED, GAP)
        if people.score is not None and SCORE in people.source and task.cut.favourable:
            given = people.source[SCORE].to_numpy(float)[people.positions]
            if given.min() >= 0 and (usual := moments(given, people.weights)[0]):
                markup = mean(people.score - given, people.weights).map(lambda change: 1 + change / usual)
                found = self.result.add(
                    "review_markup",
                    markup,
                    dataset="production",
                    says=report.MARKED_UP,
                    needs=[overall["override_rate"]],
                )
                ends = (1 - GAP, None) if task.cut.favours_positive else (None, 1 + GAP)
                self.result.alert(found, report.WORSE_FOR_REVIEW, ends[0], ends[1])
        if self.has_outcomes and people.label is not None and len(people.labelled):
            known = ~np.isnan(people.label)
            add(
                "review_gain",
                mean(improvements(task, people, known)[known], people.weights[known]),
                ("followed_when_wrong", "followed_when_right"),
                GAP / 2,
            )

    @cached_property
    def _variances(self) -> dict[str, float]:
        return variances_of(self.inputs.cells(self.inputs.test), self.inputs.task)

    def _measure(self, people: Cells, group: Group, standards: Standards) -> list[Measurement]:
        task, judged = self.inputs.task, standards.group_metrics
        figures = list(outcomes.decision_figures(people, task, task.cut))
        figures += outcomes.error_figures(people, self.inputs, task.cut) if self.has_outcomes else ()
        wanted = {"selection_rate", *(COMPARES[name] for name in judged if name in COMPARES)}
        add = partial(self.result.add, dataset="production", group=group, aside=True)
        return [add(metric, estimate, label=label) for metric, label, estimate in figures if metric in wanted]

    def _add(self, contrast: Contrast, standards: Standards) -> None:
        (metric, estimate, own, other), task = contrast, self.inputs.task
        words = wording(own.key.metric, own.key.label, task, task.cut, report.VOICE)
        found = self.result.add(
            metric,
            estimate,
            dataset="production",
            group=own.group,
            label=own.key.label,
            says=report.after_review(compared(metric, own, other, task, task.cut, report.VOICE), own.who)
            if estimate.value is not None
            else "",
            gist=report.after_review(gist_of(own, other, words), own.who),
            needs=(own, other),
        )
        bound, definition = standards.bound(found), standards.definition
        if bound and (metric in standards.by_group or (definition and definition.covers(metric, own.key.label))):
            self.result.limit(found, bound.min, bound.max)


def _treatment(metric: str, inputs: Inputs, referrals: Sequence[int]) -> GroupFigure:
    # The gaps in overrides have alerts of their own, against the reference group.
    gaps = [] if metric in (*COMPARED, "contest_rate") else [Form(f"{metric}_gap", "gap", GAP, adds_up=True)]
    forms = *gaps, *rare_sides(f"{metric}_ratio", f"{metric}_rest_ratio", RARE_IF_NOT)
    masks = partial(counted_by, metric, inputs.task.cut, referrals=referrals)
    harm = 1 if metric in ("favourable_review_rate", "reversal_rate", "open_rate", "unsettled_rate") else -1
    return replace(rate_figure(metric, harm, forms, masks, report.treated(metric, inputs.task.cut)), in_bands=True)


def _after_review(figure: GroupFigure) -> GroupFigure:
    terms, words = figure.terms, figure.words
    return replace(
        figure,
        estimate=lambda people: figure.estimate(as_decided(people)),
        terms=terms and (lambda people: terms(as_decided(people))),
        words=words and replace(words, among=report.after_review(words.among)),
    )


def screen(
    final: FinalDecisions,
    timeline: Timeline,
    options: OversightOptions,
    overall: Rates,
    referrals: Sequence[int],
    reviewers: Sequence[str],
) -> None:
    """Every group, pair, period, segment and reviewer, on the final decisions and on how people were treated."""
    inputs, people, figures = final.inputs, final.people, list[GroupFigure]()
    if FINAL in people.groups:
        figures += map(_after_review, figures_for(inputs, people, report.VOICE, is_selective=not final.has_outcomes))
    figures += (_treatment(metric, inputs, referrals) for metric in SCREENED if metric in overall)

    def cells_by(by: Mapping[str, nw.Expr], scores: bool) -> Cells:
        return read_cases(inputs, timeline.dataset, options, by)[0] if by else people

    def exposes(own: Cells) -> bool:
        sides = [
            counted_by(each, inputs.task.cut, own, referrals)[1]
            for each in (*COMPARED, OF_REFERRALS[0])
            if FINAL in own.groups
        ]
        return any(0 < own.weights[side].people < inputs.min_people for side in sides)

    more, production = [], inputs.datasets["production"]
    if REVIEWER in people.groups:
        codes = np.where(people.groups[FINAL] == BLANK, len(reviewers) - 1, people.groups[REVIEWER])
        scopes = [
            Scope(None, Segment(REVIEWERS, name, report.handled_by(name, is_named=name != OTHERS)))
            for name in reviewers
        ]
        more.append(Division(people, codes, scopes))
    columns, (sample, divided) = few_valued(inputs, production), inputs.shared(sampled_production)
    bands = {name: each for name, each in divided.items() if each[1][0].is_band}
    sample = coded(sample, inputs, options)
    more += (*by_segment(inputs, production, sample, bands), *by_finer_bands(inputs, production, sample))
    screener = Screener(inputs, production, columns, cells_by, figures, timeline.names, options.limits, more)
    gaps = screener.gaps()
    parts = [each for each in dict.fromkeys(screener.divisions) if len(each.scopes) > 1]
    Lapses(final.result, inputs, timeline, referrals, exposes).search(parts, overall)
    recorder = GapRecorder(
        final.result, inputs, "production", lambda period: timeline.when(period) * bool(period), exposes
    )
    recorder.record(gaps, options.limits)
