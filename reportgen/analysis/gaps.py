"""Put the gaps that screening found into a check's result: each harm once, and with no figure that exposes anyone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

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


def _distinct(gaps: Sequence[Gap], shown: Iterable[Measurement]) -> list[Gap]:
    """Without those that say again what another finding does."""
    told: set[tuple[Any, ...]] = set()
    failing: set[tuple[object, ...]] = set()
    for measurement in shown:
        if measurement.group and measurement.key.metric in _OF_THE_SCORE:
            failing |= {(period, *measurement.group.parts) for period in (measurement.key.period, None)}
        for side in (each for each in measurement.needs or (measurement,) if each.group):
            key = side.key
            figure = _MIRRORS.get(key.metric, key.metric), key.label, key.variant
            told |= {(period, side.group and side.group.parts, figure) for period in (key.period, None)}
    usual = [g for g in gaps if not (g.scope.segment or g.division.attribute)]
    singles = {(g.scope.period, g.groups[0].parts, g.figure.name) for g in usual} | told
    unequal = {
        joined(name for name, _ in parts) for _, parts, figure in singles if figure == ("selection_rate", None, None)
    }
    kept: dict[object, Gap] = {}
    # The decisions that people got say it most plainly.
    for gap in sorted(
        gaps, key=lambda each: (each.figure.metric != "selection_rate", -each.clarity * each.division.is_coarse)
    ):
        (period, segment), parts, figure = gap.scope, gap.groups[0].parts, gap.figure.name
        is_told = segment is None and (period, parts, figure) in told
        # Once the score is known to fail for a group, its errors differ from everyone's, in either direction.
        if gap.figure.metric != "selection_rate" and any((period, p) in failing for g in gap.groups for p in g.parts):
            continue
        if gap.division.attribute or figure[2] == ONCE_EACH:
            # Another view of the same decisions, which matters only where the usual one shows nothing.
            if len(parts) == 1 and gap.groups[0].attribute not in unequal:
                kept.setdefault((gap.groups[0].attribute, figure), gap)
            continue
        is_echo = len(parts) > 1 and any(
            (when, (part,), figure) in singles for part in parts for when in (period, None)
        )
        if segment and (period, parts, figure) in singles:
            # Where the pooled figure shows the gap too, the place where it is plainest is enough.
            name: object = gap.groups[0].attribute
            kept[name] = max(kept.get(name, gap), gap, key=lambda each: each.clarity)
        elif not (is_told or is_echo):
            # One harm shows in several figures. Only those of a whole group are each worth a finding.
            kept.setdefault(
                (
                    gap.division.is_coarse or gap.scope,
                    parts,
                    figure if gap.scope == Scope() and len(parts) == 1 else None,
                ),
                gap,
            )
    return list(kept.values())


def _kind(gap: Gap) -> tuple[object, ...]:
    """A way to divide the table."""
    return gap.scope.segment and gap.scope.segment.column, gap.scope.period is None, len(gap.attributes)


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
        gaps = _distinct(gaps, shown_already(self.result, limits, self.inputs.min_people))
        # Two ways to divide a table may differ by a few people, so only the one with the clearest gap gets figures.
        fresh = [gap for gap in gaps if self._key(gap, gap.figure.metric, gap.groups[0]) not in self._by_key]
        fresh.sort(key=lambda gap: (gap.division.is_secret, -gap.clarity))
        opened = _kind(fresh[0]) if fresh else None
        closed = [gap for gap in fresh if _kind(gap) != opened or self._is_exposing(gap)]
        closed += [gap for gap in gaps if gap.division.is_secret and gap not in closed]
        firsts = {(_kind(gap), gap.groups[0].attribute): gap for gap in reversed(closed)}
        for gap in gaps:
            if gap not in closed or gap in firsts.values():
                self._raise(gap, is_secret=gap in closed)

    def _is_exposing(self, gap: Gap) -> bool:
        parts = (people for at in self._beside(gap) for _, people in gap.division.split(at, gap.attributes).values())
        return self.exposes is not None and any(map(self.exposes, parts))

    def _beside(self, gap: Gap) -> list[int]:
        """The scopes that add up with the gap's own to a figure that the pack shows."""
        return [at for at, scope in enumerate(gap.division.scopes) if scope.period == gap.scope.period]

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

    def _record_sides(self, gap: Gap) -> None:
        """Every group's figure is recorded, so that withholding can see what the two compared would give back."""
        for at in self._beside(gap):
            period, segment = scope = gap.division.scopes[at]
            for group, people in gap.division.split(at, gap.attributes).values():
                if (key := self._key(gap, gap.figure.metric, group, scope)) not in self._by_key:
                    self._add(key, gap.figure.estimate(people), group, segment)
                    if self.exposes is None:
                        task = self.inputs.task
                        self.result.count(
                            people, task, dataset=self.dataset, period=period, group=group, segment=segment
                        )

    def _raise(self, gap: Gap, *, is_secret: bool) -> None:
        (group, benchmark), (period, segment), form = gap.groups, gap.scope, gap.form
        keys, metrics = [self._key(gap, gap.figure.metric, each) for each in gap.groups], self.result.check.metrics
        if is_secret:
            both = zip(keys, gap.sides, gap.groups, strict=True)
            own, other = (Measurement(key, metrics[key.metric], side, whose) for key, side, whose in both)
        else:
            self._record_sides(gap)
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
