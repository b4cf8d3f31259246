"""A policy file: what a risk team requires of every spec."""

from typing import Any, Literal

from pydantic import Field

from reportgen.spec.base import Column, OneOrMore, Options, Text
from reportgen.spec.root import Protected, Stage


class PolicyData(Options):
    """What the columns mean. Each is as in a spec's `data` block."""

    target: Column | None = None
    """The column holding the true outcome."""
    positive: Text | None = None
    """The label that the score is about."""
    favourable: OneOrMore[Text] | None = None
    """The decision that is good for the person."""
    labelled: Literal["all", "favourable_only"] = "all"
    """`favourable_only` where only those given the favourable decision ever get an outcome."""
    weight: Column | None = None
    """The column holding sample weights."""


class Acceptable(Options):
    """When a finding of a required check, or of the checklist, may be accepted as a risk."""

    by: OneOrMore[Text] = Field(min_length=1)
    """Who may accept one."""
    most_days: int | None = Field(None, ge=0)
    """How long after the build an acceptance may run."""
    never: OneOrMore[Text] = Field(default_factory=list)
    """Checks, or `checklist`, whose findings nobody may accept."""


class Policy(Options):
    """Rules that a spec can tighten and cannot loosen."""

    name: Text = Field(min_length=1, max_length=200)
    """What the pack calls this policy."""
    checks: dict[Text, Any] = Field(default_factory=dict)
    """The checks that must run, with their options and limits as in a spec."""
    protected: Protected = Field(default_factory=dict)
    """The attributes that must be audited, with their `bins`, `reference` and `population`."""
    data: PolicyData = Field(default_factory=PolicyData)
    """What the columns mean, where that is the same for every model."""
    stage: Stage = "release"
    """The earliest stage that a spec may claim."""
    min_people: int = Field(10, ge=1)
    """Fixed both ways: a lower number reveals more, and a higher one hides groups from the limits."""
    seed: int = Field(0, ge=0)
    """Fixed, so that nobody tries seeds until one passes."""
    needs: OneOrMore[Literal["data.train", "data.production", "previous", "ledger"]] = Field(default_factory=list)
    """Keys that a spec must have."""
    declarations: OneOrMore[Text] = Field(default_factory=list)
    """Keys of `governance` that must be answered before a release can pass, such as `rollback`."""
    frameworks: OneOrMore[Text] = Field(default_factory=list)
    """Built-in frameworks that `governance.frameworks` must name."""
    accepted: Acceptable | None = None
    """Who may accept a finding that the policy covers. Without this, nobody may."""
    spec_may_set: OneOrMore[Text] = Field(default_factory=list)
    """Settings left to each spec, such as `checks.reidentification.quasi_identifiers`."""
