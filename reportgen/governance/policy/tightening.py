"""Hold a spec to a policy. Nearly any setting can be turned to help a model, so each is fixed unless left open."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from typing import Any, TypeVar, get_args

from reportgen.checks import NAMES
from reportgen.errors import InputError, Problem, SpecKey
from reportgen.governance.policy.reading import Rules, Terms
from reportgen.spec.base import Options
from reportgen.spec.limits import AcceptedRisk, CheckOptions
from reportgen.spec.root import ProtectedOptions, Spec, Stage
from reportgen.spec.tables import TableOptions
from reportgen.values import match_key
from reportgen.wording import count, quoted, series

Block = TypeVar("Block", bound=Options)

_STAGES = get_args(Stage)


def tighten(spec: Spec, rules: Rules, only: Collection[str] | None) -> Spec:
    """The spec with the policy's settings and limits in it. Every way in which it is looser is reported at once."""
    merger, policy = _Merger(rules), rules.policy
    pinned = [
        "labelled",
        "weight",
        *(name for name in ("target", "positive", "favourable") if getattr(policy.data, name)),
    ]
    merged = merger.fixed(spec, policy, ("min_people", "seed"), ())
    update = {
        "stage": merger.stage(spec),
        "data": merger.fixed(spec.data, policy.data, pinned, ("data",)),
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

    def fixed(self, given: Block, required: Options, names: Iterable[str], key: SpecKey) -> Block:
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
            names = ["bins", "reference", *["population"] * bool(required.population)]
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


def check_accepted(risks: Sequence[AcceptedRisk], terms: Terms, today: date) -> None:
    problems = [
        Problem(f"The policy {quoted(terms.name)} {refusal}", ("accepted", index))
        for index, risk in enumerate(risks)
        if (refusal := _why_not(risk, terms, today))
    ]
    if problems:
        raise InputError(*problems)


def _why_not(risk: AcceptedRisk, terms: Terms, today: date) -> str | None:
    check, allowed = risk.id.split("/")[0], terms.accepted
    is_barred = allowed is not None and check in allowed.never
    if check in NAMES and check not in terms.checks and not is_barred:
        return None
    if allowed is None or is_barred:
        return f"lets nobody accept a {check} finding. Remove this, and settle the finding."
    if match_key(risk.by) not in map(match_key, allowed.by):
        return f"lets only {series(map(quoted, allowed.by), 'or')} accept this. Ask them, and name them in `by`."
    if allowed.most_days is not None and (risk.until - today).days > allowed.most_days:
        return f"lets an acceptance run for at most {count(allowed.most_days, 'day')}. Bring `until` forward."
    return None
