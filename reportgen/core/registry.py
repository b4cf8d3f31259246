"""The checks that a spec can name. Validating a spec needs them, so each is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

from reportgen.core.check import COMPARISONS, NAMES, Check
from reportgen.core.plugins import Plugin, beside, installed
from reportgen.errors import InputError, Problem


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
            raise InputError(Problem(message, ("plugins",)))
        for module in dict.fromkeys(modules):
            for plugin in beside(folder, module, ("plugins",)):
                if plugin.check.name in self:
                    message = f"{module} has a check {plugin.check.name!r}, and so has another plugin. Rename one."
                    raise InputError(Problem(message, ("plugins",)))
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
        check: Check = import_module(f"reportgen.checks.{name}.options").CHECK
        if check.compares is None:
            return check
        others = (self[other] for other in self if other not in COMPARISONS)
        theirs = {f"{each.name}.{key}": check.compares(m) for each in others for key, m in each.metrics.items()}
        return replace(check, metrics={**check.metrics, **theirs})
