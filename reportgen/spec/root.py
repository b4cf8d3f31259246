"""The spec as a whole, and its `data` and `protected` blocks."""

from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from reportgen.spec.anonymise import AnonymiseOptions
from reportgen.spec.answers import Answer
from reportgen.spec.base import Column, OneOrMore, Options, Text
from reportgen.spec.governance import Governance
from reportgen.spec.limits import AcceptedRisk
from reportgen.spec.model import ModelOptions
from reportgen.spec.report import ReportOptions
from reportgen.spec.tables import TableOptions
from reportgen.text.deferrals import denies, puts_off
from reportgen.text.values import match_key

TaskKind = Literal["binary", "multiclass", "regression"]
Stage = Literal["design", "release", "live"]
MOST_ATTRIBUTES = 12


class JoinOptions(TableOptions):
    """A further table, with one row per person: protected attributes held apart, or late labels."""

    on: Text | None = None
    """The column to match on. The default is `data.id`."""


class OutcomeWords(Options):
    """Your own words for the pack's sentences."""

    favourable: Text | None = None
    """Completes "people were ...": `approved`, `shortlisted`."""
    unfavourable: Text | None = None
    """Completes "people were ...": `refused`, `flagged`."""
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
    """The column that identifies a row, for joins, `explain` and the ledger."""
    person: Column | None = None
    """The column that says who a row is about, where a person can have several. The default is `id`."""
    count: Column | None = None
    """The column that says how many people each row stands for. A table without it has one person in each row."""
    time: Column | None = None
    """The column holding the date of each decision."""
    weight: Column | None = None
    """The column holding sample weights."""
    words: OutcomeWords = Field(default_factory=OutcomeWords)
    """Your own words for the outcomes."""

    @model_validator(mode="after")
    def _counts_or_names_people(self) -> Self:
        if self.count and self.person:
            raise ValueError("A row that stands for several people has no one `person`. Remove that or `count`")
        if self.count and self.count == self.weight:
            raise ValueError("`count` and `weight` name one column. Keep `count` if it holds numbers of people")
        return self

    @property
    def who(self) -> str | None:
        """The column that tells people apart."""
        return self.person or self.id

    @property
    def roles(self) -> dict[str, str]:
        """The columns that say something about a row and are no trait of the person, each with its key."""
        named = ((getattr(self, key), key) for key in ("weight", "count", "time", "person", "id", "target"))
        return {column: key for column, key in named if column}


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
    keep: OneOrMore[Text] = Field(default_factory=list)
    """Values that are real groups, though they read like "not known", such as `NA` for a region."""
    permitted: Answer = None
    """Why the model may treat these groups differently. They are then shown and not judged, and page 1 says so."""

    @field_validator("permitted")
    @classmethod
    def _is_a_reason(cls, reason: str | None) -> str | None:
        if reason and (puts_off(reason) or denies(reason) or match_key(reason) in ("0", "1", "yes")):
            raise ValueError("Give the reason in words, such as the law that allows it, or remove this")
        return reason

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


class ColumnOptions(Options):
    """What is known about one column."""

    name: Text | None = None
    """What a person would call it, such as `yearly income`."""
    reason: Text | None = None
    """The words for it as a reason against someone, such as `Income is too low for the amount`."""
    values: dict[Text, Text] = Field(default_factory=dict)
    """What an explanation calls its values, such as `{3: third class}`."""
    change: Literal["any", "up", "down", "fixed"] | None = None
    """How a person can change it themselves. `fixed` marks what they cannot change."""
    special_category: bool = False
    """Whether it is special-category data under GDPR Article 9. This is separate from being protected."""


class ExplainOptions(Options):
    """Options of `reportgen explain`. Each input's wording, and whether it can change, are under `columns`."""

    decisions: dict[Text, Text] = Field(default_factory=dict)
    """The page's headline for each decision, such as `{1: We cannot offer you this loan}`."""
    reasons: int = Field(4, ge=1, le=6)
    """The most principal reasons to give."""
    changes: int = Field(3, ge=0, le=4)
    """The most inputs that a suggested change may touch. 0 suggests none."""
    contest: Text | None = None
    """How to contest, in Markdown and addressed to the person. The default is `governance.contest_route`."""


class LedgerOptions(Options):
    """Where to record whose data trained each release, for `reportgen erasure`. Needs `data.train` and `data.id`."""

    path: Text = Field(min_length=1)
    """The ledger file, from the spec's folder. The first build makes it. Keep it outside every pack."""
    key_file: Text | None = None
    """A file that holds the ledger's secret key. Without it, the key is read from `REPORTGEN_LEDGER_KEY`."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        return {"path": str(value)} if isinstance(value, str | PathLike) else value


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
    plugins: OneOrMore[Text] = Field(default_factory=list)
    """Modules beside the spec that hold checks of your own. Needs `--trust`. Installed packages need no entry."""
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

    def called(self, column: object) -> str:
        """Its `columns.NAME.name`, if it has one. Two columns never get the same words, or a chart would merge them."""
        names = {str(key): about.name for key, about in self.columns.items() if about.name}
        name = names.pop(str(column), None)
        if name is None:
            return str(column)
        return f"{name} ({column})" if name in names.values() else name
