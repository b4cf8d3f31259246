"""Read a policy file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reportgen.checks import NAMES
from reportgen.checks.options import parse_checks
from reportgen.errors import InputError, Problem, suggest
from reportgen.results import Results
from reportgen.spec.answers import questions_of
from reportgen.spec.base import Options
from reportgen.spec.document import read_document
from reportgen.spec.frameworks import built_in_names
from reportgen.spec.governance import Governance
from reportgen.spec.limits import CheckOptions
from reportgen.spec.policy import Acceptable, Policy
from reportgen.spec.validation import validate

_OPENABLE = (
    "seed",
    "min_people",
    "data.weight",
    "data.labelled",
    "data.filters",
    "report.templates",
    "checks.local_law_144.min_people",
)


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
        parsed, mistakes = parse_checks(document.data.get("checks"))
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
        *(f"protected.{name}.{key}" for name in policy.protected for key in ("bins", "reference", "values")),
        *(f"checks.{name}.{key}" for name, options in checks.items() for key, _ in options if key != "limits"),
    ]
    lists = (
        (("spec_may_set",), policy.spec_may_set, settings),
        (("declarations",), policy.declarations, list(questions_of(Governance))),
        (("frameworks",), policy.frameworks, built_in_names()),
        (("accepted", "never"), policy.accepted.never if policy.accepted else [], [*NAMES, "checklist"]),
    )
    for key, names, known in lists:
        yield from (
            Problem(f"Unknown name {name!r}. {suggest(name, known)}", key) for name in names if name not in known
        )
