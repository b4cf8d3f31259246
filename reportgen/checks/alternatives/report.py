from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.analysis.outcomes import SELECTIVE
from reportgen.checks.alternatives.disparity import CutOff, Disparity, Way
from reportgen.core.fairness import FOUR_FIFTHS, GAP, Definition, definitions_for, standard_of
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.results import Block, Chart, Guide, Panel, Sentence, Series, Table, row
from reportgen.text.words import capital, count, figure, in_sentence, quoted, series

TEST_ROWS = 100_000
FEWEST_TO_REFIT = 200
NO_DECISIONS = "There are no decisions to improve on. Set `model.threshold` or `model.decision`."
NO_FAVOURABLE = "It needs to know which decision is good for the person. Set `data.favourable`."
NO_SCORE_TO_CUT = "There is no score to cut elsewhere. Give one, or set `checks.alternatives.refit: true`."
TOO_SMALL = "No two groups are large enough to compare. Add data, or merge groups."
NONE_TRIED, ONE_NOT_TRIED = "No retrained model was tried. {}", "“{}” was not tried. {}"
NO_TRAINING = "Refitting needs `data.train`, with the model’s inputs, the target and the attribute."
NO_COST = f"An alternative’s cost cannot be measured, since {SELECTIVE}."
FEW_TRAINING = f"Refitting needs at least {FEWEST_TO_REFIT} training rows with a known outcome."
_METHOD = (
    "The gap is the worst among the groups large enough to be a benchmark, and its interval holds for all of them at "
    "once. Each cut-off applies to everyone alike. Changes are paired, with a Bayesian bootstrap on the test counts; "
    "those for cut-offs are widened for the number tried, since the best is picked on the same rows."
)
_REFITTING = (
    " Retrained copies keep the model’s settings and cut-off, except that those with an outcome topped up are cut to "
    "select as many people as an unchanged copy. The one with the narrowest gap within the allowed cost is chosen on "
    f"held-back training rows, then measured on at most {2 * TEST_ROWS:,} test rows."
)


