"""The format of a framework file, which maps each clause to the measurements and answers that evidence it."""

from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reportgen.errors import SpecKey
from reportgen.spec.base import OneOrMore, Options, Text
from reportgen.spec.document import read_document

_FOLDER = Path(__file__).parent.parent / "documents" / "frameworks"
CHECKLIST = "checklist"

Name = Annotated[Text, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=60)]
Fact = Literal[
    "eu",
    "uk",
    "legitimate_interests",
    "no_special_data",
    "special_data",
    "human_decides",
    "solely_automated",
    "no_dpia_needed",
    "dpia_optional",
    "high_residual_risk",
    "annex_iii",
    "credit",
    "exemption_claimed",
    "high_risk",
    "fria_owed",
]
Computed = Literal[
    "dpia_status",
    "screening",
    "data_held",
    "decision_rule",
    "special_categories",
    "special_inputs",
    "prior_consultation",
    "authority_consulted",
    "timing",
    "sign_off",
    "review",
    "fria",
]
Body = Literal["screening", "register", "tier"]


class Measured(Options):
    """Picks out measures by their key, or else a part of the record."""

    check: Text | None = None
    """The check that must have produced a figure."""
    metric: OneOrMore[Text] = Field(default_factory=list)
    """Only one of these metrics counts."""
    dataset: Text | None = None
    """Only a figure on this table counts."""
    by_group: bool = False
    """Only a figure about a group counts."""
    by_definition: bool = False
    """The check's chosen definition must have been judged."""
    plan: bool = False
    """The spec must set a monitoring plan, which is shown as declared."""
    model: bool = False
    """The pack must record a model."""
    library: bool = False
    """The pack must record the library that ran the model."""
    table: Text | None = None
    """The pack must record this table."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if sum(map(bool, (self.check, self.plan, self.model, self.library, self.table))) != 1:
            raise ValueError("Give one of `check`, `plan`, `model`, `library` and `table`")
        return self


class Conditional(Options):
    when: OneOrMore[Fact] = Field(default_factory=list)
    """Applies only if all of these follow from the answers."""
    unless: OneOrMore[Fact] = Field(default_factory=list)
    """Does not apply if any of these follows from the answers."""


class Need(Conditional):
    """Met by its measurement, or else by its declaration."""

    measured: Measured | None = None
    """The measurement that meets it."""
    shows: Text = ""
    """What the measurement shows, without a full stop."""
    quote: bool = False
    """Whether to repeat the check's worst finding, or else the opening of its answer."""
    spec_key: Text | None = None
    """The key that would bring the measurement."""
    declared: Text | None = None
    """A key of `governance`, such as `owner`, `dpia.retention` or `answers.NAME`."""
    computed: Computed | None = None
    """A statement that reportgen derives from several answers."""

    @property
    def key_to_add(self) -> str:
        """What would bring the measurement."""
        wanted = self.measured or Measured(model=True)
        check = "monitoring.plan" if wanted.plan else wanted.check
        return self.spec_key or (f"checks.{check}" if check else f"data.{wanted.table}" if wanted.table else "model")

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not (self.measured or self.declared or self.computed):
            raise ValueError("A need has `measured`, `declared` or both")
        if self.measured and not self.shows:
            raise ValueError("Add `shows`, to say what the measurement shows")
        return self


class Item(Conditional):
    """One clause. It is evidenced when all its needs are met."""

    text: Text
    """What it asks for."""
    clause: Text = ""
    """Its number in the source."""
    id: Name | None = None
    """Names its finding. Needed in a part that is required."""
    name: Text = ""
    """Completes "The checklist lacks ..."."""
    needs: OneOrMore[Need] = Field(min_length=1)
    """The evidence."""


class Part(Conditional):
    """Clauses under one heading."""

    title: Text = ""
    """The heading."""
    note: Text = ""
    """A paragraph before the clauses."""
    required_from: Literal["design", "release", "live"] | None = None
    """From this stage on, a clause without its evidence holds the release."""
    items: list[Item] = Field(default_factory=list)
    """The clauses."""

    @model_validator(mode="after")
    def _has_ids(self) -> Self:
        if self.required_from and not all(item.id for item in self.items):
            raise ValueError("Each item of a required part needs an `id`")
        return self


class FrameworkSection(Conditional):
    """One section of the pack."""

    title: Text
    """Its heading."""
    question: Text = ""
    """The question under the heading."""
    layout: Literal["statements", "index"] = "statements"
    """`statements` prints the evidence. `index` lists where it is, in the annex."""
    body: Body | None = None
    """An answer and tables that reportgen derives, set before the parts."""
    parts: list[Part] = Field(default_factory=list)
    """Its clauses, under headings."""
    cannot_show: Text = ""
    """What it cannot show."""


class Framework(Options):
    """A law, standard or house policy."""

    id: Name
    """Its name in `governance.frameworks`. A built-in framework's id replaces that framework."""
    title: Text
    """Its name in the pack."""
    checked: date
    """When the file was last checked against its source."""
    source: Text = ""
    """What it was checked against."""
    dates: dict[Name, date] = Field(default_factory=dict)
    """The dates from which its duties apply."""
    questions: dict[Name, Text] = Field(default_factory=dict)
    """Its own questions, which are answered under `governance.answers`."""
    sections: list[FrameworkSection] = Field(min_length=1)
    """Its sections."""

    def items(self) -> Iterator[tuple[SpecKey, Item]]:
        for s, section in enumerate(self.sections):
            for p, part in enumerate(section.parts):
                yield from ((("sections", s, "parts", p, "items", i), item) for i, item in enumerate(part.items))


@cache
def built_in_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml") if path.stem != CHECKLIST)


@cache
def built_in(name: str) -> Framework:
    return Framework.model_validate(read_document(_FOLDER / f"{name}.yaml").data)
