"""The checks that a spec can name. Validating a spec needs them, so each is imported only when it is asked for."""

from __future__ import annotations

import hashlib
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from reportgen.core.check import COMPARISONS, NAMES, Check
from reportgen.errors import InputError, Problem, SpecKey, listing
from reportgen.io.hashing import file_hash, folder_hash
from reportgen.io.user_code import forget, imported_from, importing_from, lies_in, provides, source_of
from reportgen.results import Metric, Unit
from reportgen.spec import CheckOptions
from reportgen.spec.frameworks import built_in_names

ENTRY_POINTS = "reportgen.checks"
_CHAPTERS = ("data", "performance", "fairness", "dependence", "privacy", "monitoring")
# The pack's own findings and sections go by these names.
_RESERVED = {
    *("pack", "summary", "contents", "reading", "overview", "policy", "revision", "sources"),
    *("findings", "methods", "hashes", "record", "glossary", "checklist"),
}


class Registry(Mapping[str, Check]):
    """The built-in checks, then the installed ones, then those that a spec's `plugins` brings."""

    def __init__(self) -> None:
        self._plugins: dict[str, Plugin] = {}

    @cached_property
    def _installed(self) -> dict[str, Callable[[], Plugin]]:
        return installed()

    def add_modules(self, modules: Sequence[str], folder: Path, *, trust: bool) -> None:
        if modules and not trust:
            message = (
                "A plugin can run any code on this computer. If you trust it, add `--trust` (in Python, `trust=True`)."
            )
            raise InputError(message, key=("plugins",))
        for module in dict.fromkeys(modules):
            for plugin in beside(folder, module):
                if plugin.check.name in self:
                    message = (
                        f"{module} and another plugin or package both have a check {plugin.check.name!r}. Keep one."
                    )
                    raise InputError(message, key=("plugins",))
                self._plugins[plugin.check.name] = plugin

    def plugin(self, name: str) -> Plugin:
        if name not in self._plugins:
            self._plugins[name] = self._installed[name]()
        return self._plugins[name]

    @property
    def plugins(self) -> dict[str, Plugin]:
        return {name: self.plugin(name) for name in {**self._installed, **self._plugins}}

    def __iter__(self) -> Iterator[str]:
        return iter({**dict.fromkeys(NAMES), **self._installed, **self._plugins})

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return name in NAMES or name in self._plugins or name in self._installed

    def __getitem__(self, name: str) -> Check:
        if name not in NAMES:
            return self.plugin(name).check
        check: Check = import_module(f"reportgen.checks.{name}").CHECK
        if check.compares is None:
            return check
        others = (self[other] for other in self if other not in COMPARISONS)
        theirs = {f"{each.name}.{key}": check.compares(m) for each in others for key, m in each.metrics.items()}
        return replace(check, metrics={**check.metrics, **theirs})


@dataclass(frozen=True)
class Plugin:
    check: Check
    source: str
    """The module beside the spec, or the installed package and its version."""
    sha256: str
    is_installed: bool


def installed() -> dict[str, Callable[[], Plugin]]:
    """By name, what loads each. Nothing of theirs is imported until then."""
    from importlib.metadata import entry_points

    found: dict[str, Callable[[], Plugin]] = {}
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        if point.name in found:
            raise InputError(f"Two installed packages each register a check {point.name!r}. Uninstall one.")
        found[point.name] = partial(_load, point)
    return found


def _load(point: Any) -> Plugin:
    source = f"{point.dist.name} {point.dist.version}"
    check = _imported(point.load, source, ())
    if not isinstance(check, Check) or check.name != point.name:
        raise InputError(f"{source} registers {point.value}, which is no `Check` named {point.name!r}. Correct that.")
    return Plugin(_sound(check, source, ()), source, _hash_of(source_of(point.module)), is_installed=True)


def beside(folder: Path, name: str) -> list[Plugin]:
    """Every check that the module holds. It is read afresh, so that the hash is of the code that runs."""
    home, key = folder.resolve(), ("plugins",)
    if not (all(map(str.isidentifier, name.split("."))) and provides(home, name)) or name.endswith(".py"):
        fix = "Name a file without its `.py`. An installed package needs no entry here."
        raise InputError(f"There is no module {name!r} beside the spec. {fix}", key=key)
    forget(home, name)
    with importing_from(home):
        module = _imported(partial(import_module, name), name, key)
    if not lies_in(home, name):
        raise InputError(f"Python already has another module called {name!r}. Rename yours.", key=key)
    if not (checks := {id(each): each for each in vars(module).values() if isinstance(each, Check)}):
        raise InputError(f"{name} holds no check. Assign a `reportgen.plugin.Check` to a name in it.", key=key)
    sha256 = _hash_of([path for each in (name, *imported_from(home)) for path in source_of(each)])
    plugins = [Plugin(_sound(check, name, key), name, sha256, is_installed=False) for check in checks.values()]
    # Or else they would be taken for code that the model runs.
    forget(home)
    return plugins


def _imported(load: Callable[[], Any], source: str, key: SpecKey) -> Any:
    try:
        return load()
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
        where = f" at line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
        message = (
            f"The plugin {source} could not be imported{where} ({type(error).__name__}: {error}). Correct or remove it."
        )
        raise InputError(message, key=key) from None


def _hash_of(paths: list[Path]) -> str:
    """One file's is its own, as `sha256sum` gives it."""
    hashes = [folder_hash(path) if path.is_dir() else file_hash(path) for path in sorted(set(paths))]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def _sound(check: Check, source: str, key: SpecKey) -> Check:
    if faults := [Problem(f"In the plugin {source}, the check {check.name!r} {each}.", key) for each in _faults(check)]:
        raise InputError(*faults)
    # Even a figure's n can tell who was approved, so it is withheld wherever decisions or outcomes are.
    told = {name: (f"{check.name}/{name}", "errors", "labels", "decisions") for name in check.metrics}
    return replace(check, metrics={n: replace(m, reveals=m.reveals or told[n]) for n, m in check.metrics.items()})


def _faults(check: Check) -> Iterator[str]:
    if not _is_name(check.name):
        yield "needs a name of lower-case letters, digits and underscores"
    if check.name in (*NAMES, *_RESERVED, *built_in_names()):
        yield "has a name that the pack already uses. Choose another"
    if check.chapter not in _CHAPTERS:
        yield f"needs one of the chapters {listing(_CHAPTERS)}"
    if not callable(check.run) or check.compares:
        yield "needs `run`, a function of the result, the inputs and the options"
    if not (isinstance(check.options, type) and issubclass(check.options, CheckOptions)):
        yield "needs a subclass of `CheckOptions` as its `options`"
    elif check.options.model_rebuild() is False or any(f.is_required() for f in check.options.model_fields.values()):
        yield "needs a default for each of its options"
    metrics = check.metrics.items() if isinstance(check.metrics, Mapping) else ()
    if not metrics or not all(
        _is_name(name) and isinstance(m, Metric) and m.unit in get_args(Unit) for name, m in metrics
    ):
        yield f"needs `metrics`: a `Metric` by lower-case name, with one of the units {listing(get_args(Unit), 9)}"


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch("[a-z][a-z0-9_]*", name))
