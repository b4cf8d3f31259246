"""One spec in, a model governance pack out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.commands.amend import amend
    from reportgen.commands.build import build
    from reportgen.commands.erasure import erasure
    from reportgen.commands.keygen import keygen
    from reportgen.commands.questions import questions
    from reportgen.commands.render import redraw
    from reportgen.commands.sign import sign
    from reportgen.commands.verify import examine, verify
    from reportgen.record.pack import Pack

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

_HOMES = {"Pack": "record.pack", "examine": "commands.verify", "redraw": "commands.render"}


def __getattr__(name: str) -> Any:
    """Import the interface at first use, so that `reportgen --help` does not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES.get(name, f'commands.{name}')}"), name)
