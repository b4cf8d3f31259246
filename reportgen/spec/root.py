"""The spec as a whole, and its `data` and `protected` blocks."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reportgen.spec.anonymise import AnonymiseOptions
from reportgen.spec.base import Column, OneOrMore, Options, Text
from reportgen.spec.columns import ColumnOptions
from reportgen.spec.explain import ExplainOptions
from reportgen.spec.governance import Governance
from reportgen.spec.ledger import LedgerOptions
from reportgen.spec.limits import AcceptedRisk
from reportgen.spec.model import ModelOptions
from reportgen.spec.report import ReportOptions
from reportgen.spec.tables import TableOptions

TaskKind = Literal["binary", "multiclass", "regression"]
Stage = Literal["design", "release", "live"]
MOST_ATTRIBUTES = 12


class JoinOptions(TableOptions):
    """A further table, with one row per person: protected attributes held apart, or late labels."""

    on: Text | None = None
    """The column to match on. The default is `data.id`."""


class Words(Options):
    """Your own words for the pack's sentences."""

    favourable: Text | None = None
    """Completes "people were ...": `approved`, `shortlisted`."""
    positive: Text | None = None
    """Completes "people who ...": `defaulted`."""
    negative: Text | None = None
    """Completes "people who ...": `repaid`."""


class DataOptions(Options):
    """The tables, and what their columns mean."""

    test: TableOptions
    """Held-out rows, on which the release is judged."""
    train: TableOptions | None = None
    """The rows that the model learnt from."""
    production: TableOptions | None = None
    """Rows scored after deployment."""
    shared: TableOptions | None = None
    """A table that is about to be released."""
    join: OneOrMore[JoinOptions] = Field(default_factory=list)
    """Further tables, matched by id."""
    target: Column | None = None
    """The column holding the true outcome. Without it, selection rates can still be judged."""
    task: TaskKind | None = None
    """Inferred where it is beyond doubt."""
    positive: Text | None = None
    """The label that the score is about. Needed unless the labels are 0 and 1, or true and false."""
    favourable: OneOrMore[Text] | None = None
    """The decision that is good for the person; never guessed. Multiclass: a list. Regression: `high` or `low`."""
    labelled: Literal["all", "favourable_only"] = "all"
    """`favourable_only` where only those given the favourable decision ever get an outcome."""
    id: Column | None = None
    """The column that identifies a person."""
    time: Column | None = None
    """The column holding the date of each decision."""
    weight: Column | None = None
    """The column holding sample weights."""
    words: Words = Field(default_factory=Words)
    """Your own words for the outcomes."""


class ProtectedOptions(Options):
    """How one protected attribute divides people into groups."""

    reference: Text | None = None
    """The group that the others are compared with. The default is the largest."""
    bins: list[float] | None = Field(None, min_length=1)
    """Edges that cut a number into bands. Each band includes its lower edge."""
    names: dict[Text, Text] = Field(default_factory=dict)
    """What sentences call each group's people, such as `{F: women}`."""
    population: dict[Text, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    """Each group's share of the people the model will meet, to test for sampling bias."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(lower >= upper for lower, upper in pairwise(self.bins or ())):
            raise ValueError("List `bins` from low to high, without repeats")
        if sum(self.population.values()) > 1.02:
            raise ValueError("The `population` shares add up to more than 1")
        return self


def _blank_as_defaults(value: object) -> object:
    return {} if value is None else value


def _from_names(value: object) -> object:
    names = value if isinstance(value, list | tuple) else [value]
    return dict.fromkeys(names) if all(isinstance(name, str) for name in names) else value


Protected = Annotated[
    dict[Column, Annotated[ProtectedOptions, BeforeValidator(_blank_as_defaults)]],
    Field(max_length=MOST_ATTRIBUTES),
    BeforeValidator(_from_names),
]


class Spec(Options):
    """One model release to audit."""

    title: Text = Field(min_length=1, max_length=200)
    """The model's name."""
    release: Text = Field(min_length=1, max_length=80)
    """Its version."""
    stage: Stage = "release"
    """Decides which checklist items are required. `design` needs no model."""
    data: DataOptions
    """The tables, and what their columns mean."""
    model: ModelOptions | None = None
    """The model, or the columns that hold its output."""
    protected: Protected = Field(default_factory=dict)
    """The columns by which groups are compared. They reach the model only if they are its inputs."""
    columns: dict[Column, ColumnOptions] = Field(default_factory=dict)
    """What is known about particular columns."""
    checks: dict[Text, Any] = Field(default_factory=dict)
    """Options for each check. Every check whose inputs exist runs; `false` skips one, and the pack says so."""
    accepted: list[AcceptedRisk] = Field(default_factory=list)
    """Findings accepted as risks."""
    previous: Text | None = None
    """The folder of the last release's pack, to show what changed."""
    ledger: LedgerOptions | None = None
    """A file, kept outside the pack, that records whose data trained each release."""
    governance: Governance = Field(default_factory=Governance)
    """What only people can declare."""
    report: ReportOptions = Field(default_factory=ReportOptions)
    """How the documents look."""
    explain: ExplainOptions = Field(default_factory=ExplainOptions)
    """Options of `reportgen explain`."""
    anonymise: AnonymiseOptions | None = None
    """Options of `reportgen anonymise`."""
    min_people: int = Field(10, ge=1)
    """Figures about fewer people than this are withheld, and so are the names of such groups."""
    seed: int = Field(0, ge=0)
    """Seeds all sampling."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty_blocks(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {name: item for name, item in value.items() if item is not None or name not in cls.model_fields}
