"""Work out what there is to say about one decision."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Background
from reportgen.analysis.shapley import shapley
from reportgen.commands.explain import Explanation, Reason, SuggestedChange
from reportgen.commands.explain.counterfactual import Counterfactuals, freedom
from reportgen.commands.explain.person import Person, most_similar, peers
from reportgen.core.phrases import output_name
from reportgen.data import Feature, Inputs, Task
from reportgen.data.coding import BLANK, encode
from reportgen.data.features import spelt
from reportgen.errors import InputError, suggest
from reportgen.results import Unit
from reportgen.spec.root import ColumnOptions, Spec
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import match_key
from reportgen.text.words import capital, count, figure, quoted, series

_WALKS, _SIMILAR, _COUNTER = 4_000, 25, 2
# A detail with less of the influence than this is not given as a reason.
_SLIGHT = 0.03


def compose(inputs: Inputs, person: Person) -> Explanation:
    case = _Case(inputs, person, OwnWords(inputs.spec, inputs.task))
    spec, words = inputs.spec, case.words
    decision = case.decision if case.recorded is None else case.recorded
    # Reasons follow the model's own decision. Where someone overrode it, the summary says so.
    sides = {True: "What counted in your favour", False: "What counted against you"}
    is_favourable = words.is_favourable(case.explained)
    if is_favourable is not None:
        titles = sides[is_favourable], sides[not is_favourable]
    elif case.explained is not None:
        titles = "What led to this result", "What pointed the other way"
    else:
        titles = "What raised your score", "What lowered your score"
    compared = ("the other result", "this result")
    if case.decision is None:
        compared = ("a low score", "a high score") if case.side > 0 else ("a high score", "a low score")
    return Explanation(
        title=spec.title,
        release=spec.release,
        reference=person.reference,
        decision=None if decision is None else inputs.task.decisions[decision],
        is_favourable=words.is_favourable(decision),
        headline="How your score was worked out" if decision is None else words.headline(decision),
        summary=" ".join(case.summary()),
        reasons_title=titles[0],
        comparisons=(f"Typical with {compared[0]}", f"Typical with {compared[1]}"),
        reasons=case.reasons(case.side, spec.explain.reasons),
        counter_title=titles[1],
        counter=case.reasons(-case.side, _COUNTER),
        changes=tuple(case.changes()),
        changes_text=case.changes_text(),
        similar=case.similar(),
        contest=spec.explain.contest or spec.governance.contest_route,
        warnings=tuple(case.warnings()),
    )


@dataclass(frozen=True)
class _Case:
    inputs: Inputs
    person: Person
    words: OwnWords

    @cached_property
    def decision(self) -> int | None:
        """The model's own."""
        assert self.inputs.predictor is not None
        decisions = self.inputs.predictor.predict(self.person.row).decision
        return None if decisions is None else int(decisions[0])

    @cached_property
    def recorded(self) -> int | None:
        """The decision in the data: the one after human review, where there was one."""
        spec, row = self.inputs.spec, self.person.row
        reviewed = getattr(spec.checks.get("oversight"), "final_decision", None)
        columns = [name for name in (reviewed, spec.model.decision if spec.model else None) if name in row]
        codes = (int(encode(row[name], self.inputs.task.decision_codes)[0]) for name in columns)
        return next((code for code in codes if code != BLANK), None)

    @property
    def explained(self) -> int | None:
        return self.recorded if self.decision is None else self.decision

    @property
    def is_overridden(self) -> bool:
        return self.recorded not in (None, self.explained)

    @cached_property
    def background(self) -> Background:
        assert self.inputs.predictor is not None
        task = self.inputs.task
        about = self.decision if task.kind == "multiclass" and not task.cut.favourable else None
        return Background(self.inputs.predictor, peers(self.inputs), self.inputs.min_people, about)

    @cached_property
    def row(self) -> pd.DataFrame:
        """The person's inputs, in types that can hold other people's values too."""
        pool = self.background.probe.pool
        return pd.concat([self.person.row[pool.columns], pool[:1]], ignore_index=True)[:1]

    def is_high(self, decisions: Ints) -> Bools:
        """Whether each decision is on the side that a higher output leads to."""
        task = self.inputs.task
        if self.background.about is not None:
            return np.asarray(decisions == self.background.about)
        if task.kind == "regression" or not task.cut.favourable:
            return task.cut.is_positive(decisions)
        return task.cut.is_favourable(decisions)

    @cached_property
    def side(self) -> int:
        return 1 if self.explained is None or self.is_high(np.array([self.explained]))[0] else -1

    @cached_property
    def values(self) -> Floats:
        return np.asarray(shapley(self.background, self.row, self.inputs.random("explain"), _WALKS).values[0])

    def reasons(self, side: int, most: int) -> tuple[Reason, ...]:
        shares = side * self.values / (np.abs(self.values).sum() or 1)
        order = np.argsort(-shares, kind="stable")[:most]
        # A decision always gets its strongest reason, however slight.
        least = min(_SLIGHT, max(shares[order[0]], 1e-6)) if side == self.side else _SLIGHT
        decision_is_good = self.words.is_favourable(self.explained)
        is_against = decision_is_good is not None and decision_is_good != (side == self.side)
        others = self._pulled(-side)
        return tuple(
            Reason(
                feature.name,
                capital(self.words.name(feature)),
                self.words.value(feature, self.row[feature.name].iloc[0]),
                self.words.usual(feature, others),
                self.words.column(feature).reason if is_against else None,
                round(float(shares[column]), 4),
            )
            for column in order
            if shares[column] >= least and (feature := self.background.features[column])
        )

    def _pulled(self, side: int) -> Ints:
        """The people on one side of the model's decision, or of the middle score where it makes none."""
        decisions, outputs = self.background.probe.before.decision, self.background.outputs
        is_high = outputs > np.median(outputs) if decisions is None else self.is_high(decisions)
        return np.flatnonzero(is_high == (side > 0))

    def _score(self, row: pd.DataFrame) -> str:
        return self._figure(float(self.background.outputs_of(row)[0]))

    def _figure(self, output: float) -> str:
        unit: Unit = "share" if self.background.is_chance else "amount"
        return figure(output, unit, against=self._cut_offs)

    @cached_property
    def _cut_offs(self) -> list[float]:
        """In the output's terms: the edge between the two sides, where it is known."""
        task = self.inputs.task
        if task.rule is None:
            picks_likelier = self.background.predictor.model.decide is None and self.decision is not None
            return [0.5] if task.kind == "binary" and task.is_probability and picks_likelier else []
        sides = self.is_high(np.array(task.rule.decisions))
        edges = np.array(task.rule.edges)[sides[1:] != sides[:-1]]
        return list(edges if task.kind == "regression" else task.benefit(task.orient(edges)))

    def summary(self) -> Iterator[str]:
        background, task = self.background, self.inputs.task
        if self.is_overridden:
            yield (
                "This is not the result that the model gives. By the model alone, "
                f"{self.words.would_be(self.decision or 0)}. The rest of this page is about the model’s result."
            )
        yield f"A computer model worked from {count(len(background.features), 'detail')} about you."
        if background.predictor.model.score is None:
            return
        # A score that had to be turned round is not the one that anybody knows.
        if (
            task.kind == "binary"
            and not background.is_chance
            and (task.cut.favours_positive is False) != task.is_reversed
        ):
            return
        yield f"It put your {output_name(background.predictor, background.about)} at {self._score(self.row)}."
        for edge in self._cut_offs:
            yield f"The cut-off is {figure(edge, 'share' if background.is_chance else 'amount')}."
        if len(background) >= background.least:
            yield f"The average is {self._figure(background.mean)}."

    @cached_property
    def search(self) -> Counterfactuals:
        row, known = self.person.row, self.background.people.groups
        attributes = [each for each in self.inputs.attributes if each.name in row and each.name in known]
        return Counterfactuals(
            self.background,
            self.row,
            {each.name: int(each.encode(row[each.name])[0]) for each in attributes},
            {name: freedom(name, self.inputs.spec) for name in self.inputs.features},
            lambda decisions: self.is_high(decisions) != (self.side > 0),
            -self.side,
        )

    @cached_property
    def reversal(self) -> Mapping[str, Any]:
        return {} if self.decision is None else self.search.smallest(self.inputs.spec.explain.changes)

    def changes(self) -> Iterator[SuggestedChange]:
        for feature in self.background.features:
            if feature.name in self.reversal:
                old, new = self.row[feature.name].iloc[0], self.reversal[feature.name]
                spelt = self.words.value(feature, old), self.words.value(feature, new)
                yield SuggestedChange(feature.name, capital(self.words.name(feature)), *spelt, new)

    def changes_text(self) -> str:
        most = self.inputs.spec.explain.changes
        if not most or self.decision is None:
            return ""
        if set(self.search.freedoms.values()) == {"fixed"}:
            return "None of the details that the model uses is one that you could be asked to change."
        if not self.reversal:
            return (
                f"We tried realistic changes to as many as {count(most, 'detail')} at a time, among those that a "
                "person can change, and found none that gave a different result."
            )
        decisions = self.background.predictor.predict(self.search.changed(self.reversal)).decision
        assert decisions is not None
        these = "this change" if len(self.reversal) == 1 else "these changes together"
        return (
            f"With {these}, and all else the same, {self.words.would_be(int(decisions[0]))}. "
            "We checked this on the model. It is the smallest realistic change that we found."
        )

    def similar(self) -> str:
        people, decisions = max(_SIMILAR, self.inputs.min_people), self.background.people.decision
        if decisions is None or self.explained is None:
            return ""
        nearest = most_similar(self.background, self.row, people, is_among_them=self.person.table == "test")
        if not len(nearest):
            return ""
        same = int((decisions[nearest] == self.explained).sum())
        treated = self.words.treated(self.explained)
        if same == people:
            return f"All {people} of the people most like you were {treated}."
        if not same:
            return f"None of the {people} people most like you was {treated}."
        lead = f"Most people like you had {'the same' if 2 * same > people else 'another'} result"
        lead = "People like you were evenly divided" if 2 * same == people else lead
        return f"{lead}: of the {people} most like you, {same} {'was' if same == 1 else 'were'} {treated}."

    def warnings(self) -> Iterator[str]:
        spec = self.inputs.spec
        if not (spec.explain.contest or spec.governance.contest_route):
            yield "The page cannot say how to contest. Set `governance.contest_route` before sending it."
        if undeclared := [name for name in self.reversal if not (name in spec.columns and spec.columns[name].change)]:
            yield (
                f"The page assumes that a person can change {series(map(quoted, undeclared))}. Set "
                "`change` in `columns`."
            )
        reasons = (*self.reasons(self.side, spec.explain.reasons), *self.reasons(-self.side, _COUNTER))
        if protected := [quoted(reason.feature) for reason in reasons if reason.feature in spec.protected]:
            yield f"A protected attribute is among the reasons: {series(protected)}."
        if self.is_overridden:
            yield "The recorded decision is not the model's, so its real reasons have to come from whoever made it."
        if self.decision is None:
            yield "The spec does not say how a score becomes a decision, so no change was tried. Set `model.threshold`."


