"""What a check hands back.

A check reports raw measurements. Judging them, and withholding those about too few people, happen later and in one
place. So a table, chart or sentence points at measurements and never spells their figures out unannounced.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.core.check import Check
from reportgen.results import Block, Figure, Key, Metric, Point, Section, Sentence
from reportgen.stats.estimates import Bools, Estimate, Ints
from reportgen.text.words import capital, figure

if TYPE_CHECKING:  # `diff` needs this module, and should not wait for pandas.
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


def take_census(people: Cells, task: Task, dataset: str, period: str | None, group: Group | None) -> Census | None:
    """None where there are too many kinds of people. Each figure is then protected by itself."""
    if task.kind == "multiclass" or len(task.decisions) > _MOST_DECISIONS:
        return None
    outcomes, decisions = 3 if task.kind == "binary" else 2, len(task.decisions)
    label = np.full(len(people), np.nan) if people.label is None else people.label
    outcome = np.where(np.isnan(label), outcomes - 1, label if task.kind == "binary" else 0).astype(np.int64)
    kinds = outcome * decisions + (0 if people.decision is None else people.decision)
    counts = np.bincount(kinds, people.weights.n, outcomes * decisions).astype(np.int64)
    return Census(dataset, period, group, counts, *_sums(outcomes, task.decisions, task.cuts))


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

    @cached_property
    def id(self) -> str:
        return self.key.spelling()

    @property
    def value(self) -> float | None:
        return self.estimate.value

    @property
    def text(self) -> str:
        """The value, for a sentence that cites this measurement."""
        return "undefined" if self.value is None else figure(self.value, self.metric.unit)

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

    def count(
        self, people: Cells, task: Task, *, dataset: str = "test", period: str | None = None, group: Group | None = None
    ) -> None:
        """Say who is behind the figures on decisions and outcomes at this place, for withholding to audit."""
        if not self.min_people and (census := take_census(people, task, dataset, period, group)):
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
        )
        measurement = Measurement(
            key, self.check.metrics[metric], estimate, group, says, aside, tuple(needs), stand_in, self.min_people
        )
        self.measurements.append(measurement)
        return measurement

    def cannot_assess(self, metric: str, message: str, *, holds_release: bool = True, **key: Any) -> None:
        self.omissions.append(Omission(Key(check=self.check.name, metric=metric, **key), message, holds_release))

    def limit(self, measurement: Measurement, min: float | None = None, max: float | None = None) -> None:
        self.limits.append(DefaultLimit(measurement, min, max))

    def alert(self, measurement: Measurement, advice: str, min: float | None = None, max: float | None = None) -> None:
        self.alerts.append(Alert(measurement, min, max, advice))

    def find(self, metric: str, **key: str | None) -> list[Measurement]:
        """A metric's measurements, or those of them that have these values in their key."""
        found = (each for each in self.measurements if each.key.metric == metric)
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


@dataclass(frozen=True)
class DefaultLimit(Bound):
    """A check's own limit, which is judged like one in the spec and gives way to it."""


@dataclass(frozen=True)
class Alert(Bound):
    """A concern if the whole widened interval is out of bounds, on a side that no limit covers."""

    advice: str = ""
    """Follows the measurement's own words: why it matters, or what to do. It quotes no figure."""
