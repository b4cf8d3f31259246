"""A risk team's policy: reading it, and holding a spec to it.

Nearly any setting can be turned to help a model, so each is fixed unless the policy leaves it open.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field

from reportgen.core.check import NAMES
from reportgen.core.options import parse_checks
from reportgen.core.registry import Registry
from reportgen.errors import InputError, Problem, SpecKey, suggest
from reportgen.results import Results
from reportgen.spec import AcceptedRisk, CheckOptions, Governance, TableOptions, read_document
from reportgen.spec.answers import questions_of
from reportgen.spec.base import AnyOptions, Column, OneOrMore, Options, Text, validate
from reportgen.spec.frameworks import built_in_names
from reportgen.spec.root import Protected, ProtectedOptions, Spec, Stage
from reportgen.text.values import match_key
from reportgen.text.words import count, quoted, series

_OPENABLE = (
    "seed",
    "min_people",
    "data.weight",
    "data.count",
    "data.labelled",
    "data.filters",
    "report.templates",
    "checks.local_law_144.min_people",
)

_STAGES = get_args(Stage)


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
    count: Column | None = None
    """The column that says how many people each row stands for."""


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
    """The attributes that must be audited, with their `bins`, `reference`, `population` and `permitted`."""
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


class Terms(Options):
    """What a pack keeps of its policy: enough to name it, and to hold an amendment to it."""

    name: str
    sha256: str
    checks: list[str]
    declarations: list[str]
    frameworks: list[str]
    accepted: Acceptable | None
    spec_may_set: list[str]


def terms_of(results: Results) -> Terms | None:
    stored = results.provenance.get("policy")
    return Terms.model_validate(stored) if stored else None


@dataclass(frozen=True)
class Rules:
    policy: Policy
    checks: Mapping[str, CheckOptions]
    terms: Terms


def read_policy(path: Path) -> Rules:
    document = read_document(path)
    with document.locating():
        if not isinstance(document.data, Mapping):
            raise InputError(f"{path} is not a policy, which is a YAML block with at least `name` and `checks`.")
        policy, problems = validate(Policy, document.data)
        parsed, mistakes = parse_checks(document.data.get("checks"), Registry())
        if policy is None or mistakes:
            raise InputError(*problems, *mistakes)
        checks = {name: options for name, options in parsed.items() if options}
        problems += [
            Problem("A policy lists the checks that must run. Leave this one out.", ("checks", name))
            for name in parsed
            if name not in checks
        ]
        if problems := [*problems, *_unknown_names(policy, checks)]:
            raise InputError(*problems)
    kept = policy.model_dump(include={"name", "declarations", "frameworks", "accepted", "spec_may_set"})
    return Rules(policy, checks, Terms(**kept, sha256=str(document.sha256), checks=list(checks)))


def _unknown_names(policy: Policy, checks: Mapping[str, CheckOptions]) -> Iterator[Problem]:
    settings = [
        *_OPENABLE,
        *(
            f"protected.{name}.{key}"
            for name in policy.protected
            for key in ("bins", "reference", "values", "permitted")
        ),
        *(f"checks.{name}.{key}" for name, options in checks.items() for key, _ in options if key != "limits"),
    ]
    lists = (
        (("spec_may_set",), policy.spec_may_set, settings),
        (("declarations",), policy.declarations, list(questions_of(Governance))),
        (("frameworks",), policy.frameworks, built_in_names()),
        (("accepted", "never"), policy.accepted.never if policy.accepted else [], [*Registry(), "checklist"]),
    )
    for key, names, known in lists:
        yield from (
            Problem(f"Unknown name {name!r}. {suggest(name, known)}", key) for name in names if name not in known
        )


def tighten(spec: Spec, rules: Rules, only: Collection[str] | None) -> Spec:
    """The spec with the policy's settings and limits in it. Every way in which it is looser is reported at once."""
    merger, policy = _Merger(rules), rules.policy
    stated = [name for name in ("target", "positive", "favourable") if getattr(policy.data, name)]
    merged = merger.fixed(spec, policy, ("min_people", "seed"), ())
    update = {
        "stage": merger.stage(spec),
        "data": merger.fixed(spec.data, policy.data, ("labelled", "weight", "count", *stated), ("data",)),
        "protected": {**spec.protected, **dict(merger.attributes(spec))},
        "checks": {**spec.checks, **dict(merger.checks(spec, only))},
    }
    merger.tables(spec)
    merger.whole(spec)
    if merger.problems:
        raise InputError(*merger.problems)
    return merged.model_copy(update=update)


