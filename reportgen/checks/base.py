"""What a check is, and what it hands back.

A check reports raw readings. Judging them against limits, and withholding those about too few people, happen later
and in one place. So a table, chart or sentence points at readings and never spells their figures out unannounced.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reportgen.checks.census import Census, take_census
from reportgen.results import Figure, Key, Metric, Point, Section, Sentence
from reportgen.spec.limits import CheckOptions
from reportgen.wording import figure

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Group
    from reportgen.inputs.tally import Tally
    from reportgen.inputs.task import Task
    from reportgen.stats.estimates import Estimate

# What is unsettled about a group with less than this share of the people need not hold the release.
MINOR_SHARE = 0.05
NEEDS_MODEL = "It needs a model that can be called. Give `model.path` or `model.call`."


class NotAssessed(Exception):
    """Raised by a check that lacks its inputs, with a sentence that says what to add."""


@dataclass(frozen=True, eq=False)
class Reading:
    key: Key
    metric: Metric
    estimate: Estimate
    group: Group | None = None
    says: str = ""
    """The figure in plain words, without a full stop. A finding about it starts with this."""
    aside: bool = False
    """Shown only for comparison: a limit reaches it only by naming its `dataset` or `variant`."""
    needs: tuple[Reading, ...] = ()
    """Readings that this one would give back. It is withheld with any of them."""
    stand_in: Reading | None = None
    """A coarser reading that a finding may quote if this one is withheld."""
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
        """The value, for a sentence that cites this reading."""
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


def sentence(text: str, *cites: Reading, otherwise: str = "") -> Sentence:
    return Sentence(text, tuple(reading.id for reading in cites), otherwise)


@dataclass(frozen=True)
class Bound:
    """A check's own default limit on a reading."""

    reading: Reading
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Screen(Bound):
    """A concern if the whole interval is out of bounds and the spec set no limit on the reading."""

    advice: str = ""
    """Follows the reading's own words: why it matters, or what to do. It quotes no figure."""


@dataclass(frozen=True)
class Gap:
    """Something that this check should have assessed and could not."""

    key: Key
    message: str
    holds_release: bool = True


@dataclass
class Sheet:
    """Collects one check's result."""

    check: str
    metrics: Mapping[str, Metric]
    readings: list[Reading] = field(default_factory=list)
    limits: list[Bound] = field(default_factory=list)
    screens: list[Screen] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    method: str = ""
    """For the annex: how the figures were made, and what was sampled."""
    censuses: list[Census] = field(default_factory=list)
    min_people: int | None = None

    def count(
        self, people: Tally, task: Task, *, dataset: str = "test", period: str | None = None, group: Group | None = None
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
        needs: Sequence[Reading] = (),
        stand_in: Reading | None = None,
    ) -> Reading:
        key = Key(
            check=self.check,
            metric=metric,
            dataset=dataset,
            period=period,
            attribute=group.attribute if group else attribute,
            group=group.name if group else None,
            feature=feature,
            label=label,
            variant=variant,
        )
        reading = Reading(
            key, self.metrics[metric], estimate, group, says, aside, tuple(needs), stand_in, self.min_people
        )
        self.readings.append(reading)
        return reading

    def cannot_assess(self, metric: str, message: str, *, holds_release: bool = True, **key: Any) -> None:
        self.gaps.append(Gap(Key(check=self.check, metric=metric, **key), message, holds_release))


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    options: type[CheckOptions]
    metrics: Mapping[str, Metric]
    run: Callable[[Inputs, Any], Sheet]
    reads_results: bool = False
    """It runs once the others have been judged, and finds their results in `Inputs.so_far`."""
