"""Import a user's modules from beside their spec."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path

_MARK = "__reportgen_folder__"


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    home = folder.resolve()
    # Two specs built in one process may each have their own `scoring.py`.
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get(_MARK, home) != home and provides(home, name):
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
            if lies_in(home, name):
                setattr(sys.modules[name], _MARK, home)


def imported_from(folder: Path) -> list[str]:
    home = folder.resolve()
    return [name for name, module in list(sys.modules.items()) if getattr(module, "__dict__", {}).get(_MARK) == home]


def forget(folder: Path, *others: str) -> None:
    """Have the modules that came from the folder read afresh when they are next imported."""
    for name in {*imported_from(folder), *(each for each in others if lies_in(folder, each))}:
        sys.modules.pop(name, None)


def provides(folder: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (folder / f"{top}.py").is_file() or (folder / top).is_dir()


def source_of(module: str) -> list[Path]:
    """The file, or else the folders, of the top-level module or package that an imported one belongs to."""
    top = getattr(sys.modules.get(module.partition(".")[0]), "__dict__", {})
    return [Path(path).resolve() for path in top.get("__path__") or [top.get("__file__")] if path]


def lies_in(folder: Path, module: str) -> bool:
    return provides(folder, module) and any(path.parent == folder for path in source_of(module))
