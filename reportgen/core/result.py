"""What a check hands back.

A check reports raw measurements. Judging them, and withholding those about too few people, happen later and in one
place. So a table, chart or sentence points at measurements and never spells their figures out unannounced.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.core.check import Check
from reportgen.data.groups import Segment
from reportgen.results import Block, Figure, Key, Metric, Point, Section, Sentence
from reportgen.stats.estimates import Estimate
from reportgen.stats.weights import Bools, Ints, Weights
from reportgen.text.values import finite
from reportgen.text.words import capital, figure

if TYPE_CHECKING:
    from reportgen.data import Cells, Cut, Group, Task

# What is unsettled about a group with less than this share of the people need not hold the release.
MINOR_SHARE = 0.05
VALUE = "\N{OBJECT REPLACEMENT CHARACTER}"
"""In `Measurement.says`, the place of the figure, which a finding rounds so as not to land on its limit."""

# A name from `Metric.reveals`, the cut's variant, and for the share of known outcomes by decision, that decision.
Topic = tuple[str, str | None, str | None]
_MOST_DECISIONS = 6


@dataclass(frozen=True)
class Census:
    """It is never published."""

    dataset: str
    period: str | None
    group: Group | None
    counts: Ints
    """By kind of person: each outcome, and last no outcome, with each decision."""
    sums: Mapping[Topic, Ints]
    """For each topic, the sums over the kinds that its figures give."""
    unlabelled: Ints
    """For each decision, the kind that has it and no outcome."""
    weights: Weights
    segment: Segment | None

    def people(self, kinds: Ints) -> int:
        return self.weights[kinds > 0].people


def take_census(
    people: Cells, task: Task, dataset: str, period: str | None, group: Group | None, segment: Segment | None
) -> Census | None:
    """None where there are too many kinds of people. Each figure is then protected by itself."""
    if task.kind == "multiclass" or len(task.decisions) > _MOST_DECISIONS:
        return None
    outcomes, decisions = 3 if task.kind == "binary" else 2, len(task.decisions)
    label = np.full(len(people), np.nan) if people.label is None else people.label
    outcome = np.where(np.isnan(label), outcomes - 1, label if task.kind == "binary" else 0).astype(np.int64)
    kinds = outcome * decisions + (0 if people.decision is None else people.decision)
    weights = people.weights.by(kinds, outcomes * decisions)
    sums, unlabelled = _sums(outcomes, task.decisions, task.cuts)
    return Census(dataset, period, group, weights.n.round().astype(np.int64), sums, unlabelled, weights, segment)


@cache
def _sums(outcomes: int, decisions: tuple[str, ...], cuts: tuple[Cut, ...]) -> tuple[dict[Topic, Ints], Ints]:
    outcome, decision = np.divmod(np.arange(outcomes * len(decisions)), len(decisions))
    is_unknown = outcome == outcomes - 1
    labels = [outcome == code for code in range(outcomes - 1)]
    unlabelled = [is_unknown & (decision == code) for code in range(len(decisions))]
    found: dict[Topic, list[Bools]] = {("labels", None, None): labels, ("coverage", None, None): [is_unknown]}
    for name, kind in zip(decisions, unlabelled, strict=True):
        found["coverage", None, name] = [kind, decision == decisions.index(name)]
    for cut in cuts:
        is_positive = cut.is_positive(decision)
        found["decisions", cut.variant, None] = [is_positive, cut.is_favourable(decision)]
        found["errors", cut.variant, None] = [label & side for label in labels for side in (is_positive, ~is_positive)]
    return {topic: np.array(rows, np.int64) for topic, rows in found.items()}, np.array(unlabelled, np.int64)


@dataclass(frozen=True, eq=False)
class Measurement:
    key: Key
    metric: Metric
    estimate: Estimate
    group: Group | None = None
    says: str = ""
    """The figure in plain words, with VALUE in its place and no full stop. A finding about it starts with this."""
    aside: bool = False
    """Shown only for comparison: a limit reaches it only by naming its `dataset` or `variant`."""
    needs: tuple[Measurement, ...] = ()
    """Measurements that this one would give back. It is withheld with any of them."""
    stand_in: Measurement | None = None
    """A coarser measurement that a finding may quote if this one is withheld."""
    min_people: int | None = None
    """In place of the spec's, for a table that the law wants in full."""
    gist: str = ""
    """What `says` says, with no figure: for a finding whose figure is withheld."""
    segment: Segment | None = None
    is_secret: bool = False
    """Withheld whatever else is, because nothing protects the few people whom it might give away."""
    is_screened: bool = False
    """It is here only because a screen found something, so it belongs in no table of the usual figures."""
    is_permitted: bool = False
    """About an attribute by which the model may treat people differently. A limit reaches it only by naming that."""

    @cached_property
    def id(self) -> str:
        return self.key.spelling()

    @property
    def value(self) -> float | None:
        return self.estimate.value

    @property
    def text(self) -> str:
        """The value, for a sentence that cites this measurement."""
        return "undefined" if (value := finite(self.value)) is None else figure(value, self.metric.unit)

    @property
    def cell(self) -> Figure:
        return Figure(self.id)

    @property
    def bare(self) -> Figure:
        """A cell without the interval."""
        return Figure(self.id, interval=False)

    def point(self, x: float | str) -> Point:
        return Point(x, measure=self.id)

    def said(self, value: str | None = None) -> str:
        return self.says.replace(VALUE, value or self.text)

    def sentence(self, otherwise: str = "") -> Sentence:
        return sentence(f"{capital(self.said())}.", self, otherwise=otherwise)

    def is_about(self, least: int) -> bool:
        """Whether it has a value, and rests on at least so many people."""
        return self.value is not None and self.estimate.people >= least

    @property
    def who(self) -> str:
        return self.group.who if self.group else "everyone"

    @property
    def sides(self) -> tuple[Estimate, Estimate] | None:
        """For a gap or a ratio between two groups, their own figures."""
        is_contrast = self.metric.unit == "ratio" or self.metric.worse == "size"
        if not (is_contrast and len(self.needs) == 2 and len({each.group for each in self.needs} - {None}) == 2):
            return None
        return self.needs[0].estimate, self.needs[1].estimate


