"""The `model` block: where the model or its output is, and how a score becomes a decision."""

from collections.abc import Mapping
from itertools import pairwise
from os import PathLike
from typing import Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from reportgen.spec.base import Column, InMemory, OneOrMore, Options, Text


class Band(Options):
    """One decision, given to a range of scores."""

    below: float | None = None
    """Scores under this, and not in an earlier band, get the decision. The last band has none."""


class ModelOptions(Options):
    """A model file, a callable, or the columns that already hold the model's output."""

    path: Text | None = None
    """The model file or MLflow folder, from the spec's folder, or an MLflow `models:/` URI."""
    call: Text | None = None
    """A Python function as `package.module:function`. It takes a data frame, and needs `--trust`."""
    features: list[Column] | None = None
    """The model's input columns in order, where the model does not record them."""
    classes: list[Text] | None = None
    """The labels in the order of the model's outputs, where the model does not record them or knows them as 0, 1, 2."""
    categories: dict[Text, list[Text]] | None = None
    """Each category column's values in their training order, for an XGBoost model that does not record them."""
    score: Column | None = None
    """The column holding the model's score, or for regression its prediction."""
    scores: dict[Text, Column] | None = None
    """Multiclass: the column holding each class's score."""
    decision: Column | None = None
    """The column holding the decision. Where given, this is the decision, whatever the score says."""
    positive_decisions: OneOrMore[Text] | None = None
    """The values of the decision column that predict `data.positive`, where they are not spelt like the labels."""
    higher_means: Literal["positive", "negative"] = "positive"
    """The class that a higher score points to. Use `negative` for a credit score when `positive` means default."""
    probability: bool | None = None
    """Whether the score is a probability. By default, a score that stays between 0 and 1 is taken as one."""
    threshold: float | None = None
    """Scores at or above this get the class that higher scores point to. The default is the model's own rule."""
    decisions: dict[Text, Band] | None = None
    """Named decisions from the lowest scores to the highest, in place of `threshold`. `data.favourable` names them."""
    fitted: SkipJsonSchema[InMemory | None] = Field(None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        if isinstance(value, str | PathLike):
            return {"path": str(value)}
        if isinstance(value, Mapping) and not isinstance(value.get("fitted"), InMemory | str | None):
            return {**value, "fitted": InMemory(value["fitted"])}
        return value if isinstance(value, Mapping | list | cls) else {"fitted": InMemory(value)}

    @model_validator(mode="after")
    def _is_one_model_with_one_rule(self) -> Self:
        sources = [name for name in ("path", "call", "fitted", "score", "scores") if getattr(self, name)]
        if len(sources) > 1:
            raise ValueError(f"`{sources[0]}` and `{sources[1]}` both give the score. Keep one")
        if not sources and not self.decision:
            raise ValueError("Give `path`, `call`, `score` or `decision`")
        if self.threshold is not None and self.decisions:
            raise ValueError("`threshold` and `decisions` both set the cut-off. Keep one")
        if self.decisions is not None:
            edges = [band.below for band in self.decisions.values()]
            given = [edge for edge in edges[:-1] if edge is not None]
            if len(edges) < 2 or edges[-1] is not None or len(given) < len(edges) - 1:
                raise ValueError("`decisions` needs two or more bands, each with `below` except the last")
            if any(lower >= upper for lower, upper in pairwise(given)):
                raise ValueError("List `decisions` from the lowest `below` to the highest")
        return self

    @property
    def is_callable(self) -> bool:
        return bool(self.path or self.call or self.fitted)