@dataclass
class Retrained:
    fitted_on: int
    chosen_on: int
    proxies: Sequence[str]
    ways: list[Way] = field(default_factory=list)
    chosen: Way | None = None
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Alternatives:
    disparity: Disparity
    definition: Definition
    max_cost: float
    audited: Way
    cutoffs: Mapping[CutOff, Way]
    best_cutoff: Way | None
    search: Retrained | None

    @property
    def inputs(self) -> Inputs:
        return self.disparity.inputs

    @property
    def _has_cost(self) -> bool:
        return self.audited.accuracy.value is not None

    @property
    def _budget(self) -> str:
        return f" for a loss of at most {self.max_cost * 100:g} points of accuracy"

    @property
    def _attribute(self) -> str:
        return self.inputs.spec.called(self.disparity.attribute.name)

    def _opening(self) -> Iterator[Sentence]:
        gap = self.audited.gap
        chosen = definitions_for(self.inputs.task).get(standard_of(self.inputs.spec).definition or "")
        if chosen and chosen != self.definition:
            yield Sentence(f"{chosen.title} cannot be traced here, so {in_sentence(self.definition.title)} stands in.")
        what = f"The {in_sentence(gap.metric.title)} by {self._attribute} is"
        yield sentence(f"{what} {gap.text}.", gap, otherwise=f"{what} withheld.")

    def _about_cutoffs(self) -> Iterator[Sentence]:
        tried, best = count(len(self.cutoffs), "other cut-off"), self.best_cutoff
        if not self.cutoffs:
            has_score = self.inputs.cells(self.inputs.test).score is not None
            why = "too few people or scores lie between them" if has_score else "the model gives no score"
            yield Sentence(f"No other cut-off is shown: {why}.")
        elif not self._has_cost:
            yield Sentence(f"The chart shows {tried}. Without everyone’s outcomes, their cost cannot be measured.")
        elif best is None:
            yield Sentence(f"Of {tried} tried, none clearly narrows the gap{self._budget}.")
        else:
            # Accuracy flatters a lenient cut-off, so the price that is told is who else is let in.
            side = "more" if (best.selection.value or 0) > (self.audited.selection.value or 0) else "fewer"
            price = f"with {side} people {self.inputs.task.cut.selected} ({best.selection.text})"
            edge = next(cutoff.shown for cutoff, way in self.cutoffs.items() if way is best)
            yield from self._verdict(f"Another cut-off, about {edge},", best, price)

    def _about_refits(self) -> Iterator[Sentence]:
        if self.search is None:
            return
        tried, chosen = count(len(self.search.ways) - 1, "retrained model"), self.search.chosen
        if chosen is None:
            yield Sentence(f"Of {tried} tried, none narrowed the gap on validation rows{self._budget}.")
            return
        change = chosen.accuracy_change.value or 0 if chosen.accuracy_change else 0
        price = f"{'losing' if change < 0 else 'gaining'} {figure(abs(change), 'points').lstrip('+')} of accuracy"
        price = price if change else "with the same accuracy"
        yield from self._verdict(f"The best retrained model, {quoted(str(chosen.name))},", chosen, price)

    def _verdict(self, subject: str, way: Way, price: str) -> Iterator[Sentence]:
        change, cost = way.gap_change, way.accuracy_change
        if change is None or cost is None or way.gap.value is None or cost.value is None:
            yield Sentence(f"{subject} has an undefined gap or cost on the test rows.")
            return
        effect = f"gives {way.gap.text}, which is not clearly better"
        if self.disparity.certain(change.estimate) > 0:
            effect = f"clearly improves that to {way.gap.text}"
            if not self.disparity.meets_usual_mark(way.gap.value):
                mark = f"above {GAP * 100:g} points" if self.disparity.rates else f"below {FOUR_FIFTHS:g}"
                effect += f" (still {mark})"
        withheld = f"{subject} has figures that are withheld, to protect a few people."
        cites = way.gap, cost, way.selection, self.audited.gap
        yield sentence(f"{subject} {effect}, {price}.", *cites, otherwise=withheld)
        if way.widens:
            names = series([self.inputs.spec.called(measurement.key.attribute) for measurement in way.widens])
            yield sentence(f"But it clearly widens the gap by {names}.", *way.widens)

    def _chart(self) -> Iterator[Block]:
        if not self.cutoffs and not self.search:
            return
        line = sorted([self.audited, *self.cutoffs.values()], key=lambda way: way.selection.value or 0)
        disparity, search, title = self.disparity, self.search, self.audited.gap.metric.title
        guides = (Guide(GAP, f"{GAP * 100:g}-point gap") if disparity.rates else Guide(FOUR_FIFTHS, "Four-fifths"),)
        selected = "Share selected"

        def drawn(name: str, ways: Sequence[Way], x: str, y: str) -> Series:
            pairs: list[tuple[Measurement, Measurement]] = [(getattr(way, x), getattr(way, y)) for way in ways]
            return Series(name, tuple(up.point(across.value) for across, up in pairs if across.value is not None))

        def traced(x: str, y: str) -> tuple[Series, ...]:
            return drawn("Other cut-offs", line, x, y), drawn("As audited", [self.audited], x, y)

        unit = self.audited.gap.metric.unit
        panels = [Panel("lines", traced("selection", "gap"), title, unit, "", selected, "share", guides)]
        if self._has_cost:
            panels.append(Panel("lines", traced("selection", "accuracy"), "Accuracy", "share", "", selected, "share"))
        caption = f"A {'lower gap' if disparity.rates else 'ratio nearer 1'} is more even. Bars are 95% intervals."
        if search and self._has_cost:
            floor = min(way.accuracy.value or 0 for way in [self.audited, *search.ways]) - self.max_cost
            near = [way for way in line if (way.accuracy.value or 0) >= floor]
            points = [drawn("Other cut-offs", near, "accuracy", "gap"), traced("accuracy", "gap")[1]] + [
                drawn("Chosen" if way is search.chosen else "Retrained", [way], "accuracy", "gap")
                for way in sorted(search.ways, key=lambda way: way is search.chosen)
            ]
            panels.append(Panel("lines", tuple(points), "The frontier", unit, title, "Accuracy", "share", guides))
            caption += (
                f" On the frontier, the best models lie towards the {'bottom' if disparity.rates else 'top'} right."
            )
        yield Chart(f"The gap by {self._attribute} under other ways of deciding", caption, tuple(panels))

    def _table(self) -> Iterator[Block]:
        search = self.search
        ways = [*filter(None, [self.best_cutoff]), *(search.ways if search else ())]
        if not ways:
            return
        rows = tuple(
            row(
                capital(way.name or "as audited") + (" (chosen)" if search and way is search.chosen else ""),
                way.gap.cell,
                way.selection.bare,
                way.bad_rate.bare,
                way.accuracy.bare,
                way.accuracy_change.cell if way.accuracy_change else "",
            )
            for way in [self.audited, *ways]
        )
        note = (
            f"The gap is measured under {in_sentence(self.definition.title)}. The bad rate is the share of those "
            "selected whose outcome was unfavourable."
        )
        if self.best_cutoff:
            is_enough = self.disparity.meets_usual_mark(self.best_cutoff.gap.value)
            which = "the nearest that reaches the chart’s line" if is_enough else "the best"
            note += f" Of {count(len(self.cutoffs), 'cut-off')} tried, this is {which}{self._budget}."
        columns = ("Model", self.audited.gap.metric.title, "Selected", "Bad rate", "Accuracy", "Change in accuracy")
        note += self._about_copies(search) if search else ""
        yield Table("The alternatives, on the test rows", columns, rows, note, (4.2, 2.2, 1.1, 1.1, 1.1, 2.2))

    def _about_copies(self, search: Retrained) -> str:
        note = (
            f" Copies were retrained on {figure(search.fitted_on, 'count')} training rows, and the best{self._budget} "
            f"was sought on {figure(search.chosen_on, 'count')} others. The audited model is unchanged."
        )
        if any(0 < (way.selection.estimate.fewest or 0) < self.inputs.min_people for way in search.ways):
            note += " A copy is withheld if it differs from another way of deciding for only a few people."
        if search.proxies:
            note += f" Proxies: {series(self.inputs.called(name) for name in search.proxies)}."
        return note

    def write(self, result: CheckResult, *, refit: bool) -> None:
        others = " Small and unknown groups are left out of the gap."
        if self.disparity.others < self.inputs.min_people:
            others = " A few people in very small groups are counted with the smallest of the others."
        result.method = _METHOD + refit * _REFITTING
        result.section(
            "Would another cut-off or model narrow the gap, and at what cost?",
            (*self._opening(), *self._about_cutoffs(), *self._about_refits()),
            (*self._chart(), *self._table()),
            cannot_show="That no better model exists, or what each error costs: accuracy counts all errors alike. "
            "Using a protected attribute in training may itself need legal "
            f"advice.{others * bool(self.disparity.others)}",
            next_step="Record why an alternative was taken up or turned down, and audit any that is taken up in full."
            + ("" if self.search else " To try retrained models too, set `checks.alternatives.refit: true`."),
        )