@dataclass(frozen=True)
class OwnWords:
    spec: Spec
    task: Task

    def column(self, feature: Feature) -> ColumnOptions:
        return self.spec.columns.get(feature.name) or ColumnOptions()

    def name(self, feature: Feature) -> str:
        return self.spec.called(feature.name) if self.column(feature).name else feature.name.replace("_", " ")

    def value(self, feature: Feature, value: Any) -> str:
        own = {match_key(key): text for key, text in self.column(feature).values.items()}
        return own.get(match_key(value)) or spelt(value, is_number=feature.is_number)

    def usual(self, feature: Feature, among: Ints) -> str:
        """The middle or most frequent value, unless it is too few people's."""
        if len(among) < feature.least:
            return "too few to say"
        value = feature.typical(among)
        is_rounded = feature.is_number and pd.notna(value)
        return self.value(feature, value) if is_rounded or feature.is_common(value) else "varies"

    def is_favourable(self, decision: int | None) -> bool | None:
        favourable = self.task.cut.favourable
        return None if favourable is None or decision is None else decision in favourable

    def headline(self, decision: int) -> str:
        names = {match_key(name): name for name in self.task.decisions}
        worded = {match_key(name): text for name, text in self.spec.explain.decisions.items()}
        for typed in self.spec.explain.decisions:
            if match_key(typed) not in names:
                message = f"{typed!r} is not one of the decisions. {suggest(typed, names.values())}"
                raise InputError(message, key=("explain", "decisions", typed))
        return worded.get(match_key(self.task.decisions[decision])) or f"You were {self.treated(decision)}"

    def would_be(self, decision: int) -> str:
        return f"you would have been {self.treated(decision)}".replace("have been not ", "not have been ", 1)

    def treated(self, decision: int) -> str:
        """Completes "you were ..."."""
        task, is_favourable, word = self.task, self.is_favourable(decision), self.spec.data.words.favourable
        name = task.decisions[decision]
        if word and is_favourable is not None:
            return ("" if is_favourable else "not ") + word + (f" ({name})" if len(task.decisions) > 2 else "")
        if task.kind == "regression":
            return f"scored {name}"
        if task.kind == "binary" and task.decisions == task.classes:
            return f"classed among people {task.outcome_words[decision]}"
        return f"given the decision {quoted(name)}"