def sentence(text: str, *cites: Measurement, otherwise: str = "") -> Sentence:
    return Sentence(text, tuple(measurement.id for measurement in cites), otherwise)


@dataclass(frozen=True)
class Omission:
    """Something that this check should have assessed and could not."""

    key: Key
    message: str
    holds_release: bool = True


@dataclass(frozen=True)
class Bound:
    """The range that a measurement should lie in."""

    measurement: Measurement
    min: float | None = None
    max: float | None = None
    among: int = field(default=0, kw_only=True)
    """The comparisons to widen its interval for, where it was picked out from figures that are not all here."""


@dataclass
class CheckResult:
    """Collects one check's result."""

    check: Check
    measurements: list[Measurement] = field(default_factory=list)
    limits: list[DefaultLimit] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    method: str = ""
    """For the annex: how the figures were made, and what was sampled."""
    censuses: list[Census] = field(default_factory=list)
    min_people: int | None = None
    permitted: Collection[str] = ()
    """The attributes whose groups are shown and not judged."""

    def count(
        self,
        people: Cells,
        task: Task,
        *,
        dataset: str = "test",
        period: str | None = None,
        group: Group | None = None,
        segment: Segment | None = None,
    ) -> None:
        """Say who is behind the figures on decisions and outcomes at this place, for withholding to audit."""
        if not self.min_people and (census := take_census(people, task, dataset, period, group, segment)):
            self.censuses.append(census)

    def add(
        self,
        metric: str,
        estimate: Estimate,
        *,
        dataset: str | None = "test",
        group: Group | None = None,
        attribute: str | None = None,
        period: str | None = None,
        feature: str | None = None,
        label: str | None = None,
        variant: str | None = None,
        says: str = "",
        aside: bool = False,
        needs: Sequence[Measurement] = (),
        stand_in: Measurement | None = None,
        gist: str = "",
        segment: Segment | None = None,
        is_secret: bool = False,
        is_screened: bool = False,
    ) -> Measurement:
        key = Key(
            check=self.check.name,
            metric=metric,
            dataset=dataset,
            period=period,
            attribute=group.attribute if group else attribute,
            group=group.name if group else None,
            feature=feature,
            label=label,
            variant=variant,
            segment=segment.name if segment else None,
        )
        names = [name for name, _ in group.parts] if group else [attribute] * (self.check.chapter != "monitoring")
        is_permitted = (
            self.check.chapter not in ("data", "privacy") and bool(names) and set(names) <= set(self.permitted)
        )
        measurement = Measurement(
            key,
            self.check.metrics[metric],
            estimate,
            group,
            says,
            aside,
            tuple(needs),
            stand_in,
            self.min_people,
            gist,
            segment,
            is_secret,
            is_screened,
            is_permitted,
        )
        self.measurements.append(measurement)
        return measurement

    def cannot_assess(self, metric: str, message: str, *, holds_release: bool = True, **key: Any) -> None:
        self.omissions.append(Omission(Key(check=self.check.name, metric=metric, **key), message, holds_release))

    def limit(self, measurement: Measurement, min: float | None = None, max: float | None = None) -> None:
        if not measurement.is_permitted:
            self.limits.append(DefaultLimit(measurement, min, max))

    def alert(
        self,
        measurement: Measurement,
        advice: str,
        min: float | None = None,
        max: float | None = None,
        *,
        against: Estimate | None = None,
    ) -> None:
        """`against` is what it would be if nothing were wrong, which makes this a screen."""
        self.raise_if(Alert(measurement, min, max, advice, (measurement.estimate, against) if against else None))

    def find(self, metric: str, **key: str | None) -> list[Measurement]:
        """A metric's measurements, or those of them that have these values in their key."""
        found = (each for each in self.measurements if each.key.metric == metric and not each.is_screened)
        return [each for each in found if all(getattr(each.key, name) == value for name, value in key.items())]

    def section(
        self,
        question: str,
        answer: Iterable[Sentence | str],
        blocks: Iterable[Block | str] = (),
        *,
        cannot_show: str,
        next_step: str,
        title: str = "",
        id: str = "",
    ) -> None:
        """Add a section to the check's chapter. Plain text stands for a sentence that quotes no figure."""
        self.sections.append(
            Section(
                id=id or self.check.name,
                chapter=self.check.chapter,
                check=self.check.name,
                title=title or self.check.title,
                question=question,
                answer=tuple(Sentence(each) if isinstance(each, str) else each for each in answer),
                blocks=tuple(Sentence(each) if isinstance(each, str) else each for each in blocks),
                cannot_show=cannot_show,
                next_step=next_step,
            )
        )

    def raise_if(self, alert: Alert) -> None:
        if not alert.measurement.is_permitted:
            self.alerts.append(alert)


@dataclass(frozen=True)
class DefaultLimit(Bound):
    """A check's own limit, which is judged like one in the spec and gives way to it."""


@dataclass(frozen=True)
class Trigger(DefaultLimit):
    """A monitoring plan's limit. It is added to the alerts on its figure, and replaces none."""


@dataclass(frozen=True)
class Alert(Bound):
    """A concern if the whole widened interval is out of bounds, on a side that no limit covers."""

    advice: str = ""
    """Follows the measurement's own words: why it matters, or what to do. It quotes no figure."""
    sides: tuple[Estimate, Estimate] | None = None
    """What it compares. It is then a screen: its estimate must be out of bounds, and these differ beyond doubt."""
    stands: bool = False
    """No limit takes its place."""
    evidence: Measurement | None = None
    """Its words follow the measurement's, unless it is withheld."""
