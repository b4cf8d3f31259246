"""The spec's own words for inputs, values and decisions, and plain ones where it has none."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from reportgen.errors import InputError, Problem, suggest
from reportgen.inputs.feature_values import Feature, spelt
from reportgen.inputs.task import Task
from reportgen.spec.columns import ColumnOptions
from reportgen.spec.naming import called
from reportgen.spec.root import Spec
from reportgen.stats.mass import Ints
from reportgen.values import match_key
from reportgen.wording import quoted


@dataclass(frozen=True)
class Words:
    spec: Spec
    task: Task

    def column(self, feature: Feature) -> ColumnOptions:
        return self.spec.columns.get(feature.name) or ColumnOptions()

    def name(self, feature: Feature) -> str:
        return called(self.spec, feature.name) if self.column(feature).name else feature.name.replace("_", " ")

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
                raise InputError(Problem(message, ("explain", "decisions", typed)))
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