class _Merger:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.policy = rules, rules.policy
        self.problems: list[Problem] = []

    def refuse(self, message: str, key: SpecKey) -> None:
        self.problems.append(Problem(f"The policy {quoted(self.policy.name)} {message}", key))

    def unless_open(self, setting: str, message: str, key: SpecKey) -> None:
        if setting not in self.policy.spec_may_set:
            self.refuse(f"{message} Remove it, or ask the policy's owner to list `{setting}` in `spec_may_set`.", key)

    def fixed(self, given: AnyOptions, required: Options, names: Iterable[str], key: SpecKey) -> AnyOptions:
        """The policy's value fills in for a setting that the spec leaves out."""
        update = {}
        for name in names:
            wanted = getattr(required, name)
            if name not in given.model_fields_set:
                if wanted != getattr(given, name):
                    update[name] = wanted
            elif wanted != getattr(given, name):
                message = "leaves this unset." if wanted in (None, [], {}) else f"fixes this at {_shown(wanted)}."
                self.unless_open(".".join(map(str, (*key, name))), message, (*key, name))
        return given.model_copy(update=update)

    def stage(self, spec: Spec) -> str:
        latest = max(spec.stage, self.policy.stage, key=_STAGES.index)
        if latest != spec.stage and "stage" in spec.model_fields_set:
            self.refuse(f"applies from the {latest} stage. Set `stage: {latest}`.", ("stage",))
        return latest

    def attributes(self, spec: Spec) -> Iterator[tuple[str, ProtectedOptions]]:
        for name, required in self.policy.protected.items():
            if name not in spec.protected:
                self.refuse(f"requires {name!r} to be audited. Add it here.", ("protected",))
                continue
            names = ["bins", "reference", "permitted", *["population"] * bool(required.population)]
            merged = self.fixed(spec.protected[name], required, names, ("protected", name))
            yield name, merged.model_copy(update={"names": {**merged.names, **required.names}})

    def checks(self, spec: Spec, only: Collection[str] | None) -> Iterator[tuple[str, CheckOptions]]:
        for name, required in self.rules.checks.items():
            given = spec.checks.get(name, type(required)())
            if given is None:
                self.refuse("requires this check. Remove the line that switches it off.", ("checks", name))
                continue
            if only is not None and name not in only:
                self.refuse(f"requires the {name} check. Add it to --only, or build without the policy.", ())
            # Where the policy does not choose a definition the spec must, and it always gives its own reasons.
            own = {"limits", *(key for key in ("definition",) if not getattr(required, key, None))}
            own |= {"rationale"} & given.model_fields_set
            merged = self.fixed(given, required, (key for key, _ in required if key not in own), ("checks", name))
            limits = {
                metric: [*required.limits.get(metric, ()), *given.limits.get(metric, ())]
                for metric in {**required.limits, **given.limits}
            }
            yield name, merged.model_copy(update={"limits": limits})

    def tables(self, spec: Spec) -> None:
        """Rows can be picked to suit, and groups merged or blanked, before any check sees them."""
        tables: list[tuple[SpecKey, TableOptions]] = [
            *((("data", role), table) for role, table in spec.data if isinstance(table, TableOptions)),
            *((("data", "join", index), table) for index, table in enumerate(spec.data.join)),
        ]
        for key, table in tables:
            for step in ("keep", "drop", "skip_rows", "skip_footer", "comment"):
                if getattr(table, step):
                    self.unless_open("data.filters", "does not let a spec leave rows out.", (*key, step))
            changed = {
                "rename": table.rename.values(),
                "recode": table.recode,
                "missing": table.missing,
                "bands": table.bands,
            }
            for name in self.policy.protected:
                for step, columns in changed.items():
                    if {match_key(name), "*"} & set(map(match_key, columns)):
                        message = f"does not let a spec change the values of {name!r}, as this could."
                        self.unless_open(f"protected.{name}.values", message, (*key, step))

    def whole(self, spec: Spec) -> None:
        for name in self.policy.needs:
            if not getattr(spec.data if "." in name else spec, name.removeprefix("data.")):
                self.refuse(f"requires `{name}`. Add it to the spec.", ())
        is_lowered = "min_people" in spec.model_fields_set and spec.min_people < self.policy.min_people
        if is_lowered and "min_people" in self.policy.spec_may_set:
            self.refuse(f"requires at least {self.policy.min_people}. Raise it.", ("min_people",))
        own = getattr(spec.checks.get("local_law_144"), "min_people", None)
        if own and own != getattr(self.rules.checks.get("local_law_144"), "min_people", None):
            message = "does not let a spec show figures about fewer people."
            self.unless_open("checks.local_law_144.min_people", message, ("checks", "local_law_144", "min_people"))
        if spec.report.templates:
            message = "does not let a spec change the templates, which could hide a finding."
            self.unless_open("report.templates", message, ("report", "templates"))


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, dict | Options):
        return f"{{{', '.join(f'{name}: {_shown(item)}' for name, item in dict(value).items())}}}"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)


def check_accepted(risks: Sequence[AcceptedRisk], terms: Terms, today: date, plugins: Collection[str]) -> None:
    problems = [
        Problem(f"The policy {quoted(terms.name)} {refusal}", ("accepted", index))
        for index, risk in enumerate(risks)
        if (refusal := _why_not(risk, terms, today, (*NAMES, *plugins)))
    ]
    if problems:
        raise InputError(*problems)


def _why_not(risk: AcceptedRisk, terms: Terms, today: date, checks: Collection[str]) -> str | None:
    check, allowed = risk.id.split("/")[0], terms.accepted
    is_barred = allowed is not None and check in allowed.never
    if check in checks and check not in terms.checks and not is_barred:
        return None
    if allowed is None or is_barred:
        return f"lets nobody accept a {check} finding. Remove this, and settle the finding."
    if match_key(risk.by) not in map(match_key, allowed.by):
        return f"lets only {series(map(quoted, allowed.by), 'or')} accept this. Ask them, and name them in `by`."
    if allowed.most_days is not None and (risk.until - today).days > allowed.most_days:
        return f"lets an acceptance run for at most {count(allowed.most_days, 'day')}. Bring `until` forward."
    return None
