"""Everything that a check is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.inputs.binning import MIDDLE
from reportgen.inputs.coding import BLANK, encode
from reportgen.inputs.dataset import DECISION, SCORE, W2, Dataset, N, W
from reportgen.inputs.groups import Attribute
from reportgen.inputs.models import Model
from reportgen.inputs.models.steadiness import Unsteadiness
from reportgen.inputs.predictor import Predictor
from reportgen.inputs.reducing import Reducer
from reportgen.inputs.tally import Tally
from reportgen.inputs.task import Task
from reportgen.results import Results, TableRecord
from reportgen.spec.root import Spec
from reportgen.stats.mass import Floats, Ints, Mass

# The refused count as unlabelled when they have outcomes less than this often, relative to the approved.
_NEXT_TO_NONE = 0.1
RANKED_ROWS = 200_000
_RESTATEMENT_ROWS = 2_000


@dataclass(frozen=True)
class Audited:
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
    audited: Audited | None
    trust: bool = False
    previous: Results | None = None
    """The last release's pack."""
    so_far: Results | None = None
    _set_aside: dict[str, int] = field(default_factory=dict, init=False)
    _tallies: dict[str, Tally] = field(default_factory=dict, init=False)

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

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The model's inputs or, where they are not known, every test column that has no other role."""
        data, model = self.spec.data, self.spec.model
        if self.audited:
            return self.audited.model.features
        if model and model.features:
            return tuple(model.features)
        outputs = [model.score, model.decision, *(model.scores or {}).values()] if model else []
        roles = {data.target, data.id, data.time, data.weight, *outputs}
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

    def why_no_predictor(self, otherwise: str) -> str:
        """`otherwise` is the sentence for a spec that gives no model to call."""
        unsteady = self.audited and self.audited.unsteadiness
        return f"{unsteady.says}, so no change can be put down to an input." if unsteady else otherwise

    @cached_property
    def labels_are_selective(self) -> bool:
        """Whether only those on one side of the decision have outcomes, whatever the spec says."""
        if self.spec.data.labelled == "favourable_only":
            return True
        tally = self.tally(self.test)
        if tally.label is None or tally.decision is None:
            return False
        # One rare class without outcomes is no sign of it, so several classes are taken as two sides.
        sides = self.task.cut.is_favourable(tally.decision) if self.task.kind == "multiclass" else tally.decision
        known, decided = (np.bincount(sides, n) for n in (tally.mass.n * ~np.isnan(tally.label), tally.mass.n))
        coverage = known[decided > 0] / decided[decided > 0]
        return bool(coverage.min() < _NEXT_TO_NONE * coverage.max())

    def set_aside(self, dataset: Dataset) -> int:
        """The rows with no outcome, where they are so few that a figure with them and one without would expose them."""
        target, whole = self.spec.data.target, self.datasets[dataset.name]
        if whole.name not in self._set_aside:
            rows = int(whole.totals(rows=nw.col(target).null_count())["rows"]) if target and whole.has(target) else 0
            are_few = 0 < rows < self.min_people <= whole.rows - rows and whole.name != "shared"
            self._set_aside[whole.name] = rows if are_few and not self._could_hide_a_gap(whole) else 0
        return self._set_aside[whole.name]

    def _could_hide_a_gap(self, dataset: Dataset) -> bool:
        """Whether leaving them out would move a group's rate of some decision by over half its standard error."""
        everyone = self.everyone_in(dataset, scores=False)
        if everyone.decision is None:
            return False
        groups = [part for each in self.attributes if each.name in everyone.groups for _, part in everyone.split(each)]
        for people in (part for part in (everyone, *groups) if part.mass.people >= self.min_people):
            known, size = people.labelled, len(self.task.decisions)
            if not len(known):
                return True
            before, after = (
                np.bincount(np.asarray(p.decision), p.mass.w, size) / p.mass.weight for p in (people, known)
            )
            if (abs(after - before) > 0.5 * np.sqrt(before * (1 - before) / people.mass.effective) + 1e-12).any():
                return True
        return False

    def _counted(self, people: Tally, dataset: Dataset) -> Tally:
        return people.labelled if people.label is not None and self.set_aside(dataset) else people

    def tally(self, dataset: Dataset, by: Mapping[str, nw.Expr] | None = None, *, scores: bool = True) -> Tally:
        """The whole table's sums by group, label, decision, score and `by`, whose columns are in `Tally.frame`."""
        is_kept = by is None and scores and dataset is self.datasets.get(dataset.name)
        if is_kept and dataset.name in self._tallies:
            return self._tallies[dataset.name]
        tally = self._counted(self.everyone_in(dataset, by, scores=scores), dataset)
        if is_kept:
            self._tallies[dataset.name] = tally
        return tally

    def everyone_in(self, dataset: Dataset, by: Mapping[str, nw.Expr] | None = None, *, scores: bool = True) -> Tally:
        """As `tally`, with those who are set aside."""
        frame = self.reducer.sums(dataset, by or {}, scores=scores)
        return self._code(frame, Mass(*(frame[name].to_numpy(float) for name in (N, W, W2))))

    def ranked(self, dataset: Dataset) -> Tally:
        """The tally or, where it could not keep several classes' scores, a large sample that has them."""
        tally = self.tally(dataset)
        return self.sample(dataset, RANKED_ROWS) if tally.score is None and dataset.has(f"{SCORE}0") else tally

    def sample(self, dataset: Dataset, rows: int) -> Tally:
        """At most `rows` people in seeded random order, one per cell, with all their columns in `Tally.frame`."""
        return self._counted(self.people_in(dataset.sample(rows, self.spec.seed), dataset.weight), dataset)

    def people_in(self, frame: pd.DataFrame, weight: str | None) -> Tally:
        weights = frame[weight].to_numpy(float) if weight else np.ones(len(frame))
        return self._code(frame, Mass.of_rows(weights))

    @cached_property
    def reducer(self) -> Reducer:
        return Reducer(self.spec, self.task, list(self.datasets.values()))

    def _code(self, frame: pd.DataFrame, mass: Mass) -> Tally:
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
        tally = Tally(mass, label, decision, oriented, groups, frame, np.arange(len(frame)), binned)
        # People of no weight are in no figure, so they must not pad a denominator.
        return tally if mass.w.all() else tally[mass.w > 0]

    def _decisions(self, frame: pd.DataFrame, score: Floats | None) -> Ints | None:
        column = self.reducer.decision_column(list(frame))
        if column == DECISION:
            return np.asarray(frame[DECISION].to_numpy(np.int64))
        if column:
            return encode(frame[column], self.task.decision_codes)
        if score is not None and score.ndim == 2:
            return np.asarray(score.argmax(axis=1))
        return self.task.rule.apply(score) if self.task.rule and score is not None else None
