"""One spec in, a model governance pack out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.api import Pack, build
    from reportgen.auditing import examine, keygen, sign, verify
    from reportgen.erasing import erasure
    from reportgen.questioning import questions
    from reportgen.revising import amend, redraw

__all__ = [
    "InputError",
    "Pack",
    "amend",
    "build",
    "erasure",
    "examine",
    "keygen",
    "questions",
    "redraw",
    "sign",
    "verify",
]

_HOMES = {
    "api": ("Pack", "build"),
    "auditing": ("examine", "keygen", "sign", "verify"),
    "erasing": ("erasure",),
    "questioning": ("questions",),
    "revising": ("amend", "redraw"),
}


def __getattr__(name: str) -> Any:
    """Import the interface at first use, so that `reportgen --help` does not wait for it."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"reportgen.{module}"), name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
