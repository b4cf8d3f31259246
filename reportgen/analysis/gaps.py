"""Put the gaps that screening found into a check's result: each harm once, and with no figure that exposes anyone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from reportgen.analysis.divisions import Scope
from reportgen.analysis.screened import ONCE_EACH
from reportgen.analysis.screening import Gap, gaps_at_release
from reportgen.core import phrases
from reportgen.core.limits import shown_already
from reportgen.core.result import Alert, CheckResult, Measurement
from reportgen.data.groups import Cells, Group, Segment
from reportgen.data.inputs import Inputs
from reportgen.results import Key, joined
from reportgen.spec.limits import Limit
from reportgen.stats.estimates import Estimate

WORSE_THAN_KNOWN = 0.05
_MIRRORS = {"tnr": "fpr", "fnr": "tpr"}
_OF_THE_SCORE = ("roc_auc", "rmse", "observed_ratio")
_SELECTION, _REST = ("selection_rate", None, None), "(the rest)"


def new_since_release(gaps: Iterable[Gap], inputs: Inputs) -> list[Gap]:
    """A gap that the test table showed is reported there. In use, it counts once it is clearly worse."""
    known = {gap.subject: gap for gap in inputs.shared(gaps_at_release)}

    def is_new(gap: Gap) -> bool:
        if (was := known.get(gap.subject)) is None:
            return True
        (low, high), now = was.estimate.interval(), was.form.estimate(*gap.sides)
        is_above = (was.estimate.value or 0) > (was.form.kind != "gap")
        ends = (None, high + WORSE_THAN_KNOWN) if is_above else (low - WORSE_THAN_KNOWN, None)
        return now.beyond(*ends) > 0

    return list(filter(is_new, gaps))


def _distinct(gaps: Sequence[Gap], shown: Sequence[Measurement], inputs: Inputs) -> list[Gap]:
    """Without those that say again what another finding does."""
    told = {
        (period, side.group.parts, (_MIRRORS.get(side.key.metric, side.key.metric), side.key.label, side.key.variant))
        for measurement in shown
        for side in measurement.needs or (measurement,)
        for period in (side.key.period, None)
        if side.group
    }
    # Once the score is known to fail for a group, its errors differ from everyone's, in either direction.
    failing = {
        (period, *each.group.parts)
        for each in shown
        for period in (each.key.period, None)
        if each.group and each.key.metric in _OF_THE_SCORE
    }
    usual = (gap for gap in gaps if not (gap.scope.segment or gap.division.attribute))
    pooled = {(gap.scope.period, gap.groups[0].parts, gap.figure.name) for gap in usual} | told
    unequal = {joined(name for name, _ in parts) for _, parts, figure in pooled if figure == _SELECTION}
    kept: dict[object, Gap] = {}
    # The decisions that people got say it most plainly.
    for gap in sorted(
        gaps, key=lambda g: (g.figure.name != _SELECTION, g.division.is_coarse, -g.clarity * bool(g.scope.segment))
    ):
        (period, segment), parts, figure = gap.scope, gap.groups[0].parts, gap.figure.name
        attribute, is_whole = gap.groups[0].attribute, gap.scope == Scope() and len(parts) == 1
        wider = product((period, None), [(part,) for part in parts], (figure, _SELECTION))
        if figure[0] != _SELECTION[0] and any((period, p) in failing for group in gap.groups for p in group.parts):
            continue
        if (gap.division.attribute and not segment) or figure[2] == ONCE_EACH:
            # Another view of the same decisions, which matters only where the usual one shows nothing.
            is_told = any(own[0][0] == attribute and name == figure for _, own, name in told)
            if len(parts) == 1 and attribute not in unequal and not is_told:
                kept.setdefault((attribute, ONCE_EACH), gap)
        elif segment and not pooled.isdisjoint(wider):
            # A gap in everyone's figure is bound to be wider at some values of an input. Elsewhere that is news.
            is_input = (inputs.knows_features or gap.division.is_coarse) and segment.column in inputs.features
            is_news = inputs.test.has(segment.column) and not (is_input or gap.division.is_secret)
            if period is None and figure == _SELECTION and is_news:
                kept.setdefault(attribute, gap)
        elif gap.division.is_coarse:
            may_echo = gap.division.is_secret or (segment is not None and segment.column in inputs.features)
            is_told = may_echo and any(parts[0] in own for _, own, name in pooled if name == figure)
            if not (
                is_told or any(each.groups[0].attribute == attribute and each.scope.segment for each in kept.values())
            ):
                kept[gap.division, parts] = gap
        elif segment or ((period, parts, figure) not in told and (len(parts) == 1 or pooled.isdisjoint(wider))):
            # One harm shows in several figures. Only those of a whole group are each worth a finding.
            kept.setdefault((gap.scope, parts, is_whole and figure), gap)
    return list(kept.values())


def _kind(gap: Gap) -> tuple[object, ...]:
    """A way to divide the table."""
    return gap.scope.segment and gap.scope.segment.column, gap.scope.period is None, gap.groups[0].attribute


def _parts(gap: Gap, beside: Sequence[Gap]) -> list[tuple[Scope, Group, Cells]]:
    """All that a gap's figures would give back, with the pooled ones and those of the gaps `beside` it."""
    division, (period, segment) = gap.division, gap.scope
    if segment is None:
        return [(gap.scope, *each) for each in division.split(gap.at, gap.attributes).values()]
    shown = sorted({each.at for each in beside if each.scope.period == period})
    found = [(division.scopes[at], *each) for at in shown for each in division.split(at, gap.attributes).values()]
    others = [at for at, scope in enumerate(division.scopes) if scope.period == period and at not in shown]
    if len(rest := division.people[np.isin(division.codes, others)]):
        found += [(Scope(period, replace(segment, value=_REST)), *each) for each in rest.split(*gap.attributes)]
    return [each for each in found if each[1].parts in (group.parts for group in gap.groups)]


