"""Validate a whole spec, each check's options included."""

from collections.abc import Iterator, Mapping

from reportgen.checks import NAMES, load_check
from reportgen.checks.base import Check
from reportgen.errors import InputError, Problem, suggest
from reportgen.spec.limits import CheckOptions
from reportgen.spec.root import Spec
from reportgen.spec.validation import validate
from reportgen.values import match_key

_SWITCHES = {"0": False, "no": False, "off": False, "1": True, "yes": True, "on": True}


def parse_spec(data: object) -> Spec:
    """In the result, `checks` holds typed options, or None for a check that is switched off."""
    if not isinstance(data, Mapping):
        raise InputError(
            "A spec is a YAML block with at least `title`, `release` and `data`. `reportgen init` writes one."
        )
    spec, problems = validate(Spec, dict(data))
    checks, mistakes = parse_checks(data.get("checks"))
    problems += mistakes
    problems += [each for name, options in checks.items() for each in _unknown_attributes(name, options, spec)]
    if spec is None or problems:
        raise InputError(*problems)
    return spec.model_copy(update={"checks": checks})


def parse_checks(given: object) -> tuple[dict[str, CheckOptions | None], list[Problem]]:
    checks: dict[str, CheckOptions | None] = {}
    problems = []
    for name, block in given.items() if isinstance(given, Mapping) else ():
        key = ("checks", str(name))
        if name not in NAMES:
            problems.append(Problem(f"Unknown check. {suggest(str(name), NAMES)}", key))
            continue
        switch = True if block is None else None if isinstance(block, Mapping) else _SWITCHES.get(match_key(block))
        if switch is False:
            checks[name] = None
            continue
        check = load_check(name)
        checks[name], mistakes = validate(check.options, {} if switch else block, key)
        problems += [*mistakes, *_unknown_metrics(check, block), *_percentages(check, checks[name])]
    return checks, problems


def _unknown_metrics(check: Check, block: object) -> Iterator[Problem]:
    limits = block.get("limits") if isinstance(block, Mapping) else None
    for metric in limits if isinstance(limits, Mapping) else ():
        if metric not in check.metrics:
            yield Problem(
                f"Unknown metric. {suggest(str(metric), check.metrics)}", ("checks", check.name, "limits", metric)
            )


def _percentages(check: Check, options: CheckOptions | None) -> Iterator[Problem]:
    for metric, limits in options.limits.items() if options else ():
        for limit in limits if metric in check.metrics else ():
            if message := limit.misfit(check.metrics[metric].unit):
                yield Problem(f"{message}.", ("checks", check.name, "limits", metric))


def _unknown_attributes(name: str, options: CheckOptions | None, spec: Spec | None) -> Iterator[Problem]:
    if options is None or spec is None:
        return
    names = list(spec.protected)
    known = [*names, *(f"{a} & {b}" for index, a in enumerate(names) for b in names[index + 1 :])]
    for metric, limits in options.limits.items():
        for typed in (limit.attribute for limit in limits if limit.attribute):
            if match_key(typed) not in map(match_key, known):
                message = f"{typed!r} is not a protected attribute. {suggest(typed, known)}"
                yield Problem(message, ("checks", name, "limits", metric))
