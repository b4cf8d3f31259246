"""One spec in, a model governance pack out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.api import Pack, build, verify

__all__ = ["InputError", "Pack", "build", "verify"]


def __getattr__(name: str) -> Any:
    """Import the interface at first use, so that `reportgen --help` does not wait for it."""
    if name in __all__:
        return getattr(import_module("reportgen.api"), name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
