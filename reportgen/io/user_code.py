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
