"""The `model` block: where the model or its output is, and how a score becomes a decision."""

from collections.abc import Mapping
from itertools import pairwise
from os import PathLike
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from reportgen.spec.base import Column, InMemory, OneOrMore, Options, Text

Reading = Literal["pandas", "tidy"]


def _false_for_none(value: object) -> object:
    return False if value is False or str(value).lower() == "false" else value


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
    reading: Reading | dict[Text, Reading] | None = None
    """Whether the model gets a file's cells as `pandas.read_csv` gives them, or tidied. For all inputs, or by input."""
    recorded: Column | None = None
    """The column of scores that the real system gave. The build stops unless the model reproduces them."""
    offset: Annotated[Literal[False] | Column | None, BeforeValidator(_false_for_none)] = None
    """The column that a booster's margin starts from: its base margin, initial score or baseline. `false` for none."""
    exposure: Column | None = None
    """In place of `offset`, a column whose logarithm the margin starts from."""
    sparse: bool | None = None
    """Whether an XGBoost model was trained on a sparse matrix, so that it must get each zero as a blank."""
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
        given = [name for name in ("reading", "recorded", "offset", "exposure", "sparse") if getattr(self, name)]
        if given and not self.is_callable:
            raise ValueError(f"`{given[0]}` needs the model itself. Give `path` or `call`, or remove it")
        if self.offset and self.exposure:
            raise ValueError("`offset` and `exposure` both give the start of the margin. Keep one")
        if self.threshold is not None and self.decisions:
            raise ValueError("`threshold` and `decisions` both set the cut-off. Keep one")
        if self.decisions is not None:
            edges = [band.below for band in self.decisions.values()]
            cuts = [edge for edge in edges[:-1] if edge is not None]
            if len(edges) < 2 or edges[-1] is not None or len(cuts) < len(edges) - 1:
                raise ValueError("`decisions` needs two or more bands, each with `below` except the last")
            if any(lower >= upper for lower, upper in pairwise(cuts)):
                raise ValueError("List `decisions` from the lowest `below` to the highest")
        return self

    @property
    def is_callable(self) -> bool:
        return bool(self.path or self.call or self.fitted)

    @property
    def margin_column(self) -> str | None:
        """The one that a booster's margin starts from, as it is or as its logarithm."""
        return self.offset or self.exposure
