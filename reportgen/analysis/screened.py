"""The figures on which groups are screened, and the forms in which a gap between two of them is judged."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from reportgen.analysis import outcomes
from reportgen.analysis.groups import variances_of
from reportgen.core.fairness import FOUR_FIFTHS, GAP, RARE_IF_NOT, STARK_GAP, chosen_definition, rare_line
from reportgen.core.phrases import Wording, wording
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.data.task import Cut, Task
from reportgen.stats import estimates, ranking
from reportgen.stats.estimates import Estimate
from reportgen.stats.weights import Bools, Floats
from reportgen.text.values import as_text

Terms = tuple[Floats, Floats]
# Each rate's ratio on its other side.
_OF_THE_REST = {"tpr": "fnr_ratio", "fpr": "tnr_ratio", "precision": "fdr_ratio", "accuracy": "error_ratio"}
ONCE_EACH = "each person once"
_LARGE_SHIFT = 0.5
"""In standard deviations."""
_EXTREMES = (0.95, 0.99)
_STARK = ((2.5, 0.05), (5.0, 0.02))
"""So many times as often, and by so many points."""


@dataclass(frozen=True)
class Form:
    """A difference, a ratio, or a ratio of the rest: of those whom a rate does not count."""

    metric: str
    kind: Literal["gap", "ratio", "rest"]
    line: float
    """The largest gap that raises nothing, or such a ratio, taken above 1."""
    is_rare: bool = False
    """It applies only on the rarer side of a rate, and where enough people are touched."""
    adds_up: bool = False
    """Two attributes' gaps add up, so an intersection's may go twice as far."""
    scale: float = 1.0

    def ends(self, *, is_pair: bool) -> tuple[float, float]:
        times = 1 + (is_pair and self.adds_up)
        return (-self.line * times, self.line * times) if self.kind == "gap" else (self.line**-times, self.line**times)

    def is_stark(self, own: float, other: float) -> bool:
        """Well beyond the line. In a band where hardly anyone is refused, or selected, a ratio alone says little."""
        value, points = self.value(own, other), abs(own - other)
        if self.kind == "gap":
            return abs(value) > 1.5 * self.line
        times = max(value, 1 / value) if value else math.inf
        if self.is_rare or self.metric == "impact_ratio":
            return points >= STARK_GAP or (
                self.is_rare and any(times > each and points >= least for each, least in _STARK)
            )
        return times - 1 > 1.5 * (self.line - 1)

    def applies(self, own: float, other: float) -> bool:
        return not self.is_rare or (own + other > 1) == (self.kind == "rest")

    def value(self, own: float, other: float) -> float:
        if self.kind == "gap":
            return (own - other) * self.scale
        top, bottom = (1 - own, 1 - other) if self.kind == "rest" else (own, other)
        return top / bottom if bottom > 0 else math.inf if top > 0 else 1.0

    def estimate(self, own: Estimate, other: Estimate) -> Estimate:
        if self.kind == "gap":
            return estimates.gap(own, other).scaled(self.scale)
        return estimates.ratio(*(map(estimates.complement, (own, other)) if self.kind == "rest" else (own, other)))


@dataclass(frozen=True, eq=False)
class GroupFigure:
    metric: str
    harm: int
    """1 if a higher figure is worse for a group, and -1 if a lower one is."""
    forms: tuple[Form, ...]
    estimate: Callable[[Cells], Estimate]
    terms: Callable[[Cells], Terms] | None
    """For each cell, what it adds to the top and the bottom of the figure. An AUC has none."""
    words: Wording | None = None
    label: str | None = None
    variant: str | None = None
    needs_scores: bool = False
    is_judged: bool = False
    """Whether the chosen definition is about it."""
    in_bands: bool = False
    """Whether it is compared in a coarse division whatever the definition. It must need no outcome."""
    is_root: bool = False
    """Whether the figure is the square root of what `terms` give."""

    @property
    def name(self) -> tuple[str, str | None, str | None]:
        return self.metric, self.label, self.variant


def rate_figure(
    metric: str, harm: int, forms: Iterable[Form], masks: Callable[[Cells], tuple[Bools, Bools]], words: Wording | None
) -> GroupFigure:
    """`masks` gives the cells that the rate counts, and those that it is taken over."""

    def terms(people: Cells) -> Terms:
        hit, among = masks(people)
        return (hit & among).astype(float), among.astype(float)

    def estimate(people: Cells) -> Estimate:
        hit, among = masks(people)
        return estimates.rate(hit[among], people.weights[among])

    return GroupFigure(metric, harm, tuple(forms), estimate, terms, words)


def rare_sides(ratio: str, of_the_rest: str, line: float) -> tuple[Form, Form]:
    return Form(ratio, "ratio", line, is_rare=True), Form(of_the_rest, "rest", line, is_rare=True)


def decision_figures(inputs: Inputs, cut: Cut, voice: str) -> Iterator[GroupFigure]:
    if cut.favourable:
        line = rare_line(chosen_definition(inputs.task, inputs.spec), None, "impact_ratio")
        impact = Form("impact_ratio", "ratio", 1 / FOUR_FIFTHS, adds_up=line == RARE_IF_NOT)
        forms = impact, Form("adverse_ratio", "rest", line, is_rare=True)

        def masks(people: Cells) -> tuple[Bools, Bools]:
            return cut.is_favourable(np.asarray(people.decision)), np.ones(len(people), bool)

        words = wording("selection_rate", None, inputs.task, cut, voice)
        yield replace(rate_figure("selection_rate", -1, forms, masks, words), variant=cut.variant, in_bands=True)


def _once_each(selection: GroupFigure) -> GroupFigure:
    """Those who come back often can drown out a gap among those who do not."""
    assert selection.words
    return replace(
        selection,
        estimate=lambda people: selection.estimate(replace(people, weights=people.weights.per_person)),
        terms=None,
        words=replace(selection.words, among="counting each person once"),
        variant=ONCE_EACH,
    )


def _other_decisions(task: Task, voice: str) -> Iterator[GroupFigure]:
    """Of two decisions on the same side, such as a prime and a subprime offer, one may be far worse."""
    sides = task.cut.is_favourable(np.arange(len(task.decisions)))
    for code, name in enumerate(task.decisions if len(task.cuts) == 1 and len(task.decisions) > 2 else ()):

        def masks(people: Cells, code: int = code) -> tuple[Bools, Bools]:
            return np.asarray(people.decision) == code, np.ones(len(people), bool)

        if (sides == sides[code]).sum() > 1:
            words = wording("positive_rate", name, task, task.cut, voice)
            form = Form("positive_rate_ratio", "ratio", RARE_IF_NOT, is_rare=True)
            yield replace(rate_figure("positive_rate", 1, [form], masks, words), label=name)


def _mean_prediction(inputs: Inputs, people: Cells) -> Iterator[GroupFigure]:
    """An amount is itself the decision, and can fall far on one side of the cut-off."""
    scores, favours_high = np.asarray(people.score), inputs.task.cut.favours_positive
    if favours_high is None or not (variance := estimates.moments(scores, people.weights)[1]):
        return
    form = Form("standardised_mean_difference", "gap", _LARGE_SHIFT, adds_up=True, scale=variance**-0.5)
    ratios = [Form("mean_prediction_ratio", "ratio", 1 / FOUR_FIFTHS, adds_up=True)] * bool(scores.min() >= 0)
    yield GroupFigure(
        "mean_prediction",
        -1 if favours_high else 1,
        (*ratios, form),
        lambda own: estimates.mean(np.asarray(own.score), own.weights),
        lambda own: (np.asarray(own.score), np.ones(len(own))),
        needs_scores=True,
        in_bands=True,
    )


def _extremes(inputs: Inputs, voice: str) -> Iterator[GroupFigure]:
    """The rare side of an amount: who gets the worst of them, going by the test table."""
    tested, task = inputs.cells(inputs.test), inputs.task
    if tested.score is None or task.cut.favours_positive is None:
        return
    sign = -1 if task.cut.favours_positive else 1
    order = np.argsort(sign * tested.score)
    reached = np.cumsum(tested.weights.w[order]) / tested.weights.weight
    for edge in dict.fromkeys(float(f"{tested.score[order[np.searchsorted(reached, s)]]:.2g}") for s in _EXTREMES):

        def masks(people: Cells, edge: float = edge) -> tuple[Bools, Bools]:
            return sign * np.asarray(people.score) > sign * edge, np.ones(len(people), bool)

        name, form = (
            f"{'over' if sign > 0 else 'under'} {as_text(edge)}",
            Form("extreme_rate_ratio", "ratio", RARE_IF_NOT, is_rare=True),
        )
        found = rate_figure("extreme_rate", 1, [form], masks, Wording("", voice.format(f"scored {name}"), ""))
        yield replace(found, variant=name, needs_scores=True)


def _masks(metric: str, code: int | None, task: Task, cut: Cut, people: Cells) -> tuple[Bools, Bools]:
    label, predicted = np.asarray(people.label), task.predicted(np.asarray(people.decision), cut)
    is_known = ~np.isnan(label)
    if code is None or metric == "accuracy":
        return label == predicted, is_known
    if metric == "precision":
        return label == code, is_known & (predicted == code)
    return predicted == code, is_known & ((label == code) == (metric == "tpr"))


def error_figures(inputs: Inputs, cut: Cut, voice: str) -> Iterator[GroupFigure]:
    """The group that is worse off is the one more often refused or, where no decision is the good one, wronged."""
    task, chosen = inputs.task, chosen_definition(inputs.task, inputs.spec)
    if task.kind == "regression":
        return
    wanted: list[tuple[str, str | None, int | None]] = [
        (metric, label, code) for label, code in task.each_class for metric in ("tpr", "fpr", "precision")
    ]
    wanted += [("accuracy", None, None)] if chosen and "accuracy_gap" in chosen.metrics else []
    for metric, label, code in wanted:
        is_good = code in (cut.favourable or ()) if label else cut.favours_positive
        harm = 1 if metric == "fpr" else -1
        if cut.favourable and metric in ("tpr", "fpr"):
            harm = -1 if is_good else 1
        elif cut.favourable and metric == "precision" and is_good:
            # Those who are selected more rightly were held to a higher bar.
            harm = 1
        line = rare_line(chosen, label, f"{metric}_gap", *["tnr_gap"] * (metric == "fpr"))
        gap = Form(f"{metric}_gap", "gap", GAP, adds_up=line == RARE_IF_NOT)
        forms = gap, *rare_sides(f"{metric}_ratio", _OF_THE_REST[metric], line)
        words = wording(metric, label, task, cut, voice)
        found = rate_figure(metric, harm, forms, partial(_masks, metric, code, task, cut), words)
        yield replace(found, label=label, variant=cut.variant)


def _calibration(inputs: Inputs, label: str | None, code: int) -> GroupFigure:
    task, is_rarer, cut = inputs.task, inputs.rarer_outcomes.get(code, True), inputs.task.cut
    chosen = chosen_definition(task, inputs.spec)
    line = rare_line(chosen, label, "calibration_error", "standardised_bias_gap")
    is_good = code in (cut.favourable or ()) if label else bool(cut.favours_positive)
    return GroupFigure(
        "observed_ratio",
        1 if is_good == is_rarer else -1,
        (Form("calibration_ratio", "ratio", line),),
        lambda people: outcomes.calibration(people, task, code, is_rarer=is_rarer) or estimates.undefined(""),
        lambda people: (
            outcomes.calibration_terms(people, task, code, is_rarer=is_rarer) or (np.zeros(len(people)),) * 2
        ),
        label=label,
        needs_scores=True,
    )


def _ranking(inputs: Inputs, label: str | None) -> GroupFigure:
    def estimate(people: Cells) -> Estimate:
        return next(ranking.roc_auc(order) for name, order in outcomes.rankings(people, inputs.task) if name == label)

    form = Form("roc_auc_gap", "gap", GAP, adds_up=True)
    return GroupFigure("roc_auc", -1, (form,), estimate, None, label=label, needs_scores=True)


def _amounts(inputs: Inputs) -> Iterator[GroupFigure]:
    def terms(power: int, people: Cells) -> Terms:
        error = np.asarray(people.score) - np.asarray(people.label)
        return np.nan_to_num(error) ** power, 1.0 * ~np.isnan(error)

    def estimate(metric: str, people: Cells) -> Estimate:
        return {name: each for name, _, each in outcomes.error_figures(people, inputs, inputs.task.cut)}[metric]

    chosen = chosen_definition(inputs.task, inputs.spec)
    form = Form("rmse_ratio", "ratio", 1 / FOUR_FIFTHS, adds_up=rare_line(chosen, None, "rmse_ratio") == RARE_IF_NOT)
    yield GroupFigure("rmse", 1, (form,), partial(estimate, "rmse"), partial(terms, 2), needs_scores=True, is_root=True)
    if variance := variances_of(inputs.cells(inputs.test), inputs.task).get(name := "standardised_bias_gap"):
        form = Form(name, "gap", GAP, adds_up=rare_line(chosen, None, name) == RARE_IF_NOT, scale=variance**-0.5)
        harm = -1 if inputs.task.cut.favours_positive else 1
        yield GroupFigure("bias", harm, (form,), partial(estimate, "bias"), partial(terms, 1), needs_scores=True)


def figures_for(inputs: Inputs, people: Cells, voice: str, *, is_selective: bool) -> list[GroupFigure]:
    """Those that these people give, the chosen definition's first."""
    task, found = inputs.task, list[GroupFigure]()
    has_outcomes = people.label is not None and not np.isnan(people.label).all()
    for cut in task.cuts if people.decision is not None else ():
        found += decision_figures(inputs, cut, voice)
        found += error_figures(inputs, cut, voice) if has_outcomes and not is_selective else ()
    if people.decision is not None:
        found += _other_decisions(task, voice)
        found += map(_once_each, decision_figures(inputs, task.cut, voice)) if people.weights.clusters else ()
    if task.kind == "regression" and people.score is not None:
        found += (*_mean_prediction(inputs, people), *_extremes(inputs, voice))
    if has_outcomes and people.score is not None:
        found += _amounts(inputs) if task.kind == "regression" and not is_selective else ()
        if task.is_probability or (task.kind == "regression" and np.nanmin(np.asarray(people.label)) >= 0):
            found += (_calibration(inputs, label, code) for label, code in task.each_class)
        if task.kind != "regression" and not is_selective:
            found += (_ranking(inputs, label) for label, _ in task.each_class)
    chosen = chosen_definition(task, inputs.spec)
    judged = {*chosen.metrics, *["fpr_gap"] * ("tnr_gap" in chosen.metrics)} if chosen else set()
    found = [replace(each, is_judged=each.forms[0].metric in judged) for each in found]
    return sorted(found, key=lambda each: not each.is_judged)