@dataclass
class GapRecorder:
    result: CheckResult
    inputs: Inputs
    dataset: str = "test"
    when: Callable[[str | None], str] = lambda period: ""
    exposes: Callable[[Cells], bool] | None = None
    """For decisions that are not the model's: whether their rate among these people would give a few away."""

    @cached_property
    def _by_key(self) -> dict[Key, Measurement]:
        return {each.key: each for each in self.result.measurements}

    def record(self, gaps: Sequence[Gap], limits: Mapping[str, Sequence[Limit]]) -> None:
        """`limits` are the check's own, by which some gaps are findings already."""
        gaps = _distinct(gaps, shown_already(self.result, limits, self.inputs.min_people), self.inputs)
        gaps = gaps if self.dataset == "test" else new_since_release(gaps, self.inputs)
        fresh = [gap for gap in gaps if self._key(gap, gap.figure.metric, gap.groups[0]) not in self._by_key]
        fresh.sort(key=lambda gap: -gap.clarity)
        # Two ways to divide a table may differ by a few people, so only one that gives none away gets figures.
        kinds = {kind: [gap for gap in fresh if _kind(gap) == kind] for kind in map(_kind, fresh)}
        opened = next((own for own in kinds.values() if all(self._can_show(gap, own) for gap in own)), [])
        closed = [gap for gap in gaps if gap.division.is_secret or (gap in fresh and gap not in opened)]
        firsts = {_kind(gap): gap for gap in sorted(closed, key=lambda gap: gap.clarity)}
        for gap in opened:
            self._record_parts(gap, opened)
        for gap in gaps:
            if gap not in closed or gap in firsts.values():
                self._raise(gap, is_secret=gap in closed)

    def _can_show(self, gap: Gap, beside: Sequence[Gap]) -> bool:
        """A figure about a few people would have to be withheld, and could take the usual figures with it."""

        def is_safe(people: Cells) -> bool:
            sizes = people.weights.people, gap.figure.estimate(people).people
            return not (
                any(0 < size < self.inputs.min_people for size in sizes) or (self.exposes and self.exposes(people))
            )

        return not gap.division.is_secret and all(is_safe(people) for *_, people in _parts(gap, beside))

    def _record_parts(self, gap: Gap, beside: Sequence[Gap]) -> None:
        for scope, group, people in _parts(gap, beside):
            if (key := self._key(gap, gap.figure.metric, group, scope)) not in self._by_key:
                self._add(key, gap.figure.estimate(people), group, scope.segment)
                if self.exposes is None:
                    place: dict[str, Any] = {"dataset": self.dataset, "group": group, **scope._asdict()}
                    self.result.count(people, self.inputs.task, **place)

    def _key(self, gap: Gap, metric: str, group: Group, scope: Scope | None = None) -> Key:
        period, segment = scope or gap.scope
        return Key(
            check=self.result.check.name,
            metric=metric,
            dataset=self.dataset,
            period=period,
            attribute=group.attribute,
            group=group.name,
            label=gap.figure.label,
            variant=gap.figure.variant,
            segment=segment.name if segment else None,
        )

    def _add(self, key: Key, estimate: Estimate, group: Group, segment: Segment | None, **more: Any) -> Measurement:
        place: dict[str, Any] = {
            "dataset": key.dataset,
            "period": key.period,
            "label": key.label,
            "variant": key.variant,
        }
        found = self.result.add(
            key.metric, estimate, group=group, segment=segment, aside=True, is_screened=True, **place, **more
        )
        return self._by_key.setdefault(key, found)

    def _raise(self, gap: Gap, *, is_secret: bool) -> None:
        (group, benchmark), (period, segment), form = gap.groups, gap.scope, gap.form
        keys, metrics = [self._key(gap, gap.figure.metric, each) for each in gap.groups], self.result.check.metrics
        if is_secret:
            both = zip(keys, gap.sides, gap.groups, strict=True)
            own, other = (Measurement(key, metrics[key.metric], side, whose) for key, side, whose in both)
        else:
            own, other = (self._by_key[key] for key in keys)
        key = self._key(gap, form.metric, group)
        found = self._by_key.get(key)
        if found is None or found.needs != (own, other):
            variant = ", ".join(filter(None, (key.variant, f"against {benchmark.name}" * bool(found))))
            words, place = gap.figure.words, partial(phrases.placed, segment=segment, when=self.when(period))
            says = phrases.unequal(form.metric, own, other, words, metrics[form.metric].unit, form.kind == "rest")
            found = self._add(
                replace(key, variant=variant or None),
                gap.estimate,
                group,
                segment,
                says=place(says),
                gist=place(phrases.gist_of(own, other, words)),
                needs=() if is_secret else (own, other),
                is_secret=is_secret,
            )
        advice = phrases.why_it_matters(segment, group, is_rare=form.is_rare)
        self.result.raise_if(Alert(found, *gap.ends, advice, gap.sides, stands=True, among=gap.comparisons))
