"""The page on less discriminatory alternatives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reportgen.checks.alternatives.comparing import Way
from reportgen.checks.alternatives.retraining import Search
from reportgen.checks.alternatives.yardstick import Yardstick
from reportgen.checks.base import Reading, sentence
from reportgen.checks.deciding import fairness_options, input_name
from reportgen.checks.fairness.definitions import FOUR_FIFTHS, GAP, Definition, definitions_for
from reportgen.results import Block, Chart, Guide, Panel, Section, Sentence, Series, Table, row
from reportgen.wording import capital, count, figure, in_sentence, interval, quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_WITHHELD = "The best alternative’s figures are withheld, to protect a few people."


@dataclass(frozen=True)
class Page:
    yardstick: Yardstick
    definition: Definition
    max_cost: float
    audited: Way
    cutoffs: Sequence[Way]
    best_cutoff: Way | None
    search: Search | None

    @property
    def inputs(self) -> Inputs:
        return self.yardstick.inputs

    @property
    def _has_cost(self) -> bool:
        return self.audited.accuracy.value is not None

    @property
    def _budget(self) -> str:
        return f" for a loss of at most {self.max_cost * 100:g} points of accuracy"

    @property
    def _mark(self) -> str:
        return f"{GAP * 100:g} points" if self.yardstick.rates else f"{FOUR_FIFTHS:g}"

    def section(self) -> Section:
        return Section(
            id="alternatives",
            chapter="fairness",
            check="alternatives",
            title="Less discriminatory alternatives",
            question="Would another cut-off or model narrow the gap, and at what cost?",
            answer=(self._opening(), *self._about_cutoffs(), *self._about_refits()),
            blocks=(*self._chart(), *self._table()),
            cannot_show="That no better model exists, or what each error costs: accuracy counts all errors alike. "
            f"Using a protected attribute in training may itself need legal advice. {self.yardstick.note}".strip(),
            next_step="Record why an alternative was taken up or turned down, and audit any that is taken up in full."
            + ("" if self.search else " To try retrained models too, set `checks.alternatives.refit: true`."),
        )

    def _opening(self) -> Sentence:
        gap = self.audited.gap
        chosen = definitions_for(self.inputs.task).get(fairness_options(self.inputs).definition or "")
        basis = f"Under {in_sentence(self.definition.title)}"
        if chosen and chosen != self.definition:
            basis = f"{chosen.title} cannot be traced across decisions here. {basis}"
        what = f"{basis}, the {in_sentence(gap.metric.title)} by {gap.key.attribute} is"
        return sentence(f"{what} {gap.text} as audited.", gap, otherwise=f"{what} withheld.")

    def _about_cutoffs(self) -> Iterator[Sentence]:
        tried = count(len(self.cutoffs), "other cut-off")
        if not self.cutoffs:
            has_score = self.inputs.tally(self.inputs.test).score is not None
            why = "too few people or scores lie between them" if has_score else "the model gives no score"
            yield Sentence(f"No other cut-off is shown: {why}.")
        elif not self._has_cost:
            yield Sentence(f"The chart shows {tried}. Without everyone’s outcomes, their cost cannot be measured.")
        elif self.best_cutoff is None:
            yield Sentence(f"Of {tried} tried, none clearly narrows the gap{self._budget}.")
        else:
            meets = self.yardstick.meets_usual_mark(self.best_cutoff.gap.value)
            which = f"the nearest to reach the usual mark of {self._mark}" if meets else f"the best{self._budget}"
            lead = f"Of {tried} tried, {which} is about {self.best_cutoff.name.removeprefix('cut-off ')}."
            yield from self._verdict(lead, self.best_cutoff)

    def _about_refits(self) -> Iterator[Sentence]:
        if self.search is None:
            return
        tried, chosen = count(len(self.search.ways) - 1, "retrained model"), self.search.chosen
        if chosen is None:
            yield Sentence(f"Of {tried} tried, none narrowed the gap on validation rows{self._budget}.")
        else:
            yield from self._verdict(
                f"Of {tried} tried, the best{self._budget} on validation rows was {quoted(chosen.name)}.", chosen
            )

    def _verdict(self, lead: str, way: Way) -> Iterator[Sentence]:
        change, cost, stick = way.gap_change, way.accuracy_change, self.yardstick
        if change is None or cost is None or way.gap.value is None or cost.value is None:
            yield Sentence(f"{lead} Its gap or its cost is undefined on the test rows.")
            return
        effect = "clearly narrows" if stick.certain(change.estimate) > 0 else "does not clearly narrow"
        meets = stick.meets_usual_mark(way.gap.value)
        yield sentence(
            f"{lead} On the test rows it {effect} the gap: the figure becomes {way.gap.text}"
            f"{'' if meets else f', which still misses the usual mark of {self._mark}'}. Accuracy changes "
            f"by {cost.text} "
            f"({interval(*cost.estimate.interval(), 'points')}), and {way.selection.text} of people are "
            f"{self.inputs.task.cut.selected}, against {self.audited.selection.text} now.",
            way.gap,
            cost,
            self.audited.selection,
            otherwise=_WITHHELD,
        )
        if way.bad_rate.value is not None and self.audited.bad_rate.value is not None:
            text = f"Of them, {way.bad_rate.text} had an unfavourable outcome, against {self.audited.bad_rate.text}."
            yield sentence(text, way.bad_rate, self.audited.bad_rate, way.gap, cost)
        if way.widens:
            names = series([str(reading.key.attribute) for reading in way.widens])
            yield sentence(f"It clearly widens the gap by {names}.", *way.widens)

    def _chart(self) -> Iterator[Block]:
        if not self.cutoffs and not self.search:
            return
        line = sorted([self.audited, *self.cutoffs], key=lambda way: way.selection.value or 0)
        stick, search, title = self.yardstick, self.search, self.audited.gap.metric.title
        guides = (Guide(GAP if stick.rates else FOUR_FIFTHS, "Usual mark"),)
        selected = "Share selected"

        def drawn(name: str, ways: Sequence[Way], x: str, y: str) -> Series:
            pairs: list[tuple[Reading, Reading]] = [(getattr(way, x), getattr(way, y)) for way in ways]
            return Series(name, tuple(up.point(across.value) for across, up in pairs if across.value is not None))

        def traced(x: str, y: str) -> tuple[Series, ...]:
            return drawn("Other cut-offs", line, x, y), drawn("As audited", [self.audited], x, y)

        unit = self.audited.gap.metric.unit
        panels = [Panel("lines", traced("selection", "gap"), title, unit, "", selected, "share", guides)]
        if self._has_cost:
            panels.append(Panel("lines", traced("selection", "accuracy"), "Accuracy", "share", "", selected, "share"))
        caption = f"A {'lower gap' if stick.rates else 'ratio nearer 1'} is more even. Bars are 95% intervals."
        if search and self._has_cost:
            floor = min(way.accuracy.value or 0 for way in [self.audited, *search.ways]) - self.max_cost
            near = [way for way in line if (way.accuracy.value or 0) >= floor]
            points = [drawn("Other cut-offs", near, "accuracy", "gap"), traced("accuracy", "gap")[1]] + [
                drawn("Chosen" if way is search.chosen else "Retrained", [way], "accuracy", "gap")
                for way in search.ways
            ]
            panels.append(Panel("lines", tuple(points), "The frontier", unit, title, "Accuracy", "share", guides))
            caption += f" On the frontier, the best models lie towards the {'bottom' if stick.rates else 'top'} right."
        yield Chart(f"The gap by {stick.attribute.name} under other ways of deciding", caption, tuple(panels))

    def _table(self) -> Iterator[Block]:
        search = self.search
        if search is None:
            return
        rows = tuple(
            row(
                capital(way.name) + (" (chosen)" if way is search.chosen else ""),
                way.gap.cell,
                way.selection.bare,
                way.bad_rate.bare,
                way.accuracy.bare,
                way.accuracy_change.cell if way.accuracy_change else "",
            )
            for way in [self.audited, *search.ways]
        )
        note = (
            f"Copies were fitted on {figure(search.fitted_on, 'count')} training rows, and one was chosen on "
            f"{figure(search.chosen_on, 'count')} others. The audited model is unchanged."
        )
        if any(0 < (way.selection.estimate.fewest or 0) < self.inputs.min_people for way in search.ways):
            note += " A copy is withheld if it differs from another way of deciding for only a few people."
        if search.proxies:
            note += f" Proxies: {series([input_name(self.inputs, name) for name in search.proxies])}."
        columns = ("Model", self.audited.gap.metric.title, "Selected", "Bad rate", "Accuracy", "Change in accuracy")
        yield Table("Retrained models, on the test rows", columns, rows, note, (4.2, 2.2, 1.1, 1.1, 1.1, 2.2))
