"""From what a caller gives to a validated spec, each check's options included."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.core.check import NAMES, Check
from reportgen.core.registry import Registry
from reportgen.errors import InputError, Problem, suggest
from reportgen.results import intersections
from reportgen.spec import CheckOptions, Document, Location, Spec, read_document
from reportgen.spec.base import as_list, validate
from reportgen.text.values import match_key

_TABLES = ("test", "train", "production", "shared")
_MODEL_SOURCES = ("path", "call", "score", "scores")
_SWITCHES = {"0": False, "no": False, "off": False, "1": True, "yes": True, "on": True}


@contextmanager
def opened(
    spec: Location | Mapping[str, Any] | None,
    overrides: Mapping[str, Any] = {},
    registry: Registry | None = None,
    *,
    trust: bool = False,
) -> Iterator[tuple[Document, Spec]]:
    """A validated spec. Any problem raised inside the block gets the file and line of its key.

    A command that runs checks gives a registry, to which the spec's plugins are added. For the others none is imported.
    """
    if isinstance(spec, str | PathLike):
        document = read_document(Path(spec))
    elif isinstance(spec, Mapping | None):
        document = Document({"title": "Untitled model", "release": "unversioned", **(spec or {})})
    else:
        raise InputError(f"A spec is a path or a mapping, not a {type(spec).__name__}. Pass a table as `test=`.")
    with document.locating():
        data = _overridden(document.data, overrides)
        modules = as_list(data.get("plugins") or []) if isinstance(data, Mapping) else []
        if registry is not None:
            registry.add_modules([str(each) for each in modules], document.folder, trust=trust)
        elif modules and isinstance(checks := data.get("checks"), Mapping):
            data = {**data, "checks": {name: block for name, block in checks.items() if name in NAMES}}
        yield document, parse_spec(data, Registry() if registry is None else registry)


def _overridden(data: Any, overrides: Mapping[str, Any]) -> Any:
    if not overrides or not isinstance(data, Mapping):
        return data
    data = dict(data)
    for name, value in sorted(overrides.items(), key=lambda item: item[0] != "data"):
        block = data.get("data" if name in _TABLES else name)
        block = dict(block) if isinstance(block, Mapping) else {}
        if name in _TABLES:
            data["data"] = {**block, name: value}
        elif name == "model" and not isinstance(value, Mapping | str | PathLike):
            data[name] = {**{key: item for key, item in block.items() if key not in _MODEL_SOURCES}, "fitted": value}
        else:
            data[name] = {**block, **value} if isinstance(value, Mapping) else value
    return data


def parse_spec(data: object, registry: Registry) -> Spec:
    """In the result, `checks` holds typed options, or None for a check that is switched off."""
    if not isinstance(data, Mapping):
        raise InputError(
            "A spec is a YAML block with at least `title`, `release` and `data`. `reportgen init` writes one."
        )
    spec, problems = validate(Spec, dict(data))
    checks, mistakes = parse_checks(data.get("checks"), registry)
    problems += [*mistakes, *(_unknown_attributes(checks, spec) if spec else ())]
    if spec is None or problems:
        raise InputError(*problems)
    return spec.model_copy(update={"checks": checks})


def parse_checks(given: object, registry: Registry) -> tuple[dict[str, CheckOptions | None], list[Problem]]:
    checks: dict[str, CheckOptions | None] = {}
    problems = []
    for name, block in given.items() if isinstance(given, Mapping) else ():
        key = ("checks", str(name))
        switch = True if block is None else None if isinstance(block, Mapping) else _SWITCHES.get(match_key(block))
        if name not in registry:
            problems.append(Problem(f"Unknown check, or its plugin is missing. {suggest(str(name), registry)}", key))
        elif switch is False:
            checks[name] = None
        else:
            checks[name], mistakes = validate(registry[name].options, {} if switch else block, key)
            problems += [*mistakes, *_unfit_limits(registry[name], block, checks[name])]
    return checks, problems


def _unfit_limits(check: Check, block: object, options: CheckOptions | None) -> Iterator[Problem]:
    limits = block.get("limits") if isinstance(block, Mapping) else None
    for metric in limits if isinstance(limits, Mapping) else ():
        key = ("checks", check.name, "limits", metric)
        if metric not in check.metrics:
            yield Problem(f"Unknown metric. {suggest(str(metric), check.metrics)}", key)
        elif options:
            misfits = (limit.misfit(check.metrics[metric].unit) for limit in options.limits[metric])
            yield from (Problem(f"{message}.", key) for message in misfits if message)


def _unknown_attributes(checks: Mapping[str, CheckOptions | None], spec: Spec) -> Iterator[Problem]:
    known = [*spec.protected, *intersections(spec.protected)]
    for name, options in checks.items():
        for metric, limits in options.limits.items() if options else ():
            for typed in (limit.attribute for limit in limits if limit.attribute):
                if match_key(typed) not in map(match_key, known):
                    message = f"{typed!r} is not a protected attribute. {suggest(typed, known)}"
                    yield Problem(message, ("checks", name, "limits", metric))
