"""Fit copies of the model in other ways, and choose among them on rows that none of them saw."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from reportgen.checks.alternatives.comparing import Comparer, Way
from reportgen.checks.alternatives.yardstick import Yardstick, merit_of
from reportgen.checks.base import NotAssessed
from reportgen.checks.coded_sample import code_columns
from reportgen.checks.deciding import amounts, decisions_of
from reportgen.checks.outcomes import SELECTIVE
from reportgen.deferred import pd
from reportgen.stats import rebalancing

if TYPE_CHECKING:
    from reportgen.inputs.refitting import Refitter
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Bools, Floats

Method = Literal["drop", "reweigh", "oversample", "synthesise"]
UNCHANGED = "refitted unchanged"
STRONG = 0.25
_MOST_PROXIES = 3
_FEWEST_ROWS = 200
_BINS = 10


@dataclass(frozen=True)
class _Plan:
    name: str
    dropped: Sequence[str] = ()
    reweighed: bool = False
    topped_up: Literal["groups", "outcomes", "both"] | None = None
    synthetic: bool = False


@dataclass
class Search:
    fitted_on: int
    chosen_on: int
    proxies: Sequence[str]
    ways: list[Way] = field(default_factory=list)
    chosen: Way | None = None
    failures: dict[str, str] = field(default_factory=dict)


def _strongest_proxies(stick: Yardstick, people: Tally, names: Sequence[str]) -> list[str]:
    groups = stick.places[people.groups[stick.attribute.name]]
    strength = {
        name: rebalancing.association(column.levels(_BINS, 1, len(people)), groups)
        for name, column in code_columns(stick.inputs, people.frame, names).items()
    }
    return sorted((name for name in names if strength[name] >= STRONG), key=lambda name: -strength[name])[
        :_MOST_PROXIES
    ]


def _plans(methods: Collection[Method], protected: Sequence[str], proxies: Sequence[str]) -> Iterator[_Plan]:
    yield _Plan(UNCHANGED)
    both = [*protected, *proxies]
    without = "without " + " or ".join(["protected inputs"] * bool(protected) + ["proxies"] * bool(proxies))
    if "drop" in methods and protected and proxies:
        yield _Plan("without protected inputs", protected)
    if "drop" in methods and both:
        yield _Plan(without, both)
    if "reweigh" in methods:
        yield _Plan("reweighed", reweighed=True)
    if "reweigh" in methods and "drop" in methods and both:
        yield _Plan(f"reweighed, {without}", both, reweighed=True)
    if "oversample" in methods:
        yield _Plan("small groups oversampled", topped_up="groups")
        yield _Plan("rare outcome oversampled", topped_up="outcomes")
    if "synthesise" in methods:
        yield _Plan("synthetic rows added", topped_up="both", synthetic=True)


@dataclass(frozen=True)
class _Trainer:
    refitter: Refitter
    yardstick: Yardstick
    people: Tally

    def selections(self, plan: _Plan, frames: Sequence[pd.DataFrame], share: float) -> list[Bools]:
        """Fit by this plan, and say whom the copy selects in each frame.

        Topping up an outcome shifts every score, so such a copy gets the cut-off that selects `share` of the first.
        """
        inputs = self.yardstick.inputs
        frame, rng = self.people.frame[list(inputs.features)], inputs.random(f"alternatives/{plan.name}")
        groups, merit = self.people.groups[self.yardstick.attribute.name], merit_of(self.people, inputs)
        labels, rows = np.asarray(self.people.label), np.arange(len(frame))
        weights: Floats | None = rebalancing.reweighing(groups, merit) if plan.reweighed else None
        if weights is not None and not self.refitter.takes_weights:
            rows, weights = rng.choice(rows, len(rows), p=weights / weights.sum()), None
        outcomes = labels.astype(int) if inputs.task.kind == "multiclass" else merit
        kinds = {"groups": groups, "outcomes": outcomes, "both": groups * (outcomes.max() + 1) + outcomes}
        if plan.topped_up:
            rows = np.concatenate([rows, rebalancing.top_up(kinds[plan.topped_up], rng)])
        training = frame.take(rows).reset_index(drop=True)
        blendable = [
            name for name in inputs.features if inputs.predictor and name not in inputs.predictor.model.categorical
        ]
        numbers = {name: values for name in blendable if (values := amounts(frame[name])) is not None}
        if plan.synthetic and numbers:
            picks = rebalancing.blended(np.column_stack([*numbers.values()]), kinds["both"], rows[len(frame) :], rng)
            for name, own in zip(numbers, picks.T, strict=True):
                training[name] = frame[name].take(np.concatenate([rows[: len(frame)], own])).array
        # A pipeline names its columns, so an input is dropped by giving everyone the same value, in use as well.
        usual = {name: frame[name].iloc[[int(frame[name].notna().to_numpy().argmax())]] for name in plan.dropped}

        def blind(table: pd.DataFrame) -> pd.DataFrame:
            same: dict[str, Any] = {name: value.repeat(len(table)).array for name, value in usual.items()}
            return table.assign(**same)

        copy = self.refitter.fit(blind(training), labels[rows], weights=weights)
        if plan.topped_up in ("outcomes", "both") and copy.model.score:
            benefits = [copy.benefit(blind(each)) for each in frames]
            return [each >= np.quantile(benefits[0], 1 - share) for each in benefits]
        return [inputs.task.cut.is_favourable(decisions_of(copy, blind(each))) for each in frames]


def search(
    comparer: Comparer, methods: Collection[Method], declared: Sequence[str] | None, max_cost: float, most_rows: int
) -> Search:
    """Raises NotAssessed if it cannot refit. `comparer` holds test rows, which play no part in choosing."""
    from reportgen.inputs.refitting import CannotRefit, Refitter

    stick, inputs = comparer.yardstick, comparer.yardstick.inputs
    try:
        refitter = Refitter.of(inputs)
    except CannotRefit as reason:
        raise NotAssessed(str(reason)) from reason
    fitting, validation = _split(stick, most_rows)
    protected = [name for name in inputs.features if name in inputs.spec.protected]
    others = [name for name in inputs.features if name not in protected]
    if declared is None:
        declared = _strongest_proxies(stick, fitting, others)
    proxies = [name for name in declared if name in others and "drop" in methods]
    found, trainer = Search(len(fitting), len(validation), proxies), _Trainer(refitter, stick, fitting)
    frames, standing, share = [validation.frame, comparer.people.frame], {}, 0.0
    tested: dict[str, Bools] = {}
    for plan in _plans(methods, protected, proxies):
        try:
            held_out, tested[plan.name] = trainer.selections(plan, frames, share)
        except CannotRefit as reason:
            if plan.name == UNCHANGED:
                raise NotAssessed(str(reason)) from reason
            found.failures[plan.name] = str(reason)
            continue
        share = float(held_out.mean()) if plan.name == UNCHANGED else share
        gap, accuracy = stick.gap(validation, held_out).value, stick.overall("accuracy", validation, held_out).value
        standing[plan.name] = (-np.inf if gap is None else stick.better * gap, accuracy or 0)
    # The audited model may have been trained on the validation rows, so the unchanged copy stands in for it there.
    affordable = [name for name in standing if standing[name][1] >= standing[UNCHANGED][1] - max_cost]
    best = max(affordable, key=lambda name: standing[name][0])
    # Of two copies that decide almost alike the later is withheld, so the chosen one goes first.
    ways = {name: comparer.measure(name, tested[name]) for name in dict.fromkeys([best, *tested])}
    found.ways, found.chosen = [ways[name] for name in tested], None if best == UNCHANGED else ways[best]
    return found


def _split(stick: Yardstick, most_rows: int) -> tuple[Tally, Tally]:
    inputs, train = stick.inputs, stick.inputs.train
    if train is None or not train.has(inputs.spec.data.target, stick.attribute.name, *inputs.features):
        raise NotAssessed("Refitting needs `data.train`, with the model’s inputs, the target and the attribute.")
    if inputs.labels_are_selective:
        raise NotAssessed(f"An alternative’s cost cannot be measured, since {SELECTIVE}.")
    people = inputs.sample(train, most_rows).labelled
    if len(people) < _FEWEST_ROWS:
        raise NotAssessed(f"Refitting needs at least {_FEWEST_ROWS} training rows with a known outcome.")
    return people[len(people) // 4 :], people[: len(people) // 4]
