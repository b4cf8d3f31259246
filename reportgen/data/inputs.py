"""Everything that a check is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data import copies
from reportgen.data.coding import BLANK, encode
from reportgen.data.dataset import DECISION, PERSON, SCORE, Dataset
from reportgen.data.features import Coded, code
from reportgen.data.groups import Attribute, Cells, Group
from reportgen.data.people import one_row_each, weights_of
from reportgen.data.predictor import Predictor
from reportgen.data.sums import MIDDLE, Reducer
from reportgen.data.task import Task
from reportgen.errors import InputError, NotAssessed, SpecKey, suggest
from reportgen.io.models.base import Model
from reportgen.io.models.steadiness import Unsteadiness
from reportgen.results import Results, TableRecord
from reportgen.spec import LEAST_ROWS, Spec
from reportgen.stats.weights import Bools, Floats, Ints, Weights
from reportgen.text.values import match_key
from reportgen.text.words import quoted

# The refused count as unlabelled when they have outcomes less than this often, relative to the approved.
_NEXT_TO_NONE = 0.1
RANKED_ROWS = 200_000
_NO_MODEL = "It needs a model that can be called. Give `model.path` or `model.call`."
_RESTATEMENT_ROWS = 2_000
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class AuditedModel:
    """The model that scored the rows, and what doing so showed of it."""

    model: Model
    unsteadiness: Unsteadiness | None
    outputs_sha256: str | None
    reproduces: str | None


@dataclass(frozen=True, eq=False)
class Inputs:
    spec: Spec
    folder: Path
    """Where the spec's paths start."""
    datasets: Mapping[str, Dataset]
    joined: tuple[TableRecord, ...]
    task: Task
    attributes: tuple[Attribute, ...]
    predictor: Predictor | None
    """None where there is no model to call, or none whose results can be put down to its inputs."""
    audited: AuditedModel | None
    created: datetime
    """The time of the build, on which a figure such as a record's age depends."""
    trust: bool = False
    previous: Results | None = None
    """The last release's pack."""
    so_far: Results | None = None
    _set_aside: dict[str, int] = field(default_factory=dict, init=False)
    _cells: dict[str, Cells] = field(default_factory=dict, init=False)
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def test(self) -> Dataset:
        return self.datasets["test"]

    @property
    def train(self) -> Dataset | None:
        return self.datasets.get("train")

    @property
    def production(self) -> Dataset | None:
        return self.datasets.get("production")

    @property
    def min_people(self) -> int:
        return self.spec.min_people

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no check's draws depend on which others ran."""
        return np.random.default_rng([self.spec.seed, *purpose.encode()])

    def shared(self, work: Callable[["Inputs"], _Found]) -> _Found:
        """Work that several checks need, done once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        found: _Found = self._shared[work]
        return found

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The model's inputs or, where they are not known, every test column that has no other role."""
        data, model = self.spec.data, self.spec.model
        if self.audited:
            return self.audited.model.features
        if model and model.features:
            return tuple(model.features)
        outputs = [model.score, model.decision, *(model.scores or {}).values()] if model else []
        roles = {*data.roles, *outputs}
        return tuple(column for column in self.test.columns if column not in roles)

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """`features`, less any that may only restate the model's output, such as a score's band or its wording."""
        people = self.sample(self.test, _RESTATEMENT_ROWS)
        output = people.score if people.score is not None and people.score.ndim == 1 else people.decision
        if self.audited or self.knows_features or output is None:
            return self.features
        frame, ranks = people.frame, pd.Series(output).rank(method="dense")

        def restates(column: str) -> bool:
            """Each of its few values covers its own stretch of the output."""
            spans = ranks.groupby(pd.factorize(frame[column])[0]).agg(["min", "max"]).sort_values("min")
            return 1 < len(spans) <= 20 and bool((spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all())

        return tuple(column for column in self.features if not restates(column))

    @property
    def knows_features(self) -> bool:
        if self.audited:
            return self.audited.model.facts.inputs_basis != "assumed"
        return bool(self.spec.model and self.spec.model.features)

    @cached_property
    def received(self) -> dict[str, tuple[str, ...]]:
        """For each protected attribute, the inputs that are it in some form."""
        people = self.sample(self.test, self.sample_size(copies.ROWS, 300_000))
        features = self.features if self.audited or self.knows_features else ()
        return {each.name: copies.copies_of(each, people, features) for each in self.attributes_in(people)}

    def why_no_predictor(self, otherwise: str) -> str:
        """`otherwise` is the sentence for a spec that gives no model to call."""
        unsteady = self.audited and self.audited.unsteadiness
        return f"{unsteady.says}, so no change can be put down to an input." if unsteady else otherwise

    @cached_property
    def labels_are_selective(self) -> bool:
        """Whether only those on one side of the decision have outcomes, whatever the spec says."""
        if self.spec.data.labelled == "favourable_only":
            return True
        cells = self.cells(self.test)
        if cells.label is None or cells.decision is None:
            return False
        # One rare class without outcomes is no sign of it, so several classes are taken as two sides.
        sides = self.task.cut.is_favourable(cells.decision) if self.task.kind == "multiclass" else cells.decision
        known, decided = (np.bincount(sides, n) for n in (cells.weights.n * ~np.isnan(cells.label), cells.weights.n))
        coverage = known[decided > 0] / decided[decided > 0]
        return bool(coverage.min() < _NEXT_TO_NONE * coverage.max())

    def set_aside(self, dataset: Dataset) -> int:
        """The rows with no outcome, where they are so few that a figure with them and one without would expose them."""
        target, whole = self.spec.data.target, self.datasets[dataset.name]
        if whole.name not in self._set_aside:
            is_blank = nw.col(target or "").is_null()
            rows = whole.count_where(rows=is_blank)["rows"] if whole.has(target) else 0
            are_few = rows and whole.people_where(is_blank) < self.min_people <= whole.people_where(~is_blank)
            are_few = are_few and whole.name != "shared"
            self._set_aside[whole.name] = rows if are_few and not self._could_hide_a_gap(whole) else 0
        return self._set_aside[whole.name]

    def _could_hide_a_gap(self, dataset: Dataset) -> bool:
        """Whether leaving them out would move a group's rate of some decision by over half its standard error."""
        everyone = self.everyone_in(dataset, scores=False)
        if everyone.decision is None:
            return False
        groups = [everyone[inside] for _, inside in self.groups_in(everyone)]
        for people in (part for part in (everyone, *groups) if part.weights.people >= self.min_people):
            known, size = people.labelled, len(self.task.decisions)
            if not len(known):
                return True
            before, after = (
                np.bincount(np.asarray(p.decision), p.weights.w, size) / p.weights.weight for p in (people, known)
            )
            if (abs(after - before) > 0.5 * np.sqrt(before * (1 - before) / people.weights.effective) + 1e-12).any():
                return True
        return False

    def _counted(self, people: Cells, dataset: Dataset) -> Cells:
        return people.labelled if people.label is not None and self.set_aside(dataset) else people

    def cells(self, dataset: Dataset, by: Mapping[str, nw.Expr] | None = None, *, scores: bool = True) -> Cells:
        """The whole table's sums by group, label, decision, score and `by`, whose columns are in `Cells.frame`."""
        is_kept = by is None and scores and dataset is self.datasets.get(dataset.name)
        if is_kept and dataset.name in self._cells:
            return self._cells[dataset.name]
        cells = self._counted(self.everyone_in(dataset, by, scores=scores), dataset)
        if is_kept:
            self._cells[dataset.name] = cells
        return cells

    def everyone_in(self, dataset: Dataset, by: Mapping[str, nw.Expr] | None = None, *, scores: bool = True) -> Cells:
        """As `cells`, with those who are set aside."""
        frame = self.reducer.sums(dataset, by or {}, scores=scores)
        return self._code(frame, weights_of(frame))

    def ranked(self, dataset: Dataset) -> Cells:
        """The cells of the table or, where they could not keep several classes' scores, of a large sample."""
        cells = self.cells(dataset)
        return self.sample(dataset, RANKED_ROWS) if cells.score is None and dataset.has(f"{SCORE}0") else cells

    def sample(self, dataset: Dataset, rows: int) -> Cells:
        """At most `rows` people in seeded random order, one per cell, with all their columns in `Cells.frame`."""
        drawn = self.sample_rows(dataset, rows)
        if not dataset.has(PERSON):
            return drawn
        frame, weights = one_row_each(drawn.frame, drawn.weights.w, self.spec.seed)
        return self._code(frame, Weights.of_rows(weights))

    def sample_rows(self, dataset: Dataset, rows: int) -> Cells:
        """As `sample`, with every row of a person that is drawn: for fitting a model, and not for an interval."""
        return self._counted(self.people_in(dataset.sample(rows, self.spec.seed), dataset.weight), dataset)

    def people_in(self, frame: pd.DataFrame, weight: str | None) -> Cells:
        weights = frame[weight].to_numpy(float) if weight else np.ones(len(frame))
        return self._code(frame, Weights.of_rows(weights))

    @cached_property
    def reducer(self) -> Reducer:
        return Reducer(self.spec, self.task, list(self.datasets.values()))

    def _code(self, frame: pd.DataFrame, weights: Weights) -> Cells:
        task, target = self.task, self.spec.data.target
        label: Floats | None = None
        if target in frame and task.kind == "regression":
            label = frame[target].to_numpy(float, na_value=np.nan)
        elif target in frame:
            codes = encode(frame[target], task.class_codes)
            label = np.where(codes == BLANK, np.nan, codes)
        score: Floats | None = None
        if SCORE in frame:
            score = frame[SCORE].to_numpy(float)
        elif f"{SCORE}0" in frame:
            score = frame[[f"{SCORE}{code}" for code in range(len(task.classes))]].to_numpy(float)
        groups = {a.name: a.encode(frame[a.name]) for a in self.attributes if a.name in frame}
        oriented = None if score is None else task.orient(score)
        binned = frame[MIDDLE].to_numpy() if MIDDLE in frame else None
        decision = self._decisions(frame, score if binned is None else binned)
        cells = Cells(weights, label, decision, oriented, groups, frame, np.arange(len(frame)), binned)
        # People of no weight are in no figure, so they must not pad a denominator.
        return cells if weights.w.all() else cells[weights.w > 0]

    def _decisions(self, frame: pd.DataFrame, score: Floats | None) -> Ints | None:
        column = self.reducer.decision_column(list(frame))
        if column == DECISION:
            return np.asarray(frame[DECISION].to_numpy(np.int64))
        if column:
            return encode(frame[column], self.task.decision_codes)
        if score is not None and score.ndim == 2:
            return np.asarray(score.argmax(axis=1))
        return self.task.rule.apply(score) if self.task.rule and score is not None else None

    def called(self, column: object) -> str:
        """What a reader calls a column, in quotes for a sentence. `spec.called` gives it bare."""
        return quoted(self.spec.called(column))

    def need_predictor(self, otherwise: str = _NO_MODEL) -> Predictor:
        if self.predictor is None:
            raise NotAssessed(self.why_no_predictor(otherwise))
        return self.predictor

    def need_attributes(self, typed: str | None = None, key: SpecKey = ()) -> list[Attribute]:
        """All of them, or the one that the option at `key` names."""
        found = [each for each in self.attributes if typed is None or match_key(each.name) == match_key(typed)]
        if typed is not None and not found:
            raise InputError(f"{typed!r} is not a protected attribute. {suggest(typed, self.spec.protected)}", key=key)
        if not found:
            raise NotAssessed("No protected attribute is named. Add `protected`.")
        return found

    def need_sample(self, rows: int) -> Cells:
        """Of the test table, with enough people to compare columns or people."""
        people, least = self.sample(self.test, rows), max(LEAST_ROWS, self.min_people)
        if len(people) < least:
            raise NotAssessed(f"It needs at least {least} people in the test table.")
        return people

    def sample_size(self, usual: int, cells: int) -> int:
        """The usual number of rows, cut for a wide table so that the cost stays bounded."""
        return min(usual, max(cells // max(len(self.features), 1), usual // 5))

    def attributes_in(self, people: Cells) -> list[Attribute]:
        return [attribute for attribute in self.attributes if attribute.name in people.groups]

    def groups_in(self, people: Cells) -> list[tuple[Group, Bools]]:
        """The groups of every attribute, each with the cells that are its."""
        return [each for attribute in self.attributes_in(people) for each in people.members(attribute)]

    def coded(self, frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Coded]:
        """Numbers that the model reads as categories have no order."""
        categorical = self.predictor.model.categorical if self.predictor else ()
        return {name: code(frame[name], is_category=name in categorical) for name in names}

    def every_group(self, dataset: Dataset, people: Cells) -> list[tuple[Group, Bools]]:
        """As `groups_in`, for some of a table's people. A group with none of them stays, as its absence would tell."""
        groups = [(a, group) for a in self.attributes_in(people) for group, _ in self.cells(dataset).split(a)]
        return [(group, people.groups[a.name] == a.groups.index(group.name)) for a, group in groups]

    def voice(self, dataset: str) -> str:
        """How to say that people got a decision, which goes in the braces. The model's is not always theirs."""
        recorded, oversight = self.spec.model.decision if self.spec.model else None, self.spec.checks.get("oversight")
        is_overruled = dataset == "production" and getattr(oversight, "final_decision", None)
        is_real = self.datasets[dataset].has(recorded) or dataset == "production"
        return "were {}" if is_real and not is_overruled else "would be {} by the model"

    @cached_property
    def rarer_outcomes(self) -> dict[int, bool]:
        """By class, whether it is rarer than the rest in the test table, going by the predicted chances."""
        people = self.ranked(self.test)
        if people.score is None or self.task.kind == "regression":
            return {1: True}
        means = np.atleast_1d(np.average(people.score, axis=0, weights=people.weights.w))
        return {code: bool(means[0 if label is None else code] <= 0.5) for label, code in self.task.each_class}
