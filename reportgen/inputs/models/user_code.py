"""Import a user's own code from beside the spec. Callers check for trust first."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from operator import attrgetter
from pathlib import Path
from typing import Any

from reportgen.errors import suggest
from reportgen.inputs.models.adapter import in_brief, missing_module, refusal

_MARK = "__reportgen_folder__"


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    home = folder.resolve()
    # Two specs built in one process may each have their own `scoring.py`.
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get(_MARK, home) != home and _provides(home, name):
            del sys.modules[name]
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(home))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(home))
        if str(home) not in sys.path:  # Last, for imports made at call time, where it can shadow nothing.
            sys.path.append(str(home))
        for name in sys.modules.keys() - before:
            if _provides(home, name):
                setattr(sys.modules[name], _MARK, home)


def has_imported_from(folder: Path) -> bool:
    home = folder.resolve()
    return any(getattr(module, "__dict__", {}).get(_MARK) == home for module in list(sys.modules.values()))


def _provides(folder: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (folder / f"{top}.py").is_file() or (folder / top).is_dir()


def import_target(target: str, folder: Path) -> tuple[Any, Path | None]:
    """What `package.module:name` names, and the file of that module."""
    module_name, _, attribute = target.partition(":")
    parts = [*module_name.split("."), *attribute.split(".")]
    if not all(part.isidentifier() for part in parts) or module_name.endswith(".py"):
        raise refusal(f"Write {target!r} as `package.module:function`, such as `scoring:predict` for scoring.py.")
    try:
        with importing_from(folder):
            module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise missing_module(error.name or module_name) from error
    except (Exception, SystemExit) as error:
        raise refusal(f"Importing {module_name!r} failed ({in_brief(error)}).") from error
    try:
        found = attrgetter(attribute)(module)
    except AttributeError:
        offered = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise refusal(f"{module_name!r} has no {attribute!r}. {suggest(attribute, offered)}") from None
    source = getattr(module, "__file__", None)
    return found, Path(source) if source else None
